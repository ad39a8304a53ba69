"""Planning an undo: each record goes back to what it was before the commits, unless it has changed since."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace

from qcdoc_mem.gates.evidence import remove_sentences_stating
from qcdoc_mem.gates.plan_builder import NEVER_STORED, PlanBuilder, WriteContext
from qcdoc_mem.history.lineage import Lineage, fact_versions
from qcdoc_mem.history.marks import take_back_mark
from qcdoc_mem.history.succession import is_remainder_of, was_called_off
from qcdoc_mem.models.changes import Commit, FactChange, NoteChange, Plan
from qcdoc_mem.models.dispute_words import DISPUTE_SOURCE
from qcdoc_mem.models.fact_texts import FACT_TEXT_FIELDS
from qcdoc_mem.models.lifecycle import is_settled
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import SUMMARY_SECTIONS, Fact, Note, Summary, TurnLink, summary_text, text_hash
from qcdoc_mem.models.snapshot import Snapshot

CONFLICT_EXPLANATIONS = {
    Reason.CHANGED_MEANWHILE: "it has changed since, and is kept as it is",
    Reason.UNKNOWN_FACT: "it has been removed since",
    Reason.CONFLICT: "a fact that replaced it, or that it was merged into, is still stored",
    Reason.REPLACEMENT_FAILED: "the fact that it replaced has changed since",
    Reason.DUPLICATE: "another fact now says the same",
    Reason.BROKEN_FILE: "the file that contains the summaries is broken",
}
_UNCOMPARED_TEXT_FIELDS = ("quote", "avoid", "disputed_quote")
"""Another fact's erasure may shorten these, which must not count as an edit."""
_FactTargets = dict[str, Fact | None]
"""By id, the version that each fact is to go back to, or None if it is to be removed."""


def plan_undo(context: WriteContext, undone: Sequence[Commit], since: Sequence[Commit], thread_id: str | None) -> Plan:
    """Plan the undo of some commits. Each outcome of the plan is a conflict: a record that could not be put back.

    Args:
        context: The scope's current state.
        undone: The commits to undo, the newest first.
        since: The scope's history from the oldest of those commits on.
        thread_id: Given when a whole thread is undone. Its review items are dropped, and its kept turns are hidden.
    """
    snapshot = context.snapshot
    builder = PlanBuilder(context)
    stored = {fact.id: fact for fact in snapshot.all_facts()}
    targets = _find_fact_targets(stored, undone, since, builder)
    _restore_facts(stored, targets, builder)
    _restore_summaries(context, undone, since, builder)
    if thread_id:
        for item in builder.review_queue:
            if item.thread_id == thread_id:
                builder.review_queue.remove(item.id)
    note_changes = _restore_notes(snapshot.notes, undone, builder)

    plan = replace(builder.build(), notes=note_changes, undoes=tuple(commit.id for commit in undone))
    if thread_id:
        return replace(plan, links=_links_to_hide_thread(snapshot, thread_id))
    return replace(plan, unlinked_fact_ids=_markers_to_unlink(undone))


def undone_thread_marker(thread_id: str) -> str:
    """Return the fact id that an undone thread's kept turns are linked to. No fact has it, so search hides them."""
    return f"undone-{text_hash(thread_id)}"


def _links_to_hide_thread(snapshot: Snapshot, thread_id: str) -> tuple[TurnLink, ...]:
    marker = undone_thread_marker(thread_id)
    links = []
    for turn in snapshot.turns.values():
        if turn.thread_id == thread_id:
            link = TurnLink(turn.id, marker, "")
            if link not in snapshot.links.get(turn.id, ()):
                links.append(link)
    return tuple(links)


def _markers_to_unlink(undone: Sequence[Commit]) -> tuple[str, ...]:
    """Return the markers of the threads whose own undo is being undone, so that their kept turns show again."""
    undos = [commit for commit in undone if commit.undoes]
    thread_ids = {fact.thread_id for fact in fact_versions(undos) if fact.thread_id}
    return tuple(undone_thread_marker(thread_id) for thread_id in sorted(thread_ids))


