# Is a clause typed to a coding agent about the user? The first section that matches decides; if none does, it is not.
scope:  # No, and it brings the rest of the message under `software`: "in this repo", "here".
  - \b(this|our) (\w+ )?(repo|repository|project|codebase|app|service|library)\b|\bhere\b(?!'s| is| are)|\bfor this\W*$
identity:  # Yes: "I'm a project manager", "I'm diabetic", "I live in Oslo", "my pronouns", "I have a nut allergy".
  - \bi('m| am) (not |no longer )?(an? |[\w-]+( any ?more)?\W*$)
  - \b(i|we) live\b|\bi work (as|at)\b|\bmy (name is|pronouns)\b|\bcall me\b
  - \b(i|my)\b.{0,40}(allerg|intoleran|diagnosed with|blind\b|deaf|diabet|asthma|dyslex|adhd|autis|disease|disorder)
everywhere:  # Yes: "in all my projects".
  - (?<!not )\b(in|for|across) (all|every|any) (of )?(my )?(project|repo|repositorie|repository|codebase)s?\b
software:  # No: "the legacy folder", "my build", "we use pnpm", "Django 4". und.yaml adds code.
  - \b(repo|repository|codebase|project|folder|directory|file|branch|commit|module|package|component|function)(e?s)?\b
  - \b(test|build|bug|release|migration|schema|database|cache|endpoint|api|service|server|dependenc\w+|deploy\w*)s?\b
  - \b(we|our|let's|maintainers?)\b|\b(use|using|on|target) (?-i:[A-Z])\w+ \d\d?\b
personal:  # Yes: "short answers", "reply in French", "my daughter", "I speak Polish", "I prefer tea to coffee".
  - \b(your|the|short|brief|concise|long|detailed)(er)? (answers|replies|explanations)\b|\b(talk|speak) to me\b
  - \b(answer|reply|respond|explain)( \w+)? (in|briefly|to me)\b|\bbe (concise|brief|terse)\b|\bemojis?\W*$
  - \b(my|i have( \w+){1,2}) (wife|husband|partner|son|daughter|kid|baby|mother|father|sister|brother|dog|cat)s?\b
  - \bi('m| am| don't| do not| can't| never)? (eat|drink|speak|play|study|learning|married|got married)\b
  - \bi (\w+ )?(prefer|like|love|hate) (\S+ ){0,2}((over|to) (\S+ )?)?\S+$
speaker:  # Only a model can tell, so the built-in rules take just identity and health: "I use pnpm", "I keep X in Y".
  - \b(i|im|ive|my)\b
consequence:  # It goes with the clause before it: "I'm colour-blind, so avoid red".
  - so\b
opening:  # No clause ends within this start of a sentence: "In tests, I prefer plain asserts".
  - (in|for|on|across|when) [^,]{1,40},
boundary:  # A new clause starts after this: "Fix the bug, and I'm vegan by the way".
  - (,? (and|but|because)|,) (?=(i|im|my|we|you|always|never|don't|do not|please|can you)\b)|, (?=so\b)|(;| [-–—]) +
