"""A flush: trying all queued work now, waiting for it wherever it runs, and saying why any is left."""

import threading
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from datetime import UTC, datetime
from functools import partial

from qcdoc_mem.extraction.job import make_receipt
from qcdoc_mem.extraction.token_budget import TokenBudget
from qcdoc_mem.extraction.worker import NEEDS_A_MODEL, FlushRequest, Worker
from qcdoc_mem.models.queue_schedule import QueueEntry
from qcdoc_mem.models.records import Scope
from qcdoc_mem.results import FlushResult, Receipt
from qcdoc_mem.results.facts import make_usage
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.port import Store, Submission
from qcdoc_mem.text.times import parse_time

_POLL_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 120
_MAX_REMEMBERED_USERS = 10_000


class Flusher:
    """Every method may be called from any thread."""

    def __init__(self, store: Store, settings: BackendSettings, worker: Worker, meter: TokenBudget) -> None:
        self._store, self._settings, self._worker, self._meter = store, settings, worker, meter
        self._lock = threading.Lock()
        self._unflushed_since: dict[str, datetime] = {}

    def note_queued(self, user_id: str) -> None:
        """Call before queueing: the user's next flush will report from now on."""
        with self._lock:
            self._unflushed_since.setdefault(user_id, datetime.now(UTC))
            if len(self._unflushed_since) > _MAX_REMEMBERED_USERS:
                del self._unflushed_since[next(iter(self._unflushed_since))]

    def users_with_queued_work(self) -> list[str]:
        """Return the users for whom this process has queued work since their last flush."""
        with self._lock:
            return list(self._unflushed_since)

    def flush(self, user_id: str | None, timeout_seconds: float) -> FlushResult:
        """Try once everything that is queued now, and wait for it until the time is up."""
        deadline = time.monotonic() + timeout_seconds
        started = datetime.now(UTC)
        self._meter.resume()
        theirs = self._left_to_workers()
        takes = self._worker.queues | theirs
        inboxes = self._store.inboxes(None if user_id is None else [user_id])
        flush = FlushRequest({user: {each.id for each in inboxes[user] if each.for_model in takes} for user in inboxes})
        with self._worker.handling_flush(flush):
            with self._lock:
                reported = list(self._unflushed_since) if user_id is None else [user_id]
                since = {user: self._unflushed_since.pop(user, started) for user in {*inboxes, *reported}}
            self._wait(flush, theirs, deadline)
        receipts = [*{each["id"]: each for each in (*flush.receipts, *self._store.receipts_for_users(since))}.values()]
        left_over = {user: entries for user, entries in self._store.inboxes(flush.wanted).items() if entries}
        receipts += self._why_left(left_over, receipts, delegated=bool(theirs and self._left_to_workers()))
        return self._result(user_id, sum(map(len, left_over.values())), receipts)

    def result_without_extracting(self, user_id: str | None) -> FlushResult:
        """Return the result of a flush by a process that can extract nothing."""
        inboxes = self._store.inboxes(None if user_id is None else [user_id])
        return self._result(user_id, sum(map(len, inboxes.values())), [])

    def drain(self, entry_ids: dict[str, set[str]], timeout_seconds: float) -> bool:
        """Try these entries of each user now, and return whether that ended in time.

        Unlike a flush, it lifts no pause, and leaves the receipts for the next flush to report.
        """
        flush = FlushRequest(entry_ids, forces_parked=False)
        with self._worker.handling_flush(flush):
            return self._wait(flush, frozenset(), time.monotonic() + timeout_seconds)

    def _wait(self, flush: FlushRequest, theirs: frozenset[bool], deadline: float) -> bool:
        """Run what the flush wants until all of it has been tried, and return False if that could not be waited for."""
        users = list(flush.wanted)
        while users := self._advance(flush, users, theirs):
            left = deadline - time.monotonic()
            if left <= 0 or not self._worker.wait(min(left, _POLL_SECONDS), partial(self._is_held_up, users, left)):
                return False
            theirs = theirs and self._left_to_workers()
            if theirs and self._meter.limit_message():
                return False
        return True

    def _result(self, user_id: str | None, pending: int, receipts: list[Receipt]) -> FlushResult:
        """A queue that cannot be read may hold work, so it gets a failed receipt and the flush is not ok."""
        unreadable = self._store.unreadable_inboxes(user_id)
        for user, cause in unreadable.items():
            receipts.append(
                make_receipt(Submission(Scope(user), None, ""), self._worker.extractor, make_usage(), error=cause)
            )
        receipts.sort(key=lambda receipt: parse_time(receipt["at"]))
        return FlushResult(ok=not pending and not unreadable, pending=pending, receipts=receipts)

    def _advance(self, flush: FlushRequest, users: Collection[str], theirs: frozenset[bool]) -> list[str]:
        """Start what can be started, and return the users whom the flush still waits for."""
        unfinished, unhurried, takes = [], list[tuple[str, str]](), self._worker.queues | theirs
        for user, inbox in self._store.inboxes(users).items():
            left, running = self._worker.outstanding(flush, user, [each for each in inbox if each.for_model in takes])
            if left or running:
                unfinished.append(user)
            if any(entry.for_model not in theirs for entry in left):
                self._worker.dispatch(user)
            unhurried += ((user, entry.id) for entry in left if entry.for_model in theirs and not entry.expedited)
        if unhurried:
            self._store.expedite(unhurried)
        return unfinished

    def _is_held_up(self, users: Iterable[str], seconds_left: float, running: AbstractSet[str]) -> bool:
        """Tell whether a flush would wait in vain. A short pause that the provider asked for is sat out."""
        if not (pause := self._meter.current_pause()):
            return False
        if pause.cause == "rate" and pause.until - time.time() < min(seconds_left, _LONGEST_PAUSE_SECONDS):
            return False
        # Any call that ends gives back what it had set aside of the limit.
        return not running if pause.cause == "limit" else running.isdisjoint(users)

    def _left_to_workers(self) -> frozenset[bool]:
        """Return which entries a flush has other processes run: those that this one cannot, or was told not to."""
        own = self._worker.queues if self._settings.background_extraction else frozenset()
        return frozenset() if own == {False, True} else frozenset(self._store.consumed_queues()) - own

    def _why_left(
        self, left_over: Mapping[str, Sequence[QueueEntry]], receipts: Sequence[Receipt], *, delegated: bool
    ) -> list[Receipt]:
        """Return a receipt for each user whose work was not even tried."""
        failed, pause, reasons = (
            {each["user_id"] for each in receipts if each["error"]},
            self._meter.current_pause(),
            [],
        )
        limit = pause.reason if pause and pause.cause == "limit" else delegated and self._meter.limit_message()
        no_model = self._worker.lacks_a_model([entry for entries in left_over.values() for entry in entries])
        for user, entries in left_over.items():
            unmade = partial(make_receipt, Submission(Scope(user), None, ""), "model", make_usage())
            if no_model and any(entry.for_model for entry in entries):
                reasons.append(unmade(error=NEEDS_A_MODEL))
            elif limit:
                reasons.append({**unmade(error=limit), "status": "waiting"})
            elif pause and user not in failed:
                reasons.append(unmade(error=pause.reason))
        return reasons
