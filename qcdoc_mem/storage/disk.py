"""File operations for stored data, and locks between processes.

Every file and folder that is created here is private to its owner. A `durable` write has reached the disk by the time
it returns, so it survives a power cut. The locks are the operating system's, so they end when their process does.
"""

import hashlib
import os
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from qcdoc_mem.errors import BackendError

LOCK_TIMEOUT_SECONDS = 60
_LOCK_POLL_SECONDS = 0.003
_FILE_MODE = 0o600
_FOLDER_MODE = 0o700
_WRITE_FLAGS = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)  # Only Windows has O_BINARY.
_WINDOWS_RENAME_RETRIES = 100
_WINDOWS_RENAME_WAIT_SECONDS = 0.02
_TEMPORARY_NAME_CHARS = 200
"""How much of a file's name its temporary file's name repeats. That leaves room for a suffix within the usual 255."""


def digest(data: bytes | None) -> str | None:
    """Return a hash of a file's bytes. None, which stands for a missing file, gives None."""
    if data is None:
        return None
    return hashlib.blake2b(data, digest_size=16).hexdigest()


def read(path: Path | str) -> bytes | None:
    """Return a file's bytes, or None if there is no such file."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except (FileNotFoundError, NotADirectoryError):
        return None


def list_names(folder: Path) -> list[str]:
    """Return the sorted names of a folder's entries, or an empty list if there is no such folder."""
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def folder_bytes(folder: Path) -> int:
    """Return the total size of the files that are directly in a folder."""
    total = 0
    for name in list_names(folder):
        with suppress(FileNotFoundError):
            total += (folder / name).stat().st_size
    return total


def make_folder(folder: Path) -> None:
    """Create a folder and its missing parents, durably."""
    if folder.is_dir():
        return
    make_folder(folder.parent)
    folder.mkdir(mode=_FOLDER_MODE, exist_ok=True)
    sync_folder(folder.parent)


def write(path: Path, data: bytes, *, durable: bool = True, truncate: bool = True) -> None:
    """Write a file in place, so a reader may see it half written. Without `truncate`, only its start is overwritten."""
    flags = _WRITE_FLAGS
    if truncate:
        flags |= os.O_TRUNC
    with open(os.open(path, flags, _FILE_MODE), "wb") as file:
        file.write(data)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def append(path: Path, offset: int, data: bytes, *, durable: bool = True) -> None:
    """Cut a file off at `offset`, and append `data` there. If the write fails, no part of `data` is left behind."""
    may_be_new = offset == 0
    if may_be_new:
        make_folder(path.parent)
    descriptor = os.open(path, _WRITE_FLAGS | os.O_APPEND, _FILE_MODE)
    try:
        if os.fstat(descriptor).st_size != offset:
            os.ftruncate(descriptor, offset)
        unwritten = memoryview(data)
        while unwritten:
            written_bytes = os.write(descriptor, unwritten)
            unwritten = unwritten[written_bytes:]
        if durable:
            os.fsync(descriptor)
            if may_be_new:
                sync_folder(path.parent)
    except OSError:
        with suppress(OSError):
            os.ftruncate(descriptor, offset)
        raise
    finally:
        os.close(descriptor)


def write_atomically(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Write a file so that no reader ever sees it half written. Its folder is created if it is missing."""
    make_folder(path.parent)
    with atomic_writer(path, durable=durable) as file:
        file.write(data)


@contextmanager
def atomic_writer(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` when the block ends. If the block fails, `path` is unchanged."""
    temporary = path.with_name(f".{path.name[:_TEMPORARY_NAME_CHARS]}.{os.getpid()}-{threading.get_ident()}")
    try:
        with open(os.open(temporary, _WRITE_FLAGS | os.O_TRUNC, _FILE_MODE), "wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        move(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
    if durable:
        sync_folder(path.parent)


def move(source: Path, target: Path) -> None:
    """Rename atomically, replacing `target` if it exists."""
    if sys.platform == "win32":
        # Windows refuses while a reader has the target open, so it gets some more tries.
        for _ in range(_WINDOWS_RENAME_RETRIES):
            with suppress(PermissionError):
                os.replace(source, target)
                return
            time.sleep(_WINDOWS_RENAME_WAIT_SECONDS)
    os.replace(source, target)


def remove(path: Path) -> None:
    """Remove a file, a link or a whole folder, if it exists."""
    while path.is_dir() and not path.is_symlink():
        with suppress(FileNotFoundError):  # Another process may be removing it too.
            shutil.rmtree(path)
    path.unlink(missing_ok=True)


def sync_folder(folder: Path) -> None:
    """Make the renames and removals in a folder durable. Windows has no way to do that, and does not need one."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def locked(path: Path, timeout_seconds: float = LOCK_TIMEOUT_SECONDS) -> Iterator[None]:
    """Hold the lock file at `path`, which keeps out other threads and processes. The lock is not reentrant.

    Raises:
        BackendError: The lock did not come free in time.
    """
    make_folder(path.parent)
    lock = FileLock(path, mode=_FILE_MODE)
    try:
        lock.acquire(timeout=timeout_seconds, poll_interval=_LOCK_POLL_SECONDS)
    except Timeout:
        raise BackendError(f"another process has held {path} for {timeout_seconds} seconds") from None
    try:
        yield
    finally:
        lock.release()


class FileLease:
    """A `Lease` on a lock file. Creating one tries the lock once without waiting, so check `is_held` afterwards."""

    def __init__(self, path: Path) -> None:
        make_folder(path.parent)
        self._file_lock = FileLock(path, mode=_FILE_MODE, thread_local=False)
        self._release_lock = threading.Lock()
        with suppress(Timeout):
            self._file_lock.acquire(blocking=False)

    @property
    def is_held(self) -> bool:
        """Whether the lock was taken and has not been released."""
        return self._file_lock.is_locked

    def release(self) -> None:
        """Release the lock. Any thread may call this."""
        with self._release_lock:
            self._file_lock.release(force=True)
