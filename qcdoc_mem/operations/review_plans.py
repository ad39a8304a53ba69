"""The planners for approving and rejecting an item in the review queue."""

from dataclasses import replace
from datetime import datetime

from qcdoc_mem.errors import MAX_SHOWN_NAME_CHARS, InvalidRequestError
from qcdoc_mem.gates.evidence import remove_sentences_stating
from qcdoc_mem.gates.plan_builder import PlanBuilder, WriteContext
from qcdoc_mem.gates.review_queue import unapproved_facts
from qcdoc_mem.history.succession import (
    Succession,
    end_if_outdated,
    find_succession,
    is_remainder_of,
    plainly_supersedes,
    was_called_off,
)
from qcdoc_mem.models.changes import NoteChange, Outcome, PendingItem, Plan, QuotedFact
from qcdoc_mem.models.fact_details import NO_DETAILS, details_changed
from qcdoc_mem.models.fact_texts import fact_texts
from qcdoc_mem.models.lifecycle import (
    dispute_fact,
    find_unsettled_texts,
    replace_fact,
    was_said_before,
    was_said_before_it_ended,
)
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import MAX_FACT_CHARS, Fact, Note, Summary, reword_fact
from qcdoc_mem.models.subjects import have_same_subject
from qcdoc_mem.operations.fact_plans import plan_edit, refuse_secrets
from qcdoc_mem.operations.note_plans import get_editable_note, name_new_note
from qcdoc_mem.operations.review_disputes import find_disputed_fact, plan_end_disputed, plan_keep_disputed

_FIELDS_APPROVED_UNCHECKED = ("quote", "avoid", "extra")
"""A reviewer cannot edit these, so a secret in one does not stop an approval. Results show it redacted."""


def plan_approve(context: WriteContext, review_id: str, content: str | None, category: str | None) -> Plan:
    """Plan to store a pending item or to end a disputed fact, with the person's own `content` and `category` if any.

    The first outcome has the id of the stored record. Any others are evictions.
    """
    item = find_pending_item(context, review_id)
    if content and len(content) > MAX_FACT_CHARS and not (item and item.note):
        raise InvalidRequestError(f"content may have {MAX_FACT_CHARS:,} characters, not {len(content):,}")
    if item is None:
        return plan_end_disputed(context, _get_disputed_fact(context, review_id), content, category)

    if item.note:
        plan = _approve_note(context, item, replace(item.note, content=content or item.note.content))
    elif item.fact and item.edits:
        plan = _approve_edit(context, item, item.fact, content, category)
    elif item.fact:
        plan = _approve_new_fact(context, item, item.fact, content, category)
    else:
        plan = _approve_summary(context, item, content)
    return replace(plan, resolved_review_ids=tuple(dict.fromkeys([review_id, *plan.resolved_review_ids])))


def plan_reject(context: WriteContext, review_id: str) -> Plan:
    """Plan to drop a pending item, or to clear a disputed fact's mark."""
    if find_pending_item(context, review_id):
        return Plan(resolved_review_ids=(review_id,))
    return plan_keep_disputed(context, _get_disputed_fact(context, review_id))


def find_pending_item(context: WriteContext, review_id: str) -> PendingItem | None:
    """Return the item in the queue that has this id, if there is one."""
    for item in context.load_pending_items():
        if item.id == review_id:
            return item
    return None


def _get_disputed_fact(context: WriteContext, review_id: str) -> Fact:
    if fact := find_disputed_fact(context.snapshot, review_id):
        return fact
    shown_id = context.policy.redact(review_id)[:MAX_SHOWN_NAME_CHARS]
    raise InvalidRequestError(f"nothing with the id {shown_id!r} waits for review for this user and agent")


def _approve_edit(
    context: WriteContext, item: PendingItem, proposed: Fact, content: str | None, category: str | None
) -> Plan:
    stored = context.snapshot.find_fact(proposed.id)
    details = details_changed(stored, proposed) if stored else NO_DETAILS
    confirms = proposed.disputed_at is None
    if stored and stored.revision != proposed.revision:
        # The item has the whole fact as it was, so its dates and its lack of a mark must not undo what came later.
        is_newly_disputed = stored.disputed_at is not None and stored.disputed_at != proposed.disputed_at
        if stored.updated_at > item.at or details != NO_DETAILS or is_newly_disputed:
            if content is None:
                raise InvalidRequestError(
                    f"{proposed.id} has been edited since, or ended or disputed; reject or edit this item"
                )
            details = NO_DETAILS
        confirms = False
    content = content or proposed.content
    category = category or proposed.category
    plan = plan_edit(context, proposed.id, content, category, proposed.confidence, details, confirms=confirms)
    builder = PlanBuilder(context, item.thread_id)
    builder.record_outcome("add", content, proposed.id)
    return replace(plan, outcomes=builder.build().outcomes)


