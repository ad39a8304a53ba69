"""Decide whether a quote ends, contradicts or asks us to forget a stored fact."""

from itertools import pairwise

from qcdoc_mem.gates.evidence.citation import Answer, Citation, has_other_subject
from qcdoc_mem.gates.evidence.details import Details, foreign_details
from qcdoc_mem.gates.evidence.lexicon import Lexicon
from qcdoc_mem.gates.evidence.names import names_in
from qcdoc_mem.gates.evidence.numbers import numbers_in
from qcdoc_mem.gates.evidence.passage import Passage, Polarity, coverage, shares_substance
from qcdoc_mem.gates.evidence.polarity import NEGATORS, reverses, rival_of, stance
from qcdoc_mem.gates.evidence.support import differs_in_detail


def asks_to_forget(citation: Citation) -> bool:
    """Tell whether the quoted sentences ask for something to be taken out of memory."""
    said = citation.sentences
    for clause in said.clauses():
        for at, word in enumerate(clause.words):
            before = Passage(clause.words[:at])
            negated = before.has("negation")
            complains = before.has("addressee") and before.has("complaint")  # "How could you forget that?"
            is_addressed = before.has("addressee") or not before.has("self")
            if word.has("forget") and is_addressed and not negated and not complains:
                return True
            ordered = word.has("discard") and not before.has("self") and not before.substance
            if (word.has("erase") or ordered) and not negated and _is_of_memory(clause, at, citation):
                return True
            if word.has("retain") and negated and is_addressed:
                return word.has("memory") or said.has("memory", "pointer")
    return said.has("unremember")


def plainly_asks_to_forget(stored: Passage, citation: Citation) -> bool:
    """Tell whether one sentence asks to forget `stored` so plainly that no extractor need confirm it.

    It names most of the fact, or names it as the user's own, unlike "Forget the walnuts, use pecans". Or it names
    nothing, as in "Erase that from your memory", and its message states the fact.
    """
    if not asks_to_forget(citation):
        return False
    said = citation.sentences
    if shares_substance(stored, said):
        is_an_order = Passage(said.content[:1]).has("forget")
        names_most_of_it = len(stored.substance) > 1 and coverage(stored.substance, said) > 0.5
        return said.has("self", "owner", "memory") or (is_an_order and names_most_of_it)
    if said.words[0].has("addressee"):
        return False  # "You forget that every time."
    for word in said.substance:
        if not word.has("forget", "erase", "memory", "wrong"):
            return False
    return coverage(stored.substance, citation.exchange.message) > 0.5


def _is_of_memory(clause: Passage, at: int, citation: Citation) -> bool:
    """Tell "wipe that figure", after "I shouldn't have told you", and "lose my birthday" from "delete the branch"."""
    thing = Passage(clause.words[at + 1 :])
    if (thing if clause.words[at].has("discard") else citation.sentences).has("memory"):
        return True
    return at <= 1 and citation.exchange.message.has("memory") and thing.has("pointer", "owner")


def ends(stored: Passage, citation: Citation, replacement: Passage | None, lexicon: Lexicon) -> bool:
    """Tell whether the quote gives grounds to retire `stored`, for `replacement` if there is one."""
    said, exchange = citation.sentences, citation.exchange
    if asks_to_forget(citation) and _names_what_to_forget(stored, citation, lexicon):
        return True
    if exchange.answer is Answer.NO and shares_substance(stored, exchange.question) and not stored.has(*NEGATORS):
        return True
    if exchange.answer is Answer.YES and not shares_substance(stored, said):
        said += exchange.question
    if not said.listed:
        return shares_substance(stored, exchange.message + (replacement or Passage())) or replacement is not None
    if replacement and _refines(stored, replacement):
        return True
    if _is_beside_the_point(stored, citation) or _reaffirms(stored, said):
        return False
    if _contradicts(stored, said) or (replacement and reverses(stored, replacement)):
        return True
    if citation.clauses.has("additive") and not citation.clauses.has("ended", "change"):
        return False
    if replacement and _takes_the_place(stored, replacement, said, exchange.message, lexicon):
        return True
    return _retracts(stored, citation, said, lexicon)


def _names_what_to_forget(stored: Passage, citation: Citation, lexicon: Lexicon) -> bool:
    said, exchange = citation.sentences, citation.exchange
    if shares_substance(stored, said) or said.labels & stored.topics or coverage(stored.content, said) >= 0.5:
        return True
    if said.labels:
        # No list holds every illness or employer, so a fact on no known topic may be on the one that is named.
        return not stored.topics
    if said.substance or said.topics:
        return bool(said.topics & stored.topics) or (said.has("memory") and _may_mean(stored, said, lexicon))
    # "Forget that" and "forget everything" name nothing; the rest of the message may.
    rest = exchange.message
    return said.has("everything") or not rest.labels or _bears_on(stored, rest)


