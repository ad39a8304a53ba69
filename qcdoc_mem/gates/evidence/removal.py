"""Decides whether a quote is a reason to remove a stored fact.

It is if the user asks for the fact to be forgotten, denies or contradicts it, replaces it, or says that it has ended.
`justifies_removal` tries these in order.
"""

from enum import Enum, auto
from itertools import pairwise

from qcdoc_mem.gates.evidence.citation import Answer, Citation, Exchange, has_other_person_as_subject
from qcdoc_mem.gates.evidence.details import has_details_missing_from
from qcdoc_mem.gates.evidence.forgetting import asks_to_forget
from qcdoc_mem.gates.evidence.lexicon import Lexicon
from qcdoc_mem.gates.evidence.names import find_names
from qcdoc_mem.gates.evidence.passage import Passage, Polarity, coverage, covers, overlaps
from qcdoc_mem.gates.evidence.polarity import NEGATION_CUES, has_opposite_polarity, is_negated_in_both, polarity_in
from qcdoc_mem.gates.evidence.replacement import refines, supersedes
from qcdoc_mem.gates.evidence.reversal import reverses, swaps_in_opposite

# The cues of words such as "quit", "moved", "actually" and "used to".
_RETRACTION_CUES = ("ended", "change", "wrong", "past")


class Ending(Enum):
    """How surely the user's words end a stored fact."""

    CLEAR = auto()
    """They end all of it."""
    REFINED = auto()
    """It is still true, and a new fact says all of it and more."""
    DOUBTFUL = auto()
    """They may end it, or they end only a part."""
    NONE = auto()
    """They are plainly about someone else, or they repeat it."""


def justifies_removal(fact: Passage, citation: Citation, replacement: Passage | None, lexicon: Lexicon) -> bool:
    """Tell whether the quote is a reason to remove a fact. `replacement` is the new fact, if there is one."""
    exchange = citation.exchange
    if asks_to_forget(citation) and _is_target_of_forget_request(fact, citation, lexicon):
        return True
    if _is_denied_by_answer(fact, exchange):
        return True

    quote = citation.quoted_sentences
    if exchange.answer is Answer.YES and not overlaps(fact, quote):
        quote += exchange.question  # "Have you left Ghent?" "Yes."
    if not quote.has_word_lists:
        # We cannot see negations or changes in this language, so any connection will do.
        return replacement is not None or overlaps(fact, exchange.message)

    if replacement and refines(fact, replacement):
        return True
    if _is_no_real_change(fact, citation) or _reaffirms(fact, quote):
        return False
    if _contradicts(fact, quote) or (replacement and reverses(fact, replacement)):
        return True
    if _only_adds_something(citation.quoted_clauses):
        return False
    if replacement and supersedes(fact, replacement, quote, exchange.message, lexicon):
        return True
    return _retracts(fact, quote, exchange, lexicon)


def _is_target_of_forget_request(fact: Passage, citation: Citation, lexicon: Lexicon) -> bool:
    """Given that the quote asks to forget something, tell whether that may be this fact."""
    request = citation.quoted_sentences
    if overlaps(fact, request) or request.named_topics & fact.topics or coverage(fact.content_words, request) >= 0.5:
        return True
    if request.named_topics:
        # No list contains every illness or employer, so a fact on no known topic may be on the one that is named.
        return not fact.topics
    if request.topics & fact.topics:
        return True
    if request.key_terms or request.topics:
        return request.has_cue("memory") and _may_refer_to(fact, request, lexicon)
    # "Forget that" and "forget everything" name nothing, but the rest of the message may.
    message = citation.exchange.message
    return request.has_cue("everything") or not message.named_topics or _is_about(fact, message)


def _is_denied_by_answer(fact: Passage, exchange: Exchange) -> bool:
    """Catch "No" after "Do you still live in Ghent?", for "Lives in Ghent"."""
    return exchange.answer is Answer.NO and overlaps(fact, exchange.question) and not fact.has_cue(*NEGATION_CUES)


def _is_no_real_change(fact: Passage, citation: Citation) -> bool:
    """Tell whether the quote is an exception, a supposition, a question, or news of someone else."""
    quote = citation.quoted_sentences
    clauses = citation.quoted_clauses
    if _is_temporary(quote) or _is_hypothetical(clauses):
        return True
    if quote.is_question and not quote.has_cue("ended", "change", "now", "lasting"):
        return True
    return _is_news_of_someone_else(fact, clauses)


def _is_temporary(quote: Passage) -> bool:
    """Catch "I'm in Oslo this week" and "Skip the linter just for this ticket"."""
    if quote.has_cue("lasting"):
        return False
    return quote.has_cue("exception") or (quote.has_cue("one_off") and not quote.has_cue("ended", "change"))


def _is_hypothetical(clauses: Passage) -> bool:
    """Tell "What if I quit" and "I nearly stopped" from "I quit, and might try rowing", by which word comes first."""
    words = clauses.words_with_cue("hypothetical", "ended")
    return bool(words) and words[0].has_cue("hypothetical")


def _is_news_of_someone_else(fact: Passage, quoted_clauses: Passage) -> bool:
    """Catch "My sister moved to Oslo", unless the fact is about that person too."""
    clauses = [clause for clause in quoted_clauses.clauses if clause.key_terms]
    if not clauses or not has_other_person_as_subject(clauses[0]):
        return False
    if any(clause.has_cue("self") for clause in clauses[1:]):
        return False
    if not fact.has_cue("person"):
        return True
    people = clauses[0].words_with_cue("person")
    return not any(map(fact.mentions, people)) and not overlaps(fact, quoted_clauses)


