"""`PostgresStore`, the implementation of `Store` on PostgreSQL. `Store` documents its methods.

A change to a user's data is one transaction under that user's advisory lock. In `update`, that transaction removes the
queue entries, runs the planner, and writes the records, the commit and the receipt. A planner that reads from the store
does so on the same connection. The methods of the queue are inherited from `queue.py`.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import NoReturn

from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.errors import BackendError, InvalidRequestError, UnsupportedError
from qcdoc_mem.history.lineage import FORGET_GRACE_PERIOD
from qcdoc_mem.index.ranking import Scores
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models import retention
from qcdoc_mem.models.bearer_tokens import BearerToken
from qcdoc_mem.models.changes import Commit, PendingItem, Plan
from qcdoc_mem.models.erased_hashes import ErasedHash
from qcdoc_mem.models.records import FactUsage, Scope
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.models.token_usage import DailyUsage
from qcdoc_mem.models.user_data import AuditRecord, UserData
from qcdoc_mem.results import Check, ForgetResult
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage import fts
from qcdoc_mem.storage.keys import hash_ids, new_commit_id
from qcdoc_mem.storage.port import Store
from qcdoc_mem.storage.postgres import codec, doctor, expiry, hash_records, stats
from qcdoc_mem.storage.postgres.address import SCHEMA, parse_address
from qcdoc_mem.storage.postgres.database import Database
from qcdoc_mem.storage.postgres.fact_uses import FactUseCounter
from qcdoc_mem.storage.postgres.locks import GlobalLock
from qcdoc_mem.storage.postgres.queue import PostgresQueue
from qcdoc_mem.storage.postgres.records import changes_in_plan, write_records
from qcdoc_mem.storage.postgres.scope_cache import ScopeCache
from qcdoc_mem.storage.postgres.user_rewrite import UserRewrite
from qcdoc_mem.storage.postgres.vectors import VectorTable
from qcdoc_mem.storage.protocols.admin import HashRecord, StoreStats, UserDump
from qcdoc_mem.storage.protocols.queue import Completion
from qcdoc_mem.storage.secret_patterns import read_secret_patterns

_CACHED_SCOPES = 256
_SELECT_AGENTS = """
select agent from records where user_key = %(key)s and kind <> 'tie' and agent <> '' and data is not null
union select agent from review where user_key = %(key)s
"""


class PostgresStore(PostgresQueue, Store):
    """Memory in the schema `qcdoc_mem` of `database_url`, shared by any number of processes on any machines."""

    name = "postgres"

    # Opening and closing

    def __init__(self, settings: BackendSettings) -> None:
        if settings.database_url is None:
            raise InvalidRequestError("the PostgreSQL store needs the setting database_url")
        address = parse_address(settings.database_url.get_secret_value(), read_only=settings.read_only)
        database = Database(address, pool_size=settings.database_pool_size, read_only=settings.read_only)
        super().__init__(database, settings)
        self.database_address = address.display_url
        self._vectors = VectorTable(database)
        self._use_counter = FactUseCounter(database)
        self._scope_caches: LruCache[Scope, ScopeCache] = LruCache(_CACHED_SCOPES, ScopeCache)

    def close(self) -> None:
        if self._runner:
            self._runner.close()
        self._use_counter.save_all()
        self._leases.close()
        self._database.close()

    # One scope's memory

    def load(self, scope: Scope) -> Snapshot:
        cache = self._scope_caches.get(scope)
        with cache.mutex:
            return cache.refresh(self._database)

    def update(
        self, scope: Scope, planner: Callable[[Snapshot], Plan], *, actor: str, completion: Completion | None = None
    ) -> tuple[Plan, str | None]:
        cache = self._scope_caches.get(scope)
        tables = self._tables_of(scope.user_id)
        commit_id = None
        with cache.mutex, self._lock_user(scope.user_id):
            if completion and completion.claim:
                self._inbox_of(scope.user_id).remove_claimed(completion.claim)
            snapshot = cache.refresh(self._database)
            plan = planner(snapshot)
            changes = changes_in_plan(scope.agent_name, plan, snapshot)
            if not (changes or plan.pending_items or plan.resolved_review_ids or completion):
                return plan, None

            committed_at = write_records(self._database, scope.user_id, changes)
            tables.change_pending_items(scope.agent_name, plan.pending_items, plan.resolved_review_ids)
            if not plan.is_empty:
                commit_id = new_commit_id()
                tables.add_commits([plan.to_commit(commit_id, committed_at, actor, scope.agent_name)])
                hash_records.record_deletions(self._database, scope, plan)
            if plan.schedules_erasure:
                statement = "update users set erasure_due = least(erasure_due, %s) where user_key = %s"
                self._database.execute(statement, [committed_at + FORGET_GRACE_PERIOD, hash_ids(scope.user_id)])
            if completion:
                tables.add_receipts([completion.build_receipt(plan, commit_id)])
        return plan, commit_id

    def pending_items(self, scope: Scope) -> list[PendingItem]:
        items_by_agent = self._tables_of(scope.user_id).pending_items(scope.agent_name)
        return items_by_agent.get(scope.agent_name, [])

    # One user's data

    def users(self, limit: int | None = None) -> list[str]:
        encoded_ids = self._database.fetch_column("select user_id from users limit %s", [limit])
        return sorted(encoded_id.decode() for encoded_id in encoded_ids)

    def agents(self, user_id: str) -> list[str]:
        return sorted(self._database.fetch_column(_SELECT_AGENTS, {"key": hash_ids(user_id)}))

    def history(self, user_id: str, since: datetime | None = None) -> Iterator[Commit]:
        return self._tables_of(user_id).history(since)

    def load_user_data(self, user_id: str) -> UserData:
        with self._database.read_transaction():
            return UserRewrite(self._database, user_id).read_upgraded()

    def rewrite_user(self, user_id: str, change: Callable[[UserData], UserData], *, erasing: bool = False) -> None:
        with self._lock_user(user_id):
            rewrite = UserRewrite(self._database, user_id)
            old = rewrite.read()
            rewrite.apply(old, change(old), erasing=erasing)
        if erasing:
            self._scope_caches.drop_where(lambda scope: scope.user_id == user_id)

    def audit_entries(self, user_id: str) -> list[AuditRecord]:
        return self._tables_of(user_id).audit_entries()

    def add_audit_entries(self, user_id: str, entries: Sequence[AuditRecord]) -> None:
        user_key = hash_ids(user_id)
        with self._lock_user(user_id):
            if not self._database.fetch_rows("select from users where user_key = %s", [user_key]):
                return
            erased_at = hash_records.last_erasure_time(self._database, user_key)
            self._tables_of(user_id).add_audit_entries(retention.drop_queries_near_erasure(entries, erased_at))

    # Erasure, and keeping text out

    def erase_user(self, user_id: str) -> ForgetResult:
        with self._lock_user(user_id):
            result = UserRewrite(self._database, user_id).erase_user()
        self._scope_caches.drop_where(lambda scope: scope.user_id == user_id)
        return result

    def erase_agent(self, scope: Scope, remove_statements: Callable[[str, Sequence[str]], str]) -> ForgetResult:
        with self._lock_user(scope.user_id):
            result = UserRewrite(self._database, scope.user_id).erase_agent(scope.agent_name, remove_statements)
        self._scope_caches.drop_where(lambda cached_scope: cached_scope == scope)
        return result

    def next_erasure_times(self, user_id: str | None) -> dict[str, datetime]:
        query = "select user_id, erasure_due from users where erasure_due is not null"
        if user_id is None:
            rows = self._database.fetch_rows(query)
        else:
            rows = self._database.fetch_rows(f"{query} and user_key = %s", [hash_ids(user_id)])
        return {encoded_id.decode(): due_at for encoded_id, due_at in rows}

    def erased_hashes(self, user_id: str) -> list[ErasedHash]:
        return self._tables_of(user_id).erased_hashes()

    def read_hash_records(self, user_id: str, names: Collection[str]) -> Mapping[str, str]:
        return hash_records.read_by_name(self._database, user_id, names)

    def secret_patterns(self) -> list[str]:
        return read_secret_patterns(self._settings.storage_path)

    # SearchStorage

    def rank_by_keywords(
        self, scope: Scope, scope_index: ScopeIndex, terms: Sequence[str], limit: int | None
    ) -> Scores | None:
        if not fts.is_available():
            return None
        return self._scope_caches.get(scope).rank_by_keywords(scope_index, terms, limit)

    def read_vectors(self, scope: Scope, model: str, text_hashes: Iterable[bytes]) -> Mapping[bytes, bytes]:
        return self._vectors.read(scope, model, text_hashes)

    def add_vectors(self, scope: Scope, model: str, vectors: Mapping[tuple[str, bytes], bytes]) -> None:
        cache = self._scope_caches.get(scope)
        if self._settings.read_only:
            return
        with suppress(BackendError), cache.mutex, self._lock_user(scope.user_id):
            snapshot = cache.refresh(self._database)
            still_wanted = {}
            for (record_id, text_hash), vector in vectors.items():
                if snapshot.get(record_id):
                    still_wanted[record_id, text_hash] = vector
            self._vectors.add(scope, model, still_wanted)

    def comparable_vectors(self, scope: Scope, model: str) -> Mapping[bytes, int] | None:
        return self._vectors.list_comparable(scope, model)

    def vector_similarities(
        self, scope: Scope, model: str, queries: Sequence[bytes]
    ) -> Mapping[bytes, Sequence[float]]:
        return self._vectors.compare(scope, model, queries)

    def index_bytes(self, scope: Scope) -> int:
        return self._vectors.total_bytes(scope.user_id)  # The keyword index is only in memory.

    def drop_indexes(self, user_id: str) -> None:
        self._tables_of(user_id).delete_rows("vectors")

    def record_fact_uses(self, scope: Scope, fact_ids: Sequence[str], at: datetime) -> None:
        if not self._settings.read_only:
            self._use_counter.record(scope, fact_ids, at)

    def fact_uses(self, scope: Scope) -> Mapping[str, FactUsage]:
        return self._use_counter.read(scope)

    # BearerTokenStorage

    def bearer_tokens(self) -> Sequence[BearerToken]:
        stored = self._database.fetch_column("select data::text from tokens order by number")
        return [codec.load(BearerToken, data) for data in stored]

    def update_bearer_tokens(self, change: Callable[[Sequence[BearerToken]], Sequence[BearerToken]]) -> None:
        with self._database.locked_transaction(GlobalLock.BEARER_TOKENS):
            tokens = change(self.bearer_tokens())
            rows = [(number, codec.dump(token)) for number, token in enumerate(tokens)]
            self._database.execute("delete from tokens")
            self._database.execute_many("insert into tokens values (%s, %s)", rows)

    # UsageStorage

    def update_daily_usage(
        self, at: datetime, change: Callable[[DailyUsage], DailyUsage]
    ) -> tuple[DailyUsage, DailyUsage]:
        with self._database.locked_transaction(GlobalLock.USAGE):
            before = self.daily_usage(at, 1).get(at.date(), DailyUsage())
            after = change(before)
            if after != before:
                statement = "insert into usage values (%s, %s) on conflict (day) do update set data = excluded.data"
                self._database.execute(statement, [at.date(), codec.dump(after)])
        return before, after

    def daily_usage(self, until: datetime, count: int) -> dict[date, DailyUsage]:
        query = "select day, data::text from usage where day > %s and day <= %s order by day desc"
        usage_by_day = {}
        for day, data in self._database.fetch_rows(query, [until.date() - timedelta(days=count), until.date()]):
            usage = codec.load(DailyUsage, data)
            if usage != DailyUsage():
                usage_by_day[day] = usage
        return usage_by_day

    # AdminStorage

    def stats(self, user_id: str | None) -> StoreStats:
        return stats.collect_stats(self._database, user_id)

    def run_checks(self, user_id: str | None, *, fix: bool) -> list[Check]:
        return doctor.run_checks(self._database, user_id, has_pgvector=bool(self._vectors.pgvector_schema))

    def expire_turns(self, user_id: str | None) -> None:
        if not self._settings.read_only:
            expiry.delete_expired_turns(self._database, user_id, self._settings.keep_conversations_days)

    def expire_receipts(self, user_id: str | None) -> None:
        if not self._settings.read_only:
            expiry.delete_expired_receipts(self._database, user_id)

    def back_up(self, output: Path) -> NoReturn:
        raise UnsupportedError(f"back a database up with `pg_dump --format=custom --schema={SCHEMA}`")

    def restore(self, source: Path) -> NoReturn:
        raise UnsupportedError(
            "restore a database with `pg_restore`; or restore into a folder, then `qcdoc-mem copy` it"
        )

    def dump_user(self, user_id: str) -> UserDump:
        with self._database.read_transaction():
            return UserRewrite(self._database, user_id).dump()

    def restore_user(self, user_id: str, dump: UserDump) -> None:
        with self._lock_user(user_id):
            UserRewrite(self._database, user_id).restore(dump)

    def all_hash_records(self) -> Iterator[HashRecord]:
        return hash_records.read_all(self._database)

    def add_hash_records(self, records: Iterable[HashRecord]) -> None:
        hash_records.add_missing(self._database, records)
