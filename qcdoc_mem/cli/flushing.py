"""Runs the queued extractions in the foreground, and reports the work that did not finish."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager

from qcdoc_mem.cli.progress import progress_bar
from qcdoc_mem.cli.session import Session
from qcdoc_mem.errors import BackendError
from qcdoc_mem.results import FlushResult


def flush_with_progress(
    session: Session, user_id: str | None, *, timeout_seconds: float | None = None, label: str = "Extracting"
) -> FlushResult:
    """Extract what is queued, for one user or for all. Without a timeout, wait for as long as it takes."""
    if timeout_seconds is None:
        timeout_seconds = math.inf

    def count_queued() -> int:
        return session.memory.status(user_id=user_id)["pending"]

    with progress_bar(label, count_queued) as advance, hide_extraction_warnings():
        session.on_receipt = advance
        return session.memory.flush(timeout_seconds=timeout_seconds, user_id=user_id)


def raise_if_unfinished(result: FlushResult) -> None:
    """Fail the command if a flush left work in the queue, giving the last error as the cause."""
    if result["ok"]:
        return
    cause = "extraction did not finish"
    for receipt in result["receipts"]:
        if receipt["error"]:
            cause = receipt["error"]
    raise BackendError(f"{cause}. Still queued: {result['pending']}; `qcdoc-mem flush` tries again")


@contextmanager
def hide_extraction_warnings() -> Iterator[None]:
    """Stop failed extractions from being logged, in a command that prints each failure and its cause itself."""
    logger = logging.getLogger("qcdoc_mem.extraction")
    previous_level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(previous_level)
