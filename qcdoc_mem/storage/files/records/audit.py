"""A user's read audit: two JSON Lines files, of which the older gives way when the newer is full."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from pydantic import ValidationError

from qcdoc_mem.models.codec import codec_of
from qcdoc_mem.models.retention import after_erasure
from qcdoc_mem.models.user_data import Read
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import erased
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.locking import Writer
from qcdoc_mem.storage.files.paths import Home

FOLDER = ".audit"
_OLDER, _NEWER = "earlier.jsonl", "reads.jsonl"
_MAX_BYTES = 500_000


def append(writer: Writer, reads: Sequence[Read]) -> None:
    """Add entries, unless the user has no folder."""
    if not writer.home.folder.is_dir():
        return
    reads = after_erasure(reads, erased.stamped_at(writer.root, writer.home.user_id))
    writer.prepare()
    path = writer.home.folder / FOLDER / _NEWER
    size = path.stat().st_size if path.exists() else 0
    if size >= _MAX_BYTES:
        disk.move(path, path.with_name(_OLDER))
        size = 0
    disk.append(path, size, _lines(reads), durable=False)


def read(home: Home) -> list[Read]:
    """Return the entries, the oldest first."""
    found = []
    for name in (_OLDER, _NEWER):
        for line in filter(None, (disk.read(home.folder / FOLDER / name) or b"").split(b"\n")):
            with suppress(ValidationError):
                found.append(codec_of(Read).validate_json(line))
    return sorted(found, key=lambda entry: entry.at)


def steps(home: Home, reads: Sequence[Read]) -> list[Step]:
    """Return the steps that leave only these entries."""
    return [Step(home.folder / FOLDER / _OLDER, _lines(reads) or None), Step(home.folder / FOLDER / _NEWER, None)]


def _lines(reads: Iterable[Read]) -> bytes:
    """The line break comes first, so that a line which was cut short spoils no other."""
    return b"".join(b"\n" + codec_of(Read).dump_json(entry, exclude_defaults=True) for entry in reads)
