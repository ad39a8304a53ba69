"""What a store and the workers on its queue know of each other."""

from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple, Protocol


class QueueConsumer(Protocol):
    """What extracts for a store that schedules its own queue. Entries are told apart by their `for_model`."""

    @property
    def queues(self) -> Collection[bool]: ...

    def readiness(self) -> Literal["ready", "paused", "broken"]:
        """Only one that is ready is given work. One that is paused is still worth waiting for."""

    def run_next_batch(self, user_id: str) -> Mapping[bool, float]:
        """Run the user's next batch if it is due, and return when to look again."""


class Backlog(NamedTuple):
    """The size of the whole queue."""

    entries: int
    failed: int
    oldest_at: float | None
