"""Writing a backup while other processes go on writing. Each user's files are read under that user's lock."""

import hashlib
import logging
import os
import tarfile
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from qcdoc_mem.errors import BackendError, InvalidRequestError
from qcdoc_mem.results import BackupResult
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.admin import archive, damage
from qcdoc_mem.storage.files.paths import DERIVED_FOLDERS, FORMAT_FILE, DataDir, UserPaths
from qcdoc_mem.storage.files.queue import fingerprints
from qcdoc_mem.storage.files.records import bearer_tokens
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.storage.secret_patterns import SECRET_PATTERNS_FILE

logger = logging.getLogger("qcdoc_mem")

_COMPRESSION_LEVEL = 6


@dataclass(frozen=True, slots=True)
class _File:
    name: str
    """The file's path below the data directory, with forward slashes."""
    data: bytes
    modified_at: float


def write_backup(data_dir: DataDir, output: Path, *, read_only: bool) -> BackupResult:
    """Write a backup, completely or not at all. A user's files that cannot be read are left out and reported."""
    if not data_dir.path.is_dir():
        raise InvalidRequestError(f"there is no data directory at {data_dir.path}")
    try:
        return _write_archive(data_dir, output, read_only=read_only)
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        raise BackendError(f"cannot back up to {output}: {error.strerror or error}{where}") from error


def _write_archive(data_dir: DataDir, output: Path, *, read_only: bool) -> BackupResult:
    hashes: dict[str, str] = {}
    problems: list[str] = []
    user_count = 0
    with (
        disk.atomic_writer(output) as stream,
        tarfile.open(fileobj=stream, mode="w:gz", compresslevel=_COMPRESSION_LEVEL) as tar,
    ):
        for user in data_dir.all_user_paths():
            user_files = _read_user_files(data_dir, user, problems, read_only=read_only)
            added_names = _add_new_files(tar, user_files, hashes)
            # A user who has only markers and hashes in the root's dot folders has been erased, and is not counted.
            if any(not name.startswith(".") for name in added_names):
                user_count += 1
        _add_new_files(tar, _read_shared_files(data_dir), hashes)
        archive.add_manifest(tar, hashes, user_count=user_count, had_tokens=bearer_tokens.has_had_any(data_dir))
    result = BackupResult(path=str(output), users=user_count, files=len(hashes), bytes=output.stat().st_size)
    if problems:
        result["problems"] = list(dict.fromkeys(problems))
        logger.warning("The backup contains only what could be read: %s", "; ".join(result["problems"]))
    return result


def _add_new_files(tar: tarfile.TarFile, files: Iterable[_File], hashes: dict[str, str]) -> list[str]:
    """Add the files that are not in `hashes` yet, record their hashes there, and return their names."""
    # Compressing is slow, so every file is read, and the user's lock released, before any is added.
    new_files = {file.name: file for file in files if file.name not in hashes}
    for file in new_files.values():
        hashes[file.name] = hashlib.sha256(file.data).hexdigest()
        archive.add_file(tar, file.name, file.data, file.modified_at)
    return list(new_files)


def _read_user_files(data_dir: DataDir, user: UserPaths, problems: list[str], *, read_only: bool) -> Iterator[_File]:
    """Yield a user's files while holding their lock. Any damage is described in `problems`."""

    def report(error: OSError) -> None:
        problems.append(damage.describe_unreadable(user.user_id, error))

    with damage.lock_despite_damage(data_dir, user.user_id, problems, read_only=read_only) as is_recovered:
        problems += damage.find_problems(user)
        # If the last commit cannot be finished, its only copy is in the journal, so that is backed up too.
        skipped_folders = archive.SKIPPED_FOLDERS if is_recovered else DERIVED_FOLDERS
        with damage.collect_errors(user.user_id, problems):
            yield from _read_files(data_dir, archive.paths_of_user(data_dir, user), skipped_folders, report)


def _read_shared_files(data_dir: DataDir) -> Iterator[_File]:
    """Yield the files that belong to no existing user."""
    # An existing user's fingerprints were read with their inbox. Newer ones would hide turns that the backup lacks.
    user_hashes = {hash_ids(user.user_id) for user in data_dir.all_user_paths() if user.folder.is_dir()}
    seen_folder = data_dir.path / fingerprints.FOLDER
    paths = [data_dir.path / FORMAT_FILE, data_dir.path / SECRET_PATTERNS_FILE]
    paths += [seen_folder / name for name in disk.list_names(seen_folder) if name not in user_hashes]
    yield from _read_files(data_dir, paths, archive.SKIPPED_FOLDERS, archive.raise_error)


def _read_files(
    data_dir: DataDir, tops: list[Path], skipped_folders: Collection[str], on_error: archive.OnError
) -> Iterator[_File]:
    """Yield every file that is at or below one of `tops`."""
    for top in tops:
        for path in archive.walk_files(top, skipped_folders, on_error):
            try:
                yield _File(path.relative_to(data_dir.path).as_posix(), path.read_bytes(), os.stat(path).st_mtime)
            except FileNotFoundError:
                continue
            except OSError as error:
                on_error(error)
