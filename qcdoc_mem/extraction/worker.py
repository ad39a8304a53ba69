"""The background worker, which starts a thread for a user's queued work when it falls due or a flush asks for it.

`batch_scheduler.py` says what is due, and `batch_runner.py` is what each thread does.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from typing import Literal

from qcdoc_mem.concurrency.deadline import Deadline
from qcdoc_mem.concurrency.threads import background_thread
from qcdoc_mem.errors import BackendError
from qcdoc_mem.extraction.batch_runner import BatchRunner, submission_of_user
from qcdoc_mem.extraction.batch_scheduler import POLL_SECONDS, BatchScheduler
from qcdoc_mem.extraction.outage import ModelProbe
from qcdoc_mem.extraction.token_budget import TokenBudget
from qcdoc_mem.extraction.worker_state import RunningBatch, WorkerState
from qcdoc_mem.models.queue_schedule import QueueEntry
from qcdoc_mem.results import Receipt
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.port import Store
from qcdoc_mem.storage.protocols.queue import Claim
from qcdoc_mem.storage.scheduling import MODEL_QUEUE, RULES_QUEUE, QueueKind

logger = logging.getLogger("qcdoc_mem")

_MIN_POLL_SECONDS = 0.05
_CLOSE_SECONDS = 0.5
_FULL_SEARCH_SECONDS = 600
NEEDS_A_MODEL = (
    "a conversation was queued for a model, and none is named here; name one, "
    "or set `extractor: rules` to let the built-in rules read it"
)


class Worker:
    """Runs one thread for each user who is being extracted, up to a limit.

    The threads are daemons, and whatever they leave unfinished stays queued. The worker polls the queue itself, unless
    the store schedules it, in which case the store calls it as a `QueueConsumer`.
    """

    def __init__(
        self,
        store: Store,
        settings: BackendSettings,
        extractor: str,
        extract: Callable[[Claim], Receipt],
        token_budget: TokenBudget,
        on_receipt: Callable[[Receipt], object] | None,
    ) -> None:
        self._store = store
        self._settings = settings
        self._token_budget = token_budget
        self._on_receipt = on_receipt
        self.extractor = extractor
        self.queues = _choose_queues(extractor, settings)
        self.state = WorkerState()
        probe = ModelProbe(token_budget)
        self.scheduler = BatchScheduler(store, settings, self.queues, self.state, token_budget, probe)
        self._runner = BatchRunner(store, extractor, self.state, self.scheduler, probe, extract, self.notify_receipt)
        self._is_started = False
        self._poller: threading.Thread | None = None
        self._wake_poller = threading.Event()

    def start(self) -> None:
        """Begin running work when it falls due, whichever process queued it."""
        with self.state.changed:
            if self._is_started:
                return
            self._is_started = True
            if self.state.is_closed:
                return
            is_scheduled_by_store = self._store.register_consumer(self)
            if not is_scheduled_by_store:
                self._poller = background_thread("queue", self._poll)
                self._poller.start()

    def close(self, record_unfinished: Callable[[], None]) -> None:
        """Stop promptly. A model call in progress is abandoned, and its batch stays queued."""
        with self.state.changed:
            self.state.is_closed = True
            running_batches = list(self.state.running_by_user.values())
            self.state.changed.notify_all()
        self._wake_poller.set()
        deadline = time.monotonic() + _CLOSE_SECONDS
        batch_threads = [running.thread for running in running_batches]
        for thread in (self._poller, *batch_threads):
            if thread and thread is not threading.current_thread():
                thread.join(max(0.0, deadline - time.monotonic()))
        record_unfinished()  # This needs the leases, so they are released only afterwards.
        for running in running_batches:
            running.lease.release()

    def dispatch(self, user_id: str) -> threading.Thread | None:
        """Start a thread for the user's next batch and return it, or return None if something stands in the way."""
        try:
            return self._start_thread(user_id)
        except BackendError as error:  # One user's broken lock file must not hold up the others.
            self._runner.record_stall(submission_of_user(user_id), str(error), may_cost_tokens=False)
            return None

    def notify_receipt(self, receipt: Receipt) -> None:
        """Give a receipt to the host's hook."""
        try:
            if self._on_receipt:
                self._on_receipt(receipt)
        except Exception as error:  # noqa: BLE001 - a failing observer must not stop extraction.
            logger.warning("The on_receipt hook raised %s.", type(error).__name__)

    # Reporting

    def lacks_a_model(self, entries: Sequence[QueueEntry]) -> bool:
        """Tell whether some of these entries wait for a model, which neither this process nor a running worker has."""
        if self.extractor == "none" or all(entry.for_model in self.queues for entry in entries):
            return False
        return MODEL_QUEUE not in self._store.consumed_queues()

    def problems(self, user_id: str | None) -> list[str]:
        """Describe the failures that the store could not record, for one user or for all."""
        with self.state.changed:
            stalls_by_user = dict(self.state.stalls_by_user)
        descriptions = []
        for stalled_user_id, stall in stalls_by_user.items():
            if user_id is None or user_id == stalled_user_id:
                descriptions.append(f"extraction for {stalled_user_id!r} failed: {stall.error}")
        return descriptions

    # The QueueConsumer protocol, for a store that schedules its own queue

    def readiness(self) -> Literal["ready", "paused", "broken"]:
        """Tell the store whether to give this process work.

        A pause of this process's own must leave the work to others. The token limit is shared, so it does not count.
        """
        pause = self._token_budget.current_pause()
        if not pause or pause.cause == "limit":
            return "ready"
        return "paused" if pause.cause == "rate" else "broken"

    def run_next_batch(self, user_id: str) -> dict[QueueKind, float]:
        """Run the user's next batch if it is due, and return the Unix time at which to check each queue again."""
        could_not_start = False
        batch = self.scheduler.find_startable_batch(user_id)
        if batch:
            if batch.expedited and self.readiness() == "ready":
                self._token_budget.resume()
            thread = self.dispatch(user_id)
            if thread:
                thread.join()
            else:
                could_not_start = True
        return self.scheduler.find_next_check_times(user_id, could_not_start=could_not_start)

    # Polling, for any other store

    def _poll(self) -> None:
        next_full_search = Deadline(0)
        while not self.state.is_closed:
            self._wake_poller.clear()
            try:
                if next_full_search.has_passed:
                    next_full_search = Deadline(_FULL_SEARCH_SECONDS)
                    self._store.inboxes(None)  # This also finds work that `queued_users` has lost track of.
                self._dispatch_due_batches()
            except Exception as error:  # noqa: BLE001 - polling must outlive any one failure.
                logger.warning("Could not look at the queue (%s).", type(error).__name__)
            self._wake_poller.wait(min(POLL_SECONDS, max(_MIN_POLL_SECONDS, self._settings.debounce_seconds)))

    def _dispatch_due_batches(self) -> None:
        """Start what is due. New work goes first, so that a backlog from an outage delays no current conversation."""
        due_batches = {}
        for user_id in self._store.queued_users():
            batch = self.scheduler.find_startable_batch(user_id)
            if batch:
                due_batches[user_id] = batch

        def priority(user_id: str) -> tuple[bool, float, str]:
            return due_batches[user_id].parked, due_batches[user_id].due_at, user_id

        for user_id in sorted(due_batches, key=priority):
            self.dispatch(user_id)

    # One thread

    def _start_thread(self, user_id: str) -> threading.Thread | None:
        state = self.state
        with state.changed:
            is_full = len(state.running_by_user) >= self._settings.max_concurrent_extractions
            if state.is_closed or user_id in state.running_by_user or is_full or self._token_budget.current_pause():
                return None
            lease = self._store.try_lease(user_id)
            if not lease:
                return None
            running = RunningBatch(lease, background_thread("extraction", lambda: self._run_thread(user_id, running)))
            try:
                running.thread.start()
            except RuntimeError:  # The process can start no more threads.
                lease.release()
                raise
            state.running_by_user[user_id] = running
            return running.thread

    def _run_thread(self, user_id: str, running: RunningBatch) -> None:
        """Extract one batch only, so that a user with many takes turns with the others."""
        try:
            self._runner.run(user_id, running)
        finally:
            running.lease.release()
            with self.state.changed:
                del self.state.running_by_user[user_id]
                self.state.changed.notify_all()
            self._wake_poller.set()


def _choose_queues(extractor: str, settings: BackendSettings) -> frozenset[QueueKind]:
    """Return the queues that this process takes work from.

    Work that was queued for a model never falls to the rules, unless the settings ask for the rules by name.
    """
    if extractor == "none":
        return frozenset()
    if extractor == "model" or settings.extractor == "rules":
        return frozenset({RULES_QUEUE, MODEL_QUEUE})
    return frozenset({RULES_QUEUE})
