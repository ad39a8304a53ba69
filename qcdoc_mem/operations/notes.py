"""A user's project notes and standing rules: listing, writing and retiring them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.gates.plan_builder import WriteContext
from qcdoc_mem.gates.secrets.redaction import redact_result
from qcdoc_mem.manager import Caller
from qcdoc_mem.models import notes
from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.notes import unknown_note_error
from qcdoc_mem.models.records import NOTES_AGENT, Note, Scope, Snapshot
from qcdoc_mem.operations import note_plans
from qcdoc_mem.operations.projects import GitRepository, plan_project
from qcdoc_mem.presenting import to_note_result
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import DeleteResult, NoteResult, NotesResult, RulesResult
from qcdoc_mem.settings import BackendSettings

_LISTED_CHARS = 500


class NoteOperations:
    """Every method may be called from any thread."""

    def __init__(self, scopes: Repository, settings: BackendSettings) -> None:
        self._scopes, self._store, self._types = scopes, scopes.store, allowed_note_types(settings)

    def list_notes(
        self,
        caller: Caller,
        project: str | None,
        kind: str | None,
        note_id: str | None,
        limit: int,
        max_chars: int | None,
    ) -> NotesResult:
        """Return one note in full, or the beginnings of the latest, and how many each project has."""
        stored = self._store.load(Scope(caller.user_id, NOTES_AGENT)).notes
        everything = notes.list_newest_first(stored.values())
        self.check_type_filter(caller, kind)
        if note_id and (note_id not in stored or notes.is_reserved_note(stored[note_id])):
            raise unknown_note_error(self._scopes.redact(note_id))
        found = [stored[note_id]] if note_id else notes.list_newest_first(everything, project, kind)[:limit]
        max_chars = _LISTED_CHARS if max_chars is None and not note_id else max_chars
        if caller.by_model:  # A note that was written by hand has passed no guard.
            found = [replace(note, content=self._scopes.redact(note.content)) for note in found]
        projects = dict(Counter(note.project for note in everything))
        result = NotesResult(notes=[to_note_result(note, max_chars) for note in found], projects=projects)
        return redact_result(result, self._scopes.redact) if caller.by_model else result

    def check_type_filter(self, caller: Caller, kind: str | None) -> None:
        """Refuse to look for a type that is neither the team's nor that of any note."""
        if kind and kind not in self._types:
            stored = self._store.load(Scope(caller.user_id, NOTES_AGENT)).notes
            if all(note.type != kind for note in stored.values()):
                self._check_type(kind)

    def write_note(self, caller: Caller, written: note_plans.NoteInput) -> NoteResult:
        """Add or replace a note."""
        made: list[Note] = []

        def plan(situation: WriteContext) -> Plan:
            before = situation.snapshot.notes.get(written.note_id or "")
            if written.type and not (before and before.type == written.type):
                self._check_type(written.type)
            result, note = note_plans.plan_note(situation, written, by_model=caller.by_model)
            made.append(note)
            return result

        done, _ = self._write(caller, plan)
        result = to_note_result(made[-1])
        return {**result, "review_id": waits} if done.outcomes and (waits := done.outcomes[0].review_id) else result

    def delete_note(self, caller: Caller, note_id: str) -> DeleteResult:
        """Delete a note."""
        _, commit_id = self._write(caller, partial(note_plans.plan_delete_note, note_id=note_id))
        return DeleteResult(id=note_id, commit_id=commit_id)

    def get_or_set_rules(self, caller: Caller, project: str | None, content: str | None) -> RulesResult:
        """Return standing rules, after setting them to any `content`."""
        commit_id = None
        if content is not None:
            if caller.by_model:
                raise InvalidRequestError("only a person sets standing rules")
            _, commit_id = self._write(caller, partial(note_plans.plan_rules, project=project or "", content=content))
        stored = self._store.load(Scope(caller.user_id, NOTES_AGENT)).notes.get(
            notes.make_note_id(project or "", notes.RULES_NOTE_NAME)
        )
        return RulesResult(project=project, content=stored.content if stored else "", commit_id=commit_id)

    def delete_old_notes(
        self, caller: Caller, old: note_plans.NoteRetention, *, dry_run: bool
    ) -> tuple[int, str | None]:
        """Delete old notes in one commit. Return how many, and its id."""
        scope, planner = Scope(caller.user_id, NOTES_AGENT), partial(note_plans.plan_retire, old=old)
        with self._scopes.locked_index(scope) as catalog:
            plan = planner(self._scopes.build_write_context(scope, catalog))
        if dry_run or plan.is_empty:
            return len(plan.notes), None
        plan, commit_id = self._write(caller, planner)
        return len(plan.notes), commit_id

    def find_project(self, caller: Caller, repository: GitRepository) -> str:
        """Return the name that a repository's project has, or would get."""
        return self._plan_project(repository, self._store.load(Scope(caller.user_id, NOTES_AGENT)))[0]

    def claim_project(self, caller: Caller, repository: GitRepository) -> str:
        """Return the name of a repository's project, recording it first if it is new."""
        scope = Scope(caller.user_id, NOTES_AGENT)
        project, plan = self._plan_project(repository, self._store.load(scope))
        if plan.is_empty:
            return project

        def plan_under_lock(snapshot: Snapshot) -> Plan:
            nonlocal project
            project, plan = self._plan_project(repository, snapshot)
            return plan

        self._store.update(scope, plan_under_lock, actor=caller.actor)
        return project

    def _plan_project(self, repository: GitRepository, snapshot: Snapshot) -> tuple[str, Plan]:
        return plan_project(repository, snapshot.notes, datetime.now(UTC))

    def _write(self, caller: Caller, planner: Callable[[WriteContext], Plan]) -> tuple[Plan, str | None]:
        return self._scopes.write(Scope(caller.user_id, NOTES_AGENT), planner, actor=caller.actor)

    def _check_type(self, kind: str) -> None:
        if kind not in self._types:
            raise InvalidRequestError(f"unknown type of note; use one of {', '.join(self._types)}")


def allowed_note_types(settings: BackendSettings) -> list[str]:
    """Return the team's types, with the two that this package relies on."""
    return list(dict.fromkeys((*settings.note_types, "handoff", "note")))
