"""The steps that end every write, which keep forgotten, deleted and unapproved words from showing in other records."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from qcdoc_mem.gates.related_facts import RepeatFinder, build_scrubber, is_remainder_of, with_ending_words
from qcdoc_mem.gates.review_queue import unapproved_facts
from qcdoc_mem.gates.scrubbing import Scrubber
from qcdoc_mem.models.lifecycle import clear_dispute
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact
from qcdoc_mem.models.subjects import have_same_subject

if TYPE_CHECKING:
    from qcdoc_mem.gates.plan_builder import PlanBuilder, WriteContext


def delete_sources_of_deleted_remainders(builder: "PlanBuilder") -> None:
    """Delete the past fact of which a deleted one is the surviving half. It would show that half as having ended."""
    deleted = [change.before for change in builder.fact_changes if change.action == "delete" and change.before]
    while deleted:
        fact = deleted.pop()
        for source in map(builder.find_fact, fact.replaces):
            if source and not builder.is_current(source) and is_remainder_of(fact, source):
                builder.remove_fact(source, "delete")
                deleted.append(source)


def hide_forgotten_facts(builder: "PlanBuilder", context: "WriteContext") -> None:
    """Hide all that the erasure of the forgotten facts will remove, other than kept turns.

    The past facts that they replaced, and the past facts and answers that repeat them, are deleted. Their words leave
    the other facts, the summaries and the review queue.
    """
    forgotten = [change.before for change in builder.fact_changes if change.action == "forget" and change.before]
    if not forgotten:
        return
    policy = context.policy
    predecessors = _find_predecessors(builder, context, forgotten)
    for fact in predecessors:
        _delete(builder, fact)
    predecessors = [fact for fact in predecessors if not _is_true_again(builder, fact)]
    repeats = _delete_repeats(builder, RepeatFinder(forgotten, predecessors, builder.current_facts(), policy))

    remaining = builder.all_facts()
    hidden = [with_ending_words(fact, context.snapshot.turns.values(), remaining, policy) for fact in forgotten]
    hidden += [fact for fact in (*predecessors, *repeats) if not fact.is_answer]
    scrubber = build_scrubber(hidden, remaining, policy)
    _scrub_facts(builder, remaining, scrubber)
    builder.change_summaries(scrubber.scrub_text)
    for item in builder.review_queue:
        scrubbed = scrubber.scrub_pending_item(item)
        if scrubbed != item:
            builder.review_queue.update(item.id, scrubbed)


def hide_deleted_words_in_disputes(builder: "PlanBuilder", context: "WriteContext") -> None:
    """Take what a person deletes or rewords out of the words that dispute other facts, since a context shows those."""
    deleted = []
    for change in builder.fact_changes:
        if change.before and change.action in ("delete", "edit") and not change.before.is_answer:
            if change.after is None or change.after.content != change.before.content:
                deleted.append(clear_dispute(change.before))
    if not deleted:
        return
    disputed = [fact for fact in context.snapshot.facts.values() if fact.disputed_quote]
    if not disputed:
        return
    scrubber = build_scrubber(deleted, builder.all_facts(), context.policy)
    for fact in disputed:
        scrubbed = scrubber.scrub_dispute(fact)
        if scrubbed is not fact and not builder.changes_fact(fact.id):
            builder.put_fact(scrubbed, "edit")


def hide_unapproved_facts(builder: "PlanBuilder", context: "WriteContext") -> None:
    """Keep this write's new facts, disputes and answers from revealing a fact that awaits approval.

    One sentence may be the quote of several. A new fact loses that sentence, while the others wait for review too.
    """
    policy = context.policy
    new_records = []
    disputed = []
    for change in builder.fact_changes:
        if change.after and change.before is None:
            new_records.append(change.after)
        elif change.after and change.action == "dispute":
            disputed.append(change.after)
    if not policy.review_categories or not (new_records or disputed):
        return
    # A dispute or an answer can come in a later batch than the fact that it reveals.
    needs_whole_queue = disputed or any(record.is_answer for record in new_records)
    items = builder.review_queue if needs_whole_queue else builder.review_queue.added.values()
    unapproved = [fact for fact in unapproved_facts(items) if not fact.is_answer]
    if not unapproved:
        return

    current_facts = builder.current_facts()
    scrubber = Scrubber(unapproved, (fact.content for fact in current_facts), policy)
    for fact in disputed:
        if scrubber.reveals_facts(fact.disputed_quote) or any(_quotes_dispute(other, fact) for other in unapproved):
            builder.put_fact(replace(fact, dispute_awaits_review=True), "dispute")
    finder = RepeatFinder(unapproved, [], current_facts, policy)
    for record in new_records:
        if record.is_answer and record.source == "conversation" and finder.is_repeat(record):
            builder.reject_new_fact(record, Reason.AWAITING_REVIEW, builder.review_queue.add_fact(record))
        else:
            # Who a fact is about is not a statement, and must be intact whatever becomes of the unapproved one.
            scrubbed = replace(scrubber.scrub_fact(record), subject=record.subject, speaker=record.speaker)
            if scrubbed != record:
                builder.amend_fact(scrubbed)


def _find_predecessors(builder: "PlanBuilder", context: "WriteContext", forgotten: Sequence[Fact]) -> list[Fact]:
    """Return the stored facts that go with the forgotten ones. History is read only if there may be any."""
    remaining = {fact.id: fact for fact in builder.all_facts()}
    stored = [fact for fact in forgotten if context.snapshot.find_fact(fact.id) and not fact.is_answer]
    today = context.now.date()
    if not stored or not any(fact.is_past(today) or fact.disputed_at for fact in remaining.values()):
        return []
    forgotten_by_id = {fact.id: fact for fact in stored}
    ids = context.load_predecessor_ids(forgotten_by_id.keys(), remaining | forgotten_by_id)
    return [remaining[fact_id] for fact_id in sorted(ids & remaining.keys())]


def _is_true_again(builder: "PlanBuilder", fact: Fact) -> bool:
    """Tell whether the user has gone back to an old value, whose words must then stay."""
    return any(builder.is_current(other) and have_same_subject(other, fact) for other in builder.find_same_words(fact))


def _delete(builder: "PlanBuilder", fact: Fact) -> None:
    builder.remove_fact(fact, "delete")
    builder.record_outcome("remove", fact.content, fact.id)


def _delete_repeats(builder: "PlanBuilder", finder: RepeatFinder) -> list[Fact]:
    """Delete the past facts and answers that repeat the forgotten facts, and return those that were stored."""
    repeats = [fact for fact in builder.all_facts() if not builder.is_current(fact) and finder.is_repeat(fact)]
    for fact in repeats:
        _delete(builder, fact)
    for item in builder.review_queue:
        if item.fact and item.fact.is_answer and not item.edits and finder.is_repeat(item.fact):
            builder.review_queue.remove(item.id)
    return repeats


def _scrub_facts(builder: "PlanBuilder", facts: Sequence[Fact], scrubber: Scrubber) -> None:
    for fact in facts:
        scrubbed = scrubber.scrub_fact(fact)
        if scrubbed is not fact:
            builder.amend_fact(scrubbed)


def _quotes_dispute(fact: Fact, disputed: Fact) -> bool:
    """Tell whether a fact rests on the words that dispute another."""
    words = disputed.disputed_quote
    if not words or not fact.quote or fact.created_at != disputed.disputed_at:
        return False
    return words in fact.quote or fact.quote in words
