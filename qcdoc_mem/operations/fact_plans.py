"""Plans for what a caller asks outright: save, edit or delete one fact."""

from dataclasses import replace
from datetime import UTC, datetime

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.gates.plan_builder import Draft, Situation
from qcdoc_mem.gates.secrets.redaction import edited_text
from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact, reworded


def plan_save(
    situation: Situation, content: str, category: str, confidence: float, at: datetime, *, by_model: bool = False
) -> Plan:
    """Save a fact. The first outcome has its id, or the stored fact's id if it is a duplicate; evictions follow."""
    refuse_secrets(situation, content)
    draft = Draft(situation)
    if existing := draft.duplicate_of(content):
        draft.report("add", content, existing, Reason.DUPLICATE)
        return draft.plan()
    fact = Fact(
        situation.new_id(), content, category, confidence, created_at=at.astimezone(UTC), updated_at=at.astimezone(UTC)
    )
    if by_model and situation.policy.holds(category):
        return _held(draft, fact, edits=False)
    draft.put(fact, "add")
    draft.report("add", content, fact.id)
    draft.make_room(protected={fact.id})
    return draft.plan()


def plan_edit(
    situation: Situation,
    fact_id: str,
    content: str | None,
    category: str | None,
    confidence: float | None,
    *,
    by_model: bool = False,
) -> Plan:
    """Change the fields that are not None."""
    stored = _existing(situation, fact_id)
    content = edited_text(stored.content, content, situation.policy.redact)
    draft = Draft(situation)
    fact = replace(
        stored,
        category=stored.category if category is None else category,
        confidence=stored.confidence if confidence is None else confidence,
        stated_at=None if content is not None else stored.stated_at or stored.updated_at,
    )
    if content is not None and content != stored.content:
        refuse_secrets(situation, content)
        if twin := draft.duplicate_of(content, ignoring=(fact_id,)):
            raise InvalidRequestError(f"{twin} already says this; delete {fact_id} instead")
        fact = reworded(fact, content)
    if by_model and any(map(situation.policy.holds, (stored.category, fact.category))):
        return _held(draft, fact, edits=True)
    draft.put(replace(fact, updated_at=situation.now), "edit")
    return draft.plan()


def plan_delete(situation: Situation, fact_id: str) -> Plan:
    """Delete a fact, with the summary sentences that state it."""
    draft = Draft(situation)
    draft.drop(_existing(situation, fact_id), "delete")
    return draft.plan()


def _held(draft: Draft, fact: Fact, *, edits: bool) -> Plan:
    review_id = draft.held.add(fact, edits=edits)
    if review_id is None or (held := draft.held.fact(review_id)) is None:
        raise InvalidRequestError("not saved: too many changes already wait for a person's review")
    draft.report("add", fact.content, held.id, Reason.AWAITING_REVIEW, review_id=review_id)
    return draft.plan()


def _existing(situation: Situation, fact_id: str) -> Fact:
    if fact_id not in situation.snapshot.facts:
        shown = situation.policy.redact(fact_id)[:60]
        raise InvalidRequestError(f"this user and agent have no fact with the id {shown!r}")
    return situation.snapshot.facts[fact_id]


def refuse_secrets(situation: Situation, text: str) -> None:
    """Raise InvalidRequestError, naming the kind, if a text holds a secret."""
    if kind := situation.policy.secret_in(text):
        raise InvalidRequestError(f"not saved: the text holds a secret ({kind}); leave that part out")
