"""The things that memory holds: turns, facts, summaries, and the snapshot of one scope."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

DEFAULT_AGENT = "__default__"
MAX_FACT_CHARS = 2_000
CATEGORIES = (
    "preference",
    "knowledge",
    "context",
    "behavior",
    "goal",
    "correction",
    "identity",
    "constraint",
    "decision",
    "other",
)
SECTIONS = ("workContext", "personalContext", "topOfMind", "recentMonths", "earlierContext", "longTermBackground")
_TRAIL_STEPS = 8


@dataclass(frozen=True, slots=True)
class Scope:
    """Whose facts: one user and one agent. Summaries belong to the user alone."""

    user_id: str
    agent_name: str = DEFAULT_AGENT


@dataclass(frozen=True, slots=True)
class Turn:
    """One message that counts: something a user wrote, or a final reply of the assistant."""

    role: Literal["user", "assistant"]
    text: str
    at: datetime
    id: str | None = None
    """The caller's id for the message; never one that we made up."""
    name: str | None = None
    """The speaker's name."""


@dataclass(frozen=True, slots=True)
class Fact:
    """One remembered statement."""

    id: str
    content: str
    category: str
    confidence: float
    created_at: datetime
    """When it was said."""
    updated_at: datetime
    """When it was said or last edited."""
    source: str = "manual"
    """`conversation`, `manual`, `consolidation` or `handwritten`; a file may name another."""
    quote: str = ""
    thread_id: str | None = None
    message_id: str | None = None
    avoid: str = ""
    """The mistake that a correction corrects."""
    valid_days: int | None = None
    confirmations: int = 0
    confirmed_at: datetime | None = None
    reviewed_at: datetime | None = None
    replaces: tuple[str, ...] = ()
    merged_from: tuple[str, ...] = ()
    stated_at: datetime | None = None
    """When its text was last set, if only its category or confidence has been edited since."""
    revision: int = 1
    extra: str = ""
    """Front matter that is not ours, as YAML text, carried through every edit. Indented lines belong to `source`."""

    @property
    def as_of(self) -> datetime:
        """The latest moment at which the user stood behind this fact."""
        return max(self.stated_at or self.updated_at, self.confirmed_at or self.created_at)


def reworded(fact: Fact, content: str) -> Fact:
    """Return a fact with a person's new text. It loses the quote, which was evidence for the old text."""
    source = "handwritten" if fact.source == "handwritten" else "manual"
    return replace(fact, content=content, source=source, quote="", message_id=None, stated_at=None)


@dataclass(frozen=True, slots=True)
class Summary:
    """The text of one of the six `SECTIONS`."""

    text: str
    updated_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Use:
    """How often search has returned a fact, and when it last did."""

    count: int
    last_at: datetime


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A scope's memory at one moment. It never changes; a store returns the same object until something else does."""

    facts: Mapping[str, Fact] = field(default_factory=dict)
    summaries: Mapping[str, Summary] = field(default_factory=dict)
    """Only the sections that have text."""
    summaries_readable: bool = True
    """False while their file is broken; they cannot be written then."""
    version: object = field(default_factory=object)
    trail: tuple[tuple[object, frozenset[str]], ...] = ()
    """A few earlier versions, the latest first, each with the ids of the facts that changed after it."""

    def evolve(
        self, changes: Mapping[str, Fact | None], summaries: Mapping[str, Summary], readable: bool = True
    ) -> "Snapshot":
        """Return the next snapshot, in which a fact changed to None is gone."""
        facts = dict(self.facts)
        for fact_id, fact in changes.items():
            if fact is None:
                facts.pop(fact_id, None)
            else:
                facts[fact_id] = fact
        return Snapshot(
            facts, summaries, readable, trail=((self.version, frozenset(changes)), *self.trail[:_TRAIL_STEPS])
        )

    def changed_since(self, earlier: "Snapshot") -> set[str]:
        """Return the ids of all facts that differ from `earlier`, without comparing them if it is a recent ancestor."""
        changed: set[str] = set()
        for version, ids in ((self.version, frozenset[str]()), *self.trail):
            changed |= ids
            if version is earlier.version:
                return changed
        return {key for key in {*self.facts, *earlier.facts} if self.facts.get(key) != earlier.facts.get(key)}
