"""Extraction for a process that ends before its conversations fall due, such as a script.

The process extracts them as it exits. Whatever that leaves, the next process extracts before it first reads for the
user. Both waits are bounded. An abandoned call counts as a failed try, so that later runs do not each pay for it.
"""

import atexit
import concurrent.futures.thread  # noqa: F401 - its exit hook must be registered before ours, in order to run after it.
import logging
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from qcdoc_mem.concurrency import forks
from qcdoc_mem.concurrency.deadline import Deadline
from qcdoc_mem.concurrency.threads import background_thread, is_on_background_thread
from qcdoc_mem.errors import QcdocMemError
from qcdoc_mem.extraction.flush import Flusher
from qcdoc_mem.extraction.receipts import make_receipt
from qcdoc_mem.extraction.token_budget import TokenBudget
from qcdoc_mem.extraction.worker import Worker
from qcdoc_mem.extraction.worker_state import RunningBatch
from qcdoc_mem.models.queue_schedule import QueueEntry, retry_delay_seconds
from qcdoc_mem.results.facts import make_usage
from qcdoc_mem.storage.port import Store
from qcdoc_mem.storage.protocols.queue import ClaimLostError, DamagedEntryError

logger = logging.getLogger("qcdoc_mem")

EXIT_SECONDS = 20
"""How long a process waits for extraction as it exits."""
CATCH_UP_SECONDS = 10
"""How long a process's first reads wait, in all, for what an earlier process left."""
_CATCH_UP_PERIOD_SECONDS = 60
"""Reads catch up only for this long after the memory was opened."""
_RECORDING_SECONDS = 1
_ABANDONED = "the process ended before the model had answered; call flush, or run `qcdoc-mem flush`, to wait for it"

_open_instances: set["ShortRuns"] = set()
forks.call_after_fork(_open_instances.clear)


