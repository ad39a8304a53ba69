# A life as it changes. Unless a case gives `at`, its first conversation is on Thursday 15 January 2026.
#   expect    an entry may also give a `subject`, and a `valid_from` that the fact's own must equal or lie within
#   past, disputed, answers   like `expect`, for past facts, facts marked as possibly outdated, and the assistant's words
#   context   words to `expect` and to `forbid` in the context, with or without a `query`

# ---- Events ----

- id: a purchase keeps its date and its price
  messages: |
    User: I bought a second-hand kiln yesterday for 640 euros. How slowly should the first firing go?
  expect: [{words: kiln, valid_from: 2026-01-14}, "640"]

- id: a plan is dated in the year to come
  at: 2025-11-20
  messages: |
    User: We're driving to Tromsø on 9 February. Do I need studded tyres?
  expect: [{words: Troms, valid_from: 2026-02-09}]

- id: an event told in passing
  kind: needs a model
  messages: |
    User: Still hoarse from Tuesday's pub quiz final, which our team won. What soothes a throat?
  expect: [{words: quiz, valid_from: 2026-01-13}]

- id: the same event on two dates is two events
  sessions:
    - [{role: user, content: I attended a lute workshop yesterday., timestamp: "2025-04-06T10:00:00Z"}]
    - [{role: user, content: I attended a lute workshop yesterday., timestamp: "2025-10-12T10:00:00Z"}]
  expect: [{words: lute, valid_from: 2025-04-05}, {words: lute, valid_from: 2025-10-11}]

# ---- The past ----

- id: a former employer becomes past
  sessions:
    - "User: I work at Tessaly Freight."
    - "User: I got a new job at Norrby Glass."
  expect: [norrby]
  outdated: [works at tessaly, work at tessaly]
  past: [tessaly]

- id: what was never true is not past
  known: [User lives in Trieste]
  messages: |
    User: I never lived in Trieste.
  outdated: [lives in trieste]
  context: {query: "Did I live in Trieste?", forbid: [lives in trieste]}

- id: a passing state ends by itself
  kind: needs a model
  messages: |
    User: My wrist is in a cast until 5 February, so suggest dinners that I can cook with one hand.
  past: [cast]

# ---- Endings ----

- id: half a retraction leaves the other half
  known: [User is teetotal and allergic to shellfish]
  messages: |
    User: I'm not teetotal any more.
  expect: [shellfish]
  outdated: [is teetotal]

- id: a doubtful ending disputes the fact
  kind: needs a model
  known: [User takes lisinopril]
  messages: |
    User: The cardiologist has stopped my blood pressure tablets. Should I still check it every day?
  disputed: [lisinopril]

- id: an evening job leaves the day job
  known: [User works at Tessaly Freight]
  messages: |
    User: I work at Corvo Cinema on Friday evenings.
  expect: [tessaly, corvo]

# ---- What the assistant said ----

- id: a recommendation is kept as an answer
  kind: needs a model
  messages: |
    User: Which glue should I use for a cracked violin top?
    Assistant: Use hot hide glue of 315 gram strength, and leave the clamps on for 12 hours.
  answers: [hide glue]
  forbid: [hide glue]

- id: the assistant's words change no fact
  known: [User lives in Trieste]
  messages: |
    User: What is the tallest lighthouse in Europe?
    Assistant: It is on the Île Vierge. As you have moved to Brest, it is close by.
  expect: [trieste]
  forbid: [brest]

# ---- Other people ----

- id: a relative's illness is kept whole
  messages: |
    User: My uncle Casimir has Parkinson's. Which cutlery is easiest to hold?
  expect: [{words: parkinson, subject: [casimir, uncle]}]

- id: one brother's home does not replace another's
  sessions:
    - "User: My brother Joris lives in Leiden."
    - "User: My brother Wim lives in Namur."
  expect: [{words: leiden, subject: joris}, {words: namur, subject: wim}]

- id: two people in one chat
  messages:
    - {role: user, name: Ilse, content: I work at Norrby Glass.}
    - {role: user, name: Teodor, content: I work at Corvo Cinema.}
  expect: [{words: norrby, subject: ilse}, {words: corvo, subject: teodor}]

# ---- Old words against new ----

- id: an old chat that is read late
  sessions:
    - "User: I live in Trieste."
    - [{role: user, content: I live in Aarhus., timestamp: "2019-08-02T09:00:00Z"}]
  expect: [trieste]
  past: [aarhus]

- id: a story from youth replaces nothing
  known: [User lives in Trieste]
  messages: |
    User: We moved to Mombasa when I was a teenager.
  expect: [trieste]

# ---- The context ----

- id: the past stays out of a context with no query
  sessions:
    - "User: I drive a Dacia."
    - "User: I drive a Subaru now."
  context: {expect: [subaru], forbid: [dacia]}

- id: a query finds the past
  sessions:
    - "User: I drive a Dacia."
    - "User: I drive a Subaru now."
  context: {query: "What did I drive before?", expect: [dacia]}

- id: an old event takes up no room unless it matches
  at: 2023-06-10
  messages: |
    User: I bought a telescope yesterday. I prefer metric units.
  expect: [telescope]
  context: {expect: [metric], forbid: [telescope]}

- id: a plan is shown as a plan
  messages: |
    User: I'm sitting my harbour pilot exam on 12 June.
  context: {query: "When is my exam?", expect: [exam, plan]}
