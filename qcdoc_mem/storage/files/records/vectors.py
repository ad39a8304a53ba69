"""A scope's vectors: an append-only file for each agent and embedding model, which can be deleted at any time.

Vectors are computed with no lock held. They are then written under the user's lock, and only for records that still
exist, so an erasure always wins. Search loads them into one numpy matrix.

Each entry is a hash of the record's id, a hash of its text, the vector's length in bytes, a CRC-32, and the vector.
"""

import hashlib
import os
import struct
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.paths import VECTORS_FOLDER
from qcdoc_mem.storage.keys import hash_ids

_ENTRY_HEADER = struct.Struct("<8s16sII")
_MODEL_HASH_CHARS = 16


@dataclass(slots=True)
class _Entry:
    """An intact entry, and where it starts and ends in the bytes that were parsed."""

    id_hash: bytes
    text_hash: bytes
    start: int
    end: int


def vectors_path(user_folder: Path, agent_name: str, model: str) -> Path:
    """Return the path of the file for one agent and model."""
    return user_folder / VECTORS_FOLDER / f"{agent_name}.{hash_ids(model)[:_MODEL_HASH_CHARS]}"


def agent_paths(user_folder: Path, agent_name: str) -> list[Path]:
    """Return an agent's files, for every model."""
    return list((user_folder / VECTORS_FOLDER).glob(f"{agent_name}.*"))


class VectorFile:
    """One file of vectors. It remembers where each vector is, so that only newly appended entries are parsed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._offsets: dict[bytes, int] = {}
        """Where each entry starts, by its hash of text."""
        self._parsed_size = 0
        self._identity = b""
        """The file's first header and its inode, which tell whether it has been replaced."""

    def read(self, text_hashes: Iterable[bytes]) -> dict[bytes, bytes]:
        """Return the stored vectors for these hashes of text, leaving out those that are missing or damaged."""
        vectors: dict[bytes, bytes] = {}
        try:
            with self.path.open("rb") as file:
                self._parse_new_entries(file)
                for text_hash in text_hashes:
                    vector = self._read_vector(file, text_hash)
                    if vector is not None:
                        vectors[text_hash] = vector
        except (OSError, struct.error):
            self._forget_offsets()
        return vectors

    def append(self, vectors: Mapping[tuple[str, bytes], bytes]) -> None:
        """Add vectors by record id and hash of text, overwriting any damaged end. The caller holds the user's lock."""
        self.read(())  # This finds where the last intact entry ends.
        entries = []
        for (record_id, text_hash), vector in vectors.items():
            entries.append(_ENTRY_HEADER.pack(_hash_id(record_id), text_hash, len(vector), zlib.crc32(vector)) + vector)
        disk.append(self.path, self._parsed_size, b"".join(entries), durable=False)

    def _read_vector(self, file: BinaryIO, text_hash: bytes) -> bytes | None:
        if text_hash not in self._offsets:
            return None
        file.seek(self._offsets[text_hash])
        header = file.read(_ENTRY_HEADER.size)
        _, stored_hash, length, checksum = _ENTRY_HEADER.unpack(header)
        vector = file.read(length)
        if stored_hash != text_hash or not _is_intact(vector, length, checksum):
            return None
        return vector

    def _parse_new_entries(self, file: BinaryIO) -> None:
        identity = file.read(_ENTRY_HEADER.size) + str(os.fstat(file.fileno()).st_ino).encode()
        if identity != self._identity or file.seek(0, os.SEEK_END) < self._parsed_size:
            self._forget_offsets()
            self._identity = identity
        base = file.seek(self._parsed_size)
        for entry in _parse_entries(file.read()):
            self._offsets[entry.text_hash] = base + entry.start
            self._parsed_size = base + entry.end

    def _forget_offsets(self) -> None:
        self._offsets = {}
        self._parsed_size = 0


def keep_only(user_folder: Path, agent_name: str, record_ids: Collection[str]) -> None:
    """Delete an agent's vectors, for every model, except those of these records. The caller holds the user's lock."""
    id_hashes = {_hash_id(record_id) for record_id in record_ids}
    for path in agent_paths(user_folder, agent_name):
        data = disk.read(path) or b""
        remaining = [data[entry.start : entry.end] for entry in _parse_entries(data) if entry.id_hash in id_hashes]
        disk.write_atomically(path, b"".join(remaining), durable=False)


def _parse_entries(data: bytes) -> Iterator[_Entry]:
    """Yield the entries in some bytes, stopping at the first that is incomplete or damaged."""
    view = memoryview(data)
    start = 0
    while start + _ENTRY_HEADER.size < len(data):
        id_hash, text_hash, length, checksum = _ENTRY_HEADER.unpack_from(data, start)
        vector_start = start + _ENTRY_HEADER.size
        end = vector_start + length
        if not _is_intact(view[vector_start:end], length, checksum):
            return
        yield _Entry(id_hash, text_hash, start, end)
        start = end


def _is_intact(vector: bytes | memoryview, length: int, checksum: int) -> bool:
    return length > 0 and len(vector) == length and zlib.crc32(vector) == checksum


def _hash_id(record_id: str) -> bytes:
    return hashlib.blake2b(record_id.encode(), digest_size=8).digest()
