"""Choosing which of a user's queued batches runs next, and when to look again. Nothing here starts any work."""

import time

from qcdoc_mem.errors import QcdocMemError
from qcdoc_mem.extraction.outage import ModelProbe
from qcdoc_mem.extraction.token_budget import TokenBudget
from qcdoc_mem.extraction.worker_state import WorkerState
from qcdoc_mem.models.queue_schedule import Batch, QueueEntry, group_into_batches
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.port import Store
from qcdoc_mem.storage.scheduling import MODEL_QUEUE, RULES_QUEUE, QueueKind

POLL_SECONDS = 1.0
_MAX_POSTPONEMENT_SECONDS = 30.0


class BatchScheduler:
    """Reads a user's inbox and says what is due. It sees only the entries in this process's `queues`."""

    def __init__(
        self,
        store: Store,
        settings: BackendSettings,
        queues: frozenset[QueueKind],
        state: WorkerState,
        token_budget: TokenBudget,
        probe: ModelProbe,
    ) -> None:
        self._store = store
        self._settings = settings
        self._queues = queues
        self._state = state
        self._token_budget = token_budget
        self._probe = probe

    def find_next_batch(self, user_id: str) -> Batch | None:
        """Return the user's first batch that a flush waits for or that is due."""
        batches = self._read_batches(user_id)
        now = time.time()
        awaited_ids: set[str] = set()
        with self._state.changed:
            for flush in self._state.flushes:
                awaited_ids.update(flush.entry_ids.get(user_id, ()))
            if not batches:
                self._state.stalls_by_user.pop(user_id, None)
            stall = self._state.stalls_by_user.get(user_id)
            is_stalled = stall is not None and not stall.deadline.has_passed
        for batch in batches:
            if any(entry.id in awaited_ids for entry in batch.entries):
                return batch
            waits_for_the_model = batch.parked and not batch.expedited and self._probe.seconds_to_wait() > 0
            if batch.due_at <= now and not is_stalled and not waits_for_the_model:
                return batch
        return None

    def find_startable_batch(self, user_id: str) -> Batch | None:
        """Return the user's next batch, unless one of theirs is running or their inbox cannot be read."""
        if user_id in self._state.running_by_user:
            return None
        try:
            return self.find_next_batch(user_id)
        except QcdocMemError:  # One user's broken folder must not hold up the others.
            return None

    def find_entries_due_soon(self, user_id: str) -> set[str]:
        """Return the ids of the user's entries that are due, or that wait only for their thread to fall quiet."""
        now = time.time()
        entry_ids: set[str] = set()
        for batch in group_into_batches(self._read_entries(user_id), self._settings.max_batch_tokens, 0, now):
            if batch.due_at <= now + POLL_SECONDS:
                entry_ids.update(entry.id for entry in batch.entries)
        return entry_ids

    def find_next_check_times(self, user_id: str, *, could_not_start: bool) -> dict[QueueKind, float]:
        """Return the Unix time at which to look at the user's inbox again, for each queue that has work.

        What holds this process up may not hold up another, so work is never postponed for long on that account.
        """
        batches = self._read_batches(user_id)
        wait_seconds = self._seconds_held_up(user_id, could_not_start=could_not_start)
        now = time.time()
        check_times: dict[QueueKind, float] = {}
        for batch in batches:
            seconds = wait_seconds
            if batch.parked:
                seconds = max(seconds, self._probe.seconds_to_wait())
            check_at = max(batch.due_at, now + min(seconds, _MAX_POSTPONEMENT_SECONDS))
            queue = MODEL_QUEUE if any(entry.for_model for entry in batch.entries) else RULES_QUEUE
            check_times[queue] = min(check_times.get(queue, check_at), check_at)
        return check_times

    def _seconds_held_up(self, user_id: str, *, could_not_start: bool) -> float:
        """Return how long it will be until this process could run anything for the user."""
        pause = self._token_budget.current_pause()
        with self._state.changed:
            stall = self._state.stalls_by_user.get(user_id)
            is_busy = could_not_start or user_id in self._state.running_by_user
        seconds = POLL_SECONDS if is_busy else 0
        if pause and pause.cause == "limit":
            seconds = max(seconds, pause.deadline.seconds_left)
        if stall:
            seconds = max(seconds, stall.deadline.seconds_left)
        return seconds

    def _read_batches(self, user_id: str) -> list[Batch]:
        entries = self._read_entries(user_id)
        settings = self._settings
        return group_into_batches(entries, settings.max_batch_tokens, settings.debounce_seconds, time.time())

    def _read_entries(self, user_id: str) -> list[QueueEntry]:
        return [entry for entry in self._store.inbox(user_id) if entry.for_model in self._queues]
