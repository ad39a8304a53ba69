"""The items that are pending review: one JSON file each, in `.review/<agent>`."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

from qcdoc_mem.models.changes import PendingItem
from qcdoc_mem.models.codec import codec_for
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.paths import REVIEW_FOLDER, UserPaths, agent_folder_name, safe_file_name


def agent_folder(user: UserPaths, agent_name: str) -> Path:
    """Return the folder of one agent's items."""
    return user.folder / REVIEW_FOLDER / agent_folder_name(agent_name)


def read(user: UserPaths, agent_name: str) -> list[PendingItem]:
    """Return an agent's items, the oldest first. Damaged ones are left out."""
    items = []
    for path in agent_folder(user, agent_name).glob("*.json"):
        item = _read_item(path)
        if item:
            items.append(item)
    return sorted(items, key=lambda item: (item.at, item.id))


def count(user: UserPaths, agent_name: str) -> int:
    """Count an agent's items without reading them."""
    return len(list(agent_folder(user, agent_name).glob("*.json")))


def find_damaged(user: UserPaths) -> list[Path]:
    """Return the files, of any of the user's agents, that cannot be read as items."""
    return [path for path in (user.folder / REVIEW_FOLDER).glob("*/*.json") if not _read_item(path)]


def change_steps(
    user: UserPaths, agent_name: str, added_items: Iterable[PendingItem], removed_ids: Iterable[str]
) -> list[Step]:
    """Return the steps that add, replace and remove items. An id that is both added and removed is kept."""
    data_by_id: dict[str, bytes | None] = dict.fromkeys(removed_ids)
    for item in added_items:
        data_by_id[item.id] = codec_for(PendingItem).dump_json(item)
    steps = []
    for item_id, data in data_by_id.items():
        steps.append(Step(agent_folder(user, agent_name) / safe_file_name(item_id, ".json"), data))
    return steps


def _read_item(path: Path) -> PendingItem | None:
    """Return one item, or None if its file is damaged or gone."""
    try:
        return codec_for(PendingItem).validate_json(disk.read(path) or b"")
    except ValidationError:
        return None
