"""What `status` reports about the files: counts of records, broken files, and failed work."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from qcdoc_mem.clock import local_today
from qcdoc_mem.gates.review_queue import find_open_disputes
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
from qcdoc_mem.storage.protocols.admin import StoreStats

_MAX_FILES = 5_000


def collect_stats(data_dir: DataDir, user_id: str | None, queued_user_ids: Sequence[str]) -> StoreStats:
    """Count and check one user's records, or with None those of as many users as can be read quickly.

    The users in `queued_user_ids` are always checked for damage and for failed work, however many others there are.
    """
    problems: list[str] = []
    counts: list[Counts] = []
    checked_folders: set[Path] = set()
    files_read = 0
    is_complete = True
    for user in select_distinct_users(data_dir, user_id):
        if files_read > _MAX_FILES:
            is_complete = False
            break
        checked_folders.add(user.folder)
        problems += damage.find_problems(user)
        rows: dict[str | None, Counts] = {}
        with damage.collect_errors(user.user_id, problems):
            problems += data_dir.find_owner_problems(user_id or user.folder.name)
            for files in scan_scopes(user):
                problems += files.find_problems(user)
                files_read += 1 + len(files.record_files)
                _add_counts(rows, user, files)
        counts += [row for row in rows.values() if row["facts"] or row["turns"] or row["notes"] or row["review"]]

    failures: list[str] = []
    for queued_user_id in queued_user_ids:
        with damage.collect_errors(queued_user_id, problems):
            user = data_dir.user_paths(queued_user_id)
            if user.folder not in checked_folders:
                problems += damage.find_problems(user)
            failures += inbox.describe_failures(user)
    return StoreStats([*queue_entries.collapse_repeats(failures), *dict.fromkeys(problems)], counts, is_complete)


def select_distinct_users(data_dir: DataDir, user_id: str | None) -> list[UserPaths]:
    """Return one user's paths, or with None everyone's, with each folder only once."""
    users_by_folder = {user.folder: user for user in data_dir.select_user_paths(user_id)}
    return list(users_by_folder.values())


def scan_scopes(user: UserPaths) -> Iterator[ScopeFiles]:
    """Read each of the user's scopes from disk, bypassing the cached snapshots."""
    for agent_name in sorted({DEFAULT_AGENT, *user.agent_names()}):
        files = new_scope_files(Scope(user.user_id, agent_name))
        files.scan(user)
        yield files


def _add_counts(rows: dict[str | None, Counts], user: UserPaths, files: ScopeFiles) -> None:
    """Add a scope's records to its agent's row. Notes belong to no agent, so they share the default agent's row."""
    snapshot = files.snapshot.on_day(local_today())
    row_name = public_agent_name(files.scope.agent_name)
    if row_name not in rows:
        rows[row_name] = Counts(
            user_id=user.user_id, agent_name=row_name, facts=0, categories={}, turns=0, notes=0, review=0
        )
    row = rows[row_name]
    row["facts"] += len(snapshot.facts)
    row["categories"].update(Counter(fact.category for fact in snapshot.facts.values()).most_common())
    row["turns"] += len(snapshot.turns)
    row["notes"] += sum(1 for note in snapshot.notes.values() if not is_reserved_note(note))
    row["review"] += review_items.count(user, files.scope.agent_name)
    disputed = [fact for fact in snapshot.facts.values() if fact.disputed_at]
    if disputed:
        row["review"] += len(find_open_disputes(disputed, review_items.read(user, files.scope.agent_name)))
