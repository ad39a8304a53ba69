"""Connections: the pool, transactions, and failing promptly while the server is away."""

import logging
import os
import re
import selectors
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg_pool import ConnectionPool, PoolTimeout

from qcdoc_mem.concurrency import forks
from qcdoc_mem.errors import BackendError
from qcdoc_mem.storage.postgres import locks
from qcdoc_mem.storage.postgres.address import Address
from qcdoc_mem.storage.postgres.migrate import migrate

Arguments = Sequence[Any] | Mapping[str, Any]
POOL_NAME = "qcdoc-mem"
_PROBE_AFTER_SECONDS, _BUSY_SECONDS, _DOWN_FOR_SECONDS = 0.25, 30, 0.5
SILENT_SECONDS, _LONGEST_STATEMENT_SECONDS = 2.0, 600
_IS_FULL = re.compile("too many|connection slots")
_R = TypeVar("_R")


class Connection(psycopg.Connection[tuple[Any, ...]]):
    """A server that is frozen still acknowledges packets, so libpq would wait for its answer for ever."""

    probe: Callable[[], None] | None = None
    """Raises BackendError if the server does not answer a new connection."""

    def wait(self, gen: PQGen[_R], *arguments: Any, **options: Any) -> _R:
        try:
            return super().wait(self._watched(gen), *arguments, **options)
        except BackendError:
            self.close()
            raise

    def _watched(self, gen: PQGen[_R]) -> PQGen[_R]:
        started = probed = time.monotonic()
        try:
            state = next(gen)
            while True:
                ready = yield state
                if not ready and self.probe and (now := time.monotonic()) - probed > SILENT_SECONDS:
                    if now - started > _LONGEST_STATEMENT_SECONDS:
                        raise BackendError("the database did not finish a statement in ten minutes")
                    self.probe()
                    probed = time.monotonic()
                state = gen.send(ready)
        except StopIteration as done:
            result: _R = done.value
            return result


_connections: "weakref.WeakSet[Connection]" = weakref.WeakSet()


def _detach_from_parent() -> None:
    """Give up a forked child's copy of each socket, without a word to the server.

    Otherwise the session of a parent that dies would stay open, with its locks, for as long as the child lives.
    """
    for connection in list(_connections):
        with suppress(psycopg.Error, OSError), open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), connection.fileno(), inheritable=False)
    _connections.clear()


forks.call_after_fork(_detach_from_parent)


def _is_about_ours(record: logging.LogRecord) -> bool:
    return any(each == POOL_NAME or isinstance(each, Connection) for each in record.args or ())


# The pool warns of every failed attempt, and our caller is told the cause anyway.
logging.getLogger("psycopg.pool").addFilter(lambda record: not _is_about_ours(record))


