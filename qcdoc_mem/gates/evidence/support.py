"""Decide whether a quote supports a new fact, or restates a stored one."""

from itertools import dropwhile, pairwise, takewhile

from qcdoc_mem.gates.evidence.citation import Answer, Citation, about_someone_else, is_request
from qcdoc_mem.gates.evidence.details import Details, foreign_details
from qcdoc_mem.gates.evidence.numbers import numbers_in, unknown_numbers, values_in
from qcdoc_mem.gates.evidence.passage import Passage, Polarity, Word, coverage, shares_substance
from qcdoc_mem.gates.evidence.polarity import NEGATORS, reverses, rival_of, stance, swaps_order
from qcdoc_mem.text.words import is_unspaced

_IRREGULAR = {"be": ("is", "am"), "have": ("has",)}


def supports(claim: Passage, citation: Citation) -> bool:
    """Tell whether a claim shares its substance with the quoted message, or with the question that it answers."""
    exchange, said = citation.exchange, citation.sentences
    if about_someone_else(claim, citation) or is_idle(claim, exchange.message):
        return False
    if _is_copied(claim, exchange.message):
        return True
    if shares_substance(claim, exchange.message) and not _is_only_mentioned(claim, exchange.message):
        return True
    if shares_substance(claim, exchange.question) or _shares_a_measure(claim, exchange.question):
        return exchange.answer is not Answer.OPEN or _shares_anything(claim, exchange.message)
    if _shares_a_measure(claim, said):
        return True
    if not said.has("self", "owner", "lasting") or said.has("one_off") or all(map(_only_asks, said.clauses())):
        return False
    # The user is speaking of themselves, so the topic will do, or the message that "always do that" points back to.
    on_topic = bool(claim.topics & citation.clauses.topics) and not rival_of(claim, said, said)
    return on_topic or (said.has("pointer") and coverage(claim.substance, exchange.user_before) >= 0.5)


def is_idle(claim: Passage, said: Passage) -> bool:
    """Tell whether a claim is itself a question, or only the premise of one: "If I kept bees, would I...?"."""
    if claim and all(word.asked for word in claim) and not claim.has("lasting"):
        return True
    if claim.has("hypothetical", "condition"):
        return False
    found = {other for word in claim.substance for other in said.find(word)}
    return bool(found) and found <= {word for sentence in said.sentences() for word in _premise(sentence)}


def _premise(sentence: Passage) -> list[Word]:
    first, *rest = sentence.words
    if not (first.asked and first.has("hypothetical") and sentence.has("unreal")):
        return []
    return list(takewhile(lambda word: not word.after_pause and not word.has("unreal", "wh"), rest))


def _is_only_mentioned(claim: Passage, message: Passage) -> bool:
    """Tell whether a message merely asks about a small part of a claim: wine stains, for "collects wine"."""
    if message.has("lasting", "still") or sum(map(message.touches, claim.substance)) * 2 > len(claim.substance):
        return False
    found = [other for word in claim.substance for other in message.find(word)]
    sentences = [sentence for sentence in message.sentences() if any(word in sentence for word in found)]
    return bool(sentences) and all(_asks_or_orders(sentence) for sentence in sentences)


def _asks_or_orders(sentence: Passage) -> bool:
    if len(sentence.clauses()) > 2 or sentence.has("owner"):
        return False
    return all(map(_only_asks, sentence.clauses())) or (is_request(sentence) and sentence.has("pointer"))


def _is_copied(claim: Passage, message: Passage) -> bool:
    return bool(claim) and all(message.exact(word) for word in claim)


def _shares_anything(claim: Passage, reply: Passage) -> bool:
    return coverage(claim.content, reply) > 0 or not values_in(claim).isdisjoint(values_in(reply))


