"""Everything that is stored about one user, as one value. Erasure, pruning and import rewrite it; export reads it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from qcdoc_mem.models.changes import Commit, PendingItem
from qcdoc_mem.models.chunks import Chunk
from qcdoc_mem.models.erased_hashes import ErasedHash
from qcdoc_mem.models.records import Fact, KeptTurn, Note, Summary, TurnLink
from qcdoc_mem.results import Receipt


@dataclass(frozen=True, slots=True)
class AuditRecord:
    """One read in the audit log, as it is stored. It never contains what the read returned."""

    at: datetime
    actor: str
    agent_name: str | None
    operation: str
    outcome: str
    """`ok`, `empty`, `error` or `refused`."""
    query: str | None = None
    project: str | None = None


@dataclass(frozen=True, slots=True)
class AgentData:
    """The records of one of a user's agents, by id. The user's notes are stored as the agent `NOTES_AGENT`."""

    facts: Mapping[str, Fact] = field(default_factory=dict)
    turns: Mapping[str, KeptTurn] = field(default_factory=dict)
    links: frozenset[TurnLink] = frozenset()
    pending_items: Mapping[str, PendingItem] = field(default_factory=dict)
    notes: Mapping[str, Note] = field(default_factory=dict)
    summaries: Mapping[str, Summary] = field(default_factory=dict)
    """By section."""

    def has_additions_since(self, old: "AgentData") -> bool:
        """Tell whether this has a record whose id an earlier version lacks."""
        return bool(
            self.facts.keys() - old.facts.keys()
            or self.turns.keys() - old.turns.keys()
            or self.pending_items.keys() - old.pending_items.keys()
            or self.notes.keys() - old.notes.keys()
            or self.summaries.keys() - old.summaries.keys()
        )


@dataclass(frozen=True, slots=True)
class UserData:
    """Everything that is stored about one user, apart from what can be rebuilt, such as indexes and vectors."""

    agents: Mapping[str, AgentData] = field(default_factory=dict)
    commits: tuple[Commit, ...] = ()
    """The user's history, the newest first."""
    erased_hashes: frozenset[ErasedHash] = frozenset()
    receipts: tuple[Receipt, ...] = ()
    queued: Mapping[str, Chunk] = field(default_factory=dict)
    """The turns in the inbox, by entry id. A rewrite may change or drop an entry, but cannot add one."""
    audit_records: tuple[AuditRecord, ...] = ()
    """The oldest first."""
    problems: tuple[str, ...] = ()
    """A description of each broken file or row that could not be read."""

    def agent(self, agent_name: str) -> AgentData:
        """Return an agent's records, which are empty if it has stored nothing."""
        return self.agents.get(agent_name, AgentData())

    def with_agent(self, agent_name: str, agent_data: AgentData) -> "UserData":
        """Return a copy in which one agent's records are replaced."""
        return replace(self, agents={**self.agents, agent_name: agent_data})

    def commits_by(self, agent_name: str) -> list[Commit]:
        """Return the commits in one agent's scope, the newest first."""
        return [commit for commit in self.commits if commit.agent_name == agent_name]

    def has_additions_since(self, old: "UserData") -> bool:
        """Tell whether this has a record or a commit whose id an earlier version lacks."""
        for agent_name, agent_data in self.agents.items():
            if agent_data.has_additions_since(old.agent(agent_name)):
                return True
        old_commit_ids = {commit.id for commit in old.commits}
        return any(commit.id not in old_commit_ids for commit in self.commits)
