"""The front of a user's inbox: a log that makes a submission durable with one append and one fsync.

An agent waits for this write on every turn, and a commit through the journal takes six. The log is unpacked into the
inbox's files when work is claimed, or when it has grown large.

Each submission is one record, which ends with a blank line:

    <the name of the thread's state><TAB><the thread's state, as JSON>
    <entry id><TAB><the entry, as JSON>              one line for each entry
    <CRC-32 of the lines above, as 8 hex digits>
"""

import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from qcdoc_mem.storage import disk

_RECORD_END = b"\n\n"
_CHECKSUM_BYTES = 8
_THREAD_STATE_NAME = re.compile(r"[0-9a-f]{32}")
_INTERRUPTED_APPEND = re.compile(rb"[0-9a-f]{32}\t|[0-9a-f]{0,32}(\0|\Z)")
"""How the remains of a crash begin: with the name of a thread's state and a tab, or with part of such a name and then
zeros or nothing."""


@dataclass
class ArrivalLog:
    """The contents of a log, as they were when it was read."""

    path: Path
    entries: dict[str, bytes] = field(default_factory=dict)
    """The JSON of each entry, by its id."""
    thread_states: dict[str, bytes] = field(default_factory=dict)
    """The JSON of each thread's latest state, by the state's name."""
    damaged_records: list[bytes] = field(default_factory=list)
    size: int = 0
    """Where the last complete record ends. Whatever follows was interrupted, and so was never acknowledged."""
    is_unterminated: bool = False
    """Whether the last record has lost the blank line that ends it."""

    def append(self, state_name: str, thread_state: bytes, entries: Mapping[str, bytes]) -> None:
        """Add one submission to the file, completely or not at all. The caller holds the user's lock."""
        lines = {state_name: thread_state, **entries}
        body = b"".join(b"%s\t%s\n" % (name.encode(), data) for name, data in lines.items())
        record = body + _checksum(body) + _RECORD_END
        if self.is_unterminated:
            record = _RECORD_END + record
        disk.append(self.path, self.size, record)


def read(path: Path) -> ArrivalLog:
    """Read a log. A missing one counts as empty."""
    data = disk.read(path) or b""
    *records, tail = data.split(_RECORD_END)
    log = ArrivalLog(path, size=len(data) - len(tail))
    last_record = _find_unterminated_record(tail)
    if last_record:
        records.append(last_record)
        log.size += len(last_record)
        log.is_unterminated = True
    for record in records:
        if _is_intact(record):
            _add_record(log, record)
        else:
            log.damaged_records.append(record)
    return log


def _add_record(log: ArrivalLog, record: bytes) -> None:
    lines = record[:-_CHECKSUM_BYTES].split(b"\n")[:-1]
    for line in lines:
        raw_name, _, content = line.partition(b"\t")
        name = raw_name.decode(errors="replace")
        if _THREAD_STATE_NAME.fullmatch(name):
            log.thread_states[name] = content
        else:
            log.entries[name] = content


def _find_unterminated_record(tail: bytes) -> bytes:
    """Return the record, intact or damaged, after the last blank line. Return nothing if a crash explains the tail."""
    trimmed = tail.rstrip(b"\n\0")
    if _is_intact(trimmed):  # The end was lost, or replaced by zeros.
        return trimmed
    without_end = tail[: -len(_RECORD_END)]
    if _is_intact(without_end):  # The end was garbled.
        return without_end
    if _INTERRUPTED_APPEND.match(trimmed):
        return b""
    return trimmed


def _is_intact(record: bytes) -> bool:
    body = record[:-_CHECKSUM_BYTES]
    return bool(body) and record[-_CHECKSUM_BYTES:] == _checksum(body)


def _checksum(body: bytes) -> bytes:
    return b"%08x" % zlib.crc32(body)
