"""A deadline that neither a change of the system clock nor a suspended machine can postpone."""

import time


class Deadline:
    """A moment some seconds from now. It is measured on two clocks, and has passed once either reaches it.

    Neither clock is enough alone: the wall clock can step back, and the monotonic clock stops while the machine sleeps.
    """

    def __init__(self, seconds: float) -> None:
        self._wall_time = time.time() + seconds
        self._monotonic_time = time.monotonic() + seconds

    @property
    def seconds_left(self) -> float:
        """The time until the deadline, or zero once it has passed."""
        return max(0.0, min(self._wall_time - time.time(), self._monotonic_time - time.monotonic()))

    @property
    def has_passed(self) -> bool:
        """Whether the deadline has been reached."""
        return self.seconds_left == 0
