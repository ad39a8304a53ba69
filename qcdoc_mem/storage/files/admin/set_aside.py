"""The folders to which `restore` has moved a data directory's earlier contents.

They still contain users' text, so an erasure has to find them. Each is named like `memory.before-restore-<time>`, and
is recorded in the data directory's `.erased/set-aside`.
"""

import json
import os
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from qcdoc_mem.errors import BackendError
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.paths import DataDir

INCOMING_FOLDER = ".incoming"
"""Where a backup is unpacked, inside a set-aside folder. It stays there if the restore is interrupted."""
_FOLDER_NAME = re.compile(r"(?P<data_directory>.*)\.before-restore-\d{8}T\d{12}")
_RECORDS_FOLDER = Path(".erased", "set-aside")


def create_folder(data_dir: DataDir, backup: Path) -> Path:
    """Create a set-aside folder beside the data directory or, if that fails, beside the backup."""
    name = f"{data_dir.path.name}.before-restore-{datetime.now(UTC):%Y%m%dT%H%M%S%f}"
    for parent in (data_dir.path.parent, backup.parent):
        with suppress(OSError):
            disk.make_folder(parent / name)
            return parent / name
    raise BackendError(
        f"cannot keep the present data in {data_dir.path.parent} or {backup.parent}; nothing was changed"
    )


def record_folder(data_dir: DataDir, folder: Path) -> None:
    """Record a set-aside folder in the data directory, so that an erasure finds it wherever it is."""
    record = {"data_directory": str(data_dir.path.resolve()), "folder": str(folder.resolve())}
    disk.write_atomically(data_dir.path / _RECORDS_FOLDER / f"{folder.name}.json", json.dumps(record).encode())


def find_folders(data_directory: Path) -> list[Path]:
    """Return the set-aside folders that still exist, with any backup that was left unpacked inside one.

    These are the folders that the data directory records, and any beside it that are named after it.
    """
    folders = set()
    with suppress(PermissionError):
        for name in disk.list_names(data_directory.parent):
            match = _FOLDER_NAME.fullmatch(name)
            if match and match["data_directory"] == data_directory.name:
                folders.add((data_directory.parent / name).resolve())
    for name in disk.list_names(data_directory / _RECORDS_FOLDER):
        folder = _read_record(data_directory, data_directory / _RECORDS_FOLDER / name)
        if folder:
            folders.add(folder)
    folders |= {folder / INCOMING_FOLDER for folder in folders}
    return sorted(folder for folder in folders if os.path.isdir(folder) and folder != data_directory.resolve())


def _read_record(data_directory: Path, path: Path) -> Path | None:
    """Return the folder that a record names, or None if the record is damaged or is another directory's.

    A copy of a data directory has the original's records too, and must not erase anything in the original's folders.
    If the recorded directory does not exist, it is taken to have been moved here.
    """
    try:
        record = json.loads(disk.read(path) or b"")
        owner = Path(record["data_directory"])
        folder = Path(record["folder"])
    except (ValueError, KeyError, TypeError):
        return None
    is_ours = owner == data_directory.resolve() or not os.path.exists(owner)
    if is_ours and _FOLDER_NAME.fullmatch(folder.name):
        return folder
    return None
