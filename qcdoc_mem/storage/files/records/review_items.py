"""What waits for a person's review: one JSON file for each item."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from qcdoc_mem.models.changes import PendingItem
from qcdoc_mem.models.codec import codec_for
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.paths import UserPaths, file_name

FOLDER = ".review"


def folder_of(home: UserPaths, agent_name: str) -> Path:
    """Return the folder of one agent's items."""
    return home.folder / FOLDER / home.agent_folders(agent_name)[0].name


def read(home: UserPaths, agent_name: str) -> list[PendingItem]:
    """Return the items, the oldest first."""
    found = filter(None, map(read_file, folder_of(home, agent_name).glob("*.json")))
    return sorted(found, key=lambda held: (held.at, held.id))


def read_file(path: Path) -> PendingItem | None:
    """Return one item, or None if its file is damaged or gone."""
    with suppress(ValidationError):
        return codec_for(PendingItem).validate_json(disk.read(path) or b"")
    return None


def steps(home: UserPaths, agent_name: str, added: Iterable[PendingItem], released: Iterable[str]) -> list[Step]:
    """Return the steps that add and remove items."""
    files = {**dict.fromkeys(released), **{held.id: codec_for(PendingItem).dump_json(held) for held in added}}
    return [Step(folder_of(home, agent_name) / file_name(key, ".json"), data) for key, data in files.items()]
