"""Listing commits, and undoing them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import cast

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.gates.plan_builder import WriteContext
from qcdoc_mem.gates.secrets.redaction import redact_result
from qcdoc_mem.history.undo import CONFLICT_EXPLANATIONS, plan_undo
from qcdoc_mem.manager import Caller
from qcdoc_mem.models.changes import Commit, Plan
from qcdoc_mem.models.notes import is_reserved_note
from qcdoc_mem.models.records import NOTES_AGENT, Snapshot, public_agent_name
from qcdoc_mem.operations.erase import Eraser
from qcdoc_mem.presenting import to_commit_result
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import (
    CommitResult,
    Conflict,
    HistoryResult,
    NoteResult,
    UndoResult,
)

_NOTE_CHARS = 500  # A model is shown only the beginning of each version.


class HistoryOperations:
    """Every method may be called from any thread."""

    def __init__(self, scopes: Repository, eraser: Eraser) -> None:
        self._scopes, self._store, self._eraser = scopes, scopes.store, eraser

    def list_commits(self, caller: Caller, record_id: str | None, thread_id: str | None, limit: int) -> HistoryResult:
        """Return the scope's commits, or those that touch a record or came of a thread."""
        thread_id = thread_id and self._scopes.redact_id(thread_id)

        def is_wanted(commit: Commit) -> bool:
            ids = [*(change.id for change in commit.facts), *(change.section for change in commit.summaries)]
            ids += (change.id for change in commit.notes)
            ours = commit.agent_name in (caller.scope.agent_name, NOTES_AGENT)
            return ours and thread_id in (None, commit.thread_id) and (record_id is None or record_id in ids)

        commits = filter(is_wanted, self._eraser.visible_commits(caller, self._store.load(caller.scope)))
        results = [redact_result(to_commit_result(each), self._scopes.redact) for each in islice(commits, limit)]
        if caller.by_model:
            for result in results:
                _shorten_notes(result)
        return HistoryResult(commits=results)

    def undo(self, caller: Caller, commit_id: str | None, thread_id: str | None) -> UndoResult:
        """Undo one commit, or all of a thread's, whose queued turns are dropped first."""
        thread_id, elsewhere = thread_id and self._scopes.redact_id(thread_id), list[Commit]()
        caller = self._owner_of(caller, commit_id) if commit_id else caller
        cancelled = self._store.cancel_thread(caller.scope, thread_id) if thread_id else 0

        def plan(situation: WriteContext) -> Plan:
            # History is read under the lock, or text that has just been erased could come back.
            since, undone, elsewhere[:] = self._to_undo(caller, situation.snapshot, commit_id, thread_id)
            if not (undone or cancelled or (thread_id and _has_records(situation, thread_id))):
                what = self._scopes.redact(f"the id {commit_id!r}" if commit_id else f"the thread {thread_id!r}")
                hint = f"; {_where(elsewhere[0])}" if elsewhere else "; history lists them"
                raise InvalidRequestError(f"this user and agent have no commit with {what[:100]}{hint}")
            return plan_undo(situation, undone, since, thread_id)

        done, made = self._scopes.write(caller.scope, plan, actor=caller.actor)
        conflicts = [
            Conflict(id=str(o.id), content=o.content, reason=CONFLICT_EXPLANATIONS[o.reason])
            for o in done.outcomes
            if o.reason
        ]
        conflicts += (Conflict(id=commit.id, content="", reason=_where(commit)) for commit in elsewhere)
        return UndoResult(commit_id=made, conflicts=redact_result(conflicts, self._scopes.redact), cancelled=cancelled)

    def _owner_of(self, caller: Caller, commit_id: str) -> Caller:
        """A commit of notes is undone in the notebook, whichever agent asks."""
        commit = next((each for each in self._store.history(caller.user_id) if each.id == commit_id), None)
        if commit is None or commit.agent_name != NOTES_AGENT:
            return caller
        if caller.by_model and any(
            note and is_reserved_note(note) for c in commit.notes for note in (c.before, c.after)
        ):
            raise InvalidRequestError(
                "this commit changed standing rules or a project's repository, so only a person can undo it"
            )
        return replace(caller, agent_name=NOTES_AGENT)

    def _to_undo(
        self, caller: Caller, snapshot: Snapshot, commit_id: str | None, thread_id: str | None
    ) -> tuple[Sequence[Commit], Sequence[Commit], Sequence[Commit]]:
        """Return the scope's history back to the oldest commit meant, those commits, and other agents' too."""
        since, undone, length, elsewhere = [], [], 0, []
        for commit in self._eraser.visible_commits(caller, snapshot):
            meant = commit.id == commit_id if commit_id else commit.thread_id == thread_id
            if commit.agent_name != caller.scope.agent_name:
                elsewhere += [commit] if meant else []
                continue
            since.append(commit)
            if meant:
                undone.append(commit)
                length = len(since)
                if commit_id:
                    break
        return since[:length], undone, elsewhere


def _shorten_notes(commit: CommitResult) -> None:
    """Cut each version of a note short. This follows redaction, since half a secret would not be recognised."""
    for change in commit["changes"]:
        if change["kind"] != "note":
            continue
        for version in filter(None, (change["before"], change["after"])):
            note = cast(NoteResult, version)
            note["truncated"] = len(note["content"]) > _NOTE_CHARS
            note["content"] = note["content"][:_NOTE_CHARS]


def _has_records(situation: WriteContext, thread_id: str) -> bool:
    """Tell whether a thread has left anything for review, or any kept turn."""
    if any(held.thread_id == thread_id for held in situation.load_pending_items()):
        return True
    return any(turn.thread_id == thread_id for turn in situation.snapshot.turns.values())


def _where(commit: Commit) -> str:
    name = public_agent_name(commit.agent_name)
    return f"it is under the agent {name!r}" if name else "it is under no agent"
