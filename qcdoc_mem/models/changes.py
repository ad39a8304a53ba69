"""What a write does: changes to records, the plan that gathers them, and the commit that history keeps."""

from dataclasses import dataclass
from datetime import datetime

from qcdoc_mem.models.deletions import Deletion
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact, Note, Snapshot, Summary, TurnLink


@dataclass(frozen=True, slots=True)
class FactChange:
    """One fact before and after; None where it does not exist."""

    id: str
    action: str
    """One of add, edit, reinforce, review, delete, remove, forget, replace, expire, merge, evict and undo."""
    before: Fact | None
    after: Fact | None


@dataclass(frozen=True, slots=True)
class SummaryChange:
    """One summary section before and after; None where it has no text."""

    section: str
    before: Summary | None
    after: Summary | None


@dataclass(frozen=True, slots=True)
class NoteChange:
    """One note before and after; None where it does not exist."""

    id: str
    action: str
    """One of add, edit, delete, expire and undo."""
    before: Note | None
    after: Note | None


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of one decision: applied, or rejected with a reason."""

    decision: str
    content: str
    id: str | None = None
    reason: Reason | None = None
    verdict: str | None = None
    review_id: str | None = None


@dataclass(frozen=True, slots=True)
class PendingItem:
    """A model's fact, summary or note that waits, unserved, for a person."""

    id: str
    at: datetime
    actor: str
    reason: Reason
    """`awaiting_review`, or why the gate was in doubt."""
    thread_id: str | None = None
    fact: Fact | None = None
    edits: bool = False
    """The fact or note is a new version of a stored one."""
    section: str | None = None
    summary: Summary | None = None
    note: Note | None = None


@dataclass(frozen=True, slots=True)
class QuotedFact:
    """A message in which the user stated a fact, for the first time or again."""

    fact: Fact
    quote: str
    message: str
    thread_id: str | None
    message_id: str | None


@dataclass(frozen=True, slots=True)
class Plan:
    """Everything that one write changes, and how each decision fared."""

    facts: tuple[FactChange, ...] = ()
    summaries: tuple[SummaryChange, ...] = ()
    outcomes: tuple[Outcome, ...] = ()
    citations: tuple[QuotedFact, ...] = ()
    links: tuple[TurnLink, ...] = ()
    unlinked_fact_ids: tuple[str, ...] = ()
    """Facts that go while still true, so that their turns stay."""
    pending_items: tuple[PendingItem, ...] = ()
    resolved_review_ids: tuple[str, ...] = ()
    """The ids of what no longer waits for review."""
    thread_id: str | None = None
    undoes: tuple[str, ...] = ()
    retired_statements: tuple[str, ...] = ()
    """The statements that this write says are no longer true."""
    notes: tuple[NoteChange, ...] = ()
    deletions: tuple[Deletion, ...] = ()
    cancelled_deletions: tuple[Deletion, ...] = ()
    """The records to drop, because their facts have been restored."""

    @property
    def is_empty(self) -> bool:
        """Whether no record changes."""
        return not (self.facts or self.summaries or self.notes)

    @property
    def schedules_erasure(self) -> bool:
        """Whether a fact is to be erased in time."""
        return any(change.action == "forget" for change in self.facts)

    def to_commit(self, commit_id: str, at: datetime, actor: str, agent_name: str) -> "Commit":
        """Return this plan's entry in history."""
        changes = self.facts, self.summaries
        return Commit(commit_id, at, actor, agent_name, self.thread_id, *changes, self.undoes, self.notes)

    def apply_to(self, snapshot: Snapshot) -> Snapshot:
        """Return memory as it would be after this plan."""
        summaries = {**snapshot.summaries, **{change.section: change.after for change in self.summaries}}
        kept = {section: summary for section, summary in summaries.items() if summary}
        return snapshot.with_changes(
            {change.id: change.after for change in self.facts}, kept, snapshot.summaries_readable
        )


@dataclass(frozen=True, slots=True)
class Commit:
    """One entry of a user's history."""

    id: str
    at: datetime
    actor: str
    agent_name: str
    thread_id: str | None
    facts: tuple[FactChange, ...]
    summaries: tuple[SummaryChange, ...]
    undoes: tuple[str, ...] = ()
    notes: tuple[NoteChange, ...] = ()
