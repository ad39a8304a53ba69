"""Running work on background threads, and keeping blocking work off an event loop's thread."""

import contextvars
import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

NAME_PREFIX = "qcdoc-mem "
"""What the name of each of our background threads starts with."""
_T = TypeVar("_T")


def background_thread(name: str, work: Callable[[], object]) -> threading.Thread:
    """Return a daemon thread for `work`, which the caller must start.

    It runs in an empty context, so it inherits nothing of the caller's run, such as streams, callbacks or identity.
    """
    return threading.Thread(target=contextvars.Context().run, args=(work,), name=NAME_PREFIX + name, daemon=True)


def run_into_future(future: "Future[_T]", work: Callable[[], _T]) -> None:
    """Run `work`, and give `future` its result or its exception. If the future was cancelled, do nothing."""
    if not future.set_running_or_notify_cancel():
        return
    try:
        future.set_result(work())
    except Exception as error:  # noqa: BLE001 - whoever waits for the future raises it.
        future.set_exception(error)


def is_on_background_thread() -> bool:
    """Tell whether the caller is running on one of our background threads, as a host's hook may be."""
    return threading.current_thread().name.startswith(NAME_PREFIX)


def is_on_event_loop() -> bool:
    """Tell whether the caller is running on an event loop, as a graph factory does under LangGraph's server."""
    # If asyncio was never imported there is no loop, and importing it here would slow every command.
    asyncio = sys.modules.get("asyncio")
    if asyncio is None:
        return False
    try:
        asyncio.get_running_loop()
    except (RuntimeError, AttributeError):  # It is AttributeError while another thread is still importing asyncio.
        return False
    return True


def run_off_event_loop(work: Callable[[], _T]) -> _T:
    """Run `work` and return its result. If this thread has an event loop, it waits while another thread runs `work`."""
    if not is_on_event_loop():
        return work()
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(max_workers=1, thread_name_prefix="qcdoc-mem-opening")
    try:
        return pool.submit(work).result()
    finally:
        pool.shutdown(wait=False)
