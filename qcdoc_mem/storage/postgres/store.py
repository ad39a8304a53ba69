"""The PostgreSQL store: the port's methods, each one transaction, and a write under the user's advisory lock."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.errors import BackendError, InvalidRequestError, UnsupportedError
from qcdoc_mem.history.lineage import FORGET_GRACE_PERIOD
from qcdoc_mem.index.ranking import Scores
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models import retention
from qcdoc_mem.models.bearer_tokens import BearerToken
from qcdoc_mem.models.changes import Commit, PendingItem, Plan
from qcdoc_mem.models.chunks import Chunk
from qcdoc_mem.models.erased_hashes import ErasedHash
from qcdoc_mem.models.queue_schedule import QueueEntry
from qcdoc_mem.models.records import FactUsage, Scope, Snapshot
from qcdoc_mem.models.thread_state import ThreadState
from qcdoc_mem.models.token_usage import DailyUsage
from qcdoc_mem.models.user_data import AuditRecord, UserData
from qcdoc_mem.results import Check, ForgetResult, Receipt
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage import fts, queue_entries
from qcdoc_mem.storage.keys import hash_ids, new_commit_id, thread_entry_groups
from qcdoc_mem.storage.port import (
    Claim,
    Completion,
    DamagedEntryError,
    HashRecord,
    Lease,
    QueueUpdate,
    Store,
    StoreStats,
    Submission,
    UserDump,
)
from qcdoc_mem.storage.postgres import codec, expiry, hash_records, jobs, records
from qcdoc_mem.storage.postgres import stats as survey
from qcdoc_mem.storage.postgres.address import SCHEMA, parse_address
from qcdoc_mem.storage.postgres.database import Database
from qcdoc_mem.storage.postgres.fact_uses import Uses
from qcdoc_mem.storage.postgres.inbox import Inbox, inboxes
from qcdoc_mem.storage.postgres.leases import Leases
from qcdoc_mem.storage.postgres.locks import Lock, number_of
from qcdoc_mem.storage.postgres.scope_cache import View
from qcdoc_mem.storage.postgres.user_rewrite import Whole
from qcdoc_mem.storage.postgres.user_tables import Logs, receipts_of
from qcdoc_mem.storage.postgres.vectors import Vectors
from qcdoc_mem.storage.scheduling import Backlog, QueueConsumer
from qcdoc_mem.storage.secret_patterns import read_secret_patterns

if TYPE_CHECKING:
    from qcdoc_mem.storage.postgres.runner import Runner

_CACHED_SCOPES = 256
_AGENTS = """
select agent from records where user_key = %(key)s and kind <> 'tie' and agent <> '' and data is not null
union select agent from review where user_key = %(key)s
"""


class PostgresStore(Store):
    """Rows in the schema `qcdoc_mem` of `database_url`, shared by any number of processes on any machines."""

    name = "postgres"

    def __init__(self, settings: BackendSettings) -> None:
        if settings.database_url is None:
            raise InvalidRequestError("the PostgreSQL store needs the setting database_url")
        address = parse_address(settings.database_url.get_secret_value(), read_only=settings.read_only)
        self._db = Database(address, size=settings.database_pool_size, read_only=settings.read_only)
        self._settings, self.database_address = settings, address.shown
        self._leases, self._vectors, self._uses = Leases(self._db), Vectors(self._db), Uses(self._db)
        self._cache: LruCache[Scope, View] = LruCache(_CACHED_SCOPES, View)
        self._runner: Runner | None = None

    def load(self, scope: Scope) -> Snapshot:
        view = self._cache.get(scope)
        with view.mutex:
            return view.refresh(self._db)

    def update(
        self, scope: Scope, planner: Callable[[Snapshot], Plan], *, actor: str, completion: Completion | None = None
    ) -> tuple[Plan, str | None]:
        view, logs, commit_id = self._cache.get(scope), self._logs(scope.user_id), None
        with view.mutex, self._locked(scope.user_id):
            if completion and completion.claim:
                self._inbox(scope.user_id).settle(completion.claim)
            plan = planner(before := view.refresh(self._db))
            changes = records.of_plan(scope.agent_name, plan, before)
            if changes or plan.pending_items or plan.resolved_review_ids or completion:
                now = records.write(self._db, scope.user_id, changes)
                logs.change_held(scope.agent_name, plan.pending_items, plan.resolved_review_ids)
            if not plan.is_empty:
                commit_id = new_commit_id()
                logs.change_history([plan.to_commit(commit_id, now, actor, scope.agent_name)])
                hash_records.record_deletions(self._db, scope, plan)
            if plan.schedules_erasure:
                query = "update users set erasure_due = least(erasure_due, %s) where user_key = %s"
                self._db.rows(query, [now + FORGET_GRACE_PERIOD, view.key])
            if completion:
                logs.add_receipts([completion.build_receipt(plan, commit_id)])
        return plan, commit_id

    def history(self, user_id: str, since: datetime | None = None) -> Iterator[Commit]:
        return self._logs(user_id).history(since)

    def pending_items(self, scope: Scope) -> list[PendingItem]:
        return [held for _, held in self._logs(scope.user_id).held(scope.agent_name)]

    def erased_hashes(self, user_id: str) -> list[ErasedHash]:
        return self._logs(user_id).bars()

    def users(self, limit: int | None = None) -> list[str]:
        return sorted(name.decode() for name in self._db.column("select user_id from users limit %s", [limit]))

    def load_user_data(self, user_id: str) -> UserData:
        with self._db.frozen():
            return Whole(self._db, user_id).read()

    def rewrite_user(self, user_id: str, change: Callable[[UserData], UserData], *, erasing: bool = False) -> None:
        with self._locked(user_id):
            whole = Whole(self._db, user_id)
            whole.become(old := whole.read(), change(old), erasing=erasing)
        if erasing:
            self._cache.drop_where(lambda scope: scope.user_id == user_id)

    def next_erasure_times(self, user_id: str | None) -> dict[str, datetime]:
        query = "select user_id, erasure_due from users where erasure_due is not null"
        rows = (
            self._db.rows(query)
            if user_id is None
            else self._db.rows(f"{query} and user_key = %s", [hash_ids(user_id)])
        )
        return {name.decode(): due for name, due in rows}

    def add_audit_entries(self, user_id: str, entries: Sequence[AuditRecord]) -> None:
        with self._locked(user_id):
            if self._db.rows("select from users where user_key = %s", [key := hash_ids(user_id)]):
                self._logs(user_id).add_reads(
                    retention.drop_queries_near_erasure(entries, hash_records.erased_at(self._db, key))
                )

    def audit_entries(self, user_id: str) -> list[AuditRecord]:
        return self._logs(user_id).reads()

    def bearer_tokens(self) -> Sequence[BearerToken]:
        return [
            codec.load(BearerToken, data) for data in self._db.column("select data::text from tokens order by number")
        ]

    def update_bearer_tokens(self, change: Callable[[Sequence[BearerToken]], Sequence[BearerToken]]) -> None:
        with self._db.locked(Lock.TOKENS):
            rows = list(enumerate(map(codec.dump, change(self.bearer_tokens()))))
            self._db.rows("delete from tokens")
            self._db.each("insert into tokens values (%s, %s)", rows)

    def back_up(self, output: Path) -> NoReturn:
        raise UnsupportedError(f"back a database up with `pg_dump --format=custom --schema={SCHEMA}`")

    def restore(self, source: Path) -> NoReturn:
        raise UnsupportedError(
            "restore a database with `pg_restore`; or restore into a folder, then `qcdoc-mem copy` it"
        )

    def dump_user(self, user_id: str) -> UserDump:
        with self._db.frozen():
            return Whole(self._db, user_id).pack()

    def restore_user(self, user_id: str, belongings: UserDump) -> None:
        with self._locked(user_id):
            Whole(self._db, user_id).unpack(belongings)

    def all_hash_records(self) -> Iterator[HashRecord]:
        return hash_records.every(self._db)

    def add_hash_records(self, added: Iterable[HashRecord]) -> None:
        hash_records.add(self._db, added)

    def drop_indexes(self, user_id: str) -> None:
        self._logs(user_id).clear("vectors")

    def run_checks(self, user_id: str | None, *, fix: bool) -> list[Check]:
        return survey.examine(self._db, user_id, has_pgvector=bool(self._vectors.extension))

    def read_vectors(self, scope: Scope, model: str, keys: Iterable[bytes]) -> Mapping[bytes, bytes]:
        return self._vectors.read(scope, model, keys)

    def add_vectors(self, scope: Scope, model: str, vectors: Mapping[tuple[str, bytes], bytes]) -> None:
        view = self._cache.get(scope)
        if not self._settings.read_only:
            with suppress(BackendError), view.mutex, self._locked(scope.user_id):
                snapshot = view.refresh(self._db)
                self._vectors.add(scope, model, {key: data for key, data in vectors.items() if snapshot.get(key[0])})

    def comparable_vectors(self, scope: Scope, model: str) -> Mapping[bytes, int] | None:
        return self._vectors.comparable(scope, model)

    def vector_similarities(
        self, scope: Scope, model: str, queries: Sequence[bytes]
    ) -> Mapping[bytes, Sequence[float]]:
        return self._vectors.similarities(scope, model, queries)

    def index_bytes(self, scope: Scope) -> int:
        query = "select coalesce(sum(pg_column_size(vector)), 0) from vectors where user_key = %s"
        return int(self._db.column(query, [hash_ids(scope.user_id)])[0])

    def agents(self, user_id: str) -> list[str]:
        return sorted(self._db.column(_AGENTS, {"key": hash_ids(user_id)}))

    def expire_turns(self, user_id: str | None) -> None:
        overdue = expiry.Overdue(self._db, self._settings.keep_conversations_days)
        for user in () if self._settings.read_only else overdue.users(user_id):
            with self._locked(user):
                overdue.delete(user)

    def expire_receipts(self, user_id: str | None) -> None:
        if not self._settings.read_only:
            expiry.delete_old_receipts(self._db, user_id)

    def rank_by_keywords(
        self, scope: Scope, catalog: ScopeIndex, terms: Sequence[str], limit: int | None
    ) -> Scores | None:
        return self._cache.get(scope).match(catalog, terms, limit) if fts.is_available() else None

    def record_fact_uses(self, scope: Scope, fact_ids: Sequence[str], at: datetime) -> None:
        if not self._settings.read_only:
            self._uses.count(scope, fact_ids, at)

    def fact_uses(self, scope: Scope) -> Mapping[str, FactUsage]:
        return self._uses.of(scope)

    def enqueue(self, submission: Submission, admit: Callable[[ThreadState], QueueUpdate]) -> None:
        user_id, agent_name = submission.scope.user_id, submission.scope.agent_name
        with self._locked(user_id):
            admitted = admit(before := hash_records.seen(self._db, submission))
            if not queue_entries.adds_nothing(before, admitted):
                records.write(self._db, user_id, {(agent_name, "turn", turn.id): turn for turn in admitted.kept_turns})
                hash_records.set_seen(self._db, submission, admitted.thread_state)
                self._inbox(user_id).receive(submission, admitted.chunks, self._settings.debounce_seconds)

    def thread_state(self, submission: Submission) -> ThreadState:
        return hash_records.seen(self._db, submission)

    def read_hash_records(self, user_id: str, names: Collection[str]) -> Mapping[str, str]:
        return hash_records.read_named(self._db, user_id, names)

    def is_thread_shared(self, user_id: str, thread_id: str, *, joining: bool) -> bool:
        return hash_records.shares_thread(self._db, user_id, thread_id, joining=joining)

    def queued_users(self) -> list[str]:
        query = "select user_id from users where user_key in (select user_key from inbox)"
        return sorted(name.decode() for name in self._db.column(query))

    def inbox(self, user_id: str) -> list[QueueEntry]:
        return self._inbox(user_id).entries()

    def inboxes(self, user_ids: Collection[str] | None) -> dict[str, list[QueueEntry]]:
        return inboxes(self._db, user_ids)

    def backlog(self) -> Backlog:
        query = "select count(*), count(*) filter (where attempts > 0), min(nullif(received_at, 0)) from inbox"
        return Backlog(*self._db.rows(query)[0])

    def register_consumer(self, attendant: QueueConsumer) -> bool:
        from qcdoc_mem.storage.postgres.runner import Runner

        self._runner = Runner(self._db, self._leases, attendant, self._settings.max_concurrent_extractions)
        return True

    def consumed_queues(self) -> Collection[bool]:
        return self._leases.announced()

    def expedite(self, entries: Sequence[tuple[str, str]]) -> None:
        jobs.hurry(self._db, [(hash_ids(user_id), entry_id) for user_id, entry_id in entries])

    def try_lease(self, user_id: str) -> Lease | None:
        return self._leases.take(user_id)

    def claim(self, user_id: str, lease: Lease, entries: Sequence[QueueEntry]) -> Claim:
        with self._locked(user_id):
            claim = self._inbox(user_id).claim(lease, entries)
        if claim is None:
            raise DamagedEntryError(queue_entries.DAMAGED_ENTRY_MESSAGE)
        return claim

    def requeue(
        self, claim: Claim, pieces: Sequence[Chunk], *, attempts: int, retry_at: float, receipt: Receipt
    ) -> None:
        with self._locked(user_id := claim.submission.scope.user_id):
            self._inbox(user_id).settle(claim)
            self._inbox(user_id).add(
                queue_entries.build_retry_entries(claim, pieces, attempts, retry_at, receipt["error"]), retry_at
            )
            self._logs(user_id).add_receipts([receipt])

    def cancel_thread(self, scope: Scope, thread_id: str) -> int:
        groups = thread_entry_groups(scope, thread_id)
        return self._drop(scope.user_id, lambda entry: entry.thread_key in groups)

    def discard_parked(self, user_id: str) -> int:
        return self._drop(user_id, lambda entry: entry.parked)

    def receipts(self, user_id: str, since: datetime) -> list[Receipt]:
        return self._logs(user_id).receipts(since)

    def receipts_for_users(self, since: Mapping[str, datetime]) -> list[Receipt]:
        return receipts_of(self._db, {hash_ids(user_id): moment for user_id, moment in since.items()})

    def update_daily_usage(
        self, at: datetime, change: Callable[[DailyUsage], DailyUsage]
    ) -> tuple[DailyUsage, DailyUsage]:
        with self._db.locked(Lock.USAGE):
            if (after := change(before := self.daily_usage(at, 1).get(at.date(), DailyUsage()))) != before:
                query = "insert into usage values (%s, %s) on conflict (day) do update set data = excluded.data"
                self._db.rows(query, [at.date(), codec.dump(after)])
        return before, after

    def daily_usage(self, until: datetime, count: int) -> dict[date, DailyUsage]:
        query = "select day, data::text from usage where day > %s and day <= %s order by day desc"
        rows = self._db.rows(query, [until.date() - timedelta(days=count), until.date()])
        return {day: used for day, data in rows if (used := codec.load(DailyUsage, data)) != DailyUsage()}

    def erase_user(self, user_id: str) -> ForgetResult:
        with self._locked(user_id):
            result = Whole(self._db, user_id).erase()
            hash_records.drop_deletions(self._db, user_id, None)
        self._cache.drop_where(lambda scope: scope.user_id == user_id)
        return result

    def erase_agent(self, scope: Scope, without: Callable[[str, Sequence[str]], str]) -> ForgetResult:
        with self._locked(scope.user_id):
            result = Whole(self._db, scope.user_id).erase_agent(scope.agent_name, without)
            hash_records.drop_deletions(self._db, scope.user_id, scope.agent_name)
        self._cache.drop_where(scope.__eq__)
        return result

    def stats(self, user_id: str | None) -> StoreStats:
        return survey.survey(self._db, user_id)

    def secret_patterns(self) -> list[str]:
        return read_secret_patterns(self._settings.storage_path)

    def close(self) -> None:
        if self._runner:
            self._runner.close()
        self._uses.save()
        self._leases.close()
        self._db.close()

    def _locked(self, user_id: str) -> AbstractContextManager[None]:
        return self._db.locked(number_of("write", user_id))

    def _logs(self, user_id: str) -> Logs:
        return Logs(self._db, hash_ids(user_id))

    def _inbox(self, user_id: str) -> Inbox:
        return Inbox(self._db, hash_ids(user_id))

    def _drop(self, user_id: str, chosen: Callable[[QueueEntry], bool]) -> int:
        with self._locked(user_id):
            return self._inbox(user_id).drop([entry.id for entry in self.inbox(user_id) if chosen(entry)])
