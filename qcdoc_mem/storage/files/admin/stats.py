"""Looking for what `status` should report: counts, broken files and failed work."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from qcdoc_mem.models.notes import is_reserved
from qcdoc_mem.models.records import DEFAULT_AGENT, Scope, named_agent
from qcdoc_mem.results import Counts
from qcdoc_mem.storage import queued
from qcdoc_mem.storage.files.admin import damage
from qcdoc_mem.storage.files.note_files import shelf_for
from qcdoc_mem.storage.files.paths import Home, Root
from qcdoc_mem.storage.files.queue import inbox
from qcdoc_mem.storage.files.records import review_items
from qcdoc_mem.storage.files.scope_files import Shelf
from qcdoc_mem.storage.port import Survey

_MAX_FILES = 5_000


def survey(root: Root, user_id: str | None, queued_users: Sequence[str]) -> Survey:
    """Check one user whole. With no user, check all who have queued work, and others until enough has been read."""
    broken: list[str] = []
    counts: list[Counts] = []
    checked: set[Path] = set()
    files = 0
    complete = True
    everyone = {home.folder: home for home in (root.homes() if user_id is None else [root.home(user_id)])}
    for home in everyone.values():
        if files > _MAX_FILES:
            complete = False
            break
        checked.add(home.folder)
        broken += damage.problems(home)
        rows: dict[str | None, Counts] = {}
        with damage.reported(home.user_id, broken):
            broken += root.misfiled(user_id or home.folder.name)
            for shelf in shelves(home):
                broken += shelf.problems(home)
                files += 1 + len(shelf.files)
                _count(home, shelf, rows)
        counts += [row for row in rows.values() if row["facts"] or row["turns"] or row["notes"] or row["review"]]
    failed: list[str] = []
    for user in queued_users:
        with damage.reported(user, broken):
            home = root.home(user)
            if home.folder not in checked:
                broken += damage.problems(home)
            failed += inbox.problems(home)
    return Survey([*queued.tallied(failed), *dict.fromkeys(broken)], counts, complete)


def shelves(home: Home) -> Iterator[Shelf]:
    """Read each of the user's scopes afresh."""
    for agent_name in sorted({DEFAULT_AGENT, *home.agent_names()}):
        shelf = shelf_for(Scope(home.user_id, agent_name))
        shelf.scan(home)
        yield shelf


def _count(home: Home, shelf: Shelf, rows: dict[str | None, Counts]) -> None:
    """Notes belong to no agent, and so are counted in that row."""
    agent_name, snapshot = shelf.scope.agent_name, shelf.snapshot
    name = named_agent(agent_name)
    row = rows.setdefault(
        name, Counts(user_id=home.user_id, agent_name=name, facts=0, categories={}, turns=0, notes=0, review=0)
    )
    row["facts"] += len(snapshot.facts)
    row["categories"] |= Counter(fact.category for fact in snapshot.facts.values()).most_common()
    row["turns"] += len(snapshot.turns)
    row["notes"] += sum(not is_reserved(note) for note in snapshot.notes.values())
    row["review"] += len(list(review_items.folder_of(home, agent_name).glob("*.json")))
