"""The MCP tools. To add one, write a method with `@tool` that calls the `MemoryService` method of the same name.

The docstrings and the descriptions of the arguments are prompts: they tell a model when to call a tool and what comes
back. Clients send null for an argument that they mean to leave out, so every optional argument accepts None.
"""

from typing import Annotated, Any

from mcp.server.mcpserver import Context
from pydantic import Field

from qcdoc_mem.mcp.access import Access
from qcdoc_mem.mcp.registration import Effect, tool
from qcdoc_mem.models.records import CATEGORIES, NOTE_TYPES
from qcdoc_mem.results import (
    ContextResult,
    DeleteResult,
    FactResult,
    FlushResult,
    ForgetResult,
    GetResult,
    HistoryResult,
    NoteResult,
    NotesResult,
    QueueResult,
    Receipt,
    RememberResult,
    SearchResult,
    StatusResult,
    UndoResult,
)

_FACTS_PER_PAGE = 50
_DEFAULT_LIST_LIMIT = 10
_FLUSH_SECONDS = 45.0  # Clients commonly give up on a call after a minute.

_User = Annotated[str | None, Field(description="Usually omit.")]
_Agent = Annotated[str | None, Field(description="Usually omit.")]
_FactId = Annotated[str, Field(description="From memory_search or memory_get.")]
_At = Annotated[str | None, Field(description="ISO time it was said, if not now.")]
_AsOf = Annotated[str | None, Field(description="Answer as on this ISO date.")]
_IncludePast = Annotated[bool | None, Field(description="Also facts that have ended.")]
_Subject = Annotated[str | None, Field(description='Who or what, if not the user: "Ana", "sister".')]
_SubjectFilter = Annotated[str | None, Field(description="Only facts with this subject.")]
_ValidFrom = Annotated[str | None, Field(description="When it begins or happens: 2026, 2026-03 or 2026-03-14.")]
_ValidUntil = Annotated[str | None, Field(description="When it ends, likewise.")]
_Messages = Annotated[
    list[dict[str, Any]], Field(description='The turns in order, word for word: [{"role": "user", "content": "..."}].')
]
_Thread = Annotated[str | None, Field(description="One id for a whole conversation.")]
_PROPOSAL_DESCRIPTION = (
    "Any of: add: [{quote: the user's exact words, content: one fact, category, confidence: 0.7 to 1, "
    "scope: user|project|thread, durability: durable|temporary, authority: descriptive|transactional, "
    "subject, valid_from, valid_until (as in memory_remember), replaces: [ids], was_wrong}], "
    "remove: [{id, quote, scope, was_wrong}], reinforce: [{id, quote}], "
    "summaries: [{section, text, quote, scope, authority}]. Ids and sections are from memory_get. "
    "was_wrong: true if the old fact was never true. Category answer keeps specifics that you gave, quoting you."
)
_CATEGORY = Field(description=f"{', '.join(CATEGORIES)}, or one from memory_status.")
_NOTE_TYPE = Field(description=f"{', '.join(NOTE_TYPES)}, or one from memory_status.")
_Erase = Annotated[bool | None, Field(description="Also wipe it from history. Cannot be undone.")]
_CONFIDENCE = Field(description="0 to 1.")