def _find_fact_targets(
    stored: Mapping[str, Fact], undone: Sequence[Commit], since: Sequence[Commit], builder: PlanBuilder
) -> _FactTargets:
    """Work out which version each fact goes back to, and record a conflict for each that cannot go back."""
    targets: _FactTargets = {}
    conflicts: dict[str, Fact] = {}
    for commit in undone:
        for change in commit.facts:
            _rewind_fact(change, stored, targets, conflicts)
    for change in _find_added_remainders(undone, since, conflicts, builder):
        _rewind_fact(change, stored, targets, conflicts)
    for fact_id, fact in conflicts.items():
        reason = Reason.CHANGED_MEANWHILE if fact_id in stored else Reason.UNKNOWN_FACT
        builder.record_outcome("undo", fact.content, fact_id, reason)
    _keep_successors(stored, targets, conflicts, undone, since, builder)
    _keep_predecessors(stored, targets, conflicts, builder)
    return targets


def _rewind_fact(
    change: FactChange, stored: Mapping[str, Fact], targets: _FactTargets, conflicts: dict[str, Fact]
) -> None:
    """Take one change back in `targets`, or else add its fact to `conflicts`."""
    if change.before and change.before.source == DISPUTE_SOURCE:
        return  # Forgotten disputing words return with the edit of their fact.
    current = targets.get(change.id, stored.get(change.id))
    if current and (unmarked := take_back_mark(change, current)):
        targets[change.id] = unmarked
        return
    before, after = _versions_with_later_ending(change, current)
    if _is_same_fact(current, after):
        targets[change.id] = before
    elif current and not _is_same_fact(current, before):
        conflicts[change.id] = current
    elif not current and before:
        conflicts[change.id] = before


def _find_added_remainders(
    undone: Sequence[Commit], since: Sequence[Commit], conflicts: Container[str], builder: PlanBuilder
) -> list[FactChange]:
    """Return the changes that kept a part of a fact whose addition is undone. Drop such parts from the review queue.

    A part rests on the same words as the whole fact, so it goes with it.
    """
    wholes = {change.id: fact for change, fact in _additions(undone) if change.id not in conflicts}

    def is_part(fact: Fact) -> bool:
        return any(old_id in wholes and is_remainder_of(fact, wholes[old_id]) for old_id in fact.replaces)

    changes = []
    for change, fact in _additions(since[::-1]):
        if change.id not in wholes and change.id not in conflicts and is_part(fact):
            wholes[change.id] = fact
            changes.append(change)
    for item in builder.review_queue:
        if item.fact and not item.edits and is_part(item.fact):
            builder.review_queue.remove(item.id)
    return changes


def _additions(commits: Sequence[Commit]) -> Iterator[tuple[FactChange, Fact]]:
    for commit in commits:
        for change in commit.facts:
            if change.action == "add" and change.after:
                yield change, change.after


def _versions_with_later_ending(change: FactChange, current: Fact | None) -> tuple[Fact | None, Fact | None]:
    """Return a change's `before` and `after`, with any ending or dispute that the fact has had since.

    Those are not edits. They must neither stop the undo of an earlier change, nor be taken back by it.
    """
    before = change.before
    after = change.after
    if current is None or after is None:
        return before, after
    if before is None:
        return None, _with_ending_of(after, current)
    if (before.ended_at, before.disputed_at) != (after.ended_at, after.disputed_at):
        return before, after
    if current.ended_at == after.ended_at and current.disputed_at == after.disputed_at:
        return before, after
    return _with_ending_of(before, current), _with_ending_of(after, current)


def _with_ending_of(fact: Fact, current: Fact) -> Fact:
    if current.ended_at != fact.ended_at:
        fact = replace(fact, ended_at=current.ended_at, valid_until=current.valid_until)
    return replace(
        fact,
        disputed_at=current.disputed_at,
        disputed_quote=current.disputed_quote,
        dispute_awaits_review=current.dispute_awaits_review,
    )


