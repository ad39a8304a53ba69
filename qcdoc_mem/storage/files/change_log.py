"""How other processes learn which of a user's files changed: a log that starts with a random token.

A reader remembers the token and the length. A new token means that anything may have changed; a counter would restart
after erasure, and could pass for an old one. Like the lock, the log lies outside the folder that erasure deletes.
"""

import json
import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.paths import DataDir
from qcdoc_mem.storage.keys import hash_ids

_TOKEN_BYTES = 32
_MAX_BYTES = 250_000


@dataclass(frozen=True, slots=True)
class Mark:
    """How far a reader has read."""

    token: bytes = b""
    size: int = 0


def path_of(root: DataDir, user_id: str) -> str:
    """Return the user's log."""
    return str(root.locks / f"{hash_ids(user_id)}.head")


def announce(root: DataDir, user_id: str, changed: Sequence[Path] | None) -> None:
    """Log these files, or that anything may have changed. The caller holds the user's lock."""
    path = path_of(root, user_id)
    size = read(path).size
    if changed is None or not _TOKEN_BYTES <= size < _MAX_BYTES:
        # In place, so that a full disk cannot stand in the way of erasure.
        disk.write(Path(path), secrets.token_hex(_TOKEN_BYTES // 2).encode(), durable=False, truncate=False)
        os.truncate(path, _TOKEN_BYTES)
    else:
        line = json.dumps([each.relative_to(root.path).as_posix() for each in changed])
        disk.append(Path(path), size, f"{line}\n".encode(), durable=False)


def read(path: str) -> Mark:
    """Return where the log stands."""
    try:
        with open(path, "rb", buffering=0) as file:
            return Mark(file.read(_TOKEN_BYTES), file.seek(0, os.SEEK_END))
    except (FileNotFoundError, NotADirectoryError):
        return Mark()


def changed_between(root: DataDir, path: str, old: Mark | None, new: Mark) -> set[str] | None:
    """Return the files logged between two marks, or None if there is no telling."""
    if old == new:
        return set()
    data = disk.read(path) or b""
    if old is None or not old.token == new.token == data[:_TOKEN_BYTES] or not old.size < new.size <= len(data):
        return None
    try:
        return {str(root.path / name) for line in data[old.size : new.size].splitlines() for name in json.loads(line)}
    except (ValueError, TypeError):
        return None
