"""Decides whether a quote supports a new fact, and whether the fact says the opposite of the quote."""

from itertools import dropwhile, pairwise, takewhile

from qcdoc_mem.gates.evidence.citation import (
    Answer,
    Citation,
    Exchange,
    is_bare_question,
    is_request,
)
from qcdoc_mem.gates.evidence.numbers import collect_values, find_numbers, select_unknown_numbers
from qcdoc_mem.gates.evidence.passage import Passage, Word, coverage, covers, overlaps
from qcdoc_mem.gates.evidence.polarity import NEGATION_CUES
from qcdoc_mem.gates.evidence.reversal import reverses, swaps_in_opposite, swaps_in_rival
from qcdoc_mem.text.words import is_unspaced

_IRREGULAR_PRESENT_FORMS = {"be": ("is", "am"), "have": ("has",)}


def grants_permission(claim: Passage) -> bool:
    """Catch "Allows deleting files without asking", but not a ban, or something that others allow the user to do."""
    if not claim.has_cue("waiver"):
        return False
    for word in claim.words_with_cue(*NEGATION_CUES, "limit"):
        if not word.has_cue("waiver"):  # The "without" of "without asking" is not a ban.
            return False
    for word in claim:
        if word.has_cue("grants"):
            return True
        if word.is_content:
            return False
    return False


def is_supported(claim: Passage, citation: Citation) -> bool:
    """Tell whether a claim is about the same thing as the quoted message, or as the question that it answers."""
    exchange = citation.exchange
    message = exchange.message
    if is_question_or_premise(claim, message):
        return False
    if _is_copied_from(claim, message):
        return True
    is_plan = is_intention(claim) and _gives_the_user_a_time(citation.quoted_sentences)
    if overlaps(claim, message) and (is_plan or not is_only_asked_about(claim, message)):
        return True
    if overlaps(claim, exchange.question) or _rests_on_a_number_in(claim, exchange.question):
        # An open question lends its words only to a message that provides some part of the claim.
        return exchange.answer is not Answer.OPEN or _shares_a_word_or_number(claim, message)
    if _rests_on_a_number_in(claim, citation.quoted_sentences):
        return True
    return _is_supported_indirectly(claim, citation)


def _gives_the_user_a_time(quote: Passage) -> bool:
    """Catch "Can you book me a table at Alba for tomorrow?", which asks something and also tells of a plan."""
    return quote.has_cue("self") and any("days" in word.values or "weekday" in word.values for word in quote)


def _is_supported_indirectly(claim: Passage, citation: Citation) -> bool:
    """Accept a claim that shares no word with the quote, if the user is speaking about themselves.

    Then it is enough that the topic is the same, or that "always do that" points back to a message that matches.
    """
    quote = citation.quoted_sentences
    if not quote.has_cue("self", "owner", "lasting") or quote.has_cue("one_off"):
        return False
    if all(map(is_bare_question, quote.clauses)):
        return False
    if claim.topics & citation.quoted_clauses.topics and not swaps_in_rival(claim, quote, known=quote):
        return True
    if not quote.has_cue("pointer"):
        return False
    if claim.has_cue("liking") and quote.has_cue("liking") and not quote.has_cue(*NEGATION_CUES):
        if covers(citation.exchange.previous_assistant_message, claim.key_terms):
            return True  # "I love all of those" takes up the assistant's suggestions.
    return coverage(claim.key_terms, citation.exchange.previous_user_message) >= 0.5


def is_intention(passage: Passage) -> bool:
    """Tell whether a text opens like "Plans to" or "I want to", so that what follows is not yet true."""
    for word in passage.content_words[:1]:
        return word.term in ("=want", "=goal") or (word.sense.is_weak and "plans" in word.sense.named_topics)
    return False


def is_question_or_premise(claim: Passage, source: Passage) -> bool:
    """Tell whether a claim is itself a question, or comes only from the "if" of "If I kept bees, would I ...?"."""
    if claim and claim.is_question and not claim.has_cue("lasting"):
        return True
    if claim.has_cue("hypothetical", "condition"):
        return False
    matches = source.find_all_similar(claim.key_terms)
    if not matches:
        return False
    premise_words: set[Word] = set()
    for sentence in source.sentences:
        premise_words.update(_find_unreal_premise(sentence))
    return premise_words.issuperset(matches)


def _find_unreal_premise(sentence: Passage) -> list[Word]:
    """Return the words "I kept bees" of "If I kept bees, would I need a licence?", or none for any other sentence."""
    first_word = sentence.words[0]
    if not (first_word.in_question and first_word.has_cue("hypothetical") and sentence.has_cue("unreal")):
        return []
    premise = []
    for word in sentence.words[1:]:
        if word.follows_pause or word.has_cue("unreal", "wh"):
            break
        premise.append(word)
    return premise


