"""The PostgreSQL store: the port's methods, each one transaction, and a write under the user's advisory lock."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from qcdoc_mem.concurrency.lru_cache import Recent
from qcdoc_mem.errors import BackendError, InvalidRequestError, UnsupportedError
from qcdoc_mem.history.lineage import UNDOABLE_FOR
from qcdoc_mem.index.ranking import Scores
from qcdoc_mem.index.scope_index import Catalog
from qcdoc_mem.models import retention
from qcdoc_mem.models.bearer_tokens import Token
from qcdoc_mem.models.changes import Commit, Held, Plan
from qcdoc_mem.models.chunks import Piece
from qcdoc_mem.models.erased_hashes import Bar
from qcdoc_mem.models.records import Scope, Snapshot, Use
from qcdoc_mem.models.schedule import Entry
from qcdoc_mem.models.thread_state import Seen
from qcdoc_mem.models.token_usage import Day
from qcdoc_mem.models.user_data import Dossier, Read
from qcdoc_mem.results import Check, ForgetResult, Receipt
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage import fts, queued
from qcdoc_mem.storage.guard_file import read_guard_file
from qcdoc_mem.storage.keys import groups_of, key_of, new_commit_id
from qcdoc_mem.storage.port import (
    Admitted,
    Belongings,
    Claim,
    DamagedEntryError,
    Lease,
    Settlement,
    Store,
    Submission,
    Survey,
    Trace,
)
from qcdoc_mem.storage.postgres import codec, expiring, jobs, records, traces
from qcdoc_mem.storage.postgres import stats as survey
from qcdoc_mem.storage.postgres.address import SCHEMA, read_address
from qcdoc_mem.storage.postgres.database import Database
from qcdoc_mem.storage.postgres.inbox import Inbox, inboxes
from qcdoc_mem.storage.postgres.leases import Leases
from qcdoc_mem.storage.postgres.locks import Lock, number_of
from qcdoc_mem.storage.postgres.logs import Logs, receipts_of
from qcdoc_mem.storage.postgres.scope_cache import View
from qcdoc_mem.storage.postgres.user_rewrite import Whole
from qcdoc_mem.storage.postgres.uses import Uses
from qcdoc_mem.storage.postgres.vectors import Vectors
from qcdoc_mem.storage.scheduling import Attendant, Backlog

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
        address = read_address(settings.database_url.get_secret_value(), read_only=settings.read_only)
        self._db = Database(address, size=settings.database_pool_size, read_only=settings.read_only)
        self._settings, self.database = settings, address.shown
        self._leases, self._vectors, self._uses = Leases(self._db), Vectors(self._db), Uses(self._db)
        self._cache: Recent[Scope, View] = Recent(_CACHED_SCOPES, View)
        self._runner: Runner | None = None

    def load(self, scope: Scope) -> Snapshot:
        view = self._cache.get(scope)
        with view.mutex:
            return view.refresh(self._db)

    def update(
        self, scope: Scope, planner: Callable[[Snapshot], Plan], *, actor: str, settle: Settlement | None = None
    ) -> tuple[Plan, str | None]:
        view, logs, commit_id = self._cache.get(scope), self._logs(scope.user_id), None
        with view.mutex, self._locked(scope.user_id):
            if settle and settle.claim:
                self._inbox(scope.user_id).settle(settle.claim)
            plan = planner(before := view.refresh(self._db))
            changes = records.of_plan(scope.agent_name, plan, before)
            if changes or plan.held or plan.released or settle:
                now = records.write(self._db, scope.user_id, changes)
                logs.change_held(scope.agent_name, plan.held, plan.released)
            if not plan.is_empty:
                commit_id = new_commit_id()
                logs.change_history([plan.as_commit(commit_id, now, actor, scope.agent_name)])
                traces.record_deletions(self._db, scope, plan)
            if plan.forgets:
                query = "update users set erasure_due = least(erasure_due, %s) where user_key = %s"
                self._db.rows(query, [now + UNDOABLE_FOR, view.key])
            if settle:
                logs.add_receipts([settle.receipt(plan, commit_id)])
        return plan, commit_id

    def history(self, user_id: str, since: datetime | None = None) -> Iterator[Commit]:
        return self._logs(user_id).history(since)

    def held(self, scope: Scope) -> list[Held]:
        return [held for _, held in self._logs(scope.user_id).held(scope.agent_name)]

    def bars(self, user_id: str) -> list[Bar]:
        return self._logs(user_id).bars()

    def users(self, limit: int | None = None) -> list[str]:
        return sorted(name.decode() for name in self._db.column("select user_id from users limit %s", [limit]))

    def dossier(self, user_id: str) -> Dossier:
        with self._db.frozen():
            return Whole(self._db, user_id).read()

    def rewrite(self, user_id: str, change: Callable[[Dossier], Dossier], *, erasing: bool = False) -> None:
        with self._locked(user_id):
            whole = Whole(self._db, user_id)
            whole.become(old := whole.read(), change(old), erasing=erasing)
        if erasing:
            self._cache.drop(lambda scope: scope.user_id == user_id)

    def erasures_due(self, user_id: str | None) -> dict[str, datetime]:
        query = "select user_id, erasure_due from users where erasure_due is not null"
        rows = (
            self._db.rows(query) if user_id is None else self._db.rows(f"{query} and user_key = %s", [key_of(user_id)])
        )
        return {name.decode(): due for name, due in rows}

    def add_reads(self, user_id: str, entries: Sequence[Read]) -> None:
        with self._locked(user_id):
            if self._db.rows("select from users where user_key = %s", [key := key_of(user_id)]):
                self._logs(user_id).add_reads(retention.after_erasure(entries, traces.erased_at(self._db, key)))

    def reads(self, user_id: str) -> list[Read]:
        return self._logs(user_id).reads()

    def tokens(self) -> Sequence[Token]:
        return [codec.load(Token, data) for data in self._db.column("select data::text from tokens order by number")]

    def change_tokens(self, change: Callable[[Sequence[Token]], Sequence[Token]]) -> None:
        with self._db.locked(Lock.TOKENS):
            rows = list(enumerate(map(codec.dump, change(self.tokens()))))
            self._db.rows("delete from tokens")
            self._db.each("insert into tokens values (%s, %s)", rows)

    def back_up(self, output: Path) -> NoReturn:
        raise UnsupportedError(f"back a database up with `pg_dump --format=custom --schema={SCHEMA}`")

    def restore(self, source: Path) -> NoReturn:
        raise UnsupportedError(
            "restore a database with `pg_restore`; or restore into a folder, then `qcdoc-mem copy` it"
        )

    def pack(self, user_id: str) -> Belongings:
        with self._db.frozen():
            return Whole(self._db, user_id).pack()

    def unpack(self, user_id: str, belongings: Belongings) -> None:
        with self._locked(user_id):
            Whole(self._db, user_id).unpack(belongings)

    def traces(self) -> Iterator[Trace]:
        return traces.every(self._db)

    def add_traces(self, added: Iterable[Trace]) -> None:
        traces.add(self._db, added)

    def drop_derived(self, user_id: str) -> None:
        self._logs(user_id).clear("vectors")

    def examine(self, user_id: str | None, *, fix: bool) -> list[Check]:
        return survey.examine(self._db, user_id, has_pgvector=bool(self._vectors.extension))

    def vectors(self, scope: Scope, model: str, keys: Iterable[bytes]) -> Mapping[bytes, bytes]:
        return self._vectors.read(scope, model, keys)

    def add_vectors(self, scope: Scope, model: str, vectors: Mapping[tuple[str, bytes], bytes]) -> None:
        view = self._cache.get(scope)
        if not self._settings.read_only:
            with suppress(BackendError), view.mutex, self._locked(scope.user_id):
                snapshot = view.refresh(self._db)
                self._vectors.add(scope, model, {key: data for key, data in vectors.items() if snapshot.get(key[0])})

    def comparable(self, scope: Scope, model: str) -> Mapping[bytes, int] | None:
        return self._vectors.comparable(scope, model)

    def similarities(self, scope: Scope, model: str, queries: Sequence[bytes]) -> Mapping[bytes, Sequence[float]]:
        return self._vectors.similarities(scope, model, queries)

    def index_bytes(self, scope: Scope) -> int:
        query = "select coalesce(sum(pg_column_size(vector)), 0) from vectors where user_key = %s"
        return int(self._db.column(query, [key_of(scope.user_id)])[0])

    def agents(self, user_id: str) -> list[str]:
        return sorted(self._db.column(_AGENTS, {"key": key_of(user_id)}))

    def expire(self, user_id: str | None) -> None:
        overdue = expiring.Overdue(self._db, self._settings.keep_conversations_days)
        for user in () if self._settings.read_only else overdue.users(user_id):
            with self._locked(user):
                overdue.delete(user)

    def expire_receipts(self, user_id: str | None) -> None:
        if not self._settings.read_only:
            expiring.delete_old_receipts(self._db, user_id)

    def match(self, scope: Scope, catalog: Catalog, terms: Sequence[str], limit: int | None) -> Scores | None:
        return self._cache.get(scope).match(catalog, terms, limit) if fts.is_available() else None

    def count_uses(self, scope: Scope, fact_ids: Sequence[str], at: datetime) -> None:
        if not self._settings.read_only:
            self._uses.count(scope, fact_ids, at)

    def uses(self, scope: Scope) -> Mapping[str, Use]:
        return self._uses.of(scope)

    def enqueue(self, submission: Submission, admit: Callable[[Seen], Admitted]) -> None:
        user_id, agent_name = submission.scope.user_id, submission.scope.agent_name
        with self._locked(user_id):
            admitted = admit(before := traces.seen(self._db, submission))
            if not queued.adds_nothing(before, admitted):
                records.write(self._db, user_id, {(agent_name, "turn", turn.id): turn for turn in admitted.kept})
                traces.set_seen(self._db, submission, admitted.seen)
                self._inbox(user_id).receive(submission, admitted.pieces, self._settings.debounce_seconds)

    def seen(self, submission: Submission) -> Seen:
        return traces.seen(self._db, submission)

    def named_traces(self, user_id: str, names: Collection[str]) -> Mapping[str, str]:
        return traces.read_named(self._db, user_id, names)

    def shares_thread(self, user_id: str, thread_id: str, *, joining: bool) -> bool:
        return traces.shares_thread(self._db, user_id, thread_id, joining=joining)

    def queued_users(self) -> list[str]:
        query = "select user_id from users where user_key in (select user_key from inbox)"
        return sorted(name.decode() for name in self._db.column(query))

    def inbox(self, user_id: str) -> list[Entry]:
        return self._inbox(user_id).entries()

    def inboxes(self, user_ids: Collection[str] | None) -> dict[str, list[Entry]]:
        return inboxes(self._db, user_ids)

    def backlog(self) -> Backlog:
        query = "select count(*), count(*) filter (where attempts > 0), min(nullif(received_at, 0)) from inbox"
        return Backlog(*self._db.rows(query)[0])

    def serve(self, attendant: Attendant) -> bool:
        from qcdoc_mem.storage.postgres.runner import Runner

        self._runner = Runner(self._db, self._leases, attendant, self._settings.max_concurrent_extractions)
        return True

    def served(self) -> Collection[bool]:
        return self._leases.announced()

    def hurry(self, entries: Sequence[tuple[str, str]]) -> None:
        jobs.hurry(self._db, [(key_of(user_id), entry_id) for user_id, entry_id in entries])

    def lease(self, user_id: str) -> Lease | None:
        return self._leases.take(user_id)

    def claim(self, user_id: str, lease: Lease, entries: Sequence[Entry]) -> Claim:
        with self._locked(user_id):
            claim = self._inbox(user_id).claim(lease, entries)
        if claim is None:
            raise DamagedEntryError(queued.DAMAGED)
        return claim

    def requeue(
        self, claim: Claim, pieces: Sequence[Piece], *, attempts: int, retry_at: float, receipt: Receipt
    ) -> None:
        with self._locked(user_id := claim.submission.scope.user_id):
            self._inbox(user_id).settle(claim)
            self._inbox(user_id).add(queued.retrying(claim, pieces, attempts, retry_at, receipt["error"]), retry_at)
            self._logs(user_id).add_receipts([receipt])

    def cancel(self, scope: Scope, thread_id: str) -> int:
        groups = groups_of(scope, thread_id)
        return self._drop(scope.user_id, lambda entry: entry.group in groups)

    def discard_parked(self, user_id: str) -> int:
        return self._drop(user_id, lambda entry: entry.parked)

    def receipts(self, user_id: str, since: datetime) -> list[Receipt]:
        return self._logs(user_id).receipts(since)

    def receipts_of(self, since: Mapping[str, datetime]) -> list[Receipt]:
        return receipts_of(self._db, {key_of(user_id): moment for user_id, moment in since.items()})

    def change_day(self, at: datetime, change: Callable[[Day], Day]) -> tuple[Day, Day]:
        with self._db.locked(Lock.USAGE):
            if (after := change(before := self.days(at, 1).get(at.date(), Day()))) != before:
                query = "insert into usage values (%s, %s) on conflict (day) do update set data = excluded.data"
                self._db.rows(query, [at.date(), codec.dump(after)])
        return before, after

    def days(self, until: datetime, count: int) -> dict[date, Day]:
        query = "select day, data::text from usage where day > %s and day <= %s order by day desc"
        rows = self._db.rows(query, [until.date() - timedelta(days=count), until.date()])
        return {day: used for day, data in rows if (used := codec.load(Day, data)) != Day()}

    def erase_user(self, user_id: str) -> ForgetResult:
        with self._locked(user_id):
            result = Whole(self._db, user_id).erase()
            traces.drop_deletions(self._db, user_id, None)
        self._cache.drop(lambda scope: scope.user_id == user_id)
        return result

    def erase_agent(self, scope: Scope, without: Callable[[str, Sequence[str]], str]) -> ForgetResult:
        with self._locked(scope.user_id):
            result = Whole(self._db, scope.user_id).erase_agent(scope.agent_name, without)
            traces.drop_deletions(self._db, scope.user_id, scope.agent_name)
        self._cache.drop(scope.__eq__)
        return result

    def survey(self, user_id: str | None) -> Survey:
        return survey.survey(self._db, user_id)

    def blocked_patterns(self) -> list[str]:
        return read_guard_file(self._settings.storage_path)

    def close(self) -> None:
        if self._runner:
            self._runner.close()
        self._uses.save()
        self._leases.close()
        self._db.close()

    def _locked(self, user_id: str) -> AbstractContextManager[None]:
        return self._db.locked(number_of("write", user_id))

    def _logs(self, user_id: str) -> Logs:
        return Logs(self._db, key_of(user_id))

    def _inbox(self, user_id: str) -> Inbox:
        return Inbox(self._db, key_of(user_id))

    def _drop(self, user_id: str, chosen: Callable[[Entry], bool]) -> int:
        with self._locked(user_id):
            return self._inbox(user_id).drop([entry.id for entry in self.inbox(user_id) if chosen(entry)])
