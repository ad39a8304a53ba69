# Is a clause typed to a coding agent about the user? The first section that matches decides; if none does, it is not.
scope:  # No, and it brings the rest of the message under `software`: "in this repo", "for this one".
  - \b(this|our) (\w+ )?(repo|repository|project|codebase|app|service|library|package|module|branch)\b
  - \b(for|in) this( one)?\W*$
identity:  # Yes: "I'm a project manager", "I'm diabetic", "I live in Oslo", "my pronouns", "I have a nut allergy".
  - \bi('m| am) (not |no longer )?(an? (?!.{0,60}\b(the|on|fan|here)\b)|[\w-]+( any ?more)?\W*$)
  - \b((i|we) (no longer |don't )?live|i (no longer |don't )?work (as|at))\b(?!( in)? the (?-i:[a-z]))
  - \bmy (name is|pronouns)\b|\bcall me\b
  - \bi('m|'ve| am| was| have)\b.{0,40}(allerg|intoleran|diagnosed with|blind\b|deaf|diabet|asthma|dyslex|adhd|autis)
  - \bi('ve| have)\b.{0,40}(disease|disorder)
everywhere:  # Yes: "in all my projects".
  - (?<!not )\b(in|for|across) (all|every|any) (of )?(my )?(project|repo|repositorie|repository|codebase)s?\b
software:  # No: "the legacy folder", "my build", "we use pnpm", "Django 4", "here". und.yaml adds code.
  - \b(repo|repository|codebase|project|folder|directory|file|branch|commit|module|package|component|function)(e?s)?\b
  - \b(test|build|bug|release|migration|schema|database|cache|endpoint|api|service|server|dependenc\w+|deploy\w*)s?\b
  - \b(we|our|let's|maintainers?)\b|\b(use|using|on|target) (?-i:[A-Z])\w+ \d\d?\b
  - \bhere\b(?!'s| is| are)|\b(on|in|to) (staging|prod|production)\b|\bhandlers?\b
personal:  # Yes: "short answers", "reply in French", "my daughter", "I speak Polish", "I moved to Bergen".
  - \b(your|the|short|brief|concise|long|detailed)(er)? (answers|replies|explanations)\b|\b(talk|speak) to me\b
  - \b(answer|reply|respond|explain)( \w+)? (in|briefly|to me)\b|\bbe (concise|brief|terse)\b|\bemojis?\W*$
  - \b(my|i have( \w+){1,2}) (wife|husband|partner|son|daughter|kid|baby|mother|father|sister|brother|dog|cat)s?\b
  - \bi('m| am| don't| do not| can't| never)? (eat|drink|speak|play|study|learning|married|got married)\b
  - \bi('ve| have)? (just |recently )?(moved|relocated) to (the )?(?-i:[A-Z])
speaker:  # Only a model can tell, so the built-in rules take just identity and health: "I use pnpm", "I prefer tabs".
  - \b(i|im|ive|my)\b
consequence:  # It goes with the clause before it: "I'm colour-blind, so avoid red".
  - so\b
opening:  # No clause ends within this start of a sentence: "In tests, I prefer plain asserts".
  - (in|for|on|across|when) [^,]{1,40},|here,
boundary:  # A new clause starts after this: "Fix the bug, and I'm vegan by the way".
  - (,? (and|but|because)|,) (?=(i|im|my|we|you|always|never|don't|do not|please|can you)\b)|, (?=so\b)|(;| [-–—]) +
