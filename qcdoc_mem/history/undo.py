"""Undoing commits: each record goes back to what it was, unless it has changed since."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from qcdoc_mem.gates.evidence import remove_sentences_stating
from qcdoc_mem.gates.plan_builder import NEVER_STORED, PlanBuilder, WriteContext
from qcdoc_mem.history.lineage import Lineage, fact_versions
from qcdoc_mem.models.changes import Commit, NoteChange, Plan
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import SUMMARY_SECTIONS, Fact, Note, Snapshot, Summary, TurnLink, text_hash

CONFLICT_EXPLANATIONS = {
    Reason.CHANGED_MEANWHILE: "it has changed since, and is kept as it is",
    Reason.CONFLICT: "a fact that replaced it, or that it was merged into, still stands",
    Reason.DUPLICATE: "another fact now says the same",
    Reason.BROKEN_FILE: "the file that holds the summaries is broken",
}


def plan_undo(
    situation: WriteContext, undone: Sequence[Commit], since: Sequence[Commit], thread_id: str | None
) -> Plan:
    """Undo commits, given the newest first, and drop what their thread left for review. Each outcome is a conflict.

    `since` is the scope's history from the oldest of them on.
    """
    stored, draft = situation.snapshot.facts, PlanBuilder(situation)
    wanted = _facts_as_they_were(stored, undone, since, draft)
    for key, fact in wanted.items():
        if fact is None and key in stored:
            draft.remove_fact(stored[key], "undo")
    reworded = [key for key, fact in wanted.items() if key in stored and not _same(fact, stored[key])]
    for key, fact in wanted.items():
        if fact is None or fact == stored.get(key):
            continue
        twin = draft.find_duplicate(fact.content, ignoring=(key, *reworded))
        if twin in stored and (key not in stored or stored[key].content != fact.content):
            draft.record_outcome("undo", fact.content, key, Reason.DUPLICATE)
        elif fact.revision == NEVER_STORED:
            draft.review_queue.add_fact(replace(fact, revision=1))
        else:
            draft.put_fact(fact, "undo")
    _restore_summaries(situation, undone, since, draft)
    for held in draft.review_queue if thread_id else ():
        if held.thread_id == thread_id:
            draft.review_queue.remove(held.id)
    notes = tuple(_notes_as_they_were(situation.snapshot.notes, undone, draft))
    plan = replace(draft.build(), notes=notes, undoes=tuple(commit.id for commit in undone))
    if thread_id:
        return replace(plan, links=_hiding_ties(situation.snapshot, thread_id))
    # Undoing the undo of a thread shows its kept turns again.
    threads = {fact.thread_id for fact in fact_versions(commit for commit in undone if commit.undoes) if fact.thread_id}
    return replace(plan, unlinked_fact_ids=tuple(undone_thread_marker(thread) for thread in sorted(threads)))


def undone_thread_marker(thread_id: str) -> str:
    """Return the id to which an undone thread's kept turns are tied. No fact has it, so they are hidden from search."""
    return f"undone-{text_hash(thread_id)}"


def _hiding_ties(snapshot: Snapshot, thread_id: str) -> tuple[TurnLink, ...]:
    marker = undone_thread_marker(thread_id)
    ties = (TurnLink(turn.id, marker, "") for turn in snapshot.turns.values() if turn.thread_id == thread_id)
    return tuple(tie for tie in ties if tie not in snapshot.links.get(tie.turn_id, ()))


def _facts_as_they_were(
    stored: Mapping[str, Fact], undone: Sequence[Commit], since: Sequence[Commit], draft: PlanBuilder
) -> dict[str, Fact | None]:
    wanted: dict[str, Fact | None] = {}
    conflicts: dict[str, Fact] = {}
    for change in (change for commit in undone for change in commit.facts):
        now = wanted[change.id] if change.id in wanted else stored.get(change.id)
        if _same(now, change.after):
            wanted[change.id] = change.before
        elif now and not _same(now, change.before):
            conflicts[change.id] = now
        elif not now and change.before:
            conflicts[change.id] = change.before
    for key, fact in conflicts.items():
        draft.record_outcome("undo", fact.content, key, Reason.CHANGED_MEANWHILE)
    # An old value must not come back beside the new one, and a fact that was merged since has not really gone.
    lineage = Lineage([*fact_versions(since), *stored.values()], lambda fact: (*fact.replaces, *fact.merged_from))
    unmerged = Lineage(stored.values(), lambda fact: fact.merged_from)
    for key, fact in {fact.id: fact for fact in fact_versions(undone) if fact.id not in stored}.items():
        heirs = (lineage if wanted.get(key) else unmerged).descendants([key])
        if key not in conflicts and any(wanted.get(heir, stored.get(heir)) for heir in heirs):
            wanted[key] = None
            draft.record_outcome("undo", fact.content, key, Reason.CONFLICT)
    return wanted


def _notes_as_they_were(
    stored: Mapping[str, Note], undone: Sequence[Commit], draft: PlanBuilder
) -> Iterator[NoteChange]:
    """Notes have no thread, so this is one commit's."""

    def state(note: Note | None) -> object:
        return note and (note.title, note.content, note.type, note.tags, note.extra)

    for change in (change for commit in undone for change in commit.notes):
        now = stored.get(change.id)
        if state(now) == state(change.after):
            yield NoteChange(change.id, "undo", now, change.before)
        elif state(now) != state(change.before) and (note := now or change.before):
            draft.record_outcome("undo", note.title, note.id, Reason.CHANGED_MEANWHILE)


def _restore_summaries(
    situation: WriteContext, undone: Sequence[Commit], since: Sequence[Commit], draft: PlanBuilder
) -> None:
    snapshot, lexicon = situation.snapshot, situation.policy.lexicon
    standing = {fact.content for fact in draft.current_facts()}
    changes = [change for commit in since for change in commit.facts if change.action not in ("merge", "evict")]
    back = {source for fact in snapshot.facts.values() if draft.changes_fact(fact.id) for source in fact.merged_from}
    withdrawn = {change.before.content for change in changes if change.before} | {
        fact.content
        for fact in fact_versions(undone)
        if draft.changes_fact(fact.id) and not back.intersection(fact.merged_from)
    }
    for section in SUMMARY_SECTIONS:
        now = wanted = snapshot.summaries.get(section)
        conflict = False
        for change in (change for commit in undone for change in commit.summaries if change.section == section):
            if _text(wanted) == _text(change.after):
                wanted = change.before
            else:
                conflict |= _text(wanted) != _text(change.before)
        if wanted != now and not snapshot.summaries_readable:
            draft.record_outcome("undo", "", section, Reason.BROKEN_FILE)
            continue
        if conflict and _text(now):
            draft.record_outcome("undo", _text(now), section, Reason.CHANGED_MEANWHILE)
        text = remove_sentences_stating(_text(wanted), sorted(withdrawn - standing), lexicon)
        draft.set_summary(section, replace(wanted or Summary(""), text=text))


def _same(one: Fact | None, other: Fact | None) -> bool:
    """The revision never goes back, and a quote may have lost words to another fact's erasure."""
    return _state(one) == _state(other)


def _state(fact: Fact | None) -> object:
    return fact and (
        (fact.content, fact.category, fact.confidence, fact.extra),
        (fact.confirmations, fact.confirmed_at, fact.reviewed_at, fact.valid_days),
    )


def _text(summary: Summary | None) -> str:
    return summary.text if summary else ""
