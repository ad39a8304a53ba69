"""What a store and the workers that consume its queue know about each other."""

from collections.abc import Collection, Mapping
from typing import Final, Literal, NamedTuple, Protocol, TypeAlias

QueueKind: TypeAlias = bool
"""Which of the two queues an entry is in. It is the value of the entry's `for_model`."""
RULES_QUEUE: Final = False
"""The queue of entries that any extractor may take, including the built-in rules."""
MODEL_QUEUE: Final = True
"""The queue of entries that were queued by a process with a model, and that wait for one."""


class QueueConsumer(Protocol):
    """The worker that a store calls when the store schedules its own queue, as the PostgreSQL store does."""

    @property
    def queues(self) -> Collection[QueueKind]:
        """The queues that this consumer takes entries from."""

    def readiness(self) -> Literal["ready", "paused", "broken"]:
        """Tell whether the consumer can work at the moment.

        Only a consumer that is ready is given work. One that is paused will resume, so it is still worth waiting for.
        """

    def run_next_batch(self, user_id: str) -> Mapping[QueueKind, float]:
        """Run the user's next batch if it is due, and return the Unix time at which to check each queue again."""


class Backlog(NamedTuple):
    """The size of the whole queue, over all users."""

    entries: int
    failed: int
    """How many of the entries have failed at least once."""
    oldest_at: float | None
    """When the oldest entry arrived, in Unix seconds, or None if there is none."""
