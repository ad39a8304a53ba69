"""Telling a summary that was reworded or extended from one that was corrected or cut."""

from collections.abc import Iterable, Sequence

from qcdoc_mem.core.evidence.details import Details, foreign_details
from qcdoc_mem.core.evidence.lexicon import Lexicon
from qcdoc_mem.core.evidence.passage import Passage, Polarity, Word
from qcdoc_mem.core.evidence.polarity import reverses, stance
from qcdoc_mem.core.evidence.reading import read

# Cues that change when a statement holds.
_SHIFTS = ("ended", "change", "past", "past_tense")


def still_said(sentences: Iterable[str], later: str, lexicon: Lexicon) -> set[str]:
    """Return the sentences of which a later text says everything. In doubt, it does not."""
    candidates = read(later, lexicon).sentences()
    return {sentence for sentence in sentences if _is_kept(read(sentence, lexicon), candidates)}


def _is_kept(earlier: Passage, candidates: Sequence[Passage]) -> bool:
    if not earlier:
        return False
    return all(any(_keeps(candidate, clause, earlier) for candidate in candidates) for clause in earlier.clauses())


def _keeps(candidate: Passage, clause: Passage, earlier: Passage) -> bool:
    """Tell whether one later sentence has all that a clause of the `earlier` sentence said."""
    words = clause.substance or clause.content
    if not all(candidate.find(word) for word in words):
        return False
    if not words:
        return not foreign_details(clause, [Details(candidate)])
    if any(_is_denied(word, candidate) != _is_denied(word, clause) for word in words):
        return False

    place = candidate.around(found for word in words for found in candidate.find(word))
    if foreign_details(clause, [Details(place)]) or reverses(place, clause):
        return False
    if any(place.has(cue) != clause.has(cue) for cue in _SHIFTS):
        return False
    if _is_about_someone_else(candidate, earlier) or _is_put_in_the_past(clause, place):
        return False
    if any(_has_another_lead(part, clause) for part in place.clauses()):
        return False
    return _has_the_same_verb(clause, place, candidate)


def _is_denied(word: Word, passage: Passage) -> bool:
    return stance(word, passage) is not Polarity.AFFIRMED


def _is_about_someone_else(candidate: Passage, earlier: Passage) -> bool:
    """Tell "Their son is allergic to nuts" from "Is allergic to nuts"."""
    return any(word.has("person") and not earlier.find(word) for word in candidate.content[:1])


def _is_put_in_the_past(clause: Passage, place: Passage) -> bool:
    """Tell "Worked at Acme" from "Works at Acme"."""
    for word in clause.content:
        if not _is_past_form(word) and any(_is_past_form(later) for later in place.find(word)):
            return True
    return False


def _is_past_form(word: Word) -> bool:
    """A word may be a listed phrase, such as "worked at"."""
    return any(part.endswith("ed") for part in word.text.lower().split())


def _has_another_lead(part: Passage, clause: Passage) -> bool:
    """Tell whether a word has moved to another statement, as in "Lives in Leiden and works in Delft"."""
    if not (part.content and clause.content) or part.find(clause.content[0]):
        return False
    return not clause.find(part.content[0])


def _has_the_same_verb(clause: Passage, place: Passage, candidate: Passage) -> bool:
    """Tell "Sells tea" from "Likes tea". An item of a list shares the verb of its sentence."""
    verbs = [word for word in clause.content if not word.distinctive]
    others = [word for word in place.content if not word.distinctive]
    if not others:
        others = [word for word in candidate.content if not word.distinctive]
    if not verbs:
        return True
    if not others:
        return len(clause.substance) > 1
    return any(Passage(others).find(verb) for verb in verbs)
