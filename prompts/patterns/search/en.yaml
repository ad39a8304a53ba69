# Words that a query drops, unless it has no others.
stop_words: >
  a about after again all also am an and any are as at be because been before being both but by can can't could did
  didn't do does doesn't doing don't during each ever for from had has have having he her here hers him his how i if in
  into is isn't it its just kind me might mine more most much my myself no not of off on once only or other our ours out
  over own please she should so some such than that the their theirs them then there these they this those through to too
  up us user very was wasn't we were what when where which while who whom whose why will with would you your yours
  say said tell told mention mentioned discuss discussed talked happened anything
# Words that ask what the assistant said. Sharing one with a query does not bring an answer into a context.
asking_words: assistant recommend suggest advice give list name remind remember previous earlier conversation chat
# With one of these in a query, a weaker match brings an answer too. An underscore stands for a space.
referring_back: did_you you_said you_told you_gave you_suggested you_recommended was_that again remind earlier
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
# Words for `periods`, by their value.
calendar:
  month: {1: january jan, 2: february feb, 3: march mar, 4: april apr, 5: may, 6: june jun, 7: july jul, 8: august aug,
     9: september sep sept, 10: october oct, 11: november nov, 12: december dec}
  weekday: {1: monday, 2: tuesday, 3: wednesday, 4: thursday, 5: friday, 6: saturday, 7: sunday}
  unit: {day: day days, week: week weeks, month: month months, year: year years}
  count: {1: a one, 2: two a_couple_of, 3: three a_few, 4: four, 5: five, 6: six, 7: seven, 8: eight, 9: nine, 10: ten}
  recent: {0 day: today this_morning tonight, 1 day: yesterday last_night, 2 day: day_before_yesterday, 0 week: this_week,
     1 week: last_week last_weekend, 0 month: this_month, 1 month: last_month, 0 year: this_year, 1 year: last_year,
     -1 day: tomorrow, -2 day: day_after_tomorrow, -1 week: next_week, -1 month: next_month, -1 year: next_year}
# Regular expressions for a time named in a query, in lower case; the first that matches counts. $name is any of those
# calendar words, as a group of that name. The groups `year`, `month`, `day` and `count` may also hold digits. With
# `past` the period runs until today. A date with no year may be the `last` one or the `next` one, or else is either.
periods:
  - (?P<year>\d{4})-(?P<month>\d\d)(?:-(?P<day>\d\d))?
  - (?P<day>\d\d?)(?:st|nd|rd|th)?(?:\sof)? $month(?:,?\s?(?P<year>\d{4}))?
  - $month (?P<day>\d\d?)(?:st|nd|rd|th)?(?:,?\s?(?P<year>\d{4}))?
  - $month,? (?:of )?(?P<year>\d{4})
  - (?:$count|(?P<count>\d{1,3})) $unit ago
  - (?P<past>past|the last) (?:(?:$count|(?P<count>\d{1,3})) )?$unit
  - $recent
  - (?:(?P<last>last)|(?P<next>next)|on|this) $weekday
  - (?:(?P<last>last)|(?P<next>next)|in|during|of) $month
  - (?:in|during|of) (?P<year>(?:19|20)\d\d)
