"""Flushing: trying all queued work now, waiting for it in whichever process runs it, and saying why any is left."""

import threading
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from datetime import UTC, datetime
from functools import partial

from qcdoc_mem.extraction.batch_runner import submission_of_user
from qcdoc_mem.extraction.receipts import make_receipt
from qcdoc_mem.extraction.token_budget import TokenBudget
from qcdoc_mem.extraction.worker import NEEDS_A_MODEL, Worker
from qcdoc_mem.extraction.worker_state import FlushRequest
from qcdoc_mem.models.queue_schedule import QueueEntry
from qcdoc_mem.results import FlushResult, Receipt
from qcdoc_mem.results.facts import make_usage
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.port import Store
from qcdoc_mem.storage.scheduling import MODEL_QUEUE, RULES_QUEUE, QueueKind
from qcdoc_mem.text.times import parse_time

_POLL_SECONDS = 0.1
_MAX_PAUSE_TO_WAIT_SECONDS = 120
_MAX_REMEMBERED_USERS = 10_000

_Inboxes = Mapping[str, Sequence[QueueEntry]]


class Flusher:
    """Runs flushes on top of a worker. Every method may be called from any thread.

    A flush has this process's worker run what it can. The other queues are delegated: their entries are marked as
    expedited in the store, and the flush waits for another process's worker to run them.
    """

    def __init__(self, store: Store, settings: BackendSettings, worker: Worker, token_budget: TokenBudget) -> None:
        self._store = store
        self._settings = settings
        self._worker = worker
        self._token_budget = token_budget
        self._lock = threading.Lock()
        self._unflushed_since: dict[str, datetime] = {}
        """When this process first queued work for each user since their last flush, the oldest first."""

    def record_queued(self, user_id: str) -> None:
        """Call this before queueing, so that the user's next flush reports every receipt from now on."""
        with self._lock:
            self._unflushed_since.setdefault(user_id, datetime.now(UTC))
            if len(self._unflushed_since) > _MAX_REMEMBERED_USERS:
                oldest_user_id = next(iter(self._unflushed_since))
                del self._unflushed_since[oldest_user_id]

    def users_with_queued_work(self) -> list[str]:
        """Return the users for whom this process has queued work since their last flush."""
        with self._lock:
            return list(self._unflushed_since)

    def flush(self, user_id: str | None, timeout_seconds: float) -> FlushResult:
        """Try once everything that is queued for a user, or for all users, and wait for it until the time is up."""
        deadline = time.monotonic() + timeout_seconds
        started_at = datetime.now(UTC)
        self._token_budget.resume()
        delegated_queues = self._find_delegated_queues()
        served_queues = self._worker.queues | delegated_queues
        inboxes = self._read_inboxes(user_id)
        request = FlushRequest({})
        for owner_id, inbox in inboxes.items():
            request.entry_ids[owner_id] = {entry.id for entry in inbox if entry.for_model in served_queues}

        with self._worker.state.registering(request):
            report_since = self._take_report_times(user_id, inboxes, started_at)
            self._run_and_wait(request, delegated_queues, deadline)

        # The store also has the receipts of batches that ran before this flush, or in another process.
        receipts_by_id = {}
        for receipt in (*request.receipts, *self._store.receipts_for_users(report_since)):
            receipts_by_id[receipt["id"]] = receipt
        receipts = list(receipts_by_id.values())
        left_over = {owner_id: inbox for owner_id, inbox in self._store.inboxes(request.entry_ids).items() if inbox}
        is_delegated = bool(delegated_queues and self._find_delegated_queues())
        receipts += self._explain_left_over(left_over, receipts, is_delegated=is_delegated)
        return self._build_result(user_id, left_over, receipts)

    def result_without_extracting(self, user_id: str | None) -> FlushResult:
        """Return the result of a flush by a process that can extract nothing."""
        return self._build_result(user_id, self._read_inboxes(user_id), [])

    def drain(self, entry_ids: dict[str, set[str]], timeout_seconds: float) -> bool:
        """Try these entries of each user now, and return whether that ended in time.

        Unlike a flush, this lifts no pause, and leaves the receipts for the next flush to report.
        """
        request = FlushRequest(entry_ids, forces_parked=False)
        with self._worker.state.registering(request):
            return self._run_and_wait(request, frozenset(), time.monotonic() + timeout_seconds)

    def _read_inboxes(self, user_id: str | None) -> _Inboxes:
        return self._store.inboxes(None if user_id is None else [user_id])

    def _find_delegated_queues(self) -> frozenset[QueueKind]:
        """Return the queues that another process serves, and that this one cannot serve or was told not to."""
        own_queues = self._worker.queues if self._settings.background_extraction else frozenset()
        if own_queues == {RULES_QUEUE, MODEL_QUEUE}:
            return frozenset()
        return frozenset(self._store.consumed_queues()) - own_queues

    def _take_report_times(self, user_id: str | None, inboxes: _Inboxes, started_at: datetime) -> dict[str, datetime]:
        """Return the time from which to report each user's receipts, and count those users as flushed."""
        with self._lock:
            unflushed_ids = list(self._unflushed_since) if user_id is None else [user_id]
            report_since = {}
            for owner_id in {*inboxes, *unflushed_ids}:
                report_since[owner_id] = self._unflushed_since.pop(owner_id, started_at)
            return report_since

    def _run_and_wait(self, request: FlushRequest, delegated_queues: frozenset[QueueKind], deadline: float) -> bool:
        """Run what a flush waits for until all of it has been tried. Return False if it had to stop waiting first."""
        user_ids = list(request.entry_ids)
        while True:
            user_ids = self._start_what_can_run(request, user_ids, delegated_queues)
            if not user_ids:
                return True
            seconds_left = deadline - time.monotonic()
            if seconds_left <= 0:
                return False
            is_pointless = partial(self._is_waiting_pointless, user_ids, seconds_left)
            if not self._worker.state.wait_for_change(min(seconds_left, _POLL_SECONDS), is_pointless):
                return False
            if delegated_queues:
                delegated_queues = self._find_delegated_queues()  # The other process may have stopped.
            if delegated_queues and self._token_budget.limit_message():
                return False

    def _start_what_can_run(
        self, request: FlushRequest, user_ids: Collection[str], delegated_queues: frozenset[QueueKind]
    ) -> list[str]:
        """Dispatch or expedite the outstanding entries, and return the users whom the flush still waits for."""
        served_queues = self._worker.queues | delegated_queues
        unfinished_user_ids = []
        to_expedite: list[tuple[str, str]] = []
        for user_id, inbox in self._store.inboxes(user_ids).items():
            entries = [entry for entry in inbox if entry.for_model in served_queues]
            outstanding, is_running = self._worker.state.find_outstanding(request, user_id, entries)
            if outstanding or is_running:
                unfinished_user_ids.append(user_id)
            if any(entry.for_model not in delegated_queues for entry in outstanding):
                self._worker.dispatch(user_id)
            for entry in outstanding:
                if entry.for_model in delegated_queues and not entry.expedited:
                    to_expedite.append((user_id, entry.id))
        if to_expedite:
            self._store.expedite(to_expedite)
        return unfinished_user_ids

    def _is_waiting_pointless(
        self, user_ids: Iterable[str], seconds_left: float, running_user_ids: AbstractSet[str]
    ) -> bool:
        """Tell whether a pause keeps these users' work from running. A short one from the provider is waited out."""
        pause = self._token_budget.current_pause()
        if not pause:
            return False
        if pause.cause == "rate" and pause.until - time.time() < min(seconds_left, _MAX_PAUSE_TO_WAIT_SECONDS):
            return False
        if pause.cause == "limit":
            return not running_user_ids  # Any call that ends gives back the tokens that it had reserved.
        return running_user_ids.isdisjoint(user_ids)

    def _explain_left_over(
        self, left_over: _Inboxes, receipts: Sequence[Receipt], *, is_delegated: bool
    ) -> list[Receipt]:
        """Return a receipt with the reason for each user whose work was not even tried."""
        failed_user_ids = {receipt["user_id"] for receipt in receipts if receipt["error"]}
        pause = self._token_budget.current_pause()
        limit_message = None
        if pause and pause.cause == "limit":
            limit_message = pause.reason
        elif is_delegated:
            limit_message = self._token_budget.limit_message()
        all_entries: list[QueueEntry] = []
        for inbox in left_over.values():
            all_entries += inbox
        lacks_a_model = self._worker.lacks_a_model(all_entries)

        explanations = []
        for user_id, inbox in left_over.items():
            if lacks_a_model and any(entry.for_model for entry in inbox):
                explanations.append(_make_error_receipt(user_id, "model", NEEDS_A_MODEL))
            elif limit_message:
                receipt = _make_error_receipt(user_id, "model", limit_message)
                receipt["status"] = "waiting"
                explanations.append(receipt)
            elif pause and user_id not in failed_user_ids:
                explanations.append(_make_error_receipt(user_id, "model", pause.reason))
        return explanations

    def _build_result(self, user_id: str | None, left_over: _Inboxes, receipts: list[Receipt]) -> FlushResult:
        pending = sum(len(inbox) for inbox in left_over.values())
        # An inbox that cannot be read may have work in it, so it gets a failed receipt and the flush is not ok.
        unreadable = self._store.unreadable_inboxes(user_id)
        for owner_id, cause in unreadable.items():
            receipts.append(_make_error_receipt(owner_id, self._worker.extractor, cause))
        receipts.sort(key=lambda receipt: parse_time(receipt["at"]))
        return FlushResult(ok=not pending and not unreadable, pending=pending, receipts=receipts)


def _make_error_receipt(user_id: str, extractor: str, error: str) -> Receipt:
    return make_receipt(submission_of_user(user_id), extractor, make_usage(), error=error)