def _approve_new_fact(
    context: WriteContext, item: PendingItem, proposed: Fact, content: str | None, category: str | None
) -> Plan:
    if proposed.is_answer and category:
        raise InvalidRequestError("this is something that the assistant said, so it cannot be given a category")
    succession = find_succession(item, proposed, context.snapshot, context.now)
    fact = replace(succession.fact, category=category or proposed.category)
    if content is not None and content != fact.content:
        fact = reword_fact(fact, content)
    refuse_secrets(context, *fact_texts(fact, skip=_FIELDS_APPROVED_UNCHECKED))

    builder = PlanBuilder(context, item.thread_id)
    builder.review_queue.remove(item.id)
    fact = end_if_outdated(fact, context.snapshot, context.policy.lexicon)
    duplicate_id = _find_stored_copy(builder, fact, proposed)
    if duplicate_id:
        builder.record_outcome("add", fact.content, duplicate_id, Reason.DUPLICATE)
    else:
        builder.put_fact(fact, "add")
        builder.record_outcome("add", fact.content, fact.id)
        _link_to_later_items(context, builder, fact)
    _end_replaced_facts(context, builder, succession, duplicate_id)
    _release_disputing_words(context, builder, fact)
    builder.evict_over_capacity({fact.id})

    plan = builder.build()
    if item.reason == Reason.AWAITING_REVIEW:
        return plan  # Its turn was linked when the item entered the queue.
    return _cite_source_turn(plan, proposed)


def _find_stored_copy(builder: PlanBuilder, fact: Fact, proposed: Fact) -> str | None:
    """Return the id of a fact with the same words that was stored while the item waited, even if it has ended since."""
    as_said = replace(fact, created_at=fact.last_said_at, valid_until=proposed.valid_until, ended_at=proposed.ended_at)
    if duplicate_id := builder.find_duplicate(as_said) or builder.find_duplicate(fact):
        return duplicate_id
    for stored in builder.find_same_words(fact):
        if not fact.is_answer and was_said_before_it_ended(as_said, stored):
            return stored.id
    return None


def _end_replaced_facts(
    context: WriteContext, builder: PlanBuilder, succession: Succession, duplicate_id: str | None
) -> None:
    successor = succession.fact
    for old in succession.ended:
        if old.id != duplicate_id and not was_called_off(successor):
            builder.put_fact(replace_fact(old, successor, successor.last_said_at, context.now.date()), "replace")
    for old_facts, action in ((succession.refined, "refine"), (succession.wrong, "replace")):
        for old in old_facts:
            if old.id != duplicate_id:
                builder.remove_fact(old, action)


def _link_to_later_items(context: WriteContext, builder: PlanBuilder, fact: Fact) -> None:
    """Have each pending fact that was said later, and takes the place of this one, replace it on approval.

    Until then this one is disputed, as it would be if it had been stored when those words were said.
    """
    if not builder.is_current(fact):
        return
    for item in builder.review_queue:
        later = item.fact
        if later is None or item.edits or later.created_at <= fact.last_said_at:
            continue
        if _replace_the_same_fact(context, fact, later, item) or plainly_supersedes(
            later, fact, context.policy.lexicon
        ):
            builder.review_queue.add_replaced_fact(item.id, fact.id)
            awaits_review = context.policy.needs_review(later.category) or context.policy.needs_review(fact.category)
            builder.put_fact(dispute_fact(fact, later.quote, later.created_at, awaits_review=awaits_review), "add")


def _replace_the_same_fact(context: WriteContext, fact: Fact, later: Fact, later_item: PendingItem) -> bool:
    for old_id in set(fact.replaces).intersection(later.replaces).difference(later_item.refined_ids):
        old = context.snapshot.find_fact(old_id)
        if old and not is_remainder_of(fact, old) and have_same_subject(fact, later):
            return True
    return False


def _release_disputing_words(context: WriteContext, builder: PlanBuilder, approved: Fact) -> None:
    """Show the words that dispute other facts, if they are in the quote that a person has just approved."""
    said_at = approved.created_at
    if any(waiting.created_at == said_at for waiting in unapproved_facts(builder.review_queue)):
        return  # The same words may state that fact too.
    for fact in context.snapshot.facts.values():
        if not fact.dispute_awaits_review or fact.disputed_at != said_at or builder.changes_fact(fact.id):
            continue
        if fact.disputed_quote and fact.disputed_quote in approved.quote:
            builder.put_fact(replace(fact, dispute_awaits_review=False), "dispute")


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
        stored = context.snapshot.summaries.get(item.section)
        if content is None:
            summary = _without_outdated_statements(context, item.summary, stored, item.summary.updated_at or item.at)
        elif _is_newer(stored, item.summary.updated_at or item.at, context.now):
            summary = Summary(content, context.now)
        else:
            summary = replace(item.summary, text=content)
        refuse_secrets(context, summary.text)
        builder.set_summary(item.section, summary)
        builder.record_outcome("summaries", summary.text, item.section)
    return builder.build()


def _without_outdated_statements(
    context: WriteContext, proposed: Summary, stored: Summary | None, said_at: datetime
) -> Summary:
    """Return what is still true of a pending summary. Raise InvalidRequestError if all of it is out of date."""
    if _is_newer(stored, said_at, context.now):
        raise InvalidRequestError("a newer summary has been stored since; reject this item, or edit it to say both")
    unsettled_texts = find_unsettled_texts(context.snapshot.all_facts(), said_at)
    text = remove_sentences_stating(proposed.text, unsettled_texts, context.policy.lexicon)
    if not text:
        raise InvalidRequestError("this summary only states facts that have an end or are disputed; reject or edit it")
    return replace(proposed, text=text)


def _is_newer(stored: Summary | None, said_at: datetime, now: datetime) -> bool:
    return stored is not None and stored.updated_at is not None and was_said_before(said_at, stored.updated_at, now)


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
