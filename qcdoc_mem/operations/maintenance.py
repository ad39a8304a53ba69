"""Pruning and reindexing."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta

from qcdoc_mem.errors import BackendError
from qcdoc_mem.history.pruning import pruned
from qcdoc_mem.manager import Caller
from qcdoc_mem.models.records import MAX_AGE_DAYS, Scope
from qcdoc_mem.models.user_data import UserData
from qcdoc_mem.operations.audit import AuditLog
from qcdoc_mem.operations.note_plans import NoteRetention
from qcdoc_mem.operations.notes import NoteOperations
from qcdoc_mem.providers.embeddings import EmbedderError
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import (
    PruneResult,
    ReindexResult,
)
from qcdoc_mem.retrieval.retriever import Retriever


class Maintenance:
    """No user means everyone."""

    def __init__(
        self,
        scopes: Repository,
        finder: Retriever,
        audit: AuditLog,
        notebook: NoteOperations,
        invalidate: Callable[[str], None],
    ) -> None:
        self._scopes, self._finder, self._audit, self._let_go = scopes, finder, audit, invalidate
        self._store, self._notebook = scopes.store, notebook

    def prune(
        self, user_id: str | None, days: Sequence[float | None], old_notes: NoteRetention, actor: str, *, dry_run: bool
    ) -> PruneResult:
        """Drop history, audit entries and kept turns that are older than their `days`, in that order. Retire notes."""
        self._audit.flush()
        now, result = (
            datetime.now(UTC),
            PruneResult(commits=0, audit=0, turns=0, notes=0, commit_ids={}, dry_run=dry_run),
        )
        moments = [None if each is None else now - timedelta(days=min(each, MAX_AGE_DAYS)) for each in days]

        def change(before: UserData) -> UserData:
            after = pruned(before, *moments)
            result["commits"] += len(before.commits) - len(after.commits)
            result["audit"] += len(before.audit_records) - len(after.audit_records)
            result["turns"] += sum(
                len(share.turns) - len(after.agents[name].turns) for name, share in before.agents.items()
            )
            return after

        if not dry_run:
            self._store.expire_receipts(user_id)
        for user in self._store.select_users(user_id):
            if any(moments) and dry_run:
                change(self._store.load_user_data(user))
            elif any(moments):
                self._store.rewrite_user(user, change)
            if old_notes.days_by_project:  # Afterwards, or the commit that can undo it might be pruned at once.
                count, commit_id = self._notebook.delete_old_notes(
                    Caller(user, actor=actor), old_notes, dry_run=dry_run
                )
                result["notes"] += count
                result["commit_ids"] |= {user: commit_id} if commit_id else {}
        return result

    def reindex(self, user_id: str | None) -> ReindexResult:
        """Delete the indexes and vectors, and build them again."""
        result = ReindexResult(users=0, records=0, embedded=0)
        if (semantic := self._finder.semantic_search) and (problem := semantic.embedder.find_problem()):
            raise BackendError(f"nothing was deleted, because {problem}")
        for user in self._store.select_users(user_id):
            self._store.drop_indexes(user)
            self._let_go(user)
            result["users"] += 1
            for scope in (Scope(user, name) for name in self._store.agents(user)):
                with self._scopes.locked_index(scope) as catalog:
                    self._store.rank_by_keywords(scope, catalog, ["any"], 1)
                    result["records"] += len(catalog.snapshot)
                if semantic:
                    try:
                        semantic.embed_missing(scope)
                    except EmbedderError as error:
                        raise BackendError(f"the embedder failed, and search embeds the rest later: {error}") from None
                    result["embedded"] += semantic.count_embedded(scope)
        return result
