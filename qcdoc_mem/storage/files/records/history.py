"""A user's history: one JSON file for each commit, with each changed record as it was before and after.

The files are named by their time, as in `.history/2026-03/31T090000000000-<commit id>.json`, so they sort in order.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from qcdoc_mem.models.changes import Commit
from qcdoc_mem.models.codec import codec_for
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.paths import UserPaths, safe_file_name

_FOLDER = ".history"
_FIRST_YEAR = 2000  # An earlier year may be written with fewer digits, and would not sort with the others.


def commit_step(user: UserPaths, commit: Commit) -> Step:
    """Return the step that adds a commit to the history."""
    name = safe_file_name(f"{commit.at:%dT%H%M%S%f}-{commit.id}", ".json")
    return Step(user.folder / _FOLDER / f"{commit.at:%Y-%m}" / name, codec_for(Commit).dump_json(commit))


def commit_paths(user_folder: Path, since: datetime | None = None) -> Iterator[Path]:
    """Yield the files of a user's commits, the newest first, going back no further than `since`."""
    oldest_name = ""
    if since and since.year > _FIRST_YEAR:
        oldest_name = f"{since.astimezone(UTC):%Y-%m/%dT%H%M%S%f}"
    folder = user_folder / _FOLDER
    for month in reversed(disk.list_names(folder)):
        for name in reversed(disk.list_names(folder / month)):
            if f"{month}/{name}" < oldest_name:
                return
            if name.endswith(".json"):
                yield folder / month / name


def has_commit_in_format_2(user_folder: Path) -> bool:
    """Tell whether format 2 wrote any commit of a fact, as it may have in a folder that has lost its `format.json`."""
    return any(b'"is_answer":' in (disk.read(path) or b"") for path in commit_paths(user_folder))


def read(path: Path) -> Commit | None:
    """Return the commit in a file, or None if the file is damaged or gone."""
    try:
        return codec_for(Commit).validate_json(disk.read(path) or b"")
    except ValidationError:
        return None
