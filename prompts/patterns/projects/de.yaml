# The keys are explained in en.yaml.
personal: ['\b(ich|mein(e[mnrs]?)?|nenn mich|antworte)\b']
local: ['\b(der|die|das|den|dem|des|im|dies\w*|hier|wir|unser\w*|du|will|möchte|brauche|gerade)\b']
software: ['\b\w*(projekt|ordner|verzeichnis|datei)(e|en|s)?\b']
