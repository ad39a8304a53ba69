"""Extraction for a process that ends before its conversations fall due, such as a script.

It extracts them as it exits. Whatever that leaves, the next process extracts before it first reads for the user.
Both waits are bounded. A call that is abandoned counts as a failed try, so that later runs do not each pay for it.
"""

import atexit
import concurrent.futures.thread  # noqa: F401 - its exit hook must be registered before ours, in order to run after it.
import logging
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from qcdoc_mem.concurrency import forks
from qcdoc_mem.concurrency.deadline import Deadline
from qcdoc_mem.concurrency.threads import background_thread, is_on_background_thread
from qcdoc_mem.errors import QcdocMemError
from qcdoc_mem.extraction.flush import Flusher
from qcdoc_mem.extraction.job import make_receipt
from qcdoc_mem.extraction.token_budget import TokenBudget
from qcdoc_mem.extraction.worker import RunningBatch, Worker
from qcdoc_mem.models.queue_schedule import QueueEntry, retry_delay_seconds
from qcdoc_mem.results.facts import make_usage
from qcdoc_mem.storage.port import ClaimLostError, DamagedEntryError, Store

logger = logging.getLogger("qcdoc_mem")

EXIT_SECONDS = 20
CATCH_UP_SECONDS = 10
_YOUNG_FOR_SECONDS = 60
_RECORDING_SECONDS = 1
_ABANDONED = "the process ended before the model had answered; call flush, or run `qcdoc-mem flush`, to wait for it"

_open: set["ShortRuns"] = set()
forks.call_after_fork(_open.clear)


class ShortRuns:
    """Every method may be called from any thread."""

    def __init__(self, store: Store, worker: Worker, flusher: Flusher, meter: TokenBudget, opened_at: float) -> None:
        self._store = store
        self._worker = worker
        self._flusher = flusher
        self._meter = meter
        self._opened_at = opened_at
        self._young = Deadline(_YOUNG_FOR_SECONDS)
        self._waits: list[float] = []
        """How many seconds each read has waited."""
        self._exit_gave_up = False
        self._caught_up: set[str] = set()

    def start(self) -> None:
        """Extract this process's conversations when it exits, unless `close` is called first."""
        _register_exit_hook()
        _open.add(self)

    def close(self) -> None:
        """Leave what is queued to another process."""
        if self in _open:
            _open.discard(self)
            self._record_unfinished()
            if self._exit_gave_up and self._flusher.users_with_queued_work():
                logger.warning("Exit could not wait any longer. Conversations left stay queued for the next process.")

    def catch_up(self, user_id: str) -> None:
        """Wait for the conversations that an earlier process left queued for a user. This never raises.

        All users share one allowance of waiting, so a server that restarts with a backlog is not slowed for long.
        """
        if user_id in self._caught_up or self._young.has_passed or is_on_background_thread():
            return
        seconds_left = CATCH_UP_SECONDS - sum(self._waits)
        if seconds_left <= 0:
            return
        with suppress(QcdocMemError):  # The read that follows reports a store that cannot be used.
            entries = self._store.inbox(user_id)
            left = [entry for entry in entries if not self._is_own(entry) and not entry.wait_timed_out]
            if entry_ids := self._due_soon(user_id, left):
                started = time.monotonic()
                self._drain({user_id: entry_ids}, seconds_left, CATCH_UP_SECONDS)
                self._waits.append(time.monotonic() - started)
        self._caught_up.add(user_id)

    def finish(self, seconds: float) -> None:
        """Extract what this process has queued. A call that runs late goes on until `close`."""
        try:
            self._exit_gave_up = not self._extract_own(seconds)
        except (QcdocMemError, RuntimeError):  # Python 3.12.0 to 3.12.2 start no thread even this early in the exit.
            self._exit_gave_up = True

    def _extract_own(self, seconds: float) -> bool:
        """Extract what this process has queued, and return whether that ended in time.

        Users who have been flushed since are left out, because the program has already chosen how long to wait.
        """
        deadline = Deadline(seconds)
        wanted = {}
        for user_id in self._flusher.users_with_queued_work():
            if deadline.has_passed:
                return False
            with suppress(QcdocMemError):
                own = [entry for entry in self._store.inbox(user_id) if self._is_own(entry)]
                if entry_ids := self._due_soon(user_id, own):
                    wanted[user_id] = entry_ids
        return not wanted or self._drain(wanted, deadline.seconds_left, EXIT_SECONDS)

    def _record_unfinished(self) -> None:
        """Record a failed try for each extraction that is being abandoned. A slow store is not waited for."""
        deadline = Deadline(_RECORDING_SECONDS)
        for user_id, run in self._worker.running_batches().items():
            is_calling = run.thread in self._meter.chat.waiting_threads
            if is_calling or run.outlasted_a_wait:
                record = partial(self._record, user_id, run, is_calling=is_calling)
                thread = background_thread("recording", record)
                try:
                    thread.start()
                except RuntimeError:  # Newer Pythons start no thread this late in the exit.
                    record()
                else:
                    thread.join(deadline.seconds_left)

    def _record(self, user_id: str, run: RunningBatch, *, is_calling: bool) -> None:
        first = run.entries[0]
        waited = run.outlasted_a_wait
        attempts = first.attempts + 1
        # A first call that was merely cut off says nothing about the model, so the next process may try at once.
        delay = retry_delay_seconds(attempts) if waited or first.attempts else 0
        first = replace(
            first, wait_timed_out=first.wait_timed_out or waited, resume_count=first.resume_count + first.parked
        )
        with suppress(QcdocMemError, ClaimLostError, DamagedEntryError):
            claim = self._store.claim(user_id, run.lease, (first, *run.entries[1:]))
            receipt = make_receipt(claim.submission, self._worker.extractor, make_usage(), error=_ABANDONED)
            self._store.requeue(claim, [claim.turns], attempts=attempts, retry_at=time.time() + delay, receipt=receipt)
            if is_calling:
                self._meter.count_abandoned_call()

    def _drain(self, entry_ids: dict[str, set[str]], seconds: float, allowance_seconds: float) -> bool:
        """Wait for these entries. If that fails, blame only an extraction that had most of the allowance to itself."""
        if self._flusher.drain(entry_ids, seconds):
            return True
        for user_id, run in self._worker.running_batches().items():
            started_at = self._meter.chat.waiting_threads.get(run.thread, run.started_at)
            if user_id in entry_ids and started_at and time.monotonic() - started_at > allowance_seconds / 2:
                run.outlasted_a_wait = True
        return False

    def _is_own(self, entry: QueueEntry) -> bool:
        """An entry that is dated in the future is an earlier process's, from before the clock stepped back."""
        return self._opened_at <= entry.received_at <= time.time()

    def _due_soon(self, user_id: str, entries: list[QueueEntry]) -> set[str]:
        if not entries:
            return set()
        return {entry.id for entry in entries} & self._worker.due_soon(user_id)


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
        _open.clear()  # Somebody stopped the program, and wants it to end now.
    deadline = Deadline(EXIT_SECONDS)
    try:
        for each in list(_open):
            each.finish(deadline.seconds_left)
    except KeyboardInterrupt:
        _open.clear()
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing and multiprocessing.parent_process():  # Such a child may end without running `atexit` hooks.
        _close_all()


@atexit.register
def _close_all() -> None:
    """Give up on running calls only now, since the host's threads and exit hooks may still have waited for them."""
    for each in list(_open):
        each.close()
    if not isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        forks.wait_for_imports_at_exit()
