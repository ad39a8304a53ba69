"""What the worker's threads share: the running batches, the flushes that wait for them, and the stalled users.

One condition variable guards all of it.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from collections.abc import Set as AbstractSet
from contextlib import contextmanager
from dataclasses import dataclass, field

from qcdoc_mem.concurrency.deadline import Deadline
from qcdoc_mem.models.queue_schedule import QueueEntry
from qcdoc_mem.results import Receipt
from qcdoc_mem.storage.protocols.queue import Lease


@dataclass(eq=False)
class FlushRequest:
    """Work that somebody is waiting for. It is run whether or not it is due."""

    entry_ids: dict[str, set[str]]
    """The ids of the entries that it waits for, by user."""
    receipts: list[Receipt] = field(default_factory=list)
    forces_parked: bool = True
    """Whether parked entries are tried outright, rather than on their schedule and once the model answers.

    This is true for a call to `flush`, and false for the waits before a first read and at exit.
    """


@dataclass
class RunningBatch:
    """The extraction of one batch, on its own thread."""

    lease: Lease
    thread: threading.Thread
    entries: tuple[QueueEntry, ...] = ()
    """The batch's entries. There are none until the thread has chosen its batch."""
    started_at: float | None = None
    """When the workflow began, on the monotonic clock."""
    outlasted_a_wait: bool = False
    """Whether a first read or the process's exit gave up waiting for it."""

    @property
    def entry_ids(self) -> set[str]:
        """The ids of the batch's entries."""
        return {entry.id for entry in self.entries}


@dataclass(frozen=True, slots=True)
class Stall:
    """A failure that the store could not even record, such as a full disk. The user's work waits until `deadline`."""

    paid_tries: int
    """How many of the failed tries in a row may have cost tokens."""
    deadline: Deadline
    error: str


class WorkerState:
    """The worker's shared state. Hold `changed` to use the attributes; the methods take it themselves."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        """Notified when a batch ends or the worker closes."""
        self.is_closed = False
        self.running_by_user: dict[str, RunningBatch] = {}
        self.flushes: list[FlushRequest] = []
        self.stalls_by_user: dict[str, Stall] = {}

    def running_batches(self) -> dict[str, RunningBatch]:
        """Return what is being extracted at the moment, by user."""
        with self.changed:
            return dict(self.running_by_user)

    @contextmanager
    def registering(self, flush: FlushRequest) -> Iterator[None]:
        """For the length of the block, have the worker run what a flush waits for and give it the receipts."""
        with self.changed:
            self.flushes.append(flush)
        try:
            yield
        finally:
            with self.changed:
                self.flushes.remove(flush)

    def find_outstanding(
        self, flush: FlushRequest, user_id: str, entries: Sequence[QueueEntry]
    ) -> tuple[list[QueueEntry], bool]:
        """Return those of a user's entries that a flush still waits for, and whether any that it waits for is running.

        The flush takes on every entry that has not been tried yet, unless the user is stalled.
        """
        with self.changed:
            awaited_ids = flush.entry_ids[user_id]
            if user_id not in self.stalls_by_user:
                awaited_ids.update(entry.id for entry in entries if entry.retry_at == 0)
            running = self.running_by_user.get(user_id)
            is_running = running is not None and not awaited_ids.isdisjoint(running.entry_ids)
            return [entry for entry in entries if entry.id in awaited_ids], is_running

    def wait_for_change(self, seconds: float, is_pointless: Callable[[AbstractSet[str]], bool]) -> bool:
        """Wait until a batch ends or the time is up, and return True.

        Return False at once if the worker is closed, or if `is_pointless` says so of the users who are being run.
        """
        with self.changed:
            if self.is_closed or is_pointless(self.running_by_user.keys()):
                return False
            self.changed.wait(seconds)
            return True
