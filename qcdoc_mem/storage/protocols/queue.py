"""The part of `Store` that keeps conversations until they are extracted.

An entry's life has four steps:

1. `enqueue` adds it to its user's inbox, durably.
2. A worker takes the user's lease with `try_lease`, and reads the entry with `claim`.
3. The worker runs the extractor, with no lock held.
4. `Store.update` commits the result and removes the entry in one step, or `requeue` schedules another try.

The last step fails if the entry is gone. That one check covers duplicate workers and an erasure during a model call.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from types import MappingProxyType
from typing import NamedTuple, Protocol

from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.chunks import Chunk
from qcdoc_mem.models.queue_schedule import QueueEntry
from qcdoc_mem.models.records import KeptTurn, Scope
from qcdoc_mem.models.thread_state import ThreadState
from qcdoc_mem.results import Receipt
from qcdoc_mem.storage.scheduling import Backlog, QueueConsumer, QueueKind


class ClaimLostError(Exception):
    """The claimed entries are gone from the inbox, or the lease was released. Nothing was written."""


class DamagedEntryError(Exception):
    """An entry could not be read, and has been parked. The other entries are unchanged."""


class Lease(Protocol):
    """The exclusive right to extract for one user. It ends when it is released, or when its process ends."""

    @property
    def is_held(self) -> bool:
        """Whether the lease was taken and has not been released."""

    def release(self) -> None:
        """Release the lease. Any thread may call this, and a second call does nothing."""


@dataclass(frozen=True, slots=True)
class Submission:
    """Where a conversation's turns belong, and how to extract from them. It is stored in each queue entry."""

    scope: Scope
    thread_id: str | None
    actor: str
    """Who submitted the conversation, as history will show it."""
    again: bool = False
    """The caller asked for the turns to be extracted even if they were submitted before."""
    for_model: bool = False
    """The submitting process had a model, so the entry goes into the model queue."""
    trace_id: str | None = None
    """The id of the caller's run, which tracing callbacks are given."""


class QueueUpdate(NamedTuple):
    """What `enqueue` should store for one submission."""

    thread_state: ThreadState
    """The thread's state, with the new turns recorded in it."""
    chunks: Sequence[Chunk]
    """The turns to extract from. Each chunk becomes one queue entry."""
    kept_turns: Sequence[KeptTurn] = ()
    """The turns to keep for search."""
    hash_records: Mapping[str, str] = MappingProxyType({})
    """The new data of some of the user's hash records, by name. A crash may lose them."""


@dataclass(frozen=True, slots=True)
class Claim:
    """Inbox entries that a worker has read under the user's lease, joined into one conversation."""

    lease: Lease
    entries: tuple[QueueEntry, ...]
    submission: Submission
    turns: Chunk
    last_error: str | None = None
    """Why the last try failed, if there was one."""


@dataclass(frozen=True, slots=True)
class Completion:
    """The extraction that a commit finishes. Its entries are removed and its receipt is stored, in the same step."""

    claim: Claim | None
    """The entries to remove from the inbox, or None for a conversation that was never queued."""
    build_receipt: Callable[[Plan, str | None], Receipt]
    """Builds the receipt from the plan and the commit's id."""


