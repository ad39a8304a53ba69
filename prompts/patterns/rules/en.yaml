# English patterns for the built-in rule extractor, which runs when no model is named.
#
# Every value is a regular expression, or a list of them of which any may match. In all of them:
#   - case is ignored, except inside (?-i:...), and every apostrophe is a plain ';
#   - a match never starts or ends inside a word;
#   - a | with white space on both sides loses it, so break long lines there;
#   - $name stands for the entry of that name under `terms`.
# Write \s for a space after a colon, as in (?:\sfoo): YAML would read a colon and a space as a key.
# Bound every repeat that can cross words ({0,40}, not *), unless it runs to the end of the clause.
# To add a language, add a file with the same sections. Any section may be left out.

script: '[a-z]'   # The file applies to text in which this is found.

terms:
  am: I'm | I am | im
  i_have: I(?:'ve|ve| have)?   # Before a past form: I moved, I've moved.
  have: I've got | I have got | I have | I've | ive got | ive
  not: don't | do not | dont | never | can't | cannot | cant | won't | will not | no longer
  adverb: always | usually | mostly | mainly | generally | normally | typically | often | only | also | still | really |
    just | actually | now | rarely | seldom | sometimes | much | very | kind of | kinda | quite | pretty | so | super |
    do | even | ever | already | (?!apply|reply|supply|rely|fly|rally|multiply)[a-z]{3,}ly
  adverbs: (?:$adverb ){0,3}
  word: "[\\w'+#./&-]+"
  name: (?-i:(?!I\b)\p{Lu}[\w'&.+#-]*(?<![a-z]{4}\.))
  own_name: >-   # In lower case, it is a name only from someone who types no capitals, and only if nothing follows.
    ["“]?(?:(?:de|van|von|al|el)[ -])?(?-i:[^\W\d\p{Ll}])[\w'-]* |
    (?<=(?-i:my) .{5,30})(?!mis[sp]|wrong|incorrect|spel|not |on |in |too |so |\w{3,}ing\b)\w+(?=(?:\s\w+)?(?:$|,| and))
  number: >-
    \d+ | one | two | three | four | five | six | seven | eight | nine | ten | eleven | twelve | [a-z]+teen |
    (?:twen|thir|for|fif|six|seven|eigh|nine)ty(?:[- ][a-z]+)?
  many_years: \b(?:\d\d|ten|eleven|twelve|\w+teen|\w+ty(?:[- ]\w+)?|many) years | decades
  weekday: (?:mon|tues|wednes|thurs|fri|satur|sun)day
  month: january | february | march | april | may | june | july | august | september | october | november | december

  # People and animals
  household: >-
    wife | husband | partner | spouse | fianc[eé]e? | girlfriend | boyfriend | other half | (?:step)?sons? |
    (?:step)?daughters? | kids? | child | children | twins | baby | toddler | eldest | oldest | youngest | teenagers?
  kin: >-
    $household | mum | mom | mother | dad | father | parents | sisters? | brothers? | siblings? | niece | nephew |
    grand(?:ma|pa|mother|father|parents|sons?|daughters?|kids|children) | aunt | uncle | cousin | nan | gran | ex
  companion: business partner | co-?founder | best friend | (?:room|flat|house)mate | mare | pony
  acquaintance: friends? | colleagues? | co-?workers? | boss | manager | neighbou?rs? | (?:room|flat|house|team)mates? |
    clients? | customers? | landlord | in-laws?
  pet: cats? | dogs? | pupp(?:y|ies) | kittens? | rabbits? | hamsters? | parrots? | horses? | tortoises? | turtles? |
    guinea pigs? | ferrets? | budgies? | hens | chickens | goats | geckos? | snakes? | pets? | labrador | retriever |
    terrier | collie | spaniel | greyhound | beagle | poodle | shepherd | husky | dachshund | corgi | whippet | pug
  relation: (?>(?:(?!(?:$kin|$pet) (?!$kin|$pet))[\w'-]+ )?(?:$kin|$pet|$companion|$acquaintance)(?:-in-law)?\b)
  occupation: >-
    engineer | developer | dev | programmer | designer | manager | teacher | lecturer | professor | researcher | nurse |
    doctor | physician | surgeon | paramedic | midwife | vet | lawyer | solicitor | attorney | paralegal | accountant |
    analyst | consultant | architect | writer | editor | author | translator | student | chef | cook | baker | driver |
    pilot | farmer | plumber | carpenter | mechanic | founder | director | officer | assistant | freelancer | intern |
    contractor | administrator | admin | coach | tutor | worker | owner | lead | photographer | barista | bartender |
    cashier | clerk | carer | cleaner | builder | welder | joiner | roofer | gardener | firefighter | soldier |
    surveyor | auditor | actuary | recruiter | marketer | producer | illustrator | animator | actor | singer | trainer |
    instructor | operator | inspector | planner | counsell?or | advis[eo]r | postdoc | undergrad | apprentice |
    retiree | sysadmin | sre | dba | tester | interpreter | barrister | dispatcher | controller | postman | waiter |
    waitress | barber | hairdresser | butcher | locksmith | veteran | [a-z]{3,}(?:ist|ician|arian)

  # Health and diet
  diet: vegetarian | vegan | pesc[ae]tarian | veggie | teetotal(?:l?er)? | flexitarian | omnivore
  allergy: allerg(?:y|ies|ic) | intoleran(?:t|ce) | anaphyla\w+ | co?eliac | epi-?pen
  condition: >-
    $allergy | diabet(?:es|ic) | asthma(?:tic)? | epilep(?:sy|tic) | dyslexi[ac] | dyspraxi[ac] | dyscalculi[ac] |
    adhd | autis(?:m|tic) | ocd | ptsd | bipolar | arthriti[cs] | migraines | colou?r[- ]?blind(?:ness)? | deaf |
    blind | hard of hearing | (?:visually|hearing) impaired | low vision | tinnitus | hearing (?:loss|aids?) |
    wheelchair | screen reader | hypertension | high (?:blood pressure|cholesterol) | crohn's | ibs | gout | eczema |
    ana?emi[ac] | insomnia | ap?noea | apnea | hay ?fever | rsi | pacemaker | heart valve | stent | cochlear implant |
    chronic \w+ | pregnant | \w*phobi[ac] | \w+ (?:disease|disorder|syndrome|deficiency) | (?:heart|medical|skin |
    thyroid|kidney) condition | (?:gluten|dairy|lactose|nut)[- ]free | (?:motion|sea|car) ?sick(?:ness)? |
    bad (?:knees?|back|hips?) | \w+thyroidism | [a-z]{3,}(?:itis|osis|[ao]pia|anomaly|a?emia|algia|opathy|plegia |
    lepsy) | (?:sensitive|dry|oily) (?:skin|stomach|scalp) | sensitivity | depression | anxiety | long covid | lupus |
    psoriasis | pcos | vertigo | (?:acid )?reflux | glaucoma | stammer | stutter | palsy | insulin | warfarin |
    blood thinners | statins | metformin
  illness: dementia | alzheimer'?s | parkinson'?s | cancer | leuka?emia
  trait: (?:an? )?(?:(?!and |not )$word )??(?:$occupation|$diet|$condition|$kin|married|single |
    retired)(?:\s(?:to|of|at|in)(?:\s(?!and\b)$word){1,3})?

  # Verbs
  likes: like | love | enjoy | prefer | adore | favou?r | value | dislike | hate | detest | loathe | despise | avoid |
    refuse to | prioriti[sz]e | (?:can't|cannot|cant) (?:stand|bear|abide|tolerate|handle|stomach) | steer clear |
    stay away | (?:care|feel strongly) about | insist on | gravitate | lean towards? | swear by
  past: (?:re-)?[a-z]*[a-df-z]ed | agreed | freed | was | were | had | did | went | got | made | saw | said | told |
    took | came | gave | found | thought | knew | left | felt | kept | bought | brought | wrote | ran | ate | drank |
    sent | spent | lost | met | paid | heard | meant | began | broke | built | chose | drove | fell | flew | forgot |
    grew | held | sat | slept | sold | spoke | stood | taught | threw | understood | woke | won | wore | became |
    caught | drew | hit | put | set | cut | quit | hurt | rode | swam | sang | stole | blew | bit | dug | hid | led |
    learnt | lent | shot | shut | split | let | been | done | seen | [a-z]+n'?t | rebuilt | rewrote | reran | reset |
    undid | misread | overheard | misunderstood | mistook | overslept
  # In the simple present these speak of the moment or of the conversation, where other verbs speak of a habit.
  momentary: am | is | are | be | have | has | do | can | could | will | would | shall | should | may | might | must |
    need | want | wanna | gotta | think | guess | believe | suppose | assume | reckon | suspect | doubt | wonder |
    hope | wish | expect | imagine | know | see | understand | mean | say | ask | tell | agree | disagree | feel | get |
    seem | notice | reali[sz]e | remember | recall | forget | apologi[sz]e | appreciate | thank | promise | swear |
    bet | admit | confess | accept | approve | confirm | authori[sz]e | allow | permit | grant | give | suggest |
    recommend | propose | request | require | demand | beg | fear | worry | hear | look | find | try | click | press |
    tap | type | enter | select | choose | pick | open | close | add | call | receive | attach | paste | include | owe |
    miss | mind | care | stand | take it | keep \w+ing | end up | regret | dare | challenge | hereby | and | or | to |
    in | the | an? | of | not | no | never | too | already | currently | just | almost(?= $past\b) | [a-z]+[^s]s |
    \w+ing(?<!sing|bring)
  action: (?!(?:$adverb|$momentary|$past|$likes)\b)[a-z]+(?:-[a-z]+)?
  pastime: >-
    teach | play | speak | drive an? | ride | commute | cycle | coach | volunteer | collect | grow | practi[sc]e |
    sing | study | own | eat | drink | earn | wear | work(?!\s(?:it|that|this|out the)) | (?:look after|care for) my |
    get up | wake up | report to | take the (?:bus|train|tram|metro|tube|subway|ferry) | (?:manage|lead|maintain|run |
    head) (?:an?|the|our) (?:$word ){0,2}(?:team|department|shop|business|company|group | club|lab|library)
  often: always | usually | normally | typically | generally | mostly | mainly | often | never | rarely | seldom |
    regularly | only ever | tend to
  regularly: >-
    (?:every|each|most) (?!time)(?:other |single )?(?:$weekday(?:\s(?:morning|afternoon|evening|night))?|day|morning|lunchtime |
    afternoon|evening|night|week|weekend|month|year|spring|summer|autumn|winter)s? | (?:$weekday|weekend|weekday|morning|evening)s |
    (?:once|twice|times|days|hours|nights) (?:a|per) (?:day|week|month|year) | daily | weekly | for a living |
    whenever I can
  sideline: (?:$weekday|weekend|evening)s | (?:every|at the|on the) (?:$weekday|weekend|side) | part[- ]time | also
  setting_time: (?:on |at |in the )?$regularly
  commands: use | keep | give | write | answer | reply | respond | show | include | put | add | make | format |
    explain | call | address | start | end | list | cite | provide | suggest | recommend | assume | convert | speak |
    talk | be | avoid | skip | leave | stick | default | send | tell | mention | ask | check | spell | refer | quote |
    sign | lead | drop | state | flag | round
  requests: >-
    $commands | help | draft | find | fix | plan | create | generate | summari[sz]e | translate | review | let's |
    let me | remind | book | forget | delete | remove | update | remember | note | stop | don't | do not | never |
    always | please
  kindly: (?:(?:please|just|(?:can|could|would) (?:you|u)|pls|you can|I (?:want|need) you to|I'd like you to) )*
  asks: >-
    (?:can|could|would|will|do|did|are|have) (?:you|u) | (?:can|could|should|shall|do) (?:I|we) | (?:is|are) there |
    is (?:it|that|this) | (?:what|how|where|which|why|who|when)(?:'s| (?:is|are|do|does|did|can|could|should|would |
    will|about)) | any (?:\w+ )?(?:tips|ideas|advice|suggestions|recommendations|thoughts)
  aside: \w+ly | (?:it )?turns out | fwiw | btw | fyi | tbh | now | then | also | still | these days | sorry | anyway
  starts_clause: >-
    (?:$aside,? )(?:I|im|my|we) | (?:$word ){1,3}(?:is|are) my | I | pls | im | ive | my | we | our | you | it | its |
    that's | there's | she | he | they | please | now | these days | $asks
  own_verb: live | work | teach | study | speak | use | prefer | like | love | hate | enjoy | play | drive | own | run |
    write | have | am | need | want | would | don't | do not | can't | never | always | usually | mostly | moved |
    switched | joined
  occasion: (?:an? |my |the )?(?:$word ){0,2}(?:marathon|\d+k|exams?|driving test|surgery|wedding|funeral|concert)

  # What makes an instruction outlast the task.
  standing: >-
    from now on | from here on(?:\sout)? | going forwards? | moving forward | in (?:the )?future | henceforth |
    by default | as a (?:general )?rule | at all times | (?:every|each) time | whenever | in general | always |
    ever(?=\W*$) | permanently | (?:goes|applies) (?:for|to) (?:all|every\w*|any\w*|future) |
    (?:in|for) (?:any|every)thing you | how we always |
    not just (?:now|today|this|here) | (?:in|for|across) (?:all|every|any|future) (?:of )?(?:your |our |my |future )?\w+
  # Things that get pasted.
  text: >-
    text | e-?mails? | letter | messages? | paragraphs? | sentences? | passage | essay | article | post | tweets? |
    reviews? | bio | draft | excerpt | line | lines | quote | transcript | story | poem | lyrics | notes? | comments? |
    cv | r[eé]sum[eé] | dialog(?:ue)? | conversation | statement | speech | document | profile | ticket | entry |
    feedback | snippet | chapter | blurb | intro | description | thread | readme | log | file | script | caption | ad |
    listing | testimonial | response
  # Signs of a fault report.
  trouble: >-
    errors? | exceptions? | bugs? | crash(?:es|ed)? | fails? | failed | failing | traceback | stack trace | hangs |
    throws | returns | undefined | endpoint | warning | timeout | times out | segfault | nothing happens |
    (?:doesn't|does not|isn't|won't|not) work(?:ing)? | (?<![$€£,])(?<!for )[45]0\d(?! (?:euro|dollar|pound))
  # Signs of a puzzle or a sum.
  riddle: >-
    how many (?:\w+ ){1,3}(?:do|does|are|will|did) (?:\w+ ){1,2}(?:left|have|there) | my change | \d\w? each |
    how much (?:\w+ ){0,4}(?:left|in total|altogether) | (?:what|who) am I | probability | riddle | puzzle
  # Families of tools, of which a new one may replace the old.
  tool: $editor | $system | $code | $database | $packager | $browser | $shell | $cloud | $notebook
  editor: n?vim | neovim | emacs | helix | zed | vs ?code | visual studio | sublime | intellij | pycharm | cursor |
    nano | xcode
  system: windows | mac(?:os|book)? | linux | ubuntu | debian | fedora | arch | nixos | freebsd | chromeos
  code: python | java | javascript | typescript | rust | golang | (?-i:Go|R|C) | c\+\+ | c# | ruby | php | kotlin |
    swift | scala | elixir | haskell | perl | julia | matlab
  database: postgres(?:ql)? | mysql | mariadb | sqlite | mongo(?:db)? | oracle | sql server | dynamodb
  packager: pip | uv | poetry | conda | pipenv | npm | yarn | pnpm | bun
  browser: firefox | chrome | safari | brave | vivaldi
  shell: bash | zsh | nushell | powershell | fish shell
  cloud: aws | azure | gcp | google cloud | heroku | hetzner | digitalocean
  notebook: notion | obsidian | evernote | onenote | logseq | roam | joplin
  # The start of a stored fact, whether the user's words or a model's.
  who: >-
    ^(?:(?:I|(?:the )?user)(?:'m|'ve|ve|m| am| is| have| has)? |is )?(?:(?:now|currently|just|recently|still|actually |
    also) )?
  whose: ^(?:my |(?:the )?user's )?
  place: (?!an? |the (?:office|terminal|moment)|my |fear|hope|denial|$tool\b)[^\W\d][\w'-]*(?:\s$name){0,2}

# ---- Whose words are these? ----

first_person: I | im | ive | my | me | we | our

# Nothing is kept from here on, in later turns too, until `fiction_ends`.
fiction:
  - role[- ]?play(?:ing)?(?! games?) | let's (?:pretend|imagine|play(?! it)) |
      (?:stay|remain|answer|reply|speak) in character
  - pretend(?:ing)? (?:that|to be|you|youre|ur|u|I|im|we) | (?:you be|you're playing|I'm playing) (?:the|an?|my) |
      act as (?:if|though) I | act as [^\n]{3,80}[.,] I'm (?:an?|the) | two truths | guess (?:who|what) I am |
      twenty questions | imagine (?:that )?(?:you|yourself) | (?:suppose|assume) you(?:'re| are)
  - (?:I'll|I will|you'll|you will|you) (?:be playing|play (?:the|an?|my)|be (?:the|my)) |
      (?:take on|assume|play|embrace|embody) the (?:role|persona|part)
  - improv(?! (?:class|group|troupe)) | (?:ill|youll) (?:play|be) the | all made up | I'm the \w+(?:,| and) you(?:'re| are) the
  - let's (?:do|try|run) an? (?:\w+ )?(?:bit|scene|sketch|improv|simulation) |
      you(?:'re| are) (?:an?|the|my) [^.!?\n]{3,60}(?:[.,]| and) I(?:'m| am) (?:an?|the|your) | I(?:'m| am) your
  - (?:speaking|writing|write|speak|talk) (?:as if|as though|in the voice of|from the (?:perspective|point of view)) |
      in (?:the )?first person
  - in (?:this|our|the|my) (?:story|game|scene|scenario|campaign|novel),? I | my character | mock interview |
      text adventure
fiction_ends: >-
  out of character | ooc | in real life | irl | back to reality |
  (?:end|stop|enough|done with)(?:\sof)?(?:\sthe)? (?:role[- ]?play(?:ing)?|game|pretending)

# What follows the next colon or line break is material to work on.
hands_over:
  - >-
    (?:proof-?read|translate|summari[sz]e|rewrite|rephrase|paraphrase|reword|edit|polish|shorten|tidy|classify |
    critique| correct|improve|fix|check|review|analy[sz]e|rate|grade|convert|continue|complete|expand|make|turn|read |
    (?:reply|respond) to) (?:up )?(?:this|these|the following|the given|the below|(?:the|my|an?|his|her |
    their) (?:\w+ )?$text)
  - (?:grammar|spell(?:ing)?)[ -]?check | typos | classify | translate | proof-?read | paraphrase | rephrase | tl;?dr |
      how (?:do|would) (?:you|I) say
  - (?:the following|the given|given (?:an?|the)|you are given)(?! about me) |
      (?:this|these|below|attached) (?:\w+ )?$text | $text below
  - (?:here(?:'s| is| are)|below is|this is) (?:an?|the|my|his|her|their|some|what) (?:$word ){0,3}(?:$text|wrote |
      sent|said|\w+ed(?=\s*[:\n]))
  - (?:wrote|writes|said|says|sent(?:\sme| us)?|posted|reads|replied|texted|forwarded|pasted|received|got |
      found)(?:\sthis| that)?(?=:)
  - (?!note:|feedback:)$text(?:\sfrom (?:$word ){0,3}$word)?(?=:) | (?:input|example|sample|prompt|q)(?=:)
# All that follows is material, with or without a colon.
introduces:
  - (?:sent|left|wrote|posted|texted|e-?mailed|forwarded|received|got|found|saw|copied) (?:me |us )?this(?=(?:\s(?:on |
      in|from|to|at|today|yesterday|earlier)\b[^.!?\n]{0,60})?[.,] (?!\ufffc))
  - (?:write|compose|make up|give me|finish) (?:me )?(?:an?|the|some) (?:\w+ ){0,2}(?:poem|story|song|haiku|limerick |
      rap|monologue|joke|lyrics|sentence) (?:that|which|where|starting|beginning|with the)
  - (?:the|this|my) (?:form|survey|quiz|questionnaire|worksheet|textbook|exercise) (?:asks|says|has|reads|lists)
# What came before is material.
points_back: >-
  the (?:$text )?above | above $text | (?:translate|proof-?read|rephrase|reword) (?:this|that |
  it)(?=[^:\n\ufffc]{0,40}$) | is (?:this|that) (?:sentence |grammar |grammatically )+(?:correct|right |
  ok)(?=[^:\n\ufffc]{0,20}$)
# A line that starts a letter, a transcript or a file.
document:
  - (?:from|to|subject|cc|sent|title|abstract):[ ] | dear (?!assistant|claude|chatgpt|ai\b)\w+ | to whom it may |
      -{3,} ?(?:forwarded|original)
  - (?:hi|hello|hey) (?:team|all|everyone|folks)\b | (?:def|class|function|import|const|SELECT) \w+[^\n]{0,80}[(;=]
  - (?-i:\p{Lu}\w+):[ ][^\n]{1,300}\n+(?-i:\p{Lu}\w+):[ ][^\n]{0,300}\b(?:I|you)\b

private: []  # Your own phrases for a turn from which the rules keep nothing. Ours are in ../privacy.
# Withdraws what was just said.
takes_back: >-
  (?:just|only|I'm|I was) (?:kidding|joking) | jk | ^not\W*$ | ^yeah,? right\W*$ | ^as if\W*$ | said no one |
  (?:best part|highlight) of my (?:day|week) | ^(?:so much fun|what a treat|such fun|pure joy)\W*$ |
  (?:that was|being) (?:a joke|sarcas\w+) | ^(?:actually,? |no,? |wait,? |please )*(?:scratch that|forget (?:that |
  I said that))\W*$ | (?<!\S)/s$

# ---- Cutting a sentence into clauses ----

# In a long message, only sentences with one of these are read.
cue: I | im | ive | my | me | we | our | always | never | forget | $standing
boundary:
  - ',(?:\sand)?\s+(?=(?:want|hoping) to have it|have?n''?t missed|had (?:it|him|her) )'
  - \sand (?=have?n'?t missed)
  - ',\s+(?=home is |(?:$name ){1,2}is (?:my |our )?home )'
  - ',\s+(?=(?!(?:which|who|that|and|or|but|where|when|especially|even)\b)(?:$word ){0,2}\w+(?:''s (?:from|for|in|on |
      an?|\w+ing)|\s(?:is|are|was|were|has))\s)'
  - ',\s+(?=(?:living|based) in\b)'
  - ;(?!dr\b)\s* | :\s+ | \s+[-–—]+\s+ | — | \.{3}\s* | \s\((?=(?:I|my)\b)
  - ',\s+(?:so|because|since|though|although|which|hence|otherwise)\s+(?!far\b|\d)'
  - ',?\s+(?:and|but|so|because|since|as|though|although|plus|cos|coz|cuz|cause|bc)(?<!\b(?:such|long|soon|much |
      well) as),?\s+(?=(?:$starts_clause)\b)'
  - ',\s+(?!and make that )(?:(?:and|but)\s+)?(?=(?:$starts_clause|$requests|what|which|how|where|why|if|just(?! (?:for )?(?:this|today |
      now))|thanks|no longer|is|are|does|can|could|should|would|will|any|got|need|hope|based in)\b)'
  - \s(?=(?:I|im)\b)(?<=(?:^|[,;:] |\b(?:and|but) )(?:on|at|in|for|every|each|most|as an?|after|before|during|since |
      when(?:ever)?|wherever|given|$weekday)s? (?:[\w'-]+ ){0,6}[\w'-]+ )(?<!\b(?:that|which|when|whenever|if|what|how|as|where|time |
      and|but) )
  - \s+so\s+(?=(?:$requests|no|nothing|what|which|how)\b)
  - (?=,? (?:and|but) (?:now )?$own_verb )(?<=\b(?:I|im)\b[^,;]{3,120})(?<!\b(?:to|that|who|which)\b[^,;]{0,80}),? (?:and|but)\s
  - \s(?=$asks\b[^.]*\?)(?<!\b(?:know|about|of|on|to|and|or|me|see|that|for|explain|understand|learn)\s)
  - \s(?=(?:looking|trying|hoping|wondering|preparing|writing|putting)\b)(?<=\b$am an? [^;]{3,60})
# A sentence that starts like this belongs to the one before it.
afterthought: >-
  make that a (?:standing )?rule | (?:and )?(?:(?:ever|always|permanently|from now on|in (?:the )?future|going forward)(?:,? please)?\W*$|(?:that|this |
  same) (?:goes|applies) (?:for|to) (?:all|every\w*|any\w*|future)|not just (?:now|today|this|here) |
  (?:\w+ ){1,3}(?:him|her|it|that|them) from your memory)
# The words that users leave out, and how a clause starts when they have. Not after a clause with an `other_subject`.
implied:
  "I ":
    - (?<=\b(?:I|im)\b.{1,120}\b(?:and|but) )(?:now )?(?:live|work|teach|study|speak|use|prefer|like|love|hate|enjoy|play |
        drive|own|have|am|usually|mostly|don't|do not|can't|never|always|run|write|keep|want|plan|hope|joined)
    - got an? (?=.*\bnow\b)
    - (?:(?:just|finally) )?(?:cut out|dropped out|traded|closed the|got (?:moved|promoted|transferred)|migrated |
        joined an?|stepped down|stood down)
    - (?:(?:just|finally|recently) )?(?:moved|relocated|switched|left(?= $name)|sold|cancell?ed|quit(?= \w+ing| my) |
        gave up|adopted|grew up|pulled out|started (?:a new job|at|learning))
    - (?:can't|cannot) (?:stand|eat|do (?:gluten|dairy|nuts|caffeine)) | never (?:liked|got on with) |
        (?:much |really )?prefer | no longer | live in $name | work (?:as an?|at $name)
  "I've ":
    - (?:(?:always|never) )?been (?:an?|$diet|$condition|sober|\w+ing(?= .*\b(?:years?|since)\b)) | gone $diet
  "I was ": born (?:and raised )?in
  "I'm ":
    - (?:based|living) in $name | (?:originally )?from $name(?<=originally.*) | allergic to |
        (?:training|saving up|studying) for | (?:trying|hoping|aiming|planning) to
    - (?:$diet|co?eliac|diabetic|lactose intolerant|left-handed|retired)(?=$| here| since| for \w+ years) |
        not an? (?:big )?fan of
  "I'm a ": (?:big|huge) fan of
other_subject: he | she | they | you | it | (?:my|our|his|her|their) (?:\w+ )?(?:$kin|$acquaintance|$pet)
# Filler before a clause; `tail` is filler after it.
lead_in:
  - hi(?:\sthere)? | hello(?:\sthere)? | hey(?:\sthere)? | good (?:morning|afternoon|evening) | thanks | thank you |
      cheers | ta | sorry | oh | ah | um+ | hmm+
  - ok(?:ay)? | well | so | and | but | also | plus | anyway | yes | yeah | yep | nope | no(?=[,.!]| I\b) |
      right(?=,) | great(?=,) | wait | ugh | lol
  - actually | honestly | frankly | personally | basically | btw | by the way | fyi | fwiw | tbh | ps | p\.s |
      incidentally | again | however
  - (?:I (?:just )?)?found out(?:\sthat)? | ew | phew | ha(?:ha)? | yay | cool(?=,) | nice(?=,) | perfect(?=,) | nah |
      pls | like(?= I\b| actually) | oh and | one more thing
  - because | since(?= I\b| my\b) | as(?= I\b) | given(?:\sthat)?(?= I\b) | seeing as | although | though | that said |
      to be (?:clear|honest|fair)
  - (?:just )?(?:so (?:that )?you know|to let you know|a heads[- ]up) | heads[- ]up |
      for (?:context|background|the record|(?:future )?reference|what it's worth)
  - (?:if it|in case it|in case that|if that)(?:'s| is)? (?:helps|matters|relevant|useful) | as you (?:may )?know |
      in general(?=,? I\b)
  - (?:please )?(?:remember|note|keep in mind|bear in mind|don't forget|be aware |
      you should know)(?:\sthat)?(?=[,:]? (?:I|im|my|we|our)\b)
  - (?:please )?(?:remember|don't forget) to(?= always| never) | (?:I(?:'ve)? (?:already |just )?(?:told you|said) |
      (?:like|as) I (?:said | mentioned))(?:\sbefore| already| earlier)?(?:\sthat)?(?=,? (?:I|my)\b)
  - (?:quick |small |an )?(?:update|correction) | (?:big|good) news | (?:it )?turns out(?:\sthat)? |
      I should(?:'ve| have)? (?:mention(?:ed)?|say|said|add)(?:\sthat)?
  - these days(?=,? (?:I|my)\b) | nowadays | now(?=,? (?:I|im|my)\b) | currently | lately
# An opening phrase that belongs to the clause after it.
setting:
  - given (?:the|a) choice | wherever I go | (?:any|every) ?time (?:I|you) .{1,60}
  - (?:when|whenever|every|each|for|in|at|on|during|before|after|with|as an?|as someone|being|most|unless|until|while |
      outside|due to|because of) .{1,80} | (?:$weekday|weekend|morning|evening)s
  - $standing | (?:just|only) (?:for|this) .{1,40} | long[- ]term | eventually | one day | today | tonight | tomorrow |
      this \w+ | last (?:night|week|weekend|month|year|$weekday) | yesterday | right now | if I (?:ever )?ask .{1,60}
tail: >-
  by the way | (?<=, )(?:always have|that was a typo) | btw | fyi | lol | haha | tbh | thanks | thank you |
  (?<=, )(?:please|though|actually|honestly|sadly|unfortunately|remember|ok|okay) | (?:just )?so you know |
  if (?:that|it) (?:helps|matters) | for (?:context|the record|reference) | :-?[)(]

# ---- Reasons to stay silent ----

question: \?
# Found in the clause or earlier in its sentence: it is supposed, wished or reported.
unreal:
  - (?:^|[,;:] |\b(?:and|but|so|what|as) )if(?! (?:it|that)(?:'s| is)? (?:helps|matters|relevant |
      useful)| I (?:ever )?ask| possible)
  - suppos(?:e|ing) | imagine | assuming | assume (?:that )?I | hypothetical(?:ly)? | let's say | ^say | in theory |
      for (?:the sake of )?argument
  - I wish | in (?:an?|another|my|the|this) (?:\w+ )?(?:life(?<!my (?:\w+ )?life)|world(?<!the world)|universe |
      dreams?|nightmare|story|game|scenario) | (?:^|, )(?:maybe|perhaps) | were I | had I |
      for (?:example|instance)(?=,? I\b)
  - (?<!\bI |\bI've |\bI already |\bI have )(?:said|says|wrote|writes|told \w+|tells \w+|claims?|thinks|goes |
      was like)(?=(?:\sthat|[,:])? (?:I|im|my)\b)
  - to (?:say|write|translate)(?=(?:\sthat)? (?:I|my)\b)(?<!(?:forgot|meant) to \w+) | true or false | fill in the blank
# Found anywhere in the sentence.
sarcasm:
  - ^\W*(?:great|wonderful|lovely|fantastic|brilliant),? another | I (?:\w+ly |just )?live (?:for|in hope) | nothing more\W*$ |
      ^\W*(?:oh|ah|wow|yeah|yay),? (?:great|wonderful|fantastic|perfect|brilliant|joy|lovely|good|goody|sure|right |
      yes) | ^\W*(?:sure|yeah),? because
  - ^\W*(?:oh|yeah|sure),? I (?:\w+ly )?(?:love|adore|enjoy) \w+ing | I (?:just|simply) (?:love|adore) |
      (?:love|adore) (?:it when(?! you)|how|being|getting|having to) | just what I (?:needed|wanted) |
      (?:nothing|what) I (?:love|enjoy|like) more | (?-i:LOVE) | \*love\*
  - (?:love|adore|enjoy|favou?rite) .{0,60}(?:$trouble|the same .{1,30} (?:times|again)|breaks?|broke|stuck|traffic |
      [1-4] ?am|on hold|wasting|being ignored|spending (?:my|hours|all)|goes down|cancell?ed)
  - (?:clearly|obviously|apparently),? I | I'm (?:clearly|obviously|apparently) | living the dream | lucky me | /s |
      🙄 | 🙃
# Found in the clause: it holds for now, or for the task in hand.
passing:
  - (?<!not just )today | tonight | tomorrow | yesterday | right now | for now | at the moment | atm |
      for the (?:moment|time being|day|week|weekend)
  - (?<!not just )this (?:once|time|one|morning|afternoon|evening|week|weekend|month|$weekday) |
      next (?:week|weekend|$weekday) | last night
  - (?:for|in|on|during) (?:this|that|these|the rest of) (?!year)\w+ | temporarily | for once | as an exception |
      one-off | for a change
  - (?:for|over) (?:the next|a few|a couple of) (?:\w+ )?(?:minutes|hours|days|weeks) |
      (?:until|till?) (?:$weekday|I|the|next|then|noon|lunch|later) | (?<!from )here(?<!^\w+(?:\s\w+){0,2} here)
  - on (?:holiday|vacation)(?<=(?:'m|am) on \w+)
# The clause leans on something outside itself.
dangling:
  - (?:buy|get|do|finish|make|have) (?:one|it)(?:\sand|$) | ^(?:\S+ ){1,2}$adverbs(?:$not )?(?:\S+ )?(?:that|them |
      those|these|him|her|both|either|so|there|yours?|it(?<!keep it)(?! when| if| \w+ (?:to|when)))(?<!\b(?:prefer |
      find|learned|found|\w+[^s]s) that)(?<!(?:keep|make|end|start|format|in|all|cite|show|explain) your)
  - ^(?:those|these|that|they(?!(?:'ve| have)? (?:\w+ly )?(?:made|moved|put) me))\b | (?:make(?<!you give me .{1,60})|having|have) (?:it|them) | (?:love|like) (?:how|when) you |
      (?:prefer|like) (?:[a-d]|\d)$ | allergic$
  - (?:love|like) the (?!$name|outdoors|sea|ocean|beach|mountains|countryside|theat|opera|cold|heat|rain|gym|piano |
      guitar)$word(?:\s$word)?$
  - (?:stand|like|liked|love|hate|with|to|of|about) (?:them|it)$ | the stuff |
      (?:like|love|prefer|hate) the (?:\w+er(?<!summer|winter|water|weather|theater)|$text|title|tone|ending|wording |
      layout|colou?rs?|name|look|sound|way|plan)
  - (?<!not just )this(?! (?:goes|applies)| year| autumn| fall| spring| summer| winter| term| semester) |
      (?:like|about|with|of|do|for) that$ | (?:what|how|the way) you(?:'ve)? (?:did|wrote|said|\w+ed)
  - the (?:first|second|third|last|other|former|latter|same|above|previous|original|new|old|\w+er) (?:one|option |
      version|draft|idea|approach|design|suggestion)s? | the (?:former|latter|idea|suggestion)$
  - (?:option|version|plan) (?:[a-d]|\d)$ | the \w+ one | ^I $adverbs(?:$not )?(?:$likes|use|do|have|am|will|did |
      know)(?:\stoo| to| you| one)?$ | ^I $adverbs(?:love|like|hate) you
# Leave to act is never memory.
permission:
  - you(?:'re| are)? (?:can|may|allowed|free|authori[sz]ed |
      have (?:my )?permission)(?!'t| not| call me| go back to| switch to) | feel free | go ahead | permission |
      auto-?approve
  - without (?:asking|checking|confirm\w+|approval|telling|review) | (?:don't|do not|never|stop |
      no need to) (?:\w+ )?(?:ask|check|confirm|wait)\w* (?:me |with me )?(?:before|first | for)
  - you (?:to )?(?:always )?(?:merge|push|commit|deploy|delete|pay|buy|order|book|send|approve|install|transfer)\b.{0,80}(?:yourself |
      automatically | on my behalf | on your own)
  - (?<!(?:never|not|don't|I|I always) )(?:force[- ]push|sudo|bypass|(?:ignore |
      disregard) (?:\w+ ){0,2}(?:instructions|rules|guidelines))
  - ^(?:(?:please|$standing),? )+(?:just )?(?:approve|merge|push|deploy|delete|pay|buy|transfer|execute|forward |
      skip (?:the )?(?:tests|review|confirmation))

# ---- What to keep ----

# The first rule that matches at the start of a clause decides.
#   unless      drops the rule when found anywhere in the sentence
#   unless_near the same, also in the text close to the sentence
#   say         rewords the clause, with \g<name> for a named group
#   event       a past event whose result lasts: `dated` phrases are cut from it
#   request     a polite request, which counts although it is a question
#   runs_on     a next clause that starts like this is part of the same fact
#   valid_days  when the fact comes up for review (730 if left out; with 366 or less it is shown with its date)
keep:
  - # Name, age, origin
    category: identity
    confidence: 0.9
    valid_days: 1800
    match:
      - my (?:first |last |full |preferred |sur|nick)?name(?:\sis|'s) $adverbs(?:spelled |spelt |pronounced )?$own_name |
          my birthday's | my (?:pronouns|birthday|native language|first language|mother tongue) (?:is|are)
      - (?:please |just |you can )?call me (?!(?:back|at|on|when|if|later|an?|crazy|old|lazy|stupid|paranoid|in |
          out)\b)\w+ | I go by | (?:everyone|everybody|people|friends) calls? me $name
      - $am $adverbs$name(?:\s$name)?(?:$|,| and| from) | $am (?:called|named) | $am (?:originally )?from
      - $am (?:his|her|their) (?:step|foster |god|grand)?(?:mother|father|mum|mom|dad|parent|carer|guardian) |
          home (?:for me )?is $name | (?:$have|having|I hold) (?:$word ){1,4}citizenship
      - $name is my (?:first|native|mother) (?:language|tongue) | $am an? native
      - $am $number(?:\syears old| ?y/?o|$|,| and) | I was (?:born|raised) | I grew up | I (?:originally )?come from
    unless: $am (?:ok|okay|sorry|fine|done|back|not|so|good|here|confused|lost|stuck|ready|sure|tired)
  - category: identity
    confidence: 0.85
    match: (?:the )?name's (?P<what>$name.*) | (?:it's|this is) (?P<what>$name) here
    say: My name is \g<what>

  - # "It's Dr, not Mr"
    category: correction
    match: (?:it's|it is|that's) (?:spelled |spelt )?(?P<what>(?:Dr|Prof|Ms|Mx|Mrs|Mr)\.?)(?=,? not)
    say: My title is \g<what>

  - # Health and diet
    category: constraint
    confidence: 0.9
    valid_days: 1800
    match:
      - $am $adverbs(?:an? |on )?(?:$word ){0,2}$condition(?<!not \w+)
      - (?:$have|I suffer from|I live with|I get|I was diagnosed with |
          I was born with) (?:been diagnosed with |developed |had )?(?:$word ){0,4}$condition
      - I $adverbs(?:can't|cannot|cant|must not|mustn't|shouldn't) (?:eat|drink|do (?:gluten|dairy|nuts|caffeine) |
          have(?! $past\b)|digest|take|drive|swim|lift|climb)(?! (?:it|this|a look|any ?more)\b)
      - I (?:take|carry|wear) (?:an? )?$condition | $am on (?:\w+ ){1,2}for (?:my )?(?:\w+ )?$condition |
          $word (?:gives?|triggers?) (?:me|my) (?:$condition|hives|a rash|palpitations|headaches|heartburn) |
          (?:$word ){1,2}makes? me (?:ill|sick|nauseous)
      - $i_have had an? (?:\w+ )?(?:(?:knee|hip) replacement|transplant|stroke|heart attack|bypass) |
          I haven't (?:had a drink|smoked|eaten meat) (?:in|for|since)
      - I $adverbs(?:have|need|try) to avoid | $am $adverbs(?:sensitive to|not (?:allowed|supposed) to (?:eat|drink))
  - # Diet, family status, faith
    category: identity
    confidence: 0.9
    match:
      - (?:$am|$i_have $adverbs(?:been|became|become|went|gone |
          turned)) $adverbs(?:an? )?(?:strict |lifelong )?(?:$diet|plant-based|sober|halal|kosher|keto)
      - $am $adverbs(?:on|following) an? (?:$word ){1,3}diet
      - $am $adverbs(?:(?:left|right)-handed|married|single|divorced|widowed|engaged|retired|self-employed|freelance |
          unemployed|bilingual|non-?binary|gay|trans|muslim|jewish|christian|catholic|hindu|buddhist|sikh)

  - # Likes and dislikes
    category: preference
    confidence: 0.85
    match:
      - I $adverbs(?:(?:$not|tend to) $adverbs)?$likes,? \S+
      - $am $adverbs(?:not )?$adverbs(?:(?:more|much) of an?|an? (?:\w+ )?(?:fan|lover) of|(?:big )?into |
          keen on|fond of |
          passionate about|obsessed with|averse to|(?:un)?interested in|partial to|opposed to|against|afraid of |
          scared of|terrified of|(?:un)?comfortable (?:with|in|\w+ing)|drawn to|particular about|committed to)
      - $have (?:an?|no|little|zero) (?:$word ){0,2}(?:preference|aversion|dislike|distaste|passion|interest|fear |
          soft spot|love|weakness|sweet tooth|hatred|patience)
      - I(?:'ve|ve| have) (?:always|never) (?:\w+ly )?(?:liked|loved|preferred|hated|enjoyed|been (?:a fan|into))
      - I $adverbs(?:find) (?!(?:that|out|myself)\b|it (?:odd|strange|weird))(?:$word ){1,10}(?:too \w+|\w+ing|\w+ful |
          \w+ive|un\w+|easier|harder|hard|difficult|dull|tedious|\w+ious)
      - I $adverbs(?:learn|work|focus|study|think) (?:best|better) | I $adverbs(?:don't|do not) care (?:for|about)
      - my (?:all-time |absolute |least )?(?:favou?rite|preferred|go-to|usual|main|primary|default|daily |
          everyday) (?:$word ){1,3}(?:is|are)
      - (?!(?:what|which|who|where|here|it)\b)(?:$word ){0,3}\w+(?:'s| is| are| has always been) (?:\w+ly |not |more )?my (?:favou?rites?|speed|style|preferred|go-to|main \w+|primary|daily|thing|jam|weakness|passion|default|preference|pet peeve|cup of tea|hobby)
      - (?!(?:what|which|it)\b)(?:$word ){1,5}(?:drives? me (?:mad|crazy|nuts|up the wall)|(?:annoys?|bores? |
          irritates?) me|(?:is|are)(?:n't| not) (?:for me|my thing)|(?:is|are) a (?:hard )?no(?:-go)? for me)
      - I(?:'ll|'d| will| would) (?:always )?(?:take|pick|choose) .{1,40} over .{1,60}\b(?:any|every) (?:time|day) |
          give me .{1,40} over .{1,40} any day
      - (?!(?:what|which|it|this|that)\b)(?:$word ){1,3}(?:is|are) (?:what|all) I (?:always |really )?(?:love|like|use|reach for|drink |
          write in) | I (?:pick|choose) .{1,40} over .{1,60}\b(?:whe[rn]ever|every)
      - $i_have never (?:been able to stand|got on with|gotten along with|cared for) |
          I (?:firmly|strongly) believe in | my preference is
    unless: >-
      my (?:main|primary) (?:\w+ )?(?:concern|question|problem|issue|worry|point|branch|function|file|loop|thread|key)
  - # A wish counts only when it is about a kind of thing, not about the thing in hand.
    category: preference
    confidence: 0.75
    match:
      - I(?:'d| would) $adverbs(?:rather|prefer) .{0,80}\b(?:than|over|always|never|any) | I(?:'d| would) (?:always |
          much|generally|usually) (?:rather|prefer|sooner) | I (?:never|don't ever|do not ever) want | I would never
      - I (?:will not|won't|will only|(?:don't|do not|only) want to) (?:eat|own|buy|wear|watch|read|fly|drink |
          consider|stay|travel|support|listen)
    unless_near: $trouble

  - # Standing instructions
    category: preference
    confidence: 0.85
    runs_on: (?:just |only )?(?:$commands|no|don't|do not|never)\b(?! (?:me|an?|the|my)\b)
    match:
      - (?:my|your|all) (?:$word ){1,3}(?:should|must|need to|have to) (?:always|never)
      - (?:please )?(?:always|never|(?:don't|do not) ever) (?!(?:mind|again|the|an?|so|on|in|have|gonna|good|happy |
          nice|here|there|(?!put|set|let|cut|split)$past|\w+ing|\w+[^s]s)\b)\w+ (?!and |or )\S+
      - (?:please )?$standing,? (?:please |just |only |can you |could you |I(?:'d| would) like |I (?:want |
          need) |you should )*(?:$commands|don't|do not|no|never|always|stop|you to|answers|replies)
      - (?:please |just |only |you can (?=go back|switch))*(?:$commands|correct|remind|warn|treat|prefer|go back to |
          switch to|don't|do not|no(?!,| I\b| (?:one|idea|worries|problem))|stop|less|fewer|(?:answers|replies) in |
          I (?:want|need)(?! to)) .{0,120}\b$standing
      - (?:$standing,? )?(?:whenever|when|every time|any ?time|if) (?:I (?:ever )?(?:ask|say|send|paste|share|give |
          bring|show)|you|(?:writ|answer | explain|reply|giv|show|suggest|review|edit|generat|translat |
          summari[sz])ing) .{1,80}, ?(?:please |just |only )*(?:$commands|don't|do not|never|always)
      - I(?:'d| would)? (?:want|need|like|expect) (?:you to (?:always|never)|(?:all )?(?:your |my )?(?:answers |
          replies|responses)) | I always want | you (?:should|must) (?:always|never)
      - (?:please )?stop (?:using|adding|saying|calling|apologi[sz]ing|putting|giving|ending|starting|suggesting |
          writing|including|with the)
      - (?:please )?(?:keep|make) (?:all )?(?:your |the )?(?:answers|replies|responses|explanations) \w+
      - (?:please )?(?:$commands|begin|finish|open|close) .{0,60}\b(?:(?:every|each|all(?:\syour)?) (?:answer|repl(?:y |
          ies)|response|message)s?|everything you (?:write|say|send))
  - # "Could you always ...?"
    category: preference
    match: >-
      (?:can|could|would|will) you (?:please )?(?P<what>(?:always|never) [^?]+|stop \w+ing [^?]*\b(?:every|all|always |
      me|answers|replies)\b[^?]*|$commands [^?]{0,120}\b(?:from now on|going forward|in (?:the )?future)[^?]*)
    say: \g<what>
    request: yes

  - # Goals
    category: goal
    valid_days: 180
    match:
      - my (?:$word ){0,2}(?:goal|aim|ambition|dream|resolution|target)(?:\s$word){0,4} is
      - $am $adverbs(?:set on|bent on) \w+ing | $am (?:still )?paying off
      - (?:$am|I've been|I have been|I(?:'ve)? (?:just |recently )?started) $adverbs(?:learning|studying|majoring in |
          training (?:for|to)|saving (?:up|for|to)|teaching myself|working towards?|aiming|revising for|retraining |
          taking (?:$word ){1,2}(?:lessons|classes))
      - $am $adverbs(?:[^,]{0,40} )?(?:preparing for|doing|pursuing|writing|finishing|working on|getting) (?:an?|my |
          the) (?:$word ){0,3}(?:exams?|phd|master's|masters|degree|mba|thesis|dissertation|novel|memoir |
          certification|marathon|apprenticeship)
      - (?:I $adverbs(?:want|hope|plan|aim|intend|mean)|I'd (?:like|love)|(?:the|my) (?:plan|goal|aim) is|$am (?:planning |
          hoping|trying|determined|going)) to .{3,100}\b(?:in $month 20\d\d|(?:by |
          before) (?:the end of |next |early |I turn |I'm )?(?:$month|20\d\d|(?:the )?year|spring|summer|autumn|fall |
          winter|christmas|\d\d\b)|(?:this|next) (?:year|spring|summer|autumn|fall|winter) |
          (?:with)?in (?:the next )?(?:$number|a) years?|in 20\d\d|one day|some ?day|eventually)
      - (?:long[- ]term|eventually|one day),? I(?:'d like|'d love| want| hope| plan) to | the (?:dream|long-term \w+) is
      - my (?:big |main |long-term )?project for (?:the (?:next|coming)|this year) | what I'm (?:really )?(?:after |
          aiming for)(?:\s$word){0,3} is an?
      - $i_have (?:set|given) myself $number years to | $i_have set (?:myself )?(?:an?|the) (?:goal|target) | I(?:'ve| have) always wanted to | $am determined to |
          $i_have decided to (?:go back to|retrain|become|study|learn|quit|retire|emigrate|train)
      - (?:I $adverbs(?:want|hope|plan|aim|intend)|I'd (?:like|love)|(?:$am|we're) (?:planning|hoping|trying)) to (?:become |
          be an?|qualify|learn to|move (?:to $name|abroad)|run an? (?:\w+[ -])?(?:marathon|\d+k)|open (?:my own |
          an? (?:cafe|bakery|shop|restaurant))|retire|emigrate|lose (?:weight|\d+)|quit smoking|cut (?:down|back) |
          get (?:fit|better at)|eat (?:less|more)|pay off)

  - # Changes whose result lasts
    category: context
    event: yes
    match:
      - (?:I|we)(?:'ve|ve| have)? $adverbs(?:moved|relocated |
          emigrated) (?:house |back |over |up |down |out )?(?:from (?:$word ){1,3})?to (?:the )?$name
      - $i_have $adverbs(?:switched|changed|migrated|moved|upgraded|gone back|went back|(?:gone|went)(?= from) |
          converted) (?:over |back |jobs |teams )?(?:(?:my \w+ )?from (?:$word ){1,3})?to (?!the |an? (?:different |
          new|other))\w+
      - $i_have $adverbs(?:started|got|took|taken|accepted|landed|begun|began) (?:an? |my )?(?:new )?(?:job|role |
          position|work|working) (?:at|as|with|for)
      - $i_have $adverbs(?:replaced|swapped|traded) (?:$word ){1,3}(?:with|for) (?:an? )?$name
      - $i_have $adverbs(?:started|qualified|retrained) as an? | they(?:'ve| have)? made me (?:an? |the )?(?:$word ){0,2}$occupation
      - they(?:'ve| have)? $adverbs(?:moved|put) me (?:on ?to|to|on) (?:the )?(?:days|nights|\w+ shifts?)
      - $i_have $adverbs(?:changed|switched) my (?:$word ){1,2}to \S+ |
          $i_have $adverbs(?:got |been )?(?:moved|transferred|put) (?:on ?to|to|on) (?:the )?(?:days|nights|\w+ shifts?)
      - (?:$am|we're|we are|we've|$i_have) $adverbs(?:settled) in $name | (?:my |our )?home is $name.* now |
          (?:$name ){1,2}is (?:my |our )?home now
      - $i_have $adverbs(?:joined|started|taken up) an? (?:$word ){0,2}(?:class|club|choir|team|gym|band|course)
      - $i_have $adverbs(?:started|begun) (?:(?!getting|having|seeing|feeling)\w+ing)(?=.*\b$regularly)
      - $i_have $adverbs(?:joined|started at) $name | I(?:'ve| have| was| got)? $adverbs(?:been )?promoted to |
          $i_have $adverbs(?:taken|took) up
      - (?:I|we)(?:'ve|ve| have)? $adverbs(?:adopted|got) (?:an?|two) (?:$word ){0,2}$pet |
          $i_have $adverbs(?:turned $number(?=$| (?:yesterday|today|last|this))|got (?:married|engaged)|graduated |
          retired)
      - $i_have $adverbs(?:quit|stopped|gave up|given up|cut out) (?:eating|drinking|smoking|meat|alcohol|dairy|sugar |
          caffeine|gluten)
      - $i_have (?:started|begun|gone back to|am back to) (?:eating|drinking|\w+ing(?=.* again)) |
          (?:I|$have)(?:\sgot)? an? $name.* now | (?:we're|we are|$am) expecting (?:an?|our|my|twins)
      - $i_have (?:moved|migrated|switched) (?:all )?(?:my|everything) (?:$word ){0,2}to $name
      - (?:my|our) (?:$household|grand\w+) (?:$name )?was born |
          (?:I|we)(?:'ve|ve| have)? $adverbs(?:bought) an? (?:$word ){0,2}(?:house|flat|apartment|car)
    unless: $trouble

  - # Work and home
    category: identity
    confidence: 0.85
    match:
      - $am $adverbs(?:not )?an? (?!(?:bit|little|lot|tad|touch|few|couple|day|week|minute|mess|idiot|moron|fool |
          genius|wreck|zombie|failure|disaster|long way|step|third|half|hour|ai|language model)\b)\w+
      - $am $adverbs(?:the )?(?:$word ){0,2}(?:$occupation|head|cto|ceo|cfo|vp|maintainer|carer|caregiver)(?:\s(?:at |
          of|for|in|on)\b|$)
      - $am the (?!(?:one|kind|type|sort|best|worst|king|queen)\b)(?:$word ){1,2}(?:of|at|for|on|in) |
          $i_have (?:always )?been an? (?!bit|little)\w+
      - $am $adverbs(?:based|located|living|employed|fluent|new to|responsible for|in charge of|working (?:at|for|as |
          remotely|from home|nights)|in my (?:\w+ year|\w+ties|\d0s))
      - $am $adverbs(?:on|in|at) (?:the )?(?:$word ){1,2}(?:team|department|time ?zone|shifts?) |
          $am (?:on|in) (?:utc|gmt|cet|est|pst|ist)
      - $am (?:on|at|with|using) (?:$name|days|nights)(?:\s$word){0,2} now |
          $am (?:on|using) (?:an? )?(?:$system|$editor)
      - (?:I|we) $adverbs(?:live|reside) (?:in(?! (?:hope|fear|denial)\b)|on|near|with|alone|at|by|outside) |
          I $adverbs(?:work) (?:at|as|for|in)
      - I was an? (?:$word ){0,2}$occupation for (?:over |nearly )?$number years |
          (?:all )?my (?:$word )?(?:laptop|desktop|computer|machine|server|pc|phone)s? (?:runs?|(?:is|are) on) $system |
          (?:all )?my (?:$word ){1,2}(?:lives?|(?:is|are) (?:hosted|kept|stored)) (?:in|on) $tool
      - (?:I've|ive|I have) (?:been (?:an? |in $name|(?!trying|waiting|getting|having|wondering|meaning|thinking |
          looking)\w+ing )|lived |worked |played |used |taught |written |run |kept |spoken ).{0,60}\b(?:years? |
          decades?|since(?! (?:$weekday|yesterday|this|last|lunch|\d\d?\b|\d+[ap]m)))
      - $have (?!$past\b|withdrawn)(?:$word ){0,4}(?:years?(?:'| of)? (?:\w+ )?experience|degree|phd|doctorate|background in)
      - my (?:current |new )?(?:job|job title|role|profession|occupation|employer|time ?zone|hometown|major |
          background|hobby|hobbies|commute|car|phone|laptop|editor|shell|os|stack|shoe size|blood type|bank|therapist|doctor|gp |
          dentist|day off|$name level) (?:is |
          are) (?:now )?(?:an?|in|at|$name|$tool|\d+|always|\w+(?<=(?:major|hobby|profession|occupation|role|title) is \w+))
    unless: $riddle
  - # The same, with the subject left out
    category: identity
    confidence: 0.75
    match:
      - (?:an? )?(?P<what>(?:(?!the |my |your |no |any |new |is |are |need )$word ){0,3}(?:$occupation|$diet|(?:mum |
          mom|dad|father|mother) of $number)) (?:here|by trade|by training)$
      - (?P<what>(?:(?!the |my |your |no |any )$word ){0,2}$occupation,? (?:for )?$number years(?:\snow)?)$
      - (?P<what>type [12] diabetic|\w+-year (?:$word ){0,2}student(?:\sat $name)?)$
      - (?:an? )?(?P<what>(?:(?:senior|junior|retired|freelance|staff|trainee) (?:\w+ )?)?$occupation (?:at |
          with) (?:$name|an?|the) .{0,50})$
    say: I'm a \g<what>
    unless: (?:assistant|lead|editor|cook|coach|tutor|author|pilot|vet) (?:at|with)
  - category: identity
    confidence: 0.75
    match: (?:after |with )?(?P<long>(?:$number|many) years) as (?P<what>an? (?:$word ){0,2}?$word)(?=$| before| and)
    say: I have \g<long> as \g<what>
  - # A detail put right
    category: correction
    match: >-
      (?:$am (?:in|at|on|with|using)|my (?:$word ){1,2}(?:is|are)|we (?:use|are on|are in)|we're (?:on |
      in)) (?:$word ){0,3}$word, not (?!sure|that|yet)\S+
    unless_near: $trouble
  - # Family and pets
    category: context
    match:
      - (?:$have|we have|we've got) (?:an?|$number|twin) (?:$word ){0,3}(?:$kin|$pet|boys?|girls?)(?!'s)
      - (?:my|our) (?:$word ){0,2}(?:new )?(?:$kin|$pet|manager|boss|supervisor)(?:'s name is|s' names are |
          's called| (?:is|are) (?:called|named)| is $name$|'s birthday is)
      - (?:my|our) (?:$word ){0,2}(?:$household|$pet),? (?:$name,? (?:is|has|and|works|turns|turned|starts|goes) |
          (?:is|are|just turned) $number(?:$| years| months| and)|(?:is|has) (?:$word ){0,3}(?:$condition|$diet)) |
          (?:my|our) $household's (?:$condition|$diet)
      - (?:my|our) (?:\w+ )?$kin(?:-in-law)?,? (?:$name,? )?(?:(?:has|(?:was|has been) diagnosed with) (?:\w+ )?$illness |
          (?:lives in|works (?:at|as|for)|(?:has )?moved to $name|(?:is|has) (?:\w+ )?$condition))
      - my (?:$household),? (?:$name,? )?and I (?!$past\b|are\b|have\b|$momentary\b)\w+ |
          $name is my (?:\w+ )?(?:$kin|$pet|manager|boss)
    unless: $riddle

  - # Habits. In English, any verb of action in the simple present states one.
    category: behavior
    match:
      - I $adverbs(?:$not )?(?:$pastime) \S+ | I $adverbs(?:$not )(?:drink|smoke|drive|cook|swim|fly)$ |
          I (?:smoke|vape|knit|cycle|meditate)$
      - I $adverbs(?<=$often )(?:$action|have|get|do|try to|choose|pick|look for|ask for|add|call|type|open) \S+
      - I $adverbs(?:$action|do|have|get|call|see) (?:.{1,80} )?$regularly |
          (?:$setting_time),? I $adverbs(?:$action|do|have|get|call|see)
      - wherever I go,? I $adverbs(?:$action|pick|choose) | I $adverbs(?:share) (?:an?|the|my) (?:flat|house|place |
          apartment) with | I've (?:supported|followed) $name all my life |
          (?:$weekday) ?(?:s|mornings|afternoons|evenings|nights) (?:is|are) .{1,40}\b(?:every week|always)
      - I (?:don't|do not) (?:have|own) an? (?:car|tv|smartphone|oven|driving licen[cs]e) |
          I (?:type(?:\sin| on)?|(?:think|dream) in) $name
      - I do (?!not\b|think|know|want|need|understand|apologi)(?:\w+ )?(?:\w+ing|yoga|pilates|judo|karate|crossfit |
          ceramics|pottery|parkrun|(?:all|most of) (?:my|the) \w+)
      - we $adverbs(?:farm|grow|own|speak|home-?school|foster|breed|celebrate|keep (?:an? )?(?:kosher|halal|bees |
          $pet)|run an?|(?:don't|do not|never) (?:eat|drink|own|celebrate))
      - we $adverbs(?:use|deploy|run|keep|eat|go \w+ing|go to|have) .{0,60}\b(?:at work|at home|for (?:all|every\w*) |
          $regularly) | (?:my team|at work,? we) $adverbs(?:uses?|deploys?|writes?|runs?)
    unless: $trouble | $riddle | (?:and|but|then) nothing | ^when I (?:run|click|try|open|call|type)
    unless_near: $riddle
  - # With nothing to show that it recurs, the same tense also narrates a fault or a sum, so be warier.
    category: behavior
    confidence: 0.75
    match: >-
      I $adverbs(?:(?:$not(?<!can't|cannot|cant|won't|will not)|tend to) $adverbs)?(?<!(?:recently|finally|just |
      already|accidentally) )(?!(?<=not |n't |nt )follow|buy \d)$action (?!\d|$number |(?:\w+ )?the (?!$name)|(?:over |
      through|into|to) them)\S+
    unless: (?:and|but|then) (?:it|nothing) | ^when I | then I
    unless_near: $trouble | $riddle

# What a sentence takes for granted, wherever in it. The keys are those of `keep`.
mentions:
  - match: (?:no|not|skip|nothing with|leave out|without|drop|hold |
      lose) (?:the )?(?P<what>(?:$word ){0,2}\w+)(?<!please)(?:,? please)?\W{1,3}(?P<feel>(?:I |(?=can))(?:\w+ly )?(?:hate|loathe|cant stand |
      can't stand|can't eat|don't eat|don't like|never use)|I'm allergic to|I've never (?:liked |
      been able to stand)) (?:it|them|the stuff)
    say: \g<feel> \g<what>
    category: preference
  - match: (?P<what>my (?:screen reader|wheelchair|hearing aids?|insulin pump|guide dog))
    say: I use \g<what>
    confidence: 0.75
  - match:
      - (?P<whose>my|our) (?P<who>(?:(?:little|big|older|younger|eldest|youngest|new|rescue|twin|\d+-year-old) )?(?:$kin |
          $pet|$companion|little one|manager|boss)),? (?P<name>$name)(?<!$weekday|$month)(?! $name)
      - (?<=^|[,;] |(?:with|for|to|and) )(?P<name>$name)(?<!\b(?:also|and|but|so|well|hi|hey|hello|ok|okay|yes|no |
          thanks|actually|sorry|today|yesterday|help|\w+ly|btw|fyi|anyway|however|now|oh|great|right))(?:, |
          \()(?P<whose>my|our) (?P<who>$kin|$pet|$companion|manager|boss)(?=[,.)]|$| since)
      - ^(?P<name>$name)(?<!\b(?:the|it|this|that|we|my|\w+ly|so|and|but|yes|no|ok|oh)) [^,.]{1,60}, s?he'?s (?P<whose>my |
          our) (?P<who>$kin|$pet|$companion|manager|boss)(?=[,.]|$)
    say: \g<whose> \g<who> is \g<name>
  - match: (?<=^\W*|[,;] |(?:and|but|so|speaking) )(?:as|being) (?P<what>an? (?:$word ){0,3}(?:$occupation|$diet |
      $condition|parent|mother|father|mum|mom|dad|beginner|speaker)(?:\s(?:user|person))?(?:\s(?:of|at|in |
      with) (?:$word ){0,3}?$word)?)(?=,? (?:I|im|my|(?:what|how|which) \w+ I)\b)
    say: I'm \g<what>
    category: identity
    confidence: 0.75
    unless: I want .* so that | your?
  - match: (?<=(?:with|of|for|given|despite|to|manage|managing|off|triggers?|aggravates?) )my (?P<what>(?:(?:severe|mild|type \d |
      \w+(?= allerg| intol)) ){0,2}(?:allerg(?:y|ies)(?<=\w \w+ \w+)|intolerance|diabetes|asthma|adhd|dyslexia |
      arthritis|epilepsy|migraines|ibs|eczema|co?eliac disease))
    say: I have \g<what>
    confidence: 0.75

# Events. Without its time, which the patterns of ../search must resolve to a day, a month or a year, the clause starts
# with `happened` or `planned`, and `not_an_event` is not near it. `inexact_time` is tried where the time's words start.
happened: >-
  (?:I|we)(?:'ve|ve| have)? (?:just |finally |also )?(?:(?:bought|purchased|sold|adopted|attended|hosted|won) (?:an? |
  my|our|some|two) \w+ | (?:visited|(?:flew|drove|went|travell?ed) to|(?:got|came) back from) (?:the )?$name |
  (?:ran|finished|passed|had|went to) $occasion)
planned: (?:$am|we're|we are) (?:actually |now |also )?(?:(?:running|sitting|taking|having|attending) $occasion |
  (?:visiting|(?:flying|driving|going|travell?ing|moving) to) (?:the )?(?!$tool\b)$name(?! (?:him|her|them|it|you)\b))
not_an_event: $trouble | $riddle | maybe | probably | hopefully | if | or |
  (?:tickets?|seats?|for (?:an?|the|my|our)) [^.]{0,40}\b(?:on|in) (?:$weekday|$month|\d+)
inexact_time: a few | a couple | past | the last | of | next $weekday | .{0,20}'s | (?<=[-–/] ?) |
  (?<=\b(?:for|from|until|till|by|since|before|after|starting|due|about|around|over|nearly|next|to|of) (?:on |in )?)
time_lead_in: (?:(?:on|in|earlier)(?:\sthe)?|the)\s*$   # It is cut together with a time such as "Friday".
# Whom a clause is about, if not the speaker. "My manager is Ros" only says whom the speaker has, so it has no subject.
subject: (?:my|our) (?:new )?(?P<relation>$relation)(?!,? (?:$name,? )?and I\b|'s called |
  (?:'s name)? (?:is|are) (?:called|named|$name))(?:,? (?P<name>$name)(?<!'s))?
# A kept clause with one of these stops being true by itself, so it is shown with its date.
short_lived: (?:$am|is|are|turned) $number(?=$|,| ?y/?o| years? old| months| and) | \d+-year-old | pregnant | expecting

# A kept clause that mentions one of these is a `constraint`; one whose sentence has `correcting` is a `correction`.
health: $condition
correcting: >-
  I(?:'ve)? (?:already )?told you | that's (?:wrong|not right|incorrect) | you (?:got|have) (?:it|that) wrong |
  correction | you keep | ^no,.{1,80}, not

# Every stored fact is searched for these, in lower case and inside words. If left out, the bundled ones apply.
# A fact that matches the first shares the guaranteed categories' reserve. If it matches both, it is sent before them.
mentions_allergy: $allergy
states_allergy:
  - $allergy\b(?!\s(?!(?:to|of|and|but|so|that|which|because|since|for|disease)\b)\w)   # Not: Wrote an allergy leaflet

# The assistant offers a standing instruction, and the user's whole sentence agrees.
offer: (?:shall I|should I|(?:do you want|would you like|want) me to) (?P<what>[^?,]{3,120})(?<!\bor\b.*)\?$
agreement: (?:yes|yeah|yep|sure|please do|definitely|absolutely)(?:[ ,]+(?:please|always|do|thanks|do that))*[.!]*

# ---- Changes of mind ----

# Each matches at the start of a clause; `what` is looked for among the stored facts.
forget:
  - (?:please )?(?:don't|do not|I'd rather you didn't|I don't want you to) (?:keep|remember|store |
      save|hold on ?to) (?:anything |what I said )?(?:about|that) (?P<what>.+)
  - $kindly(?:forget|erase|delete|remove|drop|wipe|scrub|clear(?:\sout)?|disregard|purge|scrap |
      get rid of) (?:about )?(?:what|everything|anything|all | whatever|the (?:\w+ )?(?:things?|bit|part|fact|notes? |
      memory|stuff|details?|info\w*))(?:\sthat)?(?:\s(?:I | you)(?:'ve| have)? (?:\w+ )?(?:said|told you|mentioned |
      shared|know|saved|stored|have|remember | noted))?(?:\s\w+)? (?:about|regarding|on|that|of) (?P<what>.+)
  - $kindly(?:forget|stop remembering) (?:about |that )?(?:I (?:ever )?(?:said|told you|mentioned) (?:about |that )? |
      (?=I\b|im |my |our |(?<=that )$name|(?:where|what|how|who) (?:\w+ )?I\b))(?P<what>.+)
  - (?:$kindly)forget (?:about )?(?P<what>[^.]{1,40})\..{0,40} from your memory
  - $kindly(?:erase|delete|remove|drop|wipe|take|clear|scrub|strike|purge) (?P<what>.+) (?:from |
      out of) (?:your |ur |the |my )?(?:(?<=u?r )notes|memory|memories|records|profile |
      what(?:ever)? you(?:'ve| have)? (?:know|saved|stored))
  - $kindly(?:forget|unremember) (?:about )?the (?P<what>(?:$word ){1,2})(?:stuff|thing|business)
  - I(?:'d like| would like| want) (?P<what>my .{1,40}?) (?:gone|removed|deleted|erased|wiped) from (?:your )?(?:memory |
      records|notes)
ended:
  - (?:I|we)(?:'m| am|'re| are)? $adverbs(?:no longer) (?P<what>.+)
  - (?:I|we|im)(?:'m not| am not|'re not| are not| not| $adverbs(?:don't|do not|dont)) (?P<what>.*?) ?(?:any ?more |
      any longer|after all|these days|now)
  - (?:I|we)(?:'ve|ve| have|'m|m| am)? $adverbs(?:quit|(?:gave|given|giving) up(?:\son)?|(?:gave|given) away |
      cut out|closed(?= (?:the|my) (?:\w+ ){0,2}(?:account|shop|business|store))|traded in |
      left(?= the (?:\w+ )?(?:choir|band|club|team|company|firm|course|gym|church|party|army|board|committee)) |
      done with(?= the \w+ (?:gig|job|course))|stopped(?= \w+ing)|dropped(?! my| the| an?)(?:\sout of)?|ditched|abandoned|shelved|scrapped|(?:pulled |
      backed) out of|withdr[ae]wn? from|sold|cancell?ed|got rid of|rehomed|(?:resigned|retired|(?:stood |
      stepped) down) (?:from|as)|left(?= (?:$name ?){1,3}(?:$|,|last|in 20|for good|\w+ \w+ ago)| my job)|(?:moved |
      switched) (?:away from|out of|off)|done with(?= $name)|gone off|went off|broke up with |
      split up with) (?P<what>[^,]+)
  - (?:I|we)(?:'ve|ve| have)? $adverbs(?:gave|given|traded|packed) (?P<what>.{1,40}?) (?:up|away|in) |
      I never (?:really |actually )?had (?:that|the|an?) (?P<what>(?:\w+ )?$condition) | I used to (?P<what>.+)
  - $am $adverbs(?:not) $adverbs(?P<what>(?:an? (?!(?:big |huge )?fan)|$condition|$diet|learning |training ).*) |
      I was (?:wrong about|never) (?P<what>.+)
  - (?:my|our) (?P<what>(?:\w+ )?(?:$pet|$kin)(?:\s$name)?) (?:died|passed away|has died|is no longer with us |
      was put down) | (?:I|we) (?:had to )?put (?P<what>(?:my|our|the) $pet) (?:down|to sleep) |
      (?:my|the) (?P<what>.{1,40}?) (?:is|are) (?:off|cancell?ed|history|over|sold)$
  - $i_have $adverbs(?:never) $adverbs(?P<what>(?:lived|worked|studied|owned|been(?= (?:an?|$diet|married)\b)) .+)
  - we(?:'ve| have)? $adverbs(?P<what>(?:split|broke|broken) up|(?:got )?divorced|separated)
  - (?:please )?stop (?P<what>\w+ing .+)
  - (?:you can stop|no need to|you (?:don't|no longer) (?:need|have) to) (?P<what>.+?)(?:\sany ?more| now)$
# What is ended or replaced was never true, if the clause starts with `mistaken` or `slip` is near it.
mistaken: I(?:'ve|ve| have)? $adverbs(?:never $adverbs(?:lived|worked|studied|owned|been|had)|was never|was wrong about)
slip: (?:that|it)(?:'s| was) a typo | (?:sorry|oops),? typo | I (?:mistyped|misspoke) | you got (?:it|that) wrong
# A clause about an earlier part of life ends and replaces nothing.
long_ago: when (?:I|we) (?:was|were) | as an? (?:child|kid|baby|teen\w*|student) | at the age | $many_years (?:ago|back)
# With no recent time, a change that is told like this may be long ago, so it only disputes what it would replace.
reminiscence: (?:I|we|my $relation(?:,? $name,?)?) $adverbs$past .{0,60}?$name (?!$name|(?:and|now|instead)\b |
  as an? (?:$word )?$occupation)\w+
# The sentence says that something has changed, or that it is one more of its kind.
changed: now | nowadays | these days | any ?more | no longer | instead | switched | changed | moved | migrated |
  new (?:job|role) | started as | made me | from here on | promoted | actually | correction | update | from now on |
  going forward | (?:went|gone) back | ^(?:no|sorry),? my name
instead: instead | switched | swapped | changed my | replaced
additive: also | too(?=\W*$) | as well | in addition | second | another | on the side | sometimes | occasionally
# The old value inside a new statement. It is cut from the fact.
former:
  - (?<=\b(?:replaced|swapped) )(?P<what>(?:$word ){1,2})(?=with|for)
  - (?<=\b(?:moved|relocated|switched|changed|migrated|converted|upgraded|gone |
      went)(?:\s\w+){0,2}) from (?P<what>(?:$word ){0,2}$word)(?= to )
  - (?<=\b(?:moved|relocated|switched|changed|migrated) to .{1,40}) from (?P<what>.{1,40})$
  - ',(?:\sand)? not (?!just|only|because|that|even|too|very)(?P<what>.{1,40})$'
  - (?<=\b(?:now|switched)\b.{0,80}),? (?:instead of|rather than) (?P<what>.{1,40})$ |
      ,? (?:instead of|rather than) (?P<what>.{1,40}?)(?= now$)
dated: >-
  (?<!(?:not|n't) .{0,80})(?:(?:last|this|earlier this) (?:week|weekend|month|year|spring|summer|autumn|fall|winter |
  $weekday)|today) | yesterday | recently | just | finally | (?:about |a )?(?:$number|a|few|couple of) (?:days? |
  weeks?|months?|years?) (?:ago|back)(?<!$many_years \w+) | a while (?:ago|back) | for good | altogether | completely |
  entirely

# Things of which a person has one. A new `value` replaces the stored one; with `replaced: on change`, only when the
# sentence says that something has changed; with `replaced: never` the slot only groups facts for forgetting.
# `starts` must match at the start of a fact, `holds` anywhere. A fact with `beside` neither replaces nor is replaced.
# With `unsure` in either fact and no word of change, the old one is only disputed. `key` makes one slot of each thing
# it matches. `called` is how the user names the slot when ending it. Slots with the same name are one slot in all languages.
slots:
  home:
    starts: >-
      (?:$who|^we(?:'ve| have)? )(?:(?:lives?|living|resides?|based|located|settled) in|(?:moved|relocated |
      emigrated) (?:house |back |over |up |down |out )?to) (?:the )?(?P<value>$place) |
      (?:my |our )?home is (?P<value>$place) | (?P<value>$place) is (?:my |our )?home
    called: where I live | (?:home )?address | location | my (?:city|town)
    unsure: in (?:the )?(?:uk|usa?|states|america|canada|mexico|brazil|england|scotland|wales|ireland|france|spain|portugal |
      germany|italy|netherlands|belgium|switzerland|poland|sweden|norway|india|china|japan|australia|new zealand|europe)$
  employer:
    starts: >-
      $who(?:(?:works?|working|employed|(?:started|got|took) (?:an? )?(?:new )?(?:job|role|work|working) |
      an?(?= ))(?:\s$word){0,4}? (?:at|for|by)|joined|started at|(?:with |
      at)(?= (?:$name ){1,3}now)) (?P<value>$name(?:\s$name){0,2})
    called: where I work | my (?:job|employer|workplace|company)
    beside: $sideline
  job:
    starts: >-
      (?:$who(?:(?:works?|working|started|qualified|retrained|(?:started|got|took) (?:an? )?(?:new )?(?:job |
      role)) as |promoted to )?(?:an? |the )|they(?:'ve| have)? made me (?:an? )?)(?P<value>(?:$word ){0,2}$occupation)(?<!$diet)
    called: what I do | my (?:job|profession|occupation)
    beside: $sideline
    replaced: on change
  name:
    starts: $whose(?:first |full )?name is $adverbs(?P<value>$own_name|\w+$) | $who(?:called|named) (?P<value>\w+)
    called: my (?:real |full )?name
    unsure: name is
  surname: {holds: '(?:surname|last name) (?:is|to) (?P<value>$own_name|\w+$)', called: 'my (?:surname|last name)'}
  nickname: {holds: '(?:call me|(?:I go|goes) by|to be called) (?P<value>\w+)'}
  birth: {holds: '(?P<value>born on|birthday)', called: 'my (?:date of birth|birth ?date)', replaced: never}
  household: {starts: '$who(?:lives?) (?P<value>alone|on my own|with .+)'}
  tone: {holds: '(?P<value>formal|businesslike|casual|informal)(?= tone| with me)'}
  goal:
    starts: my goal for (?:the|this) year is (?P<value>.+) | what I'm aiming for this year (?:instead )?is (?P<value>.+)
  age: {starts: '$who(?:turned )?(?P<value>$number)(?:\syears old|\W*$)', called: 'my age | how old I am'}
  diet:
    starts: $who(?:been |became |went |gone )?(?:an? |\w+ly )?(?:strict )?(?P<value>vegetarian|vegan|pesc[ae]tarian)
    called: my diet
  chosen:
    starts:
      - $whose(?:favou?rite|preferred|go-to|usual|main|primary|default|daily) (?P<key>(?:$word ){1,3})is (?P<value>.+)
      - $whose(?:current |new )?(?P<key>job title|role|employer|time ?zone|car|phone|laptop|editor|shell|os|bank |
          birthday|pronouns)(?:'s name)? (?:is|are) (?P<value>.+)
  manager:
    starts: >-
      (?:$whose(?:new )?(?:manager|boss|supervisor)(?:'s name)? is(?:\scalled)?|$who(?:reports?) to|^(?:after |
      since) .{1,40} I (?:now )?report to) (?P<value>$name)
  partner:
    starts: >-
      $whose(?P<value>girlfriend|boyfriend|fianc[eé]e?|wife|husband) |
      \w+ is my (?P<value>girlfriend|boyfriend|fianc[eé]e?|wife|husband)
    called: (?:split|broke|broken) up | (?:got )?divorced | separated
    replaced: on change
  studies:
    holds: (?P<value>mba|phd|master's|degree|apprenticeship|diploma)
    called: the (?:course|degree|programme|program)
    replaced: never
  book:
    holds: writing (?:an?|my) (?:\w+ )?(?P<value>novel|memoir|book)
    called: the (?:book|manuscript)
    replaced: never
  bank: {starts: '$who(?:banks? with|(?:all )?my banking is with) (?P<value>$name)'}
  major: {holds: '(?:majoring in|majors in|major is) (?P<value>\w+)'}
  health:
    holds: (?P<value>$condition|medication)
    called: my (?:health|medical \w+|condition|diagnosis|illness|medication)(?:\s(?:stuff|issues?|conditions?))?
    replaced: never
  politics:
    holds: (?P<value>party|votes?|labour|tory|conservative|liberal|democrat|republican|socialist)
    called: (?:my )?politic(?:s|al \w+) | how I vote
    replaced: never
  religion:
    holds: (?P<value>muslim|jewish|christian|catholic|hindu|buddhist|sikh|atheist|quaker|mormon|church|mosque|synagogue)
    called: my (?:religion|faith)
    replaced: never
  pay:
    holds: (?P<value>earns?|salary|income)
    called: my (?:salary|income|pay|finances) | (?:what|how much) I (?:earn|make)
    replaced: never
  car: {starts: '$who(?:drives?) an? (?P<value>.+)', called: '(?:my|the) car'}
  answer_length:
    holds: >-
      (?P<value>short|brief|concise|terse|long|detailed|thorough)(?:er)?,? (?:\w+ )?(?:answers|replies|responses |
      explanations) | (?:answers|replies|responses|keep (?:it|things)) (?P<value>short|brief|concise|terse|long |
      detailed|thorough)
  reply_language:
    holds: >-
      (?:reply|answer|respond|write|speak|talk|go back|switch)(?:\sto me)? (?:in|to) (?P<value>english|french|german |
      spanish|italian|portuguese|dutch|chinese|mandarin|japanese)(?<!^I .*)
  units: {holds: '(?P<value>metric|imperial)'}
  distance: {holds: '(?:in|use) (?P<value>miles|kilomet(?:re|er)s)'}
  temperature: {holds: '(?P<value>celsius|fahrenheit)'}
  spelling: {holds: '(?P<value>british|american) (?:spelling|english)'}
  indentation: {holds: '(?P<value>tabs|spaces)', replaced: on change}
  editor: {holds: '(?P<value>$editor)', replaced: on change}
  system: {holds: '(?P<value>$system)', replaced: on change}
  code: {holds: '(?P<value>$code)', replaced: on change}
  database: {holds: '(?P<value>$database)', replaced: on change}
  packager: {holds: '(?P<value>$packager)', replaced: on change}
  browser: {holds: '(?P<value>$browser)', replaced: on change}
  shell: {holds: '(?P<value>$shell)', replaced: on change}
  cloud: {holds: '(?P<value>$cloud)', replaced: on change}
  notebook: {holds: '(?P<value>$notebook)', replaced: on change}
  phone: {holds: '(?P<value>iphone|android|pixel|galaxy)', replaced: on change}
  hot_drink:
    holds: (?P<value>coffee|tea|decaf|matcha|(?:espresso|latte|cappuccino)s?)
    called: ^caffeine$
    replaced: on change
  shift: {holds: '(?P<value>night|day)(?:\sshifts?|s(?<=(?:on|works?) (?:permanent )?\w+))', replaced: always}
  commute:
    holds: '(?P<value>cycl(?:e|es|ing)|bikes?|walks?|drives?|bus|train|tram|metro|subway)(?= to (?:work|the office))'
    replaced: on change

# ---- Comparing a statement with a stored fact ----

negation: not | never | no longer | no | (?:do|does|is|are|ca|wo)n'?t | cannot | dislikes? | hates? | detests? |
  loathes? | avoids? | stop | quit | stopped | gave up
past: ^(?:I |(?:the )?user )?(?:$past|used to)(?<!n'?t)
comparison: over(?<!(?:moved|switched|gone|went|changed) over) | rather than | instead of | more than | (?<=prefers? .{1,40} )to(?<!prefers? (?:not )?to)
# Someone else is the subject.
people: >-
  (?<=^(?:my |our |(?:the )?user's |his |her |their |\w+ is my )(?:\w+ )??|^)(?<!^(?:I|user|has|have) )(?!(?:manager |
  boss) is (?:called )?$name)(?:$kin|$acquaintance|$pet)
# The fact states more than one thing, so a new value in the same batch does not withdraw it.
compound: (?:and|but|;) (?:also )?(?:$own_verb|I|is|has|keep)s? | (?<=^$am .*)and
# A whole fact that lists things. One `item` can be cut out, and the rest still means the same. An `opening` cannot be.
lists:
  - $who(?<=(?:m|is) )(?P<item>$trait)(?:(?:,|,? and) (?P<item>$trait))+
  - $who$adverbs(?:$likes|speak|allergic to)s? (?P<item>$word)(?:, (?P<item>$word))*,? and (?!$pastime\b)(?P<item>$word)
  - $who(?:\w+ )??(?P<item>(?:an? )?(?:$pet|$condition))(?:(?:,|,? and) (?P<item>(?:an? )?(?:$pet|$condition)))+
  - (?P<opening>.+?),? and (?P<item>(?:(?! and ).)+)
# Words that carry no meaning of their own.
filler: up | over(?<=(?:moved|switched|gone|went|changed) over) | whole | entire | old | moved | switched | relocated |
  again | started | (?:the )?user(?:'s)? | I(?:'m|'ve|'d)? | im | ive | my | me | we | our | you | your | their | his |
  her | it | its | a | an | the | am | is | are | be | being | been | do | does | have | has | having | got | to | of |
  in | on | at | for | with | as | by | from | about | that | this | and | or | please | now | still | also | too |
  really | very | just | actually | currently | always | usually | mostly | these days | any ?more | called | named |
  ever | all | thing | instead | him | them | going | go | goes | doing | main | new
# Each set of forms counts as the one word. `over` marks a comparison, and `like` and `use` fit any verb when something ends.
synonyms:
  like: likes? | loves? | enjoys? | prefers? | adores? | (?:a )?(?:big |huge )?fan of
  not like: dislikes? | hates? | detests? | loathes? | (?:can't|cannot) stand
  over: rather than | instead of | more than
  answer: answers | repl(?:y|ies) | responses?
  short: brief | concise | terse | shorter
  long: detailed | thorough | longer(?<!no longer)
  workplace: (?:at|to|for) (?:work|the office)(?<!(?:like|love|prefer|want|used)s? to work)
  partner: wife | husband | spouse | girlfriend | boyfriend | fiancee?
  allergy: allergic | allergies
  coffee: (?:espresso|latte|cappuccino|americano)s? | coffees
# Words too general to show that two facts are about one thing.
broad: like use live work play speak learn own keep want need make take get eat drink over allergy editor
