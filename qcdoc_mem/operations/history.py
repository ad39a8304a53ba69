"""Listing a user's commits, and undoing them."""

from dataclasses import dataclass, field, replace
from itertools import islice
from typing import cast

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.gates.plan_builder import WriteContext
from qcdoc_mem.gates.secrets.redaction import redact_result
from qcdoc_mem.history.lineage import note_versions
from qcdoc_mem.history.undo import CONFLICT_EXPLANATIONS, plan_undo
from qcdoc_mem.manager import Caller
from qcdoc_mem.models.changes import Commit, Plan
from qcdoc_mem.models.notes import is_reserved_note
from qcdoc_mem.models.records import NOTES_AGENT, public_agent_name
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.operations.erase import Eraser
from qcdoc_mem.presenting import to_commit_result
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import CommitResult, Conflict, HistoryResult, NoteResult, UndoResult

_NOTE_PREVIEW_CHARS = 500
"""A model is shown only this much of each version of a note."""
_MAX_SHOWN_TARGET_CHARS = 100


@dataclass(slots=True)
class _UndoSelection:
    """The commits that an undo refers to, each list with the newest first."""

    undone: list[Commit] = field(default_factory=list)
    """Those in the caller's scope, which are undone."""
    since: list[Commit] = field(default_factory=list)
    """The scope's history back to the oldest of those."""
    in_other_scopes: list[Commit] = field(default_factory=list)
    """Those of other agents, which are only reported."""


class HistoryOperations:
    """The operations on history. It is thread-safe."""

    def __init__(self, repository: Repository, eraser: Eraser) -> None:
        self._repository = repository
        self._store = repository.store
        self._eraser = eraser

    def list_commits(self, caller: Caller, record_id: str | None, thread_id: str | None, limit: int) -> HistoryResult:
        """Return the latest commits of the caller's scope and of the user's notes, filtered by record or thread."""
        if thread_id:
            thread_id = self._repository.redact_id(thread_id)

        def is_selected(commit: Commit) -> bool:
            if commit.agent_name not in (caller.scope.agent_name, NOTES_AGENT):
                return False
            if thread_id is not None and commit.thread_id != thread_id:
                return False
            return record_id is None or record_id in _changed_ids(commit)

        commits = self._eraser.visible_commits(caller, self._store.load(caller.scope))
        results = []
        for commit in islice(filter(is_selected, commits), limit):
            result = redact_result(to_commit_result(commit), self._repository.redact)
            if caller.by_model:
                _shorten_notes(result)  # After redaction, because half a secret would not be recognised.
            results.append(result)
        return HistoryResult(commits=results)

    def undo(self, caller: Caller, commit_id: str | None, thread_id: str | None) -> UndoResult:
        """Undo one commit, or all the commits of a thread. A thread's queued turns are dropped first."""
        if commit_id:
            caller = self._caller_for_commit(caller, commit_id)
        cancelled = 0
        if thread_id:
            thread_id = self._repository.redact_id(thread_id)
            cancelled = self._store.cancel_thread(caller.scope, thread_id)
        selection = _UndoSelection()

        def plan_under_lock(context: WriteContext) -> Plan:
            nonlocal selection
            # History is read under the lock, or text that has just been erased could come back.
            selection = self._select_commits(caller, context.snapshot, commit_id, thread_id)
            if selection.undone or cancelled or (thread_id and _thread_has_records(context, thread_id)):
                return plan_undo(context, selection.undone, selection.since, thread_id)
            raise self._nothing_to_undo_error(commit_id, thread_id, selection)

        plan, undo_commit_id = self._repository.write(caller.scope, plan_under_lock, actor=caller.actor)
        conflicts = redact_result(_list_conflicts(plan, selection), self._repository.redact)
        return UndoResult(commit_id=undo_commit_id, conflicts=conflicts, cancelled=cancelled)

    def _caller_for_commit(self, caller: Caller, commit_id: str) -> Caller:
        """Return the caller, moved to the scope of the notes if the commit is there, since any agent may undo that."""
        commit = self._find_commit(caller.user_id, commit_id)
        if commit is None or commit.agent_name != NOTES_AGENT:
            return caller
        if caller.by_model and any(is_reserved_note(note) for note in note_versions([commit])):
            raise InvalidRequestError(
                "this commit changed standing rules or a project's repository, so only a person can undo it"
            )
        return replace(caller, agent_name=NOTES_AGENT)

    def _find_commit(self, user_id: str, commit_id: str) -> Commit | None:
        for commit in self._store.history(user_id):
            if commit.id == commit_id:
                return commit
        return None

    def _select_commits(
        self, caller: Caller, snapshot: Snapshot, commit_id: str | None, thread_id: str | None
    ) -> _UndoSelection:
        selection = _UndoSelection()
        newer_commits = []
        for commit in self._eraser.visible_commits(caller, snapshot):
            is_selected = commit.id == commit_id if commit_id else commit.thread_id == thread_id
            if commit.agent_name != caller.scope.agent_name:
                if is_selected:
                    selection.in_other_scopes.append(commit)
                continue
            newer_commits.append(commit)
            if is_selected:
                selection.undone.append(commit)
                selection.since += newer_commits
                newer_commits = []
                if commit_id:
                    break
        return selection

    def _nothing_to_undo_error(
        self, commit_id: str | None, thread_id: str | None, selection: _UndoSelection
    ) -> InvalidRequestError:
        target = f"the id {commit_id!r}" if commit_id else f"the thread {thread_id!r}"
        shown_target = self._repository.redact(target)[:_MAX_SHOWN_TARGET_CHARS]
        hint = "history lists them"
        if selection.in_other_scopes:
            hint = _describe_agent(selection.in_other_scopes[0])
        return InvalidRequestError(f"this user and agent have no commit with {shown_target}; {hint}")


def _changed_ids(commit: Commit) -> list[str]:
    """Return the ids of the facts and notes that a commit changed, and the sections of the summaries."""
    ids = [change.id for change in commit.facts]
    ids += [change.section for change in commit.summaries]
    ids += [change.id for change in commit.notes]
    return ids


def _shorten_notes(commit: CommitResult) -> None:
    """Cut each version of a note in a commit down to its beginning, in place."""
    for change in commit["changes"]:
        if change["kind"] != "note":
            continue
        for version in (change["before"], change["after"]):
            if version:
                note = cast(NoteResult, version)
                note["truncated"] = len(note["content"]) > _NOTE_PREVIEW_CHARS
                note["content"] = note["content"][:_NOTE_PREVIEW_CHARS]


def _thread_has_records(context: WriteContext, thread_id: str) -> bool:
    """Tell whether a thread has any pending review item or kept turn."""
    if any(item.thread_id == thread_id for item in context.load_pending_items()):
        return True
    return any(turn.thread_id == thread_id for turn in context.snapshot.turns.values())


def _list_conflicts(plan: Plan, selection: _UndoSelection) -> list[Conflict]:
    """Return the records that could not be put back, and the commits that belong to another agent."""
    conflicts = []
    for outcome in plan.outcomes:
        if outcome.reason:
            reason = CONFLICT_EXPLANATIONS[outcome.reason]
            conflicts.append(Conflict(id=str(outcome.id), content=outcome.content, reason=reason))
    for commit in selection.in_other_scopes:
        conflicts.append(Conflict(id=commit.id, content="", reason=_describe_agent(commit)))
    return conflicts


def _describe_agent(commit: Commit) -> str:
    agent_name = public_agent_name(commit.agent_name)
    if agent_name:
        return f"it is under the agent {agent_name!r}"
    return "it is under no agent"
