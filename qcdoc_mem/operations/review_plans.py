"""The planners for approving and rejecting an item in the review queue."""

from dataclasses import replace

from qcdoc_mem.errors import MAX_SHOWN_NAME_CHARS, InvalidRequestError
from qcdoc_mem.gates.plan_builder import PlanBuilder, WriteContext
from qcdoc_mem.gates.review_queue import facts_replaced_by
from qcdoc_mem.models.changes import NoteChange, Outcome, PendingItem, Plan, QuotedFact
from qcdoc_mem.models.fact_texts import fact_texts
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import MAX_FACT_CHARS, Fact, Note, reword_fact
from qcdoc_mem.operations.fact_plans import plan_edit, refuse_secrets
from qcdoc_mem.operations.note_plans import get_editable_note, name_new_note

_FIELDS_APPROVED_UNCHECKED = ("quote", "avoid", "extra")
"""A reviewer cannot edit these, so a secret in one does not stop an approval. Results show it redacted."""


def plan_approve(context: WriteContext, review_id: str, content: str | None, category: str | None) -> Plan:
    """Plan to store a pending item, with the person's own `content` and `category` if they gave any.

    The first outcome has the id of the stored record. Any others are evictions.
    """
    item = get_pending_item(context, review_id)
    if item.note:
        plan = _approve_note(context, item, replace(item.note, content=content or item.note.content))
    elif content and len(content) > MAX_FACT_CHARS:
        raise InvalidRequestError(f"content may have {MAX_FACT_CHARS:,} characters, not {len(content):,}")
    elif item.fact and item.edits:
        plan = _approve_edit(context, item, item.fact, content, category)
    elif item.fact:
        plan = _approve_new_fact(context, item, item.fact, content, category)
    else:
        plan = _approve_summary(context, item, content)
    return replace(plan, resolved_review_ids=(review_id,))


def plan_reject(context: WriteContext, review_id: str) -> Plan:
    """Plan to drop a pending item."""
    item = get_pending_item(context, review_id)
    return Plan(resolved_review_ids=(item.id,))


def get_pending_item(context: WriteContext, review_id: str) -> PendingItem:
    """Return the item with this id. Raise InvalidRequestError if there is none."""
    for item in context.load_pending_items():
        if item.id == review_id:
            return item
    shown_id = context.policy.redact(review_id)[:MAX_SHOWN_NAME_CHARS]
    raise InvalidRequestError(f"nothing with the id {shown_id!r} waits for review for this user and agent")


def _approve_edit(
    context: WriteContext, item: PendingItem, proposed: Fact, content: str | None, category: str | None
) -> Plan:
    stored = context.snapshot.facts.get(proposed.id)
    if stored and stored.updated_at > item.at and content is None:
        raise InvalidRequestError(f"{proposed.id} has been edited since; reject this item, or edit it to say both")
    content = content or proposed.content
    plan = plan_edit(context, proposed.id, content, category or proposed.category, proposed.confidence)
    builder = PlanBuilder(context, item.thread_id)
    builder.record_outcome("add", content, proposed.id)
    return replace(plan, outcomes=builder.build().outcomes)


def _approve_new_fact(
    context: WriteContext, item: PendingItem, proposed: Fact, content: str | None, category: str | None
) -> Plan:
    fact = replace(proposed, category=category or proposed.category)
    if content is not None and content != fact.content:
        fact = reword_fact(fact, content)
    refuse_secrets(context, *fact_texts(fact, skip=_FIELDS_APPROVED_UNCHECKED))
    replaced_facts = facts_replaced_by(item, context.snapshot.facts)
    for replaced in replaced_facts:
        if replaced.id not in fact.replaces and replaced.created_at > fact.created_at:
            raise InvalidRequestError(
                f"the fact that this item replaces was already replaced by the newer {replaced.id}; reject this item"
            )

    builder = PlanBuilder(context, item.thread_id)
    duplicate_id = builder.find_duplicate(fact)
    if duplicate_id:
        builder.record_outcome("add", fact.content, duplicate_id, Reason.DUPLICATE)
    else:
        replaced_ids = [*fact.replaces, *(replaced.id for replaced in replaced_facts)]
        builder.put_fact(replace(fact, replaces=tuple(dict.fromkeys(replaced_ids))), "add")
        builder.record_outcome("add", fact.content, fact.id)
    for replaced in replaced_facts:
        if replaced.id != duplicate_id:
            builder.remove_fact(replaced, "replace")
    builder.evict_over_capacity({fact.id})

    plan = builder.build()
    if item.reason == Reason.AWAITING_REVIEW:
        return plan  # Its turn was linked when the item entered the queue.
    return _cite_source_turn(plan, proposed)


def _cite_source_turn(plan: Plan, proposed: Fact) -> Plan:
    """Cite the turn that a fact came from, so that the turn is hidden if the fact is deleted later."""
    citations = []
    for change in plan.facts:
        if change.after and change.id == proposed.id:
            citations.append(QuotedFact(change.after, proposed.quote, "", proposed.thread_id, proposed.message_id))
    return replace(plan, citations=tuple(citations))


def _approve_summary(context: WriteContext, item: PendingItem, content: str | None) -> Plan:
    builder = PlanBuilder(context, item.thread_id)
    if item.section and item.summary:
        if not context.snapshot.summaries_readable:
            raise InvalidRequestError("the file that contains the summaries is broken; status names it")
        text = content or item.summary.text
        refuse_secrets(context, text)
        builder.set_summary(item.section, replace(item.summary, text=text))
        builder.record_outcome("summaries", text, item.section)
    return builder.build()


def _approve_note(context: WriteContext, item: PendingItem, note: Note) -> Plan:
    refuse_secrets(context, note.content)
    if item.edits:
        before = get_editable_note(context, note.id)
        if before.updated_at > item.at:
            raise InvalidRequestError(f"{note.id} has been edited since; reject this item")
        change = NoteChange(note.id, "edit", before, note)
    else:
        note = name_new_note(context, note)
        if note.id in context.snapshot.notes:
            return Plan(outcomes=(Outcome("note", "", note.id, Reason.DUPLICATE),))
        change = NoteChange(note.id, "add", None, note)
    return Plan(outcomes=(Outcome("note", "", note.id),), notes=(change,))
