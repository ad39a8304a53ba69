"""The everyday operations: reading, saving, handing over conversations, and deleting."""

from collections.abc import Callable, Coroutine, Mapping, Sequence
from datetime import date, datetime
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.manager import SearchOptions
from qcdoc_mem.models.identity import MAX_ID_CHARS, parse_agent_name
from qcdoc_mem.models.records import CATEGORIES, MAX_FACT_CHARS
from qcdoc_mem.results import (
    ContextResult,
    DeleteResult,
    DiscardResult,
    FactResult,
    FlushResult,
    ForgetResult,
    GetResult,
    QueueResult,
    Receipt,
    RememberResult,
    SearchResult,
    StatusResult,
)
from qcdoc_mem.results.facts import make_usage
from qcdoc_mem.service import arguments
from qcdoc_mem.service.base import (
    ServiceBase,
    call_backend,
    read_category,
    read_optional_project,
    read_thread,
    read_type,
)

MAX_QUERY_CHARS = 10_000
KINDS, MODES = ("fact", "turn", "note"), ("keyword", "vector", "hybrid")
_FLUSH_SECONDS = 180.0
_P = ParamSpec("_P")
_R = TypeVar("_R")


def _in_thread(
    method: Callable[Concatenate["Everyday", _P], _R],
) -> Callable[Concatenate["Everyday", _P], Coroutine[Any, Any, _R]]:
    @wraps(method)
    async def twin(self: "Everyday", /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        import asyncio  # Slow to load, and whoever awaits has loaded it.

        return await asyncio.to_thread(method, self, *args, **kwargs)

    return twin


class Everyday(ServiceBase):
    """Part of `MemoryService`."""

    def context(
        self,
        query: str | None = None,
        *,
        max_tokens: int | None = None,
        project: str | None = None,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> ContextResult:
        """Return what is known, as text for a prompt of at most `max_tokens`. A `query` puts relevant facts first.

        A `project` adds its standing rules, its newest handoff, and its decisions and failures.
        """
        blank = query is None or (isinstance(query, str) and not query.strip())
        caller = self._caller(user_id, agent_name)
        query = None if blank else arguments.parse_text(query, "query", MAX_QUERY_CHARS)
        budget = None if max_tokens is None else arguments.parse_int(max_tokens, "max_tokens", 0)
        return call_backend(self._manager.context, caller, query, budget, read_optional_project(project))

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        category: str | None = None,
        kinds: Sequence[str] | None = None,
        project: str | None = None,
        type: str | None = None,  # noqa: A002 - it is the word that callers expect.
        mode: str | None = None,
        since: str | date | None = None,
        until: str | date | None = None,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> SearchResult:
        """Find facts, kept turns and notes. Any text that is not blank is a valid query.

        `kinds` are `fact`, `turn` and `note`. A `category` finds only facts, and a `project` or `type` only notes.
        `mode` is `keyword`, `vector` or `hybrid`, the default, which uses embeddings if there are any. `since` and
        `until` bound when a thing was said or written, and both count: a date means its whole day.
        """
        options = SearchOptions(
            None if category is None else read_category(category),
            arguments.parse_choices(kinds, "kinds", KINDS),
            None if mode in (None, "") else arguments.parse_choice(mode, "mode", MODES),
            *arguments.parse_period(since, until),
            project=read_optional_project(project),
            note_types=frozenset([kind]) if (kind := read_type(type)) else None,
        )
        return call_backend(
            self._manager.search,
            self._caller(user_id, agent_name),
            arguments.parse_text(query, "query", MAX_QUERY_CHARS),
            arguments.parse_int(limit, "limit", 1),
            options,
        )

    def get(
        self, *, limit: int | None = None, offset: int = 0, user_id: str | None = None, agent_name: str | None = None
    ) -> GetResult:
        """Return the six summaries and the facts, the newest first."""
        return call_backend(
            self._manager.get,
            self._caller(user_id, agent_name),
            None if limit is None else arguments.parse_int(limit, "limit", 0),
            arguments.parse_int(offset, "offset", 0),
        )

    def remember(
        self,
        content: str,
        *,
        category: str = "context",
        confidence: float = 1.0,
        at: str | datetime | None = None,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> RememberResult:
        """Save one fact as it is. A duplicate returns the stored fact's id, and text with a secret is refused."""
        return call_backend(
            self._manager.remember,
            self._caller(user_id, agent_name),
            arguments.parse_text(content, "content", MAX_FACT_CHARS),
            read_category(category),
            arguments.parse_number(confidence, "confidence", 1),
            arguments.parse_time(at, "at"),
        )

    def remember_conversation(
        self,
        messages: Sequence[Any],
        *,
        thread_id: str | None = None,
        at: str | datetime | None = None,
        again: bool = False,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> QueueResult:
        """Queue the turns not seen before (all, with `again`) for extraction. They are on disk when this returns.

        `at` dates the messages that have no timestamp.
        """
        return call_backend(
            self._manager.remember_conversation,
            self._caller(user_id, agent_name),
            messages,
            read_thread(thread_id),
            arguments.parse_time(at, "at"),
            bool(again),
        )

    def propose(
        self,
        messages: Sequence[Any],
        proposal: Mapping[str, Any] | str,
        *,
        thread_id: str | None = None,
        at: str | datetime | None = None,
        dry_run: bool = False,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> Receipt:
        """Put your own model's proposal, a mapping or its reply as text, through the gates and commit what passes.

        Quotes are looked for in `messages`. With `dry_run`, the receipt says what would happen, and nothing does.
        """
        receipt = call_backend(
            self._manager.propose,
            self._caller(user_id, agent_name),
            messages,
            arguments.parse_proposal(proposal),
            read_thread(thread_id),
            arguments.parse_time(at, "at"),
            bool(dry_run),
        )
        return self._shown([receipt])[0]

    def update_fact(
        self,
        fact_id: str,
        *,
        content: str | None = None,
        category: str | None = None,
        confidence: float | None = None,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> FactResult:
        """Change the given fields of a fact, and return it."""
        if content is None and category is None and confidence is None:
            raise InvalidRequestError("give at least one of content, category and confidence")
        return call_backend(
            self._manager.update_fact,
            self._caller(user_id, agent_name),
            arguments.parse_text(fact_id, "fact_id", MAX_ID_CHARS),
            None if content is None else arguments.parse_text(content, "content", MAX_FACT_CHARS),
            None if category is None else read_category(category),
            None if confidence is None else arguments.parse_number(confidence, "confidence", 1),
        )

    def delete_fact(
        self, fact_id: str, *, erase: bool = False, user_id: str | None = None, agent_name: str | None = None
    ) -> DeleteResult:
        """Delete a fact, and the summary sentences that state it. It stays in history, so this can be undone.

        With `erase`, it goes for good from every file, even if it was deleted earlier.
        """
        remove = self._manager.erase_fact if erase else self._manager.delete_fact
        return call_backend(
            remove, self._caller(user_id, agent_name), arguments.parse_text(fact_id, "fact_id", MAX_ID_CHARS)
        )

    def forget(
        self, *, confirm: bool = True, user_id: str | None = None, agent_name: str | None = None
    ) -> ForgetResult:
        """Erase a user for good, or with `agent_name` only that agent's share, and cancel its extraction."""
        if not confirm and user_id is None:
            raise InvalidRequestError("forget erases the default user for good: name a user_id, or set confirm to true")
        return call_backend(self._manager.forget, self._caller(user_id, agent_name))

    def flush(
        self, *, timeout_seconds: float | None = None, user_id: str | None = None, agent_name: str | None = None
    ) -> FlushResult:
        """Extract the user's queued work now, for all their agents, failed work included. No user means everyone."""
        timeout = (
            _FLUSH_SECONDS if timeout_seconds is None else arguments.parse_number(timeout_seconds, "timeout_seconds")
        )
        result = call_backend(self._manager.flush, self._named_user(user_id, agent_name), timeout)
        return {**result, "receipts": self._shown(result["receipts"])}

    def discard_parked(self, *, user_id: str | None = None) -> DiscardResult:
        """Drop the batches that kept failing, and return how many. No user means everyone."""
        return DiscardResult(discarded=call_backend(self._manager.discard_parked, self._named_user(user_id)))

    def status(self, *, user_id: str | None = None, agent_name: str | None = None) -> StatusResult:
        """Say how memory is set up and what needs attention. No user means everyone."""
        path = self._defaults.config_file
        unknown = StatusResult(
            backend="custom",
            mode=self._defaults.memory.mode,
            storage_path=None,
            database=None,
            config_file=str(path) if path else None,
            llm_configured=False,
            model=None,
            extractor="custom",
            pending=0,
            failed=0,
            problems=[],
            advice=None,
            prompt_version=None,
            categories=list(CATEGORIES),
            note_types=[],
            usage=make_usage(),
            usage_by_day={},
            daily_token_limit=None,
            embeddings=None,
            keep_conversations_days=0,
            index=None,
            read_only=False,
            counts=[],
            counts_complete=False,
        )
        known = call_backend(self._manager.status, self._named_user(user_id, agent_name), parse_agent_name(agent_name))
        return cast(StatusResult, {**unknown, **known})

    acontext = _in_thread(context)
    asearch = _in_thread(search)
    aremember = _in_thread(remember)
    aremember_conversation = _in_thread(remember_conversation)
    aflush = _in_thread(flush)

    def _shown(self, receipts: list[Receipt]) -> list[Receipt]:
        if self._by_model:
            return call_backend(self._backend.hide_forgotten, receipts)
        return receipts
