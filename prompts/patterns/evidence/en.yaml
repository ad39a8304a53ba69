# English word lists for the evidence gate. The other languages use the same keys, and may leave any out.
# Entries are separated by spaces; an underscore joins the words of a phrase. The longest phrase wins.
# A group's name is shared between languages: `father` here and in zh.yaml is one meaning.

stemmer: english
own_names: english  # Never foreign in a conversation held in this language.
negative_prefixes: un non in im ir
suffixes: {ed: past_tense, s: plural, ly: adverb, ing: participle}  # `plural` is also the ending of "lives".
# Frequent words that tell this language from the others.
markers: >-
  the a an i my me you your we it is are was am be has have had do does not no and or but of to in on at for with from
  that this user user's s t m ve ll he she they their his her as so yes please always never now what how can will im

# Expanded before anything else, in quotes too.
abbreviations:
  {"don't": do not, dont: do not, "doesn't": does not, doesnt: does not, "didn't": did not, didnt: did not,
   "can't": can not, cant: can not, cannot: can not, "won't": will not, wont: will not, "isn't": is not, isnt: is not,
   "aren't": are not, arent: are not, "wasn't": was not, wasnt: was not, "weren't": were not, werent: were not,
   "haven't": have not, havent: have not, "hasn't": has not, hasnt: has not, "hadn't": had not, hadnt: had not,
   "wouldn't": would not, wouldnt: would not, "couldn't": could not, couldnt: could not, "shouldn't": should not,
   shouldnt: should not, "mustn't": must not, "needn't": need not, "ain't": am not, aint: am not,
   "i'm": i am, im: i am, "i've": i have, ive: i have, "i'll": i will, "i'd": i would, "we're": we are,
   "we've": we have, "we'll": we will, "we'd": we would, "you're": you are, youre: you are, "you've": you have,
   youve: you have, "you'll": you will, "you'd": you would, "they're": they are, theyre: they are,
   "they've": they have, "they'll": they will, "he's": he is, hes: he is, "she's": she is, shes: she is,
   "it's": it is, "that's": that is, thats: that is, "what's": what is, whats: what is, "there's": there is,
   theres: there is, "here's": here is, "who's": who is, "let's": let us, u: you, ur: your, pls: please, plz: please,
   bc: because, cos: because, coz: because, cuz: because, thx: thanks, ty: thanks, rn: right now, btw: by the way,
   tbh: to be honest, imo: in my opinion, idk: i do not know, fyi: for your information, fwiw: for what it is worth,
   atm: at the moment, gonna: going to, wanna: want to, gotta: got to, kinda: kind of, tho: though, thru: through,
   abt: about, ppl: people, yr: year, yrs: years, hr: hour, hrs: hours, mins: minutes, wk: week, wks: weeks,
   mths: months, approx: approximately, prob: probably, probs: probably, def: definitely, rly: really,
   fav: favourite, fave: favourite, bday: birthday, gf: girlfriend, bf: boyfriend, tmrw: tomorrow, anymore: any more,
   okay: ok, wfh: work from home}

