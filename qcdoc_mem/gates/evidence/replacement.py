"""Decides whether a new fact takes the place of an old one, or can be true alongside it.

"Lives in Lisbon" replaces "Lives in Porto", because a person has one home. "Is allergic to latex" does not replace "Is
allergic to kiwi".
"""

from qcdoc_mem.gates.evidence.details import differs_in_detail, has_details_missing_from
from qcdoc_mem.gates.evidence.lexicon import Lexicon
from qcdoc_mem.gates.evidence.names import find_names
from qcdoc_mem.gates.evidence.numbers import find_numbers
from qcdoc_mem.gates.evidence.passage import Passage, coverage, covers, overlaps
from qcdoc_mem.gates.evidence.polarity import NEGATION_CUES
from qcdoc_mem.gates.evidence.reversal import reverses, swaps_in_opposite, swaps_in_rival


def refines(old: Passage, new: Passage) -> bool:
    """Tell whether the new fact says all that the old one did, as "Has a dog called Pilot" does for "Has a dog"."""
    return covers(new, old.key_terms) and not has_details_missing_from(old, new) and not reverses(old, new)


def supersedes(old: Passage, new: Passage, quote: Passage, message: Passage, lexicon: Lexicon) -> bool:
    """Tell whether the new fact takes the place of the old one, given the quoted sentences and their whole message."""
    if message.has_cue("change", "ended", "wrong", "instead"):
        return _may_be_what_changed(old, new, quote)
    if (
        swaps_in_opposite(old, new, known=new)
        or _changes_a_number(old, new)
        or _names_an_exclusive_rival(old, new, lexicon)
        or _describes_the_same_thing(old, new, quote, lexicon)
        or _updates_a_named_topic(old, quote, lexicon)
    ):
        return True

    shared_topics = _find_shared_topics(old, new, quote)
    if shared_topics & lexicon.many_valued_topics:
        # A person can have many pets, but only one favourite.
        return old.has_cue("sole") and new.has_cue("sole")
    if quote.has_cue("now", "lasting", *NEGATION_CUES) or message.has_cue("now"):
        return _are_related(old, new, quote)
    if old.named_topics & (new.named_topics | quote.named_topics) & lexicon.single_valued_topics:
        return not _are_about_different_people(old, new)
    if _states_a_choice(old) and _states_a_choice(new) and _are_alternatives(old, new, shared_topics):
        return True
    if shared_topics & lexicon.single_valued_topics:
        return differs_in_detail(old, new) and not _are_about_different_people(old, new)
    return False


def _find_shared_topics(old: Passage, new: Passage, quote: Passage) -> set[str]:
    return old.topics & (new.topics | quote.topics)


def _are_related(old: Passage, new: Passage, quote: Passage) -> bool:
    """Tell whether the old fact has a topic or a word in common with the new fact or the quote."""
    if _find_shared_topics(old, new, quote):
        return True
    return overlaps(old, new + quote) or coverage(old.content_words, new) > 0


def _may_be_what_changed(old: Passage, new: Passage, quote: Passage) -> bool:
    """Given that the user says that something has changed, tell whether it may be the old fact."""
    if _are_related(old, new, quote):
        return True
    is_only_a_number = not old.key_terms and find_numbers(old) and find_numbers(new)  # "I'm 29", "I turned 30"
    if is_only_a_number:
        return True
    if not old.topics and not new.topics:
        return True
    if old.topics and new.topics:
        return False
    # One of the two has no known topic. That may be because no word list knows a name in it, such as "Corolla".
    return bool(find_names(old + new)) and quote.has_cue("now")


def _changes_a_number(old: Passage, new: Passage) -> bool:
    """Tell whether two facts say the same of a different number or day: "Has 3 hives" and "Has 5 hives"."""
    other_terms = [word for word in old.key_terms if not word.values]
    has_same_words = covers(new, other_terms) if other_terms else coverage(old.content_words, new) > 0
    return has_same_words and differs_in_detail(old, new)


def _names_an_exclusive_rival(old: Passage, new: Passage, lexicon: Lexicon) -> bool:
    """Catch "Is vegan" for "Is vegetarian"."""
    changed_groups = _collect_unmatched_rival_groups(old, new) & _collect_unmatched_rival_groups(new, old)
    return bool(changed_groups & lexicon.exclusive_rival_groups) and not _are_about_different_people(old, new)


def _collect_unmatched_rival_groups(fact: Passage, other_fact: Passage) -> set[str]:
    """Return the rival groups of those words of a fact that the other fact does not have."""
    groups: set[str] = set()
    for word in fact.content_words:
        if not other_fact.find_exact(word):
            groups |= word.sense.rival_groups
    return groups


def _describes_the_same_thing(old: Passage, new: Passage, quote: Passage, lexicon: Lexicon) -> bool:
    """Tell "Is a sous chef" and "Is head chef", which describe one thing, from two sons or two allergies."""
    if not _share_a_noun(old, new, lexicon) or _are_about_different_people(old, new):
        return False
    if quote.has_cue("setting"):  # What is true "at work" need not be true at home.
        return False
    for fact in (old, new):
        if fact.has_cue("liking", "consumes") and not fact.has_cue("sole"):  # One can like two kinds of tea.
            return False
    if not old.topics & lexicon.many_valued_topics:
        return True
    old_names = _collect_name_terms(old)
    new_names = _collect_name_terms(new)
    have_different_names = bool(old_names and new_names) and old_names.isdisjoint(new_names)
    return not have_different_names


def _share_a_noun(old: Passage, new: Passage, lexicon: Lexicon) -> bool:
    """Tell whether two facts share a key term, other than a verb or a word for a many-valued topic such as "pet"."""
    # A fact of three or more content words is taken to start with its verb.
    verb_terms = {fact.content_words[0].term for fact in (old, new) if len(fact.content_words) > 2}
    for word in old.key_terms:
        if word.is_character or word.term in verb_terms or word.sense.named_topics & lexicon.many_valued_topics:
            continue
        if new.find_exact(word):
            return True
    return False


def _collect_name_terms(fact: Passage) -> set[str]:
    terms = set()
    for name in find_names(fact):
        for word in name:
            terms.add(word.term)
    return terms


def _updates_a_named_topic(old: Passage, quote: Passage, lexicon: Lexicon) -> bool:
    """Tell whether the quote says "now" of a topic that the old fact names too, as in "My salary is now ...".

    Topics that are listed as single-valued or many-valued have their own rules.
    """
    shared_topics = old.named_topics & quote.named_topics
    return quote.has_cue("now") and bool(shared_topics - lexicon.many_valued_topics - lexicon.single_valued_topics)


def _states_a_choice(fact: Passage) -> bool:
    """Tell whether a fact has a word such as "prefers" or "favourite". "Likes" rules nothing else out."""
    return any(not word.has_cue("mild") for word in fact.words_with_cue("choosing", "sole"))


def _are_alternatives(old: Passage, new: Passage, shared_topics: set[str]) -> bool:
    """Tell whether two choices are in one area, as "Prefers tabs" and "Prefers spaces" are."""
    return bool(shared_topics) or overlaps(old, new) or swaps_in_rival(old, new, known=new)


def _are_about_different_people(old: Passage, new: Passage) -> bool:
    """Tell whether the facts mention someone, such as a sister, but nobody is mentioned in both."""
    people = (old + new).words_with_cue("person")
    for person in people:
        if old.find_exact(person) and new.find_exact(person):
            return False
    return bool(people)
