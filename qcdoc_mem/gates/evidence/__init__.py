"""The evidence gate: do the user's own words support a proposed change?

It rejects on what code can show and gives the rest the benefit of the doubt, so it lowers the rate of invented
memories and cannot prove a fact true.
"""

from qcdoc_mem.gates.evidence.gate import Evidence
from qcdoc_mem.gates.evidence.lexicon import Lexicon
from qcdoc_mem.gates.evidence.locating import Quote
from qcdoc_mem.gates.evidence.statements import bears_on, check_merge, plainly_states, without_statements

__all__ = [
    "Evidence",
    "Lexicon",
    "Quote",
    "bears_on",
    "check_merge",
    "plainly_states",
    "without_statements",
]
