"""Connections to the database: the pool, transactions, and failing promptly while the server is down.

Neither libpq nor the pool can tell a busy server from one that has gone. So whenever a wait grows long, this module
probes the server by opening a new connection. If that works the wait goes on, and if not the call fails at once.
"""

import logging
import os
import re
import selectors
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg_pool import ConnectionPool, PoolTimeout

from qcdoc_mem.concurrency import forks
from qcdoc_mem.errors import BackendError
from qcdoc_mem.storage.postgres.address import Address
from qcdoc_mem.storage.postgres.locks import lock_until_commit
from qcdoc_mem.storage.postgres.migrate import migrate

Arguments = Sequence[Any] | Mapping[str, Any]
"""The values for a statement's placeholders: a sequence for `%s`, or a mapping for `%(name)s`."""
Row = tuple[Any, ...]

POOL_NAME = "qcdoc-mem"
_FIRST_PROBE_SECONDS = 0.25
"""How long to wait for a pooled connection before the first probe."""
_PROBE_INTERVAL_SECONDS = 2.0
"""The longest wait between probes, whether for a connection or for a statement's answer."""
_LONGEST_POOL_WAIT_SECONDS = 30
_LONGEST_STATEMENT_SECONDS = 600
_SHORTEST_OUTAGE_SECONDS = 0.5
_SERVER_IS_FULL = re.compile("too many|connection slots")
_R = TypeVar("_R")


class Connection(psycopg.Connection[Row]):
    """A connection that stops waiting for a server that has frozen.

    A frozen server still acknowledges packets, so TCP's keep-alives do not notice it, and libpq would wait for ever.
    """

    probe: Callable[[], None] | None = None
    """Raises BackendError if the server does not answer a new connection."""

    def wait(self, gen: PQGen[_R], *arguments: Any, **options: Any) -> _R:
        """Run one of psycopg's exchanges with the server. Psycopg calls this for every statement."""
        try:
            return super().wait(self._with_probes(gen), *arguments, **options)
        except BackendError:
            self.close()
            raise

    def _with_probes(self, exchange: PQGen[_R]) -> PQGen[_R]:
        """Pass each step of an exchange through, and probe the server whenever it has been silent for a while."""
        started_at = time.monotonic()
        probed_at = started_at
        try:
            state = next(exchange)
            while True:
                is_ready = yield state
                if not is_ready and self.probe and time.monotonic() - probed_at > _PROBE_INTERVAL_SECONDS:
                    if time.monotonic() - started_at > _LONGEST_STATEMENT_SECONDS:
                        raise BackendError("the database did not finish a statement in ten minutes")
                    self.probe()
                    probed_at = time.monotonic()
                state = exchange.send(is_ready)
        except StopIteration as finished:
            result: _R = finished.value
            return result


def has_hung_up(connection: Connection) -> bool:
    """Tell, without a round trip, whether the server has ended an idle connection.

    That is the only time that the server sends anything unasked, so it is enough to see if there is data to read.
    """
    if connection.closed:
        return True
    with selectors.DefaultSelector() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        return bool(selector.select(0))


_open_connections: "weakref.WeakSet[Connection]" = weakref.WeakSet()


def _detach_from_parent() -> None:
    """Close a forked child's copy of each socket, without telling the server.

    Otherwise, if the parent died, its sessions and their locks would stay open for as long as the child lived.
    """
    for connection in list(_open_connections):
        with suppress(psycopg.Error, OSError), open(os.devnull, "rb") as null_device:
            os.dup2(null_device.fileno(), connection.fileno(), inheritable=False)
    _open_connections.clear()


forks.call_after_fork(_detach_from_parent)


def _is_about_another_pool(record: logging.LogRecord) -> bool:
    arguments = record.args or ()
    return not any(argument == POOL_NAME or isinstance(argument, Connection) for argument in arguments)


# The pool logs a warning for every failed attempt to connect. Ours are dropped, because our caller is told the cause.
logging.getLogger("psycopg.pool").addFilter(_is_about_another_pool)


@dataclass(frozen=True, slots=True)
class _Outage:
    """A recent failure to connect. Until `retry_at` on the monotonic clock, calls repeat its message without trying."""

    retry_at: float
    message: str


