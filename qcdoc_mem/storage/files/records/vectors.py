"""A scope's vectors for one model: an append-only file, which is disposable.

Each entry is a hash of the record's id, a hash of its text, the vector's length in bytes, a CRC-32, and the vector.
"""

import hashlib
import os
import struct
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from qcdoc_mem.storage import disk
from qcdoc_mem.storage.keys import hash_ids

FOLDER = ".vectors"
_HEAD = struct.Struct("<8s16sII")


def path_of(user_folder: Path, agent_name: str, model: str) -> Path:
    """Return the file for one agent and model."""
    return user_folder / FOLDER / f"{agent_name}.{hash_ids(model)[:16]}"


class VectorFile:
    """Remembers where each vector lies, so that only what was appended is read again."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._places: dict[bytes, int] = {}
        self._first, self._size = b"", 0

    def read(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        """Return the vectors that there are for these hashes of text."""
        found: dict[bytes, bytes] = {}
        try:
            with self.path.open("rb") as file:
                self._catch_up(file)
                for key in keys:
                    if key in self._places:
                        file.seek(self._places[key])
                        head = file.read(_HEAD.size)
                        entry = head + file.read(_HEAD.unpack(head)[2])
                        if any(held == key for _, _, held, _ in _entries(entry)):
                            found[key] = entry[_HEAD.size :]
        except (OSError, struct.error):
            self._places, self._size = {}, 0
        return found

    def append(self, vectors: Mapping[tuple[str, bytes], bytes]) -> None:
        """Add vectors by record id and hash of text, over any damaged end. The caller holds the user's lock."""
        self.read(())
        data = b"".join(
            _HEAD.pack(_short(record_id), key, len(vector), zlib.crc32(vector)) + vector
            for (record_id, key), vector in vectors.items()
        )
        disk.append(self.path, self._size, data, durable=False)

    def _catch_up(self, file: BinaryIO) -> None:
        identity = file.read(_HEAD.size) + str(os.fstat(file.fileno()).st_ino).encode()
        if identity != self._first or file.seek(0, 2) < self._size:
            self._places, self._first, self._size = {}, identity, 0
        start = file.seek(self._size)
        for offset, _, key, end in _entries(file.read()):
            self._places[key], self._size = start + offset, start + end


def prune(user_folder: Path, agent_name: str, record_ids: Collection[str]) -> None:
    """Remove, for every model, the vectors of all records but these. The caller holds the user's lock."""
    wanted = set(map(_short, record_ids))
    for path in (user_folder / FOLDER).glob(f"{agent_name}.*"):
        data = disk.read(path) or b""
        kept = b"".join(data[start:end] for start, owner, _, end in _entries(data) if owner in wanted)
        disk.write_atomically(path, kept, durable=False)


def _entries(data: bytes) -> Iterator[tuple[int, bytes, bytes, int]]:
    start, view = 0, memoryview(data)
    while start + _HEAD.size < len(data):
        owner, key, length, checksum = _HEAD.unpack_from(data, start)
        end = start + _HEAD.size + length
        if not length or end > len(data) or zlib.crc32(view[start + _HEAD.size : end]) != checksum:
            return
        yield start, owner, key, end
        start = end


def _short(record_id: str) -> bytes:
    return hashlib.blake2b(record_id.encode(), digest_size=8).digest()
