"""The end of a wait, which a change of the system clock cannot put off."""

import time


class Deadline:
    """It is measured on two clocks, and the first to reach it counts.

    The wall clock can step back, and the monotonic clock stands still while the machine sleeps.
    """

    def __init__(self, seconds: float) -> None:
        self._wall = time.time() + seconds
        self._monotonic = time.monotonic() + seconds

    @property
    def seconds_left(self) -> float:
        """How long remains, or zero."""
        return max(0.0, min(self._wall - time.time(), self._monotonic - time.monotonic()))

    @property
    def has_passed(self) -> bool:
        """Whether the wait is over."""
        return self.seconds_left == 0
