"""Plans for what a caller asks outright: save, edit or delete one fact."""

from dataclasses import replace
from datetime import UTC, datetime

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.gates.plan_builder import PlanBuilder, WriteContext
from qcdoc_mem.gates.secrets.redaction import resolve_redacted_edit
from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact, reword_fact


def plan_save(
    situation: WriteContext, content: str, category: str, confidence: float, at: datetime, *, by_model: bool = False
) -> Plan:
    """Save a fact. The first outcome has its id, or the stored fact's id if it is a duplicate; evictions follow."""
    refuse_secrets(situation, content)
    draft = PlanBuilder(situation)
    if existing := draft.find_duplicate(content):
        draft.record_outcome("add", content, existing, Reason.DUPLICATE)
        return draft.build()
    fact = Fact(
        situation.new_id(), content, category, confidence, created_at=at.astimezone(UTC), updated_at=at.astimezone(UTC)
    )
    if by_model and situation.policy.needs_review(category):
        return _held(draft, fact, edits=False)
    draft.put_fact(fact, "add")
    draft.record_outcome("add", content, fact.id)
    draft.evict_over_capacity(protected={fact.id})
    return draft.build()


def plan_edit(
    situation: WriteContext,
    fact_id: str,
    content: str | None,
    category: str | None,
    confidence: float | None,
    *,
    by_model: bool = False,
) -> Plan:
    """Change the fields that are not None."""
    stored = _existing(situation, fact_id)
    content = resolve_redacted_edit(stored.content, content, situation.policy.redact)
    draft = PlanBuilder(situation)
    fact = replace(
        stored,
        category=stored.category if category is None else category,
        confidence=stored.confidence if confidence is None else confidence,
        stated_at=None if content is not None else stored.stated_at or stored.updated_at,
    )
    if content is not None and content != stored.content:
        refuse_secrets(situation, content)
        if twin := draft.find_duplicate(content, ignoring=(fact_id,)):
            raise InvalidRequestError(f"{twin} already says this; delete {fact_id} instead")
        fact = reword_fact(fact, content)
    if by_model and any(map(situation.policy.needs_review, (stored.category, fact.category))):
        return _held(draft, fact, edits=True)
    draft.put_fact(replace(fact, updated_at=situation.now), "edit")
    return draft.build()


def plan_delete(situation: WriteContext, fact_id: str) -> Plan:
    """Delete a fact, with the summary sentences that state it."""
    draft = PlanBuilder(situation)
    draft.remove_fact(_existing(situation, fact_id), "delete")
    return draft.build()


def _held(draft: PlanBuilder, fact: Fact, *, edits: bool) -> Plan:
    review_id = draft.review_queue.add_fact(fact, edits=edits)
    if review_id is None or (held := draft.review_queue.find_fact(review_id)) is None:
        raise InvalidRequestError("not saved: too many changes already wait for a person's review")
    draft.record_outcome("add", fact.content, held.id, Reason.AWAITING_REVIEW, review_id=review_id)
    return draft.build()


def _existing(situation: WriteContext, fact_id: str) -> Fact:
    if fact_id not in situation.snapshot.facts:
        shown = situation.policy.redact(fact_id)[:60]
        raise InvalidRequestError(f"this user and agent have no fact with the id {shown!r}")
    return situation.snapshot.facts[fact_id]


def refuse_secrets(situation: WriteContext, text: str) -> None:
    """Raise InvalidRequestError, naming the kind, if a text holds a secret."""
    if kind := situation.policy.find_secret(text):
        raise InvalidRequestError(f"not saved: the text holds a secret ({kind}); leave that part out")
