"""What a memory backend must do, what it may do, and what a host can lend it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NoReturn, Protocol, Self

from qcdoc_mem.errors import UnsupportedError
from qcdoc_mem.models.records import DEFAULT_AGENT, Scope
from qcdoc_mem.providers.tokens import count_tokens
from qcdoc_mem.results import (
    ContextResult,
    DeleteResult,
    FactResult,
    FlushResult,
    ForgetResult,
    GetResult,
    HistoryResult,
    QueueResult,
    Receipt,
    RememberResult,
    SearchResult,
    UndoResult,
)


@dataclass(frozen=True, slots=True)
class HostHooks:
    """What the host application lends to memory."""

    model: Any = None
    """A LangChain chat model, used when none is configured."""
    callbacks: Sequence[Any] | None = None
    """LangChain callbacks for the extraction workflow and its model call."""
    on_receipt: Callable[[Receipt], object] | None = None
    """Called, on a worker's thread, with each batch's receipt."""


@dataclass(frozen=True, slots=True)
class Caller:
    """Whose memory a call reaches, and who makes it. Both names have been validated."""

    user_id: str
    agent_name: str | None = None
    actor: str = "sdk"
    trace_id: str | None = None
    by_model: bool = False
    """A model makes the call, through a tool."""
    audits_query: bool = True
    """False where the query is the user's own message."""

    @property
    def scope(self) -> Scope:
        """The user and agent, as a store knows them."""
        return Scope(self.user_id, self.agent_name or DEFAULT_AGENT)


@dataclass(frozen=True, slots=True)
class SearchOptions:
    """How a search is narrowed. None means any, and later versions may add fields."""

    category: str | None = None
    kinds: frozenset[str] | None = None
    mode: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    """The last moment that counts."""
    project: str | None = None
    note_types: frozenset[str] | None = None
    is_use: bool = True
    """False when a person is only looking, which must not decide what is evicted."""


class KeywordRanker(Protocol):
    """What `retrieval_adapter` names. It is built with no arguments, and should keep no copy of the text."""

    def rank(self, query: str, documents: Mapping[str, str]) -> Iterable[tuple[str, float]]:
        """Return the id and score of each document that matches. Higher is better."""


class MemoryManager(ABC):
    """A memory backend. Only the three abstract methods are required; the others answer `unsupported`.

    `MemoryService` validates the arguments of each method before calling it.
    """

    default_user_id: str = "default"
    strict_user_scope: bool = False

    @classmethod
    @abstractmethod
    def from_config(cls, backend_config: Mapping[str, Any], hooks: HostHooks) -> Self:
        """Build the manager."""

    @abstractmethod
    def get_context(self, user_id: str | None, *, agent_name: str | None = None, thread_id: str | None = None) -> str:
        """Return the text to put before the model, or an empty string."""

    @abstractmethod
    def add(
        self,
        thread_id: str | None,
        messages: Sequence[Any],
        *,
        user_id: str | None = None,
        agent_name: str | None = None,
        trace_id: str | None = None,
    ) -> object:
        """Queue a conversation."""

    def context(self, caller: Caller, query: str | None, max_tokens: int | None, project: str | None) -> ContextResult:
        """Return `get_context`, less as many of its last lines as the budget demands."""
        if project:
            self._lacks("projects")
        lines = self.get_context(caller.user_id, agent_name=caller.agent_name, thread_id=None).splitlines(keepends=True)
        kept = len(lines)
        while kept and max_tokens is not None and count_tokens("".join(lines[:kept])) > max_tokens:
            kept -= 1
        text = "".join(lines[:kept])
        return ContextResult(context=text, tokens=count_tokens(text), omitted=len(lines) - kept)

    def remember_conversation(
        self, caller: Caller, messages: Sequence[Any], thread_id: str | None, at: datetime | None, again: bool
    ) -> QueueResult:
        """Hand the messages to `add`."""
        if at or again:
            self._lacks("`at` or `again`")
        self.add(thread_id, messages, user_id=caller.user_id, agent_name=caller.agent_name, trace_id=caller.trace_id)
        return QueueResult(queued=len(messages), extractor="custom")

    def propose(
        self,
        caller: Caller,
        messages: Sequence[Any],
        proposal: Mapping[str, Any],
        thread_id: str | None,
        at: datetime | None,
        dry_run: bool,
    ) -> Receipt:
        """Put a caller's own proposal through the gates."""
        self._lacks("propose")

    def search(self, caller: Caller, query: str, limit: int, options: SearchOptions) -> SearchResult:
        """Find records."""
        self._lacks("search")

    def get(self, caller: Caller, limit: int | None, offset: int) -> GetResult:
        """List the summaries and the facts."""
        self._lacks("get")

    def remember(
        self, caller: Caller, content: str, category: str, confidence: float, at: datetime | None
    ) -> RememberResult:
        """Save one fact."""
        self._lacks("remember")

    def update_fact(
        self, caller: Caller, fact_id: str, content: str | None, category: str | None, confidence: float | None
    ) -> FactResult:
        """Change one fact."""
        self._lacks("update_fact")

    def delete_fact(self, caller: Caller, fact_id: str) -> DeleteResult:
        """Delete one fact."""
        self._lacks("delete_fact")

    def erase_fact(self, caller: Caller, fact_id: str) -> DeleteResult:
        """Erase every trace of one fact."""
        self._lacks("erasing a fact")

    def history(self, caller: Caller, record_id: str | None, thread_id: str | None, limit: int) -> HistoryResult:
        """List commits."""
        self._lacks("history")

    def undo(self, caller: Caller, commit_id: str | None, thread_id: str | None) -> UndoResult:
        """Undo a commit, or a thread's. Exactly one of the two is given."""
        self._lacks("undo")

    def forget(self, caller: Caller) -> ForgetResult:
        """Erase a user, or one of their agents."""
        self._lacks("forget")

    def flush(self, user_id: str | None, timeout_seconds: float) -> FlushResult:
        """Run the queued work of one user, or of all."""
        self._lacks("flush")

    def discard_parked(self, user_id: str | None) -> int:
        """Drop the work that kept failing, and return how much."""
        self._lacks("discarding work")

    def status(self, user_id: str | None, agent_name: str | None) -> Mapping[str, Any]:
        """Return the keys of the status that this manager knows."""
        return {"backend": type(self).__name__}

    def start(self) -> None:  # noqa: B027 - optional.
        """Begin any background work."""

    def close(self) -> None:  # noqa: B027 - optional.
        """Stop it, and let go of whatever is held."""

    def _lacks(self, operation: str) -> NoReturn:
        raise UnsupportedError(f"this memory backend does not support {operation}")
