"""Telling an outage of the model from a batch that cannot succeed.

A parked batch is tried again only while the model is known to answer. So an outage of any length uses up none of its
tries, and a batch that fails although the model answers uses them all up and stops.
"""

import threading
from contextlib import suppress

from qcdoc_mem.concurrency.deadline import Deadline
from qcdoc_mem.extraction.token_budget import TokenBudget
from qcdoc_mem.providers.model import ModelError, ModelRequest

_QUESTION = ModelRequest("This is a test of the connection.", "Answer with the word OK.", categories=())
_INTERVALS_SECONDS = (10, 20, 40, 60)


class ModelProbe:
    """Asks the model a question of a few tokens, when no recent call shows whether it answers."""

    def __init__(self, meter: TokenBudget) -> None:
        self._meter = meter
        self._asking = threading.Lock()
        self._failures = 0
        self._next = Deadline(0)

    def seconds_to_wait(self) -> float:
        """Return how long it will be until `model_answers` is worth calling."""
        if self._meter.answered_recently():
            return 0
        if self._asking.locked():
            return _INTERVALS_SECONDS[0]
        return self._next.seconds_left

    def model_answers(self) -> bool:
        """Tell whether the model answers now. One thread at a time makes the call, and the others get False."""
        if self._meter.answered_recently():
            self._failures = 0
            return True
        if not self._asking.acquire(blocking=False):
            return False
        try:
            return self._next.has_passed and self._ask()
        finally:
            self._asking.release()

    def _ask(self) -> bool:
        if not self._meter.limit_message():  # Under the token limit, a probe would spend what the batch is waiting for.
            with suppress(ModelError):
                self._meter.ask(_QUESTION)
                self._failures = 0
                return True
        self._next = Deadline(_INTERVALS_SECONDS[min(self._failures, len(_INTERVALS_SECONDS) - 1)])
        self._failures += 1
        return False
