"""A user's recent receipts. They hold rejected text, so they are few and they expire."""

import json
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from qcdoc_mem.models import retention
from qcdoc_mem.results import Receipt
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.paths import UserPaths
from qcdoc_mem.text.times import parse_time

FOLDER = ".receipts"


def step(home: UserPaths, receipt: Receipt) -> Step:
    """Return the step that keeps a receipt."""
    name = f"{_stamp(parse_time(receipt['at']))}-{receipt['id']}.json"
    return Step(home.folder / FOLDER / name, json.dumps(receipt, ensure_ascii=False).encode())


def overdue(home: UserPaths) -> list[str]:
    """Return the names of the receipts that are too old or too many."""
    names, oldest = disk.list_names(home.folder / FOLDER), _stamp(datetime.now(UTC) - retention.RECEIPT_RETENTION)
    return [name for at, name in enumerate(names) if name < oldest or at < len(names) - retention.MAX_RECEIPTS]


def prune(home: UserPaths) -> None:
    """Remove them. The user's lock is held."""
    for name in overdue(home):
        disk.remove(home.folder / FOLDER / name)


def only(home: UserPaths, receipts: Iterable[Receipt]) -> list[Step]:
    """Return the steps that leave these receipts, and no other or damaged one."""
    wanted = {each.path: each for each in (step(home, receipt) for receipt in receipts)}
    paths = (home.folder / FOLDER / name for name in disk.list_names(home.folder / FOLDER))
    return [new for path in paths if (new := wanted.get(path, Step(path, None))).data != disk.read(path)]


def read(home: UserPaths, since: datetime | None = None) -> list[Receipt]:
    """Return the receipts from `since` on, the oldest first."""
    expired = datetime.now(UTC) - retention.RECEIPT_RETENTION
    found, oldest = [], _stamp(max(since or expired, expired))
    for name in disk.list_names(home.folder / FOLDER):
        if name >= oldest:
            with suppress(ValueError):
                found.append(json.loads(disk.read(home.folder / FOLDER / name) or b""))
    return found


def _stamp(moment: datetime) -> str:
    return f"{moment:%Y%m%dT%H%M%S%f}"
