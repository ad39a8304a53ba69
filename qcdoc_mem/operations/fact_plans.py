"""The planners for saving, editing and deleting one fact at a caller's direct request, with no extraction."""

from dataclasses import replace
from datetime import UTC, datetime

from qcdoc_mem.errors import MAX_SHOWN_NAME_CHARS, InvalidRequestError
from qcdoc_mem.gates.plan_builder import PlanBuilder, WriteContext
from qcdoc_mem.gates.secrets.redaction import resolve_redacted_edit
from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.fact_texts import fact_texts
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact, reword_fact


def plan_save(
    context: WriteContext, content: str, category: str, confidence: float, at: datetime, *, by_model: bool = False
) -> Plan:
    """Plan to save a fact. A model's fact goes to the review queue instead, if its category needs review.

    The first outcome has the new fact's id, or the stored fact's if it is a duplicate. Any others are evictions.
    """
    said_at = at.astimezone(UTC)
    fact = Fact("", content, category, confidence, created_at=said_at, updated_at=said_at)
    refuse_secrets(context, *fact_texts(fact))
    builder = PlanBuilder(context)
    if duplicate_id := builder.find_duplicate(fact):
        builder.record_outcome("add", content, duplicate_id, Reason.DUPLICATE)
        return builder.build()

    fact = replace(fact, id=context.new_id())
    if by_model and context.policy.needs_review(category):
        return _plan_review(builder, fact, edits=False)
    builder.put_fact(fact, "add")
    builder.record_outcome("add", content, fact.id)
    builder.evict_over_capacity({fact.id})
    return builder.build()


def plan_edit(
    context: WriteContext,
    fact_id: str,
    content: str | None,
    category: str | None,
    confidence: float | None,
    *,
    by_model: bool = False,
) -> Plan:
    """Plan to change those of a fact's fields that are not None.

    A model's edit goes to the review queue instead, if either the old or the new category needs review.
    """
    stored = _get_fact(context, fact_id)
    content = resolve_redacted_edit(stored.content, content, context.policy.redact)
    edited = edit_fact(stored, content=content, category=category, confidence=confidence)
    refuse_secrets(context, *fact_texts(edited, changed_from=stored))
    builder = PlanBuilder(context)
    if edited.content != stored.content:
        if duplicate_id := builder.find_duplicate(edited):
            raise InvalidRequestError(f"{duplicate_id} already says this; delete {fact_id} instead")

    needs_review = context.policy.needs_review(stored.category) or context.policy.needs_review(edited.category)
    if by_model and needs_review:
        return _plan_review(builder, edited, edits=True)
    builder.put_fact(replace(edited, updated_at=context.now), "edit")
    return builder.build()


def plan_delete(context: WriteContext, fact_id: str) -> Plan:
    """Plan to delete a fact, along with the summary sentences that state it."""
    builder = PlanBuilder(context)
    builder.remove_fact(_get_fact(context, fact_id), "delete")
    return builder.build()


def refuse_secrets(context: WriteContext, *texts: str) -> None:
    """Raise InvalidRequestError, naming the kind of secret, if one of the texts contains a secret."""
    if kind := context.policy.find_secret(*texts):
        raise InvalidRequestError(f"not saved: the text contains a secret ({kind}); leave that part out")


def edit_fact(
    fact: Fact, *, content: str | None = None, category: str | None = None, confidence: float | None = None
) -> Fact:
    """Return a fact with some fields changed. The caller sets `updated_at` when it stores the result.

    Unless new text is given, the fact keeps the date on which it was stated, so the edit does not make it look newer.
    """
    if category is not None:
        fact = replace(fact, category=category)
    if confidence is not None:
        fact = replace(fact, confidence=confidence)
    if content is None:
        return replace(fact, stated_at=fact.stated_at or fact.updated_at)
    if content == fact.content:
        return replace(fact, stated_at=None)
    return reword_fact(fact, content)


def _plan_review(builder: PlanBuilder, fact: Fact, *, edits: bool) -> Plan:
    """Plan to put a fact in the review queue. If the same fact already waits there, the outcome names that one."""
    review_id = builder.review_queue.add_fact(fact, edits=edits)
    pending_fact = None if review_id is None else builder.review_queue.find_fact(review_id)
    if pending_fact is None:
        raise InvalidRequestError("not saved: too many changes already wait for a person's review")
    builder.record_outcome("add", fact.content, pending_fact.id, Reason.AWAITING_REVIEW, review_id=review_id)
    return builder.build()


def _get_fact(context: WriteContext, fact_id: str) -> Fact:
    fact = context.snapshot.find_fact(fact_id)
    if fact is None:
        shown_id = context.policy.redact(fact_id)[:MAX_SHOWN_NAME_CHARS]
        raise InvalidRequestError(f"this user and agent have no fact with the id {shown_id!r}")
    return fact
