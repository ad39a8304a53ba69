"""The folders to which `restore` has moved a data directory's earlier contents."""

import json
import os
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from qcdoc_mem.errors import BackendError
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.paths import DataDir

INCOMING = ".incoming"
"""Where a backup is unpacked, inside such a folder. It stays there if the restore is interrupted."""
_NAME = re.compile(r"(.*)\.before-restore-\d{8}T\d{12}")
_LIST = Path(".erased", "set-aside")


def new_folder(root: DataDir, backup: Path) -> Path:
    """Create a folder beside the data directory or, failing that, beside the backup."""
    name = f"{root.path.name}.before-restore-{datetime.now(UTC):%Y%m%dT%H%M%S%f}"
    for parent in (root.path.parent, backup.parent):
        with suppress(OSError):
            disk.make_folder(parent / name)
            return parent / name
    raise BackendError(f"cannot keep the present data in {root.path.parent} or {backup.parent}; nothing was changed")


def record(root: DataDir, folder: Path) -> None:
    """Note a folder in the data directory, so that erasure finds it wherever it lies."""
    entry = {"data_directory": str(root.path.resolve()), "folder": str(folder.resolve())}
    disk.write_atomically(root.path / _LIST / f"{folder.name}.json", json.dumps(entry).encode())


def find_folders(data_directory: Path) -> list[Path]:
    """Return the folders that still exist: those that the data directory records, and any named for it beside it."""
    found = set()
    with suppress(PermissionError):
        for name in disk.list_names(data_directory.parent):
            match = _NAME.fullmatch(name)
            if match and match[1] == data_directory.name:
                found.add((data_directory.parent / name).resolve())
    for name in disk.list_names(data_directory / _LIST):
        if folder := _recorded(data_directory, data_directory / _LIST / name):
            found.add(folder)
    found |= {folder / INCOMING for folder in found}
    return sorted(folder for folder in found if os.path.isdir(folder) and folder != data_directory.resolve())


def _recorded(data_directory: Path, path: Path) -> Path | None:
    """A copy of a data directory has its records too, and must not erase in the original's folders."""
    try:
        entry = json.loads(disk.read(path) or b"")
        owner = Path(entry["data_directory"])
        folder = Path(entry["folder"])
    except (ValueError, KeyError, TypeError):
        return None
    is_ours = owner == data_directory.resolve() or not os.path.exists(owner)
    return folder if is_ours and _NAME.fullmatch(folder.name) else None