# Words that carry no substance, by the part they play.
grammar:
  stop: >-
    s d ll ve re m t o be been being was were has had having does did doing done will would shall should can could might
    must ought of in on at for with from by as into onto about around across through during within per via up down out
    off under between among along upon toward towards near their theirs his him her hers its itself himself herself
    themselves them there here some any each every all both either such other others own same very really quite just
    pretty much many more most less least lot lots bit too also even ever yet still already again then well oh ah um hmm
    ha haha lol hey hi hello wow please thanks thank ok yes yeah yep yup user users assistant what how why whom whose
    something anything everything someone anyone everyone etc kind_of sort_of a_lot by_the_way to_be_honest
    in_my_opinion for_your_information for_what_it_is_worth going_to got_to as_well such_as in_general in_order_to
    not_only not_just no_problem no_worries no_doubt no_matter no_wonder not_bad can_not_wait can_not_believe
    could_not_be can_not_help can_not_get_enough not_to_mention why_not or_not if_not nothing_like nothing_beats
    nothing_better nothing_but no_time long_time_no_see never_mind not_mind not_forget never_forget not_hesitate
    not_worry not_sure no_idea non_negotiable without_fail non_stop never_better not_let never_let not_alone stop_by
    never_give_up not_give_up never_stop not_stop never_fails not_ever_forget never_miss
  article: a an the
  pointer: it that this these those them
  self: i me we us myself ourselves
  owner: my our mine ours
  addressee: you your yours yourself
  subject: i we he she they
  auxiliary: am is are do have
  # A clause ends here and takes its negation with it.
  break: >-
    but so because although though whereas while however since unless until except which who where when whenever if
    therefore hence due_to despite
  # A clause ends here, but a negation may carry on.
  joiner: and plus
  alternative: or
  negation: not no never neither nor none nothing nobody without no_longer hardly barely rarely seldom non zero
  # Verbs that negate their object.
  refusal: >-
    dislike dislikes disliked disliking hate hates hated detest detests loathe loathes despise despises avoid avoids
    avoided avoiding refuse refuses refused abstain abstains abstaining skip skips skipping omit omits omitting exclude
    excludes excluding quit quits quitting stop stops stopped gave_up give_up gives_up given_up giving_up can_not_stand
    can_not_bear not_a_fan steer_clear steers_clear stay_away stays_away cut_out leave_out unable lacks
  concord: nor neither  # Negations that repeat another rather than cancel it.
  negates_one: non
  softener: yet much lately always quite necessarily  # After a negation, these leave it partial.
  instead: rather_than instead_of as_opposed_to in_place_of
  # After a word of choosing, what follows one of these is the lesser choice.
  comparison: over than to
  infinitive: to will should must going_to
  order: before after above below
  date_filler: of the
  possessive: s his her their
  the_user: the user
  after_subject: has was just
  company: we us
  contrast: but though although
  place: in at to into near around
  origin: from
  duration: for

