"""Listing, writing and deleting a user's project notes and standing rules, and finding a repository's project."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.gates.plan_builder import WriteContext
from qcdoc_mem.gates.secrets.redaction import redact_result
from qcdoc_mem.manager import Caller
from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.notes import (
    RULES_NOTE_NAME,
    is_reserved_note,
    list_newest_first,
    make_note_id,
    unknown_note_error,
)
from qcdoc_mem.models.records import NOTES_AGENT, Note, Scope
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.operations.note_plans import (
    NoteInput,
    NoteRetention,
    plan_delete_note,
    plan_delete_old_notes,
    plan_note,
    plan_rules,
)
from qcdoc_mem.operations.projects import GitRepository, plan_project
from qcdoc_mem.presenting import to_note_result
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import DeleteResult, NoteResult, NotesResult, RulesResult
from qcdoc_mem.settings import BackendSettings

_PREVIEW_CHARS = 500


class NoteOperations:
    """The operations on notes. They belong to a user, whichever agent calls. It is thread-safe."""

    def __init__(self, repository: Repository, settings: BackendSettings) -> None:
        self._repository = repository
        self._store = repository.store
        self._allowed_types = allowed_note_types(settings)

    def list_notes(
        self,
        caller: Caller,
        project: str | None,
        kind: str | None,
        note_id: str | None,
        limit: int,
        max_chars: int | None,
    ) -> NotesResult:
        """Return one note in full, or else the beginnings of the latest notes, and how many notes each project has."""
        stored = self._store.load(_notes_scope(caller)).notes
        all_notes = list_newest_first(stored.values())
        self.check_type_filter(caller, kind)
        if note_id:
            if note_id not in stored or is_reserved_note(stored[note_id]):
                raise unknown_note_error(self._repository.redact(note_id))
            notes = [stored[note_id]]
        else:
            notes = list_newest_first(all_notes, project, kind)[:limit]
            if max_chars is None:
                max_chars = _PREVIEW_CHARS

        if caller.by_model:
            # A note that was written by hand was never scanned. Redact it before shortening could cut a secret in half.
            notes = [replace(note, content=self._repository.redact(note.content)) for note in notes]
        result = NotesResult(
            notes=[to_note_result(note, max_chars) for note in notes],
            projects=dict(Counter(note.project for note in all_notes)),
        )
        if caller.by_model:
            return redact_result(result, self._repository.redact)
        return result

    def check_type_filter(self, caller: Caller, kind: str | None) -> None:
        """Raise InvalidRequestError for a type to filter by that is neither allowed nor used by any stored note."""
        if not kind or kind in self._allowed_types:
            return
        stored = self._store.load(_notes_scope(caller)).notes
        if all(note.type != kind for note in stored.values()):
            raise self._unknown_type_error()

    def write_note(self, caller: Caller, note_input: NoteInput) -> NoteResult:
        """Add or replace a note. The result has a `review_id` if the note went to the review queue instead."""
        planned_notes: list[Note] = []  # The planner may run more than once, and the last run is the one that counts.

        def plan_write(context: WriteContext) -> Plan:
            before = context.snapshot.notes.get(note_input.note_id or "")
            keeps_its_type = before is not None and before.type == note_input.type
            if note_input.type and note_input.type not in self._allowed_types and not keeps_its_type:
                raise self._unknown_type_error()
            plan, note = plan_note(context, note_input, by_model=caller.by_model)
            planned_notes.append(note)
            return plan

        plan, _ = self._write(caller, plan_write)
        result = to_note_result(planned_notes[-1])
        if plan.outcomes and plan.outcomes[0].review_id:
            result["review_id"] = plan.outcomes[0].review_id
        return result

    def delete_note(self, caller: Caller, note_id: str) -> DeleteResult:
        """Delete a note. It stays in history, so this can be undone."""
        _, commit_id = self._write(caller, partial(plan_delete_note, note_id=note_id))
        return DeleteResult(id=note_id, commit_id=commit_id)

    def get_or_set_rules(self, caller: Caller, project: str | None, content: str | None) -> RulesResult:
        """Return a project's standing rules, or the user's own. If `content` is given, set them to it first."""
        commit_id = None
        if content is not None:
            if caller.by_model:
                raise InvalidRequestError("only a person can set standing rules")
            _, commit_id = self._write(caller, partial(plan_rules, project=project or "", content=content))
        rules_id = make_note_id(project or "", RULES_NOTE_NAME)
        rules = self._store.load(_notes_scope(caller)).notes.get(rules_id)
        return RulesResult(project=project, content=rules.content if rules else "", commit_id=commit_id)

    def delete_old_notes(self, caller: Caller, retention: NoteRetention, *, dry_run: bool) -> tuple[int, str | None]:
        """Delete old notes in one commit. Return their number, and the commit's id if one was made."""
        scope = _notes_scope(caller)
        planner = partial(plan_delete_old_notes, retention=retention)
        with self._repository.locked_index(scope) as index:
            plan = planner(self._repository.build_write_context(scope, index))
        if dry_run or plan.is_empty:
            return len(plan.notes), None
        plan, commit_id = self._write(caller, planner)
        return len(plan.notes), commit_id

    def find_project(self, caller: Caller, git_repository: GitRepository) -> str:
        """Return the name that a git repository's project has or would get, without storing anything."""
        project, _ = plan_project(git_repository, self._store.load(_notes_scope(caller)).notes, datetime.now(UTC))
        return project

    def claim_project(self, caller: Caller, git_repository: GitRepository) -> str:
        """Return the name of a git repository's project, and record whatever is new about the repository."""
        scope = _notes_scope(caller)
        project, plan = plan_project(git_repository, self._store.load(scope).notes, datetime.now(UTC))
        if plan.is_empty:
            return project

        def plan_under_lock(snapshot: Snapshot) -> Plan:
            nonlocal project
            project, plan = plan_project(git_repository, snapshot.notes, datetime.now(UTC))
            return plan

        self._store.update(scope, plan_under_lock, actor=caller.actor)
        return project

    def _write(self, caller: Caller, planner: Callable[[WriteContext], Plan]) -> tuple[Plan, str | None]:
        return self._repository.write(_notes_scope(caller), planner, actor=caller.actor)

    def _unknown_type_error(self) -> InvalidRequestError:
        return InvalidRequestError(f"unknown type of note; use one of {', '.join(self._allowed_types)}")


def allowed_note_types(settings: BackendSettings) -> list[str]:
    """Return the configured types of note, and always `handoff` and `note`, which this package relies on."""
    return list(dict.fromkeys((*settings.note_types, "handoff", "note")))


def _notes_scope(caller: Caller) -> Scope:
    return Scope(caller.user_id, NOTES_AGENT)
