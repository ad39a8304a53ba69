"""Reading the whole queue of a data directory, so that no user's damage hides their work or holds up another's."""

from collections.abc import Collection
from contextlib import suppress

from qcdoc_mem.core.schedule import Entry
from qcdoc_mem.errors import BackendError
from qcdoc_mem.storage.files import damage, inbox, journal, markers
from qcdoc_mem.storage.files.locking import writing
from qcdoc_mem.storage.files.paths import Root

_LOCK_SECONDS = 0.05


class Queue:
    """Unless it is read-only, it repairs each marker that it finds to be wrong."""

    def __init__(self, root: Root, *, read_only: bool) -> None:
        self._root = root
        self._read_only = read_only

    def users(self, *, thorough: bool) -> list[str]:
        """Return the users who may have work. Unless `thorough`, the markers are trusted while none is damaged."""
        found = markers.read(self._root)
        if not thorough and not found.damaged:
            return found.users
        unmarked = markers.unmarked_users(self._root, found.users)
        if not self._read_only:
            self.inboxes(unmarked)  # Reading an inbox repairs its marker.
            for name in found.damaged:
                markers.remove_damaged(self._root, name)
        return list(dict.fromkeys([*found.users, *unmarked]))

    def inbox(self, user_id: str) -> list[Entry]:
        """Return a user's entries. Raises OSError."""
        home = self._root.home(user_id)
        entries = inbox.entries(home)
        # A lock that is held for long, or a damaged journal, is for whoever takes the work to report.
        with suppress(OSError, BackendError):
            is_wrong = markers.is_marked(self._root, user_id) != bool(entries) or journal.is_pending(home)
            if is_wrong and not self._read_only:
                with writing(self._root, user_id, timeout_seconds=_LOCK_SECONDS) as writer:
                    inbox.mark(writer)
                    return inbox.entries(writer.home)
        return entries

    def inboxes(self, user_ids: Collection[str] | None) -> dict[str, list[Entry]]:
        """Return the entries of some users, or of all who may have any, leaving out those that are `unreadable`."""
        found = {}
        for user_id in self.users(thorough=True) if user_ids is None else user_ids:
            with suppress(OSError):
                found[user_id] = self.inbox(user_id)
        return found

    def unreadable(self, user_id: str | None) -> dict[str, str]:
        """Return the cause for one user, or for each, whose inbox cannot be listed."""
        found = {}
        for user in self.users(thorough=True) if user_id is None else [user_id]:
            try:
                inbox.entries(self._root.home(user))
            except OSError as error:
                found[user] = damage.unreadable(user, error)
        return found
