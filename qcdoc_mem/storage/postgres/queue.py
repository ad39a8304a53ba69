"""The PostgreSQL store's queue: the methods of `QueueStorage`, which documents them.

As on files, the inbox alone says what work there is, and a commit succeeds only if its entries are still there. Unlike
the file store, this one schedules its own queue, so that workers need not poll every inbox. See `jobs.py`.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import TYPE_CHECKING

from qcdoc_mem.models.chunks import Chunk
from qcdoc_mem.models.queue_schedule import QueueEntry
from qcdoc_mem.models.records import Scope
from qcdoc_mem.models.thread_state import ThreadState
from qcdoc_mem.results import Receipt
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage import queue_entries
from qcdoc_mem.storage.keys import entry_thread_keys, hash_ids, thread_state_name
from qcdoc_mem.storage.postgres import hash_records, jobs
from qcdoc_mem.storage.postgres.database import Database
from qcdoc_mem.storage.postgres.inbox import Inbox, list_inboxes
from qcdoc_mem.storage.postgres.leases import LeaseSession
from qcdoc_mem.storage.postgres.locks import write_lock_number
from qcdoc_mem.storage.postgres.records import RecordKey, write_records
from qcdoc_mem.storage.postgres.user_tables import UserTables, read_receipts
from qcdoc_mem.storage.protocols.queue import Claim, DamagedEntryError, Lease, QueueStorage, QueueUpdate, Submission
from qcdoc_mem.storage.scheduling import Backlog, QueueConsumer, QueueKind

if TYPE_CHECKING:
    from qcdoc_mem.storage.postgres.runner import JobRunner


class PostgresQueue(QueueStorage):
    """The base class that gives `PostgresStore` its queue."""

    def __init__(self, database: Database, settings: BackendSettings) -> None:
        self._database = database
        self._settings = settings
        self._leases = LeaseSession(database)
        self._runner: JobRunner | None = None

    # Adding to the queue

    def enqueue(self, submission: Submission, admit: Callable[[ThreadState], QueueUpdate]) -> None:
        scope = submission.scope
        with self._lock_user(scope.user_id):
            old_state = self.thread_state(submission)
            update = admit(old_state)
            if queue_entries.adds_nothing(old_state, update):
                return
            kept_turns = {RecordKey(scope.agent_name, "turn", turn.id): turn for turn in update.kept_turns}
            write_records(self._database, scope.user_id, kept_turns)  # This also creates a new user's row.
            hash_records.write_thread_state(self._database, submission, update.thread_state)
            if update.hash_records:
                hash_records.write_by_name(self._database, scope.user_id, update.hash_records)
            self._inbox_of(scope.user_id).add_chunks(submission, update.chunks, self._settings.debounce_seconds)

    def thread_state(self, submission: Submission) -> ThreadState:
        return self.thread_state_by_name(submission.scope.user_id, thread_state_name(submission))

    def thread_state_by_name(self, user_id: str, name: str) -> ThreadState:
        return hash_records.read_thread_state(self._database, user_id, name)

    def is_thread_shared(self, user_id: str, thread_id: str, *, joining: bool) -> bool:
        return hash_records.is_thread_shared(self._database, user_id, thread_id, joining=joining)

    # Looking at the queue

    def queued_users(self) -> list[str]:
        query = "select user_id from users where user_key in (select user_key from inbox)"
        return sorted(encoded_id.decode() for encoded_id in self._database.fetch_column(query))

    def inbox(self, user_id: str) -> list[QueueEntry]:
        return self._inbox_of(user_id).list_entries()

    def inboxes(self, user_ids: Collection[str] | None) -> dict[str, list[QueueEntry]]:
        return list_inboxes(self._database, user_ids)

    def backlog(self) -> Backlog:
        query = "select count(*), count(*) filter (where attempts > 0), min(nullif(received_at, 0)) from inbox"
        entries, failed, oldest_at = self._database.fetch_row(query)
        return Backlog(entries, failed, oldest_at)

    # Scheduling

    def register_consumer(self, consumer: QueueConsumer) -> bool:
        # Only a process that consumes the queue needs this module, and it imports asyncio.
        from qcdoc_mem.storage.postgres.runner import JobRunner

        self._runner = JobRunner(self._database, self._leases, consumer, self._settings.max_concurrent_extractions)
        return True

    def consumed_queues(self) -> Collection[QueueKind]:
        return self._leases.consumed_queues()

    def expedite(self, entries: Sequence[tuple[str, str]]) -> None:
        jobs.expedite(self._database, entries)

    # Working on entries

    def try_lease(self, user_id: str) -> Lease | None:
        return self._leases.try_lease(user_id)

    def claim(self, user_id: str, lease: Lease, entries: Sequence[QueueEntry]) -> Claim:
        with self._lock_user(user_id):
            claim = self._inbox_of(user_id).claim(lease, entries)
        if claim is None:
            raise DamagedEntryError(queue_entries.DAMAGED_ENTRY_MESSAGE)
        return claim

    def requeue(
        self, claim: Claim, chunks: Sequence[Chunk], *, attempts: int, retry_at: float, receipt: Receipt
    ) -> None:
        user_id = claim.submission.scope.user_id
        inbox = self._inbox_of(user_id)
        with self._lock_user(user_id):
            inbox.remove_claimed(claim)
            retries = queue_entries.build_retry_entries(claim, chunks, attempts, retry_at, receipt["error"])
            inbox.add_entries(retries, due_at=retry_at)
            self._tables_of(user_id).add_receipts([receipt])

    def cancel_thread(self, scope: Scope, thread_id: str) -> int:
        self.enqueue(Submission(scope, thread_id, actor="", again=False), queue_entries.mark_undone)
        thread_keys = entry_thread_keys(scope, thread_id)
        return self._remove_entries(scope.user_id, lambda entry: entry.thread_key in thread_keys)

    def discard_parked(self, user_id: str) -> int:
        return self._remove_entries(user_id, lambda entry: entry.parked)

    def _remove_entries(self, user_id: str, should_remove: Callable[[QueueEntry], bool]) -> int:
        with self._lock_user(user_id):
            entry_ids = [entry.id for entry in self.inbox(user_id) if should_remove(entry)]
            return self._inbox_of(user_id).remove(entry_ids)

    # Receipts

    def receipts(self, user_id: str, since: datetime) -> list[Receipt]:
        return self._tables_of(user_id).receipts(since)

    def receipts_for_users(self, since: Mapping[str, datetime]) -> list[Receipt]:
        return read_receipts(self._database, {hash_ids(user_id): earliest for user_id, earliest in since.items()})

    # One user's lock and rows, which the rest of the store uses too

    def _lock_user(self, user_id: str) -> AbstractContextManager[None]:
        """Run a block as one transaction, under the user's lock."""
        return self._database.locked_transaction(write_lock_number(user_id))

    def _inbox_of(self, user_id: str) -> Inbox:
        return Inbox(self._database, hash_ids(user_id))

    def _tables_of(self, user_id: str) -> UserTables:
        return UserTables(self._database, hash_ids(user_id))
