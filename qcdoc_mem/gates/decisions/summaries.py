"""The `summaries` decision: rewrite one of a scope's six summary sections."""

from qcdoc_mem.gates.context import LockedContext, Rejection
from qcdoc_mem.gates.evidence import remove_sentences_stating
from qcdoc_mem.models.lifecycle import find_unsettled_texts
from qcdoc_mem.models.proposal import SummaryEdit
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Summary, summary_text

_NOT_MEMORY_REASONS = (Reason.NOT_ABOUT_USER, Reason.NOT_DURABLE, Reason.PERMISSION)
"""A fact that was rejected for one of these reasons must not get into a summary instead."""


def section_is_available(edit: SummaryEdit, context: LockedContext) -> Rejection | None:
    """The section must be readable, be as the extractor saw it, and not be rewritten by an earlier decision."""
    if context.builder.changes_summary(edit.section):
        return Rejection(Reason.CONFLICT)
    if not context.write.snapshot.summaries_readable:
        return Rejection(Reason.BROKEN_FILE)
    if _stored_summary(edit, context) != context.extraction.snapshot.summaries.get(edit.section):
        return Rejection(Reason.CHANGED_MEANWHILE)
    return None


def text_is_new(edit: SummaryEdit, context: LockedContext) -> Rejection | None:
    """The text must differ from the stored summary."""
    stored = _stored_summary(edit, context)
    if stored and stored.text == edit.text:
        return Rejection(Reason.DUPLICATE)
    return None


def quote_is_not_older_than_the_summary(edit: SummaryEdit, context: LockedContext) -> Rejection | None:
    """An older conversation never rewrites a newer summary."""
    stored = _stored_summary(edit, context)
    if stored is None or stored.updated_at is None:
        return None
    quote = context.transcript.get_quote(edit.quote)
    if quote.turn.may_be_copy:
        return Rejection(Reason.OLDER_THAN_STORED)
    return context.check_not_older(quote, stored.updated_at)


def text_was_not_deleted_since(edit: SummaryEdit, context: LockedContext) -> Rejection | None:
    """An old message must not bring back, in a summary, a fact that someone has since deleted or reworded."""
    if context.was_deleted_since(edit.text, context.transcript.get_quote(edit.quote)):
        return Rejection(Reason.OLDER_THAN_STORED)
    return None


def conversation_supports_the_text(edit: SummaryEdit, context: LockedContext) -> Rejection | None:
    """The user's messages must support whatever the text adds to memory.

    The text must also not state a fact that this proposal removes, or one that it rejected as not being memory.
    """
    known_texts = [summary.text for summary in context.write.snapshot.summaries.values()]
    known_texts += [fact.content for fact in context.builder.current_facts()]
    refused_texts = []
    for addition, rejection in context.rejected_additions:
        if rejection.reason in _NOT_MEMORY_REASONS:
            refused_texts.append(addition.content)
    refused_texts += context.builder.outdated_texts()

    quote = context.transcript.get_quote(edit.quote)
    if reason := context.transcript.evidence.check_summary(edit.text, quote, known_texts, refused_texts):
        return Rejection(reason)
    return None


def summary_needs_no_review(edit: SummaryEdit, context: LockedContext) -> Rejection | None:
    """If the team reviews everything that a model writes, the summary goes to the review queue."""
    if not context.policy.needs_review(None):
        return None
    said_at = context.transcript.get_quote(edit.quote).turn.at
    review_id = context.builder.review_queue.add_summary(edit.section, Summary(edit.text, said_at))
    if review_id is None:
        return Rejection(Reason.CAPACITY)
    return Rejection(Reason.AWAITING_REVIEW, review_id=review_id)


def text_has_more_than_withheld_sentences(edit: SummaryEdit, context: LockedContext) -> Rejection | None:
    """Some sentences are left out of a summary, and what remains must still be a change."""
    stored = _stored_summary(edit, context)
    unchanged_texts = ("", summary_text(stored))
    if context.builder.review_queue.without_unapproved_facts(edit.text) in unchanged_texts:
        return Rejection(Reason.AWAITING_REVIEW)
    if _storable_text(edit, context) in unchanged_texts:
        return Rejection(Reason.NOT_DURABLE)
    return None


def apply(edit: SummaryEdit, context: LockedContext) -> None:
    """Store the summary, dated by the message that it quotes."""
    text = _storable_text(edit, context)
    said_at = context.transcript.get_quote(edit.quote).turn.at
    context.builder.set_summary(edit.section, Summary(text, said_at))
    context.builder.record_outcome("summaries", text, edit.section)


def _storable_text(edit: SummaryEdit, context: LockedContext) -> str:
    """Return a summary without the sentences that state a fact which awaits approval, is disputed or has an end.

    A summary has no dates, so it would go on stating such a fact after the fact itself had become past.
    """
    said_at = context.transcript.get_quote(edit.quote).turn.at
    unsettled_texts = find_unsettled_texts(context.builder.all_facts(), said_at)
    text = context.builder.review_queue.without_unapproved_facts(edit.text)
    return remove_sentences_stating(text, unsettled_texts, context.policy.lexicon)


def _stored_summary(edit: SummaryEdit, context: LockedContext) -> Summary | None:
    return context.write.snapshot.summaries.get(edit.section)
