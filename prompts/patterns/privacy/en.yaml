# Regular expressions, matched against a lower-case sentence. $name stands for one of the terms above it.
terms:
  filler: '(?:ok|okay|oh|oops|wait|good|thanks|hey|and|but|so|also|btw|just|please|pls|kindly|actually,)\W+'
  start: '^\W*$filler*'
  clause: '$start|[,;] $filler{0,3}'
  polite: 'if (?:you can(?: help it)?|you don''t mind|possible|that''s ok(?:ay)?)'
  end: '(?:,? please| $polite| anymore| either)?(?: ?[^\w\s]|$)'
  no_noun: '$end| (?:i|my|we|but|though|please|lol|ok|because|anywhere|about|for|from|after|until|next|in future)\b'
  would_you: '(?:rather|prefer) (?:that )?you (?:didn''?t|not)|(?:can|could) you (?:please )?not'
  dont: '\b(?:don''?t|do not|never|no need to|you (?:should|must|wo)(?:n''?t| not))(?: want you(?: to)?)?|$would_you'
  ask: '(?:i |i''d )?$dont|stop'
  lets: '(?:let''s|can we|could we|i want(?: to)?|i''d like(?: to)?) '
  remember: 'remember(?:ing)?|memori[sz](?:e|ing)'
  keep: '(?:\w+ or )?(?:$remember|retain|stor(?:e|ing)|sav(?:e|ing)|record(?:ing)?|keep|make a note of)'
  memory: '(?:your|my) (?:[\w-]+ )?(?:memory|memories|notes|profile)|(?<=to )memory'
  secret: '(?:\b\w+ly |all )?off[ -]the[ -]record'
  chat: '(?:this|our|the(?= whole| entire)|(?<=of )the) (?:whole |entire )?(?:chat|conversation)'
  part: 'part|bit|one|message|info|information|details?|stuff'
  this: '(?:(?:any|all) (?:of )?)?(?:this|that|these|the following)(?: next| last)?(?: $part)?'
  past: 'all (?:of )?that|my (?:last|previous) message|what i (?:just )?(?:said|told you)'
  coming: 'what i(?:''m| am) (?:about|going) to (?:say|tell you)|(?:my|the) next message'
  onward: 'from (?:now|here|this point)(?: on)?|after this(?: \w+)?|for (?:the rest of )?$chat|un(?:til|less) i [\w ]+'
  any: 'anything|everything|nothing'
  future: '(?:what|$any)(?: else)? i (?:say|tell you)|my messages|(?:any of )?what follows'
  whole: '(?:any of |$any (?:i say )?(?:from|in) )?$chat'
  rest: '$whole|the rest of (?:$chat|this)|$any $onward|$future'
  tail: '(?: next| now| today| in $chat| (?:in|to) $memory)?(?: $onward| for now| for a \w+)?'
  change: '\b(?:wait|actually|hold on|oops|sorry|second thoughts?)\W+'
  subject: '\b(?:i|we|they|people|(?<!sure )you)|^(?:my|the|most) \w+'
  forget: 'forget|erase|delete|remove'
  request: '(?! and (?!please))$start(?:(?:can|[cw]ould|will) you |i(?:''d| would)? (?:like|want|need) you to |now )?'
# Words that only look like a request. They are blanked out first.
ordinary:
  - '$subject(?: \w+ly| still| just)? (?:don''?t|do not|never) $keep'  # I don't remember this
  - '(?<!\bwe )(?<!\bi )(?<!let''s )(?<!like to )(?<!^)\b(?:spoke|speaks?|said|go|went) $secret'  # He spoke off ...
  - '(?:end of|no longer|\bthe \w+) $secret|$secret (?:is|was|means?)\b'  # Wipe the dust off the record
# A loose match is enough to leave out one message and its reply.
private:
  - '$dont $keep (?:$this|$past|$coming|$rest)$no_noun|$dont $keep ?[:-]'  # Don't save this, but ...
  - '$dont \w+ (?:$this|it) (?:in|to|into) $memory|$dont $keep $this in memory'  # Don't add it to your notes
  - '\b(?:keep|leave) (?:$this|it|$rest) (?:out of $memory|to yourself)|$dont write $this down'  # Keep it to yourself
  - '$secret|(?:just|stays) between us$end|between you and me|you this in confidence'  # Off the record, ...
