# The keys are explained in en.yaml.
scope: ['\b(dies|unser)\w* (projekt|repo)']
software: ['\bhier\b', '\b\w*(projekt|ordner|verzeichnis|datei)(e|en|s)?\b|\b(wir|unser\w*)\b']
speaker: ['\b(ich|mich|mir|mein(e[mnrs]?)?|antworte)\b']
