"""The records that memory stores (turns, facts, summaries and notes).

Stored JSON is made straight from these dataclasses, so their field names are part of the storage format.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from itertools import groupby
from operator import attrgetter
from typing import Annotated, Literal, NamedTuple

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.text.partial_dates import first_day, last_day
from qcdoc_mem.text.times import SECONDS_PER_DAY

DEFAULT_AGENT = "__default__"
"""The agent name in the scope of a call that names no agent."""
NOTES_AGENT = "@notes"
"""The agent name in the scope that stores a user's notes. No real agent can have this name."""
LOST_FACT_ID = "@lost"
"""The fact id in a `TurnLink` that was damaged. No fact has this id, so the turn is hidden from search."""
MAX_FACT_CHARS = 2_000
MAX_SUBJECT_CHARS = 100
MAX_AGE_DAYS = 36_500
"""The upper limit on any age in days. A greater one would give a date that Python cannot represent."""
EVENT_CATEGORY = "event"
ANSWER_CATEGORY = "answer"
"""The category in which an extractor proposes what the assistant said. It is not among `CATEGORIES`."""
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
    EVENT_CATEGORY,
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

Identifier = Annotated[str, "identifier"]
"""A string field of `Fact` that is an id or a label. Erasure and the secret check leave it as it is."""
YamlText = Annotated[str, "yaml"]
"""A text field of `Fact` that must stay valid YAML, so erasure removes whole entries from it instead of sentences."""


@dataclass(frozen=True, slots=True)
class Scope:
    """One user and one agent. Every fact and summary belongs to a scope."""

    user_id: str
    agent_name: str = DEFAULT_AGENT


@dataclass(frozen=True, slots=True)
class Turn:
    """A message that memory reads: something that a user wrote, or a final reply of the assistant."""

    role: Literal["user", "assistant"]
    text: str
    at: datetime
    id: str | None = None
    """The caller's id for the message. It is never one that this package made up."""
    name: str | None = None
    """The speaker's name."""
    repository: str | None = None
    """For a message from a coding agent's session, the name of the folder that it ran in, or "" if that is unknown."""
    fingerprint: str = field(default="", compare=False)
    """The salted hash of the whole message. A queued turn is found by it if the user takes the message back."""
    private: bool = False
    """The message was private, and only its request to remove something is left. No fact may be added from it."""
    keep_later: bool = False
    """The turn arrived while the erased hashes were unreadable, so it is stored for search only once extracted."""
    among_others: bool = False
    """More than one named person writes as the user in its conversation, so its speaker is not simply the user."""
    may_be_copy: bool = False
    """Another thread opens with the same messages, so its words may be older than its date."""
    is_context: bool = False
    """The reply is shown only so that the user's next message can be understood. No answer may be taken from it."""
    replies_to: str = field(default="", compare=False)
    """For a reply, the `fingerprint` of the user's message before it. If that is taken back, so is the reply."""


@dataclass(frozen=True, slots=True)
class Fact:
    """One remembered statement: a current fact, an event, a past fact, or an answer that the assistant gave.

    All four are stored, exported, undone and erased alike. A `Snapshot` keeps past facts and answers apart from the
    current facts. A time at which something was said keeps its UTC offset, so its `date()` is the speaker's own day.

    The annotations below are the only declaration of which fields contain text. A field of type `str`, `str | None` or
    `tuple[str, ...]` is text, so erasure, redaction, the secret check, undo and import all cover it. `fact_texts.py`
    says how far erasure goes. Use `Identifier` in place of `str` to exempt a field.
    """

    id: Identifier
    content: str
    category: Identifier
    confidence: float
    created_at: datetime
    """When it was said."""
    updated_at: datetime
    """When it was said or last edited."""
    source: Identifier = "manual"
    """`conversation`, `manual`, `consolidation` (a merge) or `handwritten`. A file may name another source."""
    quote: str = ""
    """The user's own words that the fact was extracted from. For an answer they are the assistant's."""
    thread_id: Identifier | None = None
    message_id: Identifier | None = None
    avoid: str = ""
    """For a correction, the mistake that the assistant should not repeat."""
    valid_days: int | None = None
    """How long the fact is expected to stay true."""
    confirmations: int = 0
    """How often the user has said it again."""
    confirmed_at: datetime | None = None
    reviewed_at: datetime | None = None
    """When a model last checked whether it had gone stale."""
    replaces: tuple[Identifier, ...] = ()
    """The ids of the facts that this one replaced."""
    merged_from: tuple[Identifier, ...] = ()
    """The ids of the facts that were merged into this one."""
    stated_at: datetime | None = None
    """When its text was last set, if only its category or confidence has been edited since."""
    revision: int = 1
    extra: YamlText = ""
    """Front matter that this package did not write, which every edit keeps. Indented lines belong to `source`."""
    subject: str | None = None
    """Who or what it is about, by name or relation. None means the user."""
    speaker: str | None = None
    """The name on the message that it was extracted from, which tells the people in one chat apart."""
    valid_from: Identifier | None = None
    """When it began or happened, as `2026`, `2026-03` or `2026-03-14`."""
    valid_until: Identifier | None = None
    """When it ends or ended, in the same form. The end includes its whole period."""
    ended_at: datetime | None = None
    """When the words that made it a past fact were said. A fact whose `valid_until` went by has none."""
    disputed_at: datetime | None = None
    """When later words were said that may have ended it."""
    disputed_quote: str = ""
    """Those words. It is empty if they could not be stored, or were erased."""
    dispute_awaits_review: bool = False
    """Whether those words are shown only to a reviewer, because of `review_categories`."""
    is_answer: bool = False
    """Whether it is something that the assistant said, and so no fact about the user."""

    @property
    def is_dated_event(self) -> bool:
        """Whether its dates say when it takes place, rather than for how long it is true."""
        return self.category == EVENT_CATEGORY and self.valid_from is not None

    @property
    def is_plan(self) -> bool:
        """Whether it was said before the date on which it begins, so that nobody has confirmed that it did."""
        return self.valid_from is not None and first_day(self.valid_from) > self.last_said_at.date()

    @property
    def shown_disputed_quote(self) -> str:
        """The words that dispute it, or "" if there are none that anyone but a reviewer may see."""
        return "" if self.dispute_awaits_review else self.disputed_quote

    def contains_words(self, words: str) -> bool:
        """Tell whether some words are copied from its text or its quote."""
        return bool(words) and (words in self.quote or words in self.content)

    def has_lapsed(self, day: date) -> bool:
        """Tell whether its `valid_until` has gone by on a day. An event does not lapse."""
        if self.valid_until is None or self.is_dated_event:
            return False
        return last_day(self.valid_until) < day

    def is_past(self, today: date) -> bool:
        """Tell whether it has been ended, or has lapsed."""
        return self.ended_at is not None or self.has_lapsed(today)

    @property
    def last_said_at(self) -> datetime:
        """The latest time at which the user stated or confirmed this fact."""
        return max(self.stated_at or self.updated_at, self.confirmed_at or self.created_at)


