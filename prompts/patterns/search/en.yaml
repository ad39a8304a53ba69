# Words that a query drops, unless it has no others.
stop_words: >
  a about after again all also am an and any are as at be because been before being both but by can can't could did
  didn't do does doesn't doing don't during each ever for from had has have having he her here hers him his how i if in
  into is isn't it its just kind me might mine more most much my myself no not of off on once only or other our ours out
  over own please she should so some such than that the their theirs them then there these they this those through to too
  up us user very was wasn't we were what when where which while who whom whose why will with would you your yours

# A base form, then the forms that a stemmer cannot trace back to it.
irregular:
  - become became
  - begin began begun
  - break broke broken
  - bring brought
  - build built
  - buy bought
  - catch caught
  - child children
  - choose chose chosen
  - come came
  - draw drew drawn
  - drink drank drunk
  - drive drove driven
  - eat ate eaten
  - feel felt
  - find found
  - fly flew flown
  - foot feet
  - forget forgot forgotten
  - get got gotten
  - give gave given
  - go goes went gone
  - grow grew grown
  - hear heard
  - hold held
  - keep kept
  - knife knives
  - know knew known
  - learn learnt
  - lose lost
  - make made
  - man men
  - meet met
  - mouse mice
  - pay paid
  - person people
  - ride rode ridden
  - run ran
  - say said
  - see saw seen
  - sell sold
  - send sent
  - sing sang sung
  - sleep slept
  - speak spoke spoken
  - spend spent
  - swim swam swum
  - take took taken
  - teach taught
  - tell told
  - think thought
  - tooth teeth
  - wear wore worn
  - win won
  - woman women
  - write wrote written
  - allergy allergic
  - color colour colours
  - favorite favourite favourites