def _keep_successors(
    stored: Mapping[str, Fact],
    targets: _FactTargets,
    conflicts: Container[str],
    undone: Sequence[Commit],
    since: Sequence[Commit],
    builder: PlanBuilder,
) -> None:
    """Drop the target of each old value that would be current beside its successor, and report it.

    A fact that was merged since has not really gone, so that is reported too.
    """
    later_versions = list(fact_versions(since))
    changed_ids = {fact.id for fact in later_versions}
    replacements_and_merges = Lineage([*later_versions, *stored.values()], _replaced_and_merged_ids)
    stored_merges = Lineage(stored.values())
    for fact_id, fact in {fact.id: fact for fact in fact_versions(undone)}.items():
        if fact_id in conflicts:
            continue
        successor_ids = set()
        if fact_id not in stored:
            successor_ids |= stored_merges.descendants([fact_id])
        if _revives(targets.get(fact_id), stored.get(fact_id), builder):
            # A successor that no commit has changed since, such as a remainder, stood beside the fact then too.
            successor_ids |= replacements_and_merges.descendants([fact_id]) & changed_ids
        successors = [targets.get(successor_id, stored.get(successor_id)) for successor_id in successor_ids]
        if any(successor and not was_called_off(successor) for successor in successors):
            targets.pop(fact_id, None)
            builder.record_outcome("undo", fact.content, fact_id, Reason.CONFLICT)


def _keep_predecessors(
    stored: Mapping[str, Fact], targets: _FactTargets, conflicts: Container[str], builder: PlanBuilder
) -> None:
    """Drop the target of each removed fact that cannot take the place of the one that it replaced, and report it."""
    for fact_id, target in list(targets.items()):
        if target is None or fact_id in stored or not builder.is_current(target):
            continue
        for old_id in target.replaces:
            old = targets.get(old_id, stored.get(old_id))
            if old is None or is_remainder_of(target, old):
                continue
            has_given_way = old.ended_at or old.valid_until or old.disputed_at == target.created_at
            if old_id in conflicts or not has_given_way:
                del targets[fact_id]
                builder.record_outcome("undo", target.content, fact_id, Reason.REPLACEMENT_FAILED)
                break


def _revives(target: Fact | None, current: Fact | None, builder: PlanBuilder) -> bool:
    """Tell whether going back to a version makes a fact current again, or takes away the day on which it is to end."""
    if target is None or not builder.is_current(target):
        return False
    if current is None or not builder.is_current(current):
        return True
    return current.valid_until is not None and target.valid_until is None


def _replaced_and_merged_ids(fact: Fact) -> tuple[str, ...]:
    return fact.replaces + fact.merged_from


def _restore_facts(stored: Mapping[str, Fact], targets: _FactTargets, builder: PlanBuilder) -> None:
    """Put each fact back to its target version, unless that would duplicate another stored fact."""
    changing_ids = []
    for fact_id, target in targets.items():
        if fact_id not in stored:
            continue
        if target is None:
            builder.remove_fact(stored[fact_id], "undo")
        if not _is_same_fact(target, stored[fact_id]):
            changing_ids.append(fact_id)

    for fact_id, target in targets.items():
        current = stored.get(fact_id)
        if target is None or target == current:
            continue
        duplicate_id = builder.find_duplicate(target, changing_ids)
        is_new_statement = current is None or current.content != target.content or current.ended_at != target.ended_at
        if duplicate_id in stored and is_new_statement:
            builder.record_outcome("undo", target.content, fact_id, Reason.DUPLICATE)
        elif target.revision == NEVER_STORED:
            builder.review_queue.add_fact(replace(target, revision=1))
        else:
            builder.put_fact(target, "undo")


