"""Private, durable file operations, and locks that end with their process."""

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

_BINARY = getattr(os, "O_BINARY", 0)
LOCK_TIMEOUT_SECONDS = 60


def digest(data: bytes | None) -> str | None:
    """Return a hash of a file's bytes, or None for no file."""
    return None if data is None else hashlib.blake2b(data, digest_size=16).hexdigest()


def read(path: Path | str) -> bytes | None:
    """Return a file's bytes, or None if there is no such file."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except (FileNotFoundError, NotADirectoryError):
        return None


def list_names(folder: Path) -> list[str]:
    """Return a folder's entries in order, or none if there is no such folder."""
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def folder_bytes(folder: Path) -> int:
    """Return the bytes in a folder's own files."""
    total = 0
    for name in list_names(folder):
        with suppress(FileNotFoundError):
            total += (folder / name).stat().st_size
    return total


def make_folder(folder: Path) -> None:
    """Create a folder and its missing parents, each private to the owner and durable."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        sync_folder(folder.parent)


def write(path: Path, data: bytes, *, durable: bool = True, truncate: bool = True) -> None:
    """Write a private file in place."""
    flags = os.O_WRONLY | os.O_CREAT | _BINARY | (os.O_TRUNC if truncate else 0)
    with open(os.open(path, flags, 0o600), "wb") as file:
        file.write(data)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def append(path: Path, offset: int, data: bytes, *, durable: bool = True) -> None:
    """Put `data` in the place of whatever follows `offset`. If that fails, none of it stays."""
    if not offset:
        make_folder(path.parent)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | _BINARY, 0o600)
    try:
        if os.fstat(descriptor).st_size != offset:
            os.ftruncate(descriptor, offset)
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(descriptor, rest) :]
        if durable:
            os.fsync(descriptor)
        if durable and not offset:
            sync_folder(path.parent)
    except OSError:
        with suppress(OSError):
            os.ftruncate(descriptor, offset)
        raise
    finally:
        os.close(descriptor)


def write_atomically(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Write a file so that it is never seen half written."""
    make_folder(path.parent)
    with atomic_writer(path, durable=durable) as file:
        file.write(data)


@contextmanager
def atomic_writer(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """Yield a private file that takes the place of `path` once it is complete."""
    partial = path.with_name(f".{path.name[:200]}.{os.getpid()}-{threading.get_ident()}")
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | _BINARY, 0o600), "wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        move(partial, path)
    finally:
        partial.unlink(missing_ok=True)
    if durable:
        sync_folder(path.parent)


def move(source: Path, target: Path) -> None:
    """Rename atomically. Windows refuses while a reader has the target open, so it gets a few tries."""
    for _ in range(100 if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(0.02)
    return os.replace(source, target)


def remove(path: Path) -> None:
    """Remove a file, a link or a whole folder, if it is there."""
    while path.is_dir() and not path.is_symlink():
        with suppress(FileNotFoundError):  # Another process may be removing it too.
            shutil.rmtree(path)
    path.unlink(missing_ok=True)


def sync_folder(folder: Path) -> None:
    """Make a folder's renames and removals durable. Windows has no way to, and no need."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def locked(path: Path, timeout_seconds: float = LOCK_TIMEOUT_SECONDS) -> Iterator[None]:
    """Hold a lock against other threads and processes. It is not reentrant."""
    make_folder(path.parent)
    lock = FileLock(path, mode=0o600)
    try:
        lock.acquire(timeout=timeout_seconds, poll_interval=0.003)
    except Timeout:
        raise BackendError(f"another process has held {path} for {timeout_seconds} seconds") from None
    try:
        yield
    finally:
        lock.release()


class FileLease:
    """A lock that is tried once, and that any thread may release."""

    def __init__(self, path: Path) -> None:
        make_folder(path.parent)
        self._lock = FileLock(path, mode=0o600, thread_local=False)
        self._releasing = threading.Lock()
        with suppress(Timeout):
            self._lock.acquire(blocking=False)

    @property
    def is_held(self) -> bool:
        """Whether it was taken and has not been released."""
        return self._lock.is_locked

    def release(self) -> None:
        """Give it up."""
        with self._releasing:
            self._lock.release(force=True)
