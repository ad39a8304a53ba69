"""The file store's checks for `doctor`: permissions, broken files and damaged indexes."""

import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from qcdoc_mem.errors import BackendError
from qcdoc_mem.results import Check
from qcdoc_mem.results.admin import make_check
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import index
from qcdoc_mem.storage.files.admin import damage
from qcdoc_mem.storage.files.admin.stats import scan_scopes, select_distinct_users
from qcdoc_mem.storage.files.paths import DOT_FOLDERS, INDEX_FOLDER, DataDir, UserPaths
from qcdoc_mem.storage.files.records import bearer_tokens, history, review_items

_FOLLOW_THE_MESSAGE = "do as it says"  # The remedy for a problem whose own message says what to do.
_OWNER_BITS = 0o700
_OTHER_ACCOUNTS_BITS = 0o077


def run_checks(data_dir: DataDir, user_id: str | None, *, fix: bool, read_only: bool) -> list[Check]:
    """Check all of one user's files, or with None everyone's. `fix` never changes the text of a file."""
    users = select_distinct_users(data_dir, user_id)
    file_checks: list[Check] = []
    index_checks: list[Check] = []
    for user in users:
        problems: list[str] = []
        with damage.lock_despite_damage(data_dir, user.user_id, problems, read_only=read_only) as is_recovered:
            problems += damage.find_problems(user)
            if is_recovered:
                with damage.collect_errors(user.user_id, problems):
                    file_checks += _check_files(data_dir, user)
                    index_checks += _check_indexes(user, fix=fix)
        for problem in dict.fromkeys(problems):
            file_checks.append(make_check("files", problem, _FOLLOW_THE_MESSAGE))
    try:
        bearer_tokens.read(data_dir)
    except BackendError as error:
        file_checks.append(make_check("files", str(error), _FOLLOW_THE_MESSAGE))

    if user_id is None:
        private_folders = [data_dir.path / name for name in ("users", *DOT_FOLDERS)]
    else:
        private_folders = [user.folder for user in users]
    permission_checks = [] if read_only else _check_writable(data_dir)
    permission_checks += _check_private(data_dir, private_folders, fix=fix)

    if not permission_checks:
        permission_checks.append(make_check("permissions", "private to their owner"))
    if not file_checks:
        detail = "all can be read" if data_dir.path.exists() else f"{data_dir.path} does not exist yet"
        file_checks.append(make_check("files", detail))
    if not index_checks:
        index_checks.append(make_check("index", "sound"))
    return permission_checks + file_checks + index_checks


def _check_writable(data_dir: DataDir) -> list[Check]:
    """Check that the data directory can be written to, or can be created if it does not exist."""
    folder = data_dir.path
    while not folder.exists() and folder != folder.parent:
        folder = folder.parent
    if os.access(folder, os.W_OK | os.X_OK):
        return []
    return [make_check("permissions", f"{folder} cannot be written", "change its owner or mode, or set read_only")]


def _check_private(data_dir: DataDir, folders: list[Path], *, fix: bool) -> list[Check]:
    """Check that no other account has access to anything in these folders."""
    if sys.platform == "win32":
        return []
    exposed_modes = {}
    for folder in folders:
        for path, mode in _walk_modes(folder):
            if mode & _OTHER_ACCOUNTS_BITS:
                exposed_modes[path] = mode
    if not exposed_modes:
        return []
    if fix:
        for path, mode in exposed_modes.items():
            os.chmod(path, mode & _OWNER_BITS)
    exposed_paths = list(exposed_modes)
    example = os.path.relpath(exposed_paths[0], data_dir.path)
    problem = f"other accounts can reach {len(exposed_paths):,} files and folders, such as {example}"
    return [make_check("permissions", problem, "run `qcdoc-mem doctor --fix`", fixed=fix)]


def _walk_modes(top: Path) -> Iterator[tuple[str, int]]:
    """Yield the path and mode of a folder and of everything below it, apart from symbolic links."""
    for folder, _, names in os.walk(top):
        file_paths = [os.path.join(folder, name) for name in names]
        for path in (folder, *file_paths):
            try:
                mode = os.lstat(path).st_mode
            except OSError:  # A writer may have removed it, and what cannot be read is reported as damage.
                continue
            if not stat.S_ISLNK(mode):
                yield path, mode


def _check_files(data_dir: DataDir, user: UserPaths) -> Iterator[Check]:
    """Yield a failed check for each record, commit and review item of the user's that cannot be read."""
    record_problems = []
    for files in scan_scopes(user):
        record_problems += files.find_problems(user)
    for problem in dict.fromkeys(record_problems):
        yield make_check("files", problem, "fix it in an editor, or delete it")
    for problem in data_dir.find_owner_problems(user.folder.name):
        yield make_check("files", problem, _FOLLOW_THE_MESSAGE)
    damaged_paths = [path for path in history.commit_paths(user.folder) if not history.read(path)]
    damaged_paths += review_items.find_damaged(user)
    for path in damaged_paths:
        yield make_check("files", f"{user.relative_path(path)} is damaged", "copy it back from a backup, or delete it")


def _check_indexes(user: UserPaths, *, fix: bool) -> Iterator[Check]:
    """Yield a check for each damaged index. With `fix` it is deleted, and the next search builds it again."""
    for path in sorted((user.folder / INDEX_FOLDER).glob("*.sqlite")):
        if index.is_intact(path):
            continue
        if fix:
            disk.remove(path)
        problem = f"{user.relative_path(path)} is damaged, or does not contain the records that it should"
        yield make_check("index", problem, "run `qcdoc-mem reindex`", fixed=fix)
