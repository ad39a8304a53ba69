"""The `readjudicate` decision: keep, extend or remove a fact that is due to be checked, or is disputed."""

from dataclasses import replace

from qcdoc_mem.gates import staleness
from qcdoc_mem.gates.context import LockedContext, Rejection
from qcdoc_mem.gates.evidence import Quote
from qcdoc_mem.gates.review_queue import dispute_review_id
from qcdoc_mem.models.lifecycle import clear_dispute, end_fact
from qcdoc_mem.models.proposal import Readjudication
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Turn

MAX_EXPIRIES = 10
"""How many due facts one proposal may remove."""


def fact_is_available(item: Readjudication, context: LockedContext) -> Rejection | None:
    """The fact must be as the extractor saw it, and no earlier decision may have changed it."""
    return context.check_available(context.extraction.resolve_id(item.id))


def fact_is_due(item: Readjudication, context: LockedContext) -> Rejection | None:
    """A verdict needs no quote, so it is accepted only for a fact that is due or open to settling."""
    if context.get_fact(item.id).id not in context.due_ids:
        return Rejection(Reason.NOT_DUE)
    return None


def expiries_are_within_the_limit(item: Readjudication, context: LockedContext) -> Rejection | None:
    """One proposal may remove only so many due facts."""
    if item.verdict == "remove" and context.expired_count >= MAX_EXPIRIES:
        return Rejection(Reason.TOO_MANY)
    return None


def verdict_loses_no_part(item: Readjudication, context: LockedContext) -> Rejection | None:
    """If words end only a part of a fact about health, it ends only when the rest is stored with it."""
    if item.verdict != "remove":
        return None
    fact = context.get_fact(item.id)
    if context.has_remainder_for_review(fact.id):
        return Rejection(Reason.AWAITING_REVIEW)
    if fact.disputed_at and context.transcript.evidence.is_costly_to_lose(fact):
        words = Quote(Turn("user", fact.disputed_quote, fact.disputed_at), fact.disputed_quote)
        if context.transcript.evidence.leaves_a_part(fact, words, context.remainders_of(fact.id)):
            return Rejection(Reason.NOT_CONTRADICTED, fact.id, review_id=dispute_review_id(fact))
    return None


def apply(item: Readjudication, context: LockedContext) -> None:
    """Make the fact past, or clear any dispute and restart its period of validity. `extend` may also set its length."""
    fact = context.get_fact(item.id)
    if item.verdict == "remove":
        context.expired_count += 1
        context.builder.put_fact(end_fact(fact, fact.disputed_at or context.judged_at), "expire")
    else:
        valid_days = fact.valid_days
        if item.verdict == "extend" and item.valid_days > 0:
            valid_days = min(item.valid_days, staleness.MAX_EXTENDED_DAYS)
        kept = replace(clear_dispute(fact), reviewed_at=context.judged_at, valid_days=valid_days)
        context.builder.put_fact(kept, "readjudicate")
    context.builder.record_outcome("readjudicate", fact.content, fact.id, verdict=item.verdict)
