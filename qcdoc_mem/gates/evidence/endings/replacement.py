"""Decides whether a new fact repeats an old one, takes its place, or can be true beside it.

"Lives in Lisbon" takes the place of "Lives in Porto": it has the same frame and another value, and a person has one
home. "Is allergic to latex" does not take the place of "Is allergic to kiwi", unless the user says that it does.
"""

from itertools import dropwhile, groupby, pairwise

from qcdoc_mem.gates.evidence.details import has_details_missing_from
from qcdoc_mem.gates.evidence.endings.actors import find_actor
from qcdoc_mem.gates.evidence.endings.parts import (
    adds_a_limit,
    is_capitalised,
    is_intention,
    is_past_tense,
    is_time,
    opens_with_verb,
    select_values,
)
from qcdoc_mem.gates.evidence.lexicon import Lexicon
from qcdoc_mem.gates.evidence.passage import NEGATIVE_POLARITIES, Passage, Word, covers, overlaps
from qcdoc_mem.gates.evidence.polarity import NEGATION_CUES, has_opposite_polarity
from qcdoc_mem.gates.evidence.reversal import reverses, swaps_in_opposite
from qcdoc_mem.text.words import is_unspaced


def says_all_of(old: Passage, new: Passage) -> bool:
    """Tell whether the new text says all that the old one did, as "Has a dog called Pilot" does for "Has a dog"."""
    terms = old.key_terms or old.content_words or select_values(old)
    if not covers(new, terms + _select_small_values(old)) or has_details_missing_from(old, new):
        return False
    if reverses(old, new) or any(has_opposite_polarity(word, old, new) for word in terms):
        return False
    clauses = new.clauses_matching(terms)
    if old.select_absent(clauses.words_with_cue("ended", "change", "past", "hypothetical")):
        return False
    if is_intention(clauses) != is_intention(old) or (clauses.has_cue("harmful") and not old.has_cue("averse")):
        return False
    return not _has_another_verb(old, new.clauses_matching(terms[-1:]))


def _select_small_values(fact: Passage) -> list[Word]:
    """Return the small words that can be the whole point of a fact: "a half marathon", or "uses she/her"."""
    words = []
    for previous, word in pairwise(fact):
        is_pronoun = word.has_cue("subject") and not word.has_cue("self") and "orientation" in fact.topics
        if is_pronoun or ("implies" in word.values and previous.has_cue("article") and not is_time(word)):
            words.append(word)
    return words


def _has_another_verb(old: Passage, clause: Passage) -> bool:
    """Catch "Sells tea" for "Likes tea", and "and works in Ghent" for "Lives in Ghent"."""
    if not old.content_words or not clause.content_words or clause.find_similar(old.content_words[0]):
        return False
    verb = clause.content_words[0]
    if verb in clause.words[:2] and (clause.words[0].opens_sentence or opens_with_verb(clause)):
        return not old.find_similar(verb) and not verb.sense.named_topics & old.named_topics
    return old.has_cue("liking") and not clause.has_cue("liking")


def supersedes(old: Passage, new: Passage, quote: Passage, message: Passage, lexicon: Lexicon) -> bool:
    """Tell whether the new fact takes the place of the old one, given the quoted sentences and their whole message."""
    if not old.has_cue(*NEGATION_CUES):
        new = Passage(word for word in new if word.polarity not in NEGATIVE_POLARITIES)  # "Uses uv, not pip"
    old_values = _select_lost_values(old, new)
    new_values = old.select_absent(select_values(new) + _select_small_values(new))
    if not old_values or not new_values or _is_only_beside(old, new, quote):
        return False
    if _changes_only_a_number(old, new, old_values, new_values):
        return True
    if not quote.has_word_lists:
        return False  # We cannot tell "I moved" from "I also have" in this language.
    names_the_same_slot = any(
        not word.sense.topics and not is_capitalised(word) for word in new.select_present(old.key_terms)
    )
    if not names_the_same_slot and not _are_of_one_kind(old_values, new_values, new, quote):
        return False

    is_announced = message.has_cue("change", "ended", "wrong", "instead", "now") or quote.has_cue("lasting", "no")
    is_exclusive = _are_exclusive(old, new, lexicon)
    shared_topics = old.topics & (new.topics | quote.named_topics)
    has_same_frame = _share_a_frame(old, new)
    if not (is_exclusive or shared_topics or has_same_frame):
        return False
    if old.has_cue("sole") and new.has_cue("sole") and covers(new, old.content_words[:2]):
        return True
    if _can_have_many(old, lexicon):
        return _substitutes(quote) or (is_announced and is_exclusive)
    if is_exclusive or message.has_cue("change", "ended", "instead"):
        return True
    if is_announced:
        # "Uses Python" and "Is learning Rust now" share only a broad topic.
        slots = lexicon.single_valued_topics | old.named_topics | new.named_topics
        return has_same_frame or overlaps(old, new) or bool(shared_topics & slots) or bool(find_rival_groups(old, new))

    # Nothing says that anything has changed, so the two must be one statement with another value.
    if _count_phrases(new, new_values) > _count_phrases(old, old_values):
        return False
    if _states_a_choice(old) and _states_a_choice(new):
        return bool(shared_topics) or overlaps(old, new) or bool(find_rival_groups(old, new))
    single_topics = shared_topics & lexicon.single_valued_topics
    if single_topics & old.named_topics & new.named_topics:
        return not _only_describes(new, new_values, single_topics)
    return has_same_frame and bool(single_topics & Passage(old_values).topics) and all(map(is_capitalised, old_values))


