"""Putting back the facts that a retracted message had replaced, ended, removed or disputed."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from qcdoc_mem.gates.plan_builder import PlanBuilder
from qcdoc_mem.gates.related_facts import is_remainder_of
from qcdoc_mem.models.changes import Commit, FactChange
from qcdoc_mem.models.dispute_words import find_added_words, without_words
from qcdoc_mem.models.lifecycle import end_fact
from qcdoc_mem.models.records import Fact


def reverse_changes(
    builder: PlanBuilder,
    commits: Iterable[Commit],
    removed_facts: Sequence[Fact],
    was_caused_by_retracted_words: Callable[[Commit, FactChange], bool],
    is_retracted: Callable[[Fact], bool],
) -> None:
    """Reverse what retracted messages did to stored facts, except where something else has changed that since.

    Args:
        builder: The write, which has already removed the facts that came from those messages.
        commits: The scope's history, the newest first.
        removed_facts: Those facts. What they replaced is put back too.
        was_caused_by_retracted_words: Tells whether one of the messages led to a change.
        is_retracted: Tells whether a fact is itself taken back, so that it must not return.
    """
    changed_later_ids = set()
    reopened_ids = set()
    for commit in commits:
        for change in commit.facts:
            successors = [fact for fact in removed_facts if change.id in fact.replaces]
            was_replaced = bool(successors) and change.action in ("replace", "refine")
            if change.before and (was_replaced or was_caused_by_retracted_words(commit, change)):
                if change.action != "dispute":
                    reopened_ids.add(change.id)
                fact = _find_version_to_restore(change, change.before, builder, change.id in changed_later_ids)
                if fact and not is_retracted(fact):
                    _restore(_end_as_successors_did(fact, successors, reopened_ids), builder)
            changed_later_ids.add(change.id)


def _find_version_to_restore(
    change: FactChange, before: Fact, builder: PlanBuilder, has_changed_since: bool
) -> Fact | None:
    """Return a fact without the effect of one change, or None if that effect is gone already."""
    stored = builder.find_fact(change.id)
    after = change.after
    if after is None:
        return None if stored or has_changed_since else before
    if stored is None:
        return None
    reverted = replace(
        stored,
        disputed_at=before.disputed_at,
        disputed_quote=before.disputed_quote,
        dispute_awaits_review=before.dispute_awaits_review,
    )
    reopened = replace(reverted, ended_at=before.ended_at, valid_until=before.valid_until)
    if change.action != "dispute":
        is_as_it_was_left = (stored.ended_at, stored.valid_until) == (after.ended_at, after.valid_until)
        return reopened if is_as_it_was_left else None
    shortened = without_words(stored, find_added_words(change))
    if shortened.disputed_quote and shortened is not stored:
        # Another message disputes the fact too.
        is_latest = stored.disputed_at == after.disputed_at and before.disputed_at is not None
        return replace(shortened, disputed_at=before.disputed_at) if is_latest else shortened
    if stored.disputed_at == after.disputed_at:
        return reverted
    # A dispute that was upheld ended the fact as of the disputing words.
    return reopened if stored.ended_at == after.disputed_at else None


def _end_as_successors_did(fact: Fact, successors: Sequence[Fact], reopened_ids: set[str]) -> Fact:
    """If other words have since ended the fact's retracted successor, they end the fact in its place."""
    for successor in successors:
        if successor.ended_at and successor.id not in reopened_ids and not is_remainder_of(successor, fact):
            return end_fact(fact, successor.ended_at, successor.valid_until)
    return fact


def _restore(fact: Fact, builder: PlanBuilder) -> None:
    """Store a version of a fact, unless a successor or a duplicate stays. Its remainders are then superfluous."""
    stored = builder.find_fact(fact.id)
    heirs = [other for other in builder.all_facts() if fact.id in other.replaces]
    remainders = [other for other in heirs if is_remainder_of(other, fact)]
    was_only_disputed = stored is not None and stored.disputed_at is not None
    if not was_only_disputed and (heirs != remainders or builder.find_duplicate(fact)):
        return
    builder.put_fact(fact, "undo")
    if fact.ended_at is None and fact.disputed_at is None:
        for remainder in remainders:
            if remainder.ended_at is None and remainder.disputed_at is None:
                builder.remove_fact(remainder, "refine")