def _refines(stored: Passage, replacement: Passage) -> bool:
    """Tell whether the replacement says all that the stored fact did, so that nothing is lost."""
    kept = coverage(stored.substance, replacement) == 1 and not foreign_details(stored, [Details(replacement)])
    return kept and not reverses(stored, replacement)


def _is_beside_the_point(stored: Passage, citation: Citation) -> bool:
    """Tell whether the quote is an exception, a supposition, a question, or news of someone else."""
    said, clauses = citation.sentences, citation.clauses
    if said.has("one_off") and not said.has("lasting", "ended", "change"):
        return True
    if said.has("exception") and not said.has("lasting"):
        return True
    if _is_supposed(clauses):
        return True
    if all(word.asked for word in said) and not said.has("ended", "change", "now", "lasting"):
        return True
    telling = [clause for clause in clauses.clauses() if clause.substance]
    if not telling or not has_other_subject(telling[0]) or any(clause.has("self") for clause in telling[1:]):
        return False
    people = [word for word in telling[0] if word.has("person")]
    return not (stored.has("person") and (any(map(stored.touches, people)) or shares_substance(stored, clauses)))


def _is_supposed(clauses: Passage) -> bool:
    """Tell "what if I quit" and "I nearly stopped" from "I quit, and might try rowing"."""
    first = next((word for word in clauses if word.has("hypothetical", "ended")), None)
    return first is not None and first.has("hypothetical")


def _reaffirms(stored: Passage, said: Passage) -> bool:
    """Tell whether the clauses that speak of the fact say it again, whatever else the sentence ends."""
    near = said.around(found for word in stored.substance for found in said.find(word))
    if coverage(stored.substance, near) < 1 or foreign_details(stored, [Details(near)]):
        return False
    if any(stance(word, stored) is not stance(word, near) for word in stored.substance) or reverses(stored, near):
        return False
    if near.has("still"):
        return True
    moved = any(word.has("ended", "change", "past", "wrong", *NEGATORS) and not stored.exact(word) for word in said)
    return not moved and not said.has("now")


def _contradicts(stored: Passage, said: Passage) -> bool:
    if reverses(stored, said) or rival_of(stored, said, said, opposites=True):
        return True
    stances = [(stance(word, stored), stance(word, said)) for word in stored.substance]
    flipped = sum({ours, theirs} == {Polarity.AFFIRMED, Polarity.NEGATED} for ours, theirs in stances)
    return flipped > 0 and flipped * 2 >= len(stances) and (Polarity.NEGATED, Polarity.NEGATED) not in stances


def _takes_the_place(stored: Passage, new: Passage, said: Passage, message: Passage, lexicon: Lexicon) -> bool:
    topics = stored.topics & (new.topics | said.topics)
    related = bool(topics) or shares_substance(stored, new + said) or coverage(stored.content, new) > 0
    if message.has("change", "ended", "wrong", "instead"):
        only_a_number = not stored.substance and bool(numbers_in(stored) and numbers_in(new))
        if related or only_a_number or not (stored.topics or new.topics):
            return True
        # No word list can place a name: "Drives a Corolla".
        return bool(names_in(stored + new)) and not (stored.topics and new.topics) and said.has("now")
    if rival_of(stored, new, new, opposites=True) or _changes_a_number(stored, new):
        return True
    if _names_an_exclusive_rival(stored, new, lexicon) or _has_the_same_subject(stored, new, said, lexicon):
        return True
    if said.has("now") and (stored.labels & said.labels) - lexicon.many_valued - lexicon.single_valued:
        return True
    if topics & lexicon.many_valued:
        return stored.has("sole") and new.has("sole")
    if said.has("now", "lasting", *NEGATORS) or message.has("now"):
        return related
    if stored.labels & (new.labels | said.labels) & lexicon.single_valued:
        return not _is_about_another(stored, new)
    both_choose = all(
        any(word.has("choosing", "sole") and not word.has("mild") for word in each) for each in (stored, new)
    )
    if both_choose and (topics or shares_substance(stored, new) or rival_of(stored, new, new)):
        return True
    return (
        bool(topics & lexicon.single_valued) and differs_in_detail(stored, new) and not _is_about_another(stored, new)
    )


