"""Bringing a data directory up to today's format.

`format.json` is raised first, with a note of the format that the data is still in, so that an earlier release writes
nothing more. Then each user is migrated in one commit, and last the note is removed. Migrating a user again changes
nothing, so a migration that was killed simply runs again.
"""

import errno
import logging

from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import journal
from qcdoc_mem.storage.files.admin import shared_summaries
from qcdoc_mem.storage.files.locking import lock_for_writing
from qcdoc_mem.storage.files.paths import FORMAT_VERSION, DataDir
from qcdoc_mem.storage.files.records import summaries

logger = logging.getLogger("qcdoc_mem")

_WAIT_FOR_ANOTHER_SECONDS = 3_600
_ABOUT_THE_WHOLE_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


def migrate(root: DataDir) -> None:
    """Migrate the directory if it needs that, or wait for the process that is doing so."""
    if not _is_outdated(root):
        return
    with disk.locked(root.locks / "migration.lock", _WAIT_FOR_ANOTHER_SECONDS):
        if not _is_outdated(root):
            return
        root.record_format(migrating_from=1)
        for user_id in dict.fromkeys(home.user_id for home in root.all_user_paths()):
            _migrate_user(root, user_id)
        root.record_format()


def _is_outdated(root: DataDir) -> bool:
    version = root.check_format()
    if version is not None:
        return version < FORMAT_VERSION
    # DeerFlow records no format, and lays its files out as format 1 does.
    return (root.path / summaries.FILE_NAME).is_file() or any(root.path.glob(f"users/*/{summaries.FILE_NAME}"))


def _migrate_user(root: DataDir, user_id: str) -> None:
    """One user's damaged files must not keep everyone else from writing. Their summaries then stay where they are."""
    try:
        if problems := journal.problems(root.user_paths(user_id)):
            logger.warning("One user's summaries stay with no agent: %s", problems[0])
            return
        with lock_for_writing(root, user_id) as writer:
            if steps := shared_summaries.moving_steps(writer.home):
                journal.commit(writer.home, steps, writer.announce)
    except OSError as error:
        if error.errno in _ABOUT_THE_WHOLE_DISK:
            raise
        logger.warning("One user's summaries stay with no agent: cannot use %s", error.filename)
