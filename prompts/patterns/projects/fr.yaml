# The keys are explained in en.yaml.
personal: ['\b(je|j(?='')|mon|ma|mes|appelle-moi|réponds)\b']
local: ['\b(le|la|les|l(?='')|du|au|ce|cet|cette|ces|ici|nous|notre|nos|tu|veux|besoin)\b']
software: ['\b(projet|dépôt|dossier|répertoire|fichier|branche)s?\b']
