"""What the engine needs from a store. The user is the unit of locking, atomicity and erasure."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from qcdoc_mem.errors import UnsupportedError
from qcdoc_mem.index.ranking import Scores
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.bearer_tokens import BearerToken
from qcdoc_mem.models.changes import Commit, PendingItem, Plan
from qcdoc_mem.models.chunks import Chunk
from qcdoc_mem.models.erased_hashes import ErasedHash
from qcdoc_mem.models.queue_schedule import QueueEntry
from qcdoc_mem.models.records import FactUsage, KeptTurn, Scope, Snapshot
from qcdoc_mem.models.thread_state import ThreadState
from qcdoc_mem.models.token_usage import DailyUsage
from qcdoc_mem.models.user_data import AuditRecord, UserData
from qcdoc_mem.results import BackupResult, Check, Counts, ForgetResult, Receipt, RestoreResult
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.scheduling import Backlog, QueueConsumer

_NO_COPY = "this store cannot be copied; use export and import"


class ClaimLostError(Exception):
    """The claimed entries were erased, or the lease was given up. Nothing was written."""


class DamagedEntryError(Exception):
    """An entry could not be read, and has been parked. The others are as they were."""


class Lease(Protocol):
    """The sole right to extract for one user. It ends when released, or with its process."""

    @property
    def is_held(self) -> bool: ...

    def release(self) -> None:
        """Give it up, from any thread. Releasing twice is harmless."""


@dataclass(frozen=True, slots=True)
class Submission:
    """Where queued turns belong, and how they are to be read."""

    scope: Scope
    thread_id: str | None
    actor: str
    again: bool = False
    for_model: bool = False
    trace_id: str | None = None


class QueueUpdate(NamedTuple):
    """What a submission adds."""

    thread_state: ThreadState
    chunks: Sequence[Chunk]
    kept_turns: Sequence[KeptTurn] = ()


@dataclass(frozen=True, slots=True)
class Claim:
    """Inbox entries, read under a lease."""

    lease: Lease
    entries: tuple[QueueEntry, ...]
    submission: Submission
    turns: Chunk
    last_error: str | None = None
    """Why the last try failed."""


@dataclass(frozen=True, slots=True)
class Completion:
    """Work that a commit finishes: its entries leave the inbox, and its receipt is kept, in the same step."""

    claim: Claim | None
    """None for a conversation that was never queued."""
    build_receipt: Callable[[Plan, str | None], Receipt]
    """Called with the plan and the commit's id."""


class StoreStats(NamedTuple):
    """What `status` reports of the records."""

    problems: list[str]
    counts: list[Counts]
    is_complete: bool
    """False if there were too many users to look at them all."""


@dataclass(frozen=True, slots=True)
class UserDump:
    """All that a store keeps about a user, but for derived data. It is the same from any store."""

    user_data: UserData
    queue: Mapping[str, bytes]
    fact_uses: Mapping[str, Mapping[str, FactUsage]]
    """By agent and fact."""

    @classmethod
    def normalized(
        cls, dossier: UserData, queue: Mapping[str, bytes], uses: Mapping[str, Mapping[str, FactUsage]]
    ) -> "UserDump":
        """Put them in one order, and leave out the use of facts that have gone."""
        commits = tuple(sorted(dossier.commits, key=attrgetter("at", "id"), reverse=True))
        receipts = tuple(sorted(dossier.receipts, key=itemgetter("at", "id")))
        standing = {
            name: {key: use for key, use in uses.get(name, {}).items() if key in share.facts}
            for name, share in dossier.agents.items()
        }
        used = {name: each for name, each in standing.items() if each}
        return cls(replace(dossier, commits=commits, receipts=receipts), queue, used)


class HashRecord(NamedTuple):
    """Something that holds no text and outlives erasure. Its key and name are hashes."""

    kind: Literal["seen", "member", "erased"]
    """A thread's fingerprints or a user's erasure token; one user of a thread; the time of a user's last erasure."""
    key: str
    name: str
    data: str


