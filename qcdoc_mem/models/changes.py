"""What a write does: the changes to records, the plan that collects them, and the commit that history keeps.

A planner returns a `Plan`, the store applies it, and history keeps it as a `Commit`. Commits, their changes and
pending items are stored, so their field names are part of the storage format.
"""

from dataclasses import dataclass
from datetime import datetime

from qcdoc_mem.models.deletions import Deletion
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact, Note, Summary, TurnLink
from qcdoc_mem.models.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Cause:
    """The user's message that led to a change, without its text. If the message is taken back, so is the change."""

    message_id: str | None
    fingerprint: str
    """The message's `Turn.fingerprint`."""
    at: datetime


@dataclass(frozen=True, slots=True)
class FactChange:
    """One fact before and after a write. `before` is None for a new fact, and `after` for one that was removed."""

    id: str
    action: str
    """One of add, edit, reinforce, readjudicate, dispute, delete, forget, refine, merge, evict and undo, or one of the
    three endings: remove, replace and expire. After an ending the fact is past, unless it was never true.
    """
    before: Fact | None
    after: Fact | None
    cause: Cause | None = None
    """Set when a conversation ends, removes or disputes the fact. For a new answer, it is the message replied to."""


@dataclass(frozen=True, slots=True)
class SummaryChange:
    """One summary section before and after a write. None means that the section has no text."""

    section: str
    before: Summary | None
    after: Summary | None


@dataclass(frozen=True, slots=True)
class NoteChange:
    """One note before and after a write. `before` is None for a new note, and `after` for one that was removed."""

    id: str
    action: str
    """One of add, edit, delete, expire and undo."""
    before: Note | None
    after: Note | None


@dataclass(frozen=True, slots=True)
class Outcome:
    """The result of one decision: it was either applied, or rejected with a reason."""

    decision: str
    """The kind of decision, such as `add` or `remove`."""
    content: str
    id: str | None = None
    """The id of the record that the decision is about."""
    reason: Reason | None = None
    """None if the decision was applied."""
    verdict: str | None = None
    """For a decision about a stale fact: `keep`, `extend` or `remove`."""
    review_id: str | None = None
    """The id of the pending item, if the decision waits for review."""


@dataclass(frozen=True, slots=True)
class PendingItem:
    """A fact, summary or note from a model that waits for a person's review.

    It is not returned by `context` or `search` until someone approves it. One of `fact`, `summary` and `note` is set.
    """

    id: str
    at: datetime
    actor: str
    reason: Reason
    """`awaiting_review`, or the reason for which the evidence gate rejected it."""
    thread_id: str | None = None
    fact: Fact | None = None
    edits: bool = False
    """Whether the fact or note is a new version of a stored one."""
    section: str | None = None
    """The section that `summary` is for."""
    summary: Summary | None = None
    note: Note | None = None
    refined_ids: tuple[str, ...] = ()
    """The facts in `fact.replaces` that are still true, and that the new fact only says more fully."""
    wrong_ids: tuple[str, ...] = ()
    """The facts in `fact.replaces` that were never true. Like the refined ones, they are removed and not made past."""


@dataclass(frozen=True, slots=True)
class QuotedFact:
    """A fact, with a message in which the user stated it, for the first time or again."""

    fact: Fact
    quote: str
    message: str
    """The text of the message that contains the quote, or "" if it is not known."""
    thread_id: str | None
    message_id: str | None


@dataclass(frozen=True, slots=True)
class Plan:
    """Everything that one write changes, and the outcome of each decision in it."""

    facts: tuple[FactChange, ...] = ()
    summaries: tuple[SummaryChange, ...] = ()
    outcomes: tuple[Outcome, ...] = ()
    citations: tuple[QuotedFact, ...] = ()
    """The messages that state this plan's facts. They are looked up among the kept turns to make `links`."""
    links: tuple[TurnLink, ...] = ()
    unlinked_fact_ids: tuple[str, ...] = ()
    """Facts that are removed although they are still true. Their links are dropped, so their turns stay visible."""
    pending_items: tuple[PendingItem, ...] = ()
    """The items to add to the review queue, or to update in it."""
    resolved_review_ids: tuple[str, ...] = ()
    """The ids of the items to remove from the review queue."""
    thread_id: str | None = None
    undoes: tuple[str, ...] = ()
    """The ids of the commits that this plan undoes."""
    retired_statements: tuple[str, ...] = ()
    """The texts of the facts that this write says have stopped being true."""
    notes: tuple[NoteChange, ...] = ()
    deletions: tuple[Deletion, ...] = ()
    """Hashes to store for the facts that this plan deletes, so that an old conversation cannot add them again."""
    cancelled_deletions: tuple[Deletion, ...] = ()
    """Stored hashes to drop, because this plan restores their facts."""

    @property
    def is_empty(self) -> bool:
        """Whether the plan changes no fact, summary or note."""
        return not (self.facts or self.summaries or self.notes)

    @property
    def schedules_erasure(self) -> bool:
        """Whether the plan removes a fact that the user asked to have forgotten, which must be erased later."""
        return any(change.action == "forget" for change in self.facts)

    def to_commit(self, commit_id: str, at: datetime, actor: str, agent_name: str) -> "Commit":
        """Return this plan's entry in history."""
        return Commit(
            id=commit_id,
            at=at,
            actor=actor,
            agent_name=agent_name,
            thread_id=self.thread_id,
            facts=self.facts,
            summaries=self.summaries,
            undoes=self.undoes,
            notes=self.notes,
        )

    def apply_to(self, snapshot: Snapshot) -> Snapshot:
        """Return a snapshot's facts and summaries as they would be after this plan."""
        summaries = dict(snapshot.summaries)
        for change in self.summaries:
            if change.after:
                summaries[change.section] = change.after
            else:
                summaries.pop(change.section, None)
        fact_changes = {change.id: change.after for change in self.facts}
        return snapshot.with_changes(fact_changes, summaries, snapshot.summaries_readable)


@dataclass(frozen=True, slots=True)
class Commit:
    """One entry in a user's history."""

    id: str
    at: datetime
    actor: str
    agent_name: str
    thread_id: str | None
    facts: tuple[FactChange, ...]
    summaries: tuple[SummaryChange, ...]
    undoes: tuple[str, ...] = ()
    """The ids of the commits that this one undid."""
    notes: tuple[NoteChange, ...] = ()

    @property
    def is_empty(self) -> bool:
        """Whether the commit changes no fact, summary or note."""
        return not (self.facts or self.summaries or self.notes)
