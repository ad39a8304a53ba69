"""A user's history: one JSON file for each commit, with every record's before and after."""

from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from qcdoc_mem.core.changes import Commit
from qcdoc_mem.storage.files import disk
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.paths import Home


@cache
def _codec() -> TypeAdapter[Commit]:
    return TypeAdapter(Commit)


def step(home: Home, commit: Commit) -> Step:
    """Return the step that records a commit."""
    path = home.folder / ".history" / f"{commit.at:%Y-%m}" / f"{commit.at:%dT%H%M%S%f}-{commit.id}.json"
    return Step(path, _codec().dump_json(commit))


def paths(folder: Path) -> list[Path]:
    """Return the history files of a user's folder, the newest first."""
    return sorted(folder.glob(".history/*/*.json"), reverse=True)


def read(path: Path) -> Commit | None:
    """Return the commit in a file, or None if the file is damaged or gone."""
    try:
        return _codec().validate_json(disk.read(path) or b"")
    except ValidationError:
        return None
