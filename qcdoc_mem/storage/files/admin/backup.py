"""Backups: a tar.gz of the data directory with a manifest, taken and put back one user at a time under their lock."""

import gzip
import hashlib
import io
import json
import logging
import os
import shutil
import tarfile
import time
import zlib
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from io import BufferedReader
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO, cast

from qcdoc_mem.errors import BackendError, InvalidRequestError
from qcdoc_mem.results import BackupResult, RestoreResult
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import erasure, erasure_state, index
from qcdoc_mem.storage.files.admin import damage, migration, set_aside
from qcdoc_mem.storage.files.locking import lock_for_writing
from qcdoc_mem.storage.files.paths import FORMAT_FILE, FORMAT_VERSION, PROJECTS, DataDir, UserPaths
from qcdoc_mem.storage.files.queue import fingerprints, inbox
from qcdoc_mem.storage.files.records import bearer_tokens, vectors
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.storage.secret_patterns import SECRET_PATTERNS_FILE
from qcdoc_mem.text.times import format_time
from qcdoc_mem.version import __version__

logger = logging.getLogger("qcdoc_mem")

_MANIFEST = "manifest.json"
_DERIVED = (index.FOLDER, vectors.FOLDER)
_NOT_COPIED = (*_DERIVED, ".journal")
_TOP = (
    "users",
    "agents",
    "memory.json",
    fingerprints.FOLDER,
    ".queue",
    erasure_state.FORGETTING,
    FORMAT_FILE,
    SECRET_PATTERNS_FILE,
)
_MAX_MANIFEST_BYTES = 1_000_000_000
_File = tuple[str, tuple[bytes, float]]
"""Its name below the root, its content, and when it was modified."""


def back_up(root: DataDir, output: Path, *, read_only: bool) -> BackupResult:
    """Write the backup, whole or not at all."""
    if not root.path.is_dir():
        raise InvalidRequestError(f"there is no data directory at {root.path}")
    try:
        return _write_backup(root, output, read_only=read_only)
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        raise BackendError(f"cannot back up to {output}: {error.strerror}{where}") from error


def _write_backup(root: DataDir, output: Path, *, read_only: bool) -> BackupResult:
    hashes: dict[str, str] = {}
    problems: list[str] = []
    users = 0
    with disk.atomic_writer(output) as file, tarfile.open(fileobj=file, mode="w:gz", compresslevel=6) as archive:
        for home in chain(root.all_user_paths(), [None]):
            files = {}
            # Compressing is slow, so it is done once the user's lock is free.
            for name, content in _read_steadily(root, home, problems, read_only=read_only):
                if name not in hashes:
                    files[name] = content
            users += bool(home) and any(not name.startswith(".") for name in files)
            for name, (data, modified_at) in files.items():
                hashes[name] = hashlib.sha256(data).hexdigest()
                _add(archive, name, data, modified_at)
        manifest = {"qcdoc-mem": FORMAT_VERSION, "version": __version__, "at": format_time(datetime.now(UTC))}
        manifest["had_tokens"] = bearer_tokens.has_had_any(root)
        _add(archive, _MANIFEST, json.dumps({**manifest, "users": users, "files": hashes}).encode(), time.time())
    result = BackupResult(path=str(output), users=users, files=len(hashes), bytes=output.stat().st_size)
    if problems:
        result["problems"] = list(dict.fromkeys(problems))
        logger.warning("The backup holds only what could be read: %s", "; ".join(result["problems"]))
    return result


