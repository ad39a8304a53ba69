"""A user's lock, and what may be done while it is held."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import change_log, journal
from qcdoc_mem.storage.files.paths import OWNER_FILE, DataDir, UserPaths
from qcdoc_mem.storage.keys import hash_ids


@dataclass(frozen=True, slots=True)
class Writer:
    """Exists only while the user's lock is held."""

    root: DataDir
    home: UserPaths

    def prepare(self) -> None:
        """Before a write, create the root's files, and say whose a folder is if its name does not."""
        self.root.prepare()
        if "~" in self.home.folder.name and not (self.home.folder / OWNER_FILE).exists():
            disk.write_atomically(self.home.folder / OWNER_FILE, self.home.user_id.encode())

    def commit(self, steps: Sequence[journal.Step], *, changes_records: bool) -> None:
        """Take all the steps or none."""
        self.prepare()
        journal.commit(self.home, steps, self.announce if changes_records else lambda _: None)

    def announce(self, paths: Sequence[Path] | None = None) -> None:
        """Make every process read these files again, or all of the user's. A folder among them counts as all."""
        if paths is not None:
            removes_a_folder = any(not path.suffix and path.parent.parent.name != ".seen" for path in paths)
            paths = None if removes_a_folder else [path for path in paths if path.suffix != ".json"]
        change_log.announce(self.root, self.home.user_id, paths)


@contextmanager
def lock_for_writing(
    root: DataDir, user_id: str, *, recover: bool = True, timeout_seconds: float = disk.LOCK_TIMEOUT_SECONDS
) -> Iterator[Writer]:
    """Hold the user's lock, after finishing any commit that a dead process left."""
    with disk.locked(root.locks / f"{hash_ids(user_id)}.lock", timeout_seconds):
        writer = Writer(root, root.user_paths(user_id))
        if recover:
            journal.recover(writer.home, writer.announce)
        yield writer


@contextmanager
def lock_for_reading(root: DataDir, user_id: str, *, read_only: bool) -> Iterator[None]:
    """Keep writers out while a user's files are read. A folder that is missing or cannot be written has no lock."""
    with ExitStack() as stack:
        try:
            if root.path.is_dir():
                stack.enter_context(lock_for_writing(root, user_id))
        except OSError:
            if not read_only:
                raise
        yield
