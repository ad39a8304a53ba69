"""The file store: the port's methods, over the user's lock and a cache of each scope."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import partial
from itertools import islice
from pathlib import Path

from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.errors import BackendError
from qcdoc_mem.history.lineage import FORGET_GRACE_PERIOD
from qcdoc_mem.index.ranking import Scores
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.bearer_tokens import BearerToken
from qcdoc_mem.models.changes import Commit, PendingItem, Plan
from qcdoc_mem.models.erased_hashes import ErasedHash
from qcdoc_mem.models.records import FactUsage, KeptTurn, Scope, Snapshot
from qcdoc_mem.models.thread_state import ThreadState
from qcdoc_mem.models.token_usage import DailyUsage
from qcdoc_mem.models.user_data import AuditRecord, UserData
from qcdoc_mem.results import BackupResult, Check, ForgetResult, RestoreResult
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage import disk, fts
from qcdoc_mem.storage.files import erasure, erasure_state, index, journal, parse_cache
from qcdoc_mem.storage.files.admin import copying, doctor, migration
from qcdoc_mem.storage.files.admin import stats as survey
from qcdoc_mem.storage.files.locking import lock_for_reading, lock_for_writing
from qcdoc_mem.storage.files.os_errors import to_backend_error, translate_os_errors
from qcdoc_mem.storage.files.paths import DataDir, UserPaths
from qcdoc_mem.storage.files.queue import fingerprints, inbox
from qcdoc_mem.storage.files.queue.file_queue import QueueStore
from qcdoc_mem.storage.files.records import audit as reads
from qcdoc_mem.storage.files.records import bearer_tokens as tokens
from qcdoc_mem.storage.files.records import history, receipts, turns, usage
from qcdoc_mem.storage.files.records import review_items as held
from qcdoc_mem.storage.files.records.vectors import FOLDER as VECTORS
from qcdoc_mem.storage.files.scope_cache import ScopeCache
from qcdoc_mem.storage.files.user_rewrite import UserRewrite
from qcdoc_mem.storage.keys import new_commit_id
from qcdoc_mem.storage.port import Completion, HashRecord, QueueUpdate, StoreStats, Submission, UserDump
from qcdoc_mem.storage.secret_patterns import read_secret_patterns

logger = logging.getLogger("qcdoc_mem")

_CACHED_SCOPES = 256  # Each user who is read takes one for their notebook too.
_BRIEFLY_SECONDS, _AUDIT_WAIT_SECONDS = 0.05, 0.5
_WORTH_A_COPY = 200


class FileStore(QueueStore):
    """Markdown and JSON under `storage_path`, shared safely by any number of processes on one machine."""

    name = "files"

    @translate_os_errors
    def __init__(self, settings: BackendSettings) -> None:
        self._root = DataDir(settings.storage_path, settings.default_user_id)
        self._read_only, self._keep_days, self._stays = settings.read_only, settings.keep_conversations_days, False
        view = partial(ScopeCache, self._root, lambda: self._stays, read_only=self._read_only)
        self._cache: LruCache[Scope, ScopeCache] = LruCache(_CACHED_SCOPES, view, ScopeCache.release)
        if not self._read_only:
            try:
                migration.migrate(self._root)
            except OSError as error:  # On a full disk, memory can still be read, and a user can still be erased.
                logger.warning("Reading the data directory in its earlier format: %s", to_backend_error(error))
            with suppress(OSError):
                erasure.empty_trash(self._root)

    def start_background_work(self) -> None:
        self._stays = True

    @translate_os_errors
    def load(self, scope: Scope) -> Snapshot:
        cached = self._cache.get(scope)
        with cached.mutex:
            # The refresh takes no lock. It stands only if no commit overlapped it.
            if cached.refresh() and (journal.is_pending(cached.home) or cached.is_behind()):
                with lock_for_reading(self._root, scope.user_id, read_only=self._read_only):
                    if self._root.user_paths(scope.user_id) != cached.home:
                        cached.distrust()
                    cached.refresh()
            if cached.shelf.newly_parsed >= _WORTH_A_COPY and not self._read_only:
                with suppress(OSError, BackendError), cached.locked(_BRIEFLY_SECONDS) as writer:
                    if cached.shelf.files:
                        parse_cache.write(writer.home, scope.agent_name, cached.shelf.files)
                cached.shelf.newly_parsed = 0
            return cached.shelf.snapshot

    @translate_os_errors
    def update(
        self, scope: Scope, planner: Callable[[Snapshot], Plan], *, actor: str, completion: Completion | None = None
    ) -> tuple[Plan, str | None]:
        cached = self._cache.get(scope)
        with cached.locked() as writer:
            home, shelf = writer.home, cached.shelf
            removals, steps = inbox.removal_steps(home, completion.claim) if completion and completion.claim else [], []
            while edited := shelf.edited(plan := planner(shelf.snapshot)):
                shelf.reread(home, edited)
            tie_steps = turns.tie_steps(home, scope.agent_name, plan)
            record_steps, commit_id = shelf.record_steps(home, plan), None
            if not plan.is_empty:
                commit_id, now = new_commit_id(), datetime.now(UTC)
                commit = plan.to_commit(commit_id, now, actor, scope.agent_name)
                steps += shelf.summary_steps({change.section: change.after for change in plan.summaries}, now)
                steps += [*record_steps, history.step(home, commit)]
                steps += fingerprints.deletion_steps(home, scope.agent_name, plan)
                if plan.schedules_erasure and not self.next_erasure_times(scope.user_id):
                    steps += erasure_state.marker_steps(self._root, scope.user_id, now + FORGET_GRACE_PERIOD)
            steps += [*tie_steps, *held.steps(home, scope.agent_name, plan.pending_items, plan.resolved_review_ids)]
            if completion:
                steps += [receipts.step(home, completion.build_receipt(plan, commit_id)), *removals]
            if steps:
                writer.commit(steps, changes_records=bool(tie_steps) or not plan.is_empty)
                shelf.absorb(home, plan, record_steps, tie_steps)
                cached.follow_own_commit()
            if completion:
                self._tidy(writer)
            return plan, commit_id

    def history(self, user_id: str, since: datetime | None = None) -> Iterator[Commit]:
        try:
            yield from filter(None, map(history.read, history.paths(self._settled(user_id).folder, since)))
        except OSError as error:
            raise to_backend_error(error) from error

    @translate_os_errors
    def pending_items(self, scope: Scope) -> list[PendingItem]:
        return held.read(self._settled(scope.user_id), scope.agent_name)

    @translate_os_errors
    def erased_hashes(self, user_id: str) -> list[ErasedHash]:
        return erasure_state.checked_bars(self._root.user_paths(user_id))

    @translate_os_errors
    def users(self, limit: int | None = None) -> list[str]:
        homes = (
            home
            for home in self._root.all_user_paths()
            if home.folder.is_dir() or any(map(Path.exists, erasure.at_the_root(home)))
        )
        # The default user may come twice.
        return sorted({home.user_id for home in islice(homes, limit and limit + 1)})[:limit]

    @translate_os_errors
    def load_user_data(self, user_id: str) -> UserData:
        with lock_for_reading(self._root, user_id, read_only=self._read_only):
            return UserRewrite(self._root.user_paths(user_id)).user_data

    @translate_os_errors
    def rewrite_user(self, user_id: str, change: Callable[[UserData], UserData], *, erasing: bool = False) -> None:
        with lock_for_writing(self._root, user_id) as writer:
            inbox.unpack(writer)
            whole = UserRewrite(writer.home)
            whole.apply(writer, change(whole.user_data), erasing=erasing)
        self._cache.drop_where(lambda scope: scope.user_id == user_id)

    @translate_os_errors
    def next_erasure_times(self, user_id: str | None) -> dict[str, datetime]:
        return erasure_state.read_due_times(self._root, user_id)

    @translate_os_errors
    def add_audit_entries(self, user_id: str, entries: Sequence[AuditRecord]) -> None:
        if self._root.user_paths(user_id).folder.is_dir():
            with lock_for_writing(self._root, user_id, timeout_seconds=_AUDIT_WAIT_SECONDS) as writer:
                reads.append(writer, entries)

    @translate_os_errors
    def audit_entries(self, user_id: str) -> list[AuditRecord]:
        return reads.read(self._root.user_paths(user_id))

    @translate_os_errors
    def bearer_tokens(self) -> Sequence[BearerToken]:
        return tokens.read(self._root)

    @translate_os_errors
    def update_bearer_tokens(self, change: Callable[[Sequence[BearerToken]], Sequence[BearerToken]]) -> None:
        tokens.change(self._root, change)

    @translate_os_errors
    def back_up(self, output: Path) -> BackupResult:
        from qcdoc_mem.storage.files.admin import backup

        return backup.back_up(self._root, output, read_only=self._read_only)

    @translate_os_errors
    def restore(self, source: Path) -> RestoreResult:
        from qcdoc_mem.storage.files.admin import backup

        try:
            return backup.restore(self._root, source)
        finally:
            self._cache.drop_where(lambda _: True)

    @translate_os_errors
    def dump_user(self, user_id: str) -> UserDump:
        return copying.pack(self._root, user_id)

    @translate_os_errors
    def restore_user(self, user_id: str, belongings: UserDump) -> None:
        with lock_for_writing(self._root, user_id) as writer:
            copying.unpack(writer, belongings)

    def all_hash_records(self) -> Iterator[HashRecord]:
        try:
            yield from copying.traces(self._root)
        except OSError as error:
            raise to_backend_error(error) from error

    @translate_os_errors
    def add_hash_records(self, added: Iterable[HashRecord]) -> None:
        copying.add_traces(self._root, added)

    @translate_os_errors
    def drop_indexes(self, user_id: str) -> None:
        with lock_for_writing(self._root, user_id) as writer:
            for name in (index.FOLDER, VECTORS):
                disk.remove(writer.home.folder / name)
            writer.announce()
        self._cache.drop_where(lambda scope: scope.user_id == user_id)

    @translate_os_errors
    def run_checks(self, user_id: str | None, *, fix: bool) -> list[Check]:
        return doctor.examine(self._root, user_id, fix=fix, read_only=self._read_only)

    def rank_by_keywords(
        self, scope: Scope, catalog: ScopeIndex, terms: Sequence[str], limit: int | None
    ) -> Scores | None:
        return self._cache.get(scope).match(catalog, terms, limit) if fts.is_available() else None

    def read_vectors(self, scope: Scope, model: str, keys: Iterable[bytes]) -> Mapping[bytes, bytes]:
        cached = self._cache.get(scope)
        with cached.mutex:
            return cached.vector_file(model).read(keys)

    def add_vectors(self, scope: Scope, model: str, vectors: Mapping[tuple[str, bytes], bytes]) -> None:
        cached = self._cache.get(scope)
        if not self._read_only:
            with suppress(OSError, BackendError), cached.locked():
                if wanted := {key: data for key, data in vectors.items() if cached.shelf.snapshot.get(key[0])}:
                    cached.vector_file(model).append(wanted)

    @translate_os_errors
    def index_bytes(self, scope: Scope) -> int:
        folder = self._root.user_paths(scope.user_id).folder
        return sum(disk.folder_bytes(folder / name) for name in (index.FOLDER, VECTORS))

    @translate_os_errors
    def agents(self, user_id: str) -> list[str]:
        return self._root.user_paths(user_id).agent_names()

    @translate_os_errors
    def expire_turns(self, user_id: str | None) -> None:
        if self._read_only:
            return
        keeps = partial(KeptTurn.is_retained, days=self._keep_days, now=datetime.now(UTC))
        homes = self._root.all_user_paths(having=turns.FOLDER) if user_id is None else [self._root.user_paths(user_id)]
        overdue: list[Scope] = []
        for home in homes:
            with suppress(OSError):
                overdue += turns.overdue(home, keeps)
        for scope in overdue:
            # A sweep of everyone must not push the scopes that are in use out of the cache.
            cached = (
                self._cache.get(scope) if user_id else ScopeCache(self._root, lambda: False, scope, read_only=False)
            )
            with suppress(OSError, BackendError), cached.locked() as writer:
                if not all(map(keeps, cached.shelf.snapshot.turns.values())):
                    erasure.expire(writer, cached.shelf, keeps)

    @translate_os_errors
    def expire_receipts(self, user_id: str | None) -> None:
        homes = (
            self._root.all_user_paths(having=receipts.FOLDER) if user_id is None else [self._root.user_paths(user_id)]
        )
        for home in () if self._read_only else homes:
            with suppress(OSError, BackendError):
                if receipts.overdue(home):
                    with lock_for_writing(self._root, home.user_id) as writer:
                        receipts.prune(writer.home)

    def record_fact_uses(self, scope: Scope, fact_ids: Sequence[str], at: datetime) -> None:
        self._cache.get(scope).count_uses(fact_ids, at)

    @translate_os_errors
    def fact_uses(self, scope: Scope) -> Mapping[str, FactUsage]:
        return self._cache.get(scope).uses()

    @translate_os_errors
    def enqueue(self, submission: Submission, admit: Callable[[ThreadState], QueueUpdate]) -> None:
        with lock_for_writing(self._root, submission.scope.user_id) as writer:
            inbox.enqueue(writer, submission, admit)

    @translate_os_errors
    def thread_state(self, submission: Submission) -> ThreadState:
        return inbox.seen(self._root.user_paths(submission.scope.user_id), submission)

    @translate_os_errors
    def read_hash_records(self, user_id: str, names: Collection[str]) -> Mapping[str, str]:
        return fingerprints.read_named(self._root.user_paths(user_id), names)

    @translate_os_errors
    def is_thread_shared(self, user_id: str, thread_id: str, *, joining: bool) -> bool:
        return fingerprints.shares_thread(self._root, user_id, thread_id, joining=joining)

    @translate_os_errors
    def update_daily_usage(
        self, at: datetime, change: Callable[[DailyUsage], DailyUsage]
    ) -> tuple[DailyUsage, DailyUsage]:
        return usage.change_day(self._root, at.date(), change)

    @translate_os_errors
    def daily_usage(self, until: datetime, count: int) -> dict[date, DailyUsage]:
        return usage.read_days(self._root, until.date(), count)

    @translate_os_errors
    def erase_user(self, user_id: str) -> ForgetResult:
        if not self._root.path.exists():
            return ForgetResult(facts=0, notes=0, commits=0, cancelled=0)
        with lock_for_writing(self._root, user_id, recover=False) as writer:
            result = erasure.erase_user(writer)
            fingerprints.drop_deletions(writer.home, None)
        self._cache.drop_where(lambda scope: scope.user_id == user_id)
        return result

    @translate_os_errors
    def erase_agent(self, scope: Scope, without: Callable[[str, Sequence[str]], str]) -> ForgetResult:
        cached = self._cache.get(scope)
        with cached.locked() as writer:
            cached.shelf.scan(writer.home)
            result = erasure.erase_agent(writer, cached.shelf, without)
            fingerprints.drop_deletions(writer.home, scope.agent_name)
        self._cache.drop_where(scope.__eq__)
        return result

    @translate_os_errors
    def stats(self, user_id: str | None) -> StoreStats:
        queued_users = self._users_with_work(thorough=True) if user_id is None else [user_id]
        return survey.survey(self._root, user_id, queued_users)

    @translate_os_errors
    def secret_patterns(self) -> list[str]:
        return read_secret_patterns(self._root.path)

    def close(self) -> None:
        self._stays = False
        for cached in self._cache.values():
            cached.save_uses()
            cached.release(wait=True)

    def _settled(self, user_id: str) -> UserPaths:
        """Return the user's places, with no commit half applied."""
        if journal.is_pending(home := self._root.user_paths(user_id)):
            with lock_for_reading(self._root, user_id, read_only=self._read_only):
                pass
        return home
