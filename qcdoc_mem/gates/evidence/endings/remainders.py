"""Decides whether a new fact only keeps a part of a stored one, so that it can rest on that fact's own quote."""

from qcdoc_mem.gates.evidence.details import has_details_missing_from
from qcdoc_mem.gates.evidence.endings.actors import select_own_words
from qcdoc_mem.gates.evidence.endings.parts import is_intention, select_values, split_parts
from qcdoc_mem.gates.evidence.endings.removal import denies
from qcdoc_mem.gates.evidence.endings.replacement import says_all_of
from qcdoc_mem.gates.evidence.lexicon import Lexicon
from qcdoc_mem.gates.evidence.passage import Passage
from qcdoc_mem.gates.evidence.polarity import NEGATION_CUES


def is_remainder(claim: Passage, fact: Passage, quote: Passage, lexicon: Lexicon) -> bool:
    """Tell whether a claim says some of what a fact says, and nothing else, and the quote does not deny it."""
    if not select_values(claim) or says_all_of(fact, claim) or has_details_missing_from(claim, fact):
        return False
    sources = split_parts(fact, lexicon)
    for part in split_parts(claim, lexicon):
        if not any(_is_taken_from(part, source) for source in sources):
            return False
        if any(denies(clause, part, fact, lexicon) for clause in select_own_words(quote, claim, Passage()).clauses):
            return False
    return True


def _is_taken_from(part: Passage, source: Passage) -> bool:
    """Allow light rewording, such as "Follows a vegetarian diet" for "Is vegetarian", but no change of sense."""
    values = select_values(part)
    if not source.select_present(values):
        return False
    for word in source.select_absent(values):
        if word.is_content and not word.sense.named_topics & source.topics:
            return False
    for cues in (NEGATION_CUES, ("averse",), ("liking",), ("past", "ended"), ("change",), ("hypothetical",)):
        if part.has_cue(*cues) != source.has_cue(*cues):
            return False
    return is_intention(part) == is_intention(source)