def _names_an_exclusive_rival(stored: Passage, new: Passage, lexicon: Lexicon) -> bool:
    """Catch "is vegan" for "is vegetarian"."""
    ours = {group for word in stored.content if not new.exact(word) for group in word.sense.rivals}
    theirs = {group for word in new.content if not stored.exact(word) for group in word.sense.rivals}
    return bool(ours & theirs & lexicon.exclusive) and not _is_about_another(stored, new)


def _has_the_same_subject(stored: Passage, new: Passage, said: Passage, lexicon: Lexicon) -> bool:
    """Tell whether both speak of one thing: "is a sous chef" and "is head chef", but not two sons or two allergies."""
    verbs = [each.content[0] for each in (stored, new) if len(each.content) > 2]
    shared = [word for word in stored.substance if new.exact(word) and not word.sense.labels & lexicon.many_valued]
    shared = [word for word in shared if not word.is_character and not any(word.term == verb.term for verb in verbs)]
    if not shared or said.has("setting") or _is_about_another(stored, new):
        return False
    if any(each.has("liking", "consumes") and not each.has("sole") for each in (stored, new)):
        return False
    ours, theirs = ({word.term for name in names_in(each) for word in name} for each in (stored, new))
    return not (stored.topics & lexicon.many_valued and ours and theirs and ours.isdisjoint(theirs))


def _changes_a_number(stored: Passage, new: Passage) -> bool:
    """Tell whether the two say the same of a different number or day."""
    words = [word for word in stored.substance if not word.values]
    same_words = coverage(words, new) == 1 if words else coverage(stored.content, new) > 0
    return same_words and differs_in_detail(stored, new)


def _is_about_another(stored: Passage, new: Passage) -> bool:
    people = [word for word in stored + new if word.has("person")]
    return bool(people) and not any(stored.exact(word) and new.exact(word) for word in people)


def _retracts(stored: Passage, citation: Citation, said: Passage, lexicon: Lexicon) -> bool:
    exchange = citation.exchange
    if not said.has("ended", "change", "wrong", "past", *NEGATORS):
        turned = said.has("now") or (said.has("averse") and said.has("self") and not stored.has("averse"))
        return turned and not stored.topics & lexicon.many_valued and _bears_on(stored, said)
    if not said.has("ended", "change", "wrong", "past"):
        denied = Passage(word for word in said if word.polarity is not Polarity.AFFIRMED and not word.has("unchanged"))
        return not stored.has(*NEGATORS) and (shares_substance(stored, denied) or bool(denied.labels & stored.topics))
    if _bears_on(stored, said):
        return True
    if (_user_ends_something(said) or _is_over(said)) and _may_mean(stored, said, lexicon):
        return True
    if said.substance and not said.has("pointer"):
        return shares_substance(stored, exchange.message) and not said.topics
    # "That's no longer true" takes its subject from around it.
    return _bears_on(stored, exchange.message) or shares_substance(
        stored, exchange.assistant_before + exchange.user_before
    )


def _user_ends_something(said: Passage) -> bool:
    """Tell "I quit" and "gave it up" from "the build stopped"."""
    return any(
        clause.has("ended") and (clause.has("self", "owner") or clause.words[0].has("ended", "pointer", "subject"))
        for clause in said.clauses()
    )


def _is_over(said: Passage) -> bool:
    """Tell whether a sentence ends something for good, whatever its subject: "the show has wrapped for ever"."""
    return said.has("ended") and said.has("self", "owner", "lasting")


def _may_mean(stored: Passage, said: Passage, lexicon: Lexicon) -> bool:
    """Give a quote with no word of the fact the benefit of the doubt, unless it is plainly about something else."""
    elsewhere = said.topics and (stored.topics or said.labels)
    return not (elsewhere or names_in(said) or stored.topics & lexicon.guarded or _has_another_object(stored, said))


def _has_another_object(stored: Passage, said: Passage) -> bool:
    """Tell whether the fact's own verb is said of another thing: "I no longer keep hens", for "keeps geese"."""
    verb = next(iter(stored.content), None)
    return verb is not None and any(
        first in said.exact(verb) and second.distinctive and first.clause == second.clause
        for first, second in pairwise(said.content)
    )


def _bears_on(stored: Passage, said: Passage) -> bool:
    """Tell whether two texts share a word, or a topic without naming two different things in it."""
    if shares_substance(stored, said):
        return True
    ours = {group for word in stored.content for group in word.sense.rivals}
    different = any(word.sense.rivals & ours for word in said.content) or _has_another_object(stored, said)
    return bool(stored.topics & said.topics) and (not different or said.has("change", "now"))
