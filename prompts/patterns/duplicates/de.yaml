# German. The keys are explained in en.yaml.
subjects: ["der (?:be)?nutzer", "die (?:be)?nutzerin", ich]
fillers: [auch eigentlich übrigens derzeit]
negations: [nicht kein keine keinen nie ohne]
conjunctions: [und oder]
before_list: [spricht mag nutzt spielt hat isst trinkt lernt mit gegen auf]
order_words: [zuerst dann danach reihenfolge]
spellings:
  - allergisch antworten arbeitet ausführliche bevorzugt eigentlich entwicklung erfahrung erklärungen fahrrad frühstück
  - interessiert krankenhaus programmiert regelmässig universität vegetarisch wochenende
not_typos:
  - assistent beliebe kittchen leisere professur wochenwende
