"""Changing several files in one atomic commit, with a redo journal.

A commit has three stages:

1. Each file's new content is written in full into the user's `.journal` folder, and so is a list of the changes.
   A full disk therefore fails here, before anything has changed.
2. One rename turns that list into `commit.json`. This is the moment of the commit.
3. The staged files are renamed into place, others are removed, and last `commit.json` is removed. After a crash, the
   next process to take the user's lock repeats this stage. A file that a person changed in the meantime is kept.

An extraction's facts, summaries, history entry, receipt and removal from the inbox are all in one such list.
"""

import json
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from qcdoc_mem.errors import BackendError
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.paths import UserPaths

FOLDER = ".journal"
_JOURNAL_FILE = "commit.json"
_ANY_DIGEST = "*"

Announce = Callable[[Sequence[Path]], None]
"""Tells readers that these paths are changing."""


@dataclass(frozen=True, slots=True)
class Step:
    """One change in a commit: give a path new content, or remove it if `data` is None."""

    path: Path
    data: bytes | None
    expected_digest: str | None = _ANY_DIGEST
    """For a file that people edit, the digest that it should have before the change, or None if it should not exist.

    If the file is not as expected, the step is skipped and the person's version is kept.
    """


@dataclass(frozen=True, slots=True)
class _StagedStep:
    """A step as the journal lists it. In the file, it is a JSON array of these three values."""

    path: Path
    staged_name: str | None
    """The file in the journal's folder that has the new content, or None for a removal."""
    expected_digest: str | None


def is_pending(user: UserPaths) -> bool:
    """Tell whether a commit is being applied, or was interrupted."""
    return _journal_path(user).exists()


def commit(user: UserPaths, steps: Sequence[Step], announce: Announce) -> None:
    """Apply all of the steps or none. The caller holds the user's lock and has called `recover`.

    `announce` is called both before and after the files change, so that a reader without the lock can tell that a
    commit overlapped its read.
    """
    folder = user.folder / FOLDER
    disk.make_folder(folder)
    prefix = secrets.token_hex(4)
    rows = []
    try:
        for number, step in enumerate(steps):
            staged_name = None
            if step.data is not None:
                staged_name = f"{prefix}-{number}"
                disk.make_folder(step.path.parent)
                disk.write(folder / staged_name, step.data)
            rows.append([step.path.relative_to(user.root).as_posix(), staged_name, step.expected_digest])
        disk.write(folder / prefix, json.dumps(rows).encode())
        announce([step.path for step in steps])
    except OSError:
        _empty_folder(folder)
        raise
    disk.move(folder / prefix, folder / _JOURNAL_FILE)  # This is the moment of the commit.
    disk.sync_folder(folder)
    recover(user, announce)


def recover(user: UserPaths, announce: Announce) -> None:
    """Finish a commit that has a journal, and delete whatever else was staged. The caller holds the user's lock."""
    folder = user.folder / FOLDER
    data = disk.read(folder / _JOURNAL_FILE)
    if data is not None:
        steps = _parse_journal(user, data)
        for step in steps:
            _apply(folder, step)
        for parent in {step.path.parent for step in steps}:
            if parent.is_dir():
                disk.sync_folder(parent)
        announce([step.path for step in steps])
        (folder / _JOURNAL_FILE).unlink()
    _empty_folder(folder)


def find_problems(user: UserPaths) -> list[str]:
    """Describe the user's journal if it is too damaged to recover."""
    try:
        data = disk.read(_journal_path(user))
        if data is not None:
            _parse_journal(user, data)
    except BackendError as error:
        return [str(error)]
    return []


def _apply(folder: Path, step: _StagedStep) -> None:
    """Apply one step, unless it has already been applied or a person has changed the file."""
    if step.expected_digest != _ANY_DIGEST and disk.digest(disk.read(step.path)) != step.expected_digest:
        return
    if step.staged_name is None:
        disk.remove(step.path)
    elif (folder / step.staged_name).exists():
        disk.make_folder(step.path.parent)
        disk.move(folder / step.staged_name, step.path)


def _parse_journal(user: UserPaths, data: bytes) -> list[_StagedStep]:
    """Return a journal's steps. Raises BackendError if it is damaged, or names a path outside the data directory."""
    steps = []
    try:
        for relative_path, staged_name, expected_digest in json.loads(data):
            path = user.root / relative_path
            if ".." in path.relative_to(user.root).parts:
                raise ValueError(path)
            if staged_name and Path(staged_name).name != staged_name:
                raise ValueError(staged_name)
            steps.append(_StagedStep(path, staged_name, expected_digest))
    except (ValueError, TypeError):
        raise BackendError(f"{_journal_path(user)} is damaged; delete it to drop that one write") from None
    return steps


def _journal_path(user: UserPaths) -> Path:
    return user.folder / FOLDER / _JOURNAL_FILE


def _empty_folder(folder: Path) -> None:
    for name in disk.list_names(folder):
        disk.remove(folder / name)
