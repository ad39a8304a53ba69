"""Surviving `os.fork`, which copies a process's locks and connections into the child, but none of its other threads."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Generic, TypeVar

from qcdoc_mem.threads import NAME_PREFIX, is_importing

_LONGEST_DELAY_SECONDS = 10
_POLL_SECONDS = 0.01
_T = TypeVar("_T")

_inherited: list[object] = []
"""What a child got from its parent. It is never dropped, since finalizers would close what the parent still uses."""
_busy_threads: set[int] = set()
_forking_threads: set[int] = set()


def in_every_child(reset: Callable[[], object]) -> None:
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

    def if_built(self) -> _T | None:
        """Return this process's value, or None in a child that has not used it."""
        return self._value if self._pid == os.getpid() else None


@contextmanager
def delayed() -> Iterator[None]:
    """Make a fork by another thread wait for this block.

    Background work uses it, because it takes locks that we cannot replace in a child: Python's, and other libraries'.
    """
    _mark_busy()
    try:
        yield
    finally:
        _busy_threads.discard(threading.get_ident())


@contextmanager
def allowed() -> Iterator[None]:
    """Let a fork go ahead during a long wait, even inside a `delayed` block."""
    was_busy = threading.get_ident() in _busy_threads
    _busy_threads.discard(threading.get_ident())
    try:
        yield
    finally:
        if was_busy:
            _mark_busy()


@cache
def coordinate() -> None:
    """From now on, have each fork wait until our background threads are at a safe point.

    Python runs the hook that was registered last first. Call this after importing the libraries that background work
    uses, because their own hooks take locks which that work needs in order to finish.
    """
    if sys.platform != "win32":
        os.register_at_fork(before=_before_fork, after_in_parent=_after_in_parent, after_in_child=_after_in_child)


def _mark_busy() -> None:
    """Each side sets its own mark before it reads the other's, so a fork and new work never both go ahead."""
    own = threading.get_ident()
    _busy_threads.add(own)
    while _forking_threads - {own}:
        _busy_threads.discard(own)
        time.sleep(_POLL_SECONDS)
        _busy_threads.add(own)


def _before_fork() -> None:
    _forking_threads.add(threading.get_ident())
    deadline = time.monotonic() + _LONGEST_DELAY_SECONDS
    while _another_thread_is_busy() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)


def _another_thread_is_busy() -> bool:
    """A module that was half imported at the fork could never be imported by the child."""
    for thread in threading.enumerate():
        is_ours = thread.name.startswith(NAME_PREFIX) and thread is not threading.current_thread()
        if is_ours and (thread.ident in _busy_threads or is_importing(thread)):
            return True
    return False


def _after_in_parent() -> None:
    _forking_threads.discard(threading.get_ident())


def _after_in_child() -> None:
    _forking_threads.clear()
    _busy_threads.clear()
