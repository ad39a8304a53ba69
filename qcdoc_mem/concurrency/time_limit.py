"""A time limit on a whole blocking call.

An HTTP client's timeout applies to each read, so it never ends a reply that arrives a byte at a time. So the call runs
on a daemon thread, which is abandoned when the time is up. Its connection is ended too, if its client is one of ours.
"""

import contextvars
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, TypeVar

from qcdoc_mem.concurrency.threads import background_thread, run_into_future

MAX_STUCK_CALLS = 8
_T = TypeVar("_T")


class TimeLimitError(Exception):
    """The call did not end in time, or was not made because too many earlier ones have not ended."""


class _Connection:
    """The socket on which a call's reply is arriving."""

    def __init__(self) -> None:
        self.socket: socket.socket | None = None
        self.is_overdue = False

    def end_if_overdue(self) -> None:
        if self.is_overdue and self.socket is not None:
            with suppress(OSError):  # It is closed already.
                # The method of a TLS socket would also drop state that the reading thread is using.
                socket.socket.shutdown(self.socket, socket.SHUT_RDWR)


_connection: contextvars.ContextVar[_Connection] = contextvars.ContextVar("qcdoc_mem_connection")


def watch_response(response: Any) -> None:
    """An httpx response hook, which lets the time limit end the connection."""
    connection = _connection.get(None)
    stream = response.extensions.get("network_stream")
    if connection is not None and stream is not None:
        connection.socket = stream.get_extra_info("socket")
        connection.end_if_overdue()


class TimeLimit:
    """Runs calls for at most `seconds` each. It may be used from any thread."""

    def __init__(self, seconds: float) -> None:
        self._seconds = min(seconds, threading.TIMEOUT_MAX)
        self._stuck: list[threading.Thread] = []
        self._lock = threading.Lock()

    def run(self, work: Callable[[], _T]) -> _T:
        """Return the result of `work`, or raise its exception. Raises TimeLimitError."""
        with self._lock:
            self._stuck = [thread for thread in self._stuck if thread.is_alive()]
            if len(self._stuck) >= MAX_STUCK_CALLS:
                raise TimeLimitError(f"{len(self._stuck)} earlier calls are still stuck, so this one was not made")
        outcome: Future[_T] = Future()
        connection = _Connection()
        context = contextvars.copy_context()  # It carries LangChain's callbacks.
        context.run(_connection.set, connection)
        thread = background_thread("model call", lambda: run_into_future(outcome, lambda: context.run(work)))
        thread.start()
        if wait([outcome], self._seconds).done:
            return outcome.result()
        connection.is_overdue = True
        connection.end_if_overdue()
        with self._lock:
            self._stuck.append(thread)
        raise TimeLimitError(f"there was no whole reply after {self._seconds:g} seconds")
