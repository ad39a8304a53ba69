"""Dropping old entries from a user's history, audit log and kept turns."""

from dataclasses import dataclass, replace
from datetime import datetime

from qcdoc_mem.history.lineage import find_scheduled_erasures
from qcdoc_mem.models.changes import Commit
from qcdoc_mem.models.user_data import AgentData, UserData


@dataclass(frozen=True, slots=True)
class Cutoffs:
    """For each kind of entry, the time before which it is dropped. None keeps all of them."""

    history: datetime | None
    audit: datetime | None
    turns: datetime | None

    @property
    def is_empty(self) -> bool:
        """Whether nothing is to be dropped."""
        return not (self.history or self.audit or self.turns)


def prune_user_data(user_data: UserData, cutoffs: Cutoffs) -> UserData:
    """Return a user's data without the commits, audit records and kept turns that are older than their cutoffs."""
    if cutoffs.history:
        user_data = replace(user_data, commits=_prune_commits(user_data, cutoffs.history))
    if cutoffs.audit:
        audit_records = tuple(record for record in user_data.audit_records if record.at >= cutoffs.audit)
        user_data = replace(user_data, audit_records=audit_records)
    agents = {name: _prune_turns(agent_data, cutoffs.turns) for name, agent_data in user_data.agents.items()}
    return replace(user_data, agents=agents)


def _prune_commits(user_data: UserData, cutoff: datetime) -> tuple[Commit, ...]:
    """Drop old commits, except those of a fact that waits to be erased, because its erasure needs them."""
    scheduled_erasures = find_scheduled_erasures(user_data)
    kept = []
    for commit in user_data.commits:
        forgotten_ids = scheduled_erasures.get(commit.agent_name, {})
        if commit.at >= cutoff or any(change.id in forgotten_ids for change in commit.facts):
            kept.append(commit)
    return tuple(kept)


def _prune_turns(agent_data: AgentData, cutoff: datetime | None) -> AgentData:
    """Drop old turns, and any link whose turn is gone."""
    turns = agent_data.turns
    if cutoff:
        turns = {turn_id: turn for turn_id, turn in turns.items() if turn.received_at >= cutoff}
    links = frozenset(link for link in agent_data.links if link.turn_id in turns)
    return replace(agent_data, turns=turns, links=links)
