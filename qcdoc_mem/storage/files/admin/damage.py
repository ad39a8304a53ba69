"""Finding a user's damaged bookkeeping files, and carrying on despite them.

`status`, `doctor` and `backup` work through all users, so one user's damage becomes a reported problem, not an error.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from qcdoc_mem.errors import BackendError
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import erasure_state, journal
from qcdoc_mem.storage.files.locking import lock_for_reading, lock_for_writing
from qcdoc_mem.storage.files.os_errors import describe_os_error
from qcdoc_mem.storage.files.paths import DataDir, UserPaths
from qcdoc_mem.storage.files.queue import fingerprints, inbox
from qcdoc_mem.storage.files.records import turn_links, turns

_SECOND_TRY_WAIT_SECONDS = 1


def find_problems(user: UserPaths) -> list[str]:
    """Describe each of the user's bookkeeping files that is damaged or cannot be read. This never raises."""
    problems: list[str] = []
    with collect_errors(user.user_id, problems):
        problems += _find_unreadable_folders(user)
    with collect_errors(user.user_id, problems):
        problems += journal.find_problems(user)
    with collect_errors(user.user_id, problems):
        inbox.check_readable(user)
    with collect_errors(user.user_id, problems):
        problems += erasure_state.find_problems(user)
    with collect_errors(user.user_id, problems):
        problems += _find_damaged_turns(user)
    return list(dict.fromkeys(problems))


@contextmanager
def collect_errors(user_id: str, problems: list[str]) -> Iterator[None]:
    """Catch a failure to read one user's files, and add its description to `problems`."""
    try:
        yield
    except OSError as error:
        problems.append(describe_unreadable(user_id, error))
    except BackendError as error:
        problems.append(str(error))


@contextmanager
def lock_despite_damage(data_dir: DataDir, user_id: str, problems: list[str], *, read_only: bool) -> Iterator[bool]:
    """Keep writers out as `lock_for_reading` does, even if the user's last commit cannot be finished.

    Yield True if all went well. Otherwise add the reason to `problems`, try for the lock alone, and yield False.
    """
    with ExitStack() as stack:
        is_recovered = False
        with collect_errors(user_id, problems):
            stack.enter_context(lock_for_reading(data_dir, user_id, read_only=read_only))
            is_recovered = True
        if not is_recovered:
            with suppress(OSError, BackendError):
                stack.enter_context(
                    lock_for_writing(data_dir, user_id, recover=False, timeout_seconds=_SECOND_TRY_WAIT_SECONDS)
                )
        yield is_recovered


def describe_unreadable(user_id: str, error: OSError) -> str:
    """Describe a file that the operating system would not read."""
    cause = describe_os_error(error)
    return f"a file of {user_id!r} cannot be read: {cause}; fix its permissions, or copy it back from a backup"


def _find_unreadable_folders(user: UserPaths) -> list[str]:
    folders = [user.folder / name for name in disk.list_names(user.folder) if name.startswith(".")]
    folders.append(fingerprints.user_folder(user))
    problems: list[str] = []
    for folder in folders:
        with collect_errors(user.user_id, problems), suppress(FileNotFoundError, NotADirectoryError):
            os.scandir(folder).close()
    return problems


def _find_damaged_turns(user: UserPaths) -> list[str]:
    problems = []
    for path in turn_links.find_damaged(user) + turns.find_damaged(user):
        problems.append(
            f"{user.relative_path(path)} is damaged, so some kept turns are not returned; copy it back from a backup, "
            "or drop this user's kept turns with `qcdoc-mem prune --turns 0`"
        )
    return problems
