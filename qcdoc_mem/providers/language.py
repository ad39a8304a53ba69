"""The bundled word lists, each compiled on first use and shared by the whole process."""

from functools import cache

from qcdoc_mem.core.dedup import DuplicateRules
from qcdoc_mem.core.evidence import Lexicon
from qcdoc_mem.core.signals import Signals
from qcdoc_mem.core.terms import Analyzer
from qcdoc_mem.providers.bundled import load_patterns


@cache
def analyzer() -> Analyzer:
    """Return what turns text into search terms."""
    return Analyzer(load_patterns("search"))


@cache
def duplicate_rules() -> DuplicateRules:
    """Return the word lists of the duplicate gate."""
    return DuplicateRules(load_patterns("duplicates"))


@cache
def lexicon() -> Lexicon:
    """Return the word lists of the evidence gate."""
    return Lexicon(load_patterns("evidence"))


@cache
def signals() -> Signals:
    """Return the signal and acknowledgement patterns."""
    return Signals(load_patterns("signals"))
