"""What erasure leaves and awaits, none of it text: bars, the time of the last one, and who has facts to be erased."""

import json
import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.codec import codec_for
from qcdoc_mem.models.erased_hashes import ErasedHash
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.paths import DataDir, UserPaths
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.text.times import format_time, parse_time

FORGETTING, STAMP = ".forgetting", ".erased"
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


def bars_path(home: UserPaths) -> Path:
    """Return the file of the user's bars."""
    return home.folder / ".erased" / "bars.json"


def read_bars(home: UserPaths) -> list[ErasedHash] | None:
    """Return the user's bars, or None if a file of them is damaged."""
    bars = []
    for path in _bar_files(home):
        found = _load_bars(path)
        if found is None:
            return None
        bars += found
    return bars


def checked_bars(home: UserPaths) -> list[ErasedHash]:
    """Return the user's bars. Raises BackendError if any are lost, since erased words could then be learnt again."""
    bars = read_bars(home)
    if bars is None:
        raise BackendError("; ".join(problems(home)))
    return bars


def problems(home: UserPaths) -> list[str]:
    """Describe the user's damaged files of bars."""
    return [
        f"{os.path.relpath(path, home.root)} is damaged, so nothing is learnt or imported for this user; "
        "copy it back from a backup, or delete it and accept that erased words may be learnt again"
        for path in _bar_files(home)
        if _load_bars(path) is None
    ]


def bars_steps(home: UserPaths, bars: Iterable[ErasedHash]) -> list[Step]:
    """Return the steps that keep these bars. A damaged file stays for a person to mend, and they go beside it."""
    data = codec_for(list[ErasedHash]).dump_json(sorted(bars))
    path = bars_path(home)
    if read_bars(home) is None:
        return [Step(path.with_name(f"bars-{secrets.token_hex(4)}.json"), data)]
    return [Step(path, data), *(Step(other, None) for other in _bar_files(home) if other != path)]


def _bar_files(home: UserPaths) -> list[Path]:
    folder = bars_path(home).parent
    return [folder / name for name in disk.list_names(folder) if name.startswith("bars") and name.endswith(".json")]


def _load_bars(path: Path) -> list[ErasedHash] | None:
    data = disk.read(path)
    try:
        return [] if data is None else codec_for(list[ErasedHash]).validate_json(data)
    except ValidationError:
        return None


def stamp(root: DataDir, user_id: str) -> None:
    """Note that something of the user's is being erased now. The file is empty, so a full disk takes it too."""
    with suppress(OSError):
        disk.write(path := _stamp_path(root, user_id), b"", durable=False)
        path.touch()


def restamp(root: DataDir, user_key: str, at: datetime) -> None:
    """Take over another store's stamp, unless there is one."""
    if not (path := root.locks / f"{user_key}{STAMP}").exists():
        disk.write_atomically(path, b"")
        os.utime(path, (at.timestamp(), at.timestamp()))


def stamped_at(root: DataDir, user_id: str) -> datetime | None:
    """Return when something of the user's was last erased."""
    with suppress(OSError):
        return datetime.fromtimestamp(_stamp_path(root, user_id).stat().st_mtime, UTC)
    return None


def marker_of(root: DataDir, user_id: str) -> Path:
    """Return the file that lists a user among those who have facts to be erased."""
    return root.path / FORGETTING / f"{hash_ids(user_id)}.json"


def marker_steps(root: DataDir, user_id: str, due: datetime | None) -> list[Step]:
    """Return the step, if one is needed, that says when the user's next erasure is due, or that none is."""
    data = None if due is None else json.dumps({"user_id": user_id, "due": format_time(due)}).encode()
    return [] if disk.read(path := marker_of(root, user_id)) == data else [Step(path, data)]


def read_due_times(root: DataDir, user_id: str | None) -> dict[str, datetime]:
    """Return when the next erasure is due, for one user or for all.

    A user whose marker is damaged is due now. That keeps what they asked to forget hidden, and rewrites the marker.
    """
    found = {}
    for path in (root.path / FORGETTING).glob("*.json") if user_id is None else [marker_of(root, user_id)]:
        try:
            data = disk.read(path)
            if data is None:
                continue
            marker = json.loads(data)
            found[str(marker["user_id"])] = parse_time(marker["due"])
        except (OSError, ValueError, KeyError, TypeError):
            users = [user_id] if user_id else [home.user_id for home in root.all_user_paths()]
            found |= {user: _LONG_AGO for user in users if marker_of(root, user) == path}
    return found


def _stamp_path(root: DataDir, user_id: str) -> Path:
    return root.locks / f"{hash_ids(user_id)}{STAMP}"