class QueueStorage(ABC):
    """The users' inboxes, the state of their threads, and the receipts of their extractions."""

    # Adding to the queue

    @abstractmethod
    def enqueue(self, submission: Submission, admit: Callable[[ThreadState], QueueUpdate]) -> None:
        """Add a conversation's new turns to the user's inbox, durably and atomically.

        Args:
            submission: Where the turns belong.
            admit: Given the thread's state so far, it returns what to store. It runs under the user's lock.

        Raises:
            InvalidRequestError: The user's inbox is full.
        """

    @abstractmethod
    def thread_state(self, submission: Submission) -> ThreadState:
        """Return the record of what the submission's thread has sent so far.

        It changes nothing, and may be called from inside a planner.
        """

    @abstractmethod
    def thread_state_by_name(self, user_id: str, name: str) -> ThreadState:
        """Return a thread's state as `thread_state` does, given the name from `storage/keys.py` instead of its id."""

    @abstractmethod
    def is_thread_shared(self, user_id: str, thread_id: str, *, joining: bool) -> bool:
        """Tell whether any other user has joined the thread. With `joining`, also record that this user has.

        Only hashes of the ids are stored, and they outlive erasure.
        """

    # Looking at the queue

    @abstractmethod
    def queued_users(self) -> list[str]:
        """Return the users who may have queued work, without looking at any other user."""

    @abstractmethod
    def inbox(self, user_id: str) -> list[QueueEntry]:
        """Return the user's queue entries. Sorting them by id gives their order of arrival. It never waits long."""

    def inboxes(self, user_ids: Collection[str] | None) -> dict[str, list[QueueEntry]]:
        """Return the inbox of each of these users, or for None, of each user who has work.

        Those that `unreadable_inboxes` reports are left out.
        """
        if user_ids is None:
            user_ids = self.queued_users()
        return {user_id: self.inbox(user_id) for user_id in user_ids}

    def unreadable_inboxes(self, user_id: str | None) -> dict[str, str]:
        """Return, by user, why an inbox cannot be listed although the store itself works. None checks every user."""
        return {}

    def backlog(self) -> Backlog:
        """Return the size of the whole queue."""
        entries = []
        for inbox in self.inboxes(None).values():
            entries.extend(inbox)
        failed = [entry for entry in entries if entry.attempts > 0]
        # A damaged entry has no time of arrival.
        arrival_times = [entry.received_at for entry in entries if entry.received_at]
        return Backlog(len(entries), len(failed), min(arrival_times, default=None))

    # Scheduling, for a store that does its own

    def register_consumer(self, consumer: QueueConsumer) -> bool:
        """Start calling `consumer` for each user whose entries may be due.

        Returns:
            False if this store does not schedule its own queue, in which case the consumer must poll.
        """
        return False

    def consumed_queues(self) -> Collection[QueueKind]:
        """Return the queues that at least one live process has registered a consumer for."""
        return ()

    def expedite(self, entries: Sequence[tuple[str, str]]) -> None:  # noqa: B027 - only for a store that schedules.
        """Mark entries as `expedited`, and have a consumer run them at once. Each is a user's id and an entry's id."""

    # Working on entries

    @abstractmethod
    def try_lease(self, user_id: str) -> Lease | None:
        """Take the user's lease, or return None at once if any thread or process holds it."""

    @abstractmethod
    def claim(self, user_id: str, lease: Lease, entries: Sequence[QueueEntry]) -> Claim:
        """Read the turns of some entries, which all have the same `thread_key`. The entries stay in the inbox.

        Raises:
            ClaimLostError: One of the entries is gone.
            DamagedEntryError: One of the entries cannot be read.
        """

    @abstractmethod
    def requeue(
        self, claim: Claim, chunks: Sequence[Chunk], *, attempts: int, retry_at: float, receipt: Receipt
    ) -> None:
        """Replace claimed entries after a failed try, in one step. The new entries keep the old ones' position.

        Args:
            claim: The entries that failed.
            chunks: The turns to try again. Each chunk becomes one entry.
            attempts: How many failures to record for the new entries.
            retry_at: When they are due, in Unix seconds.
            receipt: The receipt of the failure, which is stored too.

        Raises:
            ClaimLostError: One of the entries is gone, or the lease was released.
        """

    @abstractmethod
    def cancel_thread(self, scope: Scope, thread_id: str) -> int:
        """Remove a thread's entries, including those being extracted, and return how many there were.

        The thread's state is kept, so its turns are not queued again if it sends them again. The state is marked as
        `undone`, so another thread's copies of them are.
        """

    @abstractmethod
    def discard_parked(self, user_id: str) -> int:
        """Remove the user's parked entries, and return how many there were."""

    # Receipts

    @abstractmethod
    def receipts(self, user_id: str, since: datetime) -> list[Receipt]:
        """Return the user's stored receipts from `since` on, the oldest first."""

    def receipts_for_users(self, since: Mapping[str, datetime]) -> list[Receipt]:
        """Return the stored receipts of several users. `since` maps each user's id to the earliest time wanted."""
        receipts = []
        for user_id, earliest in since.items():
            receipts.extend(self.receipts(user_id, earliest))
        return receipts
