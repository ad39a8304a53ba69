"""The log from which other processes learn which of a user's files have changed.

The log starts with a random token, and each commit appends a line that lists its files. A reader remembers the token
and the log's size, and so rereads only the files that were listed since. A new token means that anything may have
changed. The token is random because a counter would restart after an erasure, and could be mistaken for an old value.
Like the lock, the log is kept outside the folder that erasure deletes.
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
_MAX_LOG_BYTES = 250_000


@dataclass(frozen=True, slots=True)
class LogPosition:
    """How far a reader has read. The default stands for a log that does not exist."""

    token: bytes = b""
    size: int = 0


def log_path(data_dir: DataDir, user_id: str) -> str:
    """Return the path of the user's log."""
    return str(data_dir.locks_folder / f"{hash_ids(user_id)}.head")


def announce(data_dir: DataDir, user_id: str, changed_paths: Sequence[Path] | None) -> None:
    """Log that these files changed, or with None that anything may have. The caller holds the user's lock."""
    path = log_path(data_dir, user_id)
    size = read_position(path).size
    if changed_paths is None or size < _TOKEN_BYTES or size >= _MAX_LOG_BYTES:
        _start_new_log(path)
        return
    line = json.dumps([changed.relative_to(data_dir.path).as_posix() for changed in changed_paths])
    disk.append(Path(path), size, f"{line}\n".encode(), durable=False)


def read_position(path: str) -> LogPosition:
    """Return the position of the log's end."""
    try:
        with open(path, "rb", buffering=0) as file:
            token = file.read(_TOKEN_BYTES)
            return LogPosition(token, size=file.seek(0, os.SEEK_END))
    except (FileNotFoundError, NotADirectoryError):
        return LogPosition()


def changed_between(data_dir: DataDir, path: str, old: LogPosition | None, new: LogPosition) -> set[str] | None:
    """Return the files that were logged between two positions, or None if anything may have changed."""
    if old == new:
        return set()
    data = disk.read(path) or b""
    if old is None:
        return None
    is_same_log = old.token == new.token == data[:_TOKEN_BYTES]
    if not is_same_log or not old.size < new.size <= len(data):
        return None
    changed_paths = set()
    try:
        for line in data[old.size : new.size].splitlines():
            for name in json.loads(line):
                changed_paths.add(str(data_dir.path / name))
    except (ValueError, TypeError):
        return None
    return changed_paths


def _start_new_log(path: str) -> None:
    """Replace the log with a new token. It is overwritten in place, so that a full disk cannot block an erasure."""
    token = secrets.token_hex(_TOKEN_BYTES // 2).encode()
    disk.write(Path(path), token, durable=False, truncate=False)
    os.truncate(path, _TOKEN_BYTES)