class Tools:
    """The tools, in the order in which clients list them."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._service = access.service_for

    @tool("Recall the user", Effect.READS)
    def context(
        self,
        ctx: Context[Any, Any],
        query: Annotated[str | None, Field(description="The user's request; relevant facts come first.")] = None,
        max_tokens: Annotated[int | None, Field(description="A hard ceiling.")] = None,
        project: Annotated[str | None, Field(description="Adds its latest handoff, decisions and failures.")] = None,
        as_of: _AsOf = None,
        user_id: _User = None,
        agent_name: _Agent = None,
    ) -> ContextResult:
        """Call this at the start of a conversation, and again when the subject changes. Returns what is known about
        the user as text (empty if nothing is), and how many facts did not fit."""
        return self._service(ctx).context(
            query, max_tokens=max_tokens, project=project, as_of=as_of, user_id=user_id, agent_name=agent_name
        )

    @tool("Search memory", Effect.READS)
    def search(
        self,
        ctx: Context[Any, Any],
        query: Annotated[str, Field(description="Words that the fact would contain, in the user's language.")],
        limit: Annotated[int | None, Field(description="The most results.")] = 10,
        category: Annotated[str | None, Field(description="Only facts of this category.")] = None,
        kinds: Annotated[list[str] | None, Field(description="Only these: fact, answer, turn, note.")] = None,
        project: Annotated[str | None, Field(description="Only notes of this project.")] = None,
        type: Annotated[str | None, Field(description="Only notes of this type.")] = None,  # noqa: A002
        mode: Annotated[str | None, Field(description="keyword, vector or hybrid (default).")] = None,
        since: Annotated[str | None, Field(description="Only what was said from this ISO date on.")] = None,
        until: Annotated[str | None, Field(description="Only what was said up to this ISO date.")] = None,
        subject: _SubjectFilter = None,
        include_past: _IncludePast = None,
        as_of: _AsOf = None,
        user_id: _User = None,
        agent_name: _Agent = None,
    ) -> SearchResult:
        """Look up a particular thing about the user or a project, or find an id. Try other words if nothing comes
        back. Returns, the best first, facts, answers (what the assistant said), snippets of notes, and turns: old
        messages, true as of their date, which cannot be edited. A result with `disputed_by` may have ended."""
        options = _without_nulls(
            limit=limit,
            category=category,
            kinds=kinds,
            project=project,
            type=type,
            mode=mode,
            since=since,
            until=until,
            subject=subject,
            include_past=include_past,
            as_of=as_of,
        )
        return self._service(ctx).search(query, user_id=user_id, agent_name=agent_name, **options)

    @tool("List memory", Effect.READS)
    def get(
        self,
        ctx: Context[Any, Any],
        limit: Annotated[int | None, Field(description="Facts on a page.")] = _FACTS_PER_PAGE,
        offset: Annotated[int | None, Field(description="Facts to skip.")] = 0,
        subject: _SubjectFilter = None,
        include_past: _IncludePast = None,
        user_id: _User = None,
        agent_name: _Agent = None,
    ) -> GetResult:
        """Use this when the user asks what is remembered about them. Returns the summaries, a page of facts, the
        newest first, their total, and the assistant's answers."""
        if limit is None:
            limit = _FACTS_PER_PAGE
        options = _without_nulls(limit=limit, offset=offset, subject=subject, include_past=include_past)
        return self._service(ctx).get(user_id=user_id, agent_name=agent_name, **options)

    @tool("Save a fact", Effect.ADDS)
    def remember(
        self,
        ctx: Context[Any, Any],
        content: Annotated[str, Field(description="One self-contained statement, close to the user's own words.")],
        category: Annotated[str | None, _CATEGORY] = "context",
        confidence: Annotated[float | None, _CONFIDENCE] = 1.0,
        at: _At = None,
        subject: _Subject = None,
        valid_from: _ValidFrom = None,
        valid_until: _ValidUntil = None,
        user_id: _User = None,
        agent_name: _Agent = None,
    ) -> RememberResult:
        """Save one thing that the user said about their life or asked you to remember. What they did or plan is an
        `event`, with valid_from. Never save guesses, task details, secrets or permissions to act. If it changes a
        stored fact, see memory_update_fact. Returns the id; `created` is false if it was already stored, or has a
        `review_id` and waits for a person's approval."""
        options = _without_nulls(
            category=category,
            confidence=confidence,
            at=at,
            subject=subject,
            valid_from=valid_from,
            valid_until=valid_until,
        )
        return self._service(ctx).remember(content, user_id=user_id, agent_name=agent_name, **options)

    @tool("Learn from a conversation", Effect.ADDS)
    def remember_conversation(
        self,
        ctx: Context[Any, Any],
        messages: _Messages,
        thread_id: _Thread = None,
        at: _At = None,
        again: Annotated[bool | None, Field(description="Also extract turns sent before.")] = False,
        user_id: _User = None,
        agent_name: _Agent = None,
    ) -> QueueResult:
        """Hand over a conversation in which the user talked about themselves; what is worth keeping is extracted in
        the background. Sending turns twice is harmless. Returns how many messages were new."""
        return self._service(ctx).remember_conversation(
            messages, thread_id=thread_id, at=at, again=bool(again), user_id=user_id, agent_name=agent_name
        )

    @tool("Propose changes", Effect.CHANGES)
    def propose(
        self,
        ctx: Context[Any, Any],
        messages: _Messages,
        proposal: Annotated[dict[str, Any], Field(description=_PROPOSAL_DESCRIPTION)],
        thread_id: _Thread = None,
        at: _At = None,
        dry_run: Annotated[bool | None, Field(description="Only say what would happen.")] = False,
        user_id: _User = None,
        agent_name: _Agent = None,
    ) -> Receipt:
        """Be the extractor yourself: give the turns in which the user said something worth keeping, and the changes
        that they call for. Each is kept only if its quote supports it. Returns what was applied, and what was
        rejected and why."""
        return self._service(ctx).propose(
            messages,
            proposal,
            thread_id=thread_id,
            at=at,
            dry_run=bool(dry_run),
            user_id=user_id,
            agent_name=agent_name,
        )

    @tool("Correct a fact", Effect.CHANGES)
    def update_fact(
        self,
        ctx: Context[Any, Any],
        fact_id: _FactId,
        content: Annotated[str | None, Field(description="The whole new text.")] = None,
        category: Annotated[str | None, Field(description="As in memory_remember.")] = None,
        confidence: Annotated[float | None, _CONFIDENCE] = None,
        subject: _Subject = None,
        valid_from: _ValidFrom = None,
        valid_until: _ValidUntil = None,
        user_id: _User = None,
        agent_name: _Agent = None,
    ) -> FactResult:
        """Correct a fact that the user says is wrong. If it was true and is over, set only valid_until, before today,
        and save what follows as a new fact. An empty subject or date clears it. Returns the fact."""
        options = _without_nulls(
            content=content,
            category=category,
            confidence=confidence,
            subject=subject,
            valid_from=valid_from,
            valid_until=valid_until,
        )
        return self._service(ctx).update_fact(fact_id, user_id=user_id, agent_name=agent_name, **options)

    @tool("Delete a fact", Effect.CHANGES)
    def delete_fact(
        self,
        ctx: Context[Any, Any],
        fact_id: _FactId,
        erase: _Erase = False,
        user_id: _User = None,
        agent_name: _Agent = None,
    ) -> DeleteResult:
        """Delete a fact or answer that was never true, or that the user asks you to drop. memory_undo can bring it
        back. Set erase only when they want no trace kept; then tell them of any `similar` facts that remain."""
        return self._service(ctx).delete_fact(fact_id, erase=bool(erase), user_id=user_id, agent_name=agent_name)

    @tool("Write a project note", Effect.CHANGES)
    def note(
        self,
        ctx: Context[Any, Any],
        project: Annotated[str, Field(description="A name, usually the repository's. Not a path.")],
        title: Annotated[str, Field(description="One line.")],
        content: Annotated[str, Field(description="Markdown that makes sense to someone who was not here.")],
        type: Annotated[str | None, _NOTE_TYPE] = None,  # noqa: A002
        tags: Annotated[list[str] | None, Field(description="Words to find it by.")] = None,
        author: Annotated[str | None, Field(description="Defaults to this client's name.")] = None,
        note_id: Annotated[str | None, Field(description="Replace this note.")] = None,
        user_id: _User = None,
        agent_name: _Agent = None,
    ) -> NoteResult:
        """Record project knowledge for whoever works on it next: a decision and its reason, an approach that failed
        and why, or, before you stop, a handoff with the state of the work and the next steps. No secrets. Returns the
        note; one with a `review_id` waits for a person's approval."""
        options = _without_nulls(type=type, tags=tags, author=author, note_id=note_id)
        return self._service(ctx).note(project, title, content, user_id=user_id, agent_name=agent_name, **options)

    @tool("Read project notes", Effect.READS)
    def notes(
        self,
        ctx: Context[Any, Any],
        project: Annotated[str | None, Field(description="Only this project's.")] = None,
        type: Annotated[str | None, Field(description="Only this type.")] = None,  # noqa: A002
        note_id: Annotated[str | None, Field(description="Read this note in full.")] = None,
        limit: Annotated[int | None, Field(description="The most notes.")] = _DEFAULT_LIST_LIMIT,
        max_chars: Annotated[int | None, Field(description="Cut each to this length; 500 in a list.")] = None,
        user_id: _User = None,
        agent_name: _Agent = None,
    ) -> NotesResult:
        """Read one note in full, or list the latest. Also returns each project's name and number of notes."""
        if limit is None:
            limit = _DEFAULT_LIST_LIMIT
        options = _without_nulls(type=type, note_id=note_id, limit=limit, max_chars=max_chars)
        return self._service(ctx).notes(project, user_id=user_id, agent_name=agent_name, **options)

    @tool("Delete a note", Effect.CHANGES)
    def delete_note(
        self,
        ctx: Context[Any, Any],
        note_id: Annotated[str, Field(description="From memory_notes or memory_search.")],
        erase: _Erase = False,
        user_id: _User = None,
        agent_name: _Agent = None,
    ) -> DeleteResult:
        """Delete a note that is wrong or that the user wants gone. memory_undo can bring it back."""
        return self._service(ctx).delete_note(note_id, erase=bool(erase), user_id=user_id, agent_name=agent_name)

    @tool("Show changes", Effect.READS)
    def history(
        self,
        ctx: Context[Any, Any],
        record_id: Annotated[str | None, Field(description="Only this fact's or note's changes.")] = None,
        thread_id: Annotated[str | None, Field(description="Only what this conversation changed.")] = None,
        limit: Annotated[int | None, Field(description="The most commits.")] = _DEFAULT_LIST_LIMIT,
        user_id: _User = None,
        agent_name: _Agent = None,
    ) -> HistoryResult:
        """Use this when the user asks why something is remembered, or what changed. Returns commits, the newest
        first, with each record before and after. What stands only under `before` is no longer true."""
        if limit is None:
            limit = _DEFAULT_LIST_LIMIT
        return self._service(ctx).history(
            record_id, thread_id=thread_id, limit=limit, user_id=user_id, agent_name=agent_name
        )

    @tool("Undo a change", Effect.CHANGES)
    def undo(
        self,
        ctx: Context[Any, Any],
        commit_id: Annotated[str | None, Field(description="A commit from memory_history.")] = None,
        thread_id: Annotated[str | None, Field(description="Or all that this conversation changed.")] = None,
        user_id: _User = None,
        agent_name: _Agent = None,
    ) -> UndoResult:
        """Take back a change when the user asks you to, restoring whatever it replaced. Returns the undo's own commit,
        and as conflicts the records that were left because they have changed since."""
        return self._service(ctx).undo(commit_id, thread_id=thread_id, user_id=user_id, agent_name=agent_name)

    @tool("Erase a user", Effect.CHANGES)
    def forget(
        self,
        ctx: Context[Any, Any],
        confirm: Annotated[bool | None, Field(description="Must be true when no user_id is given.")] = False,
        user_id: _User = None,
        agent_name: _Agent = None,
    ) -> ForgetResult:
        """Erase everything about a user, or with agent_name that agent's share. This cannot be undone: call it only
        when the user plainly asks to have everything forgotten. Returns counts of what was erased."""
        return self._service(ctx).forget(confirm=bool(confirm), user_id=user_id, agent_name=agent_name)

    @tool("Extract now", Effect.ADDS)
    def flush(
        self,
        ctx: Context[Any, Any],
        timeout_seconds: Annotated[float | None, Field(description="How long to wait.")] = _FLUSH_SECONDS,
        user_id: _User = None,
        agent_name: _Agent = None,
    ) -> FlushResult:
        """Extract queued conversations now, when the result is needed at once or status shows failures. Returns a
        receipt for each of the user's batches: what was stored, what was rejected and why, or what failed."""
        if timeout_seconds is None:
            timeout_seconds = _FLUSH_SECONDS
        service = self._service(ctx)
        result = service.flush(timeout_seconds=timeout_seconds, user_id=user_id, agent_name=agent_name)
        # With no user, everyone's work runs, but the model may see only the default user's receipts.
        own_user_id = user_id or service.default_user_id
        result["receipts"] = [receipt for receipt in result["receipts"] if receipt["user_id"] == own_user_id]
        return result

    @tool("Memory status", Effect.READS)
    def status(self, ctx: Context[Any, Any], user_id: _User = None, agent_name: _Agent = None) -> StatusResult:
        """Check this when something was not remembered. Returns which extractor runs, how much work is waiting or has
        failed, and any problems to tell the user about."""
        return self._access.status(ctx, user_id, agent_name)


def _without_nulls(**options: Any) -> dict[str, Any]:
    """Drop the arguments that are None, so that the service's defaults apply."""
    return {name: value for name, value in options.items() if value is not None}
