"""What becomes of a batch whose extraction failed: it stays in the queue, and is tried again later."""

import logging
import math
import time
from dataclasses import dataclass

from qcdoc_mem.errors import QcdocMemError
from qcdoc_mem.extraction.job import Job
from qcdoc_mem.models.chunks import Chunk, split_in_half
from qcdoc_mem.models.queue_schedule import retry_delay_seconds
from qcdoc_mem.providers.model import Pause
from qcdoc_mem.results import Receipt, Usage
from qcdoc_mem.storage.protocols.queue import Claim
from qcdoc_mem.text.words import clean_text

logger = logging.getLogger("qcdoc_mem.extraction")

_MAX_CRASH_MESSAGE_CHARS = 200


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a batch got no proposal, or could not be committed."""

    message: str
    batch_too_large: bool = False
    """The prompt was too long for the model, or its reply was cut off, so a smaller batch may succeed."""
    pause: Pause | None = None
    """No model call should be made, for any batch, until this ends."""


def failure_from_exception(error: Exception) -> Failure:
    """Describe an exception that was raised while a batch ran."""
    if isinstance(error, QcdocMemError):
        return Failure(str(error))
    return Failure(f"extraction crashed: {type(error).__name__}: {str(error)[:_MAX_CRASH_MESSAGE_CHARS]}")


def record_failure(job: Job, turns: Chunk, failure: Failure, usage: Usage) -> Receipt:
    """Return a failed batch's receipt, and put the batch back in the queue if it came from there.

    A batch that was too large is split in half and is due again at once. Any other waits longer after each attempt.
    """
    message = job.repository.redact(clean_text(failure.message))
    if failure.pause and failure.pause.cause == "limit":
        # The daily token limit was reached. No call was made, so this does not count as an attempt.
        receipt = job.build_receipt(usage, error=message)
        receipt["status"] = "waiting"
        return receipt
    claim = job.claim
    if claim is None:
        return job.build_receipt(usage, error=message)

    chunks = _chunks_to_requeue(job, claim, turns, failure)
    if len(chunks) > 1:
        attempts = 0
        retry_at = 0.0
        message = f"{message}; the batch was split and is tried again"
    else:
        attempts = 1 + max(entry.attempts for entry in claim.entries)
        retry_at = _next_attempt_time(attempts, failure.pause)
    receipt = job.build_receipt(usage, error=message)
    job.repository.store.requeue(claim, chunks, attempts=attempts, retry_at=retry_at, receipt=receipt)
    # A provider's message may repeat the conversation, so it stays out of the log.
    logger.warning("An extraction failed and its work is kept; flush or status gives the cause.")
    return receipt


def _chunks_to_requeue(job: Job, claim: Claim, turns: Chunk, failure: Failure) -> list[Chunk]:
    if not turns:
        return [claim.turns]  # An entry with no turns would count as damaged.
    if failure.batch_too_large and not _smaller_batch_has_failed(job, claim):
        return split_in_half(turns)
    return [turns]


def _smaller_batch_has_failed(job: Job, claim: Claim) -> bool:
    """Tell whether a smaller batch of the same thread has just failed. If so, splitting would only add calls."""
    thread_key = claim.entries[0].thread_key
    batch_tokens = sum(entry.tokens for entry in claim.entries)
    for entry in job.repository.store.inbox(job.scope.user_id):
        if entry.thread_key == thread_key and entry.tokens < batch_tokens and entry.attempts and not entry.parked:
            return True
    return False


def _next_attempt_time(attempts: int, pause: Pause | None) -> float:
    """Return when to try again, in Unix seconds. After a first failure with a pause, the pause is the only wait."""
    retry_at = time.time()
    if pause is None or attempts > 1:
        retry_at += retry_delay_seconds(attempts)
    if pause is not None:
        retry_at = math.ceil(max(retry_at, pause.until))
    return retry_at
