"""The planners for saving, editing and deleting one fact at a caller's direct request, with no extraction."""

from dataclasses import replace
from datetime import datetime

from qcdoc_mem.errors import MAX_SHOWN_NAME_CHARS, InvalidRequestError
from qcdoc_mem.gates.plan_builder import PlanBuilder, WriteContext
from qcdoc_mem.gates.secrets.redaction import Redactor, resolve_redacted_edit
from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.fact_details import NO_DETAILS, FactDetails, apply_details, details_changed
from qcdoc_mem.models.fact_texts import fact_texts
from qcdoc_mem.models.lifecycle import clear_dispute
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact, check_category, reword_fact
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.operations.repeated_saves import find_repeated_fact, is_same_fact, repeat_fact


def plan_save(
    context: WriteContext,
    content: str,
    category: str,
    confidence: float,
    at: datetime,
    details: FactDetails = NO_DETAILS,
    *,
    by_model: bool = False,
) -> Plan:
    """Plan to save a fact. A model's fact goes to the review queue instead, if its category needs review.

    The first outcome has the new fact's id, or the stored fact's if it is a duplicate. Any others are evictions.
    """
    fact = Fact("", content, category, confidence, created_at=at, updated_at=at)
    fact = apply_details(fact, details, context.now.date())
    refuse_secrets(context, *fact_texts(fact))
    builder = PlanBuilder(context)
    if stored := find_repeated_fact(fact, builder.find_same_words(fact), context.now):
        return _plan_repeat(context, stored, fact, by_model=by_model)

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
    details: FactDetails = NO_DETAILS,
    *,
    by_model: bool = False,
    confirms: bool = False,
) -> Plan:
    """Plan to change those fields of a current fact, a past fact or an answer that are not None.

    New text or a new end settles a dispute, and so does `confirms`, which says that the fact is still true. A model's
    edit goes to the review queue instead, if either the old or the new category needs review.
    """
    stored = get_fact(context.snapshot, fact_id, context.policy.redact)
    content = resolve_redacted_edit(stored.content, content, context.policy.redact)
    subject = resolve_redacted_edit(stored.subject or "", details.subject, context.policy.redact)
    edited = edit_fact(stored, content=content, category=category, confidence=confidence)
    edited = apply_details(edited, replace(details, subject=subject), context.now.date())
    _check_edit(context, stored, edited)

    has_new_end = (edited.valid_until, edited.ended_at) != (stored.valid_until, stored.ended_at)
    if has_new_end or edited.valid_from != stored.valid_from:
        edited = replace(edited, stated_at=None)  # The dates are news, which older words must not overrule.
    settles_dispute = confirms or has_new_end or edited.content != stored.content
    if settles_dispute and _may_settle_dispute(context, stored, by_model=by_model):
        edited = clear_dispute(edited)

    builder = PlanBuilder(context)
    if by_model and _change_needs_review(context, stored, edited):
        return _plan_review(builder, edited, edits=True)
    builder.put_fact(replace(edited, updated_at=context.now), "edit")
    return builder.build()


def plan_delete(context: WriteContext, fact_id: str) -> Plan:
    """Plan to delete a fact, along with the summary sentences that state it."""
    builder = PlanBuilder(context)
    builder.remove_fact(get_fact(context.snapshot, fact_id, context.policy.redact), "delete")
    return builder.build()


def get_fact(snapshot: Snapshot, fact_id: str, redact: Redactor) -> Fact:
    """Return the current fact, past fact or answer with this id. Raise InvalidRequestError if there is none."""
    fact = snapshot.find_fact(fact_id)
    if fact is None:
        shown_id = redact(fact_id)[:MAX_SHOWN_NAME_CHARS]
        raise InvalidRequestError(f"this user and agent have no fact with the id {shown_id!r}")
    return fact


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


def _plan_repeat(context: WriteContext, stored: Fact, fact: Fact, *, by_model: bool) -> Plan:
    """Plan a save that repeats a stored fact. That changes only if the save has news for it, or settles its dispute."""
    builder = PlanBuilder(context)
    settles_dispute = _may_settle_dispute(context, stored, by_model=by_model)
    repeated = repeat_fact(stored, fact, context.now, settles_dispute=settles_dispute)
    if repeated is not stored:
        if by_model and _change_needs_review(context, stored, repeated):
            return _plan_review(builder, repeated, edits=True)
        builder.put_fact(repeated, "reinforce")
    builder.record_outcome("add", fact.content, stored.id, Reason.DUPLICATE)
    return builder.build()


def _check_edit(context: WriteContext, stored: Fact, edited: Fact) -> None:
    """Raise InvalidRequestError if an edit may not be stored."""
    has_new_category = edited.category != stored.category
    if stored.is_answer and (has_new_category or details_changed(stored, edited) != NO_DETAILS):
        raise InvalidRequestError(
            f"{stored.id} is something that the assistant said, so only its content and confidence can be changed"
        )
    if has_new_category:
        check_category(edited.category, context.policy.categories)
    refuse_secrets(context, *fact_texts(edited, changed_from=stored))

    today = context.now.date()
    for other in PlanBuilder(context).find_same_words(edited):
        # Two facts that were the same before, as files written by hand can be, may still be edited.
        was_the_same = edited.content == stored.content and is_same_fact(other, stored, today)
        if is_same_fact(other, edited, today) and not was_the_same:
            raise InvalidRequestError(f"{other.id} already says this; delete {stored.id} instead")


def _may_settle_dispute(context: WriteContext, stored: Fact, *, by_model: bool) -> bool:
    """A model cannot settle a dispute whose words only a reviewer may see, unless its change is reviewed too."""
    if by_model and stored.dispute_awaits_review:
        return context.policy.needs_review(stored.category)
    return True


def _change_needs_review(context: WriteContext, stored: Fact, changed: Fact) -> bool:
    return context.policy.needs_review(stored.category) or context.policy.needs_review(changed.category)


def _plan_review(builder: PlanBuilder, fact: Fact, *, edits: bool) -> Plan:
    """Plan to put a fact in the review queue. If the same fact already waits there, the outcome names that one."""
    review_id = builder.review_queue.add_fact(fact, edits=edits)
    pending_fact = None if review_id is None else builder.review_queue.find_fact(review_id)
    if pending_fact is None:
        raise InvalidRequestError("not saved: too many changes already wait for a person's review")
    builder.record_outcome("add", fact.content, pending_fact.id, Reason.AWAITING_REVIEW, review_id=review_id)
    return builder.build()
