"""Extraction for a process that ends before its conversations fall due, such as a script.

It extracts them as it exits. Whatever that leaves, the next process extracts before it first recalls for the user.
Both waits are bounded.
"""

import atexit
import concurrent.futures.thread  # noqa: F401 - its exit hook must be registered before ours, in order to run after it.
import logging
import sys
import threading
import time
from contextlib import suppress
from functools import cache

from qcdoc_mem import forks
from qcdoc_mem.errors import QcdocMemError
from qcdoc_mem.extraction.flush import Flusher
from qcdoc_mem.extraction.worker import Worker
from qcdoc_mem.providers.deadline import Deadline
from qcdoc_mem.storage.port import Store

logger = logging.getLogger("qcdoc_mem")

EXIT_SECONDS = 10
CATCH_UP_SECONDS = 10
_YOUNG_FOR_SECONDS = 60

_open: set["ShortRuns"] = set()
forks.in_every_child(_open.clear)


class ShortRuns:
    """Every method may be called from any thread."""

    def __init__(self, store: Store, worker: Worker, flusher: Flusher, opened_at: float) -> None:
        self._store = store
        self._worker = worker
        self._flusher = flusher
        self._opened_at = opened_at
        self._young = Deadline(_YOUNG_FOR_SECONDS)
        self._waiting_ends: Deadline | None = None
        self._caught_up: set[str] = set()

    def start(self) -> None:
        """Extract this process's conversations when it exits, unless `close` is called first."""
        _register_exit_hook()
        _open.add(self)

    def close(self) -> None:
        """Leave what is queued to another process."""
        _open.discard(self)

    def catch_up(self, user_id: str) -> None:
        """Wait for the conversations that an earlier process left queued for a user. This never raises.

        All users share one short period of waiting, so a server that restarts with a backlog is not slowed for long.
        """
        if user_id in self._caught_up or self._young.passed:
            return
        if self._waiting_ends and self._waiting_ends.passed:
            return
        with suppress(QcdocMemError):  # The read that follows reports a store that cannot be used.
            if left := self._left_by_others(user_id):
                self._waiting_ends = self._waiting_ends or Deadline(CATCH_UP_SECONDS)
                self._flusher.expect(user_id)
                self._flusher.drain({user_id: left}, self._waiting_ends.seconds_left)
        self._caught_up.add(user_id)

    def finish(self, seconds: float) -> bool:
        """Extract what this process has queued, and return whether that ended in time.

        Users who have been flushed since are left out, because the program has already chosen how long to wait.
        """
        deadline = Deadline(seconds)
        wanted = {}
        for user_id in self._flusher.expected():
            if deadline.passed:
                return False
            with suppress(QcdocMemError):
                if entry_ids := self._worker.due_soon(user_id):
                    wanted[user_id] = entry_ids
        return not wanted or self._flusher.drain(wanted, deadline.seconds_left)

    def _left_by_others(self, user_id: str) -> set[str]:
        """An entry that is dated in the future is an earlier process's too, from before the clock stepped back."""
        entries = self._store.inbox(user_id)
        now = time.time()
        earlier = {entry.id for entry in entries if not self._opened_at <= entry.received_at <= now}
        return earlier & self._worker.due_soon(user_id) if earlier else set()


@cache
def _register_exit_hook() -> None:
    """By the time that `atexit` runs, thread pools refuse work, and newer Pythons refuse to start a thread.

    The hook that `threading` keeps for the standard library's own pools runs before that. It has no public name.
    """
    register = getattr(threading, "_register_atexit", atexit.register)
    with suppress(RuntimeError):  # The interpreter is already exiting.
        register(_finish_all)


def _finish_all() -> None:
    if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        return  # Somebody stopped the program, and wants it to end now.
    deadline = Deadline(EXIT_SECONDS)
    for each in list(_open):
        try:
            finished = each.finish(deadline.seconds_left)
        except (QcdocMemError, RuntimeError):  # Python 3.12.0 to 3.12.2 start no thread even this early in the exit.
            finished = False
        except KeyboardInterrupt:
            return
        if not finished:
            logger.warning("Some conversations were not extracted before exit. They stay queued for the next process.")
