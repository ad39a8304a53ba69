"""Everything that is kept about one user, as one value: what erasure and pruning rewrite, and what an export holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from qcdoc_mem.models.changes import Commit, Held
from qcdoc_mem.models.chunks import Piece
from qcdoc_mem.models.erased_hashes import Bar
from qcdoc_mem.models.records import Fact, KeptTurn, Note, Summary, Tie
from qcdoc_mem.results import Receipt


@dataclass(frozen=True, slots=True)
class Read:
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
class Share:
    """What belongs to one agent, or to the notebook. Each mapping is by id."""

    facts: Mapping[str, Fact] = field(default_factory=dict)
    turns: Mapping[str, KeptTurn] = field(default_factory=dict)
    ties: frozenset[Tie] = frozenset()
    held: Mapping[str, Held] = field(default_factory=dict)
    notes: Mapping[str, Note] = field(default_factory=dict)
    summaries: Mapping[str, Summary] = field(default_factory=dict)
    """By section."""


@dataclass(frozen=True, slots=True)
class Dossier:
    """Derived data is not part of it."""

    agents: Mapping[str, Share] = field(default_factory=dict)
    commits: tuple[Commit, ...] = ()
    """The newest first."""
    bars: frozenset[Bar] = frozenset()
    receipts: tuple[Receipt, ...] = ()
    queued: Mapping[str, Piece] = field(default_factory=dict)
    """By inbox entry. A rewrite may change or drop one, and cannot add one."""
    reads: tuple[Read, ...] = ()
    """The oldest first."""
    problems: tuple[str, ...] = ()
    """The broken files, which could not be read into it."""

    def adds_to(self, old: "Dossier") -> bool:
        """Tell whether this has a record or a commit whose id an earlier version lacks."""
        for name, share in self.agents.items():
            before = old.agents.get(name, Share())
            for kind in ("facts", "turns", "held", "notes", "summaries"):
                if getattr(share, kind).keys() - getattr(before, kind).keys():
                    return True
        return bool({commit.id for commit in self.commits} - {commit.id for commit in old.commits})
