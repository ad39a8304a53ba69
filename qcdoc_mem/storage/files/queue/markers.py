"""The `.queue` folder: a marker file for each user who has queued work, so that a worker need not look at everyone.

A marker is named by the hash of the user's id, and contains the id. It is only a hint, and the inboxes are the truth:
since a marker can be lost or damaged, `find_unmarked_users` finds work without them.
"""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from qcdoc_mem.errors import BackendError
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.locking import BRIEF_WAIT_SECONDS
from qcdoc_mem.storage.files.paths import INBOX_FOLDER, DataDir
from qcdoc_mem.storage.keys import hash_ids


@dataclass(frozen=True, slots=True)
class MarkerListing:
    """The contents of the folder of markers."""

    user_ids: list[str] = field(default_factory=list)
    damaged_names: list[str] = field(default_factory=list)
    """The file names of the markers that do not say whose they are."""
    is_readable: bool = True
    """Whether the folder itself could be listed."""


def marker_path(data_dir: DataDir, user_id: str) -> Path:
    """Return the path of a user's marker."""
    return data_dir.queue_folder / hash_ids(user_id)


def read_all(data_dir: DataDir) -> MarkerListing:
    """Read every marker."""
    try:
        names = disk.list_names(data_dir.queue_folder)
    except OSError:
        return MarkerListing(is_readable=False)
    listing = MarkerListing()
    for name in names:
        if name.startswith("."):
            continue
        path = data_dir.queue_folder / name
        user_id = _read_owner(path)
        if user_id is not None:
            listing.user_ids.append(user_id)
        elif os.path.lexists(path):
            listing.damaged_names.append(name)
    return listing


def is_marked(data_dir: DataDir, user_id: str) -> bool:
    """Tell whether the user has an intact marker."""
    return _read_owner(marker_path(data_dir, user_id)) is not None


def set_marked(data_dir: DataDir, user_id: str, *, marked: bool) -> None:
    """Write, repair or remove a user's marker. The caller holds the user's lock."""
    path = marker_path(data_dir, user_id)
    if not marked:
        disk.remove(path)
        return
    if is_marked(data_dir, user_id):
        return
    try:
        if path.is_dir():
            disk.remove(path)
        disk.write_atomically(path, user_id.encode())
    except OSError:
        # If the whole folder is unreadable, workers look in every inbox, and so they need no marker.
        if read_all(data_dir).is_readable:
            raise


def remove_damaged(data_dir: DataDir, name: str) -> None:
    """Remove a marker if it is still damaged. This takes its user's lock, which is named by the same hash."""
    path = data_dir.queue_folder / name
    with suppress(OSError, BackendError), disk.locked(data_dir.locks_folder / f"{name}.lock", BRIEF_WAIT_SECONDS):
        if _read_owner(path) is None:
            disk.remove(path)


def find_unmarked_users(data_dir: DataDir, marked_user_ids: list[str]) -> list[str]:
    """Look in every user's folder, and return the unmarked users whose inbox is not empty or cannot be listed."""
    users_folder = data_dir.path / "users"
    folder_names = {name for name in disk.list_names(users_folder) if _may_have_work(os.path.join(users_folder, name))}
    for user_id in marked_user_ids:
        with suppress(OSError):
            folder_names.discard(data_dir.user_paths(user_id).folder.name)
    if not folder_names:
        return []  # This saves finding out whose each folder is, which takes much longer than listing it.
    return [user.user_id for user in data_dir.all_user_paths() if user.folder.name in folder_names]


def _may_have_work(user_folder: str) -> bool:
    try:
        return bool(os.listdir(os.path.join(user_folder, INBOX_FOLDER)))
    except FileNotFoundError:
        return False
    except OSError:
        return os.path.isdir(user_folder)


def _read_owner(path: Path) -> str | None:
    """Return the user id in a marker, or None if the marker is missing, unreadable, or not named by that id's hash."""
    try:
        user_id = (disk.read(path) or b"").decode()
    except (OSError, UnicodeDecodeError):
        return None
    return user_id if hash_ids(user_id) == path.name else None
