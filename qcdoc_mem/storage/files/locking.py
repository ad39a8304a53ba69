"""A user's lock, and the head token by which other processes notice a commit."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from qcdoc_mem.storage.files import disk, journal
from qcdoc_mem.storage.files.paths import Home, Root, key_of


def head_path(root: Root, user_id: str) -> Path:
    """Return the file whose random content changes with the user's records. Like the lock, erasure leaves it be."""
    return root.locks / f"{key_of(user_id)}.head"


@dataclass(frozen=True, slots=True)
class Writer:
    """Exists only while the user's lock is held."""

    root: Root
    home: Home

    def commit(self, steps: Sequence[journal.Step], *, changes_records: bool) -> None:
        """Take all the steps or none."""
        self.root.prepare()
        journal.commit(self.home, steps, self.announce if changes_records else lambda: None)

    def announce(self) -> None:
        """Make every process read the user's records afresh."""
        token = secrets.token_hex(16).encode()
        disk.write(head_path(self.root, self.home.user_id), token, durable=False, truncate=False)


@contextmanager
def writing(
    root: Root, user_id: str, *, recover: bool = True, timeout_seconds: float = disk.LOCK_TIMEOUT_SECONDS
) -> Iterator[Writer]:
    """Hold the user's lock, after finishing any commit that a dead process left."""
    with disk.locked(root.locks / f"{key_of(user_id)}.lock", timeout_seconds):
        writer = Writer(root, root.home(user_id))
        if recover:
            journal.recover(writer.home, writer.announce)
        yield writer
