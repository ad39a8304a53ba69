"""Dropping old entries from a user's history, past facts, audit log and kept turns."""

from dataclasses import dataclass, replace
from datetime import datetime

from qcdoc_mem.history.lineage import find_scheduled_erasures
from qcdoc_mem.models.changes import Commit
from qcdoc_mem.models.records import Fact, text_hash
from qcdoc_mem.models.user_data import AgentData, UserData


@dataclass(frozen=True, slots=True)
class Cutoffs:
    """For each kind of entry, the time before which it is dropped. None keeps all of them."""

    history: datetime | None
    """It also applies to past facts. It has this machine's UTC offset, since a fact lapses on the machine's day."""
    audit: datetime | None
    turns: datetime | None

    @property
    def is_empty(self) -> bool:
        """Whether nothing is to be dropped."""
        return not (self.history or self.audit or self.turns)


def prune_user_data(user_data: UserData, cutoffs: Cutoffs) -> UserData:
    """Return a user's data without the commits, past facts, audit records and turns older than their cutoffs."""
    if cutoffs.history:
        agents = {name: _prune_past_facts(agent_data, cutoffs.history) for name, agent_data in user_data.agents.items()}
        user_data = replace(user_data, commits=_prune_commits(user_data, cutoffs.history), agents=agents)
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


def _prune_past_facts(agent_data: AgentData, cutoff: datetime) -> AgentData:
    """Drop the facts that ended before the cutoff. They were not deleted, so their turns are unlinked and not hidden.

    A link to an earlier wording stays, because it hides what a person edited out.
    """
    facts = {}
    pruned_wordings = set()
    for fact in agent_data.facts.values():
        if _ended_before(fact, cutoff):
            pruned_wordings.add((fact.id, text_hash(fact.content)))
        else:
            facts[fact.id] = fact
    links = frozenset(link for link in agent_data.links if (link.fact_id, link.text_hash) not in pruned_wordings)
    return replace(agent_data, facts=facts, links=links)


def _ended_before(fact: Fact, cutoff: datetime) -> bool:
    if fact.is_answer:
        return False
    if fact.ended_at:
        return fact.ended_at < cutoff
    return fact.has_lapsed(cutoff.date())


def _prune_turns(agent_data: AgentData, cutoff: datetime | None) -> AgentData:
    """Drop old turns, and any link whose turn is gone."""
    turns = agent_data.turns
    if cutoff:
        turns = {turn_id: turn for turn_id, turn in turns.items() if turn.received_at >= cutoff}
    links = frozenset(link for link in agent_data.links if link.turn_id in turns)
    return replace(agent_data, turns=turns, links=links)
