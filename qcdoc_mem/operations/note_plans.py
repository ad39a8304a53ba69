"""The planners for writing, deleting and pruning notes, and for setting standing rules."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.gates.plan_builder import PlanBuilder, WriteContext
from qcdoc_mem.models.changes import NoteChange, Outcome, Plan
from qcdoc_mem.models.erased_hashes import ErasureFilter
from qcdoc_mem.models.notes import (
    candidate_file_names,
    is_reserved_note,
    is_rules_note,
    list_newest_first,
    make_note_id,
    make_rules_note,
    project_key,
    unknown_note_error,
)
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import MAX_AGE_DAYS, Note
from qcdoc_mem.operations.fact_plans import refuse_secrets


@dataclass(frozen=True, slots=True)
class NoteInput:
    """What a caller gives for a note. When it replaces a note, a `type` or `tags` of None keeps the old value."""

    project: str
    title: str
    content: str
    type: str | None
    tags: tuple[str, ...] | None
    author: str | None
    note_id: str | None
    """The id of the note to replace, or None for a new note."""


@dataclass(frozen=True, slots=True)
class NoteRetention:
    """Which notes a prune deletes."""

    project: str | None
    """The only project to prune, or None for all."""
    days_by_project: Mapping[str, float]
    """How long notes are kept. The key `*` stands for every project that is not listed."""
    whole_project: bool
    """Whether to delete all of the project's notes, even its rules and its newest handoff."""

    def days_for(self, project: str) -> float | None:
        """Return how long a project's notes are kept, or None if there is no limit."""
        key = project_key(project)
        if self.project and project_key(self.project) != key:
            return None
        days_by_key = {project_key(name): days for name, days in self.days_by_project.items()}
        return days_by_key.get(key, days_by_key.get("*"))


def plan_note(context: WriteContext, note_input: NoteInput, *, by_model: bool) -> tuple[Plan, Note]:
    """Plan to add or replace a note. Return the plan, and the note as it will be stored.

    Writing the same note twice in one day stores it once. A model's note goes to the review queue if the team says so.
    """
    tags = note_input.tags or ()
    refuse_secrets(context, note_input.project, note_input.title, note_input.content, note_input.author or "", *tags)
    before = None
    if note_input.note_id:
        before = get_editable_note(context, note_input.note_id)
        if project_key(before.project) != project_key(note_input.project):
            raise InvalidRequestError(f"{before.id} is in the project {before.project!r}; to move it, write a new note")
        note = _apply_input(before, note_input, context)
    else:
        blank = Note("", note_input.project, "", "", "", "note", created_at=context.now, updated_at=context.now)
        note = name_new_note(context, _apply_input(blank, note_input, context))
        if note.id in context.snapshot.notes:
            return Plan(), note

    if by_model and context.policy.needs_review(None):
        return _plan_review(context, note, edits=before is not None), note
    action = "edit" if before else "add"
    return Plan(notes=(NoteChange(note.id, action, before, note),)), note


def _apply_input(note: Note, note_input: NoteInput, context: WriteContext) -> Note:
    return replace(
        note,
        title=note_input.title,
        content=note_input.content,
        type=note_input.type or note.type,
        tags=note.tags if note_input.tags is None else note_input.tags,
        author=note_input.author or context.actor,
        updated_at=context.now,
    )


def _plan_review(context: WriteContext, note: Note, *, edits: bool) -> Plan:
    """Plan to put a note in the review queue."""
    builder = PlanBuilder(context)
    review_id = builder.review_queue.add_note(note, edits=edits)
    if review_id is None:
        raise InvalidRequestError("not saved: too many notes already wait for a person's review")
    outcome = Outcome("note", "", note.id, Reason.AWAITING_REVIEW, review_id=review_id)
    return replace(builder.build(), outcomes=(outcome,))


