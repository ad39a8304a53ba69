"""Upgrading a data directory to the current format.

First the version in `format.json` is raised, with a note of the format that the data is still in, so that an earlier
release writes nothing more. Then each user is migrated in one commit, and last the note is removed. Migrating a user
again changes nothing, so a migration that was killed simply runs again.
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

_WAIT_FOR_OTHER_PROCESS_SECONDS = 3_600
_WHOLE_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


def migrate(data_dir: DataDir) -> None:
    """Migrate the directory if it is outdated, or wait for another process that is doing so."""
    if not _is_outdated(data_dir):
        return
    with disk.locked(data_dir.locks_folder / "migration.lock", _WAIT_FOR_OTHER_PROCESS_SECONDS):
        if not _is_outdated(data_dir):
            return
        data_dir.write_format(migrating_from=1)
        for user_id in dict.fromkeys(user.user_id for user in data_dir.all_user_paths()):
            _migrate_user(data_dir, user_id)
        data_dir.write_format()


def _is_outdated(data_dir: DataDir) -> bool:
    version = data_dir.check_format()
    if version is not None:
        return version < FORMAT_VERSION
    # DeerFlow records no format, and lays its files out as format 1 does.
    root = data_dir.path
    return (root / summaries.FILE_NAME).is_file() or any(root.glob(f"users/*/{summaries.FILE_NAME}"))


def _migrate_user(data_dir: DataDir, user_id: str) -> None:
    """Give a user's shared summaries to the agent that owns them.

    If the user's files are damaged, the summaries stay where they are, so that everyone else can still write.
    """
    try:
        problems = journal.find_problems(data_dir.user_paths(user_id))
        if problems:
            logger.warning("One user's summaries were not moved to their agent: %s", problems[0])
            return
        with lock_for_writing(data_dir, user_id) as writer:
            steps = shared_summaries.move_steps(writer.user)
            if steps:
                # `writer.commit` would refuse, because the directory is still in the earlier format.
                journal.commit(writer.user, steps, writer.announce_paths)
    except OSError as error:
        if error.errno in _WHOLE_DISK_ERRORS:
            raise
        logger.warning("One user's summaries were not moved to their agent: cannot use %s", error.filename)
