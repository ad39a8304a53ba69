"""The file store's part of `doctor`: permissions, broken files, indexes and leftovers."""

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
from qcdoc_mem.storage.files.admin.stats import shelves
from qcdoc_mem.storage.files.paths import DOT_FOLDERS, DataDir, UserPaths
from qcdoc_mem.storage.files.records import bearer_tokens, history, review_items

_RUN_FIX = "run `qcdoc-mem doctor --fix`"


def examine(root: DataDir, user_id: str | None, *, fix: bool, read_only: bool) -> list[Check]:
    """Check one user's files or everyone's, all of them. A fix never changes a file's text."""
    homes = {home.folder: home for home in (root.all_user_paths() if user_id is None else [root.user_paths(user_id)])}
    broken, indexes = list[Check](), list[Check]()
    for home in homes.values():
        problems: list[str] = []
        with damage.steady_if_possible(root, home.user_id, problems, read_only=read_only) as is_settled:
            problems += damage.problems(home)
            if is_settled:
                with damage.reported(home.user_id, problems):
                    broken += _broken_files(root, home)
                    indexes += _damaged_indexes(home, fix=fix)
        broken += (make_check("files", problem, "do as it says") for problem in dict.fromkeys(problems))
    try:
        bearer_tokens.read(root)
    except BackendError as error:
        broken.append(make_check("files", str(error), "do as it says"))
    ours = [root.path / name for name in ("users", *DOT_FOLDERS)] if user_id is None else list(homes)
    permissions = list(_permissions(root, ours, fix=fix, read_only=read_only))
    return [
        *(permissions or [make_check("permissions", "private to their owner")]),
        *(
            broken
            or [make_check("files", "all can be read" if root.path.exists() else f"{root.path} does not exist yet")]
        ),
        *(indexes or [make_check("index", "sound")]),
    ]


def _permissions(root: DataDir, ours: list[Path], *, fix: bool, read_only: bool) -> Iterator[Check]:
    nearest = next(path for path in (root.path, *root.path.parents) if path.exists())
    if not read_only and not os.access(nearest, os.W_OK | os.X_OK):
        yield make_check("permissions", f"{nearest} cannot be written", "change its owner or mode, or set read_only")
    loose = (
        {}
        if sys.platform == "win32"
        else {path: mode for place in ours for path, mode in _modes(place) if mode & 0o077}
    )
    for path, mode in loose.items() if fix else ():
        os.chmod(path, mode & 0o700)
    if loose:
        first = os.path.relpath(next(iter(loose)), root.path)
        yield make_check(
            "permissions",
            f"other accounts can reach {len(loose):,} files and folders, such as {first}",
            _RUN_FIX,
            fixed=fix,
        )


def _modes(place: Path) -> Iterator[tuple[str, int]]:
    for folder, _, names in os.walk(place):
        for path in (folder, *(os.path.join(folder, name) for name in names)):
            try:
                if not stat.S_ISLNK(mode := os.lstat(path).st_mode):
                    yield path, mode
            except OSError:  # Writers go on meanwhile, and what cannot be read is reported as damage.
                continue


def _broken_files(root: DataDir, home: UserPaths) -> Iterator[Check]:
    by_hand = dict.fromkeys(problem for shelf in shelves(home) for problem in shelf.problems(home))
    yield from (make_check("files", problem, "mend it in an editor, or delete it") for problem in by_hand)
    yield from (make_check("files", problem, "do as it says") for problem in root.misfiled(home.folder.name))
    damaged = [path for path in history.paths(home.folder) if not history.read(path)]
    damaged += [
        path for path in (home.folder / review_items.FOLDER).glob("*/*.json") if not review_items.read_file(path)
    ]
    for path in damaged:
        yield make_check("files", damage.damaged(home, path), "copy it back from a backup, or delete it")


def _damaged_indexes(home: UserPaths, *, fix: bool) -> Iterator[Check]:
    for path in sorted((home.folder / index.FOLDER).glob("*.sqlite")):
        if not index.is_sound(path):
            if fix:
                disk.remove(path)
            found = f"{os.path.relpath(path, home.root)} is damaged, or does not hold what it says"
            yield make_check("index", found, "run `qcdoc-mem reindex`", fixed=fix)