class Database:
    """A thread that is inside a transaction gets the same connection again, so a planner can read."""

    def __init__(self, address: Address, *, size: int, read_only: bool) -> None:
        self.address, self._size, self._read_only = address, size, read_only
        self._pool: ConnectionPool[Connection] | None = None
        self._closed = False
        self._opening, self._own = threading.Lock(), threading.local()
        self._down: tuple[float, str] | None = None

    def rows(self, query: str, arguments: Arguments = ()) -> list[tuple[Any, ...]]:
        """Run one statement, and return its rows."""
        with self.connection() as connection:
            cursor = connection.execute(query, arguments)
            return cursor.fetchall() if cursor.rownumber is not None else []

    def column(self, query: str, arguments: Arguments = ()) -> list[Any]:
        """Run one statement, and return its first column."""
        return [row[0] for row in self.rows(query, arguments)]

    def each(self, query: str, rows: Sequence[Arguments]) -> None:
        """Run one statement for each of some rows."""
        if len(rows) == 1:
            self.rows(query, rows[0])
        elif rows:
            with self.connection() as connection:
                connection.cursor().executemany(query, rows)

    @contextmanager
    def locked(self, number: int) -> Iterator[None]:
        """Run a transaction under an advisory lock."""
        with self.connection() as connection, connection.transaction():
            locks.take(connection, number)
            yield

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Read as of one moment, with no lock."""
        with self.connection() as connection, connection.transaction():
            connection.execute("set transaction isolation level repeatable read, read only")
            yield

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """Lend a connection. Whatever goes wrong in the database is raised as BackendError."""
        if (own := getattr(self._own, "connection", None)) is not None:
            yield own
            return
        try:
            connection, pool = self._take()
            self._own.connection = connection
            try:
                yield connection
            finally:
                self._own.connection = None
                pool.putconn(connection) if pool else connection.close()
        except psycopg.Error as error:
            raise self.failure(error) from None  # Its details may quote a row.

    def connect(self, idle_seconds: float = 0) -> Connection:
        """Open the caller's own connection, which the server ends after any `idle_seconds`. Raises BackendError."""
        self._check_not_down()
        started = time.monotonic()
        try:
            connection = Connection.connect(self.address.conninfo, autocommit=True)
        except psycopg.Error as error:
            if not _IS_FULL.search(str(error)):  # The longer a failure took, the longer others are spared it.
                self._down = 2 * time.monotonic() - started + _DOWN_FOR_SECONDS, str(self.failure(error))
            raise self.failure(error) from None
        self._watch(connection)
        if idle_seconds:
            connection.execute(f"set idle_session_timeout = {int(1_000 * idle_seconds)}")
        return connection

    def failure(self, error: psycopg.Error) -> BackendError:
        """Name the cause, with no row's text and no password."""
        cause = error.diag.message_primary or str(error).partition("\n")[0] or type(error).__name__
        return BackendError(f"cannot use the database {self.address.shown}: {cause}")

    def close(self) -> None:
        """Close the pool. A later call still works, on a connection of its own."""
        with self._opening:
            pool, self._pool, self._closed = self._pool, None, True
        if pool:
            pool.close(timeout=1)

    def _watch(self, connection: Connection) -> None:
        connection.probe = self._probe
        _connections.add(connection)

    def _probe(self) -> None:
        """Raise BackendError if the server is away. One that has no connection to spare is still there."""
        try:
            self.connect().close()
        except BackendError as error:
            if not _IS_FULL.search(str(error)):
                raise

    def _check_not_down(self) -> None:
        if (down := self._down) and down[0] > time.monotonic():
            raise BackendError(down[1])

    def _take(self) -> tuple[Connection, "ConnectionPool[Connection] | None"]:
        """The pool only ever waits, so a connection of our own finds out whether the server is there."""
        self._check_not_down()
        if (pool := self._pool) is None:
            return self._first(), None
        deadline, patience = time.monotonic() + _BUSY_SECONDS, _PROBE_AFTER_SECONDS
        while (left := deadline - time.monotonic()) > 0:
            try:
                connection = pool.getconn(min(patience, left))
            except PoolTimeout:
                self._probe()
                patience = min(2 * patience, SILENT_SECONDS)
                continue
            if not has_hung_up(connection):
                return connection, pool
            connection.close()
            pool.putconn(connection)
        raise BackendError("no connection to the database came free; raise database_pool_size, or the server's limit")

    def _first(self) -> Connection:
        """Check the schema and start the pool."""
        connection = self.connect()
        try:
            migrate(connection, read_only=self._read_only)
        except BaseException:
            connection.close()
            raise
        with self._opening:
            if not self._closed and self._pool is None:
                self._pool = ConnectionPool(
                    self.address.conninfo,
                    connection_class=Connection,
                    configure=self._watch,
                    kwargs={"autocommit": True},
                    min_size=1,
                    max_size=self._size,
                    name=POOL_NAME,
                    reconnect_timeout=0.2,  # It backs off for minutes otherwise. The next call makes it try again.
                    num_workers=1,
                    open=True,
                )
        return connection


def has_hung_up(connection: Connection) -> bool:
    """Tell, with no round trip, whether an idle connection was ended. Only then does the server speak unasked."""
    if connection.closed:
        return True
    with selectors.DefaultSelector() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        return bool(selector.select(0))
