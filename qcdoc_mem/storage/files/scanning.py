"""Listing the Markdown files below a folder, and telling from `stat` alone whether a file has changed.

Paths are plain strings here, because a scan visits every fact and `Path` objects would slow it down.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

Signature = tuple[int, int, int, int]
"""A file's modification time, change time, size and inode. Signatures are only ever compared as a whole."""

FileStatus = os.stat_result | OSError
"""The result of `stat`, or the error that it raised."""


def walk_markdown(folder: str) -> Iterator[tuple[str, FileStatus]]:
    """Yield the path and status of each Markdown file below a folder.

    Hidden entries and links to folders are skipped. A file or folder that cannot be examined is yielded with its error.
    """
    entries = []
    try:
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if not entry.name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        yield folder, error
    for entry in entries:
        try:
            if entry.is_dir(follow_symlinks=False):
                yield from walk_markdown(entry.path)
            elif is_markdown(entry.name) and entry.is_file():
                yield entry.path, entry.stat()
        except FileNotFoundError:
            pass
        except OSError as error:
            yield entry.path, error


def find_markdown_at(path: str) -> Iterator[tuple[str, FileStatus]]:
    """Yield the Markdown file at a path, or those below it if it is a folder."""
    if os.path.isdir(path):
        if not os.path.islink(path):
            yield from walk_markdown(path)
    elif is_markdown(path) and os.path.isfile(path):
        with suppress(FileNotFoundError):
            yield path, os.stat(path)


def count_markdown(folder: Path) -> int:
    """Count the Markdown files below a folder without reading them."""
    return sum(1 for _ in walk_markdown(str(folder)))


def is_markdown(path: str) -> bool:
    """Tell whether a path ends in `.md`, in upper or lower case."""
    return path.lower().endswith(".md")


def make_signature(status: os.stat_result) -> Signature:
    """Return a value that changes whenever a file does, or whenever a folder's list of names does."""
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def read_signature(path: Path | str) -> Signature | None:
    """Return the signature of a file or folder, or None if it cannot be examined."""
    try:
        return make_signature(os.stat(path))
    except OSError:
        return None
