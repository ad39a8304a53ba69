# The keys are explained in en.yaml. There is no `speaker`, because Spanish usually leaves out "I".
scope: ['\b(este|nuestro) (proyecto|repo|repositorio)\b']
software: ['\baquí\b', '\b(proyecto|repositorio|carpeta|directorio|archivo|rama)s?\b|\b(nuestr[oa]s?|\w+[ae]mos)\b']
