"""The front of a user's inbox: a log that makes a submission durable with one append and one fsync.

An agent waits for this write on every turn, and a journalled commit takes six. The log is unpacked into the inbox's
files when work is claimed, or when it has grown.

A record is lines of `name<TAB>JSON`, the thread's fingerprints and then each entry, closed by a line with their CRC-32
and a blank one.
"""

import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from qcdoc_mem.storage import disk

_END = b"\n\n"
_THREAD_KEY = re.compile(r"[0-9a-f]{32}")
_TORN_APPEND = re.compile(rb"[0-9a-f]{32}\t|[0-9a-f]{0,32}(\0|\Z)")
"""How the remains of a crash begin: like a record, with zeros for whatever did not reach the disk."""


@dataclass
class Arrivals:
    """What a log holds. Only the holder of the user's lock may `append`."""

    path: Path
    entries: dict[str, bytes] = field(default_factory=dict)
    seen: dict[str, bytes] = field(default_factory=dict)
    """The latest fingerprints of each thread."""
    damaged: list[bytes] = field(default_factory=list)
    size: int = 0
    """Where the last whole record ends. What follows was cut short, and so was never acknowledged."""
    lacks_its_end: bool = False
    """The last record has lost the blank line that closes it."""

    def append(self, thread_key: str, seen: bytes, entries: Mapping[str, bytes]) -> None:
        """Add one submission, whole or not at all."""
        body = b"".join(b"%s\t%s\n" % (name.encode(), data) for name, data in {thread_key: seen, **entries}.items())
        record = b"%s%08x%s" % (body, zlib.crc32(body), _END)
        disk.append(self.path, self.size, _END + record if self.lacks_its_end else record)


def read(path: Path) -> Arrivals:
    """Read a log. A missing one is empty."""
    data = disk.read(path) or b""
    *records, unfinished = data.split(_END)
    log = Arrivals(path, size=len(data) - len(unfinished))
    if last := _record_in(unfinished):
        records.append(last)
        log.size += len(last)
        log.lacks_its_end = True
    for record in records:
        if not _is_sound(record):
            log.damaged.append(record)
            continue
        for line in record[:-8].split(b"\n")[:-1]:
            name, _, content = line.partition(b"\t")
            key = name.decode(errors="replace")
            (log.seen if _THREAD_KEY.fullmatch(key) else log.entries)[key] = content
    return log


def _record_in(tail: bytes) -> bytes:
    """Return the record, sound or damaged, that follows the last blank line, or nothing if a crash could explain it."""
    trimmed = tail.rstrip(b"\n\0")
    for record in (trimmed, tail[: -len(_END)]):
        if _is_sound(record):
            return record
    return b"" if _TORN_APPEND.match(trimmed) else trimmed


def _is_sound(record: bytes) -> bool:
    body = record[:-8]
    return bool(body) and record[-8:] == b"%08x" % zlib.crc32(body)
