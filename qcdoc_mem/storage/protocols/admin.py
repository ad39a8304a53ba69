"""The part of `Store` for the operator's jobs: status, checks, expiry, backups and copying to another store."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Literal, NamedTuple

from qcdoc_mem.errors import UnsupportedError
from qcdoc_mem.models.records import FactUsage
from qcdoc_mem.models.user_data import UserData
from qcdoc_mem.results import BackupResult, Check, Counts, RestoreResult

_CANNOT_BE_COPIED = "this store cannot be copied; use export and import"


class StoreStats(NamedTuple):
    """What `status` reports about the stored records."""

    problems: list[str]
    """Descriptions of damaged records and failed extractions."""
    counts: list[Counts]
    """How many records each scope has."""
    is_complete: bool
    """False if there were too many users to count them all."""


@dataclass(frozen=True, slots=True)
class UserDump:
    """Everything that a copy moves for one user. Indexes and vectors are left out, since they can be built again."""

    user_data: UserData
    queue: Mapping[str, bytes]
    """The stored bytes of each queue entry, by its id."""
    fact_uses: Mapping[str, Mapping[str, FactUsage]]
    """How often search has returned each fact, by agent name and then by fact id."""

    @classmethod
    def normalized(
        cls, user_data: UserData, queue: Mapping[str, bytes], fact_uses: Mapping[str, Mapping[str, FactUsage]]
    ) -> "UserDump":
        """Build a dump that is equal for equal data, whichever store it came from.

        Commits and receipts are put in a fixed order, and the use counts of deleted facts are left out.
        """
        commits = tuple(sorted(user_data.commits, key=attrgetter("at", "id"), reverse=True))
        receipts = tuple(sorted(user_data.receipts, key=itemgetter("at", "id")))
        current_uses = {}
        for agent_name, agent_data in user_data.agents.items():
            recorded = fact_uses.get(agent_name, {})
            uses = {fact_id: usage for fact_id, usage in recorded.items() if fact_id in agent_data.facts}
            if uses:
                current_uses[agent_name] = uses
        return cls(replace(user_data, commits=commits, receipts=receipts), queue, current_uses)


class HashRecord(NamedTuple):
    """A small record that contains hashes and times but no text, and so can outlive an erasure.

    There are three kinds:

    - `seen`: the key is a hash of a user's id. The name says whether the data is a thread's state, a group of deleted
      facts' hashes, a group of `storage/thread_index.py`, or one of the two records of the user's latest erasure that
      `storage/keys.py` names.
    - `member`: a user has joined a thread. The key is a hash of the thread's id, and the name is a hash of both ids.
    - `erased`: the key is a hash of a user's id, and the data is the time of their latest erasure.
    """

    kind: Literal["seen", "member", "erased"]
    key: str
    name: str
    data: str


class AdminStorage(ABC):
    """The operator's jobs. Where a method takes a `user_id` that may be None, None means every user."""

    # Status and checks

    @abstractmethod
    def stats(self, user_id: str | None) -> StoreStats:
        """Count the records, and describe damaged records and failed extractions."""

    @abstractmethod
    def run_checks(self, user_id: str | None, *, fix: bool) -> list[Check]:
        """Check the storage, for `doctor`. With `fix`, also repair whatever can be repaired without losing data."""

    # Expiry

    @abstractmethod
    def expire_turns(self, user_id: str | None) -> None:
        """Delete the kept turns that have expired, and everything that was derived from them."""

    @abstractmethod
    def expire_receipts(self, user_id: str | None) -> None:
        """Delete the receipts that have expired."""

    # Backups, which a store need not support

    def back_up(self, output: Path) -> BackupResult:
        """Write a backup of the whole store to `output`. Other processes may go on writing meanwhile."""
        raise UnsupportedError("this store has no backup of its own; use export")

    def restore(self, source: Path) -> RestoreResult:
        """Check the backup at `source`, and replace what is stored with it."""
        raise UnsupportedError("this store has no backup of its own; use import")

    # Copying, which a store need not support

    def dump_user(self, user_id: str) -> UserDump:
        """Return the user's data as of one moment, for another store's `restore_user`."""
        raise UnsupportedError(_CANNOT_BE_COPIED)

    def restore_user(self, user_id: str, dump: UserDump) -> None:
        """Store a dump atomically, for a user who has nothing in this store yet."""
        raise UnsupportedError(_CANNOT_BE_COPIED)

    def all_hash_records(self) -> Iterator[HashRecord]:
        """Yield every hash record. A user's are only certain to be complete after `dump_user` was called for them."""
        raise UnsupportedError(_CANNOT_BE_COPIED)

    def add_hash_records(self, records: Iterable[HashRecord]) -> None:
        """Store the hash records that this store does not have yet. Existing ones are not changed."""
        raise UnsupportedError(_CANNOT_BE_COPIED)
