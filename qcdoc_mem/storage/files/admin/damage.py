"""Finding a user's damaged bookkeeping files. Both `status` and `doctor` show what is found here."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from qcdoc_mem.errors import BackendError
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import erasure_state, journal
from qcdoc_mem.storage.files.locking import lock_for_reading, lock_for_writing
from qcdoc_mem.storage.files.paths import DataDir, UserPaths
from qcdoc_mem.storage.files.queue import fingerprints, inbox
from qcdoc_mem.storage.files.records import turns
from qcdoc_mem.storage.keys import hash_ids


def problems(home: UserPaths) -> list[str]:
    """Describe each of the user's bookkeeping files that is damaged or cannot be read. This never raises."""
    found: list[str] = []
    for find in (_folders, journal.problems, _inbox, erasure_state.problems, _turns_and_ties):
        with reported(home.user_id, found):
            found += find(home)
    return list(dict.fromkeys(found))


@contextmanager
def reported(user_id: str, found: list[str]) -> Iterator[None]:
    """Turn a failure to read one user's files into a problem in `found`, so that a job for all users can go on."""
    try:
        yield
    except OSError as error:
        found.append(unreadable(user_id, error))
    except BackendError as error:
        found.append(str(error))


@contextmanager
def steady_if_possible(root: DataDir, user_id: str, found: list[str], *, read_only: bool) -> Iterator[bool]:
    """Keep writers out like `steady`, even if the user's last commit cannot be finished. Yield whether it was."""
    with ExitStack() as stack:
        is_settled = False
        with reported(user_id, found):
            stack.enter_context(lock_for_reading(root, user_id, read_only=read_only))
            is_settled = True
        if not is_settled:
            with reported(user_id, []):
                stack.enter_context(lock_for_writing(root, user_id, recover=False, timeout_seconds=1))
        yield is_settled


def unreadable(user_id: str, error: OSError) -> str:
    """Describe a file that the operating system would not read."""
    where = f" ({error.filename})" if error.filename else ""
    cause = f"{error.strerror or error}{where}"
    return f"a file of {user_id!r} cannot be read: {cause}; fix its permissions, or copy it back from a backup"


def damaged(home: UserPaths, path: Path) -> str:
    """Describe a file whose content is not what we wrote."""
    return f"{os.path.relpath(path, home.root)} is damaged"


def _folders(home: UserPaths) -> list[str]:
    folders = [home.folder / name for name in disk.list_names(home.folder) if name.startswith(".")]
    folders.append(home.root / fingerprints.FOLDER / hash_ids(home.user_id))
    found: list[str] = []
    for folder in folders:
        with reported(home.user_id, found), suppress(FileNotFoundError, NotADirectoryError):
            os.scandir(folder).close()
    return found


def _inbox(home: UserPaths) -> list[str]:
    inbox.check_readable(home)
    return []


def _turns_and_ties(home: UserPaths) -> list[str]:
    return [
        f"{damaged(home, path)}, so some kept turns are not returned; copy it back from a backup, "
        "or drop this user's kept turns with `qcdoc-mem prune --turns 0`"
        for path in turns.damaged(home)
    ]
