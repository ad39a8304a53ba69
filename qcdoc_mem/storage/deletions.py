"""How both stores keep the hashes of deleted facts, which stop an old conversation from adding those facts again.

An agent's deletions are spread over a fixed number of groups, and each group is one of the user's hash records. A
deletion's group depends on its `opening`, a few bits of a hash of its first words. So checking a text reads only the
groups that could match it, however many facts have been deleted.
"""

from collections.abc import Callable, Collection, Mapping

from pydantic import ValidationError

from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.codec import codec_for
from qcdoc_mem.models.deletions import Deletion
from qcdoc_mem.storage.keys import hash_ids

_GROUP_COUNT = 256

ReadHashRecords = Callable[[Collection[str]], Mapping[str, str]]
"""`Store.read_hash_records` for one user: given some names, it returns the data of the records that exist."""


def group_name_prefix(agent_name: str | None) -> str:
    """Return what the names of one agent's groups start with, or for None, what those of every agent start with."""
    if agent_name is None:
        return "deleted"
    return f"deleted{hash_ids(agent_name)[:12]}"


def find_deletions(read_records: ReadHashRecords, agent_name: str, openings: Collection[int]) -> list[Deletion]:
    """Return those of an agent's deletions that have one of these openings."""
    group_names = {_group_name(agent_name, opening) for opening in openings}
    matches = []
    for name, data in read_records(group_names).items():
        for deletion in _parse_group(name, data):
            if deletion.bar.opening in openings:
                matches.append(deletion)
    return matches


def changed_groups(read_records: ReadHashRecords, agent_name: str, plan: Plan) -> dict[str, str]:
    """Return the new data of each group that the plan adds a deletion to or cancels one in, by the group's name."""
    affected = (*plan.deletions, *plan.cancelled_deletions)
    if not affected:
        return {}
    group_names = {_group_name(agent_name, deletion.bar.opening) for deletion in affected}
    outdated_hashes = {deletion.bar for deletion in affected}
    groups = {}
    for name, data in read_records(group_names).items():
        groups[name] = [deletion for deletion in _parse_group(name, data) if deletion.bar not in outdated_hashes]
    for deletion in plan.deletions:
        name = _group_name(agent_name, deletion.bar.opening)
        groups.setdefault(name, []).append(deletion)
    return {name: codec_for(list[Deletion]).dump_json(group).decode() for name, group in groups.items()}


def _group_name(agent_name: str, opening: int) -> str:
    return f"{group_name_prefix(agent_name)}{opening % _GROUP_COUNT:02x}"


def _parse_group(name: str, data: str) -> list[Deletion]:
    try:
        return codec_for(list[Deletion]).validate_json(data)
    except ValidationError:
        raise BackendError(
            f"the record of deleted facts named {name} (under .seen, or in the traces table) is damaged; restore it "
            "from a backup, or remove it and accept that old conversations may add those facts again"
        ) from None
