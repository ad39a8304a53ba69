"""Finds what an ending leaves of a fact, and checks a *remainder*, which is a new fact that keeps what is left."""

from collections.abc import Sequence
from itertools import pairwise

from qcdoc_mem.gates.evidence.actors import mentions_same
from qcdoc_mem.gates.evidence.details import has_details_missing_from
from qcdoc_mem.gates.evidence.endings.parts import (
    Target,
    is_amount,
    is_name,
    is_time,
    select_labels,
    select_values,
    split_parts,
    split_phrases,
)
from qcdoc_mem.gates.evidence.passage import Passage, Polarity, Word, covers
from qcdoc_mem.gates.evidence.polarity import NEGATION_CUES, has_opposite_polarity
from qcdoc_mem.gates.evidence.support import is_intention

_QUALIFYING_CUES = ("harmful", "liking", "past", "ended", "change", "hypothetical", "person", *NEGATION_CUES)
_IDENTITY_TOPICS = frozenset({"religion", "relationship", "orientation", "politics"})


def is_kept(part: Passage, texts: Sequence[Passage]) -> bool:
    """Tell whether one of some texts still says what a part of a fact says."""
    values = select_values(part)
    for text in texts:
        clauses = text.clauses_matching(values)
        if part.select_absent(clauses.words_with_cue("ended", "change", "past")) or not covers(text, values):
            continue
        if not any(has_opposite_polarity(word, part, text) for word in values):
            return True
    return False


def leaves_something(part: Passage, ending: Passage, kept: Passage, target: Target, *, is_replaced: bool) -> bool:
    """Tell whether an ended part also says something that matters, which neither `ending` nor `kept` accounts for.

    Where and how often a thing is done end with it. An illness, a relative or a job that it mentions does not.
    """
    labels = select_labels(part)
    topics = (ending + kept).topics | Passage(part.content_words[:1]).named_topics
    for word, following in pairwise(part):
        is_verb = word is part.words[0] and word in labels and not is_replaced and ending.find_similar(word)
        if is_verb or (word.has_cue("name_follows") and ending.find_similar(following)):
            topics = topics | (part.topics - {"family"})  # A verb takes its object with it, and a name its bearer.
    missing_by_phrase = {}
    for phrase in split_phrases(part):
        values = [word for word in select_values(phrase) if word not in labels or word.sense.named_topics - topics]
        missing = [word for word in values if not mentions_same(word, ending) and not kept.find_similar(word)]
        if missing:
            missing_by_phrase[phrase] = (missing, len(missing) == len(values))

    has_one_gap = is_replaced and len(missing_by_phrase) == 1  # The new value fills it.
    for phrase, (missing, is_whole_phrase) in missing_by_phrase.items():
        if is_whole_phrase and _is_reason_for_treatment(phrase, part):
            return True
        for word in missing:
            if not is_whole_phrase and part.has_cue("auxiliary") and (word.sense.topics - topics) & _IDENTITY_TOPICS:
                return True  # The first half of "Is a widowed accountant" outlasts the second.
            if _is_guarded(word, phrase, target):
                if not has_one_gap or (len(missing) > 1 and not word.sense.topics & topics):
                    return True
            elif is_whole_phrase and not has_one_gap and _stands_by_itself(word, topics, target):
                return True
    return not kept and _ends_only_some(part, ending)


def _is_reason_for_treatment(phrase: Passage, part: Passage) -> bool:
    """Catch the "lupus" of "Takes methotrexate for lupus" by its place, since no list has every illness."""
    before = Passage(part.words[: part.words.index(phrase.words[0])])
    is_reason = Passage(before.words[-2:]).has_cue("duration") and not any(map(is_amount, phrase))
    return is_reason and before.has_cue("dosing") and not phrase.topics - {"health"}


def _is_guarded(word: Word, phrase: Passage, target: Target) -> bool:
    """Tell an illness or a medicine from the "mg" of "50 mg" and the "Hospital" of "Mercy Hospital"."""
    before = phrase.words[: phrase.words.index(word)]
    is_unit = bool(before) and before[-1].form[0].isdigit() and len(word.form) <= 2
    is_in_a_name = is_name(word) and any(map(is_name, before))
    is_label = bool(word.sense.named_topics)
    return bool(word.sense.topics & target.lexicon.protected_topics) and not (is_unit or is_in_a_name or is_label)


def _stands_by_itself(word: Word, topics: set[str], target: Target) -> bool:
    """Tell whether a value would be worth keeping without the rest, given the topics that are accounted for."""
    if target.is_costly or word.polarity is Polarity.NEGATED:
        return True
    is_own_fact = word.has_cue("person") or bool(
        word.sense.topics & {"work", "pets"} or word.sense.named_topics & {"home"}
    )
    return is_own_fact and not target.is_plan and not word.sense.topics & topics


def _ends_only_some(part: Passage, ending: Passage) -> bool:
    """Catch "My cat died" and "One of my cats died" for "Has two cats"."""
    if any(map(is_time, part)):
        return False  # The number is a rate.
    for count, thing in pairwise(word for word in part if not word.has_cue("measure") or word.is_key_term):
        if count.values.get("number", int(count.form) if count.form.isdecimal() else 0) < 2:
            continue
        for match in ending.find_similar(thing):
            has_one = any(word.values.get("number") == 1 and word.start < match.start for word in ending)
            if has_one or match.form != thing.form or match.is_character:
                return True
    return False


def is_taken_from(claim: Passage, fact: Passage) -> bool:
    """Tell whether each part of a claim says what one part of a fact says, or less, in nearly the same words."""
    if not select_values(claim) or has_details_missing_from(claim, fact):
        return False
    sources = split_parts(fact)
    for part in split_parts(claim):
        if not any(_is_part_taken_from(part, source, sources[:index]) for index, source in enumerate(sources)):
            return False
    return True


def _is_part_taken_from(part: Passage, source: Passage, earlier_sources: Sequence[Passage]) -> bool:
    """Allow light rewording, such as "Follows a vegetarian diet" for "Is vegetarian", but no change of sense."""
    matches = source.find_all_similar(select_values(part))
    if not matches or is_intention(part) != is_intention(source):
        return False
    # What qualifies the words in the source, such as "her son" or "used to", must stay with them.
    last_phrase = [phrase for phrase in split_phrases(source) if not set(phrase).isdisjoint(matches)][-1]
    for word in source.words_with_cue(*_QUALIFYING_CUES):
        if word.start < last_phrase.words[-1].end and not part.has_cue(*word.cues.intersection(_QUALIFYING_CUES)):
            return False

    # An item of a list shares the verb of an earlier part, as "kiwi" does in "Is allergic to sesame and kiwi".
    if part.select_present(source.content_words[:1]):
        for earlier in earlier_sources:
            source = Passage(earlier.content_words[:1] + earlier.words_with_cue(*NEGATION_CUES)) + source
    if any(part.has_cue(cue) and not source.has_cue(cue) for cue in _QUALIFYING_CUES):
        return False
    if any(has_opposite_polarity(word, part, source) for word in part.key_terms):
        return False
    details = select_values(part) + [word for word in part if is_time(word)]
    return all(word.sense.named_topics & source.topics for word in source.select_absent(details))
