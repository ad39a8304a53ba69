# Spanish. The keys are explained in en.yaml.
subjects:
  - (?:el|al) usuario|(?:a )?la usuaria
fillers: [también realmente actualmente]
negations: [no nunca ni sin jamás]
conjunctions: [y]
before_list: [habla usa gusta gustan tiene toca come bebe estudia con de en al el la los las]
order_words: [primero luego después antes orden respectivamente]
spellings:
  - alergia apartamento aprendiendo arquitectura bicicleta biblioteca cumpleaños desarrollo desayuno ejercicio
  - experiencia explicaciones fotografía guitarra hospital necesita prefiere programación respuesta restaurante siempre
  - universidad vacaciones
not_typos:
  - aparamento apartamiento competer computar designar interpretar repuesta simular
