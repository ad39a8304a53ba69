"""Changing several files as one: a redo journal whose appearance is the commit.

New content is first written, in full, beside the journal. So a full disk fails before the commit, and what follows
the commit is only renames and removals, which recovery can repeat.
"""

import json
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from qcdoc_mem.errors import BackendError
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.paths import UserPaths

_FOLDER, _JOURNAL = ".journal", "commit.json"
_ANYTHING = "*"


@dataclass(frozen=True, slots=True)
class Step:
    """Give a path new content, or remove it if `data` is None."""

    path: Path
    data: bytes | None
    replaces: str | None = _ANYTHING
    """For a file that people edit: the digest it should have now. If it has another, theirs is kept."""


def is_pending(home: UserPaths) -> bool:
    """Tell whether a commit is being applied, or was cut short."""
    return (home.folder / _FOLDER / _JOURNAL).exists()


def commit(home: UserPaths, steps: Sequence[Step], announce: Callable[[Sequence[Path]], None]) -> None:
    """Take all the steps or none. The caller holds the user's lock and has called `recover`.

    `announce` is called before and after the files change, so that a reader without the lock can tell.
    """
    folder = home.folder / _FOLDER
    disk.make_folder(folder)
    token, records = secrets.token_hex(4), []
    try:
        for number, step in enumerate(steps):
            staged = None
            if step.data is not None:
                staged = f"{token}-{number}"
                disk.make_folder(step.path.parent)
                disk.write(folder / staged, step.data)
            records.append([step.path.relative_to(home.root).as_posix(), staged, step.replaces])
        disk.write(folder / token, json.dumps(records).encode())
        announce([step.path for step in steps])
    except OSError:
        _clear(folder)
        raise
    disk.move(folder / token, folder / _JOURNAL)
    disk.sync_folder(folder)
    recover(home, announce)


def recover(home: UserPaths, announce: Callable[[Sequence[Path]], None]) -> None:
    """Finish a commit that has a journal, and drop what one without it had staged. The caller holds the lock."""
    folder = home.folder / _FOLDER
    if (journal := disk.read(folder / _JOURNAL)) is not None:
        changed, records = set(), _records(home, journal)
        for target, staged, replaces in records:
            untouched = replaces == _ANYTHING or disk.digest(disk.read(target)) == replaces
            if untouched and staged is None:
                disk.remove(target)
            elif untouched and staged is not None and (folder / staged).exists():
                disk.make_folder(target.parent)
                disk.move(folder / staged, target)
            changed.add(target.parent)
        for parent in filter(Path.is_dir, changed):
            disk.sync_folder(parent)
        announce([target for target, _, _ in records])
        (folder / _JOURNAL).unlink()
    _clear(folder)


def problems(home: UserPaths) -> list[str]:
    """Describe a journal that cannot be recovered."""
    try:
        if (journal := disk.read(home.folder / _FOLDER / _JOURNAL)) is not None:
            _records(home, journal)
    except BackendError as error:
        return [str(error)]
    return []


def _records(home: UserPaths, journal: bytes) -> list[tuple[Path, str | None, str | None]]:
    try:
        records = [(home.root / path, staged, replaces) for path, staged, replaces in json.loads(journal)]
        for path, staged, _ in records:
            if ".." in path.relative_to(home.root).parts or (staged and Path(staged).name != staged):
                raise ValueError(path)
    except (ValueError, TypeError):
        raise BackendError(f"{home.folder / _FOLDER / _JOURNAL} is damaged; delete it to drop that one write") from None
    return records


def _clear(folder: Path) -> None:
    for name in disk.list_names(folder):
        disk.remove(folder / name)
