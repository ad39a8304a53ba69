"""Telling an outage of the model from a batch that cannot succeed.

A parked batch is tried again only while the model is known to answer. So an outage of any length uses up none of its
tries, and a batch that fails although the model answers uses them all up and stops.
"""

import threading
from contextlib import suppress

from qcdoc_mem.concurrency.deadline import Deadline
from qcdoc_mem.extraction.token_budget import TokenBudget
from qcdoc_mem.providers.model import ModelError, ModelRequest

_PROBE_REQUEST = ModelRequest("This is a test of the connection.", "Answer with the word OK.", categories=())
_INTERVALS_SECONDS = (10, 20, 40, 60)
"""The wait after each failed probe in a row. The last one repeats."""


class ModelProbe:
    """Sends the model a request of a few tokens, when no recent call shows whether it answers."""

    def __init__(self, token_budget: TokenBudget) -> None:
        self._token_budget = token_budget
        self._probe_lock = threading.Lock()
        self._failure_count = 0
        self._next_probe = Deadline(0)

    def seconds_to_wait(self) -> float:
        """Return how long it will be until `model_answers` is worth calling."""
        if self._token_budget.answered_recently():
            return 0
        if self._probe_lock.locked():
            return _INTERVALS_SECONDS[0]
        return self._next_probe.seconds_left

    def model_answers(self) -> bool:
        """Tell whether the model answers at the moment. One thread at a time probes it, and the others get False."""
        if self._token_budget.answered_recently():
            self._failure_count = 0
            return True
        if not self._probe_lock.acquire(blocking=False):
            return False
        try:
            if not self._next_probe.has_passed:
                return False
            return self._send_probe()
        finally:
            self._probe_lock.release()

    def _send_probe(self) -> bool:
        # At the token limit, a probe would spend the tokens that the batch is waiting for.
        if not self._token_budget.limit_message():
            with suppress(ModelError):
                self._token_budget.ask(_PROBE_REQUEST)
                self._failure_count = 0
                return True
        interval_index = min(self._failure_count, len(_INTERVALS_SECONDS) - 1)
        self._next_probe = Deadline(_INTERVALS_SECONDS[interval_index])
        self._failure_count += 1
        return False
