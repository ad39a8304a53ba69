"""The file store: the port's methods, over the user's lock and a cache of each scope."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import partial
from itertools import islice
from pathlib import Path

from qcdoc_mem.concurrency.lru_cache import Recent
from qcdoc_mem.errors import BackendError
from qcdoc_mem.history.lineage import UNDOABLE_FOR
from qcdoc_mem.index.ranking import Scores
from qcdoc_mem.index.scope_index import Catalog
from qcdoc_mem.models.bearer_tokens import Token
from qcdoc_mem.models.changes import Commit, Held, Plan
from qcdoc_mem.models.erased_hashes import Bar
from qcdoc_mem.models.records import KeptTurn, Scope, Snapshot, Use
from qcdoc_mem.models.thread_state import Seen
from qcdoc_mem.models.token_usage import Day
from qcdoc_mem.models.user_data import Dossier, Read
from qcdoc_mem.results import BackupResult, Check, ForgetResult, RestoreResult
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage import disk, fts
from qcdoc_mem.storage.files import erased, erasure, index, journal, parse_cache
from qcdoc_mem.storage.files.admin import copying, doctor, migration
from qcdoc_mem.storage.files.admin import stats as survey
from qcdoc_mem.storage.files.failures import failure, translated
from qcdoc_mem.storage.files.locking import steady, writing
from qcdoc_mem.storage.files.paths import Home, Root
from qcdoc_mem.storage.files.queue import fingerprints, inbox
from qcdoc_mem.storage.files.queue.file_queue import QueueStore
from qcdoc_mem.storage.files.records import audit as reads
from qcdoc_mem.storage.files.records import bearer_tokens as tokens
from qcdoc_mem.storage.files.records import history, receipts, turns, usage
from qcdoc_mem.storage.files.records import review_items as held
from qcdoc_mem.storage.files.records.vectors import FOLDER as VECTORS
from qcdoc_mem.storage.files.scope_cache import View
from qcdoc_mem.storage.files.user_rewrite import Whole
from qcdoc_mem.storage.guard_file import read_guard_file
from qcdoc_mem.storage.keys import new_commit_id
from qcdoc_mem.storage.port import Admitted, Belongings, Settlement, Submission, Survey, Trace

logger = logging.getLogger("qcdoc_mem")

_CACHED_SCOPES = 256  # Each user who is read takes one for their notebook too.
_BRIEFLY_SECONDS, _AUDIT_WAIT_SECONDS = 0.05, 0.5
_WORTH_A_COPY = 200


class FileStore(QueueStore):
    """Markdown and JSON under `storage_path`, shared safely by any number of processes on one machine."""

    name = "files"

    @translated
    def __init__(self, settings: BackendSettings) -> None:
        self._root = Root(settings.storage_path, settings.default_user_id)
        self._read_only, self._keep_days, self._stays = settings.read_only, settings.keep_conversations_days, False
        view = partial(View, self._root, lambda: self._stays, read_only=self._read_only)
        self._cache: Recent[Scope, View] = Recent(_CACHED_SCOPES, view, View.release)
        if not self._read_only:
            try:
                migration.migrate(self._root)
            except OSError as error:  # On a full disk, memory can still be read, and a user can still be erased.
                logger.warning("Reading the data directory in its earlier format: %s", failure(error))
            with suppress(OSError):
                erasure.empty_trash(self._root)

    def start(self) -> None:
        self._stays = True

    @translated
    def load(self, scope: Scope) -> Snapshot:
        cached = self._cache.get(scope)
        with cached.mutex:
            # The refresh takes no lock. It stands only if no commit overlapped it.
            if cached.refresh() and (journal.is_pending(cached.home) or cached.is_behind()):
                with steady(self._root, scope.user_id, read_only=self._read_only):
                    if self._root.home(scope.user_id) != cached.home:
                        cached.distrust()
                    cached.refresh()
            if cached.shelf.newly_parsed >= _WORTH_A_COPY and not self._read_only:
                with suppress(OSError, BackendError), cached.locked(_BRIEFLY_SECONDS) as writer:
                    if cached.shelf.files:
                        parse_cache.write(writer.home, scope.agent_name, cached.shelf.files)
                cached.shelf.newly_parsed = 0
            return cached.shelf.snapshot

    @translated
    def update(
        self, scope: Scope, planner: Callable[[Snapshot], Plan], *, actor: str, settle: Settlement | None = None
    ) -> tuple[Plan, str | None]:
        cached = self._cache.get(scope)
        with cached.locked() as writer:
            home, shelf = writer.home, cached.shelf
            removals, steps = inbox.removal_steps(home, settle.claim) if settle and settle.claim else [], []
            while edited := shelf.edited(plan := planner(shelf.snapshot)):
                shelf.reread(home, edited)
            tie_steps = turns.tie_steps(home, scope.agent_name, plan)
            record_steps, commit_id = shelf.record_steps(home, plan), None
            if not plan.is_empty:
                commit_id, now = new_commit_id(), datetime.now(UTC)
                commit = plan.as_commit(commit_id, now, actor, scope.agent_name)
                steps += shelf.summary_steps({change.section: change.after for change in plan.summaries}, now)
                steps += [*record_steps, history.step(home, commit)]
                steps += fingerprints.deletion_steps(home, scope.agent_name, plan)
                if plan.forgets and not self.erasures_due(scope.user_id):
                    steps += erased.marker_steps(self._root, scope.user_id, now + UNDOABLE_FOR)
            steps += [*tie_steps, *held.steps(home, scope.agent_name, plan.held, plan.released)]
            if settle:
                steps += [receipts.step(home, settle.receipt(plan, commit_id)), *removals]
            if steps:
                writer.commit(steps, changes_records=bool(tie_steps) or not plan.is_empty)
                shelf.absorb(home, plan, record_steps, tie_steps)
                cached.follow_own_commit()
            if settle:
                self._tidy(writer)
            return plan, commit_id

    def history(self, user_id: str, since: datetime | None = None) -> Iterator[Commit]:
        try:
            yield from filter(None, map(history.read, history.paths(self._settled(user_id).folder, since)))
        except OSError as error:
            raise failure(error) from error

    @translated
    def held(self, scope: Scope) -> list[Held]:
        return held.read(self._settled(scope.user_id), scope.agent_name)

    @translated
    def bars(self, user_id: str) -> list[Bar]:
        return erased.checked_bars(self._root.home(user_id))

    @translated
    def users(self, limit: int | None = None) -> list[str]:
        homes = (
            home
            for home in self._root.homes()
            if home.folder.is_dir() or any(map(Path.exists, erasure.at_the_root(home)))
        )
        # The default user may come twice.
        return sorted({home.user_id for home in islice(homes, limit and limit + 1)})[:limit]

    @translated
    def dossier(self, user_id: str) -> Dossier:
        with steady(self._root, user_id, read_only=self._read_only):
            return Whole(self._root.home(user_id)).dossier

    @translated
    def rewrite(self, user_id: str, change: Callable[[Dossier], Dossier], *, erasing: bool = False) -> None:
        with writing(self._root, user_id) as writer:
            inbox.unpack(writer)
            whole = Whole(writer.home)
            whole.become(writer, change(whole.dossier), erasing=erasing)
        self._cache.drop(lambda scope: scope.user_id == user_id)

    @translated
    def erasures_due(self, user_id: str | None) -> dict[str, datetime]:
        return erased.awaited(self._root, user_id)

    @translated
    def add_reads(self, user_id: str, entries: Sequence[Read]) -> None:
        if self._root.home(user_id).folder.is_dir():
            with writing(self._root, user_id, timeout_seconds=_AUDIT_WAIT_SECONDS) as writer:
                reads.append(writer, entries)

    @translated
    def reads(self, user_id: str) -> list[Read]:
        return reads.read(self._root.home(user_id))

    @translated
    def tokens(self) -> Sequence[Token]:
        return tokens.read(self._root)

    @translated
    def change_tokens(self, change: Callable[[Sequence[Token]], Sequence[Token]]) -> None:
        tokens.change(self._root, change)

    @translated
    def back_up(self, output: Path) -> BackupResult:
        from qcdoc_mem.storage.files.admin import backup

        return backup.back_up(self._root, output, read_only=self._read_only)

    @translated
    def restore(self, source: Path) -> RestoreResult:
        from qcdoc_mem.storage.files.admin import backup

        try:
            return backup.restore(self._root, source)
        finally:
            self._cache.drop(lambda _: True)

    @translated
    def pack(self, user_id: str) -> Belongings:
        return copying.pack(self._root, user_id)

    @translated
    def unpack(self, user_id: str, belongings: Belongings) -> None:
        with writing(self._root, user_id) as writer:
            copying.unpack(writer, belongings)

    def traces(self) -> Iterator[Trace]:
        try:
            yield from copying.traces(self._root)
        except OSError as error:
            raise failure(error) from error

    @translated
    def add_traces(self, added: Iterable[Trace]) -> None:
        copying.add_traces(self._root, added)

    @translated
    def drop_derived(self, user_id: str) -> None:
        with writing(self._root, user_id) as writer:
            for name in (index.FOLDER, VECTORS):
                disk.remove(writer.home.folder / name)
            writer.announce()
        self._cache.drop(lambda scope: scope.user_id == user_id)

    @translated
    def examine(self, user_id: str | None, *, fix: bool) -> list[Check]:
        return doctor.examine(self._root, user_id, fix=fix, read_only=self._read_only)

    def match(self, scope: Scope, catalog: Catalog, terms: Sequence[str], limit: int | None) -> Scores | None:
        return self._cache.get(scope).match(catalog, terms, limit) if fts.is_available() else None

    def vectors(self, scope: Scope, model: str, keys: Iterable[bytes]) -> Mapping[bytes, bytes]:
        cached = self._cache.get(scope)
        with cached.mutex:
            return cached.vector_file(model).read(keys)

    def add_vectors(self, scope: Scope, model: str, vectors: Mapping[tuple[str, bytes], bytes]) -> None:
        cached = self._cache.get(scope)
        if not self._read_only:
            with suppress(OSError, BackendError), cached.locked():
                if wanted := {key: data for key, data in vectors.items() if cached.shelf.snapshot.get(key[0])}:
                    cached.vector_file(model).append(wanted)

    @translated
    def index_bytes(self, scope: Scope) -> int:
        folder = self._root.home(scope.user_id).folder
        return sum(disk.size(folder / name) for name in (index.FOLDER, VECTORS))

    @translated
    def agents(self, user_id: str) -> list[str]:
        return self._root.home(user_id).agent_names()

    @translated
    def expire(self, user_id: str | None) -> None:
        if self._read_only:
            return
        keeps = partial(KeptTurn.is_kept, days=self._keep_days, now=datetime.now(UTC))
        homes = self._root.homes(having=turns.FOLDER) if user_id is None else [self._root.home(user_id)]
        overdue: list[Scope] = []
        for home in homes:
            with suppress(OSError):
                overdue += turns.overdue(home, keeps)
        for scope in overdue:
            # A sweep of everyone must not push the scopes that are in use out of the cache.
            cached = self._cache.get(scope) if user_id else View(self._root, lambda: False, scope, read_only=False)
            with suppress(OSError, BackendError), cached.locked() as writer:
                if not all(map(keeps, cached.shelf.snapshot.turns.values())):
                    erasure.expire(writer, cached.shelf, keeps)

    @translated
    def expire_receipts(self, user_id: str | None) -> None:
        homes = self._root.homes(having=receipts.FOLDER) if user_id is None else [self._root.home(user_id)]
        for home in () if self._read_only else homes:
            with suppress(OSError, BackendError):
                if receipts.overdue(home):
                    with writing(self._root, home.user_id) as writer:
                        receipts.prune(writer.home)

    def count_uses(self, scope: Scope, fact_ids: Sequence[str], at: datetime) -> None:
        self._cache.get(scope).count_uses(fact_ids, at)

    @translated
    def uses(self, scope: Scope) -> Mapping[str, Use]:
        return self._cache.get(scope).uses()

    @translated
    def enqueue(self, submission: Submission, admit: Callable[[Seen], Admitted]) -> None:
        with writing(self._root, submission.scope.user_id) as writer:
            inbox.enqueue(writer, submission, admit)

    @translated
    def seen(self, submission: Submission) -> Seen:
        return inbox.seen(self._root.home(submission.scope.user_id), submission)

    @translated
    def named_traces(self, user_id: str, names: Collection[str]) -> Mapping[str, str]:
        return fingerprints.read_named(self._root.home(user_id), names)

    @translated
    def shares_thread(self, user_id: str, thread_id: str, *, joining: bool) -> bool:
        return fingerprints.shares_thread(self._root, user_id, thread_id, joining=joining)

    @translated
    def change_day(self, at: datetime, change: Callable[[Day], Day]) -> tuple[Day, Day]:
        return usage.change_day(self._root, at.date(), change)

    @translated
    def days(self, until: datetime, count: int) -> dict[date, Day]:
        return usage.read_days(self._root, until.date(), count)

    @translated
    def erase_user(self, user_id: str) -> ForgetResult:
        if not self._root.path.exists():
            return ForgetResult(facts=0, notes=0, commits=0, cancelled=0)
        with writing(self._root, user_id, recover=False) as writer:
            result = erasure.erase_user(writer)
            fingerprints.drop_deletions(writer.home, None)
        self._cache.drop(lambda scope: scope.user_id == user_id)
        return result

    @translated
    def erase_agent(self, scope: Scope, without: Callable[[str, Sequence[str]], str]) -> ForgetResult:
        cached = self._cache.get(scope)
        with cached.locked() as writer:
            cached.shelf.scan(writer.home)
            result = erasure.erase_agent(writer, cached.shelf, without)
            fingerprints.drop_deletions(writer.home, scope.agent_name)
        self._cache.drop(scope.__eq__)
        return result

    @translated
    def survey(self, user_id: str | None) -> Survey:
        queued_users = self._users_with_work(thorough=True) if user_id is None else [user_id]
        return survey.survey(self._root, user_id, queued_users)

    @translated
    def blocked_patterns(self) -> list[str]:
        return read_guard_file(self._root.path)

    def close(self) -> None:
        self._stays = False
        for cached in self._cache.values():
            cached.save_uses()
            cached.release(wait=True)

    def _settled(self, user_id: str) -> Home:
        """Return the user's places, with no commit half applied."""
        if journal.is_pending(home := self._root.home(user_id)):
            with steady(self._root, user_id, read_only=self._read_only):
                pass
        return home
