"""Starting background work."""

import contextvars
import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

NAME_PREFIX = "qcdoc-mem "
_T = TypeVar("_T")


def background_thread(name: str, work: Callable[[], object]) -> threading.Thread:
    """Return a daemon thread, not yet started.

    It runs in an empty context, so that nothing of the caller's run (streams, callbacks, identity) comes along.
    """
    return threading.Thread(target=contextvars.Context().run, args=(work,), name=NAME_PREFIX + name, daemon=True)


def run_into_future(outcome: "Future[_T]", work: Callable[[], _T]) -> None:
    """Run `work` unless the future was cancelled, and give the future its result or its exception."""
    if outcome.set_running_or_notify_cancel():
        try:
            outcome.set_result(work())
        except Exception as error:  # noqa: BLE001 - whoever waits for the future raises it.
            outcome.set_exception(error)


def is_on_background_thread() -> bool:
    """Tell whether the caller is on one of our own threads, as a host's hook may be."""
    return threading.current_thread().name.startswith(NAME_PREFIX)


def is_on_event_loop() -> bool:
    """Tell whether the caller runs on an event loop, as a graph factory does under LangGraph's server."""
    asyncio = sys.modules.get("asyncio")  # Importing it would slow every command.
    if asyncio is None:
        return False
    try:
        asyncio.get_running_loop()
    except (RuntimeError, AttributeError):  # The second if another thread is still importing it.
        return False
    return True


def run_off_event_loop(work: Callable[[], _T]) -> _T:
    """Return the result of `work`, which runs on another thread if this one has an event loop."""
    if not is_on_event_loop():
        return work()
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(1, "qcdoc-mem-opening")
    try:
        return pool.submit(work).result()
    finally:
        pool.shutdown(wait=False)