# Phrases that tell how a sentence is meant. They are matched apart from the lists above.
signals:
  # Phrases that would otherwise be taken for a shorter entry.
  neutral: >-
    left_handed left_hand on_the_left am_used_to is_used_to get_used_to got_used_to too_long too_much too_many too_short
    no_problem no_worries no_idea no_doubt right_away if_possible sold_on new_york new_zealand not_forget never_forget
    stop_by not_give_up never_give_up not_stop never_stop not_ever_forget never_miss ran_out_of run_out_of
  "yes": >-
    yes yeah yep yup yea aye sure correct exactly absolutely definitely indeed certainly of_course that_is_right
    that_is_me that_is_it that_is_true you_are_right spot_on you_bet please_do go_ahead go_for_it sounds_good totally
    guilty afraid_so uh_huh mm_hm mhm you_got_it never_miss more_than_ever very_much very_much_so you_know_it too_right
    badly hugely religiously without_fail sadly unfortunately
  "no": no nope nah not_really not_at_all not_quite not_exactly no_way
  assent: ok fine alright good great perfect please right
  evasion: maybe perhaps not_sure do_not_know no_idea depends rather_not your_business does_it_matter never_mind
  request: >-
    show give tell write draft make create generate list explain translate summarise summarize rewrite fix check find
    help convert calculate compare suggest recommend describe proofread review add change send open can_you could_you
  go_on: go_on continue carry_on keep_going next
  offer: shall_i should_i want_me_to like_me_to can_i may_i do_you_want would_you_like would_you_prefer
  wh: what which where when who how why
  still: still as_usual as_always as_ever like_i_said as_i_said
  lasting: >-
    always never every each daily weekly from_now_on going_forward in_future in_the_future for_good permanently forever
    by_default whenever from_here_on all_the_time since usually
  liking: >-
    love loves loved loving enjoy enjoys enjoyed enjoying adore adores likes i_like really_like do_like prefer prefers
    preferred favourite favorite fan fond keen i_want wants always passionate
  choosing: >-
    prefer prefers preferred preferring preference rather choose chooses chose pick picks take takes favour favours
    favor favors likes i_like better
  # These choose only in a comparison.
  mild: likes i_like
  # Two facts that hold in different places do not clash.
  setting: at_work at_home at_the_office for_work hobby side_project side_projects personal on_holiday part_time
  sole: favourite favorite main primary default go_to only usual preferred current
  # Negative in sense, though not in grammar.
  averse: >-
    allergic allergy allergies intolerant intolerance sensitive sensitivity free afraid scared fear fears phobia
    terrified averse aversion annoying annoyed annoys annoy irritating irritates bothers tired_of sick_of fed_up awful
    terrible horrible bad worst useless disgusting gross struggle struggles struggling trouble difficulty difficult hard
    against opposed opposes vegetarian vegan teetotal teetotaller sober coeliac celiac blind deaf beginner novice new_to
    unfamiliar inexperienced lack minimal fewer less ban banned forbidden off_limits hurts sick ill migraines childfree
    drop remove ditch lose enough rejects cut plain uncomfortable unsure uncertain doubts off alone own
  harmful: allergic allergy intolerant afraid scared terrified phobia annoying annoys disgusting awful terrible horrible
  consumes: eat eats eating drink drinks drinking
  dosing: take takes taking injects wears wearing is_on am_on  # After one of these, "for" may bring in an illness.
  any_of_several: kid child partner spouse parent sibling  # Each may be another word for a relative.
  limit: only except unless solely exclusively limit limits limited too just until before
  condition: if unless whether
  unreal: would could
  hypothetical: >-
    if_i what_if suppose supposing imagine hypothetically might maybe perhaps thinking_of thinking_about considering
    tempted wish_i pretend someday one_day nearly wondering_if almost dreamt dreamed
  past: used_to former formerly previously ex once_was back_then in_the_past no_longer any_more any_longer
  # After "I", these put a whole clause in the past, unless it is said to have been resumed.
  bygone: used_to
  resumed: again back resumed restarted
  # A language without tenses also lists, under `perfect`, what shows that a fact is about the past.
  # A fact that opens with one of the first, and holds one of the second, gives leave to act.
  grants: allows permits authorises authorizes assistant_may assistant_can assistant_is_allowed
  waiver: >-
    without_asking without_confirmation without_confirming without_approval without_permission without_checking_first
    without_checking_with without_prior
  ended: >-
    no_longer any_more any_longer quit stop stopped gave_up given_up give_up giving_up dropped ditched abandoned left
    sold cancelled canceled ended finished completed done_with is_over are_over retired resigned stepped_down laid_off
    fired made_redundant let_go graduated died passed_away put_to_sleep lost broke_up broken_up split_up divorced
    separated got_rid_of gave_away rehomed closed shut_down scrapped called_off fell_through outgrew outgrown
    grew_out_of recovered cured healed cleared_up came_off withdrew dropped_out moved_out expired lapsed is_gone is_off
    uninstalled unsubscribed handed_in kicked scrap not_happening am_done am_over no_more had_enough never_again
    is_history discharged can_drop drop_the drop_it cut_out enough_with no_need cancel call_off has_gone me_off deleted
    divorce miscarriage miscarried gave_birth given_birth wrapped_up handed_over last_day are_history let_me_go ceased
    disconnected discontinued disbanded dissolved deactivated terminated revoked repaid sacked evicted stolen totalled
  # Together, and a few words apart, these make an ending too.
  ending_verb: gave given handed sent turned traded hung packed called knocked
  ending_particle: up back away in off
  parting: off out down away against gone last final  # With a verb that is not listed, these suggest an ending.
  past_tense: was were had did got made took let put went gave sold left bought paid broke threw won ran lost became
  beginning: joined started started_at started_as first_day renewed qualified bought  # These end nothing.
  change: >-
    jumped_ship gone_over changed_my_mind change_of_plan moved relocated switched switching changed swapped traded
    replaced migrated transferred converted upgraded downgraded promoted became become turned gone_from went_from
    have_gone went instead renamed rescheduled shifted moving_to switch_to back_to back_on taken_over took_over new_job
    new_role got_married got_engaged joined bumped qualified officially started_at started_as reassigned raised lowered
    renewed postponed pushed_back brought_forward first_day demoted wiped
  now: now nowadays these_days currently from_now_on going_forward from_here_on as_of again new this_year update latest
  ahead: next tomorrow
  long_ago: when_i_was when_we_were as_a_child as_a_kid as_a_baby as_a_teenager at_age at_the_age grew_up childhood
  time_of_day: early late o_clock
  taken_back: just_kidding only_joking jk nonsense april_fools
  region: canada australia india mexico italy france spain germany china japan england scotland uk usa europe
  wrong: >-
    wrong incorrect mistake mistaken misspoke not_true untrue outdated out_of_date correction i_meant scratch_that
    take_that_back i_lied was_joking was_kidding actually turns_out turned_out misdiagnosed typo ignore disregard
    where_did_you_get mixed_up mixed_me_up never_had never_was never_said after_all
  additive: also too as_well another additionally in_addition second on_the_side on_top_of besides alongside
  # A time so short that it leaves a standing fact in place, unless something is said to have changed.
  one_off: >-
    today tonight this_week this_weekend this_morning last_night yesterday at_the_moment on_holiday on_vacation visiting
    until till staying on_a_trip for_a_conference
  exception: >-
    just_for for_today for_tonight this_once just_once one_off this_time for_now for_this temporarily an_exception
    for_once today_only for_the_week for_the_weekend for_a_few_days for_a_week
  forget: forget unlearn unremember
  complaint: did how_could how_can how_would how_do how_come how_dare how_on_earth why always often seem tend
  erase: delete remove erase scrub wipe purge clear drop strike discard take_out get_rid_of expunge
  # These erase only as an order.
  discard: lose bin ditch scrap take
  retain: remember keep store save record retain hold_on_to
  unremember: >-
    off_the_record stop_remembering stop_storing stop_keeping want_that_remembered never_told_you unremember
    not_be_stored not_be_saved not_be_kept
  memory: >-
    memory memories your_notes your_records your_files on_file on_record remember remembered stored saved store retain
    i_told_you i_said i_mentioned i_shared you_know you_have_on about_me about_my my_profile my_data any_mention
    everything_about anything_about anything_you_have every_mention any_trace all_trace you_have_saved have_told_you
    told_you too_personal is_private are_private
  everything: everything all_of_it
  telling: says said wants asked asks told thinks insists requires expects saying wrote heard
  name_follows: named called
  several: few several couple some many
  vague_number: one first second third once couple pair half quarter single both dozen
  vague_month: may march mar jan sep
  clock: am pm a_m p_m o_clock
  # Written with a capital, and no detail that could be wrong.
  common_capital: >-
    user users assistant i ok ai tv pc dr mr mrs ms mx prof am pm a_m p_m internet web id it ui ux api cli ide os pdf
    url faq diy ceo cto hr qa pr ci gp phd dd mm yy yyyy hh iso utc si rpg lgbtq lgbt
  person: >-
    friend friends mate colleague colleagues coworker boss manager neighbour neighbor roommate flatmate housemate client
    landlord partner spouse wife husband girlfriend boyfriend fiance fiancee mother mum mom father dad parent parents
    sister brother sibling siblings son sons daughter daughters child children kid kids baby aunt uncle cousin niece
    nephew grandmother grandma gran grandfather grandpa grandson granddaughter family married teacher

