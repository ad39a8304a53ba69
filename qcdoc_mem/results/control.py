"""The results of history, undo, review and the audit."""

from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.

from qcdoc_mem.results.facts import Evicted, FactResult
from qcdoc_mem.results.notes import NoteResult


class SummaryResult(TypedDict):
    """A summary section's text."""

    content: str
    """The section's whole text."""


class Change(TypedDict):
    """One record before and after; null where it does not exist. A `summary` has its section as `id`."""

    id: str
    """The id of the fact or note, or the name of the summary section."""
    kind: str
    """`fact`, `note` or `summary`."""
    action: str
    """What happened to it, such as `add`, `edit`, `replace`, `delete` or `undo`."""
    before: FactResult | NoteResult | SummaryResult | None
    """The record before the commit, or None if it did not exist."""
    after: FactResult | NoteResult | SummaryResult | None
    """The record after the commit, or None if it was deleted."""


class CommitResult(TypedDict):
    """One entry of history. `undoes` lists the commits that it undid."""

    id: str
    """The commit's id, which `undo` takes."""
    at: str
    """When it was made."""
    actor: str
    """Who or what made it."""
    thread_id: str | None
    """The conversation that it came from, if any."""
    undoes: list[str]
    """The ids of the commits that it undid."""
    changes: list[Change]
    """The records that it changed."""


class HistoryResult(TypedDict):
    """Commits, the newest first."""

    commits: list[CommitResult]
    """The commits, with the newest first."""


class Conflict(TypedDict):
    """A record that an undo left as it is, and why."""

    id: str
    """The record's id."""
    content: str
    """The record's text."""
    reason: str
    """Why it was left as it is."""


class UndoResult(TypedDict):
    """The undo's own commit, which is null if there was nothing to change."""

    commit_id: str | None
    """The undo's own commit, or None if there was nothing to change."""
    conflicts: list[Conflict]
    """The records that were left as they are."""
    cancelled: int
    """How many of the conversation's batches were still queued, and were dropped."""


class ReviewItem(TypedDict):
    """A proposed change that is waiting for a person's approval, or a disputed fact that approval would make past."""

    id: str
    """The item's id, which `approve` and `reject` take."""
    kind: str
    """`fact`, `answer`, `edit` (of a fact), `dispute`, `summary` or `note`."""
    user_id: str
    """Whose memory it is for."""
    agent_name: str | None
    """Which agent's memory it is for, if any."""
    at: str
    """When it was proposed, or when the disputing words were said."""
    actor: str
    """Who or what proposed it. It is empty for a dispute."""
    reason: str
    """`awaiting_review`, or the reason why the evidence gate rejected it. A dispute has `not_contradicted`."""
    thread_id: str | None
    """The conversation that it came from, if any."""
    content: str
    """The proposed text, or the text of a disputed fact."""
    category: str | None
    """The proposed category of a fact or an edit."""
    confidence: float | None
    """The proposed confidence of a fact or an edit."""
    subject: str | None
    """Who or what a fact is about, or None for the user."""
    valid_from: str | None
    """When a fact began or happened, if that is known."""
    valid_until: str | None
    """When a fact ends or ended, if that is known."""
    current: bool
    """False for a fact that is already known to be past, and would be stored as one."""
    before: FactResult | None
    """For an edit or a dispute, the fact as it is stored."""
    quote: str | None
    """The words that a fact or an answer was extracted from, or the words that dispute a fact."""
    project: str | None
    """A note's project."""
    title: str | None
    """A note's title."""
    replaces: dict[str, str]
    """The stored texts that approving it would end or replace, by id."""


class ReviewResult(TypedDict):
    """Everything that is waiting for approval."""

    items: list[ReviewItem]
    """The items, with the oldest first."""


class ApproveResult(TypedDict):
    """What an approval stored."""

    id: str
    """The stored record's id. For a duplicate, it is the id of the fact that was already stored."""
    created: bool
    """False for a duplicate, and for a disputed fact that was only made past."""
    current: bool
    """False if the record with this id is a past fact."""
    commit_id: str | None
    """The commit that stored it, if there was one."""
    evicted: list[Evicted]
    """The facts that were deleted to make room for it."""


class RejectResult(TypedDict):
    """The item that was dropped."""

    id: str
    """The item's id."""


class AuditEntry(TypedDict):
    """One read of memory, or one call that a bearer token was refused."""

    at: str
    """When the call was made."""
    actor: str
    """The client, token or interface that made it."""
    user_id: str
    """Whose memory it reached."""
    agent_name: str | None
    """The agent that it named, if any."""
    operation: str
    """The operation, such as `context` or `search`."""
    project: str | None
    """The project that it named, if any."""
    outcome: str
    """`ok`, `empty` (nothing was found), `error` or `refused`."""
    query: str | None
    """The beginning of its query, without secrets. It is None if no query was recorded."""


class AuditResult(TypedDict):
    """The audit entries that match a filter."""

    entries: list[AuditEntry]
    """The entries, with the latest first."""
