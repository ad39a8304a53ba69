# French word lists for the evidence gate; en.yaml explains the keys.

stemmer: french
own_names: français
negative_prefixes: in im dé
markers: >-
  le la les l un une des du je j mon ma mes suis ai est a ne n pas et mais de d en dans avec pour sur que qu au aux
  utilisateur utilisatrice habite oui non très son sa ses se il elle vous tu aime préfère toujours jamais depuis ans
  merci c

grammar:
  stop: >-
    de d du des en dans avec pour par sur au aux chez est sont suis es êtes était être ai as a ont avez avoir été son sa
    ses leur se s y ne n c très bien aussi déjà tout toute tous toutes chaque depuis utilisateur utilisatrice oui merci
    bonjour plus moins pas_mal non_seulement s_il_te_plaît s_il_vous_plaît
  article: le la les l un une
  pointer: ça cela ce cet cette ces
  self: je j me m moi nous
  owner: mon ma mes notre nos
  addressee: tu te t toi ton ta tes vous votre vos
  subject: je j il elle ils elles
  break: mais donc car parce_que quand lorsque qui que qu alors si
  joiner: et
  alternative: ou
  negation: pas jamais aucun aucune sans ni rien non plus_de plus_d ne_suis_plus n_ai_plus n_est_plus n_a_plus
  concord: ni jamais aucun aucune rien
  refusal: déteste détester évite éviter refuse arrêté horreur
  instead: plutôt_que au_lieu_de
  comparison: à au aux
  infinitive: à au aux
  company: nous
  contrast: mais
  place: à dans chez

signals:
  "yes": oui ouais exactement tout_à_fait bien_sûr c_est_ça absolument effectivement
  "no": non pas_du_tout pas_vraiment
  assent: d_accord ok volontiers
  offer: veux_tu voulez_vous dois_je
  wh: quel quelle où quand comment combien pourquoi
  still: encore comme_d_habitude
  lasting: toujours jamais chaque désormais dorénavant depuis à_partir_de_maintenant
  liking: aime adore préfère préféré préférée apprécie
  choosing: préfère
  averse: allergique allergie intolérant intolérante intolérance peur végétarien végétarienne végan agace
  limit: seulement uniquement sauf trop ne n
  hypothetical: peut_être si_je imagine envisage failli rêvé
  past: avant autrefois ancien ancienne ex plus
  ended: >-
    plus arrêté quitté vendu terminé fini abandonné démissionné retraite décédé décédée mort rompu annulé licencié
    licenciée divorcé divorcée résilié fermé
  change: déménagé changé passé_à passée_à remplacé devenu devenue muté
  now: maintenant désormais actuellement dorénavant nouveau nouvelle nouvel
  wrong: erreur trompé trompée en_fait faux
  past_tense: ai avons ont
  ahead: demain prochain prochaine
  long_ago: quand_j_étais quand_j_avais enfance
  taken_back: je_plaisante je_rigole
  additive: aussi également en_plus autre
  one_off: aujourd_hui ce_soir cette_semaine ce_week_end le_week_end en_vacances
  exception: cette_fois pour_l_instant exceptionnellement juste_pour
  forget: oublie oubliez oublier
  erase: efface effacez supprime supprimez retire retirez
  retain: retiens retenez garde gardez mémorise
  memory: mémoire retiens retenez t_ai_dit vous_ai_dit sur_moi mes_données ce_que_tu_sais ce_que_vous_savez
  everything: tout
  several: quelques plusieurs
  vague_number: premier première second neuf
  person: >-
    ami amie collègue chef patron voisin voisine mère père frère sœur fils fille enfant enfants mari femme copain copine
    cousin cousine compagnon compagne famille parents

values:
  number:
    {1: premier première, 2: deux second, 3: trois, 4: quatre, 5: cinq, 6: six, 7: sept, 8: huit, 9: neuf, 10: dix,
     11: onze, 12: douze, 13: treize, 14: quatorze, 15: quinze, 16: seize, 17: dix_sept, 18: dix_huit, 19: dix_neuf,
     20: vingt, 30: trente, 40: quarante, 50: cinquante, 60: soixante, 70: soixante_dix, 80: quatre_vingts quatre_vingt,
     90: quatre_vingt_dix, 100: cent cents, 1000: mille}
  implies: {2: jumeaux jumelles, 12: midi minuit, 15: quart, 30: demie}
  weekday:
    {1: lundi lundis, 2: mardi mardis, 3: mercredi mercredis, 4: jeudi jeudis, 5: vendredi vendredis, 6: samedi samedis,
     7: dimanche dimanches}
  month:
    {1: janvier, 2: février, 3: mars, 4: avril, 5: mai, 6: juin, 7: juillet, 8: août, 9: septembre, 10: octobre,
     11: novembre, 12: décembre}
  days:
    {1: jour jours hier demain aujourd_hui, 7: semaine semaines week_end, 31: mois,
     183: hiver printemps automne l_été cet_été en_été noël, 366: an ans année années}

weak: aimer vouloir veux veut utiliser faire fais fait pouvoir peux travailler chose fois bon appeler souhaite dernier

same:
  like: aime adore préfère apprécie
  live: habite vis vit réside
  move: déménager
  short: court bref brève concis
  answer: réponse répondre réponds
  father: père papa
  mother: mère maman
  drink: boire bois boit
  dog: chien chienne
  cat: chat chatte
  teacher: professeur prof enseignant enseigne
  allergy: allergie allergique
  vegetarian: végétarien végétarienne

related:
  meatless: végétarien végan viande
  gluten: cœliaque gluten blé
  lactose: lactose lait laitier
  sobriety: alcool vin bière
  smoking: fumer fumeur cigarette tabac
  parenthood: enfant fils fille bébé

rivals:
  pet: chien chat
  kin: père mère fils fille frère sœur

labels:
  health: santé maladie médical médicament traitement diagnostic
  home: habite adresse ville domicile déménager
  work: travail emploi métier entreprise boulot poste
  money: argent salaire dette revenus
  politics: politique
  religion: religion
  family: famille
  relationship: couple relation mariage
  name: nom prénom appelle
  age: âge anniversaire
  diet: régime alimentation
  allergy: allergie

topics:
  health: diabète asthme dépression anxiété cancer épilepsie allergie enceinte
  relationship: marié divorcé célibataire séparé mari femme copain copine
  family: père mère fils fille frère sœur enfant
  diet: végétarien végan viande gluten
  pets: chien chat
