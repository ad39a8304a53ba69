"""Keeping memory usable after `os.fork`, as under gunicorn's `--preload` or Celery's prefork pool.

A fork copies a process's locks and connections into the child, but none of its other threads. So a lock that one of
those threads held stays held for ever. This module has two defences:

- The child builds things again: `PerProcess`, `ForkSafeLock` and `call_after_fork`.
- Where that cannot be done, the fork waits until other threads are out of the way: `importing` and `postponed`.
"""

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
"""How long a fork waits for other threads, or they wait for it, before going ahead anyway."""
_EXIT_DELAY_SECONDS = 3
_POLL_SECONDS = 0.001
_T = TypeVar("_T")

_inherited_values: list[object] = []
"""What a child got from its parent. They are kept for ever, since finalizers would close what the parent still uses."""
_import_lock = threading.RLock()
_exit_is_waiting = False
_postponing_threads: list[int] = []
"""The ids of the threads that are inside `postponed`. A thread is listed once for each time that it has entered."""
_forking_threads: set[int] = set()


# Building things again in the child


def call_after_fork(reset: Callable[[], object]) -> None:
    """Have a function called in the child after each fork."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=reset)


class ForkSafeLock:
    """A lock that is free in a forked child, even if another thread of the parent held it."""

    def __init__(self) -> None:
        self._locks_by_pid: dict[int, threading.Lock] = {}

    def __enter__(self) -> None:
        self._locks_by_pid.setdefault(os.getpid(), threading.Lock()).acquire()

    def __exit__(self, *_: object) -> None:
        self._locks_by_pid[os.getpid()].release()


class PerProcess(Generic[_T]):
    """A value of which each process has its own. It is built at once, and again on its first use in a forked child."""

    def __init__(self, build: Callable[[], _T]) -> None:
        self._build = build
        self._build_lock = ForkSafeLock()
        self._value = build()
        self._owner_pid = os.getpid()

    def get(self) -> _T:
        """Return this process's value, building it first if this is a child that has not used it yet."""
        if self._owner_pid != os.getpid():
            with self._build_lock:
                if self._owner_pid != os.getpid():  # Another thread may have built it meanwhile.
                    value = self._build()
                    _inherited_values.append(self._value)
                    self._value = value
                    self._owner_pid = os.getpid()
        return self._value

    def get_if_built(self) -> _T | None:
        """Return this process's value, or None in a child that has not used it yet."""
        return self._value if self._owner_pid == os.getpid() else None


# Making a fork wait


@contextmanager
def importing() -> Iterator[None]:
    """Make a fork, or the process's exit, wait while the block imports modules. One thread at a time may be inside.

    A child could never import a module that was half imported at the fork. So background work does its imports inside
    this block, and must never wait for anything else there.
    """
    with _import_lock:
        yield
        must_pause = _exit_is_waiting and is_on_background_thread()
    if must_pause:
        time.sleep(_EXIT_DELAY_SECONDS)  # The process ends meanwhile, unless a later exit hook needs this thread.


@contextmanager
def postponed() -> Iterator[None]:
    """Make a fork wait until the block ends. Any number of threads may be inside at once.

    This is for native code that has process-wide locks, such as SQLite's allocator. A child that inherits such a lock
    while it is held will hang. A finalizer may enter at any moment, even in the middle of this function, so the
    function takes no lock itself.
    """
    thread_id = threading.get_ident()
    # A thread that is inside already, or that is itself forking, would be waiting for itself.
    must_not_wait = thread_id in _postponing_threads or thread_id in _forking_threads
    give_up_at = time.monotonic() + _LONGEST_DELAY_SECONDS
    # Both this and `_before_fork` list their own thread before they look for the other's, so one always sees the other.
    _postponing_threads.append(thread_id)
    while _forking_threads and not must_not_wait and time.monotonic() < give_up_at:
        _postponing_threads.remove(thread_id)
        time.sleep(_POLL_SECONDS)
        _postponing_threads.append(thread_id)
    try:
        yield
    finally:
        _postponing_threads.remove(thread_id)


def wait_for_imports_at_exit() -> None:
    """Wait briefly for a background thread that is inside `importing`. That thread then pauses instead of going on.

    Importing runs much native code, such as pydantic's, and a thread that is in it as the interpreter ends can crash.
    """
    global _exit_is_waiting
    _exit_is_waiting = True
    if _import_lock.acquire(timeout=_EXIT_DELAY_SECONDS):
        _import_lock.release()
    _exit_is_waiting = False


# The hooks that Python calls around each fork


def _before_fork() -> None:
    thread_id = threading.get_ident()
    give_up_at = time.monotonic() + _LONGEST_DELAY_SECONDS
    _import_lock.acquire(timeout=_LONGEST_DELAY_SECONDS)
    _forking_threads.add(thread_id)
    while set(_postponing_threads) - {thread_id} and time.monotonic() < give_up_at:
        time.sleep(_POLL_SECONDS)


def _after_fork_in_parent() -> None:
    _forking_threads.discard(threading.get_ident())
    with suppress(RuntimeError):  # The fork gave up waiting, and went ahead without the lock.
        _import_lock.release()


def _after_fork_in_child() -> None:
    global _import_lock
    _import_lock = threading.RLock()
    own_id = threading.get_ident()
    _postponing_threads[:] = [thread_id for thread_id in _postponing_threads if thread_id == own_id]
    _forking_threads.clear()
    if sys.version_info < (3, 12):
        _reset_cached_property_locks()


def _reset_cached_property_locks() -> None:
    """Give a new lock to every cached property of this package's classes.

    In Python 3.11 all instances share one lock for each cached property, and a thread of the parent may have held it.
    """
    for module_name, module in list(sys.modules.items()):
        if not module_name.startswith("qcdoc_mem."):
            continue
        classes = [value for value in vars(module).values() if isinstance(value, type)]
        for cls in classes:
            for attribute in vars(cls).values():
                if isinstance(attribute, cached_property):
                    vars(attribute)["lock"] = threading.RLock()


# Before a fork, Python runs the most recently registered hook first. The hooks of `logging` and `concurrent.futures`
# take locks that an import may need in order to finish, so ours must run before theirs. That is why this module imports
# them before it registers.
if sys.platform != "win32":
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child)
