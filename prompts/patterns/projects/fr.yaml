# The keys are explained in en.yaml.
scope: ['\b(ce|notre) (projet|dépôt)\b']
software: ['\bici\b', '\b(projet|dépôt|dossier|répertoire|fichier|branche)s?\b|\b(nous|notre|nos)\b']
speaker: ['\b(je|j(?='')|mon|ma|mes|appelle-moi|réponds)\b']
