"""Plans for a person's verdict on what waits for review."""

from dataclasses import replace

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.gates.plan_builder import PlanBuilder, WriteContext
from qcdoc_mem.gates.review_queue import facts_replaced_by
from qcdoc_mem.models.changes import NoteChange, Outcome, PendingItem, Plan, QuotedFact
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import MAX_FACT_CHARS, Fact, Note, reword_fact
from qcdoc_mem.operations.fact_plans import plan_edit, refuse_secrets
from qcdoc_mem.operations.note_plans import existing, placed


def plan_approve(situation: WriteContext, review_id: str, content: str | None, category: str | None) -> Plan:
    """Store a held item, with any of the person's own changes. The first outcome has the record's id."""
    held = waiting(situation, review_id)
    draft = PlanBuilder(situation, held.thread_id)
    if held.note:
        return _store_note(situation, held, replace(held.note, content=content or held.note.content))
    if content and len(content) > MAX_FACT_CHARS:
        raise InvalidRequestError(f"content may have {MAX_FACT_CHARS:,} characters, not {len(content):,}")
    if held.fact and held.edits:
        fact, stored = held.fact, situation.snapshot.facts.get(held.fact.id)
        if stored and stored.updated_at > held.at and content is None:
            raise InvalidRequestError(f"{fact.id} has been edited since; reject this item, or edit it to say both")
        plan = plan_edit(situation, fact.id, content or fact.content, category or fact.category, fact.confidence)
        draft.record_outcome("add", content or fact.content, fact.id)
        return replace(plan, outcomes=draft.build().outcomes, resolved_review_ids=(review_id,))
    if held.fact:
        fact = replace(held.fact, category=category or held.fact.category)
        _add(situation, draft, held, fact if content in (None, fact.content) else reword_fact(fact, content or ""))
    elif held.section and held.summary:
        if not situation.snapshot.summaries_readable:
            raise InvalidRequestError("the file that holds the summaries is broken; status names it")
        refuse_secrets(situation, text := content or held.summary.text)
        draft.set_summary(held.section, replace(held.summary, text=text))
        draft.record_outcome("summaries", text, held.section)
    return replace(_with_source(draft.build(), held), resolved_review_ids=(review_id,))


def plan_reject(situation: WriteContext, review_id: str) -> Plan:
    """Drop a held item."""
    return Plan(resolved_review_ids=(waiting(situation, review_id).id,))


def _add(situation: WriteContext, draft: PlanBuilder, held: PendingItem, fact: Fact) -> None:
    refuse_secrets(situation, fact.content)
    old = facts_replaced_by(held, situation.snapshot.facts)
    if newer := [each.id for each in old if each.id not in fact.replaces and each.created_at > fact.created_at]:
        raise InvalidRequestError(f"what this would replace has given way to the newer {newer[0]}; reject this item")
    if twin := draft.find_duplicate(fact.content):
        draft.record_outcome("add", fact.content, twin, Reason.DUPLICATE)
    else:
        draft.put_fact(
            replace(fact, replaces=tuple(dict.fromkeys([*fact.replaces, *(each.id for each in old)]))), "add"
        )
        draft.record_outcome("add", fact.content, fact.id)
    for each in old:
        if each.id != twin:
            draft.remove_fact(each, "replace")
    draft.evict_over_capacity(protected={fact.id})


def _store_note(situation: WriteContext, held: PendingItem, note: Note) -> Plan:
    refuse_secrets(situation, note.content)
    stored = situation.snapshot.notes
    before = existing(situation, note.id) if held.edits else None
    if before and before.updated_at > held.at:
        raise InvalidRequestError(f"{note.id} has been edited since; reject this item")
    note = note if before else placed(note, situation)
    if not before and note.id in stored:
        return Plan(outcomes=(Outcome("note", "", note.id, Reason.DUPLICATE),), resolved_review_ids=(held.id,))
    change = NoteChange(note.id, "edit" if before else "add", before, note)
    return Plan(outcomes=(Outcome("note", "", note.id),), resolved_review_ids=(held.id,), notes=(change,))


def _with_source(plan: Plan, held: PendingItem) -> Plan:
    """Cite the turn that a doubted fact came from, so that it goes with the fact. Any other was cited when held."""
    if held.fact is None or held.reason == Reason.AWAITING_REVIEW:
        return plan
    source = held.fact
    stored = [change.after for change in plan.facts if change.after and change.id == source.id]
    citations = (QuotedFact(fact, source.quote, "", source.thread_id, source.message_id) for fact in stored)
    return replace(plan, citations=tuple(citations))


def waiting(situation: WriteContext, review_id: str) -> PendingItem:
    """Return the item with this id. Raises InvalidRequestError if there is none."""
    for held in situation.load_pending_items():
        if held.id == review_id:
            return held
    shown = situation.policy.redact(review_id)[:60]
    raise InvalidRequestError(f"nothing with the id {shown!r} waits for review for this user and agent")
