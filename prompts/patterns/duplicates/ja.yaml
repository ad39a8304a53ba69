# Japanese. The keys are explained in en.yaml; here each character is a word.
openers: [ちなみに, 実は]
owners:
  - (?:ユーザー?|私)の
subjects:
  - (?:ユーザー?|私)は
conjunctions: [と]
after_list: [が を]
