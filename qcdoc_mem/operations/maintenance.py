"""Pruning old data, and rebuilding the indexes."""

from collections.abc import Callable
from datetime import datetime, timedelta

from qcdoc_mem.clock import local_now
from qcdoc_mem.errors import BackendError
from qcdoc_mem.history.pruning import Cutoffs, prune_user_data
from qcdoc_mem.manager import Caller
from qcdoc_mem.models.records import MAX_AGE_DAYS, Scope
from qcdoc_mem.models.user_data import UserData
from qcdoc_mem.operations.audit import AuditLog
from qcdoc_mem.operations.note_plans import NoteRetention
from qcdoc_mem.operations.notes import NoteOperations
from qcdoc_mem.providers.embeddings import EmbedderError
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import PruneResult, ReindexResult
from qcdoc_mem.retrieval.retriever import Retriever


class Maintenance:
    """An operator's jobs. Each runs for one user, or for everyone if `user_id` is None."""

    def __init__(
        self,
        repository: Repository,
        retriever: Retriever,
        audit: AuditLog,
        notes: NoteOperations,
        invalidate: Callable[[str], None],
    ) -> None:
        """`invalidate` drops what this process has cached about a user."""
        self._repository = repository
        self._store = repository.store
        self._retriever = retriever
        self._audit = audit
        self._notes = notes
        self._invalidate = invalidate

    def prune(
        self,
        user_id: str | None,
        note_retention: NoteRetention,
        actor: str,
        *,
        history_days: float | None,
        audit_days: float | None,
        turn_days: float | None,
        dry_run: bool,
    ) -> PruneResult:
        """Drop old commits, past facts, audit entries and kept turns, and delete old notes.

        Args:
            user_id: The user to prune, or None for everyone.
            note_retention: Which notes to delete.
            actor: Who is recorded in the commit that deletes the notes.
            history_days: How long to keep commits and past facts. None keeps them all.
            audit_days: The same for audit entries.
            turn_days: The same for kept turns.
            dry_run: Only count what would be dropped.
        """
        self._audit.flush()
        now = local_now()
        cutoffs = Cutoffs(_days_before(now, history_days), _days_before(now, audit_days), _days_before(now, turn_days))
        result = PruneResult(commits=0, past_facts=0, audit=0, turns=0, notes=0, commit_ids={}, dry_run=dry_run)

        def prune_and_count(before: UserData) -> UserData:
            after = prune_user_data(before, cutoffs, self._repository.policy(None).lexicon)
            result["commits"] += len(before.commits) - len(after.commits)
            result["past_facts"] += _count_facts(before) - _count_facts(after)
            result["audit"] += len(before.audit_records) - len(after.audit_records)
            result["turns"] += _count_turns(before) - _count_turns(after)
            return after

        if not dry_run:
            self._store.expire_receipts(user_id)
        for user in self._store.select_users(user_id):
            if not cutoffs.is_empty:
                if dry_run:
                    prune_and_count(self._store.load_user_data(user))
                else:
                    self._store.rewrite_user(user, prune_and_count)
            # Notes come after history, or the commit that lets their deletion be undone might be pruned at once.
            if note_retention.days_by_project:
                caller = Caller(user, actor=actor)
                note_count, commit_id = self._notes.delete_old_notes(caller, note_retention, dry_run=dry_run)
                result["notes"] += note_count
                if commit_id:
                    result["commit_ids"][user] = commit_id
        return result

    def reindex(self, user_id: str | None) -> ReindexResult:
        """Delete the keyword indexes and the vectors, and build them again."""
        semantic_search = self._retriever.semantic_search
        if semantic_search:
            if problem := semantic_search.embedder.find_problem():
                raise BackendError(f"nothing was deleted, because {problem}")
        result = ReindexResult(users=0, records=0, embedded=0)
        for user in self._store.select_users(user_id):
            self._store.drop_indexes(user)
            self._invalidate(user)
            result["users"] += 1
            for agent_name in self._store.agents(user):
                scope = Scope(user, agent_name)
                result["records"] += self._rebuild_keyword_index(scope)
                result["embedded"] += self._rebuild_vectors(scope)
        return result

    def _rebuild_keyword_index(self, scope: Scope) -> int:
        """Build a scope's keyword index, and return the number of records in it."""
        with self._repository.locked_index(scope) as index:
            self._store.rank_by_keywords(scope, index, ["any"], 1)  # Any search brings the index up to date.
            return len(index.snapshot)

    def _rebuild_vectors(self, scope: Scope) -> int:
        """Embed a scope's records, if there is an embedder, and return how many have a vector."""
        semantic_search = self._retriever.semantic_search
        if not semantic_search:
            return 0
        try:
            semantic_search.embed_missing(scope)
        except EmbedderError as error:
            raise BackendError(f"the embedder failed, and search embeds the rest later: {error}") from None
        return semantic_search.count_embedded(scope)


def _days_before(now: datetime, days: float | None) -> datetime | None:
    if days is None:
        return None
    return now - timedelta(days=min(days, MAX_AGE_DAYS))


def _count_facts(user_data: UserData) -> int:
    return sum(len(agent_data.facts) for agent_data in user_data.agents.values())


def _count_turns(user_data: UserData) -> int:
    return sum(len(agent_data.turns) for agent_data in user_data.agents.values())
