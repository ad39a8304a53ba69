"""The links from kept turns to the facts that were extracted from them: a small `.ties` file for each commit.

A link has the fact's id and a hash of its text. A turn is returned only while all of its facts still exist with that
text, so no way of removing or editing a fact has to remember the turns. The files are named by their time, as in
`<nanoseconds>-<random>.ties`, and are applied in that order.
"""

import math
import secrets
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.codec import codec_for
from qcdoc_mem.models.records import LOST_FACT_ID, TurnLink
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.paths import TURNS_FOLDER, UserPaths
from qcdoc_mem.storage.files.records import turns
from qcdoc_mem.storage.files.records.turns import LINKS_SUFFIX

_NANOSECONDS_PER_SECOND = 1e9


@dataclass(frozen=True, slots=True)
class LinkFile:
    """The content of one file. The names of these fields are its JSON keys."""

    ties: tuple[TurnLink, ...]
    """The links that the commit adds."""
    untied: tuple[str, ...]
    """The ids of the facts whose links the commit removes."""


def read(path: Path) -> LinkFile | None:
    """Return a file's content, or None if it is damaged, unreadable or gone."""
    try:
        return codec_for(LinkFile).validate_json(disk.read(path) or b"")
    except (ValidationError, OSError):
        return None


def time_written(name: str) -> float:
    """Return the Unix time in a file's name. A name with no time gives infinity, as the file may concern any turn."""
    nanoseconds = name.partition("-")[0]
    if not nanoseconds.isdecimal():
        return math.inf
    return int(nanoseconds) / _NANOSECONDS_PER_SECOND


def find_damaged(user: UserPaths) -> list[Path]:
    """Return the user's files of links that cannot be read."""
    paths = sorted((user.folder / TURNS_FOLDER).glob(f"*/*{LINKS_SUFFIX}"))
    return [path for path in paths if _is_damaged(path)]


def plan_steps(user: UserPaths, agent_name: str, plan: Plan) -> list[Step]:
    """Return the step that stores a plan's changes to links, if it has any."""
    return _new_file_steps(turns.agent_folder(user, agent_name), LinkFile(plan.links, plan.unlinked_fact_ids))


def replace_all_steps(folder: Path, links: Iterable[TurnLink]) -> list[Step]:
    """Return the steps that replace a folder's files of links with one file of these links.

    Damaged files stay for as long as they hide a turn, so that a person can still repair them.
    """
    names = {name for name in disk.list_names(folder) if name.endswith(LINKS_SUFFIX)}
    damaged_names = {name for name in names if _is_damaged(folder / name)}
    all_links = set(links)
    # `TurnReader` makes these links up again from the damaged files, so they are not stored.
    stand_ins = {link for link in all_links if link.fact_id == LOST_FACT_ID and link.text_hash in damaged_names}
    if stand_ins:
        names -= damaged_names
    steps = _new_file_steps(folder, LinkFile(ties=tuple(sorted(all_links - stand_ins)), untied=()))
    return steps + [Step(folder / name, None) for name in sorted(names)]


def _is_damaged(path: Path) -> bool:
    return read(path) is None and path.exists()


def _new_file_steps(folder: Path, content: LinkFile) -> list[Step]:
    if not content.ties and not content.untied:
        return []
    name = f"{time.time_ns():020}-{secrets.token_hex(4)}{LINKS_SUFFIX}"
    return [Step(folder / name, codec_for(LinkFile).dump_json(content))]