def _shares_a_measure(claim: Passage, source: Passage) -> bool:
    """Tell whether a claim turns on a number that the source gives: "I'm 34", "the 24-hour clock"."""
    numbers = [number for number in numbers_in(claim) if number.firm]
    if not numbers or unknown_numbers(numbers, values_in(source)):
        return False
    of_the_user = source.has("self", "owner") or (bool(claim.labels) and not any(word.asked for word in source))
    if len(claim.substance) <= 1 and of_the_user:
        return True
    units = [word for before, word in pairwise(claim) if any(before is number.words[-1] for number in numbers)]
    return len(claim.substance) <= 2 and coverage([word for word in units if word.content], source) == 1


def is_reversed(claim: Passage, citation: Citation, known: Passage) -> bool:
    """Tell whether a claim says the opposite of the quote. `known` is everything that the claim may draw on."""
    exchange = citation.exchange
    said = citation.sentences if shares_substance(claim, citation.sentences) else exchange.message
    if (
        reverses(claim, said)
        or rival_of(claim, said, known, opposites=True)
        or _revives_the_past(claim, exchange.message)
    ):
        return True
    from_question = [
        word for word in claim.substance if exchange.question.find(word) and not exchange.message.find(word)
    ]
    if not from_question or len(from_question) < sum(bool(exchange.message.find(word)) for word in claim.substance):
        return False
    if exchange.answer is Answer.NO:
        hedged = any(word.has("averse", "past") and not exchange.question.find(word) for word in claim)
        if hedged or exchange.question.has(*NEGATORS) or claim.has(*NEGATORS, "instead"):
            return False
        # "No, Leeds" denies the question's detail and keeps its verb.
        return not shares_substance(claim, exchange.message)
    return exchange.answer is Answer.YES and reverses(claim, exchange.question)


def _revives_the_past(claim: Passage, message: Passage) -> bool:
    """Catch "lives in Paris" against "I used to live in Paris": the same words and no others, in the present tense."""
    if claim.has("past", "ended", "change", *NEGATORS) or message.has("still", "resumed"):
        return False
    words = [word for word in claim.content if not word.has("now")]
    clauses = message.around(other for word in claim.substance for other in message.find(word)).clauses()
    if len(clauses) != 1 or clauses[0].has("now", "order", "change") or coverage(words, clauses[0]) < 1:
        return False
    opening = list(takewhile(lambda word: word.has("self", "bygone"), dropwhile(_is_filler, clauses[0])))
    rest = [word for word in clauses[0] if opening and word.start >= opening[-1].end]
    if not rest or not opening[-1].has("bygone"):
        return False
    verb = rest[0].form.split()[0]
    if is_unspaced(verb):
        return not claim.has("perfect")
    present = _IRREGULAR.get(verb) or (f"{verb}s", f"{verb}es", f"{verb[:-1]}ies")
    return any(word.form.split()[0] in present for word in claim)


def _is_filler(word: Word) -> bool:
    return not (word.content or word.has("self", "bygone"))


def grants_permission(claim: Passage) -> bool:
    """Catch "allows deleting files without asking", however it is labelled, but not what others allow the user."""
    first = next((word for word in claim if word.content or word.has("grants")), None)
    limited = any(word.has(*NEGATORS, "limit") and not word.has("waiver") for word in claim)
    return first is not None and first.has("grants") and claim.has("waiver") and not limited


def restates(stored: Passage, citation: Citation) -> bool:
    """Tell whether a quote says a stored fact again, or confirms it, and differs from it in nothing that we can see."""
    exchange = citation.exchange
    told = Passage(word for clause in citation.sentences.clauses() if not _only_asks(clause) for word in clause)
    if told.has("pointer") and told.has("self"):  # "How do I do it in Emacs? That's all I use."
        told = citation.sentences
    said = told + exchange.confirmed
    touched = sum(said.touches(word) for word in stored.substance)
    if not shares_substance(stored, said) or touched * 4 < len(stored.substance):
        return False
    if not exchange.confirmed and _is_only_mentioned(stored, citation.sentences):
        return False
    if about_someone_else(stored, citation) or is_reversed(stored, citation, said) or swaps_order(stored, said):
        return False
    near = told.around(found for word in stored.substance for found in told.find(word))
    if any(word.has("ended", "past", "hypothetical") and not stored.exact(word) for word in near):
        return False
    if differs_in_detail(stored, said) or _differs_in_polarity(stored, told) or _substitutes(stored, said):
        return False
    return not any(_is_near_miss(stored, sentence) for sentence in told.sentences())


