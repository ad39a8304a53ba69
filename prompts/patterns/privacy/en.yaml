# Regular expressions, matched against lower-case text. $name stands for one of the terms above it.
terms:
  start: '(?:^|[.!?,:;(—*\]-] ?|\b(?:please|pls|plz|just|but|and|so|now|actually|also|ok|okay|btw|oh|wait) )'
  end: '(?= ?(?:[,.:;!?)—*]|- |$)| (?:please|pls|but|though|ok|okay|thanks|anywhere|at all|either|because|since|from (?:now|here|this point)|going forward|for (?:later|now|the (?:rest|future))|about me|after|outside|beyond|until|(?:in|to|into) (?:your |long.term )?memory)\b)'
  dont: '(?:${start}(?:don''?t|do not|never|no need to|you (?:must|should|need)(?: not|n''?t)|you don''?t (?:need|have) to)(?: ever)?|\b(?:i''?d|i would|i) (?:rather|prefer)(?: that| if)? you (?:didn''?t|did not|don''?t|not)|\bi (?:don''?t|do not) want you to|\b(?:can|could|would|will) you (?:please )?not|\b(?:want|need|ask|like|asking) you not to)'
  keep: '(?:remember|memori[sz]e|retain|store|save|record|keep|log|note|hold on ?to|(?:make|keep) a (?:note|record) of)'
  chat: '(?:this|our|the) (?:whole |entire |current )?(?:chat|conversation|session|thread|discussion)'
  this: '(?:(?:any|all) (?:of )?)?(?:(?:this|that)(?: (?:next |last )?(?:part|bit|one|message|info|information|details?|fact))?|the (?:following|above)|(?:my|the) (?:last|previous|next) message|(?:the rest of )?$chat|(?:what|anything|everything)(?: else)? (?:i|we)(?:''m| am|''ve|''ll)? (?:just |about to |going to )?(?:say|said|tell|told|share|write|wrote|type|discuss|mention)[\w '']{0,40}|(?:anything|everything)(?: else)?(?: (?:from|in|for|during|about|after) (?:here|now|this point|(?:the rest of )?$chat)[\w ]{0,12})?|what follows|what comes next)'
  secret: '(?:strictly |all |totally |just )?(?:off[ -]the[ -]record|between (?:us|you and me|you and i|ourselves)|in confidence|not for (?:your memory|the record))'
  aside: '(?:(?:ok|okay|oh|oops|no|wait|actually|sorry|good|great|thanks|thank you|hmm|um|please|pls|but|and|also|btw|by the way|one thing|on second thoughts?|i shouldn''?t have \w+(?: you)? (?:that|this))\b\W{0,6}){0,5}'
# A quick first test: a sentence with none of these is not matched against private, statement, topic or forget.
cue: ['remember|memor|retain|stor[ei]|sav[ei]|record|keep|kept|log|note|hold on|profile|between|confiden|private|stay|remain|in this c|forget|erase|unlearn|delete|remove|scrub|wipe|drop']
# A message with one of these is neither queued nor kept, and nor is the reply to it.
private:
  - '$dont $keep(?:(?:,| or|, or) \w+){0,2} $this(?:$end|(?<!that)(?= i\b| my\b))|$dont (?:$keep|\w+ or $keep) it$end(?<!but don''t remember it)(?<!and don''t remember it)|$dont (?:put|add|commit|write) (?:$this|it) (?:in|into|to) (?:your |my )?(?:memory|notes|profile)'
  - '${start}$secret(?:$end|(?= (?:i|my|we)\b))|\b(?:$this|it|we)(?:''s|''re| is| are| was| stays?| remains?| will be| should (?:be|stay)) (?:now )?(?:$secret|(?:private|confidential)$end|in this (?:chat|conversation)|not to be (?:remembered|saved|stored))|\b(?:(?:tell|telling|told|ask) you(?: \w+)?|(?:say|saying|ask|share) (?:this|something)|(?:let''?s|we|can i|to|i''?m) (?:go|going|talk|speak|speaking)|^(?:going|speaking)) $secret'
  - '\bkeep (?:$this|it) (?:$secret|private|confidential|(?:a )?secret|to yourself)|\b(?:keep|leave) (?:$this|it) out of (?:your |my )?(?:memory|notes|profile)|\bi (?:don''?t|do not) want (?:$this|it) (?:to be )?(?:remembered|saved|stored|recorded|kept)|\bforget (?:this|it|that) (?:after|once|when|afterwards)\b'
  - '${start}(?:stop (?:remembering|memori[sz]ing)(?: things| $this)?|stop (?:saving|recording|storing) $this|(?:pause|turn off|disable) your memory|(?:remember|save|store) nothing(?: \w+ $chat)?)$end'
