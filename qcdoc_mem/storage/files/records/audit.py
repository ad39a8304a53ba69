"""The audit of who read a user's memory, in two JSON Lines files.

Records are appended to the newer file. When that is full, it replaces the older one, which bounds the audit's size.
"""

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
_OLDER_FILE = "earlier.jsonl"
_NEWER_FILE = "reads.jsonl"
_MAX_BYTES = 500_000


def append(writer: Writer, records: Sequence[AuditRecord]) -> None:
    """Add records to the audit. Nothing is written for a user who has no folder, as a read must not create one."""
    user = writer.user
    if not user.folder.is_dir():
        return
    records = drop_queries_near_erasure(records, erasure_state.read_erasure_time(writer.data_dir, user.user_id))
    writer.prepare_for_write()
    path = user.folder / FOLDER / _NEWER_FILE
    size = path.stat().st_size if path.exists() else 0
    if size >= _MAX_BYTES:
        disk.move(path, path.with_name(_OLDER_FILE))
        size = 0
    disk.append(path, size, _encode_lines(records), durable=False)


def read(user: UserPaths) -> list[AuditRecord]:
    """Return the records, the oldest first. Damaged lines are skipped."""
    records = []
    for name in (_OLDER_FILE, _NEWER_FILE):
        data = disk.read(user.folder / FOLDER / name) or b""
        for line in data.split(b"\n"):
            if line:
                with suppress(ValidationError):
                    records.append(codec_for(AuditRecord).validate_json(line))
    return sorted(records, key=lambda record: record.at)


def replace_all_steps(user: UserPaths, records: Sequence[AuditRecord]) -> list[Step]:
    """Return the steps that replace the whole audit with these records."""
    folder = user.folder / FOLDER
    return [Step(folder / _OLDER_FILE, _encode_lines(records) or None), Step(folder / _NEWER_FILE, None)]


def _encode_lines(records: Iterable[AuditRecord]) -> bytes:
    """Return records as JSON Lines. Each line break comes first, so that an interrupted line spoils no other."""
    return b"".join(b"\n" + codec_for(AuditRecord).dump_json(record, exclude_defaults=True) for record in records)
