"""Decides whether one statement of the user's says that one part of a fact is not true.

The statement must name the part, and have a *marker* that applies to it: a listed word such as "quit" or "not", or
else a word of parting after a verb that no list has, as in "The choir fizzled out".
"""

from itertools import pairwise

from qcdoc_mem.gates.evidence.actors import mentions_same
from qcdoc_mem.gates.evidence.endings.parts import (
    Target,
    adds_a_limit,
    is_name,
    is_time,
    select_labels,
    select_values,
)
from qcdoc_mem.gates.evidence.passage import Passage, Polarity, Word, overlaps
from qcdoc_mem.gates.evidence.polarity import NEGATION_CUES
from qcdoc_mem.gates.evidence.reversal import reverses

_MARKER_CUES = ("ended", "bygone", "instead", "change", "wrong", "parting", *NEGATION_CUES)
_CUES_OF_GOING_ON = ("still", "liking", "additive", "beginning", "resumed")
_MAX_GAP_CHARS = 3
"""The characters between "Helen" and "sister" in "Helen's sister"."""


def denies(statement: Passage, part: Passage, target: Target) -> bool:
    """Tell whether a statement says that a part of a fact has ended or is not so."""
    named = _select_named(statement, part, target.words)
    if target.is_costly:
        named = part.select_present(named)  # To stop insulin is not to be rid of diabetes.
        is_use = statement.has_cue("consumes") or (statement.has_cue("dosing") and part.has_cue("harmful"))
        if is_use and not target.words.has_cue("consumes") and not _resumes(statement, part):
            return False  # Nor is to stop eating peanuts to be rid of the allergy.
    foreign = [word for word in select_values(statement) if _is_foreign(word, target.words)]
    if adds_a_limit(statement, target.words) or _names_another_value(statement, part, named, foreign):
        return False
    if part.has_cue("averse", *NEGATION_CUES) and _resumes(statement, part):
        return True
    if not named:
        return not foreign and _ends_its_topic(statement, part, target)
    if statement.has_cue(*NEGATION_CUES) and any(word.negator for word in part.find_all_similar(named)):
        return False  # "I gave up pork" agrees with "Does not eat pork".
    for word in statement:
        is_marker = _is_listed_marker(word, statement, named) or _is_plain_denial(word, statement, named, target)
        if is_marker or _reports_an_end(word, statement, named, target):
            return not _applies_to_something_else(word, statement, named, foreign, target)
    return False


def names_nothing(statement: Passage) -> bool:
    """Tell whether a statement such as "That's wrong" or "I gave it up" leaves its object to the text before it."""
    is_correction = statement.has_cue("wrong") and statement.has_cue("pointer", "self", "subject", "addressee")
    has_only_markers = all(word.has_cue(*_MARKER_CUES) for word in select_values(statement))
    return has_only_markers and (is_correction or statement.has_cue("ended"))


def _select_named(statement: Passage, part: Passage, fact: Passage) -> list[Word]:
    """Return the words of a statement that stand for a part. To give up meat is not to give up being vegetarian."""
    values = select_values(part)
    if part.select_absent(fact.select_present(select_values(statement))) and statement.select_absent(values[-1:]):
        return []  # "I don't speak German" shares only its verb with the first part of "Speaks French and German".
    candidates = select_values(statement) if values else statement.content_words
    named = []
    for word in candidates:
        if part.find_similar(word) or (mentions_same(word, part) and word.has_cue("averse") == part.has_cue("averse")):
            named.append(word)
    return named if overlaps(part, statement) or overlaps(statement, part) else []


def _is_foreign(word: Word, fact: Passage) -> bool:
    """Tell whether a word brings in something that the fact does not have. "Job" only names what a fact is about."""
    if word.is_character or word.has_cue("past_tense", *_MARKER_CUES):
        return False
    return not mentions_same(word, fact) and not word.sense.named_topics & fact.topics


def _names_another_value(statement: Passage, part: Passage, named: list[Word], foreign: list[Word]) -> bool:
    """Catch "allergic to kiwi" for "allergic to sesame", and "the book club" for "the chess club"."""
    unnamed = [word for word in select_values(part) if not mentions_same(word, statement)]
    if named and unnamed and not Passage(select_labels(part)).select_absent(named):
        return any(word.start > named[-1].start for word in foreign) and not statement.has_cue("order")
    nouns = [noun for word, noun in pairwise(part) if word in unnamed and noun.is_key_term and not word.opens_sentence]
    return any(word in foreign and Passage(nouns).find_similar(noun) for word, noun in pairwise(statement))


def _is_listed_marker(word: Word, statement: Passage, named: list[Word]) -> bool:
    """Tell whether the lists know a word as ending the named words."""
    if word.has_cue("ended", "bygone") or (word.has_cue(*NEGATION_CUES) and statement.has_cue("ended")):
        return True
    if word.start < named[-1].start:  # "switched from Vim", "instead of Vim"
        return word.has_cue("instead") or (word.has_cue("origin") and statement.has_cue("change"))
    return word.has_cue("wrong")


