"""`FileStore`, the default store, and its transactional core: loading, committing, rewriting and erasing.

`update` takes the user's lock, loads fresh state, runs a pure planner and commits its plan through the journal. Any
model call happened earlier, outside the lock. `load` usually takes no lock at all, and returns a cached snapshot.

This class has the methods that `Store` itself declares. Those of `QueueStorage` are in `queue/mixin.py`, those of
`SearchStorage` are in `search_mixin.py`, and the rest are in `admin/mixin.py`.
"""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.errors import BackendError
from qcdoc_mem.history.lineage import FORGET_GRACE_PERIOD
from qcdoc_mem.models.changes import Commit, PendingItem, Plan
from qcdoc_mem.models.erased_hashes import ErasedHash
from qcdoc_mem.models.records import Scope
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.models.user_data import AuditRecord, UserData
from qcdoc_mem.results import ForgetResult
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.files import erasure, erasure_state, journal, parse_cache
from qcdoc_mem.storage.files.admin import migration
from qcdoc_mem.storage.files.admin.mixin import AdminMixin
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.locking import BRIEF_WAIT_SECONDS, lock_for_reading, lock_for_writing
from qcdoc_mem.storage.files.os_errors import to_backend_error, translate_os_errors
from qcdoc_mem.storage.files.paths import DataDir, UserPaths
from qcdoc_mem.storage.files.queue import fingerprints, inbox
from qcdoc_mem.storage.files.queue.mixin import QueueMixin
from qcdoc_mem.storage.files.records import audit, history, receipts, review_items, turn_links
from qcdoc_mem.storage.files.scope_cache import ScopeCache
from qcdoc_mem.storage.files.scope_files import ScopeFiles
from qcdoc_mem.storage.files.search_mixin import SearchMixin
from qcdoc_mem.storage.files.user_rewrite import UserRewrite, read_upgraded
from qcdoc_mem.storage.keys import new_commit_id
from qcdoc_mem.storage.protocols.queue import Completion
from qcdoc_mem.storage.secret_patterns import read_secret_patterns

logger = logging.getLogger("qcdoc_mem")

_AUDIT_WAIT_SECONDS = 0.5
_MAX_CACHED_SCOPES = 256  # Each user who is read takes one more for their notes.
_SAVE_PARSE_CACHE_FROM_FILES = 200


