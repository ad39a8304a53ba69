"""The format of a backup: a tar.gz of the data directory's files, and last a manifest with the hash of each.

This module has what `backup.py` and `restore.py` share: which files belong to a user, and writing and checking the
archive itself.
"""

import gzip
import hashlib
import io
import json
import os
import tarfile
import time
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import erasure, erasure_state, journal
from qcdoc_mem.storage.files.paths import (
    DERIVED_FOLDERS,
    FORMAT_FILE,
    FORMAT_VERSION,
    PROJECTS_FOLDER,
    DataDir,
    UserPaths,
)
from qcdoc_mem.storage.files.queue import fingerprints, markers
from qcdoc_mem.storage.secret_patterns import SECRET_PATTERNS_FILE
from qcdoc_mem.text.times import format_time
from qcdoc_mem.version import __version__

SKIPPED_FOLDERS = (*DERIVED_FOLDERS, journal.FOLDER)
"""The folders that a backup normally leaves out."""

_MANIFEST_FILE = "manifest.json"
_TOP_LEVEL_NAMES = (
    "users",
    "agents",
    "memory.json",
    ".queue",
    fingerprints.FOLDER,
    erasure_state.MARKERS_FOLDER,
    FORMAT_FILE,
    SECRET_PATTERNS_FILE,
    _MANIFEST_FILE,
)
_MAX_MANIFEST_BYTES = 1_000_000_000
_READ_BYTES = 1 << 20
_RECORD_FOLDERS = {"facts", PROJECTS_FOLDER}
_MAX_RECORD_FOLDER_DEPTH = 4  # As in `<user>/agents/<agent>/facts`.

OnError = Callable[[OSError], None]


@dataclass(frozen=True, slots=True)
class ArchiveSummary:
    """What a checked backup contains."""

    user_count: int
    file_count: int
    had_tokens: bool
    """Whether the store had ever had a bearer token. The tokens themselves are not backed up."""


# Which files a backup covers


def paths_of_user(data_dir: DataDir, user: UserPaths) -> list[Path]:
    """Return the files and folders that change together under one user's lock."""
    paths = [
        *data_dir.existing_folders(user.user_id),
        user.folder,
        fingerprints.user_folder(user),
        markers.marker_path(data_dir, user.user_id),
        erasure_state.marker_path(data_dir, user.user_id),
        *erasure.root_memory_paths(user),
    ]
    return list(dict.fromkeys(paths))


def raise_error(error: OSError) -> None:
    """Raise an error. This is the `on_error` for a job that must not skip any file."""
    raise error


def walk_files(
    top: Path, skipped_folders: Collection[str] = SKIPPED_FOLDERS, on_error: OnError = raise_error
) -> Iterator[Path]:
    """Yield the file at a path, or all files below it if it is a folder."""

    def report_unless_missing(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            on_error(error)

    if top.is_file():
        yield top
    for folder, subfolders, names in os.walk(top, onerror=report_unless_missing, followlinks=True):
        subfolders[:] = [name for name in subfolders if name not in skipped_folders]
        # A folder of facts or projects may itself be a link. But the store reads no link to a folder inside one.
        leading_names = Path(folder).relative_to(top.parent).parts[:_MAX_RECORD_FOLDER_DEPTH]
        if not _RECORD_FOLDERS.isdisjoint(leading_names):
            subfolders[:] = [name for name in subfolders if not os.path.islink(os.path.join(folder, name))]
        for name in names:
            path = Path(folder, name)
            if os.path.isfile(path):
                yield path


# Writing


def add_file(tar: tarfile.TarFile, name: str, data: bytes, modified_at: float) -> None:
    """Add a file that is private to its owner."""
    member = tarfile.TarInfo(name)
    member.size = len(data)
    member.mode = 0o600
    member.mtime = modified_at
    tar.addfile(member, io.BytesIO(data))


def add_manifest(tar: tarfile.TarFile, hashes: Mapping[str, str], *, user_count: int, had_tokens: bool) -> None:
    """Add the manifest. `hashes` has the SHA-256 of each file, by its name."""
    manifest = {
        "qcdoc-mem": FORMAT_VERSION,
        "version": __version__,
        "at": format_time(datetime.now(UTC)),
        "had_tokens": had_tokens,
        "users": user_count,
        "files": hashes,
    }
    add_file(tar, _MANIFEST_FILE, json.dumps(manifest).encode(), time.time())


# Reading


def verify(source: Path, *, extract_to: Path | None = None) -> ArchiveSummary:
    """Check every file of a backup against its manifest. With `extract_to`, also write the files below that folder.

    Raises InvalidRequestError if the backup is missing, damaged, incomplete or too new.
    """
    try:
        manifest, hashes = _read_members(source, extract_to)
    except (FileNotFoundError, IsADirectoryError) as error:
        raise InvalidRequestError(f"cannot read {source}: {error.strerror}") from None
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError):
        raise _refusal(source, "is damaged, or is not a backup (`import` reads an export)") from None
    if not isinstance(manifest, dict) or not isinstance(manifest.get("files"), dict):
        raise _refusal(source, "has no manifest, so it is not a complete backup")
    if manifest.get("qcdoc-mem") not in range(1, FORMAT_VERSION + 1):
        raise _refusal(source, "is in a format that needs a newer qcdoc-mem")
    expected_hashes = manifest["files"]
    for name in sorted({*hashes, *expected_hashes}):
        if hashes.get(name) != expected_hashes.get(name):
            raise _refusal(source, f"differs from its manifest in {name!r}")
    return ArchiveSummary(
        user_count=int(manifest.get("users") or 0),
        file_count=len(hashes),
        had_tokens=manifest.get("had_tokens") is True,
    )


def _read_members(source: Path, extract_to: Path | None) -> tuple[Any, dict[str, str]]:
    """Read the whole archive. Return its manifest, or None if it has none, and the hash of each other file."""
    manifest = None
    hashes = {}
    with gzip.open(source) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
        for member in tar:
            if member.isdir():
                continue
            name = _safe_member_name(source, member)
            content = tar.extractfile(member)
            if not content:
                continue
            if name == _MANIFEST_FILE:
                manifest = json.loads(content.read(_MAX_MANIFEST_BYTES))
            elif extract_to is None:
                hashes[name] = hashlib.file_digest(cast(io.BufferedReader, content), "sha256").hexdigest()
            else:
                hashes[name] = _extract_file(content, extract_to / name, member.mtime)
        while stream.read(_READ_BYTES):  # The checksum of the whole gzip stream is checked only at its end.
            pass
    return manifest, hashes


def _safe_member_name(source: Path, member: tarfile.TarInfo) -> str:
    """Return a member's name. Raises InvalidRequestError unless it is a plain file that belongs in a data directory."""
    path = PurePosixPath(member.name)
    is_inside = bool(path.parts) and path.parts[0] in _TOP_LEVEL_NAMES and ".." not in path.parts
    has_windows_separator = os.name == "nt" and ("\\" in member.name or ":" in member.name)
    if not member.isfile() or not is_inside or has_windows_separator:
        raise _refusal(source, f"contains {member.name[:80]!r}, which is not a plain file of a data directory")
    return str(path)


def _extract_file(content: IO[bytes], path: Path, modified_at: float) -> str:
    """Write one file, and return its hash."""
    disk.make_folder(path.parent)
    data = content.read()
    disk.write(path, data)
    os.utime(path, (modified_at, modified_at))  # For a fact that was written by hand, this is its only date.
    return hashlib.sha256(data).hexdigest()


def _refusal(source: Path, reason: str) -> InvalidRequestError:
    return InvalidRequestError(f"{source} {reason}; nothing was changed")