def is_only_asked_about(claim: Passage, message: Passage) -> bool:
    """Catch "Collects wine" against "How do I get wine out of linen?", which only asks about a small part of it."""
    if message.has_cue("lasting", "still"):
        return False
    mentioned_terms = list(filter(message.mentions, claim.key_terms))
    if len(mentioned_terms) * 2 > len(claim.key_terms):
        return False
    matches = set(message.find_all_similar(claim.key_terms))
    sentences = [sentence for sentence in message.sentences if not matches.isdisjoint(sentence)]
    return bool(sentences) and all(map(_only_asks_or_orders, sentences))


def _only_asks_or_orders(sentence: Passage) -> bool:
    """Tell whether a short sentence is a question, or an order such as "Translate this", that has no "my" in it."""
    if len(sentence.clauses) > 2 or sentence.has_cue("owner"):
        return False
    return all(map(is_bare_question, sentence.clauses)) or (is_request(sentence) and sentence.has_cue("pointer"))


def _is_copied_from(claim: Passage, message: Passage) -> bool:
    return bool(claim) and all(map(message.find_exact, claim))


def _shares_a_word_or_number(claim: Passage, reply: Passage) -> bool:
    return coverage(claim.content_words, reply) > 0 or not collect_values(claim).isdisjoint(collect_values(reply))


def _rests_on_a_number_in(claim: Passage, source: Passage) -> bool:
    """Tell whether a claim is little more than a number that the source gives: "Is 34 years old" for "I'm 34"."""
    numbers = [number for number in find_numbers(claim) if number.is_definite]
    if not numbers or select_unknown_numbers(numbers, collect_values(source)):
        return False
    if len(claim.key_terms) <= 1 and _is_number_about_the_user(claim, source):
        return True
    if len(claim.key_terms) > 2:
        return False

    # Otherwise the source must also have what is counted, such as the "hour" of "the 24-hour clock".
    last_number_words = {number.words[-1] for number in numbers}
    units = [word for previous, word in pairwise(claim) if previous in last_number_words and word.is_content]
    return covers(source, units)


def _is_number_about_the_user(claim: Passage, source: Passage) -> bool:
    """Tell whether the source has "I" or "my", or asks nothing while the claim names a topic such as age."""
    if source.has_cue("self", "owner"):
        return True
    return bool(claim.named_topics) and not any(word.in_question for word in source)


def is_reversed(claim: Passage, citation: Citation, known: Passage) -> bool:
    """Tell whether a claim says the opposite of the quote. `known` has every word that the claim may draw on."""
    exchange = citation.exchange
    source = citation.quoted_sentences if overlaps(claim, citation.quoted_sentences) else exchange.message
    return (
        reverses(claim, source)
        or swaps_in_opposite(claim, source, known)
        or _presents_the_past_as_current(claim, exchange.message)
        or _reverses_the_answer(claim, exchange)
    )


def _reverses_the_answer(claim: Passage, exchange: Exchange) -> bool:
    """Catch "Drives" after "Do you drive?" and "No", and "Does not drive" after "Do you drive?" and "Yes"."""
    question = exchange.question
    message = exchange.message
    terms_from_question = message.select_absent(question.select_present(claim.key_terms))
    if not terms_from_question or len(terms_from_question) < len(message.select_present(claim.key_terms)):
        return False
    if exchange.answer is Answer.YES:
        return reverses(claim, question)
    if exchange.answer is not Answer.NO:
        return False

    added_hedges = question.select_absent(claim.words_with_cue("averse", "past"))
    if added_hedges or question.has_cue(*NEGATION_CUES) or claim.has_cue(*NEGATION_CUES, "instead"):
        return False
    # "No, Leeds" denies the question's detail and keeps its verb.
    return not overlaps(claim, message)


def _presents_the_past_as_current(claim: Passage, message: Passage) -> bool:
    """Catch "Lives in Paris" against "I used to live in Paris": the same words and no others, in the present tense."""
    if claim.has_cue("past", "ended", "change", *NEGATION_CUES) or message.has_cue("still", "resumed"):
        return False
    clauses = message.clauses_matching(claim.key_terms).clauses
    if len(clauses) != 1:
        return False
    clause = clauses[0]
    claim_words = [word for word in claim.content_words if not word.has_cue("now")]
    if clause.has_cue("now", "order", "change") or not covers(clause, claim_words):
        return False

    verb = _find_verb_after_used_to(clause)
    if verb is None:
        return False
    if is_unspaced(verb):
        # Chinese has no tenses, so the claim is about the present unless a word such as 过 says otherwise.
        return not claim.has_cue("perfect")
    present_forms = _IRREGULAR_PRESENT_FORMS.get(verb, (f"{verb}s", f"{verb}es", f"{verb[:-1]}ies"))
    return any(word.form.split()[0] in present_forms for word in claim)


def _find_verb_after_used_to(clause: Passage) -> str | None:
    """Return the "live" of a clause that opens like "Well I used to live in Paris", or None for any other clause."""
    words = dropwhile(lambda word: not word.is_content and not word.has_cue("self", "bygone"), clause)
    opening = list(takewhile(lambda word: word.has_cue("self", "bygone"), words))
    if not opening or not opening[-1].has_cue("bygone"):
        return None
    for word in clause:
        if word.start >= opening[-1].end:
            return word.form.split()[0]
    return None
