"""What the store records about erasures. None of it contains the user's text.

- The erased hashes, in the user's `.erased/bars.json`, keep erased words from being learnt again.
- The time of the user's last erasure is the modification time of an empty file in `.locks`.
- A marker in `.forgetting` says when the next of the facts that the user asked to forget is due to be erased.
"""

import json
import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.codec import codec_for
from qcdoc_mem.models.erased_hashes import ErasedHash
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.paths import DataDir, UserPaths
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.text.times import format_time, parse_time

MARKERS_FOLDER = ".forgetting"
ERASURE_TIME_SUFFIX = ".erased"
_HASHES_FOLDER = ".erased"
_HASHES_FILE_STEM = "bars"
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


# Erased hashes


def read_hashes(user: UserPaths) -> list[ErasedHash] | None:
    """Return the user's erased hashes, or None if one of their files is damaged."""
    hashes = []
    for path in _hash_files(user):
        file_hashes = _read_hash_file(path)
        if file_hashes is None:
            return None
        hashes += file_hashes
    return hashes


def require_hashes(user: UserPaths) -> list[ErasedHash]:
    """Return the user's erased hashes. Raises BackendError if any are lost, as erased words could be learnt again."""
    hashes = read_hashes(user)
    if hashes is None:
        raise BackendError("; ".join(find_problems(user)))
    return hashes


def find_problems(user: UserPaths) -> list[str]:
    """Describe the user's damaged files of erased hashes."""
    problems = []
    for path in _hash_files(user):
        if _read_hash_file(path) is None:
            problems.append(
                f"{user.relative_path(path)} is damaged, so nothing is learnt or imported for this user; "
                "copy it back from a backup, or delete it and accept that erased words may be learnt again"
            )
    return problems


def hash_steps(user: UserPaths, hashes: Iterable[ErasedHash]) -> list[Step]:
    """Return the steps that store these erased hashes, and no others, in one file.

    If a file is damaged, it is left for a person to repair, and the hashes go into a new file beside it.
    """
    data = codec_for(list[ErasedHash]).dump_json(sorted(hashes))
    folder = user.folder / _HASHES_FOLDER
    if read_hashes(user) is None:
        return [Step(folder / f"{_HASHES_FILE_STEM}-{secrets.token_hex(4)}.json", data)]
    main_path = folder / f"{_HASHES_FILE_STEM}.json"
    removals = [Step(path, None) for path in _hash_files(user) if path != main_path]
    return [Step(main_path, data), *removals]


def _hash_files(user: UserPaths) -> list[Path]:
    folder = user.folder / _HASHES_FOLDER
    names = disk.list_names(folder)
    return [folder / name for name in names if name.startswith(_HASHES_FILE_STEM) and name.endswith(".json")]


def _read_hash_file(path: Path) -> list[ErasedHash] | None:
    """Return the hashes in a file, or None if it is damaged. A missing file counts as empty."""
    data = disk.read(path)
    if data is None:
        return []
    try:
        return codec_for(list[ErasedHash]).validate_json(data)
    except ValidationError:
        return None


# The time of the last erasure


def record_erasure_time(data_dir: DataDir, user_id: str) -> None:
    """Record that something of the user's is being erased. The file is empty, so this works on a full disk too."""
    with suppress(OSError):
        path = _erasure_time_path(data_dir, hash_ids(user_id))
        disk.write(path, b"", durable=False)
        path.touch()


def copy_in_erasure_time(data_dir: DataDir, user_hash: str, at: datetime) -> None:
    """Record a time of erasure that comes from another store, unless this store already has one for the user."""
    path = _erasure_time_path(data_dir, user_hash)
    if not path.exists():
        disk.write_atomically(path, b"")
        os.utime(path, (at.timestamp(), at.timestamp()))


def read_erasure_time(data_dir: DataDir, user_id: str) -> datetime | None:
    """Return when something of the user's was last erased, or None if nothing ever was."""
    try:
        return datetime.fromtimestamp(_erasure_time_path(data_dir, hash_ids(user_id)).stat().st_mtime, UTC)
    except OSError:
        return None


def _erasure_time_path(data_dir: DataDir, user_hash: str) -> Path:
    return data_dir.locks_folder / f"{user_hash}{ERASURE_TIME_SUFFIX}"


# Scheduled erasures


def marker_path(data_dir: DataDir, user_id: str) -> Path:
    """Return the path of the file that marks a user as having an erasure scheduled."""
    return data_dir.path / MARKERS_FOLDER / f"{hash_ids(user_id)}.json"


def marker_steps(data_dir: DataDir, user_id: str, due: datetime | None) -> list[Step]:
    """Return the step, if one is needed, that records when the user's next erasure is due, or that none is."""
    data = None
    if due is not None:
        data = json.dumps({"user_id": user_id, "due": format_time(due)}).encode()
    path = marker_path(data_dir, user_id)
    if disk.read(path) == data:
        return []
    return [Step(path, data)]


def read_due_times(data_dir: DataDir, user_id: str | None) -> dict[str, datetime]:
    """Return by user id when the next erasure is due, for one user or for all.

    A user whose marker is damaged counts as overdue. That keeps what they asked to forget hidden, and it causes the
    marker to be written again.
    """
    paths: Iterable[Path]
    if user_id is None:
        paths = (data_dir.path / MARKERS_FOLDER).glob("*.json")
    else:
        paths = [marker_path(data_dir, user_id)]
    due_times = {}
    for path in paths:
        try:
            data = disk.read(path)
            if data is None:
                continue
            marker = json.loads(data)
            due_times[str(marker["user_id"])] = parse_time(marker["due"])
        except (OSError, ValueError, KeyError, TypeError):
            for owner in _find_marker_owners(data_dir, path, user_id):
                due_times[owner] = _LONG_AGO
    return due_times


def _find_marker_owners(data_dir: DataDir, path: Path, user_id: str | None) -> list[str]:
    """Work out from its name whose a damaged marker is."""
    if user_id:
        return [user_id]
    return [user.user_id for user in data_dir.all_user_paths() if marker_path(data_dir, user.user_id) == path]
