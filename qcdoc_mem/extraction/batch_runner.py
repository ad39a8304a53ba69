"""What an extraction thread does: claim a user's next batch, extract it, and deliver the receipt."""

import logging
import time
from collections.abc import Callable
from collections.abc import Set as AbstractSet
from dataclasses import replace

from qcdoc_mem.concurrency.deadline import Deadline
from qcdoc_mem.errors import QcdocMemError
from qcdoc_mem.extraction.batch_scheduler import BatchScheduler
from qcdoc_mem.extraction.loading import load_workflow
from qcdoc_mem.extraction.outage import ModelProbe
from qcdoc_mem.extraction.receipts import make_receipt
from qcdoc_mem.extraction.worker_state import RunningBatch, Stall, WorkerState
from qcdoc_mem.models.queue_schedule import Batch, retry_delay_seconds, stall_delay_seconds
from qcdoc_mem.models.records import Scope
from qcdoc_mem.results import Receipt
from qcdoc_mem.results.facts import make_usage
from qcdoc_mem.retrieval.retriever import limit_embedder_wait
from qcdoc_mem.storage.port import Store
from qcdoc_mem.storage.protocols.queue import Claim, ClaimLostError, DamagedEntryError, Submission

logger = logging.getLogger("qcdoc_mem")


def submission_of_user(user_id: str) -> Submission:
    """Return a submission that names only a user, for a receipt that is not about any one conversation."""
    return Submission(Scope(user_id), None, "")


class BatchRunner:
    """Runs one batch at a time for each user. Several threads use it at once, each with a different user's lease."""

    def __init__(
        self,
        store: Store,
        extractor: str,
        state: WorkerState,
        scheduler: BatchScheduler,
        probe: ModelProbe,
        extract: Callable[[Claim], Receipt],
        notify_receipt: Callable[[Receipt], None],
    ) -> None:
        self._store = store
        self._extractor = extractor
        self._state = state
        self._scheduler = scheduler
        self._probe = probe
        self._extract = extract
        self._notify_receipt = notify_receipt

    def run(self, user_id: str, running: RunningBatch) -> None:
        """Extract the user's next batch, if there is one. A failure is reported in a receipt, and is not raised."""
        submission = submission_of_user(user_id)
        claim = None
        try:
            claim = self._claim_next_batch(user_id, running)
            if claim is None:
                return
            submission = claim.submission
            load_workflow()
            running.started_at = time.monotonic()
            with limit_embedder_wait(lambda: self._holds_up_a_read_or_exit(user_id)):
                receipt = self._extract(claim)
            with self._state.changed:
                self._state.stalls_by_user.pop(user_id, None)
            if receipt["status"] != "waiting":
                self._deliver(receipt)
        except ClaimLostError:
            pass
        except DamagedEntryError as error:
            self._deliver(make_receipt(submission, self._extractor, make_usage(), error=str(error)))
        except Exception as error:  # noqa: BLE001 - it is reported in a receipt, and the work stays queued.
            cause = str(error) if isinstance(error, QcdocMemError) else type(error).__name__
            self.record_stall(submission, cause, may_cost_tokens=claim is not None)

    def record_stall(self, submission: Submission, error: str, *, may_cost_tokens: bool) -> None:
        """Remember a failure that the store could not record. The user's work stays as it is, and is tried later.

        The delay grows only with tries that may cost tokens. A flush gets a receipt, and stops waiting for the user.
        """
        user_id = submission.scope.user_id
        with self._state.changed:
            previous = self._state.stalls_by_user.get(user_id)
            paid_tries = previous.paid_tries if previous else 0
            delay_seconds = retry_delay_seconds(1)
            if may_cost_tokens:
                paid_tries += 1
                delay_seconds = stall_delay_seconds(paid_tries)
            self._state.stalls_by_user[user_id] = Stall(paid_tries, Deadline(delay_seconds), error)
            waiting_flushes = [flush for flush in self._state.flushes if flush.entry_ids.get(user_id)]
        is_new_error = previous is None or previous.error != error
        if waiting_flushes or may_cost_tokens or is_new_error:
            logger.warning("An extraction could not be recorded and its work is kept; flush or status gives the cause.")
            self._deliver(make_receipt(submission, self._extractor, make_usage(), error=error))
        with self._state.changed:
            for flush in waiting_flushes:
                flush.entry_ids[user_id].clear()

    def _claim_next_batch(self, user_id: str, running: RunningBatch) -> Claim | None:
        batch = self._scheduler.find_next_batch(user_id)
        if batch is None:
            return None
        running.entries = batch.entries
        # Nothing can be committed while the record of erased text is damaged. Finding out now costs no model call.
        self._store.erased_hashes(user_id)
        entries = batch.entries
        if batch.parked and not self._is_forced(user_id, batch):
            if self._extractor == "model" and not self._probe.model_answers():
                self._stop_waiting_for(user_id, running.entry_ids)
                return None
            entries = (replace(entries[0], resume_count=entries[0].resume_count + 1),)
        return self._store.claim(user_id, running.lease, entries)

    def _is_forced(self, user_id: str, parked_batch: Batch) -> bool:
        """Tell whether a flush, in this process or another, has asked for a parked batch to be tried outright."""
        with self._state.changed:
            for flush in self._state.flushes:
                if flush.forces_parked and parked_batch.entries[0].id in flush.entry_ids.get(user_id, ()):
                    return True
        return parked_batch.expedited

    def _stop_waiting_for(self, user_id: str, entry_ids: AbstractSet[str]) -> None:
        """Let a first read or an exit go on without these entries, which must wait for the model."""
        with self._state.changed:
            for flush in self._state.flushes:
                if not flush.forces_parked and user_id in flush.entry_ids:
                    flush.entry_ids[user_id].difference_update(entry_ids)

    def _holds_up_a_read_or_exit(self, user_id: str) -> bool:
        with self._state.changed:
            return any(not flush.forces_parked and user_id in flush.entry_ids for flush in self._state.flushes)

    def _deliver(self, receipt: Receipt) -> None:
        with self._state.changed:
            for flush in self._state.flushes:
                if receipt["user_id"] in flush.entry_ids:
                    flush.receipts.append(receipt)
        self._notify_receipt(receipt)