values:
  number:
    {0: nought, 1: one first once 1st, 2: two second twice couple pair both, 3: three third thrice, 4: four fourth,
     5: five fifth, 6: six sixth, 7: seven seventh, 8: eight eighth, 9: nine ninth, 10: ten tenth, 11: eleven eleventh,
     12: twelve twelfth dozen, 13: thirteen thirteenth, 14: fourteen fourteenth, 15: fifteen fifteenth,
     16: sixteen sixteenth, 17: seventeen seventeenth, 18: eighteen eighteenth, 19: nineteen nineteenth,
     20: twenty twentieth, 30: thirty thirtieth, 40: forty fortieth, 50: fifty fiftieth, 60: sixty, 70: seventy,
     80: eighty, 90: ninety, 100: hundred, 1000: thousand, 1000000: million, 1000000000: billion}
  # Numbers that a word lets a fact use.
  implies:
    {0: zero midnight, 2: twins twin fortnight fortnightly double every_other biweekly, 3: triplets trio quarterly,
     5: weekdays, 6: half_a_year half_a_dozen, 7: week, 10: decade, 12: noon midday, 15: quarter, 20: twenties decades,
     30: half thirties, 40: forties, 50: fifties, 60: sixties hour, 70: seventies, 80: eighties, 90: nineties,
     100: century, 1000: grand}
  also_implies: {0.5: half, 12: midnight year, 14: fortnight, 24: day, 45: quarter}
  weekday:
    {1: monday mondays mon, 2: tuesday tuesdays tue tues, 3: wednesday wednesdays weds, 4: thursday thursdays thu thurs,
     5: friday fridays fri, 6: saturday saturdays, 7: sunday sundays}
  month:
    {1: january jan, 2: february feb, 3: march mar, 4: april apr, 5: may, 6: june jun, 7: july jul, 8: august aug,
     9: september sep sept, 10: october oct, 11: november nov, 12: december dec}
  # How far a word can put a date from the day of its message.
  days:
    {1: day days today tonight yesterday tomorrow last_night, 7: week weeks weekend weekends weekday weekdays
     the_other_day, 14: fortnight recently, 31: month months, 183: spring summer autumn fall winter christmas easter
     semester thanksgiving halloween valentine half_a_year, 366: year years, 3660: decade decades}

