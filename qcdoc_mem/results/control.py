"""The results of history, undo, review and the audit."""

from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.

from qcdoc_mem.results.facts import Evicted, FactResult
from qcdoc_mem.results.notes import NoteResult


class SummaryResult(TypedDict):
    """A summary section's text."""

    content: str


class Change(TypedDict):
    """One record before and after; null where it does not exist. A `summary` has its section as `id`."""

    id: str
    kind: str
    action: str
    before: FactResult | NoteResult | SummaryResult | None
    after: FactResult | NoteResult | SummaryResult | None


class CommitResult(TypedDict):
    """One entry of history. `undoes` lists the commits that it undid."""

    id: str
    at: str
    actor: str
    thread_id: str | None
    undoes: list[str]
    changes: list[Change]


class HistoryResult(TypedDict):
    """Commits, the newest first."""

    commits: list[CommitResult]


class Conflict(TypedDict):
    """A record that an undo left as it is, and why."""

    id: str
    content: str
    reason: str


class UndoResult(TypedDict):
    """The undo's own commit, which is null if there was nothing to change."""

    commit_id: str | None
    conflicts: list[Conflict]
    cancelled: int
    """The thread's batches that were still queued, and were dropped."""


class ReviewItem(TypedDict):
    """A `fact`, an `edit` of one, a `summary` or a `note` that waits for approval."""

    id: str
    kind: str
    user_id: str
    agent_name: str | None
    at: str
    actor: str
    reason: str
    """`awaiting_review`, or why the evidence gate was in doubt."""
    thread_id: str | None
    content: str
    category: str | None
    confidence: float | None
    before: FactResult | None
    """For an `edit`, the fact as it stands."""
    quote: str | None
    project: str | None
    title: str | None
    replaces: dict[str, str]
    """The stored texts that would give way, by id."""


class ReviewResult(TypedDict):
    """What waits, the oldest first."""

    items: list[ReviewItem]


class ApproveResult(TypedDict):
    """The record's id. For a duplicate, `created` is false and the id is the stored fact's."""

    id: str
    created: bool
    commit_id: str | None
    evicted: list[Evicted]


class RejectResult(TypedDict):
    """The item that was dropped."""

    id: str


class AuditEntry(TypedDict):
    """One read, or one call that a token was refused. `outcome` is `ok`, `empty`, `error` or `refused`."""

    at: str
    actor: str
    user_id: str
    agent_name: str | None
    operation: str
    project: str | None
    outcome: str
    query: str | None


class AuditResult(TypedDict):
    """Entries, the latest first."""

    entries: list[AuditEntry]
