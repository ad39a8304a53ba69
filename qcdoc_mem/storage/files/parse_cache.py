"""A large scope's files as they were parsed, so that the next process need only check that they are unchanged."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from qcdoc_mem.models.codec import codec_for
from qcdoc_mem.models.records import Fact, Note
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import index
from qcdoc_mem.storage.files.paths import UserPaths
from qcdoc_mem.version import __version__

Signature = tuple[int, int, int, int]


@dataclass(frozen=True, slots=True)
class RecordFile:
    """One file. With no signature it is read again."""

    signature: Signature | None
    digest: str | None = None
    fact: Fact | None = None
    note: Note | None = None
    problem: str | None = None
    is_link: bool = False


def read(home: UserPaths, agent_name: str) -> dict[str, RecordFile]:
    """Return the files by path; none if there is no usable copy."""
    try:
        data = disk.read(_path(home, agent_name))
        return codec_for(dict[str, RecordFile]).validate_json(data) if data else {}
    except (OSError, ValidationError):
        return {}


def write(home: UserPaths, agent_name: str, files: Mapping[str, RecordFile]) -> None:
    """Keep a copy, beside the index and as disposable. The caller holds the user's lock."""
    sound = {path: file for path, file in files.items() if file.signature and path.isprintable()}
    disk.write_atomically(
        _path(home, agent_name), codec_for(dict[str, RecordFile]).dump_json(sound, exclude_defaults=True), durable=False
    )


def _path(home: UserPaths, agent_name: str) -> Path:
    return home.folder / index.FOLDER / f"{__version__}-{agent_name}.parsed"