class Store(ABC):
    """Every method may be called from any thread, and raises BackendError when the storage itself fails."""

    name: str
    database_address: str | None = None
    """Where a store that several machines share is, with no password."""

    @abstractmethod
    def __init__(self, settings: BackendSettings) -> None:
        """Open the store without creating anything."""

    @abstractmethod
    def load(self, scope: Scope) -> Snapshot:
        """Return the scope's memory, with every commit that any process has finished."""

    @abstractmethod
    def update(
        self, scope: Scope, planner: Callable[[Snapshot], Plan], *, actor: str, completion: Completion | None = None
    ) -> tuple[Plan, str | None]:
        """Under the user's lock, plan against fresh state and commit all of it or none.

        Return the plan and the commit's id, which is None if no record changed. `planner` may run more than once.
        Raises ClaimLostError if `settle` no longer stands.
        """

    @abstractmethod
    def history(self, user_id: str, since: datetime | None = None) -> Iterator[Commit]:
        """Yield the user's commits, the newest first. It may be called from inside a planner."""

    @abstractmethod
    def pending_items(self, scope: Scope) -> list[PendingItem]:
        """Return what waits for review, the oldest first. It may be called from inside a planner."""

    @abstractmethod
    def erased_hashes(self, user_id: str) -> list[ErasedHash]:
        """Return the bars against the user's erased words. It may be called from inside a planner, or `admit`."""

    @abstractmethod
    def users(self, limit: int | None = None) -> list[str]:
        """Return the users of whom anything is kept, or any `limit` of them."""

    def select_users(self, user_id: str | None) -> list[str]:
        """Return one user, or everyone for None."""
        return self.users() if user_id is None else [user_id]

    @abstractmethod
    def load_user_data(self, user_id: str) -> UserData:
        """Return all that is kept about the user, as of one moment. The queue may be left out."""

    @abstractmethod
    def rewrite_user(self, user_id: str, change: Callable[[UserData], UserData], *, erasing: bool = False) -> None:
        """Under the user's lock, make the whole of what is kept into what `change` returns, all of it or none.

        The queue changes only when `erasing`. Then no copy of what was taken out may remain, derived or
        damaged, and no extraction that is running may commit.
        """

    @abstractmethod
    def next_erasure_times(self, user_id: str | None) -> dict[str, datetime]:
        """Return when one user, or each, next has a forgotten fact to be erased, without reading any history."""

    @abstractmethod
    def add_audit_entries(self, user_id: str, entries: Sequence[AuditRecord]) -> None:
        """Add to the user's audit, which is bounded. This never creates a user."""

    @abstractmethod
    def audit_entries(self, user_id: str) -> list[AuditRecord]:
        """Return the user's audit, the oldest first."""

    @abstractmethod
    def bearer_tokens(self) -> Sequence[BearerToken]:
        """Return the bearer tokens as they are now. It is called for every request."""

    @abstractmethod
    def update_bearer_tokens(self, change: Callable[[Sequence[BearerToken]], Sequence[BearerToken]]) -> None:
        """Change the tokens, as one step across all processes."""

    def back_up(self, output: Path) -> BackupResult:
        """Write a backup while writers run."""
        raise UnsupportedError("this store has no backup of its own; use export")

    def restore(self, source: Path) -> RestoreResult:
        """Check a backup, and put it in the place of what is stored."""
        raise UnsupportedError("this store has no backup of its own; use import")

    def dump_user(self, user_id: str) -> UserDump:
        """Return what is kept about a user, as of one moment, for another store to `unpack`."""
        raise UnsupportedError(_NO_COPY)

    def restore_user(self, user_id: str, belongings: UserDump) -> None:
        """Keep all of it or none, for a user who has nothing here."""
        raise UnsupportedError(_NO_COPY)

    def all_hash_records(self) -> Iterator[HashRecord]:
        """Yield every trace. Those of a user are complete once they have been packed."""
        raise UnsupportedError(_NO_COPY)

    def add_hash_records(self, added: Iterable[HashRecord]) -> None:
        """Keep those that are not here yet."""
        raise UnsupportedError(_NO_COPY)

    @abstractmethod
    def drop_indexes(self, user_id: str) -> None:
        """Delete the user's indexes and vectors."""

    @abstractmethod
    def run_checks(self, user_id: str | None, *, fix: bool) -> list[Check]:
        """Check the storage of one user or of all, and with `fix` mend what can be mended without loss."""

    def start_background_work(self) -> None:  # noqa: B027 - optional.
        """Note that the process will stay, so that work in the background pays."""

    @abstractmethod
    def read_vectors(self, scope: Scope, model: str, keys: Iterable[bytes]) -> Mapping[bytes, bytes]:
        """Return the vectors that are kept for these hashes of text."""

    @abstractmethod
    def add_vectors(self, scope: Scope, model: str, vectors: Mapping[tuple[str, bytes], bytes]) -> None:
        """Keep vectors, by record id and hash of text, on a best-effort basis and only for records that still exist."""

    def comparable_vectors(self, scope: Scope, model: str) -> Mapping[bytes, int] | None:
        """Return, by hash of text, the size of each vector that `similarities` covers; None if it covers none."""
        return None

    def vector_similarities(
        self, scope: Scope, model: str, queries: Sequence[bytes]
    ) -> Mapping[bytes, Sequence[float]]:
        """Return, by hash of text, the inner product of each query with each kept vector of its size."""
        return {}

    @abstractmethod
    def index_bytes(self, scope: Scope) -> int:
        """Return the size of the user's derived data."""

    @abstractmethod
    def agents(self, user_id: str) -> list[str]:
        """Return the names of the user's agents that hold anything, and `NOTEBOOK` if that does."""

    @abstractmethod
    def expire_turns(self, user_id: str | None) -> None:
        """Delete the kept turns that are past their time, and all that was derived from them, for one user or all."""

    @abstractmethod
    def expire_receipts(self, user_id: str | None) -> None:
        """Delete the receipts that are past their time, for one user or all."""

    def rank_by_keywords(
        self, scope: Scope, catalog: ScopeIndex, terms: Sequence[str], limit: int | None
    ) -> Scores | None:
        """Rank the catalog's facts with the store's own index. None leaves it to plain matching in memory."""
        return None

    @abstractmethod
    def record_fact_uses(self, scope: Scope, fact_ids: Sequence[str], at: datetime) -> None:
        """Record, on a best-effort basis, that search returned these facts."""

    @abstractmethod
    def fact_uses(self, scope: Scope) -> Mapping[str, FactUsage]:
        """Return what `count_uses` has recorded. It is called from inside a planner."""

    @abstractmethod
    def enqueue(self, submission: Submission, admit: Callable[[ThreadState], QueueUpdate]) -> None:
        """Give `admit` what the thread has sent so far, then durably keep what it returns, all or none."""

    @abstractmethod
    def thread_state(self, submission: Submission) -> ThreadState:
        """Return what the thread has sent so far, changing nothing. It may be called from inside a planner."""

    @abstractmethod
    def read_hash_records(self, user_id: str, names: Collection[str]) -> Mapping[str, str]:
        """Return the data of those of a user's traces that exist. It may be called from inside a planner or `admit`."""

    @abstractmethod
    def is_thread_shared(self, user_id: str, thread_id: str, *, joining: bool) -> bool:
        """Tell whether another user has joined the thread. Only hashes are kept, and they outlive erasure."""

    @abstractmethod
    def queued_users(self) -> list[str]:
        """Return the users who may have queued work, without looking at the others."""

    @abstractmethod
    def inbox(self, user_id: str) -> list[QueueEntry]:
        """Return the user's inbox. Sorting by id gives the order of arrival. It never waits long."""

    def inboxes(self, user_ids: Collection[str] | None) -> dict[str, list[QueueEntry]]:
        """Return the `inbox` of some users, or of all who have work, leaving out the `unreadable_inboxes`."""
        return {user_id: self.inbox(user_id) for user_id in (self.queued_users() if user_ids is None else user_ids)}

    def unreadable_inboxes(self, user_id: str | None) -> dict[str, str]:
        """Return the cause for one user, or for each, whose inbox cannot be listed while the others' can."""
        return {}

    def backlog(self) -> Backlog:
        """Measure the queue."""
        entries = [entry for inbox in self.inboxes(None).values() for entry in inbox]
        oldest_at = min(filter(None, (entry.received_at for entry in entries)), default=None)
        return Backlog(len(entries), sum(entry.attempts > 0 for entry in entries), oldest_at)

    def register_consumer(self, attendant: QueueConsumer) -> bool:
        """Have it attend from now on to each user whose entries may be due, or return False if it must poll instead."""
        return False

    def consumed_queues(self) -> Collection[bool]:
        """Return what the processes that `serve` now take between them."""
        return ()

    def expedite(self, entries: Sequence[tuple[str, str]]) -> None:  # noqa: B027 - only for a store that serves.
        """Mark entries, given by user and id, as `hurried`, and have them attended to at once."""

    @abstractmethod
    def try_lease(self, user_id: str) -> Lease | None:
        """Take the user's lease, or return None at once if it is held anywhere."""

    @abstractmethod
    def claim(self, user_id: str, lease: Lease, entries: Sequence[QueueEntry]) -> Claim:
        """Read entries of one group. Raises ClaimLostError if one is gone, or DamagedEntryError."""

    @abstractmethod
    def requeue(
        self, claim: Claim, pieces: Sequence[Chunk], *, attempts: int, retry_at: float, receipt: Receipt
    ) -> None:
        """Put `pieces` in the place of the claimed entries, and keep the failure's receipt. Raises ClaimLostError."""

    @abstractmethod
    def cancel_thread(self, scope: Scope, thread_id: str) -> int:
        """Drop a thread's entries, running ones too, and return how many there were. Its turns still count as seen."""

    @abstractmethod
    def discard_parked(self, user_id: str) -> int:
        """Drop the user's parked entries, and return how many there were."""

    @abstractmethod
    def receipts(self, user_id: str, since: datetime) -> list[Receipt]:
        """Return the kept receipts from `since` on, the oldest first."""

    def receipts_for_users(self, since: Mapping[str, datetime]) -> list[Receipt]:
        """Return `receipts` for several users."""
        return [receipt for user_id, moment in since.items() for receipt in self.receipts(user_id, moment)]

    @abstractmethod
    def update_daily_usage(
        self, at: datetime, change: Callable[[DailyUsage], DailyUsage]
    ) -> tuple[DailyUsage, DailyUsage]:
        """Change one day's use of the model, as one step across all processes. Return it before and after."""

    @abstractmethod
    def daily_usage(self, until: datetime, count: int) -> dict[date, DailyUsage]:
        """Return those of the `count` days ending at `until` that have any use, the latest first."""

    @abstractmethod
    def erase_user(self, user_id: str) -> ForgetResult:
        """Remove all of the user's text and queued work, leaving only the `ThreadState` fingerprints."""

    @abstractmethod
    def erase_agent(self, scope: Scope, without: Callable[[str, Sequence[str]], str]) -> ForgetResult:
        """Erase one agent's facts, summaries, history and queue.

        The default agent's summaries lose the sentences that state those facts, since all agents may once have shared
        them. `without(summary, facts)` gives what is left of a summary.
        """

    @abstractmethod
    def stats(self, user_id: str | None) -> StoreStats:
        """Count the records, and describe broken ones and failed work, for one user or for all."""

    def secret_patterns(self) -> list[str]:
        """Return the team's extra patterns for the secret guard, one a line."""
        return []

    @abstractmethod
    def close(self) -> None:
        """Let go of whatever is held."""