class FileStore(QueueMixin, SearchMixin, AdminMixin):
    """Markdown and JSON files under `storage_path`, which any number of processes on one machine can share safely.

    `Store` documents the methods.
    """

    name = "files"

    @translate_os_errors
    def __init__(self, settings: BackendSettings) -> None:
        self._data_dir = DataDir(settings.storage_path, settings.default_user_id)
        self._read_only = settings.read_only
        self._keep_turns_days = settings.keep_conversations_days
        self._is_long_running = False
        self._scope_caches = LruCache(_MAX_CACHED_SCOPES, self._new_scope_cache, ScopeCache.release)
        if self._read_only:
            return
        try:
            migration.migrate(self._data_dir)
        except OSError as error:  # On a full disk, memory can still be read, and a user can still be erased.
            logger.warning("Reading the data directory in its earlier format: %s", to_backend_error(error))
        with suppress(OSError):
            erasure.empty_trash(self._data_dir)

    def start_background_work(self) -> None:
        self._is_long_running = True

    def close(self) -> None:
        self._is_long_running = False
        for cache in self._scope_caches.values():
            cache.save_fact_uses()
            cache.release(wait=True)

    def _new_scope_cache(self, scope: Scope) -> ScopeCache:
        return ScopeCache(self._data_dir, scope, may_watch=lambda: self._is_long_running, read_only=self._read_only)

    # Reading

    @translate_os_errors
    def load(self, scope: Scope) -> Snapshot:
        cache = self._scope_caches.get(scope)
        with cache.mutex:
            # The first refresh takes no lock. If a commit overlapped it, it is repeated under the lock.
            if cache.refresh() and (journal.is_pending(cache.user) or cache.is_behind()):
                with lock_for_reading(self._data_dir, scope.user_id, read_only=self._read_only):
                    if self._data_dir.user_paths(scope.user_id) != cache.user:
                        cache.invalidate()
                    cache.refresh()
            if cache.files.parsed_count >= _SAVE_PARSE_CACHE_FROM_FILES and not self._read_only:
                _save_parse_cache(cache)
            return cache.files.snapshot

    def history(self, user_id: str, since: datetime | None = None) -> Iterator[Commit]:
        try:
            user = self._wait_for_pending_commit(user_id)
            for path in history.commit_paths(user.folder, since):
                commit = history.read(path)
                if commit:
                    yield commit
        except OSError as error:
            raise to_backend_error(error) from error

    @translate_os_errors
    def pending_items(self, scope: Scope) -> list[PendingItem]:
        user = self._wait_for_pending_commit(scope.user_id)
        return review_items.read(user, scope.agent_name)

    @translate_os_errors
    def load_user_data(self, user_id: str) -> UserData:
        with lock_for_reading(self._data_dir, user_id, read_only=self._read_only):
            return read_upgraded(self._data_dir.user_paths(user_id))

    @translate_os_errors
    def users(self, limit: int | None = None) -> list[str]:
        user_ids = []
        for user in self._data_dir.all_user_paths():
            if user.folder.is_dir() or any(path.exists() for path in erasure.root_memory_paths(user)):
                user_ids.append(user.user_id)
            # One more than the limit is read, because the default user may come twice.
            if limit is not None and len(user_ids) > limit:
                break
        return sorted(set(user_ids))[:limit]

    @translate_os_errors
    def agents(self, user_id: str) -> list[str]:
        return self._data_dir.user_paths(user_id).agent_names()

    def _wait_for_pending_commit(self, user_id: str) -> UserPaths:
        """Return the user's paths once no commit is half applied. Taking the lock waits for one, or finishes it."""
        user = self._data_dir.user_paths(user_id)
        if journal.is_pending(user):
            with lock_for_reading(self._data_dir, user_id, read_only=self._read_only):
                pass
        return user

    # Committing

    @translate_os_errors
    def update(
        self, scope: Scope, planner: Callable[[Snapshot], Plan], *, actor: str, completion: Completion | None = None
    ) -> tuple[Plan, str | None]:
        cache = self._scope_caches.get(scope)
        with cache.locked() as writer:
            user = writer.user
            files = cache.files
            inbox_steps = []
            if completion and completion.claim:
                inbox_steps = inbox.removal_steps(user, completion.claim)  # This raises if the claim has been lost.

            plan = _plan_against_current_files(user, files, planner)
            link_steps = turn_links.plan_steps(user, scope.agent_name, plan)
            record_steps = files.record_steps(user, plan)

            steps = []
            commit_id = None
            if not plan.is_empty:
                commit_id = new_commit_id()
                commit = plan.to_commit(commit_id, datetime.now(UTC), actor, scope.agent_name)
                steps += files.summary_steps({change.section: change.after for change in plan.summaries}, commit.at)
                steps += record_steps
                steps.append(history.commit_step(user, commit))
                steps += fingerprints.deletion_steps(user, scope.agent_name, plan)
                steps += self._schedule_erasure_steps(scope.user_id, plan, commit.at)
            steps += link_steps
            steps += review_items.change_steps(user, scope.agent_name, plan.pending_items, plan.resolved_review_ids)
            if completion:
                steps.append(receipts.receipt_step(user, completion.build_receipt(plan, commit_id)))
                steps += inbox_steps

            if steps:
                writer.commit(steps, changes_records=bool(link_steps) or not plan.is_empty)
                files.apply_own_commit(user, plan, record_steps, link_steps)
                cache.skip_own_commit()
            if completion:
                self._clean_up_after_batch(writer)
            return plan, commit_id

    @translate_os_errors
    def rewrite_user(self, user_id: str, change: Callable[[UserData], UserData], *, erasing: bool = False) -> None:
        with lock_for_writing(self._data_dir, user_id) as writer:
            inbox.unpack_log(writer)
            rewrite = UserRewrite(writer.user)
            rewrite.apply(writer, change(rewrite.user_data), erasing=erasing)
        self._drop_cached_scopes(user_id)

    def _schedule_erasure_steps(self, user_id: str, plan: Plan, now: datetime) -> list[Step]:
        """Return the step that schedules the erasure of what a plan forgets, unless one is scheduled already."""
        if not plan.schedules_erasure or self.next_erasure_times(user_id):
            return []
        return erasure_state.marker_steps(self._data_dir, user_id, now + FORGET_GRACE_PERIOD)

    # The audit

    @translate_os_errors
    def audit_entries(self, user_id: str) -> list[AuditRecord]:
        return audit.read(self._data_dir.user_paths(user_id))

    @translate_os_errors
    def add_audit_entries(self, user_id: str, entries: Sequence[AuditRecord]) -> None:
        if self._data_dir.user_paths(user_id).folder.is_dir():
            with lock_for_writing(self._data_dir, user_id, timeout_seconds=_AUDIT_WAIT_SECONDS) as writer:
                audit.append(writer, entries)

    # Erasure and secrets

    @translate_os_errors
    def erased_hashes(self, user_id: str) -> list[ErasedHash]:
        return erasure_state.require_hashes(self._data_dir.user_paths(user_id))

    @translate_os_errors
    def read_hash_records(self, user_id: str, names: Collection[str]) -> Mapping[str, str]:
        return fingerprints.read_hash_records(self._data_dir.user_paths(user_id), names)

    @translate_os_errors
    def next_erasure_times(self, user_id: str | None) -> dict[str, datetime]:
        return erasure_state.read_due_times(self._data_dir, user_id)

    @translate_os_errors
    def erase_user(self, user_id: str) -> ForgetResult:
        if not self._data_dir.path.exists():
            return ForgetResult(facts=0, notes=0, commits=0, cancelled=0)
        # The journal is not recovered first, so that a damaged one cannot block the erasure.
        with lock_for_writing(self._data_dir, user_id, recover=False) as writer:
            result = erasure.erase_user(writer)
            fingerprints.drop_deletions(writer.user, agent_name=None)
        self._drop_cached_scopes(user_id)
        return result

    @translate_os_errors
    def erase_agent(self, scope: Scope, remove_statements: Callable[[str, Sequence[str]], str]) -> ForgetResult:
        cache = self._scope_caches.get(scope)
        with cache.locked() as writer:
            cache.files.scan(writer.user)
            result = erasure.erase_agent(writer, cache.files, remove_statements)
            fingerprints.drop_deletions(writer.user, scope.agent_name)
        self._scope_caches.drop_where(lambda cached_scope: cached_scope == scope)
        return result

    @translate_os_errors
    def secret_patterns(self) -> list[str]:
        return read_secret_patterns(self._data_dir.path)


def _plan_against_current_files(user: UserPaths, files: ScopeFiles, planner: Callable[[Snapshot], Plan]) -> Plan:
    """Run the planner, and run it again for as long as a file that its plan touches turns out to have been edited."""
    while True:
        plan = planner(files.snapshot)
        edited_paths = files.find_edited_paths(plan)
        if not edited_paths:
            return plan
        files.reread(user, edited_paths)


def _save_parse_cache(cache: ScopeCache) -> None:
    """Save the parsed files for the next process, unless the user's lock is busy or the write fails."""
    with suppress(OSError, BackendError), cache.locked(BRIEF_WAIT_SECONDS) as writer:
        if cache.files.record_files:
            parse_cache.write(writer.user, cache.scope.agent_name, cache.files.record_files)
    cache.files.parsed_count = 0
