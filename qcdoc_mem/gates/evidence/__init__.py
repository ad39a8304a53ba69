"""The evidence gate, which checks that the user's own words support a proposed change.

It rejects a change only for something that code can show, and gives the rest the benefit of the doubt. So it lowers the
rate of invented memories, but it cannot prove that a fact is true.

Start at `Evidence` in `gate.py`, which has one method for each kind of change. The other modules are in four groups:

- Parsing a text: `lexicon` (the word lists), `parser`, `polarity` and `passage` (the result).
- Finding what a change rests on: `quotes`, `loose_matching`, `citation` and `actors` (whom it is about).
- Comparing two texts: `reversal`, and `details` with `names`, `numbers`, `dates` and `date_context`.
- Judging a change: `support` and `attribution` (a new fact), `restatement`, `endings`, `forgetting`, `answers`,
  `summaries` and `merges`. `statements` finds the sentences that state a fact, so that they can be removed with it.

A "claim" is the text that is being checked, such as a proposed fact. A "cue" is the name of a word list in
`prompts/patterns/evidence/en.yaml`, such as `negation` or `ended`. That file shows the words behind each cue.
"""

from qcdoc_mem.gates.evidence.endings.judge import Ending
from qcdoc_mem.gates.evidence.gate import Evidence
from qcdoc_mem.gates.evidence.lexicon import Lexicon
from qcdoc_mem.gates.evidence.merges import check_merge
from qcdoc_mem.gates.evidence.quotes import Quote
from qcdoc_mem.gates.evidence.statements import clearly_states, remove_sentences_stating, shares_key_term

__all__ = [
    "Ending",
    "Evidence",
    "Lexicon",
    "Quote",
    "check_merge",
    "clearly_states",
    "remove_sentences_stating",
    "shares_key_term",
]
