"""A user's read audit: two JSON Lines files, of which the older gives way when the newer is full."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from pydantic import ValidationError

from qcdoc_mem.models.codec import codec_for
from qcdoc_mem.models.retention import drop_queries_near_erasure
from qcdoc_mem.models.user_data import AuditRecord
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import erasure_state
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.locking import Writer
from qcdoc_mem.storage.files.paths import UserPaths

FOLDER = ".audit"
_OLDER, _NEWER = "earlier.jsonl", "reads.jsonl"
_MAX_BYTES = 500_000


def append(writer: Writer, reads: Sequence[AuditRecord]) -> None:
    """Add entries, unless the user has no folder."""
    if not writer.home.folder.is_dir():
        return
    reads = drop_queries_near_erasure(reads, erasure_state.stamped_at(writer.root, writer.home.user_id))
    writer.prepare()
    path = writer.home.folder / FOLDER / _NEWER
    size = path.stat().st_size if path.exists() else 0
    if size >= _MAX_BYTES:
        disk.move(path, path.with_name(_OLDER))
        size = 0
    disk.append(path, size, _lines(reads), durable=False)


def read(home: UserPaths) -> list[AuditRecord]:
    """Return the entries, the oldest first."""
    found = []
    for name in (_OLDER, _NEWER):
        for line in filter(None, (disk.read(home.folder / FOLDER / name) or b"").split(b"\n")):
            with suppress(ValidationError):
                found.append(codec_for(AuditRecord).validate_json(line))
    return sorted(found, key=lambda entry: entry.at)


def steps(home: UserPaths, reads: Sequence[AuditRecord]) -> list[Step]:
    """Return the steps that leave only these entries."""
    return [Step(home.folder / FOLDER / _OLDER, _lines(reads) or None), Step(home.folder / FOLDER / _NEWER, None)]


def _lines(reads: Iterable[AuditRecord]) -> bytes:
    """The line break comes first, so that a line which was cut short spoils no other."""
    return b"".join(b"\n" + codec_for(AuditRecord).dump_json(entry, exclude_defaults=True) for entry in reads)
