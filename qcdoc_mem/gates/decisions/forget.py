"""Following the user's request to forget something. What is forgotten is never past: it is hidden, and later erased."""

from itertools import pairwise

from qcdoc_mem.gates.context import MAX_QUOTE_CHARS, LockedContext, Rejection
from qcdoc_mem.gates.decisions.endings import MAX_ENDINGS
from qcdoc_mem.gates.evidence import Quote
from qcdoc_mem.gates.evidence.parser import parse_passage
from qcdoc_mem.gates.evidence.passage import Passage, Word, coverage, covers
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact
from qcdoc_mem.models.subjects import names_subject, subject_key
from qcdoc_mem.text.words import split_sentences

_MOST = 0.5


def apply(fact: Fact, request: Quote, context: LockedContext) -> Rejection | None:
    """Forget a fact that a removal names, if the request may be about it. Return the reason if it stays."""
    if not context.transcript.evidence.is_target_of_request(fact.content, request):
        return Rejection(Reason.NOT_CONTRADICTED)
    if context.ending_count >= MAX_ENDINGS:
        return Rejection(Reason.TOO_MANY)
    context.ending_count += 1
    context.builder.remove_fact(fact, "forget")
    context.builder.record_outcome("remove", fact.content, fact.id)
    return None


def forget_unnamed_records(context: LockedContext) -> None:
    """Forget the pending facts, past facts and answers that the user plainly asks to have forgotten.

    An extractor sees few of these or none, so it cannot be relied on to propose their removal.
    """
    builder = context.builder
    requests = _find_requests_to_forget(context)
    if not requests:
        return
    for item in builder.review_queue:
        if item.fact is None or item.edits:
            continue
        if _is_asked_to_be_forgotten(item.fact, requests, context) or _is_named_answer(item.fact, requests, context):
            builder.forget_pending_item(item)

    analyzer = context.policy.analyzer
    request_terms = set(analyzer.content_terms("\n".join(request.text for request in requests)))
    for fact in builder.all_facts():
        if builder.is_current(fact) or request_terms.isdisjoint(analyzer.index_terms(_describe(fact))):
            continue
        if _is_named_answer(fact, requests, context) or _is_named_record(fact, requests, context):
            builder.remove_fact(fact, "forget")
            builder.record_outcome("remove", fact.content, fact.id)


def _find_requests_to_forget(context: LockedContext) -> list[Quote]:
    requests = []
    for turn in context.extraction.turns:
        if turn.role != "user" or len(turn.text) > MAX_QUOTE_CHARS:
            continue
        quote = Quote(turn, turn.text)
        if context.transcript.evidence.asks_to_forget(quote):
            requests.append(quote)
    return requests


def _is_asked_to_be_forgotten(fact: Fact, requests: list[Quote], context: LockedContext) -> bool:
    evidence = context.transcript.evidence
    for request in requests:
        if request.turn.at < fact.created_at or not evidence.is_target_of_request(fact.content, request):
            continue
        # No extractor has confirmed the request, so a remark that only sounds like one must not count.
        if evidence.plainly_asks_to_forget(fact.content, request.turn):
            return True
    return False


def _is_named_record(fact: Fact, requests: list[Quote], context: LockedContext) -> bool:
    """Tell whether a plain request names a past fact or an answer, and does not only share a word with it.

    The record must have every key term of the request, or the user must state most of a past fact of their own.
    """
    record = parse_passage(_describe(fact), context.policy.lexicon)
    for request in requests:
        if not _is_asked_to_be_forgotten(fact, [request], context):
            continue
        is_speakers_own = subject_key(fact.subject) in ("", subject_key(request.turn.name))
        if not is_speakers_own and not names_subject(request.text, fact.subject or ""):
            continue
        for sentence in _parse_request(request, context):
            if sentence.key_terms and covers(record, sentence.key_terms):
                return True
            source = sentence if sentence.key_terms else parse_passage(request.text, context.policy.lexicon)
            if is_speakers_own and source.has_cue("self") and coverage(record.key_terms, source) > _MOST:
                return True
    return False


def _is_named_answer(fact: Fact, requests: list[Quote], context: LockedContext) -> bool:
    """Tell whether a request names an answer as the assistant's, as in "Forget the restaurants you recommended"."""
    if not fact.is_answer:
        return False
    answer = parse_passage(fact.content, context.policy.lexicon)
    for request in requests:
        if request.turn.at < fact.created_at:
            continue
        for sentence in _parse_request(request, context):
            verbs = _find_verbs_of_assistant(sentence)
            named_words = [word for word in sentence.key_terms if word not in verbs]
            if verbs and named_words and covers(answer, named_words):
                return True
    return False


def _find_verbs_of_assistant(sentence: Passage) -> list[Word]:
    """Return the "recommended" of "you recommended", but not the "forget" of "Can you forget"."""
    verbs = []
    for word, next_word in pairwise(sentence.words):
        if word.has_cue("addressee") and not next_word.has_cue("forget", "erase"):
            verbs.append(next_word)
    return verbs


def _parse_request(request: Quote, context: LockedContext) -> list[Passage]:
    """Return the sentences of a message that ask for something to be forgotten."""
    sentences = []
    for sentence in split_sentences(request.text):
        if context.transcript.evidence.asks_to_forget(Quote(request.turn, sentence)):
            sentences.append(parse_passage(sentence, context.policy.lexicon))
    return sentences


def _describe(fact: Fact) -> str:
    return f"{fact.subject or ''}\n{fact.content}"
