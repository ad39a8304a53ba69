"""The things that memory holds: turns, facts, summaries, notes, and the snapshot of one scope."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Literal, NamedTuple, TypeVar

DEFAULT_AGENT = "__default__"
NOTES_AGENT = "@notes"
"""Takes the place of an agent's name in the scope of a user's notes. No agent can have it."""
MAX_FACT_CHARS = 2_000
MAX_AGE_DAYS = 36_500
"""A greater age would be a date that Python cannot hold."""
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
NOTE_TYPES = ("decision", "progress", "failure", "handoff", "note")
SUMMARY_SECTIONS = (
    "workContext",
    "personalContext",
    "topOfMind",
    "recentMonths",
    "earlierContext",
    "longTermBackground",
)
_TRAIL_STEPS = 8
_R = TypeVar("_R")


@dataclass(frozen=True, slots=True)
class Scope:
    """Whose facts and summaries: one user and one agent."""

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
    repository: str | None = None
    """For a message from a coding agent's session, the name of the folder that it ran in, or "" if that is unknown."""
    fingerprint: str = field(default="", compare=False)
    """The salted hash of the whole message, by which a queued turn is dropped if the user takes the message back."""
    private: bool = False
    """It is all that is left of a private message: a request to remove something. No fact may be added from it."""
    keep_later: bool = False
    """It arrived while the record of erased text was unreadable, so it is stored for search when it is extracted."""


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


def reword_fact(fact: Fact, content: str) -> Fact:
    """Return a fact with a person's new text. It loses the quote, which was evidence for the old text."""
    source = "handwritten" if fact.source == "handwritten" else "manual"
    return replace(fact, content=content, source=source, quote="", message_id=None, stated_at=None)


def text_hash(content: str) -> str:
    """Return a short hash by which to notice that a fact was reworded."""
    return hashlib.sha256(" ".join(content.split()).encode()).hexdigest()[:8]


@dataclass(frozen=True, slots=True)
class KeptTurn:
    """A message of a kept conversation, or one part of a long one."""

    id: str
    content: str
    role: Literal["user", "assistant"]
    speaker: str | None
    thread_id: str | None
    message_id: str | None
    created_at: datetime
    """When it was said."""
    received_at: datetime
    """It also gives the order within a thread."""
    expires_at: datetime

    def is_retained(self, days: float, now: datetime) -> bool:
        """It ends by the retention that it was received under, or by a shorter one of `days`, unless that is 0."""
        return now < self.expires_at and not (days and (now - self.received_at).total_seconds() >= days * 86_400)


@dataclass(frozen=True, slots=True)
class Note:
    """One Markdown file of a project."""

    id: str
    project: str
    name: str
    """Its file's path within the project, less `.md`."""
    title: str
    content: str
    type: str
    created_at: datetime
    updated_at: datetime
    tags: tuple[str, ...] = ()
    author: str = ""
    extra: str = ""
    """Front matter that is not ours, as YAML text."""


@dataclass(frozen=True, slots=True)
class NoteSection:
    """The part of a note that search matches. It is derived, and never stored."""

    id: str
    note_id: str
    heading: str
    content: str
    labels: str
    """The note's title and tags."""
    created_at: datetime
    thread_id: None = None


SearchRecord = Fact | KeptTurn | NoteSection
"""What search finds."""


class TurnLink(NamedTuple):
    """A turn states a fact, and is served only while the fact stands with this text."""

    turn_id: str
    fact_id: str
    text_hash: str


LOST_FACT_ID = "@lost"
"""Takes the place of a fact's id in a tie that was damaged. No fact has it, so the turn is not served."""


@dataclass(frozen=True, slots=True)
class Summary:
    """The text of one of the six `SECTIONS`."""

    text: str
    updated_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class FactUsage:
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
    turns: Mapping[str, KeptTurn] = field(default_factory=dict)
    links: Mapping[str, tuple[TurnLink, ...]] = field(default_factory=dict)
    """By turn."""
    notes: Mapping[str, Note] = field(default_factory=dict)
    sections: Mapping[str, NoteSection] = field(default_factory=dict)
    """A notebook has these two, and nothing else."""
    version: object = field(default_factory=object)
    recent_changes: tuple[tuple[object, frozenset[str]], ...] = ()
    """A few earlier versions, the latest first, each with the ids of the records that changed after it."""

    def __len__(self) -> int:
        return len(self.facts) + len(self.turns) + len(self.sections)

    def __iter__(self) -> Iterator[SearchRecord]:
        yield from self.facts.values()
        yield from self.turns.values()
        yield from self.sections.values()

    def __getitem__(self, key: str) -> SearchRecord:
        return self.facts.get(key) or self.turns.get(key) or self.sections[key]

    def get(self, key: str) -> SearchRecord | None:
        """Return the record with this id, if there is one."""
        return self.facts.get(key) or self.turns.get(key) or self.sections.get(key)

    def with_changes(
        self,
        changes: Mapping[str, Fact | None],
        summaries: Mapping[str, Summary],
        summaries_readable: bool = True,
        turns: Mapping[str, KeptTurn | None] | None = None,
        links: Mapping[str, tuple[TurnLink, ...]] | None = None,
    ) -> "Snapshot":
        """Return the next snapshot, in which a record changed to None is gone."""
        trail = ((self.version, frozenset([*changes, *(turns or ())])), *self.recent_changes[:_TRAIL_STEPS])
        facts, kept = _changed(self.facts, changes), _changed(self.turns, turns or {})
        return Snapshot(
            facts, summaries, summaries_readable, kept, self.links if links is None else links, recent_changes=trail
        )

    def with_notes(self, notes: Mapping[str, Note | None], sections: Mapping[str, NoteSection | None]) -> "Snapshot":
        """Return a notebook's next snapshot."""
        trail = ((self.version, frozenset(sections)), *self.recent_changes[:_TRAIL_STEPS])
        return Snapshot(
            notes=_changed(self.notes, notes), sections=_changed(self.sections, sections), recent_changes=trail
        )

    def ids_changed_since(self, earlier: "Snapshot") -> set[str]:
        """Return the ids of the records that differ from `earlier`, without comparing if it is a recent ancestor."""
        changed: set[str] = set()
        for version, ids in ((self.version, frozenset[str]()), *self.recent_changes):
            changed |= ids
            if version is earlier.version:
                return changed
        keys = {record.id for snapshot in (self, earlier) for record in snapshot}
        return {key for key in keys if (ours := self.get(key)) is not (theirs := earlier.get(key)) and ours != theirs}


def _changed(records: Mapping[str, _R], changes: Mapping[str, _R | None]) -> Mapping[str, _R]:
    if not changes:
        return records
    result = dict(records)
    for key, record in changes.items():
        if record is None:
            result.pop(key, None)
        else:
            result[key] = record
    return result


def public_agent_name(agent_name: str) -> str | None:
    """Return the name of a scope's agent, or None if it has none."""
    return None if agent_name in (DEFAULT_AGENT, NOTES_AGENT) else agent_name


def group_links_by_turn(ties: Iterable[TurnLink]) -> dict[str, tuple[TurnLink, ...]]:
    """Group ties as a snapshot holds them."""
    return {key: tuple(group) for key, group in groupby(sorted(ties), attrgetter("turn_id"))}


def merge_fact_usage(uses: Mapping[str, FactUsage], later: Mapping[str, FactUsage]) -> dict[str, FactUsage]:
    """Return the use of each fact, with later use added."""
    more = {
        key: FactUsage(use.count + (uses[key].count if key in uses else 0), use.last_at) for key, use in later.items()
    }
    return {**uses, **more}