def _select_lost_values(old: Passage, new: Passage) -> list[Word]:
    """Return the values of the old fact that the new one lacks. A word such as "lives" only names their topic."""
    values = new.select_absent(select_values(old) + _select_small_values(old))
    return [word for word in values if word.sense.rival_groups or not word.sense.named_topics & new.topics]


def _is_only_beside(old: Passage, new: Passage, quote: Passage) -> bool:
    """Tell whether the new fact is a further one, a narrower one, an intention, or the same verb in the past."""
    if quote.has_cue("additive") and not _substitutes(quote):
        return True
    if adds_a_limit(new, old) or adds_a_limit(quote, old + new):
        return True
    if is_intention(new) and not is_intention(old) and not quote.has_cue("lasting", "now"):
        return True
    for verb in new.content_words[:1]:
        old_uses = old.find_exact(verb)
        if old_uses and is_past_tense(verb) and not verb.has_cue("change"):
            return not any(map(is_past_tense, old_uses))
    return False


def _changes_only_a_number(old: Passage, new: Passage, old_values: list[Word], new_values: list[Word]) -> bool:
    """Catch "Has 5 hives" for "Has 3 hives", and a plan that has another date."""
    if not all(map(_is_number_or_time, old_values)) or not any(map(_is_number_or_time, new_values)):
        return False
    if not old.key_terms:
        return not new.key_terms or "age" in new.topics
    return all(_is_number_or_time(word) or word.has_cue("change") for word in new_values)


def _is_number_or_time(word: Word) -> bool:
    return not word.is_content or is_time(word)


def _are_of_one_kind(old_values: list[Word], new_values: list[Word], new: Passage, quote: Passage) -> bool:
    """Tell whether a name is replaced by a name, and a word by a word. A promotion does not end an employer."""
    if quote.has_cue("ended") or any(is_unspaced(word.form) for word in old_values + new_values):
        return True
    if quote.has_cue("change", "now") and all(word.text == word.text.lower() for word in quote):
        return True  # The user types no capitals.
    if all(map(is_capitalised, old_values)):
        opening_name = find_actor(new.clauses[0])
        return any(is_capitalised(word) or word in opening_name.words for word in new_values)
    return any(map(is_capitalised, old_values)) or not all(map(is_capitalised, new_values))


def _share_a_frame(old: Passage, new: Passage) -> bool:
    """Tell whether two facts share a key term that is no name, or a verb such as "uses" and no different topics."""
    for word in new.select_present(old.content_words):
        if word.is_key_term and not is_capitalised(word):
            return True
        if word is old.content_words[0] and (old.topics & new.topics or not old.topics or not new.topics):
            return True
    return False


def _substitutes(quote: Passage) -> bool:
    """Tell "I switched to the viola" and "I play the viola instead" from "I joined a band"."""
    for clause in quote.clauses:
        if clause.has_cue("instead") or any(word.form == "instead" for word in clause):
            return True
        if clause.has_cue("change") and (clause.has_cue("comparison") or clause.words[-1].is_character):
            return True
    return False


def _can_have_many(fact: Passage, lexicon: Lexicon) -> bool:
    """Tell a pet, an allergy or a liking from "Sister lives in Leeds" or "Wants replies in German"."""
    many_topics = lexicon.many_valued_topics | lexicon.protected_topics
    if not fact.topics & many_topics:
        return fact.has_cue("mild") and not fact.topics
    other_named_topics = fact.named_topics - many_topics - {"name", "age"}
    return not other_named_topics or bool(fact.topics & lexicon.protected_topics)


def _are_exclusive(old: Passage, new: Passage, lexicon: Lexicon) -> bool:
    """Catch "Is vegan" for "Is vegetarian", and "Prefers light mode" for "Prefers dark mode"."""
    exclusive_groups = find_rival_groups(old, new) & lexicon.exclusive_rival_groups
    return bool(exclusive_groups) or swaps_in_opposite(old, new, known=new)


def find_rival_groups(old: Passage, new: Passage) -> set[str]:
    """Return the groups of rivals or opposites in which each fact has a word that the other lacks."""
    groups: set[str] = set()
    for word in new.select_absent(old.content_words):
        for rival in old.select_absent(new.content_words):
            groups |= word.sense.rival_groups & rival.sense.rival_groups
            groups |= word.sense.opposite_groups & rival.sense.opposite_groups
    return groups


def _count_phrases(fact: Passage, values: list[Word]) -> int:
    """Count the runs of values after a fact's verb. "Works at Oakum as a buyer" has two."""
    words = dropwhile(lambda word: not word.is_content or word in values, fact)
    runs = groupby(words, lambda word: word in values or word.is_character or is_time(word))
    return sum(is_value for is_value, _ in runs)


def _only_describes(fact: Passage, values: list[Word], topics: set[str]) -> bool:
    """Tell "My job is stressful" from "My job is nursing" and "My manager is Bo"."""
    for previous, word in pairwise(fact):
        if word is values[0] and word.is_key_term and previous.has_cue("auxiliary"):
            return not (is_capitalised(word) or word.is_character or word.sense.topics & topics)
    return False


def _states_a_choice(fact: Passage) -> bool:
    """Tell whether a fact has a word such as "prefers". "Likes" rules nothing else out."""
    return any(not word.has_cue("mild") for word in fact.words_with_cue("choosing"))
