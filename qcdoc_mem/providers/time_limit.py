"""A time limit on a whole blocking call.

An HTTP client's timeout applies to each read, so it never ends a reply that arrives a byte at a time. Cancelling an
async call would, but a host's model may have no async side, or one that is tied to the host's event loop. So the call
runs on a thread of its own, and that thread is interrupted much as Ctrl-C interrupts the main one.
"""

import contextvars
import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Generic, TypeVar

from qcdoc_mem import forks
from qcdoc_mem.threads import background, is_importing

MAX_STUCK_CALLS = 8
_IMPORT_POLL_SECONDS = 0.05
_T = TypeVar("_T")


class TimeLimitError(Exception):
    """The call did not end in time, or was not made because too many earlier ones have not ended."""


class TimeLimit:
    """Runs calls for at most `seconds` each. It may be used from any thread."""

    def __init__(self, seconds: float) -> None:
        self._seconds = min(seconds, threading.TIMEOUT_MAX)
        self._stuck: list[threading.Thread] = []
        self._lock = threading.Lock()

    def run(self, work: Callable[[], _T]) -> _T:
        """Return the result of `work`, or raise its exception. Raises TimeLimitError.

        An interrupted thread ends, closing its connection, as soon as it next runs Python code: at the next byte, or
        at its client's own timeout. A silent server and a client with no timeout leave it stuck, so those are counted.
        """
        with self._lock:
            self._stuck = [thread for thread in self._stuck if thread.is_alive()]
            if len(self._stuck) >= MAX_STUCK_CALLS:
                raise TimeLimitError(f"{len(self._stuck)} earlier calls are still stuck, so this one was not made")
        call = _Call(work)
        call.thread.start()
        with forks.allowed():
            wait([call.outcome], self._seconds)
            while not call.outcome.done() and is_importing(call.thread):
                wait([call.outcome], _IMPORT_POLL_SECONDS)
        if not call.interrupt():
            return call.outcome.result()
        with self._lock:
            self._stuck.append(call.thread)
        raise TimeLimitError(f"there was no whole reply after {self._seconds:g} seconds")


class _Call(Generic[_T]):
    """One call and its thread. It keeps the caller's context, which carries LangChain's callbacks."""

    def __init__(self, work: Callable[[], _T]) -> None:
        context = contextvars.copy_context()
        self.outcome: Future[_T] = Future()
        self.thread = background("model call", lambda: context.run(self._run, work))
        self._finishing = threading.Lock()

    def interrupt(self) -> bool:
        """Raise SystemExit in the thread, which no client retries. Return False if the call has already ended."""
        with self._finishing:
            if self.outcome.done():
                return False
            if self.thread.is_alive():
                thread_id = ctypes.c_ulong(self.thread.ident or 0)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread_id, ctypes.py_object(SystemExit))
            return True

    def _run(self, work: Callable[[], _T]) -> None:
        with suppress(SystemExit):
            try:
                result = work()
            except Exception as error:  # noqa: BLE001 - the waiting thread raises it.
                with self._finishing:
                    self.outcome.set_exception(error)
            else:
                with self._finishing:
                    self.outcome.set_result(result)
