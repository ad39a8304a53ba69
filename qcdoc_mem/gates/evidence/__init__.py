"""The evidence gate: do the user's own words support a proposed change?

It rejects on what code can show and gives the rest the benefit of the doubt, so it lowers the rate of invented
memories and cannot prove a fact true.
"""

from qcdoc_mem.gates.evidence.gate import Evidence
from qcdoc_mem.gates.evidence.lexicon import Lexicon
from qcdoc_mem.gates.evidence.locating import Quote
from qcdoc_mem.gates.evidence.statements import check_merge, clearly_states, remove_sentences_stating, shares_key_term

__all__ = [
    "Evidence",
    "Lexicon",
    "Quote",
    "check_merge",
    "clearly_states",
    "remove_sentences_stating",
    "shares_key_term",
]
