"""A user's history: one JSON file for each commit, with every record's before and after."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from qcdoc_mem.models.changes import Commit
from qcdoc_mem.models.codec import codec_for
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.paths import UserPaths, file_name

_FIRST_YEAR = 2000  # An earlier one may have fewer digits, and would not sort.


def step(home: UserPaths, commit: Commit) -> Step:
    """Return the step that records a commit."""
    path = home.folder / ".history" / f"{commit.at:%Y-%m}" / file_name(f"{commit.at:%dT%H%M%S%f}-{commit.id}", ".json")
    return Step(path, codec_for(Commit).dump_json(commit))


def paths(folder: Path, since: datetime | None = None) -> Iterator[Path]:
    """Yield the history files of a user's folder, the newest first."""
    oldest = f"{since.astimezone(UTC):%Y-%m/%dT%H%M%S%f}" if since and since.year > _FIRST_YEAR else ""
    for month in reversed(disk.list_names(folder / ".history")):
        for name in reversed(disk.list_names(folder / ".history" / month)):
            if f"{month}/{name}" < oldest:
                return
            if name.endswith(".json"):
                yield folder / ".history" / month / name


def read(path: Path) -> Commit | None:
    """Return the commit in a file, or None if the file is damaged or gone."""
    try:
        return codec_for(Commit).validate_json(disk.read(path) or b"")
    except ValidationError:
        return None