class ShortRuns:
    """The waits at exit and before first reads, for one open memory. Every method may be called from any thread."""

    def __init__(
        self, store: Store, worker: Worker, flusher: Flusher, token_budget: TokenBudget, opened_at: float
    ) -> None:
        self._store = store
        self._worker = worker
        self._flusher = flusher
        self._token_budget = token_budget
        self._opened_at = opened_at
        self._catch_up_period = Deadline(_CATCH_UP_PERIOD_SECONDS)
        self._waited_seconds: list[float] = []
        """How long each read has waited."""
        self._exit_gave_up = False
        self._caught_up_user_ids: set[str] = set()

    def start(self) -> None:
        """Arrange to extract this process's conversations when it exits, unless `close` is called first."""
        _register_exit_hook()
        _open_instances.add(self)

    def close(self) -> None:
        """Leave what is queued to another process, and record a failed try for what is being abandoned."""
        if self not in _open_instances:
            return
        _open_instances.discard(self)
        self._record_unfinished()
        if self._exit_gave_up and self._flusher.users_with_queued_work():
            logger.warning("Exit could not wait any longer. Conversations left stay queued for the next process.")

    def catch_up(self, user_id: str) -> None:
        """Wait for the conversations that an earlier process left queued for a user. This never raises.

        All users share one allowance of waiting, so a server that restarts with a backlog is not slowed for long.
        """
        if user_id in self._caught_up_user_ids or self._catch_up_period.has_passed or is_on_background_thread():
            return
        seconds_left = CATCH_UP_SECONDS - sum(self._waited_seconds)
        if seconds_left <= 0:
            return
        with suppress(QcdocMemError):  # The read that follows reports a store that cannot be used.
            inbox = self._store.inbox(user_id)
            earlier_entries = [entry for entry in inbox if not self._is_own(entry) and not entry.wait_timed_out]
            entry_ids = self._select_due_soon(user_id, earlier_entries)
            if entry_ids:
                started_at = time.monotonic()
                self._drain({user_id: entry_ids}, seconds_left, CATCH_UP_SECONDS)
                self._waited_seconds.append(time.monotonic() - started_at)
        self._caught_up_user_ids.add(user_id)

    def extract_at_exit(self, seconds: float) -> None:
        """Extract what this process has queued. A call that takes longer than `seconds` goes on until `close`."""
        try:
            self._exit_gave_up = not self._extract_own_entries(seconds)
        except (QcdocMemError, RuntimeError):  # Python 3.12.0 to 3.12.2 start no thread even this early in the exit.
            self._exit_gave_up = True

    def _extract_own_entries(self, seconds: float) -> bool:
        """Extract what this process has queued, and return whether that ended in time.

        Users who have been flushed since are left out, because the program has already chosen how long to wait.
        """
        deadline = Deadline(seconds)
        entry_ids_by_user = {}
        for user_id in self._flusher.users_with_queued_work():
            if deadline.has_passed:
                return False
            with suppress(QcdocMemError):
                own_entries = [entry for entry in self._store.inbox(user_id) if self._is_own(entry)]
                entry_ids = self._select_due_soon(user_id, own_entries)
                if entry_ids:
                    entry_ids_by_user[user_id] = entry_ids
        if not entry_ids_by_user:
            return True
        return self._drain(entry_ids_by_user, deadline.seconds_left, EXIT_SECONDS)

    def _record_unfinished(self) -> None:
        """Record a failed try for each extraction that is being abandoned. A slow store is not waited for."""
        deadline = Deadline(_RECORDING_SECONDS)
        for user_id, running in self._worker.state.running_batches().items():
            is_calling_model = running.thread in self._token_budget.chat.waiting_threads
            if is_calling_model or running.outlasted_a_wait:
                record = partial(self._record_failed_try, user_id, running, is_calling_model=is_calling_model)
                _run_until(deadline, record)

    def _record_failed_try(self, user_id: str, running: RunningBatch, *, is_calling_model: bool) -> None:
        entry = running.entries[0]
        timed_out = running.outlasted_a_wait
        attempts = entry.attempts + 1
        # A first call that was merely cut off says nothing about the model, so the next process may try at once.
        delay_seconds = retry_delay_seconds(attempts) if timed_out or entry.attempts else 0
        resume_count = entry.resume_count + 1 if entry.parked else entry.resume_count
        entry = replace(entry, wait_timed_out=entry.wait_timed_out or timed_out, resume_count=resume_count)
        with suppress(QcdocMemError, ClaimLostError, DamagedEntryError):
            claim = self._store.claim(user_id, running.lease, (entry, *running.entries[1:]))
            receipt = make_receipt(claim.submission, self._worker.extractor, make_usage(), error=_ABANDONED)
            retry_at = time.time() + delay_seconds
            self._store.requeue(claim, [claim.turns], attempts=attempts, retry_at=retry_at, receipt=receipt)
            if is_calling_model:
                self._token_budget.count_abandoned_call()

    def _drain(self, entry_ids: dict[str, set[str]], seconds: float, allowance_seconds: float) -> bool:
        """Wait for these entries, and return whether they ended in time.

        If not, an extraction is marked as too slow only if it had more than half of the whole allowance to itself.
        """
        if self._flusher.drain(entry_ids, seconds):
            return True
        for user_id, running in self._worker.state.running_batches().items():
            started_at = self._token_budget.chat.waiting_threads.get(running.thread, running.started_at)
            if user_id in entry_ids and started_at and time.monotonic() - started_at > allowance_seconds / 2:
                running.outlasted_a_wait = True
        return False

    def _is_own(self, entry: QueueEntry) -> bool:
        """Tell whether an entry was queued since this memory was opened.

        One that is dated in the future is an earlier process's, from before the clock stepped back.
        """
        return self._opened_at <= entry.received_at <= time.time()

    def _select_due_soon(self, user_id: str, entries: list[QueueEntry]) -> set[str]:
        if not entries:
            return set()
        return {entry.id for entry in entries} & self._worker.scheduler.find_entries_due_soon(user_id)


def _run_until(deadline: Deadline, function: Callable[[], None]) -> None:
    """Run a function on a thread, and wait for it until the deadline."""
    thread = background_thread("recording", function)
    try:
        thread.start()
    except RuntimeError:  # Newer Pythons start no thread this late in the exit.
        function()
    else:
        thread.join(deadline.seconds_left)


@cache
def _register_exit_hook() -> None:
    """Have `_finish_all` called early in the interpreter's exit.

    By the time that `atexit` runs, thread pools refuse work, and newer Pythons refuse to start a thread. The hook that
    `threading` keeps for the standard library's own pools runs before that. It has no public name.
    """
    register = getattr(threading, "_register_atexit", atexit.register)
    with suppress(RuntimeError):  # The interpreter is already exiting.
        register(_finish_all)


def _finish_all() -> None:
    """Extract what every open memory has queued, within one shared allowance."""
    if _was_interrupted():
        _open_instances.clear()  # Somebody stopped the program, and wants it to end now.
    deadline = Deadline(EXIT_SECONDS)
    try:
        for instance in list(_open_instances):
            instance.extract_at_exit(deadline.seconds_left)
    except KeyboardInterrupt:
        _open_instances.clear()
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing and multiprocessing.parent_process():  # Such a child may end without running `atexit` hooks.
        _close_all()


@atexit.register
def _close_all() -> None:
    """Give up on running calls. That comes last, since the host's threads and exit hooks may still wait for them."""
    for instance in list(_open_instances):
        instance.close()
    if not _was_interrupted():
        forks.wait_for_imports_at_exit()


def _was_interrupted() -> bool:
    return isinstance(getattr(sys, "last_value", None), KeyboardInterrupt)
