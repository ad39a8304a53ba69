"""Running queued work: when it falls due, or when a flush asks for it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from collections.abc import Set as AbstractSet
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal

from qcdoc_mem.concurrency.deadline import Deadline
from qcdoc_mem.concurrency.threads import background_thread
from qcdoc_mem.errors import BackendError, QcdocMemError
from qcdoc_mem.extraction.job import make_receipt
from qcdoc_mem.extraction.loading import load_workflow
from qcdoc_mem.extraction.outage import ModelProbe
from qcdoc_mem.extraction.token_budget import TokenBudget
from qcdoc_mem.models.queue_schedule import (
    Batch,
    QueueEntry,
    group_into_batches,
    retry_delay_seconds,
    stall_delay_seconds,
)
from qcdoc_mem.models.records import Scope
from qcdoc_mem.results import Receipt
from qcdoc_mem.results.facts import make_usage
from qcdoc_mem.retrieval.retriever import limit_embedder_wait
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.port import Claim, ClaimLostError, DamagedEntryError, Lease, Store, Submission

logger = logging.getLogger("qcdoc_mem")

_POLL_SECONDS, _LOOK_AGAIN_SECONDS = 1.0, 30.0
_CLOSE_SECONDS = 0.5
_FULL_SEARCH_SECONDS = 600
NEEDS_A_MODEL = (
    "a conversation was queued for a model, and none is named here; name one, "
    "or set `extractor: rules` to let the built-in rules read it"
)


@dataclass(eq=False)
class FlushRequest:
    """Work that somebody waits for, which is run whether or not it is due."""

    wanted: dict[str, set[str]]
    """The ids of the entries that it waits for, by user."""
    receipts: list[Receipt] = field(default_factory=list)
    forces_parked: bool = True
    """Whether parked entries are tried outright, rather than on their schedule and once the model answers."""


@dataclass
class RunningBatch:
    """The extraction of one batch."""

    lease: Lease
    thread: threading.Thread
    entries: tuple[QueueEntry, ...] = ()
    started_at: float | None = None
    """When the workflow began, on the monotonic clock."""
    outlasted_a_wait: bool = False

    @property
    def entry_ids(self) -> set[str]:
        """The ids of its entries. It has none until it has chosen its batch."""
        return {entry.id for entry in self.entries}


@dataclass(frozen=True, slots=True)
class _Stall:
    """A failure that the store could not even record, such as a full disk."""

    paid_tries: int
    deadline: Deadline
    error: str


class Worker:
    """One thread for each user being extracted, up to a limit. They are daemons: whatever they leave stays queued."""

    def __init__(
        self,
        store: Store,
        settings: BackendSettings,
        extractor: str,
        extract: Callable[[Claim], Receipt],
        meter: TokenBudget,
        on_receipt: Callable[[Receipt], object] | None,
    ) -> None:
        self._store, self._settings, self.extractor = store, settings, extractor
        self._extract, self._meter, self._on_receipt = extract, meter, on_receipt
        # Work that was queued for a model never falls to the rules, unless they were asked for by name.
        takes_all = extractor == "model" or settings.extractor == "rules"
        self.queues = frozenset([] if extractor == "none" else [False, True] if takes_all else [False])
        self._probe = ModelProbe(meter)
        self._changed = threading.Condition()
        self._wake = threading.Event()
        self._closed = self._started = False
        self._poller: threading.Thread | None = None
        self._runs: dict[str, RunningBatch] = {}
        self._flushes: list[FlushRequest] = []
        self._stalls: dict[str, _Stall] = {}

    def start(self) -> None:
        """Begin running work when it falls due, whichever process queued it."""
        with self._changed:
            started, self._started = self._started, True
            if not (started or self._closed or self._store.register_consumer(self)):
                self._poller = background_thread("queue", self._poll)
                self._poller.start()

    def readiness(self) -> Literal["ready", "paused", "broken"]:
        """A pause that is this process's own must leave the work to others. The token limit is everyone's."""
        pause = self._meter.current_pause()
        return "ready" if not pause or pause.cause == "limit" else "paused" if pause.cause == "rate" else "broken"

    def run_next_batch(self, user_id: str) -> dict[bool, float]:
        """Run the user's next batch if it is due. Return when to look again, for entries with and without a model."""
        if batch := self._try_next(user_id):
            if batch.expedited and self.readiness() == "ready":
                self._meter.resume()
            if thread := self.dispatch(user_id):
                thread.join()
                batch = None
        waiting = self._batches(user_id)
        pause = self._meter.current_pause()
        with self._changed:
            stall, busy = self._stalls.get(user_id), bool(batch) or user_id in self._runs
        # What holds this process up may not hold up another, so a job is never put off for long on that account.
        wait_seconds = _POLL_SECONDS if busy else 0
        if pause and pause.cause == "limit":
            wait_seconds = max(wait_seconds, pause.deadline.seconds_left)
        if stall:
            wait_seconds = max(wait_seconds, stall.deadline.seconds_left)
        now = time.time()
        due: dict[bool, float] = {}
        for each in waiting:
            seconds = max(wait_seconds, self._probe.seconds_to_wait() if each.parked else 0)
            at = max(each.due_at, now + min(seconds, _LOOK_AGAIN_SECONDS))
            for_model = any(entry.for_model for entry in each.entries)
            due[for_model] = min(due.get(for_model, at), at)
        return due

    def due_soon(self, user_id: str) -> set[str]:
        """Return the ids of the user's entries that are due, or wait only for their thread to fall quiet."""
        now = time.time()
        found: set[str] = set()
        for batch in group_into_batches(self._takeable(user_id), self._settings.max_batch_tokens, 0, now):
            if batch.due_at <= now + _POLL_SECONDS:
                found.update(entry.id for entry in batch.entries)
        return found

    def lacks_a_model(self, entries: Sequence[QueueEntry]) -> bool:
        """Tell whether some of these wait for a model, which neither this process nor a running worker has."""
        stuck = self.extractor != "none" and any(entry.for_model not in self.queues for entry in entries)
        return stuck and True not in self._store.consumed_queues()

    def problems(self, user_id: str | None) -> list[str]:
        """Describe the failures that the store could not record."""
        with self._changed:
            stalls = dict(self._stalls)
        return [
            f"extraction for {user!r} failed: {stall.error}"
            for user, stall in stalls.items()
            if user_id in (None, user)
        ]

    def dispatch(self, user: str) -> threading.Thread | None:
        """Start the user's next batch, unless something stands in the way."""
        try:
            return self._start_run(user)
        except BackendError as error:  # One user's broken lock file must not hold up the others.
            self._stall(Submission(Scope(user), None, ""), str(error), may_cost_tokens=False)
            return None

    @contextmanager
    def handling_flush(self, flush: FlushRequest) -> Iterator[None]:
        """Run what a flush wants, and give it the receipts."""
        with self._changed:
            self._flushes.append(flush)
        try:
            yield
        finally:
            with self._changed:
                self._flushes.remove(flush)

    def outstanding(
        self, flush: FlushRequest, user: str, entries: Sequence[QueueEntry]
    ) -> tuple[list[QueueEntry], bool]:
        """Return the user's entries that a flush still wants, and whether one that it wanted is being run."""
        with self._changed:
            run, wanted = self._runs.get(user), flush.wanted[user]
            wanted |= {entry.id for entry in entries if entry.retry_at == 0 and user not in self._stalls}
            return [entry for entry in entries if entry.id in wanted], bool(run and run.entry_ids & wanted)

    def wait(self, seconds: float, in_vain: Callable[[AbstractSet[str]], bool]) -> bool:
        """Wait for a run to end. Return False at once if closed, or if `in_vain` says so of the users being run."""
        with self._changed:
            if self._closed or in_vain(self._runs.keys()):
                return False
            self._changed.wait(seconds)
            return True

    def running_batches(self) -> dict[str, RunningBatch]:
        """Return what is being extracted now, by user."""
        with self._changed:
            return dict(self._runs)

    def close(self, record_unfinished: Callable[[], None]) -> None:
        """Stop promptly. A model call in progress is abandoned, and its batch stays queued."""
        with self._changed:
            self._closed = True
            runs = list(self._runs.values())
            self._changed.notify_all()
        self._wake.set()
        deadline = time.monotonic() + _CLOSE_SECONDS
        for thread in filter(None, [self._poller, *(run.thread for run in runs)]):
            if thread is not threading.current_thread():
                thread.join(max(0.0, deadline - time.monotonic()))
        record_unfinished()  # This needs the leases.
        for run in runs:
            run.lease.release()

    def notify_receipt(self, receipt: Receipt) -> None:
        """Give a receipt to the host's hook."""
        try:
            if self._on_receipt:
                self._on_receipt(receipt)
        except Exception as error:  # noqa: BLE001 - an observer's fault is not memory's.
            logger.warning("The on_receipt hook raised %s.", type(error).__name__)

    def _start_run(self, user: str) -> threading.Thread | None:
        with self._changed:
            if self._closed or user in self._runs or len(self._runs) >= self._settings.max_concurrent_extractions:
                return None
            if self._meter.current_pause() or not (lease := self._store.try_lease(user)):
                return None
            run = RunningBatch(lease, background_thread("extraction", lambda: self._run(user, run)))
            try:
                run.thread.start()
            except RuntimeError:  # The process can start no more threads.
                lease.release()
                raise
            self._runs[user] = run
            return run.thread

    def _poll(self) -> None:
        next_full_search = Deadline(0)
        while not self._closed:
            self._wake.clear()
            try:
                if next_full_search.has_passed:
                    next_full_search = Deadline(_FULL_SEARCH_SECONDS)
                    self._store.inboxes(None)  # This also finds work that `queued_users` has lost track of.
                self._dispatch_due()
            except Exception as error:  # noqa: BLE001 - the queue must outlive any one failure.
                logger.warning("Could not look at the queue (%s).", type(error).__name__)
            self._wake.wait(min(_POLL_SECONDS, max(0.05, self._settings.debounce_seconds)))

    def _dispatch_due(self) -> None:
        """New work goes before parked work, so that a backlog from an outage delays nobody's present conversation."""
        due = []
        for user in self._store.queued_users():
            if batch := self._try_next(user):
                due.append((batch.parked, batch.due_at, user))
        for _, _, user in sorted(due):
            self.dispatch(user)

    def _try_next(self, user: str) -> Batch | None:
        try:
            return None if user in self._runs else self._next(user)
        except QcdocMemError:  # One user's broken folder must not hold up the others.
            return None

    def _next(self, user: str) -> Batch | None:
        waiting = self._batches(user)
        now = time.time()
        with self._changed:
            wanted = {key for flush in self._flushes for key in flush.wanted.get(user, ())}
            if not waiting:
                self._stalls.pop(user, None)
            stalled = user in self._stalls and not self._stalls[user].deadline.has_passed
        for batch in waiting:
            if any(entry.id in wanted for entry in batch.entries):
                return batch
            waits_for_the_model = batch.parked and not batch.expedited and self._probe.seconds_to_wait() > 0
            if batch.due_at <= now and not stalled and not waits_for_the_model:
                return batch
        return None

    def _batches(self, user: str) -> list[Batch]:
        entries = self._takeable(user)
        return group_into_batches(
            entries, self._settings.max_batch_tokens, self._settings.debounce_seconds, time.time()
        )

    def _takeable(self, user: str) -> list[QueueEntry]:
        return [entry for entry in self._store.inbox(user) if entry.for_model in self.queues]

    def _run(self, user: str, run: RunningBatch) -> None:
        """Extract one batch only, so that a user with many takes turns with the others."""
        try:
            self._run_next_batch(user, run)
        finally:
            run.lease.release()
            with self._changed:
                del self._runs[user]
                self._changed.notify_all()
            self._wake.set()

    def _run_next_batch(self, user: str, run: RunningBatch) -> None:
        submission = Submission(Scope(user), None, "")
        claim = None
        try:
            claim = self._claim_next(user, run)
            if claim:
                submission = claim.submission
                load_workflow()
                run.started_at = time.monotonic()
                with limit_embedder_wait(lambda: self._holds_up_a_read_or_exit(user)):
                    receipt = self._extract(claim)
                with self._changed:
                    self._stalls.pop(user, None)
                if receipt["status"] != "waiting":
                    self._deliver(receipt)
        except ClaimLostError:
            pass
        except DamagedEntryError as error:
            self._deliver(make_receipt(submission, self.extractor, make_usage(), error=str(error)))
        except Exception as error:  # noqa: BLE001 - reported in a receipt, and the work stays queued.
            cause = str(error) if isinstance(error, QcdocMemError) else type(error).__name__
            self._stall(submission, cause, may_cost_tokens=claim is not None)

    def _holds_up_a_read_or_exit(self, user: str) -> bool:
        with self._changed:
            return any(not flush.forces_parked and user in flush.wanted for flush in self._flushes)

    def _claim_next(self, user: str, run: RunningBatch) -> Claim | None:
        batch = self._next(user)
        if batch is None:
            return None
        run.entries = batch.entries
        # Nothing can be committed while the record of erased text is damaged. Finding out now costs no model call.
        self._store.erased_hashes(user)
        entries = batch.entries
        if batch.parked and not self._is_forced(user, batch):
            if self.extractor == "model" and not self._probe.model_answers():
                self._stop_waiting_for(user, run.entry_ids)
                return None
            entries = (replace(entries[0], resume_count=entries[0].resume_count + 1),)
        return self._store.claim(user, run.lease, entries)

    def _is_forced(self, user: str, parked: Batch) -> bool:
        with self._changed:
            for flush in self._flushes:
                if flush.forces_parked and parked.entries[0].id in flush.wanted.get(user, ()):
                    return True
        return parked.expedited

    def _stop_waiting_for(self, user: str, entry_ids: AbstractSet[str]) -> None:
        with self._changed:
            for flush in self._flushes:
                if not flush.forces_parked:
                    flush.wanted.get(user, set()).difference_update(entry_ids)

    def _stall(self, submission: Submission, error: str, *, may_cost_tokens: bool) -> None:
        """Keep the user's work as it is, and try again later. Only tries that may cost tokens back off."""
        user = submission.scope.user_id
        with self._changed:
            last = self._stalls.get(user)
            paid_tries = last.paid_tries if last else 0
            delay = retry_delay_seconds(1)
            if may_cost_tokens:
                paid_tries += 1
                delay = stall_delay_seconds(paid_tries)
            self._stalls[user] = _Stall(paid_tries, Deadline(delay), error)
            flushes = [flush for flush in self._flushes if flush.wanted.get(user)]
        if flushes or may_cost_tokens or last is None or last.error != error:
            logger.warning("An extraction could not be recorded and its work is kept; flush or status gives the cause.")
            self._deliver(make_receipt(submission, self.extractor, make_usage(), error=error))
        with self._changed:
            for flush in flushes:
                flush.wanted[user].clear()

    def _deliver(self, receipt: Receipt) -> None:
        with self._changed:
            for flush in self._flushes:
                if receipt["user_id"] in flush.wanted:
                    flush.receipts.append(receipt)
        self.notify_receipt(receipt)