class Database:
    """Runs statements on pooled connections. It connects, and applies any migrations, when it is first used.

    A thread that is inside a transaction is given the same connection again. So a planner can read from the store,
    and sees what its own transaction sees. Any failure in the database is raised as `BackendError`.
    """

    def __init__(self, address: Address, *, pool_size: int, read_only: bool) -> None:
        self.address = address
        self._pool_size = pool_size
        self._read_only = read_only
        self._pool: ConnectionPool[Connection] | None = None
        self._pool_lock = threading.Lock()
        self._is_closed = False
        self._borrowed = threading.local()
        """Its `connection` is the one that the current thread is using, if any."""
        self._outage: _Outage | None = None

    # Statements

    def execute(self, statement: str, arguments: Arguments = ()) -> None:
        """Run one statement."""
        with self.connection() as connection:
            connection.execute(statement, arguments)

    def execute_many(self, statement: str, argument_sets: Sequence[Arguments]) -> None:
        """Run a statement once for each set of arguments."""
        if len(argument_sets) == 1:
            self.execute(statement, argument_sets[0])
        elif argument_sets:
            with self.connection() as connection:
                connection.cursor().executemany(statement, argument_sets)

    def fetch_rows(self, query: str, arguments: Arguments = ()) -> list[Row]:
        """Run one statement, and return its rows."""
        with self.connection() as connection:
            return connection.execute(query, arguments).fetchall()

    def fetch_row(self, query: str, arguments: Arguments = ()) -> Row:
        """Run a statement that always returns exactly one row, and return that row."""
        return self.fetch_rows(query, arguments)[0]

    def fetch_column(self, query: str, arguments: Arguments = ()) -> list[Any]:
        """Run one statement, and return the first value of each row."""
        return [row[0] for row in self.fetch_rows(query, arguments)]

    # Transactions

    @contextmanager
    def locked_transaction(self, lock_number: int) -> Iterator[None]:
        """Run the block as one transaction, under an advisory lock."""
        with self.connection() as connection, connection.transaction():
            lock_until_commit(connection, lock_number)
            yield

    @contextmanager
    def read_transaction(self) -> Iterator[None]:
        """Make every read in the block see the database as of one moment, without taking a lock."""
        with self.connection() as connection, connection.transaction():
            connection.execute("set transaction isolation level repeatable read, read only")
            yield

    # Connections

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """Borrow a connection for the block, or use the one that this thread has borrowed already."""
        current = getattr(self._borrowed, "connection", None)
        if current is not None:
            yield current
            return
        try:
            with self._borrow() as connection:
                self._borrowed.connection = connection
                try:
                    yield connection
                finally:
                    self._borrowed.connection = None
        except psycopg.Error as error:
            raise self.translate_error(error) from None  # The original's details may quote a row.

    def connect(self, idle_seconds: float = 0) -> Connection:
        """Open a connection outside the pool, which the caller must close.

        With `idle_seconds`, the server ends it once it has been idle for that long.
        """
        self._raise_during_outage()
        started_at = time.monotonic()
        try:
            connection = Connection.connect(self.address.conninfo, autocommit=True)
        except psycopg.Error as error:
            failure = self.translate_error(error)
            if not _SERVER_IS_FULL.search(str(error)):
                # The longer the failure took, the longer other calls are spared from repeating it.
                now = time.monotonic()
                self._outage = _Outage(now + (now - started_at) + _SHORTEST_OUTAGE_SECONDS, str(failure))
            raise failure from None
        self._register(connection)
        if idle_seconds:
            connection.execute(f"set idle_session_timeout = {int(1_000 * idle_seconds)}")
        return connection

    def translate_error(self, error: psycopg.Error) -> BackendError:
        """Return an error that names the cause, but contains no row's text and no password."""
        first_line = str(error).partition("\n")[0]
        cause = error.diag.message_primary or first_line or type(error).__name__
        return BackendError(f"cannot use the database {self.address.display_url}: {cause}")

    def close(self) -> None:
        """Close the pool. A later call still works, on a connection of its own."""
        with self._pool_lock:
            pool = self._pool
            self._pool = None
            self._is_closed = True
        if pool:
            pool.close(timeout=1)

    @contextmanager
    def _borrow(self) -> Iterator[Connection]:
        """Yield a pooled connection, or a separate one while there is no pool."""
        self._raise_during_outage()
        pool = self._pool
        connection = self._connect_and_start_pool() if pool is None else self._wait_for_connection(pool)
        try:
            yield connection
        finally:
            if pool is None:
                connection.close()
            else:
                pool.putconn(connection)

    def _wait_for_connection(self, pool: ConnectionPool[Connection]) -> Connection:
        """Return a live connection from the pool. The pool only ever waits, so the server is probed meanwhile."""
        give_up_at = time.monotonic() + _LONGEST_POOL_WAIT_SECONDS
        wait_seconds = _FIRST_PROBE_SECONDS
        while (seconds_left := give_up_at - time.monotonic()) > 0:
            try:
                connection = pool.getconn(min(wait_seconds, seconds_left))
            except PoolTimeout:
                self._probe()
                wait_seconds = min(2 * wait_seconds, _PROBE_INTERVAL_SECONDS)
                continue
            if not has_hung_up(connection):
                return connection
            connection.close()
            pool.putconn(connection)  # The pool replaces a connection that comes back closed.
        raise BackendError("no connection to the database came free; raise database_pool_size, or the server's limit")

    def _connect_and_start_pool(self) -> Connection:
        """Open a connection, bring the schema up to date on it, and start the pool unless `close` was called."""
        connection = self.connect()
        try:
            migrate(connection, read_only=self._read_only)
        except BaseException:
            connection.close()
            raise
        with self._pool_lock:
            if not self._is_closed and self._pool is None:
                self._pool = ConnectionPool(
                    self.address.conninfo,
                    connection_class=Connection,
                    configure=self._register,
                    kwargs={"autocommit": True},
                    min_size=1,
                    max_size=self._pool_size,
                    name=POOL_NAME,
                    reconnect_timeout=0.2,  # It backs off for minutes otherwise. The next call makes it try again.
                    num_workers=1,
                    open=True,
                )
        return connection

    def _register(self, connection: Connection) -> None:
        """Give a new connection its probe, and list it among those that a forked child must detach from."""
        connection.probe = self._probe
        _open_connections.add(connection)

    def _probe(self) -> None:
        """Raise BackendError if the server is down. A server that has no connection to spare counts as up."""
        try:
            self.connect().close()
        except BackendError as error:
            if not _SERVER_IS_FULL.search(str(error)):
                raise

    def _raise_during_outage(self) -> None:
        outage = self._outage
        if outage and outage.retry_at > time.monotonic():
            raise BackendError(outage.message)