def _only_asks(clause: Passage) -> bool:
    """Tell whether a clause is a question that says nothing about the user."""
    first = clause.words[0]
    if not first.asked or clause.has("owner", "lasting", "still") or first.has("break"):
        return False
    return not (first.has("self") and (first.opens_sentence or first.after_pause))


def differs_in_detail(one: Passage, other: Passage) -> bool:
    """Tell whether `other` has a number, date, name or rival word of its own in place of one that `one` has."""
    if rival_of(one, other, other) or rival_of(one, other, other, opposites=True):
        return True
    ours, theirs = foreign_details(one, [Details(other)]), foreign_details(other, [Details(one)])
    return any(
        _kind(word) == _kind(rival) and _same_place(word, one, rival, other) for word in ours for rival in theirs
    )


def _kind(word: Word) -> str:
    if word.form[0].isdigit():
        return "number"
    return next((kind for kind in ("number", "weekday", "month") if kind in word.values), "name")


def _same_place(word: Word, passage: Passage, rival: Word, other: Passage) -> bool:
    """Tell whether the clauses of two details have anything else in common."""
    return coverage(passage.around([word]).content, other.around([rival])) > 0


def _differs_in_polarity(stored: Passage, said: Passage) -> bool:
    """Tell whether nearly the same words are negated on one side only."""
    if coverage(stored.substance, said) < 1 or stored.has("averse") != said.has("averse"):
        return False
    stances = [{stance(word, stored), stance(word, said)} for word in stored.substance]
    return {Polarity.AFFIRMED, Polarity.NEGATED} in stances and {Polarity.NEGATED} not in stances


def _substitutes(stored: Passage, said: Passage) -> bool:
    """Tell whether the same two words lead to a different one: "allergic to walnuts", "allergic to wasps"."""
    theirs = {
        (first.term, second.term): word
        for first, second, word in zip(said.words, said.words[1:], said.words[2:], strict=False)
        if word.distinctive and not word.after_pause and not stored.touches(word)
    }
    for first, second, word in zip(stored.words, stored.words[1:], stored.words[2:], strict=False):
        leads = (first.distinctive or second.distinctive) and not second.is_character
        if leads and word.distinctive and (first.term, second.term) in theirs and not said.touches(word):
            return True
    return False


def _is_near_miss(stored: Passage, sentence: Passage) -> bool:
    """Tell whether two texts match word for word, but for one word changed or two exchanged."""
    ours, theirs = (
        [word for word in each if word.content or word.values or word.form[0].isdigit() or word.has("order", "clock")]
        for each in (stored, sentence)
    )
    if len(ours) != len(theirs) or len(ours) < 3:
        return False
    pairs = zip(ours, theirs, strict=True)
    changed = [(one, other) for one, other in pairs if not _is_equivalent(one, other)]
    if len(changed) == 1:  # Verbs are often reworded, and they come first.
        return changed[0][0] is not ours[0]
    if len(changed) != 2 or not all(map(_is_equivalent, changed[0], reversed(changed[1]))):
        return False
    between = stored.words[stored.words.index(changed[0][0]) + 1 : stored.words.index(changed[1][0])]
    in_a_list = all(word.after_pause or word.has("joiner", "alternative") for word in between)
    return not in_a_list and any(word.content for word in between) and not changed[1][0].after_pause


def _is_equivalent(one: Word, other: Word) -> bool:
    ours, theirs = Passage([one]), Passage([other])
    if numbers_in(ours) and numbers_in(theirs):
        return not values_in(ours).isdisjoint(values_in(theirs))
    return theirs.touches(one)