def _reaffirms(fact: Passage, quote: Passage) -> bool:
    """Tell whether the quote repeats the fact, whatever else it ends: "I still live in Ghent but I quit my job"."""
    clauses = quote.clauses_matching(fact.key_terms)
    if not covers(clauses, fact.key_terms) or has_details_missing_from(fact, clauses):
        return False
    for word in fact.key_terms:
        if polarity_in(word, fact) is not polarity_in(word, clauses):
            return False
    if reverses(fact, clauses):
        return False
    if clauses.has_cue("still"):
        return True
    # Without "still", any word of change or denial that the fact itself does not have may be meant for the fact.
    words_of_change = quote.words_with_cue(*_RETRACTION_CUES, *NEGATION_CUES)
    return all(map(fact.find_exact, words_of_change)) and not quote.has_cue("now")


def _contradicts(fact: Passage, quote: Passage) -> bool:
    """Tell whether the quote says the opposite of the fact, or flips the polarity of half of its key terms."""
    if reverses(fact, quote) or swaps_in_opposite(fact, quote, known=quote):
        return True
    flipped_count = 0
    for word in fact.key_terms:
        if is_negated_in_both(word, fact, quote):
            return False
        if has_opposite_polarity(word, fact, quote):
            flipped_count += 1
    return flipped_count > 0 and flipped_count * 2 >= len(fact.key_terms)


def _only_adds_something(clauses: Passage) -> bool:
    """Tell "I also play the cello" from "I've also given up the oboe"."""
    return clauses.has_cue("additive") and not clauses.has_cue("ended", "change")


def _retracts(fact: Passage, quote: Passage, exchange: Exchange, lexicon: Lexicon) -> bool:
    """Tell whether the quote says that the fact is not true any more, without directly contradicting it."""
    if quote.has_cue(*_RETRACTION_CUES):
        return _is_target_of_retraction(fact, quote, exchange, lexicon)
    if quote.has_cue(*NEGATION_CUES):
        return _denies_part_of(fact, quote)
    # Without any such word, only "I'm on days now" or a new dislike can end a fact.
    is_new_dislike = quote.has_cue("averse") and quote.has_cue("self") and not fact.has_cue("averse")
    if not quote.has_cue("now") and not is_new_dislike:
        return False
    return not fact.topics & lexicon.many_valued_topics and _is_about(fact, quote)


def _denies_part_of(fact: Passage, quote: Passage) -> bool:
    """Tell whether the quote negates a word or the topic of a fact: "I have no pets" for "Has a dog"."""
    if fact.has_cue(*NEGATION_CUES):
        return False
    denied = Passage(word for word in quote if word.polarity is not Polarity.AFFIRMED and not word.has_cue("unchanged"))
    return overlaps(fact, denied) or bool(denied.named_topics & fact.topics)


def _is_target_of_retraction(fact: Passage, quote: Passage, exchange: Exchange, lexicon: Lexicon) -> bool:
    """Given that the quote says that something has ended, changed or was wrong, tell whether that may be this fact."""
    if _is_about(fact, quote):
        return True
    if (_user_ends_something(quote) or _ends_something_for_good(quote)) and _may_refer_to(fact, quote, lexicon):
        return True
    if quote.key_terms and not quote.has_cue("pointer"):
        return overlaps(fact, exchange.message) and not quote.topics
    # "That's no longer true" takes its subject from the text around it.
    previous_messages = exchange.previous_assistant_message + exchange.previous_user_message
    return _is_about(fact, exchange.message) or overlaps(fact, previous_messages)


def _user_ends_something(quote: Passage) -> bool:
    """Tell "I quit" and "Gave it up" from "The build stopped"."""
    for clause in quote.clauses:
        if not clause.has_cue("ended"):
            continue
        if clause.has_cue("self", "owner") or clause.words[0].has_cue("ended", "pointer", "subject"):
            return True
    return False


def _ends_something_for_good(quote: Passage) -> bool:
    """Tell whether a sentence ends something lasting or the user's, whatever its subject: "The show ended for good"."""
    return quote.has_cue("ended") and quote.has_cue("self", "owner", "lasting")


def _may_refer_to(fact: Passage, quote: Passage, lexicon: Lexicon) -> bool:
    """Give a quote that has no word of the fact the benefit of the doubt, unless it is clearly about something else.

    "I've hung up my oars" may refer to "Rows in a veterans' eight". A fact about health never gets this benefit.
    """
    is_on_another_topic = quote.topics and (fact.topics or quote.named_topics)
    if is_on_another_topic or find_names(quote):
        return False
    return not fact.topics & lexicon.protected_topics and not _uses_verb_for_another_object(fact, quote)


def _uses_verb_for_another_object(fact: Passage, quote: Passage) -> bool:
    """Catch "I no longer keep hens" for "Keeps geese". A fact's first content word is taken to be its verb."""
    if not fact.content_words:
        return False
    verb_uses = quote.find_exact(fact.content_words[0])
    for word, next_word in pairwise(quote.content_words):
        if word in verb_uses and next_word.is_key_term and word.clause_index == next_word.clause_index:
            return True
    return False


def _is_about(fact: Passage, source: Passage) -> bool:
    """Tell whether a text shares a key term with a fact, or shares a topic without naming another thing in it."""
    if overlaps(fact, source):
        return True
    if not fact.topics & source.topics:
        return False
    if source.has_cue("change", "now"):
        return True
    names_a_rival = _collect_rival_groups(fact) & _collect_rival_groups(source)
    return not names_a_rival and not _uses_verb_for_another_object(fact, source)


def _collect_rival_groups(passage: Passage) -> set[str]:
    groups: set[str] = set()
    for word in passage.content_words:
        groups |= word.sense.rival_groups
    return groups
