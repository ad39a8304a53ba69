"""Dropping old entries from a user's history, past facts, audit log and kept turns."""

from dataclasses import dataclass, replace
from datetime import datetime

from qcdoc_mem.gates.evidence import Lexicon, remove_sentences_stating
from qcdoc_mem.history.lineage import find_scheduled_erasures
from qcdoc_mem.models.changes import Commit
from qcdoc_mem.models.lifecycle import find_unsettled_texts
from qcdoc_mem.models.records import Fact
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


def prune_user_data(user_data: UserData, cutoffs: Cutoffs, lexicon: Lexicon) -> UserData:
    """Return a user's data without the commits, past facts, audit records and turns older than their cutoffs."""
    if cutoffs.history:
        agents = {name: _prune_past_facts(user_data, name, cutoffs.history, lexicon) for name in user_data.agents}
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


def _prune_past_facts(user_data: UserData, agent_name: str, cutoff: datetime, lexicon: Lexicon) -> AgentData:
    """Drop the facts that ended before the cutoff, except those that the undo of a later commit would need.

    Nothing is left to mark their words as no longer true. So their links stay, which hides their kept turns, and their
    sentences leave the summaries.
    """
    agent_data = user_data.agent(agent_name)
    needed_ids: set[str] = set()
    for commit in user_data.commits_by(agent_name):
        if commit.at >= cutoff:
            needed_ids.update(change.id for change in commit.facts)
    facts = {}
    pruned = []
    for fact in agent_data.facts.values():
        if _ended_before(fact, cutoff) and fact.id not in needed_ids:
            pruned.append(fact)
        else:
            facts[fact.id] = fact
    if not pruned:
        return agent_data

    summaries = {}
    for section, summary in agent_data.summaries.items():
        outdated_texts = find_unsettled_texts(pruned, summary.updated_at or cutoff)
        if text := remove_sentences_stating(summary.text, outdated_texts, lexicon):
            summaries[section] = replace(summary, text=text)
    return replace(agent_data, facts=facts, summaries=summaries)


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
