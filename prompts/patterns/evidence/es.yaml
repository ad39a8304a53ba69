# Spanish word lists for the evidence gate; en.yaml explains the keys.

stemmer: spanish
own_names: español castellano
negative_prefixes: in im des
markers: >-
  el la los las un una yo mi mis me soy estoy tengo es está tiene no sí y pero de del en con para por que qué usuario
  usuaria vivo vive ya ahora muy su sus se lo al gusta prefiero prefiere siempre nunca desde años gracias he ha a como

grammar:
  stop: >-
    de del en con para por al es son soy eres era fue está están estoy estás ser estar he ha has han hay tengo tiene
    tienes tener su sus se le les muy más menos también ya todo toda todos todas cada qué cómo desde hasta sobre entre
    usuario usuaria sí gracias por_favor hola no_solo sin_embargo sin_falta
  article: el la los las un una unos unas
  pointer: eso esto lo ese esa este esta
  self: yo me nosotros nos mí
  owner: mi mis nuestro nuestra
  addressee: tú te tu tus usted
  subject: yo ella ellos
  break: pero porque aunque sino así_que cuando mientras que pues
  joiner: y e
  alternative: o
  negation: no nunca jamás ni sin nada ningún ninguna tampoco ya_no
  concord: nunca jamás ni nada ningún ninguna tampoco
  refusal: odio odia detesto detesta evito evita evitar dejé_de dejado_de dejó_de
  instead: en_vez_de en_lugar_de antes_que
  comparison: a
  infinitive: a
  date_filler: de del
  company: nosotros nos
  contrast: pero aunque
  place: en a

signals:
  "yes": sí claro exacto correcto así_es eso_es por_supuesto desde_luego efectivamente
  "no": no qué_va para_nada
  assent: vale bueno de_acuerdo por_favor
  offer: quieres_que prefieres_que
  wh: qué cuál dónde cuándo quién cómo cuánto cuántos
  still: todavía aún sigo como_siempre
  lasting: siempre nunca cada a_partir_de_ahora de_ahora_en_adelante desde
  liking: gusta gustan encanta encantan prefiero prefiere adoro disfruta favorito favorita
  choosing: prefiero prefiere
  averse: >-
    alérgico alérgica alergia intolerante intolerancia miedo vegetariano vegetariana vegano vegana celíaco celíaca
    molesta
  limit: solo solamente únicamente excepto demasiado
  hypothetical: quizá quizás tal_vez ojalá pensando_en casi soñé
  past: antes solía antiguo antigua ex ya_no
  ended: >-
    ya_no dejé dejado dejó vendí vendido terminé terminado jubilé jubilado renuncié murió falleció rompimos cancelé
    abandoné de_baja cerré cerrado perdí
    despidieron despedido divorcié acabó terminó dejamos vendimos cancelado
  change: mudé mudado mudamos cambié cambiado cambió pasé_a pasado_a trasladé trasladado
  now: ahora actualmente hoy_en_día nuevo nueva
  wrong: error equivoqué en_realidad incorrecto
  past_tense: he ha hemos han
  ahead: mañana próximo próxima que_viene
  long_ago: de_niño de_niña de_pequeño de_pequeña cuando_era cuando_tenía
  taken_back: es_broma era_broma
  additive: también además otro otra
  one_off: hoy esta_noche esta_semana este_fin_de_semana de_vacaciones
  exception: esta_vez solo_por por_ahora por_hoy excepción
  forget: olvida olvídate olvide olvides olvídalo olvidar
  erase: borra borrar bórralo elimina eliminar quita
  retain: recuerdes guardes
  memory: memoria recuerdes guardes te_conté te_dije sobre_mí mis_datos
  everything: todo
  several: unos unas varios varias
  vague_number: uno primero primera segundo segunda
  person: >-
    amigo amiga jefe jefa compañero compañera vecino vecina madre padre hermano hermana hijo hija hijos marido mujer
    esposo esposa novio novia primo prima abuelo abuela pareja familia padres abuelos

values:
  number:
    {1: uno primero primera, 2: dos segundo segunda, 3: tres, 4: cuatro, 5: cinco, 6: seis, 7: siete, 8: ocho, 9: nueve,
     10: diez, 11: once, 12: doce, 13: trece, 14: catorce, 15: quince, 16: dieciséis, 17: diecisiete, 18: dieciocho,
     19: diecinueve, 20: veinte, 25: veinticinco, 30: treinta, 40: cuarenta, 50: cincuenta, 60: sesenta, 70: setenta,
     80: ochenta, 90: noventa, 100: cien ciento, 1000: mil}
  implies: {2: ambos ambas gemelos mellizos, 30: media, 15: cuarto}
  weekday: {1: lunes, 2: martes, 3: miércoles, 4: jueves, 5: viernes, 6: sábado sábados, 7: domingo domingos}
  month:
    {1: enero, 2: febrero, 3: marzo, 4: abril, 5: mayo, 6: junio, 7: julio, 8: agosto, 9: septiembre, 10: octubre,
     11: noviembre, 12: diciembre}
  days:
    {1: día días hoy ayer anoche, 2: mañana anteayer antier, 7: semana semanas finde, 31: mes meses,
     183: verano invierno primavera otoño navidad, 366: año años}

weak: gustar querer quiero quiere usar hacer hago poder puedo necesitar trabajar cosa vez bueno llamar pasado

same:
  like: gusta encanta prefiero prefiere disfruta adoro
  live: vivo vive reside
  move: mudar mudé trasladar
  short: corto breve conciso
  answer: respuesta responder contestar
  father: padre papá
  mother: madre mamá
  dog: perro
  cat: gato
  teacher: profesor maestro docente
  allergy: alergia alérgico
  vegetarian: vegetariano

related:
  meatless: vegetariano vegano carne
  gluten: celíaco gluten trigo
  lactose: lactosa leche lácteos
  sobriety: alcohol vino cerveza abstemio
  smoking: fumar fumador cigarrillo tabaco
  parenthood: hijo niño bebé
  address_as: tutear tuteen trátame llámame nombre

rivals:
  pet: perro gato
  kin: padre madre hijo hermano

labels:
  health: salud enfermedad médico medicación diagnóstico
  home: vivo dirección ciudad domicilio mudar
  work: trabajo empleo empresa profesión
  money: dinero sueldo salario deuda ingresos
  politics: política
  religion: religión
  family: familia
  relationship: estado_civil pareja relación matrimonio
  name: nombre llamo
  age: edad cumpleaños
  diet: dieta alimentación
  allergy: alergia

topics:
  health: diabetes asma depresión ansiedad cáncer epilepsia alergia embarazada
  relationship: casado divorciado soltero separado viudo novio marido esposo
  family: padre madre hijo hermano abuelo
  diet: vegetariano vegano carne gluten
  pets: perro gato
