"""Checks that a merged fact says everything that its sources said, and nothing more."""

from collections.abc import Sequence

from qcdoc_mem.gates.evidence.details import Details, find_foreign_details, has_details_missing_from
from qcdoc_mem.gates.evidence.lexicon import Lexicon
from qcdoc_mem.gates.evidence.parser import parse_passage
from qcdoc_mem.gates.evidence.passage import NEGATIVE_POLARITIES, Passage, Polarity, Word
from qcdoc_mem.gates.evidence.polarity import NEGATION_CUES, collect_polarities, polarity_in
from qcdoc_mem.gates.evidence.reversal import swaps_order
from qcdoc_mem.models.reasons import Reason

_MAX_LOST_TERM_SHARE = 0.2
_MAX_REWORDED_TERM_SHARE = 0.25


def check_merge(source_texts: Sequence[str], merged_text: str, lexicon: Lexicon) -> Reason | None:
    """Return the reason to reject a merge, or None if it is faithful.

    The merged text must keep each source's key terms, names, numbers and negations, and must add none of its own.
    """
    merged = parse_passage(merged_text, lexicon)
    sources = [parse_passage(text, lexicon) for text in source_texts]
    all_sources = Passage.join(sources)
    if not merged or _adds_something(merged, all_sources):
        return Reason.LOSSY_MERGE

    merged_details = Details(merged)
    for source in sources:
        if _loses_something(source, merged_details) or _flips_a_term(source, merged, all_sources):
            return Reason.LOSSY_MERGE
    if _puts_a_term_in_doubt(merged, all_sources):
        return Reason.LOSSY_MERGE
    return None


def _adds_something(merged: Passage, all_sources: Passage) -> bool:
    """Tell whether a merge has a key term, a detail or a negation that none of its sources has."""
    added_terms = []
    for word in all_sources.select_absent(merged.key_terms):
        # A word for the sources' own topic, such as "pets" for a cat and a dog, adds nothing.
        if not word.sense.named_topics & all_sources.topics:
            added_terms.append(word)

    # Rewording changes single characters in an unspaced script, and function words in a language without lists.
    may_be_rewording = not merged.has_word_lists or all(word.is_character for word in added_terms)
    max_added_count = _MAX_REWORDED_TERM_SHARE * len(merged.key_terms) if may_be_rewording else 0
    if len(added_terms) > max_added_count or has_details_missing_from(merged, all_sources):
        return True
    return merged.has_cue(*NEGATION_CUES) and not all_sources.has_cue(*NEGATION_CUES, "instead")


def _loses_something(source: Passage, merged_details: Details) -> bool:
    """Tell whether a merge drops a source's key terms, details, order, past tense or negation."""
    merged = merged_details.passage
    lost_terms = merged.select_absent(source.key_terms)
    if len(lost_terms) > _MAX_LOST_TERM_SHARE * len(source.key_terms):
        return True
    if find_foreign_details(source, [merged_details]) or swaps_order(source, merged):
        return True
    if source.has_cue("past") and not merged.has_cue("past", "ended"):
        return True
    return source.has_cue(*NEGATION_CUES) and not merged.has_cue(*NEGATION_CUES)


def _flips_a_term(source: Passage, merged: Passage, all_sources: Passage) -> bool:
    """Tell whether a merge negates a key term that the sources only affirm, or the other way round.

    A word that the sources both affirm and negate, like the "eats" of "eats fish but not pork", may go either way.
    """
    for word in source.key_terms:
        before = collect_polarities(word, all_sources)
        after = collect_polarities(word, merged)
        if before == {Polarity.AFFIRMED} and after and after <= NEGATIVE_POLARITIES:
            return True
        if before <= NEGATIVE_POLARITIES and after == {Polarity.AFFIRMED}:
            return True
    return False


def _puts_a_term_in_doubt(merged: Passage, all_sources: Passage) -> bool:
    """Catch "Does not eat pork and fish" as a merge of "Does not eat pork" and "Eats fish"."""
    for word in merged.key_terms:
        was_affirmed = polarity_in(word, all_sources) is Polarity.AFFIRMED
        if was_affirmed and polarity_in(word, merged) is Polarity.UNSURE and _is_alone_in_clause(word, merged):
            return True
    return False


def _is_alone_in_clause(word: Word, passage: Passage) -> bool:
    """Tell whether a clause is only "and fish", so that it depends on the verb of the clause before it."""
    clause = passage.clauses_containing([word])
    return len(clause.content_words) == 1 and not clause.has_cue("auxiliary") and len(clause.words) <= 2