# So is one in which the request is followed by a statement, or by a topic. Stored facts about either are removed.
statement: ['$dont (?:remember|memori[sz]e|store|save|record|note) (?:the fact )?that (?=(?:i|my|we|our)\b)']
topic: ['$dont (?:$keep (?:anything|any \w+|details|what i (?:said|told you)) about (?!$chat)|(?:remember|memori[sz]e|store|save|record) (?=my (?!(?:last|previous|next) message)))']
# What else such a request covers. The first two are matched against the whole message, the others against the request.
previous_message:
  - '^$aside(?:$dont (?:\w+ or )?(?:$keep|put)|keep|leave|i (?:don''?t|do not) want) (?:(?:any|all) (?:of )?)?(?:(?:that|it|the above|(?:my|the) (?:last|previous))\b|what i(?:''ve)? (?:just )?(?:said|told|wrote|shared|mentioned)|this(?: either| anywhere| out of your memory)?\W*(?:$aside|please|thanks)$)'
  - '^$aside(?:(?:all (?:of )?)?that|what i (?:just )?(?:said|told you))(?:''s| is| was| stays?) |\b(?:my|the) (?:last|previous) message\b'
next_message: ['\b(?:about to|going to (?:say|tell)|next|the following|what follows|something)\b[^.!?:,]{0,50}\W*$aside$', '^$aside(?:this is )?$secret\W*$', ':$']
rest_of_chat: ['\b(?:from (?:now|here|this point)|after this (?:point|message)|rest of|going forward|until|for now|anything else|stop|pause|turn off|disable|(?:go|going|talk|we''re|we are)(?: now)? off|(?:anything|everything) (?:i|we) (?:say|tell|share|write|type|discuss))\b']
whole_chat: ['^(?!.*\b(?:rest of|from (?:now|here|this point)|going forward|else)\b).*(?:(?:$keep|want|any of|all of|(?:anything|everything|nothing)\b.{0,25}) $chat|$chat(?:''s| is| stays| remains| should| will))']
# This ends a request that covers the rest of the chat.
resume: ['${start}(?:(?:we''re|we are|let''s go|let''s get|we can go|going|i''m|this is) )?(?:now )?(?:back on|on)[ -]the[ -]record\b|\bno longer off the record|${start}(?:(?:you (?:can|may) )?(?:start|resume) (?:remembering|saving|recording)|you (?:can|may) (?:remember|save|record)[\w ]{0,20} (?:again|now)|(?:resume|turn on) your memory)']
# A request to remove what is stored. The extractor reads it, but it is not kept, and nor is the reply to it.
forget:
  - '(?:^|[,:;] |\b(?:please|pls|just|you|you to|actually|now|and|also) )(?:forget|erase|unlearn|stop remembering) (?:that|what|where|about|everything|all|my|the|i)\b|^(?:please )?forget \w|\b(?:from|out of) (?:your|ur) (?:memory|notes|records)\b|\b(?:delete|remove|scrub|wipe|drop) (?:what|everything|anything|the (?:fact|memory|note))\b.{0,12}\b(?:i|you|about|that)\b'
# These take that request back: by themselves, or if they are followed by something that it named.
withdraw: ['${start}(?:(?:don''?t|do not) (?:forget|delete|erase|remove)(?: about)? (?:that|it|this)|(?:you can |do |still )?(?:keep|remember|leave) (?:that|it)(?: in(?: your)? memory)?|never ?mind(?: that)?|(?:scratch|cancel|undo|ignore|disregard) (?:that|my last \w+)(?: request)?|i take (?:that|it) back|i(?:''ve| have)? changed my mind|(?:just|only|i was(?: just)?) (?:kidding|joking))(?: after all| actually)?(?: please)? ?(?:[,.;!—]|$)']
withdraw_named: ['\b(?:wait|actually|no|sorry|second thoughts?)\W+(?:please |you can |do )?(?:keep|remember|(?:don''?t|do not) (?:forget|delete|erase|remove)) ']
