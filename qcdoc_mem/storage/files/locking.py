"""The user's lock, and the `Writer` through which its holder commits.

Lock files are kept in `.locks`, outside the folders that erasure deletes. If a lock's file were deleted while it was
held, a second process could create it again and take the lock too.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import change_log, journal
from qcdoc_mem.storage.files.paths import OWNER_FILE, DataDir, UserPaths
from qcdoc_mem.storage.keys import hash_ids

BRIEF_WAIT_SECONDS = 0.05
"""How long to wait for the lock when the work is optional, and can be left for another time."""


@dataclass(frozen=True, slots=True)
class Writer:
    """Write access to one user's files. It is valid only while that user's lock is held."""

    data_dir: DataDir
    user: UserPaths

    def prepare_for_write(self) -> None:
        """Create the data directory's own files, and record whose the folder is if its name has a hash in it."""
        self.data_dir.prepare_for_write()
        folder = self.user.folder
        if "~" in folder.name and not (folder / OWNER_FILE).exists():
            disk.write_atomically(folder / OWNER_FILE, self.user.user_id.encode())

    def commit(self, steps: Sequence[journal.Step], *, changes_records: bool) -> None:
        """Apply all of the steps or none. Readers are told only if `changes_records` says that snapshots change."""
        self.prepare_for_write()
        announce = self.announce_paths if changes_records else _announce_nothing
        journal.commit(self.user, steps, announce)

    def announce_paths(self, paths: Sequence[Path]) -> None:
        """Make every process read these files again, or all of the user's files if one of the paths is a folder."""
        if any(_may_be_folder(path) for path in paths):
            self.announce_everything()
            return
        # A reader rereads the summaries after any commit, and no other JSON file is part of a snapshot.
        record_paths = [path for path in paths if path.suffix != ".json"]
        change_log.announce(self.data_dir, self.user.user_id, record_paths)

    def announce_everything(self) -> None:
        """Make every process read all of the user's files again."""
        change_log.announce(self.data_dir, self.user.user_id, None)


@contextmanager
def lock_for_writing(
    data_dir: DataDir, user_id: str, *, recover: bool = True, timeout_seconds: float = disk.LOCK_TIMEOUT_SECONDS
) -> Iterator[Writer]:
    """Hold the user's lock. Unless `recover` is false, first finish any commit that a dead process left."""
    with disk.locked(data_dir.locks_folder / f"{hash_ids(user_id)}.lock", timeout_seconds):
        writer = Writer(data_dir, data_dir.user_paths(user_id))
        if recover:
            journal.recover(writer.user, writer.announce_paths)
        yield writer


@contextmanager
def lock_for_reading(data_dir: DataDir, user_id: str, *, read_only: bool) -> Iterator[None]:
    """Keep writers out while a user's files are read.

    No lock is taken if the data directory does not exist, or if the store is `read_only` and cannot write to it.
    """
    with ExitStack() as stack:
        try:
            if data_dir.path.is_dir():
                stack.enter_context(lock_for_writing(data_dir, user_id))
        except OSError:
            if not read_only:
                raise
        yield


def _may_be_folder(path: Path) -> bool:
    """Judge by the name, since the path may be gone. The only files with no suffix are in `.seen/<user hash>`."""
    return not path.suffix and path.parent.parent.name != ".seen"


def _announce_nothing(paths: Sequence[Path]) -> None:
    pass