def _restore_notes(
    stored: Mapping[str, Note], undone: Sequence[Commit], builder: PlanBuilder
) -> tuple[NoteChange, ...]:
    """Return the changes that put notes back. Notes have no thread, so only one commit of them is undone at a time."""
    restored = []
    for commit in undone:
        for change in commit.notes:
            current = stored.get(change.id)
            note = current or change.before
            if _is_same_note(current, change.after):
                restored.append(NoteChange(change.id, "undo", current, change.before))
            elif note and not _is_same_note(current, change.before):
                builder.record_outcome("undo", note.title, note.id, Reason.CHANGED_MEANWHILE)
    return tuple(restored)


def _restore_summaries(
    context: WriteContext, undone: Sequence[Commit], since: Sequence[Commit], builder: PlanBuilder
) -> None:
    """Put each summary back, but without the sentences that state a fact which is gone after the undo."""
    snapshot = context.snapshot
    outdated_texts = _find_outdated_texts(snapshot, undone, since, builder)
    for section in SUMMARY_SECTIONS:
        current = snapshot.summaries.get(section)
        target, has_conflict = _rewind_summary(section, current, undone)
        if target != current and not snapshot.summaries_readable:
            builder.record_outcome("undo", "", section, Reason.BROKEN_FILE)
            continue
        if has_conflict and summary_text(current):
            builder.record_outcome("undo", summary_text(current), section, Reason.CHANGED_MEANWHILE)
        text = remove_sentences_stating(summary_text(target), outdated_texts, context.policy.lexicon)
        builder.set_summary(section, replace(target or Summary(""), text=text))


def _rewind_summary(section: str, summary: Summary | None, undone: Sequence[Commit]) -> tuple[Summary | None, bool]:
    """Return a summary as it was before the commits, and whether a later edit kept one of them from being undone."""
    has_conflict = False
    for commit in undone:
        for change in commit.summaries:
            if change.section != section:
                continue
            if summary_text(summary) == summary_text(change.after):
                summary = change.before
            elif summary_text(summary) != summary_text(change.before):
                has_conflict = True
    return summary, has_conflict


def _find_outdated_texts(
    snapshot: Snapshot, undone: Sequence[Commit], since: Sequence[Commit], builder: PlanBuilder
) -> list[str]:
    """Return the texts of facts that were changed or removed, by this undo or since the commits, and do not come back.

    A merge, a refinement or an eviction does not make a fact untrue, and neither does the undo of a merge.
    """
    outdated = set()
    for commit in since:
        for change in commit.facts:
            if change.before and not change.before.is_answer and change.action not in ("merge", "refine", "evict"):
                outdated.add(change.before.content)
    unmerged_ids: set[str] = set()
    for fact in snapshot.facts.values():
        if builder.changes_fact(fact.id):
            unmerged_ids.update(fact.merged_from)
    for fact in fact_versions(undone):
        if builder.changes_fact(fact.id) and not fact.is_answer and unmerged_ids.isdisjoint(fact.merged_from):
            outdated.add(fact.content)
    current_texts = {fact.content for fact in builder.current_facts() if is_settled(fact)}
    return sorted(outdated - current_texts)


def _is_same_fact(first: Fact | None, second: Fact | None) -> bool:
    """Tell whether two versions of a fact are the same, as far as an undo is concerned.

    Only the fields in `_fact_state` count. The revision is not among them, because it never goes back.
    """
    if first is None or second is None:
        return first is second
    return _fact_state(first) == _fact_state(second)


def _fact_state(fact: Fact) -> tuple[object, ...]:
    texts = [getattr(fact, name) for name in FACT_TEXT_FIELDS if name not in _UNCOMPARED_TEXT_FIELDS]
    return (
        texts,
        fact.category,
        fact.confidence,
        fact.confirmations,
        fact.confirmed_at,
        fact.reviewed_at,
        fact.valid_days,
        fact.valid_from,
        fact.valid_until,
        fact.ended_at,
        fact.disputed_at,
    )


def _is_same_note(first: Note | None, second: Note | None) -> bool:
    if first is None or second is None:
        return first is second
    return _note_state(first) == _note_state(second)


def _note_state(note: Note) -> tuple[object, ...]:
    return (note.title, note.content, note.type, note.tags, note.extra)
