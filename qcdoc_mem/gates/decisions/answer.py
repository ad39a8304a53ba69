"""An addition in the category `answer`: store specifics that the assistant gave.

An answer rests on the assistant's words, so it never changes a fact about the user. Its `replaces` is ignored.
"""

from dataclasses import replace

from qcdoc_mem.gates.context import MAX_QUOTE_CHARS, GateContext, LockedContext, Rejection
from qcdoc_mem.gates.decisions.add import queue_for_review
from qcdoc_mem.gates.evidence import Quote
from qcdoc_mem.models.proposal import Answer
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import ANSWER_CATEGORY, Fact
from qcdoc_mem.text.words import fold, shorten

MAX_ANSWERS = 5
"""How many answers one conversation may leave on one day."""

_PREFIX_CHARS = 3


def answers_are_wanted(answer: Answer, context: GateContext) -> Rejection | None:
    """With `remember_answers` off, nothing that the assistant said is stored."""
    if not context.policy.extracts_answers:
        return Rejection(Reason.NOT_ABOUT_USER)
    return None


def assistant_said_it(answer: Answer, context: GateContext) -> Rejection | None:
    """The quote must be in one of the assistant's messages, and its replies must have the answer's specifics.

    What a coding agent says in a session is about one repository, and must not reach the others.
    """
    evidence = context.transcript.evidence
    quote = evidence.find_assistant_quote(answer.quote)
    if quote is None or quote.turn.is_context:
        is_erased = context.transcript.erasure_filter.contains_erased_words(answer.quote)
        return Rejection(Reason.ERASED if is_erased else Reason.QUOTE_NOT_FOUND)
    if any(turn.repository is not None for turn in context.extraction.turns):
        return Rejection(Reason.NOT_ABOUT_USER)
    if context.transcript.erasure_filter.remove_erased_sentences(answer.content) != answer.content:
        return Rejection(Reason.ERASED)
    if reason := evidence.check_answer(answer.content, quote):
        return Rejection(reason)
    return None


def answer_is_not_a_duplicate(answer: Answer, context: LockedContext) -> Rejection | None:
    """An answer that is already stored is not stored again."""
    if duplicate_id := context.builder.find_duplicate(_build_answer(answer, context)):
        context.builder.record_quote(duplicate_id, _get_quote(answer, context))
        return Rejection(Reason.DUPLICATE, fact_id=duplicate_id)
    return None


def answer_is_not_an_echo(answer: Answer, context: LockedContext) -> Rejection | None:
    """A reply that only repeats what the assistant was given from memory is no new answer.

    It would be a second copy, with a later date, and would outlive the deletion of the first.
    """
    analyzer = context.policy.analyzer
    all_terms = set(analyzer.content_terms(answer.content))
    terms = all_terms & set(analyzer.content_terms(_get_quote(answer, context).turn.text))
    for turn in context.extraction.turns:
        if turn.role == "user":
            terms -= set(analyzer.content_terms(turn.text))
    if not terms:
        return None
    prefix = max(sorted(terms), key=len)[:_PREFIX_CHARS]
    for stored in context.write.snapshot.all_facts():
        # The substring test is much faster than finding a text's terms.
        if prefix not in fold(stored.content):
            continue
        stored_terms = set(analyzer.content_terms(stored.content))
        # A reply may recommend a book that the user owns, without saying that they own it.
        if terms <= stored_terms and (stored.is_answer or stored_terms - {"user"} <= all_terms):
            return Rejection(Reason.DUPLICATE, fact_id=stored.id)
    return None


def answer_was_not_deleted_since(answer: Answer, context: LockedContext) -> Rejection | None:
    """An old reply must not bring back an answer or a fact that someone has since deleted."""
    if context.was_deleted_since(answer.content, _get_quote(answer, context)):
        return Rejection(Reason.OLDER_THAN_STORED)
    return None


def answers_are_within_the_limit(answer: Answer, context: LockedContext) -> Rejection | None:
    """A conversation may leave only a few answers, however many batches it is read in."""
    count = context.answer_count
    thread_id = context.extraction.thread_id
    day = _get_quote(answer, context).turn.at.date()
    if thread_id is not None:
        for stored in context.write.snapshot.answers.values():
            if stored.thread_id == thread_id and stored.created_at.date() == day:
                count += 1
    if count >= MAX_ANSWERS:
        return Rejection(Reason.TOO_MANY)
    return None


def answer_needs_no_review(answer: Answer, context: LockedContext) -> Rejection | None:
    """If the team reviews answers, or everything, the answer goes to the review queue."""
    if not context.policy.needs_review(ANSWER_CATEGORY):
        return None
    context.answer_count += 1
    record = replace(_build_answer(answer, context), id=context.write.new_id())
    return queue_for_review(record, _get_quote(answer, context), context)


def apply(answer: Answer, context: LockedContext) -> None:
    """Store the answer."""
    record = replace(_build_answer(answer, context), id=context.write.new_id())
    context.answer_count += 1
    context.builder.put_fact(record, "add")
    context.builder.record_quote(record.id, _get_quote(answer, context))
    context.builder.record_outcome("add", record.content, record.id)


def _get_quote(answer: Answer, context: LockedContext) -> Quote:
    quote = context.transcript.evidence.find_assistant_quote(answer.quote)
    if quote is None:
        raise LookupError("a gate that uses the quote is listed before assistant_said_it")
    return quote


def _build_answer(answer: Answer, context: LockedContext) -> Fact:
    quote = _get_quote(answer, context)
    return Fact(
        id="",
        content=answer.content,
        category=ANSWER_CATEGORY,
        confidence=answer.confidence,
        created_at=quote.turn.at,
        updated_at=quote.turn.at,
        source="conversation",
        quote=shorten(quote.text, MAX_QUOTE_CHARS),
        thread_id=context.extraction.thread_id,
        message_id=quote.turn.id,
        is_answer=True,
    )
