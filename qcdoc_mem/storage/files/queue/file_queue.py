"""The file store's queue. No user's damaged files may hide their work, or hold up another's."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import datetime

from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.chunks import Chunk
from qcdoc_mem.models.queue_schedule import QueueEntry
from qcdoc_mem.models.records import Scope
from qcdoc_mem.results import Receipt
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import journal
from qcdoc_mem.storage.files.admin import damage
from qcdoc_mem.storage.files.locking import Writer, lock_for_writing
from qcdoc_mem.storage.files.os_errors import translate_os_errors
from qcdoc_mem.storage.files.paths import DataDir
from qcdoc_mem.storage.files.queue import inbox, markers
from qcdoc_mem.storage.files.records import receipts
from qcdoc_mem.storage.keys import hash_ids, thread_entry_groups
from qcdoc_mem.storage.port import Claim, Lease, Store

_LOCK_SECONDS = 0.05


class QueueStore(Store):
    """The methods of `FileStore` that work on queued conversations. They repair any marker that they find wrong."""

    _root: DataDir
    _read_only: bool

    @translate_os_errors
    def queued_users(self) -> list[str]:
        return self._users_with_work(thorough=False)

    @translate_os_errors
    def inbox(self, user_id: str) -> list[QueueEntry]:
        home = self._root.user_paths(user_id)
        entries = inbox.entries(home)
        # A lock that is held for long, or a damaged journal, is for whoever takes the work to report.
        with suppress(OSError, BackendError):
            is_wrong = markers.is_marked(self._root, user_id) != bool(entries) or journal.is_pending(home)
            if is_wrong and not self._read_only:
                with lock_for_writing(self._root, user_id, timeout_seconds=_LOCK_SECONDS) as writer:
                    inbox.mark(writer)
                    return inbox.entries(writer.home)
        return entries

    @translate_os_errors
    def inboxes(self, user_ids: Collection[str] | None) -> dict[str, list[QueueEntry]]:
        found = {}
        for user_id in self._users_with_work(thorough=True) if user_ids is None else user_ids:
            with suppress(BackendError):
                found[user_id] = self.inbox(user_id)
        return found

    @translate_os_errors
    def unreadable_inboxes(self, user_id: str | None) -> dict[str, str]:
        found = {}
        for user in self._users_with_work(thorough=True) if user_id is None else [user_id]:
            try:
                inbox.entries(self._root.user_paths(user))
            except OSError as error:
                found[user] = damage.unreadable(user, error)
        return found

    @translate_os_errors
    def try_lease(self, user_id: str) -> Lease | None:
        lease = disk.FileLease(self._root.locks / f"{hash_ids(user_id)}.lease")
        return lease if lease.is_held else None

    @translate_os_errors
    def claim(self, user_id: str, lease: Lease, entries: Sequence[QueueEntry]) -> Claim:
        with lock_for_writing(self._root, user_id) as writer:
            return inbox.claim(writer, lease, entries)

    @translate_os_errors
    def requeue(
        self, claim: Claim, pieces: Sequence[Chunk], *, attempts: int, retry_at: float, receipt: Receipt
    ) -> None:
        with lock_for_writing(self._root, claim.submission.scope.user_id) as writer:
            # Added before the old are removed, so that a reader without the lock never finds the inbox empty.
            steps = inbox.retry_steps(writer.home, claim, pieces, attempts, retry_at, receipt["error"])
            steps += inbox.removal_steps(writer.home, claim)
            writer.commit([*steps, receipts.step(writer.home, receipt)], changes_records=False)
            self._tidy(writer)

    @translate_os_errors
    def discard_parked(self, user_id: str) -> int:
        with lock_for_writing(self._root, user_id) as writer:
            return inbox.drop(writer, lambda entry: entry.parked)

    @translate_os_errors
    def cancel_thread(self, scope: Scope, thread_id: str) -> int:
        with lock_for_writing(self._root, scope.user_id) as writer:
            groups = thread_entry_groups(scope, thread_id)
            return inbox.drop(writer, lambda entry: entry.thread_key in groups)

    @translate_os_errors
    def receipts(self, user_id: str, since: datetime) -> list[Receipt]:
        return receipts.read(self._root.user_paths(user_id), since)

    def receipts_for_users(self, since: Mapping[str, datetime]) -> list[Receipt]:
        found = []
        for user_id, moment in since.items():
            with suppress(BackendError):  # One user's unreadable folder must not hide the others' receipts.
                found += self.receipts(user_id, moment)
        return found

    def _tidy(self, writer: Writer) -> None:
        receipts.prune(writer.home)
        with suppress(OSError):  # The work is committed, and a marker that stays only costs a look.
            inbox.mark(writer)

    def _users_with_work(self, *, thorough: bool) -> list[str]:
        """Unless `thorough`, the markers are trusted for as long as none is damaged."""
        found = markers.read(self._root)
        if not thorough and found.readable and not found.damaged:
            return found.users
        unmarked = markers.unmarked_users(self._root, found.users)
        if not self._read_only:
            self.inboxes(unmarked)  # Reading an inbox repairs its marker.
            for name in found.damaged:
                markers.remove_damaged(self._root, name)
        return list(dict.fromkeys([*found.users, *unmarked]))
