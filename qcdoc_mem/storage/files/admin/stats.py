"""Looking for what `status` should report: counts, broken files and failed work."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from qcdoc_mem.models.notes import is_reserved_note
from qcdoc_mem.models.records import DEFAULT_AGENT, Scope, public_agent_name
from qcdoc_mem.results import Counts
from qcdoc_mem.storage import queue_entries
from qcdoc_mem.storage.files.admin import damage
from qcdoc_mem.storage.files.note_files import new_scope_files
from qcdoc_mem.storage.files.paths import DataDir, UserPaths
from qcdoc_mem.storage.files.queue import inbox
from qcdoc_mem.storage.files.records import review_items
from qcdoc_mem.storage.files.scope_files import ScopeFiles
from qcdoc_mem.storage.port import StoreStats

_MAX_FILES = 5_000


def survey(root: DataDir, user_id: str | None, queued_users: Sequence[str]) -> StoreStats:
    """Check one user whole. With no user, check all who have queued work, and others until enough has been read."""
    broken: list[str] = []
    counts: list[Counts] = []
    checked: set[Path] = set()
    files = 0
    complete = True
    everyone = {
        home.folder: home for home in (root.all_user_paths() if user_id is None else [root.user_paths(user_id)])
    }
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
            home = root.user_paths(user)
            if home.folder not in checked:
                broken += damage.problems(home)
            failed += inbox.problems(home)
    return StoreStats([*queue_entries.collapse_repeats(failed), *dict.fromkeys(broken)], counts, complete)


def shelves(home: UserPaths) -> Iterator[ScopeFiles]:
    """Read each of the user's scopes afresh."""
    for agent_name in sorted({DEFAULT_AGENT, *home.agent_names()}):
        shelf = new_scope_files(Scope(home.user_id, agent_name))
        shelf.scan(home)
        yield shelf


def _count(home: UserPaths, shelf: ScopeFiles, rows: dict[str | None, Counts]) -> None:
    """Notes belong to no agent, and so are counted in that row."""
    agent_name, snapshot = shelf.scope.agent_name, shelf.snapshot
    name = public_agent_name(agent_name)
    row = rows.setdefault(
        name, Counts(user_id=home.user_id, agent_name=name, facts=0, categories={}, turns=0, notes=0, review=0)
    )
    row["facts"] += len(snapshot.facts)
    row["categories"] |= Counter(fact.category for fact in snapshot.facts.values()).most_common()
    row["turns"] += len(snapshot.turns)
    row["notes"] += sum(not is_reserved_note(note) for note in snapshot.notes.values())
    row["review"] += len(list(review_items.folder_of(home, agent_name).glob("*.json")))
