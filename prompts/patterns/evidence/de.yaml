# German word lists for the evidence gate; en.yaml explains the keys.

stemmer: german
own_names: deutsch
capitalises_nouns: "true"
negative_prefixes: un
markers: >-
  der die das den dem ein eine einen einem einer ich mein meine meinen mir mich bin habe ist hat sind nicht kein keine
  keinen und aber von mit für auf zu zum zur im in bei nutzer nutzerin benutzer benutzerin wohne wohnt lebt ja nein sehr
  sich sie er du mag bevorzugt immer nie seit jetzt als bitte auch wie arbeitet gern gerne trinkt isst spielt fährt nach
  aus

grammar:
  stop: >-
    von vom mit für auf zu zum zur im in ins an am bei beim aus nach um über seit bin bist ist sind war sein seine
    seinen
    ihr ihre ihren habe hab hast hat haben wird werde werden kann soll sollen muss sich sehr auch schon noch mal doch so
    als wie was alle jede jeden jeder jedes nutzer nutzerin benutzer benutzerin user ja bitte danke hallo mehr nicht_nur
  article: der die das den dem des ein eine einen einem einer eines
  pointer: es dies diese dieser dieses davon
  self: ich mir mich wir uns
  owner: mein meine meinen meinem meiner unser unsere
  addressee: du dir dich dein deine deinem
  break: aber sondern weil denn dass obwohl wenn deshalb also
  joiner: und sowie
  alternative: oder
  negation: nicht kein keine keinen keinem keiner nie niemals ohne nichts weder nein
  negation_after: nicht nie
  refusal: hasse hasst meide meidet vermeide vermeidet verzichte verzichtet ungern
  instead: statt anstatt anstelle
  comparison: als gegenüber
  subject: er
  company: wir uns
  contrast: aber
  place: in im nach bei

signals:
  "yes": ja genau richtig stimmt klar natürlich jawohl absolut
  "no": nein nee nö
  assent: ok okay gern gerne bitte gut
  offer: soll_ich möchtest_du möchten_sie
  wh: was welche welcher wo wann wer wie warum
  still: immer_noch weiterhin nach_wie_vor wie_immer
  lasting: immer nie jeden jede ab_jetzt ab_sofort künftig seit grundsätzlich
  liking: mag liebe liebt gern gerne bevorzuge bevorzugt
  choosing: lieber bevorzuge bevorzugt
  averse: allergisch allergie intoleranz unverträglichkeit angst vegetarier vegetarierin vegetarisch vegan nervt nerven
  limit: nur außer ausschließlich
  hypothetical: vielleicht falls wenn_ich überlege angenommen fast beinahe geträumt
  past: früher ehemalig ehemalige ehemaliger damals nicht_mehr mehr
  ended: >-
    nicht_mehr mehr aufgehört aufgegeben gekündigt verkauft beendet abgebrochen gestorben getrennt geschieden rente
    abgeschafft vorbei
    ausgetreten abgesagt abgemeldet entlassen abgesetzt verstorben geschlossen
  change: umgezogen gezogen gewechselt geändert umgestiegen umgestellt ersetzt befördert geworden stattdessen
  now: jetzt inzwischen mittlerweile nun neuerdings neue neuen neuer ab_sofort
  wrong: falsch fehler irrtum eigentlich
  ahead: morgen nächste nächsten nächstes
  long_ago: als_kind als_ich_klein kindheit
  taken_back: nur_spaß scherz
  additive: auch außerdem zusätzlich
  one_off: heute diese_woche dieses_wochenende übers_wochenende im_urlaub
  exception: diesmal ausnahmsweise nur_heute vorübergehend vorerst
  forget: vergiss vergessen_sie
  erase: lösch lösche löschen entferne streich streiche
  unremember: nicht_merken nicht_speichern
  memory: gedächtnis speicher erinnerung erzählt gesagt über_mich meine_daten
  everything: alles
  name_follows: heißt namens genannt
  place_follows: wohnt_in lebt_in wohnhaft_in kommt_aus stammt_aus arbeitet_bei
  several: paar einige einigen mehrere
  vague_number: eins erste ersten zweite
  clock: uhr
  person: >-
    freund freundin kollege kollegin chef chefin nachbar nachbarin mutter vater bruder schwester sohn tochter kind
    kinder mann frau partner partnerin oma opa cousin cousine familie eltern großeltern

