"""A user's recent receipts: one JSON file each, named by its time so that they sort in order.

Receipts contain rejected text, so only a few are kept, and they expire.
"""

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


def receipt_step(user: UserPaths, receipt: Receipt) -> Step:
    """Return the step that stores a receipt."""
    name = f"{_name_prefix(parse_time(receipt['at']))}-{receipt['id']}.json"
    return Step(user.folder / FOLDER / name, json.dumps(receipt, ensure_ascii=False).encode())


def read(user: UserPaths, since: datetime | None = None) -> list[Receipt]:
    """Return the receipts from `since` on, the oldest first. Expired and damaged ones are left out."""
    start = _expiry_time()
    if since:
        start = max(since, start)
    oldest_name = _name_prefix(start)
    receipts = []
    for name in disk.list_names(user.folder / FOLDER):
        if name >= oldest_name:
            with suppress(ValueError):
                receipts.append(json.loads(disk.read(user.folder / FOLDER / name) or b""))
    return receipts


def find_expired(user: UserPaths) -> list[str]:
    """Return the file names of the receipts that are too old, or that exceed the number that is kept."""
    names = disk.list_names(user.folder / FOLDER)
    oldest_name = _name_prefix(_expiry_time())
    excess_count = len(names) - retention.MAX_RECEIPTS
    return [name for position, name in enumerate(names) if name < oldest_name or position < excess_count]


def delete_expired(user: UserPaths) -> None:
    """Delete the receipts that `find_expired` returns. The caller holds the user's lock."""
    for name in find_expired(user):
        disk.remove(user.folder / FOLDER / name)


def keep_only_steps(user: UserPaths, receipts: Iterable[Receipt]) -> list[Step]:
    """Return the steps that update the stored receipts that are among these, and delete every other file.

    A receipt that is not stored already is not added.
    """
    steps_by_path = {}
    for receipt in receipts:
        step = receipt_step(user, receipt)
        steps_by_path[step.path] = step
    steps = []
    for name in disk.list_names(user.folder / FOLDER):
        path = user.folder / FOLDER / name
        step = steps_by_path.get(path, Step(path, None))
        if step.data != disk.read(path):
            steps.append(step)
    return steps


def _expiry_time() -> datetime:
    return datetime.now(UTC) - retention.RECEIPT_RETENTION


def _name_prefix(moment: datetime) -> str:
    return f"{moment:%Y%m%dT%H%M%S%f}"
