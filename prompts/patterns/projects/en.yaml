# A clause typed to a coding agent is about the user only if it matches `personal`, and neither `local` nor `software`.
personal:
  - \bmy (\w+ )?(name|pronouns|birthday|age|time ?zone|language|favou?rite|editor|laptop|job|role|home|diet|health|eyes\w*|allerg\w+|family|wife|husband|partner|\w+friend|son|daughter|kid|child(ren)?|m[ou]m|mother|dad|father|parent|sister|brother|dog|cat|hobby)s?\b
  - \b(i|im|ive|call me|emojis?)\b|^(please |always )*be (concise|brief|terse)\b|\b(your|keep) (answers|replies|explanations)\b|\b(answer|reply|respond|speak|talk)( to me)? (in|briefly|concisely)\b
local:  # It points at something in view, gives an order, or tells of the task in hand.
  - \b(the|this|these|those|here|we|our|let's|it(?! when|'s)|that(?! (i|im|my|is|are)\b)|you(?!( to| know| should know)?( always| never)? (answer|reply|respond|explain|call|speak|i|that)\b))\b
  - \bi('m| am|m|'ve been| have been)( \w+ly| now)? (?!learning|living|studying|teaching|training|recovering|saving)\w+ing\b|\bi('ll|'d like| will|('m| am) on \w+ \d+| (need|want|expect|have to|must|plan|intend|maintain|commit|push|merge|build|test))\b
  - \bi('ve| have)?( just)? (?!moved|lived|studied|worked|graduated|retired|started|stopped|joined|used to|adopted)(\w\w+[^e\W]ed|chosen?|set|put|wrote|made|built|ran|told|said)\b
  - \bi('d rather| would rather| always| never| usually| only| don't| do not| can't| cannot| won't)( not| ever)?+ (?!(eat|drink|have|smoke|drive|fly|cook|wear|walk|cycle|go|get|work|live|speak|read|see|hear|know|stand|prefer|like|enjoy)\b)\w
software:  # These count in a clause of any language.
  - \b(repo(sitor(y|ies))?|codebase|project|folder|director(y|ies)|branch(es)?|module|migration|schema|endpoint|deploy\w*|staging|prod|port|ci|pipeline|legacy|fixture|microservice|pr)s?\b|\bv\d|(?-i:[A-Z])\w+ \d\d?\.\d|\buse (?-i:[A-Z])\w+ \d
  - \b(my|for|in|on) (\w+ )?(app|api|service|server|backend|frontend|code|test|build|database|db|site|package|library|script|config|function|table|file|commit|release|stack|setup|main|master)s?\b
harmless:  # These are passed over in looking for `local` and `software`.
  - \b(by the way|for the record|thank you|project (manager|lead)|snake_case|(she|he|they)/\w+|(in|at|on) the (morning|evening|weekend|future)s?|(play|ride|take) the|i('m| am) the(?= (\w+ ){1,2}(of|at|for) (?-i:[A-Z]|my))|(prefer|like|love|hate|use) the (metric|terminal|command line|oxford))
  - \b(live|living|based|born|grew up|am|i'm|moved|work|study)( originally)? (in|to|at|for|from) the(?= (?-i:[A-Z]))|\b(want|need|like)(?= to learn| (\w+ ){1,2}(answers|replies|explanations)| you to( always| never)? (answer|reply|respond|explain|call))
everywhere:  # The user says that it holds in every repository.
  - ^(?=.*\b(i|my|always|never|don't)\b).*\b(?<!not )((in|for|on|across) (all|every|any)|across) (of )?(my )?(projects?|repos?|repository|repositories|codebases?)\b
scope:  # It covers the rest of its sentence. As a heading or an afterthought, it covers the message.
  - \b(in|for|on|within) (this|our|the) (\w+ )?(repo|repository|project|codebase|app|service|one)\b|\bhere\b(?!'s| is| are)|^(in|inside|under|for|when)\b(?! (all|every|any|general|context|reference|the record|future|what))
before_name:  # The repository's own name counts as `software` after one of these.
  - \b(in|for|on|of|to|with)
boundary:  # A new clause starts after this.
  - ',? (and|but|so|because|also) (?=(i|im|my|we|you|that''s|it''s|always|never|don''t|do not|please|can you)\b)|(?<!projects)(?<!repos)(?<!project)(?<!repo), (and )?(?=(i|im|my|we|you|u|the|that''s|it''s|what|which|if you)\b)|(?<!projects)(?<!repos)(?<!project)(?<!repo), (so |(?=(always|never|don''t|do not|please|can you)\b))|(;| [-–—]) (?=(?!in|for|only|at|just|but)\w)|(?=\b(btw|by the way),? i\b)'
