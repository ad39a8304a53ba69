"""Leases, which let one worker at a time extract for a user, and the locks that show which workers are alive.

A lease lasts through a model call, so it cannot belong to a transaction. Each process has one extra session for them,
and a lease is an advisory lock of that session. The server ends a session that falls silent, so the leases of a process
that has died or been stopped come free.

A worker also holds a shared lock for each queue that it consumes. That is how a flush in another process knows that
there is a worker to wait for.
"""

import threading
from collections.abc import Collection
from contextlib import suppress
from functools import partial

import psycopg

from qcdoc_mem.concurrency.threads import background_thread
from qcdoc_mem.errors import BackendError
from qcdoc_mem.storage.postgres.database import Connection, Database, has_hung_up
from qcdoc_mem.storage.postgres.locks import GlobalLock, lease_lock_number
from qcdoc_mem.storage.scheduling import MODEL_QUEUE, RULES_QUEUE, QueueKind

IDLE_SECONDS = 30
"""The server ends the session once it has been silent for this long."""
_PINGS_PER_IDLE_PERIOD = 6
_CONSUMER_LOCKS: dict[QueueKind, GlobalLock] = {
    RULES_QUEUE: GlobalLock.RULES_CONSUMER,
    MODEL_QUEUE: GlobalLock.MODEL_CONSUMER,
}
# `pg_locks` shows a lock's number in two halves. The upper one, `classid`, is the same for every GlobalLock.
_GLOBAL_LOCK_CLASS = GlobalLock.RULES_CONSUMER >> 32
_SELECT_HELD_LOCKS = """
select (classid::bigint << 32) | objid::bigint from pg_locks
where locktype = 'advisory' and granted and classid = %s::bigint::oid and objsubid = 1
    and database = (select oid from pg_database where datname = current_database())
"""


class PostgresLease:
    """A `Lease` on an advisory lock.

    If the server restarts, another process may take the same lease. The inbox still lets only one of the two commit.
    """

    def __init__(self, session: "LeaseSession", lock_number: int) -> None:
        self._session = session
        self.lock_number = lock_number
        self.is_held = True

    def release(self) -> None:
        """Release the lease. Any thread may call this, and a second call does nothing."""
        self._session.release(self)


class LeaseSession:
    """This process's session for long-lived locks. It connects on first use, and may be used from any thread."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._mutex = threading.Lock()
        self._connection: Connection | None = None
        self._disconnected = threading.Event()
        """Set when the current connection is closed, which stops the thread that keeps it alive."""
        self._leases: dict[int, PostgresLease] = {}
        """By lock number. The server grants a session its own lock again, so our own threads are kept apart here."""
        self._announced_queues: set[QueueKind] = set()

    def try_lease(self, user_id: str) -> PostgresLease | None:
        """Take the user's lease, or return None if any thread or process holds it."""
        lock_number = lease_lock_number(user_id)
        with self._mutex:
            if lock_number in self._leases or not self._call("pg_try_advisory_lock", lock_number):
                return None
            lease = PostgresLease(self, lock_number)
            self._leases[lock_number] = lease
            return lease

    def release(self, lease: PostgresLease) -> None:
        """Release a lease, unless it has been released already."""
        with self._mutex, suppress(BackendError):
            if not lease.is_held:
                return
            lease.is_held = False
            registered = self._leases.pop(lease.lock_number)
            if registered is lease and self._connection:  # If the connection is gone, then so is the lock.
                self._call("pg_advisory_unlock", lease.lock_number)

    def announce_queues(self, queues: Collection[QueueKind]) -> None:
        """Show other processes that this one consumes exactly these queues.

        Call it regularly, because a restart of the server releases the locks.
        """
        with self._mutex:
            self._ping()  # If this has to reconnect, it also forgets what the old session had announced.
            for queue in self._announced_queues - set(queues):
                self._call("pg_advisory_unlock_shared", _CONSUMER_LOCKS[queue])
            announced = set()
            for queue in queues:
                if queue in self._announced_queues or self._call("pg_try_advisory_lock_shared", _CONSUMER_LOCKS[queue]):
                    announced.add(queue)
            self._announced_queues = announced

    def consumed_queues(self) -> set[QueueKind]:
        """Return the queues that any live process has announced."""
        held_locks = self._database.fetch_column(_SELECT_HELD_LOCKS, [_GLOBAL_LOCK_CLASS])
        return {queue for queue, lock in _CONSUMER_LOCKS.items() if lock in held_locks}

    def close(self) -> None:
        """End the session, which releases all of its locks."""
        with self._mutex:
            self._disconnect()

    def _call(self, sql_function: str, argument: int) -> bool:
        """Call an SQL function in the session, and return its result. Any failure ends the session."""
        try:
            rows = self._connect().execute(f"select {sql_function}(%s::bigint)", [int(argument)]).fetchall()
        except BackendError:
            self._disconnect()
            raise
        except psycopg.Error as error:
            self._disconnect()
            raise self._database.translate_error(error) from None
        return bool(rows[0][0])

    def _ping(self) -> None:
        """Send a statement that does nothing."""
        self._call("abs", 0)

    def _connect(self) -> Connection:
        """Return the session's connection, opening a new one if there is none or the server has ended it."""
        if self._connection is None or has_hung_up(self._connection):
            self._disconnect()
            self._connection = self._database.connect(idle_seconds=IDLE_SECONDS)
            background_thread("leases", partial(self._keep_alive, self._disconnected)).start()
        return self._connection

    def _keep_alive(self, disconnected: threading.Event) -> None:
        while not disconnected.wait(IDLE_SECONDS / _PINGS_PER_IDLE_PERIOD):
            with self._mutex, suppress(BackendError):
                if not disconnected.is_set():
                    self._ping()

    def _disconnect(self) -> None:
        connection = self._connection
        self._connection = None
        self._announced_queues = set()
        self._disconnected.set()
        self._disconnected = threading.Event()
        if connection:
            connection.close()
