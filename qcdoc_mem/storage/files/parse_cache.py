"""A saved copy of a large scope's parsed files, so that the next process only has to check their `stat`.

The copy is kept in `.index`, and like the index it can be deleted at any time.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from qcdoc_mem.models.codec import codec_for
from qcdoc_mem.models.records import Fact, Note
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.paths import FORMAT_VERSION, INDEX_FOLDER, UserPaths
from qcdoc_mem.storage.files.scanning import Signature
from qcdoc_mem.version import __version__


@dataclass(frozen=True, slots=True)
class RecordFile:
    """One Markdown file as it was read: the fact or note in it, or the reason why it is broken."""

    signature: Signature | None
    """The file's signature when it was read. With None, the next scan reads it again."""
    digest: str | None = None
    fact: Fact | None = None
    note: Note | None = None
    problem: str | None = None
    is_link: bool = False
    """Whether the file is a symbolic link."""


def read(user: UserPaths, agent_name: str) -> dict[str, RecordFile]:
    """Return the saved files by path, or none if there is no usable copy."""
    try:
        data = disk.read(_cache_path(user, agent_name))
        if not data:
            return {}
        return codec_for(dict[str, RecordFile]).validate_json(data)
    except (OSError, ValidationError):
        return {}


def write(user: UserPaths, agent_name: str, files: Mapping[str, RecordFile]) -> None:
    """Save the files that have a signature and a printable path. The caller holds the user's lock."""
    reusable = {path: file for path, file in files.items() if file.signature and path.isprintable()}
    data = codec_for(dict[str, RecordFile]).dump_json(reusable, exclude_defaults=True)
    disk.write_atomically(_cache_path(user, agent_name), data, durable=False)


def _cache_path(user: UserPaths, agent_name: str) -> Path:
    return user.folder / INDEX_FOLDER / f"{__version__}-{FORMAT_VERSION}-{agent_name}.parsed"
