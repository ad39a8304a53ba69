"""`Store`, the interface through which everything else reads and writes stored memory.

This module has its transactional core: loading a scope, committing a plan, and rewriting or erasing a user. The user is
the unit of locking, atomicity and erasure. The other methods are inherited from the modules in `protocols/`:

    QueueStorage          conversations that wait for extraction, leases and receipts
    SearchStorage         the keyword index, vectors, and how often each fact is returned
    BearerTokenStorage    the server's bearer tokens
    UsageStorage          the model's calls and tokens on each day
    AdminStorage          status, checks, expiry, backups and copying
"""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import datetime

from qcdoc_mem.models.changes import Commit, PendingItem, Plan
from qcdoc_mem.models.erased_hashes import ErasedHash
from qcdoc_mem.models.records import Scope
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.models.user_data import AuditRecord, UserData
from qcdoc_mem.results import ForgetResult
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.protocols.admin import AdminStorage
from qcdoc_mem.storage.protocols.bearer_tokens import BearerTokenStorage
from qcdoc_mem.storage.protocols.queue import (
    Completion,
    QueueStorage,
)
from qcdoc_mem.storage.protocols.search import SearchStorage
from qcdoc_mem.storage.protocols.usage import UsageStorage


class Store(QueueStorage, SearchStorage, BearerTokenStorage, UsageStorage, AdminStorage):
    """A place where memory is kept, which several threads and processes may use at once.

    Every method may be called from any thread, and raises `BackendError` when the storage itself fails.
    `tests/storage/test_store_contract.py` checks what every store must do.
    """

    name: str
    """The kind of store, as `status` shows it."""
    database_address: str | None = None
    """For a store that several machines share, its address without any password."""

    # Opening and closing

    @abstractmethod
    def __init__(self, settings: BackendSettings) -> None:
        """Open the store without creating anything."""

    def start_background_work(self) -> None:
        """Tell the store that the process will keep running, so that work in the background is worth starting."""

    @abstractmethod
    def close(self) -> None:
        """Release the store's threads, locks and connections."""

    # One scope's memory

    @abstractmethod
    def load(self, scope: Scope) -> Snapshot:
        """Return the scope's memory, including every commit that any process has finished."""

    @abstractmethod
    def update(
        self, scope: Scope, planner: Callable[[Snapshot], Plan], *, actor: str, completion: Completion | None = None
    ) -> tuple[Plan, str | None]:
        """Take the user's lock, make a plan against fresh state, and commit all of that plan or none of it.

        Args:
            scope: The user and agent whose memory changes.
            planner: Returns the changes to make to a snapshot. It may run more than once.
            actor: Who makes the change, as history will show it.
            completion: The extraction that this commit finishes, if there is one.

        Returns:
            The plan and the commit's id. The id is None if no record changed.

        Raises:
            ClaimLostError: The entries of `completion` are gone from the inbox, or their lease was released.
        """

    @abstractmethod
    def pending_items(self, scope: Scope) -> list[PendingItem]:
        """Return the items that wait for review, the oldest first. It may be called from inside a planner."""

    # One user's data

    @abstractmethod
    def users(self, limit: int | None = None) -> list[str]:
        """Return the ids of the users who have anything stored. With `limit`, return any that many of them."""

    def select_users(self, user_id: str | None) -> list[str]:
        """Return a list of just this user, or of every user if `user_id` is None."""
        return self.users() if user_id is None else [user_id]

    @abstractmethod
    def agents(self, user_id: str) -> list[str]:
        """Return the names of the user's agents that have anything stored. `NOTES_AGENT` counts as an agent."""

    @abstractmethod
    def history(self, user_id: str, since: datetime | None = None) -> Iterator[Commit]:
        """Yield the user's commits from `since` on, the newest first. It may be called from inside a planner."""

    @abstractmethod
    def load_user_data(self, user_id: str) -> UserData:
        """Return everything that is stored about the user, as of one moment. A store may leave out the queue."""

    @abstractmethod
    def rewrite_user(self, user_id: str, change: Callable[[UserData], UserData], *, erasing: bool = False) -> None:
        """Take the user's lock, and atomically replace everything that is stored about them.

        Args:
            user_id: The user whose data is rewritten.
            change: Given the user's current data, it returns what should be stored instead.
            erasing: Whether this is an erasure. Only an erasure changes the queue. After one, no copy of what was
                removed may remain, even in an index or a damaged file, and no running extraction may commit.
        """

    @abstractmethod
    def audit_entries(self, user_id: str) -> list[AuditRecord]:
        """Return the user's audit log, the oldest entry first."""

    @abstractmethod
    def add_audit_entries(self, user_id: str, entries: Sequence[AuditRecord]) -> None:
        """Append to the user's audit log, whose size is limited. For a user who has nothing stored, do nothing."""

    # Erasure, and keeping text out

    @abstractmethod
    def erase_user(self, user_id: str) -> ForgetResult:
        """Delete all of the user's text and queued work, and return how much there was. Only hash records remain."""

    @abstractmethod
    def erase_agent(self, scope: Scope, remove_statements: Callable[[str, Sequence[str]], str]) -> ForgetResult:
        """Delete one agent's facts, summaries, history and queued work, and return how much there was.

        The default agent's summaries also lose the sentences that state those facts, because in storage format 1 all of
        a user's agents shared one set of summaries.

        Args:
            scope: The user and the agent to erase.
            remove_statements: Given a summary's text and the texts of some facts, it returns the rest of the summary.
        """

    @abstractmethod
    def next_erasure_times(self, user_id: str | None) -> dict[str, datetime]:
        """Return, by user, when the next forgotten fact is due to be erased. None asks about every user.

        This must be quick, so it reads no history.
        """

    @abstractmethod
    def erased_hashes(self, user_id: str) -> list[ErasedHash]:
        """Return the hashes that keep the user's erased words from being stored again.

        It may be called from inside a planner, or from the `admit` function of `enqueue`.
        """

    @abstractmethod
    def read_hash_records(self, user_id: str, names: Collection[str]) -> Mapping[str, str]:
        """Return the data of the user's hash records that have these names. Missing ones are left out.

        It may be called from inside a planner, or from the `admit` function of `enqueue`.
        """

    def secret_patterns(self) -> list[str]:
        """Return the team's own patterns for the secret scanner, as the lines of their file."""
        return []
