"""The file store's methods for queued conversations and their receipts.

One user's damaged files must neither hide that user's work nor hold up anyone else's.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from datetime import datetime

from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.chunks import Chunk
from qcdoc_mem.models.queue_schedule import QueueEntry
from qcdoc_mem.models.records import Scope
from qcdoc_mem.models.thread_state import ThreadState
from qcdoc_mem.results import Receipt
from qcdoc_mem.storage import disk, queue_entries
from qcdoc_mem.storage.files import journal
from qcdoc_mem.storage.files.admin import damage
from qcdoc_mem.storage.files.base import FileStoreBase
from qcdoc_mem.storage.files.locking import BRIEF_WAIT_SECONDS, Writer, lock_for_writing
from qcdoc_mem.storage.files.os_errors import translate_os_errors
from qcdoc_mem.storage.files.queue import fingerprints, inbox, markers
from qcdoc_mem.storage.files.records import receipts
from qcdoc_mem.storage.keys import entry_thread_keys, hash_ids, thread_state_name
from qcdoc_mem.storage.protocols.queue import Claim, Lease, QueueUpdate, Submission


class QueueMixin(FileStoreBase):
    """The part of `FileStore` that works on the queue. `Store` documents the methods.

    The methods that list work also repair any marker that they find to be wrong.
    """

    # Adding work

    @translate_os_errors
    def enqueue(self, submission: Submission, admit: Callable[[ThreadState], QueueUpdate]) -> None:
        with lock_for_writing(self._data_dir, submission.scope.user_id) as writer:
            inbox.enqueue(writer, submission, admit)

    def thread_state(self, submission: Submission) -> ThreadState:
        return self.thread_state_by_name(submission.scope.user_id, thread_state_name(submission))

    @translate_os_errors
    def thread_state_by_name(self, user_id: str, name: str) -> ThreadState:
        return inbox.read_thread_state(self._data_dir.user_paths(user_id), name)

    @translate_os_errors
    def is_thread_shared(self, user_id: str, thread_id: str, *, joining: bool) -> bool:
        return fingerprints.is_thread_shared(self._data_dir, user_id, thread_id, joining=joining)

    # Finding work

    @translate_os_errors
    def queued_users(self) -> list[str]:
        return self._find_users_with_work(trust_markers=True)

    @translate_os_errors
    def inbox(self, user_id: str) -> list[QueueEntry]:
        user = self._data_dir.user_paths(user_id)
        entries = inbox.list_entries(user)
        # If the lock is held for long or the journal is damaged, whoever takes the work will report that.
        with suppress(OSError, BackendError):
            needs_repair = markers.is_marked(self._data_dir, user_id) != bool(entries) or journal.is_pending(user)
            if needs_repair and not self._read_only:
                with lock_for_writing(self._data_dir, user_id, timeout_seconds=BRIEF_WAIT_SECONDS) as writer:
                    inbox.update_marker(writer)
                    return inbox.list_entries(writer.user)
        return entries

    @translate_os_errors
    def inboxes(self, user_ids: Collection[str] | None) -> dict[str, list[QueueEntry]]:
        if user_ids is None:
            user_ids = self._find_users_with_work(trust_markers=False)
        entries_by_user = {}
        for user_id in user_ids:
            with suppress(BackendError):
                entries_by_user[user_id] = self.inbox(user_id)
        return entries_by_user

    @translate_os_errors
    def unreadable_inboxes(self, user_id: str | None) -> dict[str, str]:
        problems = {}
        for queued_user_id in self._select_queued_users(user_id):
            try:
                inbox.list_entries(self._data_dir.user_paths(queued_user_id))
            except OSError as error:
                problems[queued_user_id] = damage.describe_unreadable(queued_user_id, error)
        return problems

    def _select_queued_users(self, user_id: str | None) -> list[str]:
        if user_id is None:
            return self._find_users_with_work(trust_markers=False)
        return [user_id]

    def _find_users_with_work(self, *, trust_markers: bool) -> list[str]:
        """Return the users who may have work. Every inbox is looked at, unless the markers are trusted and intact."""
        listing = markers.read_all(self._data_dir)
        if trust_markers and listing.is_readable and not listing.damaged_names:
            return listing.user_ids
        unmarked_user_ids = markers.find_unmarked_users(self._data_dir, listing.user_ids)
        if not self._read_only:
            self.inboxes(unmarked_user_ids)  # Reading an inbox repairs its marker.
            for name in listing.damaged_names:
                markers.remove_damaged(self._data_dir, name)
        return list(dict.fromkeys(listing.user_ids + unmarked_user_ids))

    # Doing work

    @translate_os_errors
    def try_lease(self, user_id: str) -> Lease | None:
        lease = disk.FileLease(self._data_dir.locks_folder / f"{hash_ids(user_id)}.lease")
        return lease if lease.is_held else None

    @translate_os_errors
    def claim(self, user_id: str, lease: Lease, entries: Sequence[QueueEntry]) -> Claim:
        with lock_for_writing(self._data_dir, user_id) as writer:
            return inbox.claim(writer, lease, entries)

    @translate_os_errors
    def requeue(
        self, claim: Claim, chunks: Sequence[Chunk], *, attempts: int, retry_at: float, receipt: Receipt
    ) -> None:
        with lock_for_writing(self._data_dir, claim.submission.scope.user_id) as writer:
            # New entries are added before the old are removed, so a reader with no lock never finds the inbox empty.
            steps = inbox.retry_steps(writer.user, claim, chunks, attempts, retry_at, receipt["error"])
            steps += inbox.removal_steps(writer.user, claim)
            steps.append(receipts.receipt_step(writer.user, receipt))
            writer.commit(steps, changes_records=False)
            self._clean_up_after_batch(writer)

    @translate_os_errors
    def discard_parked(self, user_id: str) -> int:
        with lock_for_writing(self._data_dir, user_id) as writer:
            return inbox.drop_entries(writer, lambda entry: entry.parked)

    @translate_os_errors
    def cancel_thread(self, scope: Scope, thread_id: str) -> int:
        with lock_for_writing(self._data_dir, scope.user_id) as writer:
            inbox.enqueue(writer, Submission(scope, thread_id, actor="", again=False), queue_entries.mark_undone)
            thread_keys = entry_thread_keys(scope, thread_id)
            return inbox.drop_entries(writer, lambda entry: entry.thread_key in thread_keys)

    def _clean_up_after_batch(self, writer: Writer) -> None:
        receipts.delete_expired(writer.user)
        with suppress(OSError):  # The work is committed, and a marker that stays only costs a needless look.
            inbox.update_marker(writer)

    # Receipts

    @translate_os_errors
    def receipts(self, user_id: str, since: datetime) -> list[Receipt]:
        return receipts.read(self._data_dir.user_paths(user_id), since)

    def receipts_for_users(self, since: Mapping[str, datetime]) -> list[Receipt]:
        all_receipts = []
        for user_id, start in since.items():
            with suppress(BackendError):  # One user's unreadable folder must not hide the others' receipts.
                all_receipts += self.receipts(user_id, start)
        return all_receipts
