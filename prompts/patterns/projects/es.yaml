# The keys are explained in en.yaml.
personal: ['\b(yo|soy|mis?|tengo|vivo|hablo|trabajo|prefiero|me (gustan?|llamo)|respóndeme)\b']
local: ['\b(el|la|los|las|del|al|est[eao]s?|es[ea]|aquí|nuestr\w+|quiero|necesito|estoy)\b']
software: ['\b(proyecto|repositorio|carpeta|directorio|archivo|rama)s?\b']