def name_new_note(context: WriteContext, note: Note) -> Note:
    """Give a new note its file name and id, or return the stored note that it repeats.

    The name is one that no note of the project has ever had. The id comes from the name, and an undo or an erasure that
    is meant for a deleted note must not find another one.
    """
    stored = context.snapshot.notes
    used_ids = context.notes_changed_since(note.created_at.date())
    project = _stored_spelling(note.project, stored)
    erasure_filter = ErasureFilter(context.load_erased_hashes(), context.policy.analyzer)
    for name in candidate_file_names(note.title, note.created_at):
        note_id = make_note_id(project, name)
        if note_id in stored:
            if _is_repeat(note, stored[note_id], stored):
                return stored[note_id]
        elif note_id not in used_ids and not erasure_filter.is_erased_id(note_id):
            return replace(note, id=note_id, project=project, name=name)
    raise InvalidRequestError("this project has too many notes with this title")


def _is_repeat(note: Note, other: Note, stored: Mapping[str, Note]) -> bool:
    """Tell whether a new note only repeats a stored one. A handoff does not, if another handoff came in between."""
    if (other.title, other.content, other.type, other.tags) != (note.title, note.content, note.type, note.tags):
        return False
    if note.type != "handoff":
        return True
    newest_handoff = list_newest_first(stored.values(), note.project, "handoff")[0]
    return newest_handoff is other


def _stored_spelling(project: str, stored: Mapping[str, Note]) -> str:
    """Return a project's name as its existing folder spells it, or as it is given if the project is new."""
    for name in sorted({note.project for note in stored.values()}):
        if project_key(name) == project_key(project):
            return name
    return project


def plan_delete_note(context: WriteContext, note_id: str) -> Plan:
    """Plan to delete a note."""
    note = get_editable_note(context, note_id)
    return Plan(notes=(NoteChange(note_id, "delete", note, None),))


def plan_rules(context: WriteContext, project: str, content: str) -> Plan:
    """Plan to set a project's standing rules, or the user's own if `project` is "". Empty `content` removes them."""
    refuse_secrets(context, content)
    rules = make_rules_note(_stored_spelling(project, context.snapshot.notes), content)
    before = context.snapshot.notes.get(rules.id)
    after = rules if content else None
    if before == after:
        return Plan()
    if after is None:
        action = "delete"
    elif before is None:
        action = "add"
    else:
        action = "edit"
    return Plan(notes=(NoteChange(rules.id, action, before, after),))


def plan_delete_old_notes(context: WriteContext, retention: NoteRetention) -> Plan:
    """Plan to delete the notes that are older than their project's limit.

    A project's reserved notes and its newest handoff stay, unless the whole project is being deleted.
    """
    notes = context.snapshot.notes.values()
    newest_handoff_ids = _find_newest_handoff_ids(notes)
    changes = []
    for note in notes:
        days = retention.days_for(note.project)
        if not note.project or days is None:
            continue
        is_protected = is_reserved_note(note) or note.id in newest_handoff_ids
        is_old = context.now - note.updated_at >= timedelta(days=min(days, MAX_AGE_DAYS))
        if retention.whole_project or (is_old and not is_protected):
            changes.append(NoteChange(note.id, "expire", note, None))
    return Plan(notes=tuple(changes))


def _find_newest_handoff_ids(notes: Collection[Note]) -> set[str]:
    """Return the id of each project's newest handoff."""
    ids_by_project: dict[str, str] = {}
    for handoff in list_newest_first(notes, kind="handoff"):
        ids_by_project.setdefault(project_key(handoff.project), handoff.id)
    return set(ids_by_project.values())


def get_editable_note(context: WriteContext, note_id: str) -> Note:
    """Return a stored note. Raise InvalidRequestError if there is none, or if it contains standing rules."""
    note = context.snapshot.notes.get(note_id)
    if note is None:
        raise unknown_note_error(context.policy.redact(note_id))
    if is_rules_note(note):
        raise InvalidRequestError("only a person can set standing rules, in MEMORY.md or with `qcdoc-mem rules`")
    return note