def restore(root: DataDir, source: Path) -> RestoreResult:
    """Check a backup in full, then put it in the place of the data, which moves to a folder of its own."""
    if source.resolve().is_relative_to(root.path.resolve()):
        raise InvalidRequestError("move the backup out of the data directory first")
    users, files, had_tokens = _unpack(source, None)
    kept = set_aside.new_folder(root, source)
    try:
        set_aside.record(root, kept)
        _unpack(source, incoming := kept / set_aside.INCOMING)
    except BaseException:
        disk.remove(kept)
        raise
    staged = DataDir(incoming, root.default_user_id)
    migration.migrate(staged)
    root.prepare()
    if had_tokens:
        bearer_tokens.require(root)
    homes = [(each, home) for each in (root, staged) for home in each.all_user_paths()]
    by_user: dict[str, list[tuple[DataDir, UserPaths]]] = {}
    for each, home in homes:
        by_user.setdefault(home.user_id, []).append((each, home))
    for user_id, found in by_user.items():
        with lock_for_writing(root, user_id, recover=False) as writer:
            writer.announce()
            present = [writer.home, *(home for each, home in found if each is root)]
            _move([place for home in present for place in _places(root, home)], root.path, kept)
            _move(
                [place for each, home in found if each is staged for place in _places(staged, home)],
                incoming,
                root.path,
            )
            writer.announce()
    for folder, target in ((root.path, kept), (incoming, root.path)):
        _move(
            [folder / SECRET_PATTERNS_FILE, *erasure.foreign_copies(UserPaths(folder, "", folder, owns_root=False))],
            folder,
            target,
        )
    # What is left belongs to nobody: the fingerprints of erased users, and of shared threads.
    _move([Path(path) for path in _walk(incoming / fingerprints.FOLDER)], incoming, root.path)
    disk.remove(incoming)
    if replaced := bool(disk.list_names(kept)):
        shutil.copy(root.path / FORMAT_FILE, kept)
    else:
        kept.rmdir()
    return RestoreResult(users=users, files=files, replaced=str(kept) if replaced else None)


def _read_steadily(root: DataDir, home: UserPaths | None, problems: list[str], *, read_only: bool) -> Iterator[_File]:
    """Read a user's files under their lock, or with no user the shared ones. A user's damage goes into `problems`."""
    if home is None:
        yield from _read(root, None)
        return

    def report(error: OSError) -> None:
        problems.append(damage.unreadable(home.user_id, error))

    with damage.steady_if_possible(root, home.user_id, problems, read_only=read_only) as is_settled:
        problems += damage.problems(home)
        # A commit that cannot be finished has its only copy in the journal.
        with damage.reported(home.user_id, problems):
            yield from _read(root, home, _NOT_COPIED if is_settled else _DERIVED, report)


def _places(root: DataDir, home: UserPaths) -> list[Path]:
    """Return the files and folders that change together under one user's lock."""
    places = [*root.folders(home.user_id), home.folder, root.path / fingerprints.FOLDER / hash_ids(home.user_id)]
    places += [inbox.marker_of(root, home.user_id), erasure_state.marker_of(root, home.user_id)]
    return list(dict.fromkeys(places + erasure.at_the_root(home)))


def _raise(error: OSError) -> None:
    raise error


def _read(
    root: DataDir,
    home: UserPaths | None,
    skipped: tuple[str, ...] = _NOT_COPIED,
    on_error: Callable[[OSError], None] = _raise,
) -> Iterator[_File]:
    if home:
        places = _places(root, home)
    else:  # Fingerprints that are newer than a user's inbox would hide turns that the backup lacks.
        known = {hash_ids(each.user_id) for each in root.all_user_paths() if each.folder.is_dir()}
        seen = root.path / fingerprints.FOLDER
        places = [root.path / FORMAT_FILE, root.path / SECRET_PATTERNS_FILE]
        places += [seen / name for name in disk.list_names(seen) if name not in known]
    for path in (path for place in places for path in _walk(place, skipped, on_error)):
        try:
            yield Path(path).relative_to(root.path).as_posix(), (Path(path).read_bytes(), os.stat(path).st_mtime)
        except FileNotFoundError:
            continue
        except OSError as error:
            on_error(error)


