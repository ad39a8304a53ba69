"""Converting stored records into the results that callers get."""

from datetime import datetime

from qcdoc_mem.clock import local_today
from qcdoc_mem.gates.review_queue import dispute_review_id
from qcdoc_mem.history.succession import find_succession
from qcdoc_mem.models.bearer_tokens import BearerToken
from qcdoc_mem.models.changes import Commit, FactChange, NoteChange, PendingItem, SummaryChange
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact, Note, Scope, public_agent_name, summary_text
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.models.user_data import AuditRecord
from qcdoc_mem.results import (
    AuditEntry,
    Change,
    CommitResult,
    Decision,
    Dispute,
    FactResult,
    NoteResult,
    ReviewItem,
    SummaryResult,
    TokenResult,
)
from qcdoc_mem.text.times import format_time


def to_fact_result(fact: Fact) -> FactResult:
    """Return a fact as callers see it."""
    return FactResult(
        id=fact.id,
        content=fact.content,
        category=fact.category,
        confidence=fact.confidence,
        created_at=format_time(fact.created_at),
        updated_at=format_time(fact.updated_at),
        confirmations=fact.confirmations,
        confirmed_at=format_time(fact.confirmed_at) if fact.confirmed_at else None,
        source=fact.source,
        quote=fact.quote or None,
        thread_id=fact.thread_id,
        message_id=fact.message_id,
        avoid=fact.avoid or None,
        valid_days=fact.valid_days,
        replaces=list(fact.replaces),
        merged_from=list(fact.merged_from),
        subject=fact.subject or None,
        valid_from=fact.valid_from,
        valid_until=fact.valid_until,
        current=not fact.is_past(local_today()),
        disputed_by=_to_dispute(fact),
    )


def _to_dispute(fact: Fact) -> Dispute | None:
    if fact.disputed_at is None:
        return None
    return Dispute(quote=fact.shown_disputed_quote or None, at=format_time(fact.disputed_at))


def is_dispute(decision: Decision) -> bool:
    """Tell whether a decision in a receipt left its fact in place, marked as disputed."""
    return decision.get("reason") == Reason.NOT_CONTRADICTED and "review_id" in decision


def to_note_result(note: Note, max_chars: int | None = None) -> NoteResult:
    """Return a note as callers see it, with at most `max_chars` of its content."""
    return NoteResult(
        id=note.id,
        project=note.project,
        title=note.title,
        type=note.type,
        tags=list(note.tags),
        author=note.author or None,
        created_at=format_time(note.created_at),
        updated_at=format_time(note.updated_at),
        content=note.content[:max_chars],
        truncated=max_chars is not None and len(note.content) > max_chars,
    )


def to_commit_result(commit: Commit) -> CommitResult:
    """Return an entry of history as callers see it, with all its changes in one list."""
    changes = [_to_fact_change(change) for change in commit.facts]
    changes += [_to_summary_change(change) for change in commit.summaries]
    changes += [_to_note_change(change) for change in commit.notes]
    return CommitResult(
        id=commit.id,
        at=format_time(commit.at),
        actor=commit.actor,
        thread_id=commit.thread_id,
        undoes=list(commit.undoes),
        changes=changes,
    )


def _to_fact_change(change: FactChange) -> Change:
    before = to_fact_result(change.before) if change.before else None
    after = to_fact_result(change.after) if change.after else None
    return Change(id=change.id, kind="fact", action=change.action, before=before, after=after)


def _to_summary_change(change: SummaryChange) -> Change:
    before = SummaryResult(content=change.before.text) if change.before else None
    after = SummaryResult(content=change.after.text) if change.after else None
    return Change(id=change.section, kind="summary", action="edit", before=before, after=after)


def _to_note_change(change: NoteChange) -> Change:
    before = to_note_result(change.before) if change.before else None
    after = to_note_result(change.after) if change.after else None
    return Change(id=change.id, kind="note", action=change.action, before=before, after=after)


def to_review_item(item: PendingItem, scope: Scope, snapshot: Snapshot, now: datetime) -> ReviewItem:
    """Return a pending item as callers see it, along with the stored texts that approving it would replace."""
    result = _new_review_item(item, scope)
    if item.fact and item.edits:
        _describe_fact(result, "edit", item.fact)
        if stored := snapshot.find_fact(item.fact.id):
            result["before"] = to_fact_result(stored)
            result["replaces"] = {stored.id: stored.content}
    elif item.fact:
        succession = find_succession(item, item.fact, snapshot, now)
        _describe_fact(result, "answer" if item.fact.is_answer else "fact", succession.fact)
        ended = [fact for fact in succession.ended if fact.id in snapshot.facts]
        result["replaces"] = {fact.id: fact.content for fact in (*ended, *succession.refined, *succession.wrong)}
    elif item.note:
        result["kind"] = "note"
        result["content"] = item.note.content
        result["project"] = item.note.project
        result["title"] = item.note.title
        if item.edits and item.note.id in snapshot.notes:
            result["replaces"] = {item.note.id: snapshot.notes[item.note.id].content}
    elif item.section and item.section in snapshot.summaries:
        result["replaces"] = {item.section: snapshot.summaries[item.section].text}
    return result


def to_dispute_item(fact: Fact, scope: Scope) -> ReviewItem:
    """Return a disputed fact as a reviewer sees it. Unlike any other result, it has words that wait for review."""
    item = PendingItem(dispute_review_id(fact), fact.disputed_at or fact.updated_at, "", Reason.NOT_CONTRADICTED)
    result = _new_review_item(item, scope)
    _describe_fact(result, "dispute", fact)
    result["quote"] = fact.disputed_quote or None
    result["before"] = to_fact_result(fact)
    result["replaces"] = {fact.id: fact.content}
    return result


def _new_review_item(item: PendingItem, scope: Scope) -> ReviewItem:
    """Return the result for a summary, which the other kinds of item add to."""
    return ReviewItem(
        id=item.id,
        kind="summary",
        user_id=scope.user_id,
        agent_name=public_agent_name(scope.agent_name),
        at=format_time(item.at),
        actor=item.actor,
        reason=item.reason.value,
        thread_id=item.thread_id,
        content=summary_text(item.summary),
        category=None,
        confidence=None,
        subject=None,
        valid_from=None,
        valid_until=None,
        current=True,
        before=None,
        quote=None,
        project=None,
        title=None,
        replaces={},
    )


def _describe_fact(result: ReviewItem, kind: str, fact: Fact) -> None:
    result["kind"] = kind
    result["content"] = fact.content
    result["category"] = fact.category
    result["confidence"] = fact.confidence
    result["subject"] = fact.subject or None
    result["valid_from"] = fact.valid_from
    result["valid_until"] = fact.valid_until
    result["current"] = not fact.is_past(local_today())
    result["quote"] = fact.quote or None


def to_audit_entry(record: AuditRecord, user_id: str) -> AuditEntry:
    """Return an audit record as callers see it."""
    return AuditEntry(
        at=format_time(record.at),
        actor=record.actor,
        user_id=user_id,
        agent_name=record.agent_name,
        operation=record.operation,
        project=record.project,
        outcome=record.outcome,
        query=record.query,
    )


def to_token_result(token: BearerToken) -> TokenResult:
    """Return a bearer token as callers see it, without the hash of its secret."""
    return TokenResult(
        id=token.id,
        name=token.name,
        user_id=token.user_id,
        read_only=token.read_only,
        created_at=format_time(token.created_at),
    )