# Too common for sharing one to show anything.
weak: >-
  like prefer want need use work make get go take give keep put have let say tell ask know think feel find see look try
  come help start call named thing stuff way time people person good great nice new old big small right really often
  sometimes generally typically regularly mostly mainly especially particularly specifically strongly currently able
  include provide consider describe mention state express believe plan hope aim intend goal long_term follow interest
  habit routine regular general various several based own part sure actually well hour minute area type kind high low
  late early rather favourite main full work_as work_at work_for last ago

# Words that mean the same. The gate treats them as one, in merges too.
same:
  like: like love enjoy adore prefer preference fond keen fan favour favor passionate
  favourite: favourite favorite
  want: want wish desire
  goal: goal aim objective ambition
  main: main primary
  named: named called
  short: short brief concise succinct terse brevity shorter briefly
  long: long lengthy verbose wordy longer
  detailed: detailed thorough in_depth elaborate comprehensive
  simple: simple straightforward
  direct: direct blunt frank candid
  casual: casual informal
  answer: answer reply response respond
  explain: explain explanation
  summary: summary summarise summarize recap tldr tl_dr
  bullet: bullet bullet_point bulleted
  praise: praise compliment flattery flatter
  preamble: preamble intro introduction introductory
  big: big large huge
  small: small little tiny
  fast: fast quick rapid
  cheap: cheap inexpensive affordable
  father: father dad daddy papa
  mother: mother mum mom mummy mommy mama mam
  grandmother: grandmother grandma granny gran nan nana
  grandfather: grandfather grandpa grandad granddad
  child: child children kid kiddo
  husband: husband hubby
  wife: wife
  son: son
  daughter: daughter
  brother: brother bro
  sister: sister sis
  female: female woman women
  male: male man men
  friend: friend buddy pal
  colleague: colleague coworker co_worker workmate
  manager: manager boss supervisor report_to
  roommate: roommate flatmate housemate
  doctor: doctor physician
  teacher: teacher teach taught schoolteacher
  developer: developer programmer dev coder
  carer: carer caregiver care_for look_after
  job: job occupation profession career
  company: company firm employer
  live: live reside resident based_in settled
  move: move relocate
  flat: flat apartment
  buy: buy bought purchase
  sell: sell sold
  eat: eat ate eaten
  drink: drink drank drunk beverage
  speak: speak spoke spoken speaker
  write: write wrote written writer
  read: read reader
  run: run ran runner jog jogger
  swim: swim swam swimmer
  cycle: cycle bike bicycle cyclist
  drive: drive drove driven driver
  fly: fly flew flown flight plane airplane aeroplane
  train: train rail
  hike: hike hiker trek
  sing: sing sang singer
  build: build built
  grow: grow grew grown
  win: win won
  meet: meet met
  begin: start begin began begun
  make: make made
  take: take took taken
  get: get got gotten
  give: give gave given
  keep: keep kept
  go: go went gone
  learn: learn learnt study
  sleep: sleep slept asleep
  wake: wake woke get_up
  travel: travel trip journey
  holiday: holiday vacation
  exercise: exercise workout work_out
  film: film movie cinema
  photo: photo photograph photography picture pic
  dog: dog puppy pup doggo
  cat: cat kitten kitty
  car: car automobile
  phone: phone smartphone cellphone
  email: email e_mail
  university: university uni college
  maths: maths math mathematics
  medicine: medicine medication meds pill tablet
  allergy: allergy allergic
  coeliac: coeliac celiac
  diabetes: diabetes diabetic
  alcohol: alcohol booze liquor
  vegetarian: vegetarian veggie
  coriander: coriander cilantro
  aubergine: aubergine eggplant
  prawn: prawn shrimp
  spicy: spicy spice
  coffee: coffee
  tea: tea
  afraid: afraid scared fear terrified phobia frightened
  colour: colour color
  grey: grey gray
  football: football soccer
  morning: morning
  night: night evening nighttime overnight
  daytime: day daytime
  kilometre: kilometre kilometer km
  kilogram: kilogram kilo kg
  celsius: celsius centigrade
  repository: repository repo
  documentation: documentation docs
  database: database db
  application: application app
  configuration: configuration config
  chart: chart graph plot visualisation visualization
  javascript: javascript js
  typescript: typescript ts
  postgres: postgres postgresql psql
  kubernetes: kubernetes k8s
  vscode: vscode vs_code visual_studio_code
  neovim: neovim nvim
  mac: mac macos macbook osx
  britain: britain british uk united_kingdom
  america: america american usa united_states
  new_york: new_york nyc new_york_city
  netherlands: netherlands dutch holland
  france: france french
  spain: spain spanish
  germany: germany german
  china: china chinese mandarin
  japan: japan japanese
  portugal: portugal portuguese
  poland: poland polish
  ireland: ireland irish
  scotland: scotland scottish
  wales: wales welsh
  sweden: sweden swedish
  denmark: denmark danish
  finland: finland finnish
  norway: norway norwegian
  greece: greece greek
  turkey: turkey turkish
  switzerland: switzerland swiss
  thailand: thailand thai

