# What may differ between two facts that say the same. The lists of all languages apply together.

# Regular expressions, dropped from the start of a fact in this order, and from its end.
openers:
  - "(?:please )?(?:note|remember|keep in mind)(?: that|(?= ?[:,]))"
  - "it(?: is|'s) worth noting that"
  - it should be noted that
  - (?:just )?(?:fyi|so you know|for the record|for reference|for your information)
  - btw|by the way|in fact|as a matter of fact|also|actually|basically|honestly|additionally|in general|generally speaking
  - (?:well|so|oh|ok|okay|anyway|plus)(?=,)
owners:
  - (?:the |this )?user's(?! (?:an?|the|not|never|been|got) )
  - my
subjects:
  - (?:the|this) user
  - user(?! (?!also|really|actually)\w+ (?:is|are|should|must) )
  - i(?=[ '])|i(?=m )
closers:
  - '[, ]+(?:too|as well|by the way|btw|fyi|in general)'
# Regular expressions, dropped wherever they stand.
idle:
  - 'just (?=(?:love|like|prefer|hate)s? )'

# The remaining lists hold words, several to a line.
articles: [a an the]
fillers: [also actually basically really currently please honestly indeed]
copulas: [is]
negations: [not no never non nor neither without except nobody none]
adverbs: [always never usually often sometimes rarely still only mostly mainly generally strongly]
possessives: [my their his her our your its own]
# After these, "a" is a letter; before the quantities it changes the meaning ("a few", "few").
labels:
  - vitamin hepatitis hep type plan option group grade class team worker user agent section block building wing gate
  - level tier series model variant version column row room zone side part phase appendix influenza server node letter
quantities: [few little lot hundred thousand million]

# "likes to cook" is "likes cooking". After these and the general verbs, a plural means the same as a singular.
liking_verbs: [like likes love loves hate hates prefer prefers enjoy enjoys dislike dislikes]
general_verbs: [avoid avoids drink drinks eat eats]
# A first word that one of these follows is a noun, so its plural counts.
after_noun: [is are was were have do will live lives work works]
not_plurals:
  - news windows rails https ios aws glasses sports arms goods means customs spirits shorts tights woods works teams
  - pandas physics ethics politics economics mathematics statistics classics graphics blues greens chips irons less
  - ftps ldaps sheets slides pages numbers notes docs times waters papers letters manners peppers jams
  - sisters brothers sons daughters cousins friends parents partners

# Plain lists: what joins their items, what may stand on either side, and what shows that the order matters.
conjunctions: [and or]
before_list:
  - is are was were have do in on at to of for with about from between both either as include includes including
  - speak use like love enjoy play know eat drink prefer hate dislike avoid want need keep grow teach study own
  - learning studying using named called
after_list: [at for in on as is are daily every fluently regularly when because during]
# An item that holds one of these may be a clause, or may carry a word that belongs to the whole list.
prepositions: [at by for from in into on over than to under with is are was were when if but]
order_words:
  - then first second third last finally next order ordered respectively priority priorities rank ranked ranking ranks
  - steps sequence before after followed descending ascending sorted sorts sort route itinerary pipeline top turn

same_as:
  "'m": is
  "'re": are
  "'ve": have
  "'ll": will
  "'d": would
  "&": and
  am: is
  has: have
  does: do
  can't: can not
  cannot: can not
  cant: can not
  won't: will not
  shan't: shall not
  dont: do not
  doesnt: do not
  didnt: did not
  isnt: is not
  arent: are not
  wasnt: was not
  hasnt: have not
  havent: have not
  wouldnt: would not
  shouldnt: should not
  it's: it is
  he's: he is
  she's: she is
  that's: that is
  there's: there is
  who's: who is
  what's: what is
  a.m: is
  email: e mail
  emails: e mails
  wifi: wi fi
  backend: back end
  frontend: front end
  café: cafe
  cafés: cafes
  two: "2"
  three: "3"
  four: "4"
  five: "5"
  six: "6"
  seven: "7"
  eight: "8"
  nine: "9"
  ten: "10"
  eleven: "11"
  twelve: "12"
  favorite: favourite
  color: colour
  colors: colours
  center: centre
  theater: theatre
  gray: grey
  license: licence

# A typo is forgiven only when it is a slip for one of these. Add a word together with the real words that resemble it.
spellings:
  - absolutely academic acceptable accessible accessibility accidentally accommodate accommodation according accountant
  - achieve acquaintance acquire activity actually address administrator advanced afternoon against aggressive alcohol
  - allergic allergy allergies alternative amateur analysis android anniversary answer anxiety apartment apparently
  - application appointment appreciate approach appropriate approximately architect architecture argument arthritis article
  - assistant asthma attention audiobook authentication automatic automatically available avocado background badminton
  - balcony basketball beautiful because beginner beginning behaviour believe benefit between bicycle bilingual biology
  - birthday boyfriend breakfast broccoli brother budget building business caffeine calendar campaign cappuccino career
  - carefully category certificate certification championship changelog character chemistry children chocolate
  - cholesterol cinnamon classical climbing coffee colleague college comfortable commercial commitment committee
  - communication community commute company comparison competition competitive completely computer concise conference
  - configuration conscious consistent consultant container convenient coriander correct country coverage customer cycling
  - dashboard database daughter deadline definitely delivery department dependency dependencies deployment description
  - designer detailed developer development diabetes diabetic diagram dictionary difference different difficult director
  - disappointed discipline discussion dislike dissertation doctor document documentation documentary documentaries
  - dyslexia dyslexic economics education efficient electric electrical electrician electronic elementary embarrassed emergency
  - engineer engineering english enthusiast entrepreneur environment equipment especially espresso essential evening
  - everything example excellent exercise existence expensive experience experienced experiment explanation extremely
  - familiar family fantasy favourite february feedback festival fiction finance financial fluent fluently football foreign
  - formatting framework freelance freelancer frequently friend function functional furniture gardening generally
  - girlfriend government graduate grammar grandfather grandmother graphic grocery groceries guarantee guitar headache
  - headphone healthy height history holiday hospital household husband hygiene illustrator immediately implementation
  - important indentation independent industry information infrastructure ingredient instead instruction instrument
  - insurance intelligence interested interesting interface intermediate international interpreter interrupt interview
  - intolerance intolerant introduction investment italian itinerary japanese javascript journalist keyboard kindergarten
  - kitchen knowledge kubernetes laboratory lactose language laptop learning leisure librarian library libraries licence
  - literature logistics machine magazine maintain maintainer maintenance management manager marathon marketing marriage
  - mathematics mechanic mechanical medication medicine meditation mediterranean meeting membership message migraine
  - minimalist morning mortgage motorcycle mountain museum mushroom musician mystery necessary neighbour neighbourhood
  - newsletter noticeable notification nutrition occasion occasionally occurred occurrence office operation opportunity
  - orchestra organisation original paediatric paragraph parallel parliament particular particularly peanut penicillin
  - people performance permanent permission personal pescatarian pharmacist pharmacy philosophy photograph photographer
  - photography physical physiotherapist physiotherapy platform podcast portfolio portuguese possible postgres practical
  - prefer preferably preference preferred pregnant preparing prescription presentation primarily privacy privilege probably
  - problem product production profession professional professor programmer programming project pronunciation property
  - psychologist psychology publicly python quarterly question questionnaire receipt receive recently recipe recommend
  - recommendation reference regularly relationship relevant religious remember reminder remotely renovating repository
  - repositories requirement research researcher response responsible restaurant retirement review rhythm running
  - sandwich saturday saxophone schedule scholarship science scientific scientist secondary secretary security semester
  - semicolon sensitive sentence separate separately service shellfish shoulder similar sincerely software something
  - sometimes sourdough spanish specialise specialist specific spreadsheet standard statistics strawberry strawberries strength
  - structure student studying subscription successful suggestion summary summaries supervisor surprise sustainable
  - swimming teacher teaching technical technician technique technology television temperature terminal terminology
  - therapist thursday timezone together tomato tomatoes tomorrow traditional training translation translator transport
  - travelling tuesday typescript typically ukulele understand university unnecessary usually vacation vacuum variable
  - vegetable vegetarian vehicle veterinarian veterinary vocabulary volleyball volunteer volunteering warehouse website
  - wednesday weekday weekend wheelchair workflow workshop writing yesterday yoghurt
not_typos:
  - alterative analyses arthritic bibliotheca bushiness busyness calender carer collage communization compony computes
  - deadliness deportment eduction enterprise exorcise expansive gradate guaranties lactase leaning manger messuage meting
  - mortgagee persona phytography programme proscription provably remainder secretory sentience stricture summarise
  - summarize summery
