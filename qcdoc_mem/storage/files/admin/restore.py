"""Restoring a backup into a data directory that other processes may have open.

The backup is checked in full before anything changes, and is then unpacked beside the data directory. Each user's
files are swapped under that user's lock. Nothing is deleted: the earlier data moves to a folder of its own.
"""

import os
import shutil
from collections import defaultdict
from pathlib import Path

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.results import RestoreResult
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import erasure
from qcdoc_mem.storage.files.admin import archive, migration, set_aside
from qcdoc_mem.storage.files.locking import lock_for_writing
from qcdoc_mem.storage.files.paths import FORMAT_FILE, DataDir, UserPaths
from qcdoc_mem.storage.files.queue import fingerprints
from qcdoc_mem.storage.files.records import bearer_tokens
from qcdoc_mem.storage.secret_patterns import SECRET_PATTERNS_FILE


def restore_backup(data_dir: DataDir, source: Path) -> RestoreResult:
    """Check a backup, and then put it in the place of the current data."""
    if source.resolve().is_relative_to(data_dir.path.resolve()):
        raise InvalidRequestError("move the backup out of the data directory first")
    summary = archive.verify(source)

    aside_folder = set_aside.create_folder(data_dir, source)
    incoming_folder = aside_folder / set_aside.INCOMING_FOLDER
    try:
        set_aside.record_folder(data_dir, aside_folder)
        archive.verify(source, extract_to=incoming_folder)
    except BaseException:
        disk.remove(aside_folder)
        raise
    incoming = DataDir(incoming_folder, data_dir.default_user_id)
    migration.migrate(incoming)

    data_dir.prepare_for_write()
    if summary.had_tokens:
        bearer_tokens.make_required(data_dir)
    _swap_users(data_dir, incoming, aside_folder)
    _swap_shared_files(data_dir.path, incoming_folder, aside_folder)
    disk.remove(incoming_folder)

    replaced = None
    if disk.list_names(aside_folder):
        shutil.copy(data_dir.path / FORMAT_FILE, aside_folder)  # With this file, the folder opens as a data directory.
        replaced = str(aside_folder)
    else:
        aside_folder.rmdir()
    return RestoreResult(users=summary.user_count, files=summary.file_count, replaced=replaced)


def _swap_users(data_dir: DataDir, incoming: DataDir, aside_folder: Path) -> None:
    """For each user in turn, move their current files aside, and move in their files from the backup."""
    current_users = _group_by_user_id(data_dir)
    incoming_users = _group_by_user_id(incoming)
    for user_id in dict.fromkeys([*current_users, *incoming_users]):
        with lock_for_writing(data_dir, user_id, recover=False) as writer:
            writer.announce_everything()
            current_paths = _paths_of_users(data_dir, [writer.user, *current_users[user_id]])
            _move_all(current_paths, data_dir.path, aside_folder)
            incoming_paths = _paths_of_users(incoming, incoming_users[user_id])
            _move_all(incoming_paths, incoming.path, data_dir.path)
            writer.announce_everything()


def _swap_shared_files(root: Path, incoming_folder: Path, aside_folder: Path) -> None:
    """Swap the files that belong to no user, after every user's have been."""
    _move_all(_shared_paths(root), root, aside_folder)
    _move_all(_shared_paths(incoming_folder), incoming_folder, root)
    # The fingerprints that are left are those of erased users and of shared threads.
    _move_all(list(archive.walk_files(incoming_folder / fingerprints.FOLDER)), incoming_folder, root)


def _group_by_user_id(data_dir: DataDir) -> defaultdict[str, list[UserPaths]]:
    """Return everyone's paths by user id. A user may have more than one folder."""
    users = defaultdict(list)
    for user in data_dir.all_user_paths():
        users[user.user_id].append(user)
    return users


def _paths_of_users(data_dir: DataDir, users: list[UserPaths]) -> list[Path]:
    paths = []
    for user in users:
        paths += archive.paths_of_user(data_dir, user)
    return paths


def _shared_paths(root: Path) -> list[Path]:
    """Return the team's secret patterns, and the copies that DeerFlow leaves directly under a root."""
    nobody = UserPaths(root, user_id="", folder=root, owns_root=False)
    return [root / SECRET_PATTERNS_FILE, *erasure.deerflow_copy_paths(nobody)]


def _move_all(paths: list[Path], old_root: Path, new_root: Path) -> None:
    """Durably move those of the paths that exist to the same places below another root."""
    for path in paths:
        if not os.path.lexists(path):
            continue
        target = new_root / path.relative_to(old_root)
        disk.make_folder(target.parent)
        shutil.move(path, target)
        disk.sync_folder(target.parent)