def _walk(
    place: Path, skipped: tuple[str, ...] = _NOT_COPIED, on_error: Callable[[OSError], None] = _raise
) -> Iterator[str]:
    def fail(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            on_error(error)

    yield from [str(place)] if place.is_file() else ()
    for folder, folders, names in os.walk(place, onerror=fail, followlinks=True):
        # A folder of facts or projects may be a link, and a link to a folder inside it is not read.
        among_records = not {"facts", PROJECTS}.isdisjoint(Path(folder).relative_to(place.parent).parts[:4])
        links = {name for name in folders if among_records and os.path.islink(os.path.join(folder, name))}
        folders[:] = [name for name in folders if name not in (*skipped, *links)]
        yield from filter(os.path.isfile, (os.path.join(folder, name) for name in names))


def _add(archive: tarfile.TarFile, name: str, data: bytes, modified_at: float) -> None:
    entry = tarfile.TarInfo(name)
    entry.size, entry.mode, entry.mtime = len(data), 0o600, modified_at
    archive.addfile(entry, io.BytesIO(data))


def _unpack(source: Path, target: Path | None) -> tuple[int, int, bool]:
    """Check every file against the manifest, writing it below any `target`.

    Return the numbers of users and files, and whether the store had ever had a token.
    """
    hashes: dict[str, str] = {}
    manifest = None
    try:
        with gzip.open(source) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            for entry in (entry for entry in archive if not entry.isdir()):
                name, content = _checked_name(source, entry), archive.extractfile(entry)
                if content and name == _MANIFEST:
                    manifest = json.loads(content.read(_MAX_MANIFEST_BYTES))
                elif content:
                    hashes[name] = _copy(content, target and target / name, entry.mtime)
            while stream.read(1 << 20):  # The checksum of the whole comes last.
                pass
    except (FileNotFoundError, IsADirectoryError) as error:
        raise InvalidRequestError(f"cannot read {source}: {error.strerror}") from None
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError):
        cause = "is damaged, or is not a backup (`import` reads an export)"
        raise InvalidRequestError(f"{source} {cause}; nothing was changed") from None
    if not (isinstance(manifest, dict) and isinstance(listed := manifest.get("files"), dict)):
        raise InvalidRequestError(f"{source} has no manifest, so it is not a whole backup; nothing was changed")
    if manifest.get("qcdoc-mem") not in range(1, FORMAT_VERSION + 1):
        raise InvalidRequestError(f"{source} is in a format that needs a newer qcdoc-mem; nothing was changed")
    if wrong := sorted(name for name in {*hashes, *listed} if hashes.get(name) != listed.get(name)):
        raise InvalidRequestError(f"{source} differs from its manifest in {wrong[0]!r}; nothing was changed")
    return int(manifest.get("users") or 0), len(hashes), manifest.get("had_tokens") is True


def _checked_name(source: Path, entry: tarfile.TarInfo) -> str:
    path = PurePosixPath(entry.name)
    inside = path.parts and path.parts[0] in (*_TOP, _MANIFEST) and ".." not in path.parts
    if not (entry.isfile() and inside) or (os.name == "nt" and set("\\:") & set(entry.name)):
        raise InvalidRequestError(
            f"{source} holds {entry.name[:80]!r}, which is not a plain file of a data directory; nothing was changed"
        )
    return str(path)


def _copy(content: IO[bytes], path: Path | None, modified_at: float) -> str:
    if path is None:
        return hashlib.file_digest(cast(BufferedReader, content), "sha256").hexdigest()
    disk.make_folder(path.parent)
    disk.write(path, data := content.read())
    os.utime(path, (modified_at, modified_at))  # It is the date of a fact that was written by hand.
    return hashlib.sha256(data).hexdigest()


def _move(paths: list[Path], base: Path, target: Path) -> None:
    for path in filter(os.path.lexists, paths):
        disk.make_folder((moved := target / path.relative_to(base)).parent)
        shutil.move(path, moved)
        disk.sync_folder(moved.parent)
