"""Locks that last while a model is called. They belong to one idle session, and so end if the process dies or stops."""

import threading
from collections.abc import Collection
from contextlib import suppress
from functools import partial

import psycopg

from qcdoc_mem.concurrency.threads import background_thread
from qcdoc_mem.errors import BackendError
from qcdoc_mem.storage.postgres.database import Connection, Database, has_hung_up
from qcdoc_mem.storage.postgres.locks import Lock, number_of

IDLE_SECONDS = 30
"""The server ends a session that has been silent for this long."""
_SERVING = {False: Lock.SERVING_RULES, True: Lock.SERVING_MODEL}
_HOLDERS = """
select (classid::bigint << 32) | objid::bigint from pg_locks
where locktype = 'advisory' and granted and classid = %s::bigint::oid and objsubid = 1
    and database = (select oid from pg_database where datname = current_database())
"""


class Lease:
    """If the server restarts, another process may take the same one. The inbox still lets only one of them commit."""

    def __init__(self, leases: "Leases", number: int) -> None:
        self._leases, self._number, self.is_held = leases, number, True

    def release(self) -> None:
        """Give it up."""
        self._leases.release(self, self._number)


class Leases:
    """Every method may be called from any thread."""

    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        self._session: Connection | None = None
        self._held: dict[int, Lease] = {}
        """A session is granted its own lock again, so threads are kept apart here."""
        self._serving: set[bool] = set()
        self._ended = threading.Event()

    def take(self, user_id: str) -> Lease | None:
        """Return the user's lease, or None if it is held anywhere."""
        number = number_of("lease", user_id)
        with self._lock:
            if number in self._held or not self._ask("pg_try_advisory_lock", number):
                return None
            self._held[number] = lease = Lease(self, number)
            return lease

    def release(self, lease: Lease, number: int) -> None:
        """Give one up. If the session has gone, so has the lock."""
        with self._lock, suppress(BackendError):
            was_held, lease.is_held = lease.is_held, False
            if was_held and self._held.pop(number) is lease and self._session:
                self._ask("pg_advisory_unlock", number)

    def announce(self, takes: Collection[bool]) -> None:
        """Let other processes see that this one takes such entries. Repeat it, in case the server restarts."""
        with self._lock:
            self._ask("abs", 0)  # A new session holds nothing.
            for each in self._serving - {*takes}:
                self._ask("pg_advisory_unlock_shared", _SERVING[each])
            self._serving = {
                each
                for each in takes
                if each in self._serving or self._ask("pg_try_advisory_lock_shared", _SERVING[each])
            }

    def announced(self) -> set[bool]:
        """Return what the live processes take between them."""
        numbers = self._database.column(_HOLDERS, [Lock.SERVING_RULES >> 32])
        return {each for each, number in _SERVING.items() if number in numbers}

    def close(self) -> None:
        """End the session, with every lock."""
        with self._lock:
            self._drop()

    def _ask(self, function: str, number: int) -> bool:
        try:
            ((answer,),) = self._connection().execute(f"select {function}(%s::bigint)", [int(number)])
            return bool(answer)
        except BackendError:
            self._drop()
            raise
        except psycopg.Error as error:
            self._drop()
            raise self._database.failure(error) from None

    def _connection(self) -> Connection:
        if self._session is None or has_hung_up(self._session):
            self._drop()
            self._session = self._database.connect(idle_seconds=IDLE_SECONDS)
            background_thread("leases", partial(self._keep_alive, self._ended)).start()
        return self._session

    def _keep_alive(self, ended: threading.Event) -> None:
        while not ended.wait(IDLE_SECONDS / 6):
            with self._lock, suppress(BackendError):
                if not ended.is_set():
                    self._ask("abs", 0)

    def _drop(self) -> None:
        session, self._session, self._serving = self._session, None, set()
        self._ended.set()
        self._ended = threading.Event()
        if session:
            session.close()
