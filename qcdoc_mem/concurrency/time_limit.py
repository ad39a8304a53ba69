"""A time limit on the whole of a blocking call, such as a call to a model.

An HTTP client's timeout applies to each read, so it never ends a reply that arrives a byte at a time. The call
therefore runs on a daemon thread, which is abandoned when the time is up. If the HTTP client is one of ours, its
connection is shut down too, which lets that thread end.
"""

import contextvars
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from qcdoc_mem.concurrency.threads import background_thread, run_into_future

MAX_STUCK_CALLS = 8
"""While this many abandoned calls are still running, no new call is made."""
_T = TypeVar("_T")


class TimeLimitError(Exception):
    """The call did not end in time, or was not made because too many earlier calls have not ended."""


class _CallState:
    """What a call's thread shares with the thread that waits for it. The two fields may be set in either order."""

    def __init__(self) -> None:
        self.socket: socket.socket | None = None
        """The socket on which the reply is arriving, once its headers have."""
        self.is_overdue = False

    def disconnect_if_overdue(self) -> None:
        if self.is_overdue and self.socket is not None:
            with suppress(OSError):  # It is closed already.
                # A TLS socket's own `shutdown` would also drop state that the reading thread is using.
                socket.socket.shutdown(self.socket, socket.SHUT_RDWR)


_current_call: contextvars.ContextVar[_CallState] = contextvars.ContextVar("qcdoc_mem_connection")


def watch_response(response: Any) -> None:
    """Note the socket of an httpx response, so that the time limit can shut it down. Install it as a response hook."""
    call = _current_call.get(None)
    stream = response.extensions.get("network_stream")
    if call is not None and stream is not None:
        call.socket = stream.get_extra_info("socket")
        call.disconnect_if_overdue()


class TimeLimit:
    """Runs calls for at most `seconds` each. It may be used from any thread."""

    def __init__(self, seconds: float) -> None:
        self._seconds = min(seconds, threading.TIMEOUT_MAX)
        self._stuck_threads: list[threading.Thread] = []
        self._lock = threading.Lock()

    def run(self, work: Callable[[], _T]) -> _T:
        """Run `work`, and return its result or raise its exception.

        Raises:
            TimeLimitError: It did not end in time, or too many earlier calls are still stuck.
        """
        self._refuse_if_too_many_stuck()
        future: Future[_T] = Future()
        call = _CallState()
        context = contextvars.copy_context()  # The caller's context carries LangChain's callbacks.
        context.run(_current_call.set, call)
        work_in_context = partial(context.run, work)
        thread = background_thread("model call", lambda: run_into_future(future, work_in_context))
        thread.start()
        if wait([future], self._seconds).done:
            return future.result()

        call.is_overdue = True
        call.disconnect_if_overdue()
        with self._lock:
            self._stuck_threads.append(thread)
        raise TimeLimitError(f"there was no whole reply after {self._seconds:g} seconds")

    def _refuse_if_too_many_stuck(self) -> None:
        with self._lock:
            self._stuck_threads = [thread for thread in self._stuck_threads if thread.is_alive()]
            stuck_count = len(self._stuck_threads)
        if stuck_count >= MAX_STUCK_CALLS:
            raise TimeLimitError(f"{stuck_count} earlier calls are still stuck, so this one was not made")