def is_event(category: str, valid_from: str | None, *, team_defines_event: bool) -> bool:
    """Tell whether a fact with this category and start is an event. In a team's own `event`, it needs a date."""
    return category == EVENT_CATEGORY and (bool(valid_from) or not team_defines_event)


def check_category(category: str, known_categories: Sequence[str]) -> None:
    """Raise InvalidRequestError if a category is unknown. The message lists the known ones."""
    if category not in known_categories:
        raise InvalidRequestError(f"unknown category; use one of {', '.join(known_categories)}")


def reword_fact(fact: Fact, content: str) -> Fact:
    """Return a fact with a person's new text.

    The quote is dropped, because it was evidence for the old text. Every other text field is kept, so a field that
    repeats or explains the content must be cleared here.
    """
    source = "handwritten" if fact.source == "handwritten" else "manual"
    return replace(fact, content=content, source=source, quote="", message_id=None, stated_at=None)


def text_hash(content: str) -> str:
    """Return a short hash of a text, ignoring white space. It is used to notice that a fact was reworded."""
    return hashlib.sha256(" ".join(content.split()).encode()).hexdigest()[:8]


@dataclass(frozen=True, slots=True)
class KeptTurn:
    """A message that is stored for search, or one part of a long message."""

    id: str
    content: str
    role: Literal["user", "assistant"]
    speaker: str | None
    thread_id: str | None
    message_id: str | None
    created_at: datetime
    """When it was said."""
    received_at: datetime
    """When it was stored. This also gives the order of the turns within a thread."""
    expires_at: datetime
    """When it expires under the retention setting that applied when it was stored."""

    def is_retained(self, days: float, now: datetime) -> bool:
        """Tell whether the turn has neither expired nor become older than `days`. A `days` of 0 sets no limit."""
        if now >= self.expires_at:
            return False
        return not days or (now - self.received_at).total_seconds() < days * SECONDS_PER_DAY


class TurnLink(NamedTuple):
    """Links a kept turn to a fact that it states. If the fact is deleted or edited, the turn is hidden from search."""

    turn_id: str
    fact_id: str
    text_hash: str
    """The `text_hash` of the fact's content when the link was made."""


def group_links_by_turn(links: Iterable[TurnLink]) -> dict[str, tuple[TurnLink, ...]]:
    """Return links by turn id, which is the form of `Snapshot.links`."""
    groups = groupby(sorted(links), attrgetter("turn_id"))
    return {turn_id: tuple(group) for turn_id, group in groups}


@dataclass(frozen=True, slots=True)
class Note:
    """One Markdown file of a project."""

    id: str
    project: str
    name: str
    """The path of its file within the project, without `.md`."""
    title: str
    content: str
    type: str
    created_at: datetime
    updated_at: datetime
    tags: tuple[str, ...] = ()
    author: str = ""
    extra: str = ""
    """Front matter that this package did not write, as YAML text."""


@dataclass(frozen=True, slots=True)
class NoteSection:
    """A part of a note, which is the unit that search matches. It is derived from the note, and never stored."""

    id: str
    note_id: str
    heading: str
    content: str
    labels: str
    """The note's title and tags."""
    created_at: datetime
    thread_id: None = None


SearchRecord = Fact | KeptTurn | NoteSection
"""Anything that search can return."""


@dataclass(frozen=True, slots=True)
class Summary:
    """The text of one of the six `SUMMARY_SECTIONS`."""

    text: str
    updated_at: datetime | None = None


def summary_text(summary: Summary | None) -> str:
    """Return a summary's text, or "" if there is no summary."""
    return summary.text if summary else ""


@dataclass(frozen=True, slots=True)
class FactUsage:
    """How often search has returned a fact, and when it last did."""

    count: int
    last_at: datetime


def merge_fact_usage(uses: Mapping[str, FactUsage], later: Mapping[str, FactUsage]) -> dict[str, FactUsage]:
    """Add `later` usage to `uses`, and return the totals by fact id."""
    totals = dict(uses)
    for fact_id, usage in later.items():
        earlier_count = uses[fact_id].count if fact_id in uses else 0
        totals[fact_id] = FactUsage(earlier_count + usage.count, usage.last_at)
    return totals


def public_agent_name(agent_name: str) -> str | None:
    """Return a scope's agent name as callers see it, which is None for the default agent and for the notes."""
    if agent_name in (DEFAULT_AGENT, NOTES_AGENT):
        return None
    return agent_name