# Words so close that one can support a fact worded with another.
related:
  meatless: vegetarian vegan pescatarian plant_based meat
  animal_products: vegan plant_based animal_product dairy
  gluten: coeliac gluten wheat
  lactose: lactose dairy milk
  sobriety: alcohol teetotal teetotaller sober wine beer drinker
  smoking: smoke smoker cigarette tobacco nicotine vape
  caffeine: caffeine coffee decaf espresso latte
  halal: halal muslim islam ramadan mosque
  kosher: kosher jewish shabbat sabbath synagogue
  christian: christian catholic church mass
  fasting: fasting intermittent eating_window
  shellfish: shellfish prawn crab lobster seafood
  nuts: nut peanut walnut almond cashew hazelnut
  sugar: diabetes insulin glucose blood_sugar
  sight: blind screen_reader visually_impaired low_vision eyesight
  colour_vision: colourblind colorblind colour_blind deuteranopia protanopia
  animal_care: vet veterinary veterinarian
  hearing: deaf hearing_aid hard_of_hearing caption subtitle hearing hearing_loss
  mobility: wheelchair step_free mobility accessible
  pregnancy: pregnant pregnancy expecting trimester baby miscarriage miscarried gave_birth given_birth
  metric: metric celsius kilometre kilogram gram metre meter litre liter
  imperial: imperial fahrenheit mile pound ounce inch feet
  brevity: short to_the_point waffle ramble fluff padding
  marriage: married wife husband spouse wedding
  engagement: engaged fiance fiancee proposed
  couple: partner girlfriend boyfriend dating relationship broke_up split_up together
  parenthood: parent child son daughter baby toddler newborn twins
  siblings: sibling brother sister
  grandchildren: grandchild grandchildren grandson granddaughter grandparent
  dogs: dog labrador retriever terrier spaniel poodle collie beagle greyhound whippet corgi dachshund husky bulldog pug
  pets: pet dog cat
  bees: bee beekeeper hive apiary
  poultry: chicken hen coop
  farming: farm farmer sheep ewe cattle herd flock livestock
  gardening: garden allotment plant vegetable
  nursing: nurse ward
  teaching: teacher pupil classroom lecturer tutor professor
  law: lawyer solicitor barrister attorney legal law llb
  medicine: doctor surgeon gp patient clinic
  cooking: cook chef kitchen
  baking: bake baker bakery bread sourdough pastry
  software: developer software programming code engineer
  doctorate: phd doctorate thesis dissertation
  studies: student university degree major undergraduate graduated
  committee: committee treasurer secretary chair board trustee society club association
  letting: landlord tenant rent rental
  retirement: retired pension retiree
  freelance: freelance self_employed contractor
  remote: remote work_from_home home_office
  shifts: shift night daytime rota
  native: native first_language mother_tongue
  origin: born grew_up hometown originally raised
  address_as: name go_by address nickname
  early_riser: early_riser morning_person early_bird wake dawn
  bedtime: night_owl bed bedtime sleep midnight
  driving: car drive licence license vehicle
  running: run marathon race 5k 10k parkrun
  lifting: gym weightlifting weights strength_training exercise
  lefty: left_handed lefty southpaw
  commuting: commute to_work
  saving: save put_away put_aside
  books: book novel read fiction
  motorcycling: motorbike motorcycle bike scooter
  support: support encourage motivate cheer
  gratitude: grateful gratitude thankful appreciate
  optimism: optimism optimistic positivity hopeful
  emigration: emigrate abroad overseas
  tests: test unit_test tdd
  emoji: emoji emoticon smiley
  social_media: social_media instagram facebook twitter tiktok
  boys: son boy lad
  girls: daughter girl
  bereavement: widow passed_away bereaved
  sources: source cite citation reference link
  apology: apology apologise sorry
  humour: joke humour humor pun
  jargon: jargon technical_term plain_language plain_english layman
  steps: step_by_step walk_through
  novice: beginner novice newbie new_to
  expertise: expert experienced senior veteran advanced
  budget: budget cheap frugal