condition:  # A sentence with one of these reaches no further than its own message, unless it matches `own_voice`.
  - '\b(?!$polite)(?:if|when|whenever|unless|instead)\b|\b(?:users|mode|(?<!\bi )said),'  # For guest users, ...
  - '\b(?:oh|sorry|ugh),? don''?t remember (?:that|my)|(?<!please )don''?t remember [^.!?]{0,200}(?<!ok)\?'  # Oh, ...
own_voice: ['\b(?:$lets|$any i (?:say|tell you))']  # Don't remember anything I say, even when I ask
# Plain requests, which cover every message until one matches `resume`.
rest_of_chat:
  - '$clause$ask $keep (?:$this,? or )?$rest$tail$end'  # Don't save anything I say
  - '$start$onward,? $filler?(?:$ask $keep (?:$any|$rest)|$any is $secret)$end'  # From now on, don't save anything
  - '$start(?:stop $remember(?: things)?|(?:pause|turn off) (?:your memory|memory for $chat))$tail$end'  # Stop ...
  - '$clause$lets?(?:keep |take |treat )?$rest$tail (?:is |to be |as )?(?:$secret|out of $memory)'  # The rest is ...
  - '$clause(?:$lets(?:go|talk)|we''re|we are|^go(?:ing)?) $secret$tail$end'  # Let's go off the record
  - '$start(?:$secret $onward|(?=nothing)$rest$tail should be (?:remembered|saved))'  # Off the record from now on
resume:
  - '$clause(?:we''re |we are |let''s go |going |now )?back on (?:the )?record(?: now)?(?!\w|\?)'  # Back on the record
  - '$start(?:you can (?:start )?$keep(?: \w+)? again|turn (?:your )?memory back on)'  # You can remember again
# Plain requests about other messages, such as "Don't remember that." The first two keys see the whole message.
next_message: ['(?:^\W*|you something |^this is )$secret\W*$|(?:$coming\W*|(?:$this|$secret):)$']  # Off the record:
previous_message:
  - '$start(?:$ask $keep $past|keep $past out of $memory|$past (?:is|was) $secret)$end'  # Don't save what I just said
  - '$start(?:$ask $remember $this|please $dont $keep $this|keep $this out of $memory|that was $secret)$end\W*$'
whole_chat: ['$start(?:$ask $keep $whole(?: to $memory)?|(?:keep )?$whole (?:is )?$secret)$end']  # Don't save this chat
# Those two remove what is stored if they name memory, or are plain and end their sentence. A question never does.
removal: ['$memory[^?]*$|(?:$remember|$secret|please)(?:[\w'' ]|, please)*[^\w,?]*$']  # Don't remember this chat.
# A request that is followed by a statement, or by a topic. Stored facts about either are removed.
statement: ['$start(?:$onward,? )?$ask $remember (?:the fact )?that (?=(?:i|my|we|our)\b)']  # ... that I have asthma
topic: ['$clause$ask (?:$keep anything about |$remember )(?=my (?!last|previous|next|messages))']  # ... my address
# The extractor reads these, but they and their replies are not kept. Off the record they need `forget_opening` too.
forget:
  - '(?:$clause|: |\b(?:please|you|you to|now|and) )(?:forget|unlearn|stop remembering) (?!it\b)\w'  # Forget my job
  - '\b(?:from|out of) your (?:memory|notes|records)|${clause}erase (?:that|my)\b'  # Drop that from your memory
  - '\b$forget (?:what|$any|the (?:fact|memory))\b.{0,12}\b(?:i|you|about|that)\b'  # Delete what I said about Bob
forget_opening: ['$request$filler*(?:$forget|drop|unlearn|stop remembering|(?:take|wipe|clear)(?: \S+){1,6} $memory)\b']
# These take that request back: by themselves, or if they are followed by something that it named.
withdraw:
  - '(?:$clause|$change|- )(?:$dont $forget|keep|remember|scratch|cancel|undo|ignore) (?:that|it)$end'  # No, keep it
  - '$clause(?:never ?mind|nvm|(?:i was )?(?:just )?(?:kidding|joking))$end'  # Never mind
  - '${clause}i (?:take (?:that|it) back|changed my mind|didn''t mean (?:that|it))$end'  # I take it back
  - '^\W*(?:no\W+)?$change(?:no|don''?t|no\W+don''?t)\W*$'  # Wait, no.
withdraw_named: ['(?:$change|\bno\W+)(?:please )?(?:keep|remember|$dont $forget) ']  # Actually, keep the allergy
