"""Pruning and reindexing."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta

from qcdoc_mem.errors import BackendError
from qcdoc_mem.history.pruning import pruned
from qcdoc_mem.manager import Caller
from qcdoc_mem.models.records import MAX_AGE_DAYS, Scope
from qcdoc_mem.models.user_data import Dossier
from qcdoc_mem.operations.audit import Audit
from qcdoc_mem.operations.note_plans import OldNotes
from qcdoc_mem.operations.notes import Notebook
from qcdoc_mem.providers.embeddings import EmbedderError
from qcdoc_mem.repository import Scopes
from qcdoc_mem.results import (
    PruneResult,
    ReindexResult,
)
from qcdoc_mem.retrieval.retriever import Finder


class Upkeep:
    """No user means everyone."""

    def __init__(
        self, scopes: Scopes, finder: Finder, audit: Audit, notebook: Notebook, let_go: Callable[[str], None]
    ) -> None:
        self._scopes, self._finder, self._audit, self._let_go = scopes, finder, audit, let_go
        self._store, self._notebook = scopes.store, notebook

    def prune(
        self, user_id: str | None, days: Sequence[float | None], old_notes: OldNotes, actor: str, *, dry_run: bool
    ) -> PruneResult:
        """Drop history, audit entries and kept turns that are older than their `days`, in that order. Retire notes."""
        self._audit.write()
        now, result = (
            datetime.now(UTC),
            PruneResult(commits=0, audit=0, turns=0, notes=0, commit_ids={}, dry_run=dry_run),
        )
        moments = [None if each is None else now - timedelta(days=min(each, MAX_AGE_DAYS)) for each in days]

        def change(before: Dossier) -> Dossier:
            after = pruned(before, *moments)
            result["commits"] += len(before.commits) - len(after.commits)
            result["audit"] += len(before.reads) - len(after.reads)
            result["turns"] += sum(
                len(share.turns) - len(after.agents[name].turns) for name, share in before.agents.items()
            )
            return after

        if not dry_run:
            self._store.expire_receipts(user_id)
        for user in self._store.one_or_all(user_id):
            if any(moments) and dry_run:
                change(self._store.dossier(user))
            elif any(moments):
                self._store.rewrite(user, change)
            if old_notes.days:  # Afterwards, or the commit that can undo it might be pruned at once.
                count, commit_id = self._notebook.retire(Caller(user, actor=actor), old_notes, dry_run=dry_run)
                result["notes"] += count
                result["commit_ids"] |= {user: commit_id} if commit_id else {}
        return result

    def reindex(self, user_id: str | None) -> ReindexResult:
        """Delete the indexes and vectors, and build them again."""
        result = ReindexResult(users=0, records=0, embedded=0)
        if (semantic := self._finder.semantic) and (problem := semantic.embedder.problem()):
            raise BackendError(f"nothing was deleted, because {problem}")
        for user in self._store.one_or_all(user_id):
            self._store.drop_derived(user)
            self._let_go(user)
            result["users"] += 1
            for scope in (Scope(user, name) for name in self._store.agents(user)):
                with self._scopes.reading(scope) as catalog:
                    self._store.match(scope, catalog, ["any"], 1)
                    result["records"] += len(catalog.snapshot)
                if semantic:
                    try:
                        semantic.fill(scope)
                    except EmbedderError as error:
                        raise BackendError(f"the embedder failed, and search embeds the rest later: {error}") from None
                    result["embedded"] += semantic.embedded(scope)
        return result
