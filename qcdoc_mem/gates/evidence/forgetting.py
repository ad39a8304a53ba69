"""Recognises a request to take something out of memory, such as "Please forget my address".

The same verbs have many other uses. "Don't forget my allergy", "I always forget my keys" and "Delete the second
paragraph" are not such requests.
"""

from qcdoc_mem.gates.evidence.citation import Answer, Citation
from qcdoc_mem.gates.evidence.lexicon import Lexicon
from qcdoc_mem.gates.evidence.names import find_names
from qcdoc_mem.gates.evidence.passage import Passage, Word, any_has_cue, coverage, overlaps


def asks_to_forget(citation: Citation) -> bool:
    """Tell whether the quoted sentences ask for something to be taken out of memory."""
    quote = citation.quoted_sentences
    for clause in quote.clauses:
        for index, verb in enumerate(clause.words):
            if not verb.has_cue("forget", "erase", "discard", "retain"):
                continue
            before = Passage(clause.words[:index])
            after = Passage(clause.words[index + 1 :])
            if _is_order_to_forget(before, verb):
                return True
            if _is_order_to_erase(before, verb) and _erases_from_memory(before, verb, after, citation):
                return True
            if _is_order_not_to_keep(before, verb):
                return quote.has_cue("memory", "pointer")
    return quote.has_cue("unremember")


def _is_addressed_to_assistant(before_verb: Passage) -> bool:
    """Tell "Forget ..." and "I want you to forget ..." from "I forget ..."."""
    return before_verb.has_cue("addressee") or not before_verb.has_cue("self")


def _is_order_to_forget(before: Passage, verb: Word) -> bool:
    """Tell "Please forget ..." from "Don't forget ..." and from the complaint "How could you forget that?"."""
    if not verb.has_cue("forget") or before.has_cue("negation"):
        return False
    is_complaint = before.has_cue("addressee") and before.has_cue("complaint")
    return _is_addressed_to_assistant(before) and not is_complaint


def _is_order_to_erase(before: Passage, verb: Word) -> bool:
    """Accept a verb such as "delete". One such as "lose" counts only as an order, unlike in "I want to lose weight"."""
    if before.has_cue("negation"):
        return False
    if verb.has_cue("erase"):
        return True
    return verb.has_cue("discard") and not before.has_cue("self") and not before.key_terms


def _erases_from_memory(before: Passage, verb: Word, after: Passage, citation: Citation) -> bool:
    """Tell "Erase that from your memory" from "Delete the branch"."""
    # A verb such as "take" is so common that only its own object can show what is meant.
    context = after if verb.has_cue("discard") else citation.quoted_sentences
    if context.has_cue("memory"):
        return True
    # The message may mention memory elsewhere: "I shouldn't have told you my pay. Wipe that figure."
    opens_clause = len(before.words) <= 1
    return opens_clause and citation.exchange.message.has_cue("memory") and after.has_cue("pointer", "owner")


def _is_order_not_to_keep(before: Passage, verb: Word) -> bool:
    """Tell "Don't store ..." from "I don't remember ..."."""
    return verb.has_cue("retain") and before.has_cue("negation") and _is_addressed_to_assistant(before)


def plainly_asks_to_forget(fact: Passage, citation: Citation) -> bool:
    """Tell whether one sentence asks to forget a fact so plainly that no extractor needs to confirm it.

    Either it names most of the fact or names it as the user's own, unlike "Forget the walnuts, use pecans". Or it names
    nothing, as in "Erase that from your memory", and its message states the fact.
    """
    if not asks_to_forget(citation):
        return False
    sentence = citation.quoted_sentences
    if overlaps(fact, sentence):
        opens_with_forget = any_has_cue(sentence.content_words[:1], "forget")
        names_most_of_fact = len(fact.key_terms) > 1 and coverage(fact.key_terms, sentence) > 0.5
        return sentence.has_cue("self", "owner", "memory") or (opens_with_forget and names_most_of_fact)
    if sentence.words[0].has_cue("addressee"):
        return False  # "You forget that every time."
    for word in sentence.key_terms:
        if not word.has_cue("forget", "erase", "memory", "wrong"):
            return False
    return coverage(fact.key_terms, citation.exchange.message) > 0.5


def is_target_of_request(fact: Passage, citation: Citation, lexicon: Lexicon) -> bool:
    """Given that the quote asks to forget something, tell whether that may be this fact."""
    request = citation.quoted_sentences
    exchange = citation.exchange
    if overlaps(fact, request) or request.named_topics & fact.topics or coverage(fact.content_words, request) >= 0.5:
        return True
    if overlaps(fact, exchange.question) and exchange.answer is Answer.NO:
        return True
    if request.has_cue("ended", "change", "wrong", "past"):
        # "Forget it, that's out of date" takes its subject from the text around it.
        around = exchange.previous_user_message + exchange.previous_assistant_message + exchange.message
        if overlaps(fact, around) or request.topics & fact.topics or _may_refer_to(fact, request, lexicon):
            return True
    if request.named_topics:
        # No list contains every illness or employer, so a fact on no known topic may be on the one that is named.
        return not fact.topics
    if request.topics & fact.topics:
        return True
    if request.key_terms or request.topics:
        return request.has_cue("memory") and _may_refer_to(fact, request, lexicon)
    # "Forget that" and "forget everything" name nothing, but the rest of the message may.
    message = exchange.message
    if request.has_cue("everything") or not message.named_topics:
        return True
    return overlaps(fact, message) or bool(fact.topics & message.topics)


def _may_refer_to(fact: Passage, request: Passage, lexicon: Lexicon) -> bool:
    """Give a request that has no word of the fact the benefit of the doubt, unless it is clearly about something else.

    A fact about health never gets this benefit.
    """
    is_on_another_topic = request.topics and (fact.topics or request.named_topics)
    return not (is_on_another_topic or find_names(request) or fact.topics & lexicon.protected_topics)
