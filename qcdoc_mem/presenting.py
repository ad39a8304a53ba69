"""Records, and their categories, as callers see them."""

from collections.abc import Mapping, Sequence

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.gates.review_queue import facts_replaced_by
from qcdoc_mem.models.bearer_tokens import BearerToken
from qcdoc_mem.models.changes import Commit, PendingItem
from qcdoc_mem.models.records import Fact, Note, Scope, Snapshot, Summary, public_agent_name
from qcdoc_mem.models.user_data import AuditRecord
from qcdoc_mem.results import (
    AuditEntry,
    Change,
    CommitResult,
    FactResult,
    NoteResult,
    ReviewItem,
    SummaryResult,
    TokenResult,
)
from qcdoc_mem.text.times import format_time


def check_category(category: str, known: Sequence[str]) -> None:
    """Raise InvalidRequestError, listing the categories, for an unknown one."""
    if category not in known:
        raise InvalidRequestError(f"unknown category; use one of {', '.join(known)}")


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
    )


def to_note_result(note: Note, max_chars: int | None = None) -> NoteResult:
    """Return a note, or its beginning."""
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
    """Return an entry of history."""
    facts = (
        Change(
            id=c.id,
            kind="fact",
            action=c.action,
            before=to_fact_result(c.before) if c.before else None,
            after=to_fact_result(c.after) if c.after else None,
        )
        for c in commit.facts
    )
    summaries = (
        Change(id=c.section, kind="summary", action="edit", before=_summary(c.before), after=_summary(c.after))
        for c in commit.summaries
    )
    notes = (
        Change(
            id=c.id,
            kind="note",
            action=c.action,
            before=to_note_result(c.before) if c.before else None,
            after=to_note_result(c.after) if c.after else None,
        )
        for c in commit.notes
    )
    return CommitResult(
        id=commit.id,
        at=format_time(commit.at),
        actor=commit.actor,
        thread_id=commit.thread_id,
        undoes=list(commit.undoes),
        changes=[*facts, *summaries, *notes],
    )


def to_review_item(held: PendingItem, scope: Scope, snapshot: Snapshot) -> ReviewItem:
    """Return what waits, beside the stored texts that would give way to it."""
    fact, facts = held.fact, snapshot.facts
    old: Mapping[str, str] = {name: each.text for name, each in snapshot.summaries.items() if name == held.section}
    if fact:
        edited = [facts[fact.id]] if fact.id in facts else []
        old = {each.id: each.content for each in (edited if held.edits else facts_replaced_by(held, facts))}
    elif held.note and held.edits and held.note.id in snapshot.notes:
        old = {held.note.id: snapshot.notes[held.note.id].content}
    record = fact or held.note
    return ReviewItem(
        id=held.id,
        kind="note" if held.note else "summary" if fact is None else "edit" if held.edits else "fact",
        user_id=scope.user_id,
        agent_name=public_agent_name(scope.agent_name),
        at=format_time(held.at),
        actor=held.actor,
        reason=held.reason.value,
        thread_id=held.thread_id,
        content=record.content if record else held.summary.text if held.summary else "",
        category=fact.category if fact else None,
        confidence=fact.confidence if fact else None,
        before=to_fact_result(facts[fact.id]) if fact and held.edits and fact.id in facts else None,
        quote=(fact.quote or None) if fact else None,
        project=held.note.project if held.note else None,
        title=held.note.title if held.note else None,
        replaces=dict(old),
    )


def to_audit_entry(read: AuditRecord, user_id: str) -> AuditEntry:
    """Return an entry of the audit."""
    return AuditEntry(
        at=format_time(read.at),
        actor=read.actor,
        user_id=user_id,
        agent_name=read.agent_name,
        operation=read.operation,
        project=read.project,
        outcome=read.outcome,
        query=read.query,
    )


def to_token_result(token: BearerToken) -> TokenResult:
    """Return a token without its hash."""
    return TokenResult(
        id=token.id,
        name=token.name,
        user_id=token.user_id,
        read_only=token.read_only,
        created_at=format_time(token.created_at),
    )


def _summary(summary: Summary | None) -> SummaryResult | None:
    return SummaryResult(content=summary.text) if summary else None
