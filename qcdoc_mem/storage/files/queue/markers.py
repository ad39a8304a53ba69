"""The root's `.queue` folder: a file for each user who has queued work, so that a worker need not look at everyone.

The inboxes are the truth. A marker can be lost or damaged, so `unmarked_users` finds work without them.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from qcdoc_mem.errors import BackendError
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.paths import DataDir
from qcdoc_mem.storage.keys import hash_ids

_INBOX = ".inbox"
_LOCK_SECONDS = 0.05


class Markers(NamedTuple):
    """What the folder holds."""

    users: list[str]
    damaged: list[str]
    """The names of the markers that do not say whose they are."""
    readable: bool = True
    """Whether the folder itself could be listed."""


def path_of(root: DataDir, user_id: str) -> Path:
    """Return a user's marker. It contains their id."""
    return root.queue / hash_ids(user_id)


def read(root: DataDir) -> Markers:
    """Read every marker."""
    try:
        names = disk.list_names(root.queue)
    except OSError:
        return Markers([], [], readable=False)
    found = Markers([], [])
    for name in names:
        if name.startswith("."):
            continue
        user_id = _owner(root.queue / name)
        if user_id is not None:
            found.users.append(user_id)
        elif os.path.lexists(root.queue / name):
            found.damaged.append(name)
    return found


def is_marked(root: DataDir, user_id: str) -> bool:
    """Tell whether the user has a sound marker."""
    return _owner(path_of(root, user_id)) is not None


def set_marked(root: DataDir, user_id: str, *, marked: bool) -> None:
    """Write, repair or remove a user's marker. The caller holds the user's lock."""
    path = path_of(root, user_id)
    if not marked:
        disk.remove(path)
    elif not is_marked(root, user_id):
        try:
            if path.is_dir():
                disk.remove(path)
            disk.write_atomically(path, user_id.encode())
        except OSError:
            if read(root).readable:  # Otherwise workers look in every inbox, and need no marker.
                raise


def remove_damaged(root: DataDir, name: str) -> None:
    """Remove a marker that is still damaged. It is named like its user's lock."""
    with suppress(OSError, BackendError), disk.locked(root.locks / f"{name}.lock", _LOCK_SECONDS):
        if _owner(root.queue / name) is None:
            disk.remove(root.queue / name)


def unmarked_users(root: DataDir, marked: list[str]) -> list[str]:
    """Look in every user's folder, and return the others whose inbox is not empty or cannot be listed."""
    users = root.path / "users"
    folders = {name for name in disk.list_names(users) if _may_have_work(os.path.join(users, name))}
    for user_id in marked:
        with suppress(OSError):
            folders.discard(root.user_paths(user_id).folder.name)
    if not folders:
        return []  # Finding out whose a folder is takes much longer than listing it.
    return [home.user_id for home in root.all_user_paths() if home.folder.name in folders]


def _may_have_work(folder: str) -> bool:
    try:
        return bool(os.listdir(os.path.join(folder, _INBOX)))
    except FileNotFoundError:
        return False
    except OSError:
        return os.path.isdir(folder)


def _owner(path: Path) -> str | None:
    try:
        user_id = (disk.read(path) or b"").decode()
    except (OSError, UnicodeDecodeError):
        return None
    return user_id if hash_ids(user_id) == path.name else None
