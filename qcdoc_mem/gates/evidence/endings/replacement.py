"""Decides whether a new fact takes the place of an old one, or can be true beside it.

"Lives in Lisbon" takes the place of "Lives in Porto", because a person has one home. "Is allergic to latex" does not
take the place of "Is allergic to kiwi", unless the user says that it does.
"""

from itertools import takewhile

from qcdoc_mem.gates.evidence.endings.parts import (
    Target,
    adds_a_limit,
    is_amount,
    is_name,
    select_labels,
    select_values,
)
from qcdoc_mem.gates.evidence.passage import Passage, Word, covers
from qcdoc_mem.gates.evidence.polarity import NEGATION_CUES
from qcdoc_mem.gates.evidence.restatement import select_small_values
from qcdoc_mem.gates.evidence.reversal import reverses, swaps_in_opposite, swaps_in_rival
from qcdoc_mem.gates.evidence.support import is_intention


def supersedes(old: Passage, new: Passage, quote: Passage, message: Passage, target: Target) -> bool:
    """Tell whether a new fact takes the place of one part of an old one, given the real words of the quote."""
    if reverses(old, new) and quote.select_present(old.key_terms):
        return True
    if not old.has_cue(*NEGATION_CUES):
        new = Passage(word for word in new if not word.negator)  # "Uses uv, not pip"
    lost = _select_own_values(old, new)
    gained = _select_own_values(new, old) or old.select_absent(new.content_words)
    is_swap = any(not word.has_cue("beginning") for word in quote.words_with_cue("change", "instead"))
    if not lost or not gained or (quote.has_cue("additive") and not is_swap) or _is_only_beside(old, new, quote):
        return False
    if all(is_amount(word) or word.has_cue("change") for word in lost + gained):
        return True  # "Has 5 hives" for "Has 3 hives"
    if not quote.has_word_lists or _loses_a_name_for_nothing(lost, gained, quote):
        return False
    if _are_exclusive(old, new, target):
        return True
    if _can_have_many(old, target) and not is_swap:
        return False

    # The weaker the words of change, the closer the two facts must be.
    topics = old.topics & (new.topics | quote.named_topics)
    is_one_slot = bool(topics & (target.lexicon.single_valued_topics | old.named_topics | new.named_topics))
    has_same_verb = bool(new.select_present(old.content_words[:1])) or old.words[0].form == new.words[0].form
    is_alike = bool(new.select_present(old.key_terms)) or swaps_in_rival(old, new, known=new)
    is_alike = is_alike or (has_same_verb and bool(topics or not old.topics or not new.topics))
    if is_swap or message.has_cue("ended"):
        return is_alike or bool(topics)
    if message.has_cue("wrong", "now") or quote.has_cue("lasting", "no"):
        return is_alike or is_one_slot or (bool(topics) and not old.words[0].is_content)
    if message.has_cue("change"):
        return is_one_slot or (is_alike and not quote.has_cue("beginning"))
    if old.has_cue("choosing") and new.has_cue("choosing") and not (old + new).has_cue("mild"):
        return is_alike or bool(topics)
    return _gives_another_value(old, new, lost, gained, target)


def changes_to_a_longer_value(old: Passage, new: Passage, quote: Passage) -> bool:
    """Given that a new fact has the words of an old one, tell "I moved to West Virginia" from a mere added detail.

    "I was promoted to director at Brindle" only adds to "Works at Brindle", because "director" is a phrase of its own.
    """
    if not quote.has_cue("change") or quote.has_cue("wrong"):
        return False
    if any(word.is_character and is_amount(word) for word in new.select_absent(old)):
        return True  # The surname in 周老师 also means "week", so it was not compared.
    words = [word for word in quote if not word.has_cue("article")]
    for index in range(2, len(words)):
        if words[index - 2].has_cue("change") and words[index - 1].has_cue("place"):
            value = Passage([words[index], *takewhile(_continues_a_phrase, words[index + 1 :])])
            if covers(value, select_values(old)[-1:]) and new.select_present(old.select_absent(value)):
                return True
    return False


def _continues_a_phrase(word: Word) -> bool:
    return (word.is_content or is_amount(word)) and not word.follows_pause and not word.opens_sentence


def _select_own_values(fact: Passage, other: Passage) -> list[Word]:
    """Return the values of a fact that another lacks. A word such as "lives" only names a topic that both have."""
    values = select_values(fact) + select_small_values(fact) + [word for word in fact if is_amount(word)]
    missing = other.select_absent(values)
    return [word for word in missing if word.sense.rival_groups or not word.sense.named_topics & other.topics]


def _is_only_beside(old: Passage, new: Passage, quote: Passage) -> bool:
    """Tell whether the new fact is a narrower one, an intention, or about the past."""
    if adds_a_limit(new, old) or adds_a_limit(quote, old + new):
        return True
    verbs = Passage(quote.find_all_similar(select_labels(old)))
    is_past = quote.has_cue("past") or (verbs.has_cue("past_tense") and not old.has_cue("past_tense"))
    is_of_another_time = is_past or (is_intention(new) and not is_intention(old))
    return is_of_another_time and not quote.has_cue("change", "ended", "wrong", "now", "lasting")


def _loses_a_name_for_nothing(lost: list[Word], gained: list[Word], quote: Passage) -> bool:
    """Tell whether only a name is lost, and none is gained. A promotion does not end an employer."""
    may_gain_a_name = any(is_name(word) or word.is_character or word.opens_sentence for word in gained)
    has_capitals = any(word.text != word.text.lower() for word in quote)
    return all(map(is_name, lost)) and has_capitals and not may_gain_a_name and not quote.has_cue("ended")


def _are_exclusive(old: Passage, new: Passage, target: Target) -> bool:
    """Catch "Is vegan" for "Is vegetarian", "light mode" for "dark mode", and another favourite of the same kind."""
    for word in new.select_absent(old):
        groups = word.sense.rival_groups & target.lexicon.exclusive_rival_groups
        if any(groups & rival.sense.rival_groups for rival in old.select_absent(new)):
            return True
    is_sole = old.has_cue("sole") and new.has_cue("sole") and covers(new, old.content_words[:2])
    return is_sole or swaps_in_opposite(old, new, known=new)


def _can_have_many(fact: Passage, target: Target) -> bool:
    """Tell a pet, an allergy or a liking from "Sister lives in Leeds" or "Wants replies in German"."""
    many_topics = target.lexicon.many_valued_topics
    if not fact.topics & many_topics:
        return target.is_costly or (fact.has_cue("mild") and not fact.topics)
    return target.is_costly or not fact.named_topics - many_topics - {"name", "age"}


def _gives_another_value(old: Passage, new: Passage, lost: list[Word], gained: list[Word], target: Target) -> bool:
    """Catch the same statement with another value, for something that a person has one of."""
    topics = old.topics & new.topics & target.lexicon.single_valued_topics
    if not topics & old.named_topics & new.named_topics:
        return bool(topics & Passage(lost).topics) and all(map(is_name, lost)) and covers(new, old.content_words[:1])
    if old.has_cue("region") != new.has_cue("region"):
        return False  # The town may be in the country.
    # "My job is stressful" describes the job, while "My job is nursing" and "My manager is Bo" give a value.
    value = gained[0]
    is_description = new.words[new.words.index(value) - 1].has_cue("auxiliary") and not value.sense.topics & topics
    return not is_description or is_name(value) or value.is_character