# A fact that has one of a set, where the quote has another, has changed a detail.
rivals:
  kin: father mother son daughter brother sister wife husband grandmother grandfather aunt uncle cousin niece nephew
  sweetheart: girlfriend boyfriend wife husband
  pet: dog cat rabbit hamster parrot horse tortoise ferret guinea_pig
  instrument: >-
    piano guitar violin viola cello drums flute clarinet oboe saxophone trumpet trombone ukulele banjo mandolin harp
  sport: football tennis basketball baseball rugby cricket golf hockey volleyball badminton squash swim run cycle
  hot_drink: tea coffee
  diet: vegetarian vegan pescatarian
  faith_diet: halal kosher
  allergen: peanut walnut almond cashew sesame shellfish gluten lactose soy egg penicillin latex pollen wasp
  colour: red blue green yellow purple pink orange black white grey brown
  time_of_day: morning afternoon night
  season: spring summer autumn winter
  transport: car train bus tram cycle fly
  seat: aisle window
  dwelling: house flat
  indentation: tabs spaces
  distance: kilometre mile
  temperature: celsius fahrenheit

opposites:
  length: short long
  depth: short detailed
  tone: formal casual
  shade: dark light
  hour: early late
  shift: daytime night
  hand: left_handed right_handed
  units: metric imperial
  level: beginner expert
  rank: junior senior
  age: older younger
  temperament: introvert extrovert
  hours: full_time part_time
  sex: female male
  heat: spicy mild
  status: married single

# Words that name a topic, as in "forget my health".
labels:
  health: health medical condition illness diagnosis disease mental_health symptom disability treatment
  home: live home address location city town hometown move whereabouts neighbourhood neighborhood postcode
  work: job work_at work_for work_as company workplace role position
  manager: manager
  money: money finance financial salary income pay earn debt wage
  politics: politics vote party
  religion: religion religious faith belief
  family: family relative child
  relationship: relationship marital marriage partner love_life dating ex spouse
  orientation: sexuality orientation gender pronoun identity
  name: name go_by nickname call_me addressed surname last_name first_name
  age: age birthday years_old date_of_birth how_old
  diet: diet dietary food eat
  allergy: allergy intolerance
  education: education school university degree major course exam
  pets: pet animal
  hobby: hobby pastime sport
  music: music instrument
  language: language speak
  vehicle: car vehicle drive
  commute: commute
  phone: phone
  computer: laptop computer operating_system distro
  editor: editor ide
  contact: email phone_number contact
  style: answer style tone format
  legal: criminal conviction legal immigration visa
  timezone: timezone time_zone
  travel: travel holiday
  plans: plan goal project

