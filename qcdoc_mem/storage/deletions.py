"""How every store keeps the hashes of deleted facts: in a fixed number of named groups among a user's traces."""

from collections.abc import Callable, Collection, Mapping

from pydantic import ValidationError

from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.codec import codec_for
from qcdoc_mem.models.deletions import Deletion
from qcdoc_mem.storage.keys import hash_ids

_GROUPS = 256
ReadHashRecords = Callable[[Collection[str]], Mapping[str, str]]
"""Returns the data of those of a user's traces that exist, by name."""


def group_name_prefix(agent_name: str | None) -> str:
    """Return how the names of one agent's groups begin, or those of all agents."""
    return "deleted" if agent_name is None else f"deleted{hash_ids(agent_name)[:12]}"


def find_deletions(read: ReadHashRecords, agent_name: str, openings: Collection[int]) -> list[Deletion]:
    """Return an agent's deletions that have one of these openings."""
    found = []
    for name, data in read({_name(agent_name, opening) for opening in openings}).items():
        found += [deletion for deletion in _parse(name, data) if deletion.bar.opening in openings]
    return found


def changed_groups(read: ReadHashRecords, agent_name: str, plan: Plan) -> dict[str, str]:
    """Return the new data of each group that a plan changes."""
    mentioned = (*plan.deletions, *plan.cancelled_deletions)
    if not mentioned:
        return {}
    stored = read({_name(agent_name, deletion.bar.opening) for deletion in mentioned})
    outdated = {deletion.bar for deletion in mentioned}
    groups = {}
    for name, data in stored.items():
        groups[name] = [deletion for deletion in _parse(name, data) if deletion.bar not in outdated]
    for deletion in plan.deletions:
        groups.setdefault(_name(agent_name, deletion.bar.opening), []).append(deletion)
    return {name: codec_for(list[Deletion]).dump_json(group).decode() for name, group in groups.items()}


def _name(agent_name: str, opening: int) -> str:
    return f"{group_name_prefix(agent_name)}{opening % _GROUPS:02x}"


def _parse(name: str, data: str) -> list[Deletion]:
    try:
        return codec_for(list[Deletion]).validate_json(data)
    except ValidationError:
        raise BackendError(
            f"the record of deleted facts named {name} (under .seen, or in the traces table) is damaged; restore it "
            "from a backup, or remove it and accept that old conversations may add those facts again"
        ) from None
