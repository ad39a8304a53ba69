"""Looking for what `status` should report: broken files and failed work."""

from collections import Counter

from qcdoc_mem.core.records import DEFAULT_AGENT, Scope
from qcdoc_mem.storage.files import inbox, journal
from qcdoc_mem.storage.files.paths import Root
from qcdoc_mem.storage.files.shelf import Shelf

_MAX_FILES = 5_000


def problems(root: Root, user_id: str | None) -> list[str]:
    """Check one user whole. With no user, check all failed work, and users' files until enough have been read."""
    homes = {home.folder: home for home in map(root.home, inbox.waiting_users(root) if user_id is None else [user_id])}
    broken, files = [], 0
    for home in root.homes() if user_id is None else list(homes.values()):
        if files > _MAX_FILES:
            break
        homes.setdefault(home.folder, home)
        broken += journal.problems(home) + root.misfiled(user_id or home.folder.name)
        for agent_name in home.agent_names() or [DEFAULT_AGENT]:
            shelf = Shelf(Scope(home.user_id, agent_name))
            shelf.scan(home)
            broken += shelf.problems(home)
            files += 1 + len(shelf.snapshot.facts)
    failures = Counter(problem for home in homes.values() for problem in inbox.problems(home))
    return [text if count == 1 else f"{text} ({count} batches)" for text, count in failures.items()] + [
        *dict.fromkeys(broken)
    ]
