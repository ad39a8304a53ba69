# Regular expressions, matched against lower-case text. A match adds that signal's line of hints.yaml to the prompt.
correction:
  - \b(that'?s|this is|you'?re|you are) (wrong|incorrect|not (right|correct|what i))
  - \byou (misunderstood|misread|got (it|that) wrong|keep (using|doing|getting))\b
  - (?:^|\n)no[,.!] (i|it|that|use)\b
  - \bi (already told you|told you|meant)\b
  - \b(stop (using|doing|adding)|don'?t do that again)\b
reinforcement:
  - \b(as|like) (i said|i mentioned|i told you|usual|always|you know)\b
  - \b(i'?m|i am|i) still\b
  - \b(that'?s|exactly) (right|correct|what i (want|meant))
  - \bkeep (doing|it like) (that|this)\b
preference:
  - \bi('d| would)? (really |much |generally |usually )?(prefer|like|love|hate|dislike|enjoy|rather|can'?t stand)\b
  - \b(my favou?rite|from now on|going forward|in (the )?future|please (always|never))\b
identity:
  - \b(my name is|call me|i go by|my pronouns)\b
  - \b(i'?m|i am) (an?|from|based|allergic|married)\b
  - \bi (live|work|study|grew up|was born|moved)\b
goal:
  - \bmy (goal|aim|plan|dream|ambition)\b
  - \b(i'?m|i am) (planning|aiming|hoping|training|saving|learning|working towards?)\b
  - \bi (plan|aim|hope|intend) to\b
decision:
  - \b(i|we)('ve| have)? (decided|chosen|chose|settled on|switched|opted)\b
  - \b(i'?m|we'?re|i'?ll|we'?ll) (going|go|sticking|stick) with\b

# Phrases. A message made only of these says nothing new, unless it answers a question.
acknowledgements: [
  ok, okay, k, yes, yeah, yep, yup, no, nope, sure, fine, good, great, nice, cool, perfect, awesome, excellent, lovely,
  right, alright, all right, thanks, thank you, thx, ty, ta, cheers, many thanks, a lot, so much, very much, got it,
  i see, understood, noted, makes sense, that makes sense, sounds good, looks good, that works, that worked, that helps,
  will do, done, go on, go ahead, continue, carry on, next, please, hi, hello, hey, there, bye, goodbye, good morning,
  good night, see you, lol, ha, hmm, oh, ah, wow, that's all, no problem
]

# Questions from the assistant that are about the task, not the user. A short answer to one is still an acknowledgement,
offers:
  - \b((anything|what) (else|more|next)|(how|what) (can|may) i)\b
  - \b(does|did|is|was) (that|this|it) (help|work|make sense|clear|answer|look|sound|all|ok)
  - \b((shall|should|can) i (go on|continue|proceed|go ahead|help)|any (other |more )?questions|(want|would you like) me to)\b
# unless the question is about what should hold from now on.
standing:
  - \b(always|never|from now on|in (the )?future|going forward|every time|by default|remember)\b

# A sentence of the assistant's that only wishes the user well. A name in it, such as "Friday", is not worth a model call.
wishes: ['\b(have a (great|good|nice|lovely|wonderful)|happy|merry|enjoy your|see you( on| next)?)( \w+){1,2}(, \w+)?\W*$']
private: []  # Your own phrases that make a message private. Ours are in ../privacy.