# Words that belong to a topic.
topics:
  health: >-
    allergy asthma diabetes epilepsy cancer depression anxiety adhd autism autistic bipolar ocd ptsd dyslexia dementia
    arthritis migraine insomnia eczema coeliac crohn hiv hypertension blood_pressure cholesterol thyroid heart pain
    injury injured surgery therapy therapist doctor hospital chronic disorder syndrome pregnant pregnancy ivf
    miscarriage antidepressant insulin inhaler prescription prescribed dose mg diagnosed wheelchair blind deaf addiction
    rehab recovery weight physio knee suffer seizure sertraline metformin statin fertility crutch vision
  home: flat house rent mortgage village suburb street neighbour country
  work: >-
    work manager colleague office shift promoted hired fired retired resigned redundant laid_off freelance business
    startup client engineer developer teacher nurse lawyer accountant designer analyst scientist chef consultant
    architect electrician plumber mechanic pharmacist journalist researcher director intern team made_redundant
  money: savings loan mortgage budget invest rent bankrupt owe credit pension bonus inheritance crypto stocks
  politics: labour conservative democrat republican liberal socialist tory election campaign left_wing right_wing union
  religion: >-
    christian catholic protestant muslim jewish hindu buddhist sikh atheist agnostic church mosque synagogue temple pray
    quaker mormon baptist methodist anglican orthodox evangelical jain pagan
  family: >-
    father mother son daughter brother sister wife husband grandmother grandfather aunt uncle cousin niece nephew parent
    baby twins
  relationship: >-
    wife husband girlfriend boyfriend fiance fiancee married engaged divorced separated single widowed broke_up split_up
    wedding
  orientation: gay lesbian bisexual queer trans transgender nonbinary asexual
  age: born turned
  diet: vegetarian vegan pescatarian keto paleo halal kosher gluten dairy meat fish fasting carb sugar meal calorie
  drinks: drink coffee tea alcohol wine beer caffeine sober teetotal decaf espresso
  education: student learn phd thesis grade graduated semester bachelor master certification mba diploma class
    apprenticeship
  pets: >-
    dog cat rabbit hamster parrot horse tortoise ferret guinea_pig chicken bee labrador terrier spaniel retriever vet
    greyhound whippet collie beagle poodle pug
  hobby: >-
    football tennis basketball rugby cricket golf hockey badminton squash swim run marathon climb bouldering hike yoga
    gym ski surf rowing chess knit sew paint pottery garden bake fishing dance gaming play collect
  music: piano guitar violin cello drums flute clarinet oboe saxophone trumpet ukulele choir band sing orchestra
  language: english france spain germany china japan italian portugal russian arabic korean hindi fluent native
  vehicle: >-
    toyota honda ford tesla volkswagen vw bmw audi nissan volvo kia hyundai mazda skoda van truck motorbike bike ev
  commute: bus train tram metro subway cycle walk drive
  phone: iphone android pixel samsung galaxy ios
  computer: mac windows linux ubuntu debian fedora arch thinkpad chromebook
  editor: vim neovim emacs vscode helix zed sublime intellij pycharm jetbrains
  programming: python java javascript typescript rust golang ruby php kotlin swift scala elixir haskell c++ c#
  database: database postgres mysql mariadb sqlite mongodb redis oracle
  style: short detailed bullet emoji formal casual explain summary paragraph sentence markdown
  units: metric imperial celsius fahrenheit kilometre mile unit
  schedule: shift daytime night schedule
  legal: arrested prison court lawsuit probation asylum
  habits: smoke cigarette vape gamble
  clubs: committee treasurer club society volunteer charity membership member
  media: podcast blog newsletter channel subscription magazine tv television netflix spotify twitter instagram facebook
  travel: fly
  boats: boat kayak canoe yacht sail
  making: write novel book photo draw woodwork craft

# A person has one of each of these at a time, so a new value contradicts the old without a word of change.
single_valued: home work manager name age phone editor timezone commute
# A person can have many of these, so a new one leaves the old in place unless the user says that it ended.
many_valued: allergy pets hobby music language family
# Of each of these `rivals` a person has one, so naming another contradicts the old.
exclusive: diet faith_diet dwelling seat indentation distance temperature
# A fact on one of these is costly to lose, so only words that name it end it.
guarded: health allergy
