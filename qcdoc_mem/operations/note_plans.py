"""Plans for writing, deleting and retiring notes, and for setting standing rules."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.gates.plan_builder import PlanBuilder, WriteContext
from qcdoc_mem.models import notes
from qcdoc_mem.models.changes import NoteChange, Outcome, Plan
from qcdoc_mem.models.erased_hashes import ErasureFilter
from qcdoc_mem.models.notes import unknown_note_error
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import MAX_AGE_DAYS, Note
from qcdoc_mem.operations.fact_plans import refuse_secrets


@dataclass(frozen=True, slots=True)
class NoteInput:
    """What a caller gives for a note. In one that replaces another, None keeps what was there."""

    project: str
    title: str
    content: str
    type: str | None
    tags: tuple[str, ...] | None
    author: str | None
    note_id: str | None


@dataclass(frozen=True, slots=True)
class NoteRetention:
    """Which notes to retire."""

    project: str | None
    days_by_project: Mapping[str, float]
    """By project, with `*` for any other."""
    whole_project: bool

    def days_for(self, project: str) -> float | None:
        """Return how long a project's notes are kept, or None if they all are."""
        key, days = (
            notes.project_key(project),
            {notes.project_key(name): days for name, days in self.days_by_project.items()},
        )
        return days.get(key, days.get("*")) if notes.project_key(self.project or project) == key else None


def plan_note(situation: WriteContext, written: NoteInput, *, by_model: bool) -> tuple[Plan, Note]:
    """Add or replace a note, and return it too. The same note twice in a day is one note."""
    fields = (written.project, written.title, written.content, written.author or "", *(written.tags or ()))
    for text in fields:
        refuse_secrets(situation, text)
    now, before = situation.now, existing(situation, written.note_id) if written.note_id else None
    if before and notes.project_key(before.project) != notes.project_key(written.project):
        raise InvalidRequestError(f"{before.id} is in the project {before.project!r}; to move it, write a new note")
    base = before or Note("", written.project, "", "", "", "note", now, now)
    note = replace(
        base,
        title=written.title,
        content=written.content,
        type=written.type or base.type,
        tags=base.tags if written.tags is None else written.tags,
        author=written.author or situation.actor,
        updated_at=now,
    )
    if not before and (note := placed(note, situation)).id in situation.snapshot.notes:
        return Plan(), note
    if by_model and situation.policy.needs_review(None):
        draft = PlanBuilder(situation)
        if (review_id := draft.review_queue.add_note(note, edits=before is not None)) is None:
            raise InvalidRequestError("not saved: too many notes already wait for a person's review")
        waits = Outcome("note", "", note.id, Reason.AWAITING_REVIEW, review_id=review_id)
        return replace(draft.build(), outcomes=(waits,)), note
    return Plan(notes=(NoteChange(note.id, "edit" if before else "add", before, note),)), note


def placed(note: Note, situation: WriteContext) -> Note:
    """Give a new note a name that none in its project has had, or return the stored one that says the same.

    The name makes the id, and an undo or an erasure that is meant for a deleted note must not find another.
    """
    stored, used = situation.snapshot.notes, situation.notes_changed_since(note.created_at.date())
    project, bars = (
        spelled(note.project, stored),
        ErasureFilter(situation.load_erased_hashes(), situation.policy.analyzer),
    )
    for name in notes.candidate_file_names(note.title, note.created_at):
        if other := stored.get(key := notes.make_note_id(project, name)):
            if _repeats(note, other, stored):
                return other
        elif key not in used and not bars.is_erased_id(key):
            return replace(note, id=key, project=project, name=name)
    raise InvalidRequestError("this project has too many notes with this title")


def _repeats(note: Note, other: Note, stored: Mapping[str, Note]) -> bool:
    """A handoff that another has followed is news again."""
    if (other.title, other.content, other.type, other.tags) != (note.title, note.content, note.type, note.tags):
        return False
    return note.type != "handoff" or notes.list_newest_first(stored.values(), note.project, note.type)[0] is other


def spelled(project: str, stored: Mapping[str, Note]) -> str:
    """Return a project's name as its folder already has it."""
    names = sorted({note.project for note in stored.values()})
    return next((name for name in names if notes.project_key(name) == notes.project_key(project)), project)


def plan_delete_note(situation: WriteContext, note_id: str) -> Plan:
    """Delete a note."""
    return Plan(notes=(NoteChange(note_id, "delete", existing(situation, note_id), None),))


def plan_rules(situation: WriteContext, project: str, content: str) -> Plan:
    """Set standing rules. Empty text removes them."""
    refuse_secrets(situation, content)
    new = notes.make_rules_note(spelled(project, situation.snapshot.notes), content)
    before, after = situation.snapshot.notes.get(new.id), new if content else None
    action = "delete" if after is None else "edit" if before else "add"
    return Plan(notes=(NoteChange(new.id, action, before, after),) if before != after else ())


def plan_retire(situation: WriteContext, old: NoteRetention) -> Plan:
    """Delete the notes that are older than their project's days, but for its rules and its newest handoff.

    Of a whole project, those go too.
    """
    stored = situation.snapshot.notes.values()
    handoffs = {
        notes.project_key(note.project): note.id for note in notes.list_newest_first(stored, kind="handoff")[::-1]
    }

    def goes(note: Note) -> bool:
        if not note.project or (days := old.days_for(note.project)) is None:
            return False
        spared = notes.is_reserved_note(note) or note.id == handoffs.get(notes.project_key(note.project))
        return old.whole_project or (
            not spared and situation.now - note.updated_at >= timedelta(days=min(days, MAX_AGE_DAYS))
        )

    return Plan(notes=tuple(NoteChange(note.id, "expire", note, None) for note in stored if goes(note)))


def existing(situation: WriteContext, note_id: str) -> Note:
    """Return a note that a caller may change."""
    note = situation.snapshot.notes.get(note_id)
    if note is None:
        raise unknown_note_error(situation.policy.redact(note_id))
    if notes.is_rules_note(note):
        raise InvalidRequestError("only a person sets standing rules, in MEMORY.md or with `qcdoc-mem rules`")
    return note
