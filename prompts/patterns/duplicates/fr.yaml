# French. The keys are explained in en.yaml.
subjects: [l'utilisateur, l'utilisatrice]
fillers: [aussi vraiment actuellement]
negations: [ne pas jamais sans ni]
conjunctions: [et ou]
before_list: [parle aime utilise joue mange boit avec de du le la les au aux]
order_words: [puis ensuite d'abord ordre respectivement]
spellings:
  - allergique anniversaire appartement beaucoup bibliothèque développement entreprise explication habituellement
  - ordinateur professionnel randonnée toujours travaille université
not_typos:
  - compter compteur contaminer familier friand infirmation librairie libraire orignal prenant professer restaurent superviser