values:
  number:
    {1: eins erste ersten, 2: zwei zweite zweimal, 3: drei dreimal, 4: vier viermal, 5: fünf, 6: sechs, 7: sieben, 8:
    acht,
     9: neun, 10: zehn, 11: elf, 12: zwölf, 13: dreizehn, 14: vierzehn, 15: fünfzehn, 16: sechzehn, 17: siebzehn,
     18: achtzehn, 19: neunzehn, 20: zwanzig, 30: dreißig, 40: vierzig, 50: fünfzig, 60: sechzig, 70: siebzig, 80:
     achtzig,
     90: neunzig, 100: hundert, 1000: tausend}
  implies: {2: beide beiden zwillinge, 15: viertel, 30: halb}
  weekday:
    {1: montag montags, 2: dienstag dienstags, 3: mittwoch mittwochs, 4: donnerstag donnerstags, 5: freitag freitags,
     6: samstag samstags sonnabend, 7: sonntag sonntags}
  month:
    {1: januar, 2: februar, 3: märz, 4: april, 5: mai, 6: juni, 7: juli, 8: august, 9: september, 10: oktober,
     11: november, 12: dezember}
  days:
    {1: tag tage tagen heute gestern morgen, 2: vorgestern übermorgen, 7: woche wochen wochenende, 31: monat monate monaten,
     183: sommer winter frühling frühjahr herbst weihnachten ostern, 366: jahr jahre jahren jahres}

weak: >-
  letzte letzten
  mag möchte will nutzen nutzt benutzen verwenden machen macht brauchen arbeiten arbeitet gehen geht gut sache heißt

same:
  like: mag liebe liebt bevorzuge bevorzugt gern
  live: wohne wohnt lebe lebt wohnhaft
  move: umgezogen gezogen umzug
  eat: esse isst
  drink: trinke trinkt
  drive: fahre fährt
  speak: spreche spricht
  short: kurz knapp
  answer: antwort
  father: vater papa
  mother: mutter mama
  dog: hund hündin
  cat: katze kater
  teacher: lehrer lehrerin unterrichte unterrichtet
  allergy: allergie allergisch
  vegetarian: vegetarier vegetarierin vegetarisch
  cycle: fahrrad rad

related:
  meatless: vegetarier vegan fleisch
  gluten: zöliakie gluten glutenfrei weizen
  lactose: laktose laktoseintoleranz milch
  sobriety: alkohol wein bier
  smoking: rauchen raucht raucher zigarette
  parenthood: kind sohn tochter baby

rivals:
  pet: hund katze
  kin: vater mutter sohn tochter bruder schwester
  hot_drink: tee kaffee

labels:
  health: gesundheit krankheit diagnose medikament erkrankung
  home: wohne wohnort adresse stadt umgezogen
  work: arbeit job beruf firma arbeitgeber stelle
  money: geld gehalt schulden einkommen finanzen
  politics: politik politisch partei
  religion: religion glaube
  family: familie
  relationship: beziehung familienstand ehe
  name: name heiße heißt
  age: alter geburtstag
  diet: ernährung diät
  allergy: allergie

topics:
  health: diabetes asthma depression krebs epilepsie migräne allergie schwanger therapie
  relationship: verheiratet geschieden ledig getrennt verlobt freundin
  family: vater mutter sohn tochter bruder schwester kind
  diet: vegetarier vegan fleisch gluten
  pets: hund katze

names: >-
  berlin hamburg münchen köln frankfurt stuttgart düsseldorf leipzig dortmund bremen dresden hannover nürnberg bonn
  freiburg wien graz salzburg zürich basel bern siemens bosch