def _is_plain_denial(word: Word, statement: Passage, named: list[Word], target: Target) -> bool:
    """Tell "I don't live in Ghent" from "I don't trust Ghent" and from one occasion: "I didn't swim on Monday"."""
    is_negated = any(other.negator for other in named) and word.polarity is not Polarity.UNSURE
    if not word.has_cue(*NEGATION_CUES) or not is_negated:
        return False
    is_dislike = word.has_cue("refusal") and not target.words.has_cue("liking", "consumes")
    is_past = Passage(statement.words[:2]).has_cue("past_tense") and not statement.has_cue("lasting", "wrong")
    has_a_time = any(is_time(other) and not other.has_cue("now") for other in statement)
    verbs = [other for other in statement.key_terms if word.start < other.start < named[0].start]
    return target.is_plan or not (is_dislike or is_past or has_a_time or (verbs and not named[0].is_character))


def _reports_an_end(word: Word, statement: Passage, named: list[Word], target: Target) -> bool:
    """Tell whether a word reports what has become of the named words, in an idiom that no list has."""
    if word in named or word.in_question or statement.has_cue("ended", *_CUES_OF_GOING_ON, *NEGATION_CUES):
        return False
    if target.is_costly or (not target.is_plan and (target.words.has_cue("person") or "pets" in target.words.topics)):
        # Much happens to an illness, a relative or a pet that does not end it, so only "off it" will do.
        return word.has_cue("parting") and word.has_cue("ending_particle") and word.end + 1 == named[0].start
    if any(other.has_cue("place") and word.start < other.start < named[0].start for other in statement):
        return False  # "I went out in Ghent" only says where.
    following = _find_next(word, statement)
    is_time_phrase = word.is_content and following is not None and is_time(following)
    return word.has_cue("parting") and not is_time_phrase and not statement.has_cue("limit")


def _applies_to_something_else(
    marker: Word, statement: Passage, named: list[Word], foreign: list[Word], target: Target
) -> bool:
    """Tell whether a marker has another subject or another object than the named words."""
    if any(word.term == "=like" for word in statement) and not target.words.has_cue("liking", "choosing"):
        return not target.is_plan  # "I no longer enjoy my job"
    following = _find_next(named[-1], statement, "possessive")
    if following and following.start - named[-1].end <= _MAX_GAP_CHARS and not target.words.find_similar(following):
        is_version = following.form[0].isdigit() and is_name(named[-1])
        if (
            is_version
            or following.has_cue("person")
            or (following.is_key_term and not is_time(following) and target.is_costly)
        ):
            return True  # "Python 2", "my violin teacher" and "my asthma inhaler" are other things.

    objects = [word for word in named if word.start > marker.start]
    if not objects:  # "The dog stopped eating"
        following = _find_next(marker, statement, "ended", "self", "possessive")
        return following is not None and (following in foreign or following.form.isdecimal())
    if named == objects and not statement.has_cue("self", "owner", "addressee"):
        if any(word.start < marker.start for word in foreign):  # "Half the team left Brindle"
            return True
    # "I no longer take sugar in my coffee", but not "I stopped attending the choir" or "I sold my trusty Volvo".
    between = statement.words[statement.words.index(marker) + 2 : statement.words.index(objects[0])]
    return any(word in foreign for word in between) and not between[-1].is_content


def _find_next(word: Word, passage: Passage, *skipped_cues: str) -> Word | None:
    """Return the next word, passing over "the", "my" and any with these cues."""
    for following in passage.words[passage.words.index(word) + 1 :]:
        if not following.has_cue("article", "owner", *skipped_cues):
            return following
    return None


def _resumes(statement: Passage, part: Passage) -> bool:
    """Catch "I eat meat again" for "Does not eat meat" and for "Is vegetarian"."""
    if statement.has_cue("averse", "ended", *NEGATION_CUES) or not any(map(part.mentions, statement.key_terms)):
        return False
    is_resumed = statement.has_cue("resumed", "now") and statement.has_cue("consumes", "liking")
    return is_resumed or (part.has_cue(*NEGATION_CUES) and reverses(part, statement))


def _ends_its_topic(statement: Passage, part: Passage, target: Target) -> bool:
    """Catch "I quit my job" and "I retired" for "Works at Brindle"."""
    if target.is_costly or part.has_cue("averse", *NEGATION_CUES):
        return False
    is_denied = any(word.negator for word in statement.key_terms) and not any(word.sense.is_weak for word in statement)
    named_topics = Passage(statement.key_terms[-1:]).named_topics if statement.has_cue("ended") or is_denied else set()
    return bool((Passage(statement.words_with_cue("ended")).topics | named_topics) & part.topics)
