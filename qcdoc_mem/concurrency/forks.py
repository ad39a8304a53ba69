"""Surviving `os.fork`, which copies a process's locks and connections into the child, but none of its other threads."""

import concurrent.futures.thread  # noqa: F401 - see the end of this module.
import logging  # noqa: F401 - see the end of this module.
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Generic, TypeVar

from qcdoc_mem.concurrency.threads import is_on_background_thread

_LONGEST_DELAY_SECONDS = 10
_EXIT_DELAY_SECONDS = 3
_POLL_SECONDS = 0.001
_T = TypeVar("_T")

_inherited: list[object] = []
"""What a child got from its parent. It is never dropped, since finalizers would close what the parent still uses."""
_loading = threading.RLock()
_exit_is_waiting = False
_busy_threads: list[int] = []
"""The threads that are inside `delayed`, each as often as it has entered."""
_forking_threads: set[int] = set()


def call_after_fork(reset: Callable[[], object]) -> None:
    """Have a function called in the child after each fork."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=reset)


class ForkSafeLock:
    """A lock that is free in a forked child, even if another thread of the parent held it."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.Lock] = {}

    def __enter__(self) -> None:
        self._locks.setdefault(os.getpid(), threading.Lock()).acquire()

    def __exit__(self, *_: object) -> None:
        self._locks[os.getpid()].release()


class PerProcess(Generic[_T]):
    """A value that is built at once, and built again by its first use in a forked child."""

    def __init__(self, build: Callable[[], _T]) -> None:
        self._build = build
        self._building = ForkSafeLock()
        self._value = build()
        self._pid = os.getpid()

    def get(self) -> _T:
        """Return this process's value."""
        if self._pid != os.getpid():
            with self._building:
                if self._pid != os.getpid():
                    value = self._build()
                    _inherited.append(self._value)
                    self._value = value
                    self._pid = os.getpid()
        return self._value

    def get_if_built(self) -> _T | None:
        """Return this process's value, or None in a child that has not used it."""
        return self._value if self._pid == os.getpid() else None


@contextmanager
def importing() -> Iterator[None]:
    """Hold the lock that a fork waits for. Background work holds it to import, and never to wait for anything else.

    A module that was half imported at the fork could never be imported by the child.
    """
    with _loading:
        yield
        must_rest = _exit_is_waiting and is_on_background_thread()
    if must_rest:
        time.sleep(_EXIT_DELAY_SECONDS)  # The process ends meanwhile, unless a later exit hook needs this thread.


@contextmanager
def postponed() -> Iterator[None]:
    """Make a fork wait until the block ends. Any number of threads may be inside at once.

    It is for native code that has process-wide locks, such as SQLite's allocator: a child that inherits one while it is
    held hangs. A finalizer may enter at any moment, even in the middle of this function, so it takes no lock itself.
    """
    thread = threading.get_ident()
    may_go_ahead = thread in _busy_threads or thread in _forking_threads
    give_up_at = time.monotonic() + _LONGEST_DELAY_SECONDS
    # Each side announces itself before it looks for the other, so they cannot both miss each other.
    _busy_threads.append(thread)
    while _forking_threads and not may_go_ahead and time.monotonic() < give_up_at:
        _busy_threads.remove(thread)
        time.sleep(_POLL_SECONDS)
        _busy_threads.append(thread)
    try:
        yield
    finally:
        _busy_threads.remove(thread)


def wait_for_imports_at_exit() -> None:
    """Wait briefly for background work that is loading, which then rests.

    Loading runs much native code, such as pydantic's, and a thread that is in it as the interpreter ends can crash.
    """
    global _exit_is_waiting
    _exit_is_waiting = True
    if _loading.acquire(timeout=_EXIT_DELAY_SECONDS):
        _loading.release()
    _exit_is_waiting = False


def _before_fork() -> None:
    thread = threading.get_ident()
    give_up_at = time.monotonic() + _LONGEST_DELAY_SECONDS
    _loading.acquire(timeout=_LONGEST_DELAY_SECONDS)
    _forking_threads.add(thread)
    while set(_busy_threads) - {thread} and time.monotonic() < give_up_at:
        time.sleep(_POLL_SECONDS)


def _after_in_parent() -> None:
    _forking_threads.discard(threading.get_ident())
    with suppress(RuntimeError):  # The fork went ahead without the lock.
        _loading.release()


def _after_in_child() -> None:
    global _loading
    _loading = threading.RLock()
    _busy_threads[:] = [thread for thread in _busy_threads if thread == threading.get_ident()]
    _forking_threads.clear()
    if sys.version_info < (3, 12):
        _free_cached_properties()


def _free_cached_properties() -> None:
    """In Python 3.11 all instances share one lock for each cached property, and a lost thread may have held it."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("qcdoc_mem.")]
    for module in modules:
        classes = [value for value in vars(module).values() if isinstance(value, type)]
        for owner in classes:
            for attribute in vars(owner).values():
                if isinstance(attribute, cached_property):
                    vars(attribute)["lock"] = threading.RLock()


# Python runs the hook that was registered last first. The hooks of `logging` and `concurrent.futures` take locks that
# an import may need in order to finish, so those modules are imported before this one is registered.
if sys.platform != "win32":
    os.register_at_fork(before=_before_fork, after_in_parent=_after_in_parent, after_in_child=_after_in_child)
