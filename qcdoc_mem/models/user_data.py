"""Everything that is kept about one user, as one value: what erasure and pruning rewrite, and what an export holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from qcdoc_mem.models.changes import Commit, PendingItem
from qcdoc_mem.models.chunks import Chunk
from qcdoc_mem.models.erased_hashes import ErasedHash
from qcdoc_mem.models.records import Fact, KeptTurn, Note, Summary, TurnLink
from qcdoc_mem.results import Receipt


@dataclass(frozen=True, slots=True)
class AuditRecord:
    """One entry of the audit. It never holds what was returned."""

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
    """What belongs to one agent, or to the notebook. Each mapping is by id."""

    facts: Mapping[str, Fact] = field(default_factory=dict)
    turns: Mapping[str, KeptTurn] = field(default_factory=dict)
    links: frozenset[TurnLink] = frozenset()
    pending_items: Mapping[str, PendingItem] = field(default_factory=dict)
    notes: Mapping[str, Note] = field(default_factory=dict)
    summaries: Mapping[str, Summary] = field(default_factory=dict)
    """By section."""


@dataclass(frozen=True, slots=True)
class UserData:
    """Derived data is not part of it."""

    agents: Mapping[str, AgentData] = field(default_factory=dict)
    commits: tuple[Commit, ...] = ()
    """The newest first."""
    erased_hashes: frozenset[ErasedHash] = frozenset()
    receipts: tuple[Receipt, ...] = ()
    queued: Mapping[str, Chunk] = field(default_factory=dict)
    """By inbox entry. A rewrite may change or drop one, and cannot add one."""
    audit_records: tuple[AuditRecord, ...] = ()
    """The oldest first."""
    problems: tuple[str, ...] = ()
    """The broken files, which could not be read into it."""

    def has_additions_since(self, old: "UserData") -> bool:
        """Tell whether this has a record or a commit whose id an earlier version lacks."""
        for name, share in self.agents.items():
            before = old.agents.get(name, AgentData())
            for kind in ("facts", "turns", "held", "notes", "summaries"):
                if getattr(share, kind).keys() - getattr(before, kind).keys():
                    return True
        return bool({commit.id for commit in self.commits} - {commit.id for commit in old.commits})
