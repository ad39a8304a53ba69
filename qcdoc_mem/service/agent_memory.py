"""The service behind the LangChain integrations: the middleware, the tools, the graph nodes and the retriever.

They need a few operations that `MemoryService` does not offer, such as recalling memory in blocks. Those are here, so
that they add no public name and the integrations never reach the engine themselves.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from qcdoc_mem.conversations.messages import Conversation
from qcdoc_mem.conversations.privacy_phrases import without_private_blocks
from qcdoc_mem.gates.secrets.scanner import REDACTED
from qcdoc_mem.manager import Caller
from qcdoc_mem.models.recall import RecallRequest, RecallResult
from qcdoc_mem.models.records import KeptTurn
from qcdoc_mem.results import SearchHit
from qcdoc_mem.retrieval.retriever import limit_embedder_wait
from qcdoc_mem.service import MemoryService, backend_of, manager_and_defaults, without_query_audit
from qcdoc_mem.service.facts import MAX_QUERY_CHARS
from qcdoc_mem.text.words import shorten

_MAX_RECALL_QUERY_CHARS = 2_000


@dataclass(frozen=True, slots=True)
class AgentRun:
    """One run of an agent: whose it is, and how its messages are kept. The ids have been validated."""

    user_id: str
    thread_id: str | None
    trace_id: str | None
    is_checkpointed: bool
    """Whether a checkpointer keeps the thread. Its messages may then include earlier runs', even another user's."""
    has_stable_ids: bool
    """Whether each message will have the same id in the next run. In a subgraph, the parent may pass new copies."""


class AgentMemory:
    """Memory as one integration of one agent uses it.

    `recall`, `enqueue` and `is_thread_shared` let any exception through, so that the caller can log its type. Like
    every method of `MemoryService`, the searches raise only QcdocMemError.
    """

    def __init__(self, service: MemoryService, *, actor: str, agent_name: str | None) -> None:
        manager, defaults = manager_and_defaults(service)
        self.service = service
        self.tool_service = MemoryService(manager, defaults, actor=actor, by_model=True)
        """The service for calls that a model makes through a tool."""
        self._retriever_service = without_query_audit(self.tool_service, actor)
        # For another manager, this backend is this object's own, and so is its record of what each thread was sent.
        self._backend = backend_of(self.tool_service)
        self._actor = actor
        self._agent_name = agent_name

        self.mode = defaults.memory.mode
        """The `mode` setting: `middleware` or `tool`."""
        self.has_chosen_default_user = (
            "default_user_id" in defaults.memory.backend_config
            or service.default_user_id != "default"
            or self._backend.has_chosen_default_user
        )
        """Whether somebody set the default user. Only then may a run that names no user reach that user's memory."""

    @property
    def is_read_only(self) -> bool:
        """Whether every write would be refused."""
        return self._backend.read_only

    @property
    def skips_seen_messages(self) -> bool:
        """Whether memory recognises the messages that it was given before, so that they can safely be sent again."""
        return self._backend.skips_seen_messages

    @property
    def cache_key(self) -> object:
        """An object for weak references to this memory. Integrations that use the same engine get the same one."""
        return self._backend

    def categories(self) -> Sequence[str]:
        """Return the categories that the agent's facts may have."""
        return self._backend.categories(self._agent_name)

    def recall(self, run: AgentRun, request: RecallRequest) -> RecallResult:
        """Return the memory blocks for one model call."""
        return self._backend.recall(self._caller(run), request, run.thread_id)

    def enqueue(self, run: AgentRun, messages: list[dict[str, Any]]) -> None:
        """Queue a run's messages for extraction. With the built-in manager, they are stored when this returns."""
        conversation = Conversation(messages, run.thread_id, is_editable=True, has_stable_ids=run.has_stable_ids)
        self._backend.enqueue(self._caller(run), conversation)

    def is_thread_shared(self, run: AgentRun, *, joining: bool) -> bool:
        """Tell whether another user has written in the run's thread, or began the run that is being resumed.

        With `joining`, also record that this user writes in it.
        """
        if not run.is_checkpointed or not run.thread_id:
            return False
        return self._backend.shares_thread(run.user_id, run.thread_id, joining=joining)

    def join_thread(self, run: AgentRun) -> None:
        """Record that this user writes in the run's thread."""
        self.is_thread_shared(run, joining=True)

    def search_for_tool(self, run: AgentRun, query: str, **options: Any) -> list[SearchHit]:
        """Search for a query that a model wrote. The options are keywords of `MemoryService.search`."""
        return self._search(self.tool_service, run, query, **options)

    def search_for_retriever(self, run: AgentRun, query: str, **options: Any) -> list[SearchHit]:
        """Search for a user's own message, which may be blank or very long, and is left out of the audit."""
        if isinstance(query, str):  # The service refuses anything else, with the reason.
            query = shorten(query, MAX_QUERY_CHARS).strip()
            if not query:
                return []
        return self._search(self._retriever_service, run, query, **options)

    def _search(self, service: MemoryService, run: AgentRun, query: str, **options: Any) -> list[SearchHit]:
        with limit_embedder_wait():  # The user is waiting for the agent.
            return service.search(query, user_id=run.user_id, agent_name=self._agent_name, **options)["results"]

    def _caller(self, run: AgentRun) -> Caller:
        return Caller(run.user_id, self._agent_name, self._actor, run.trace_id)


def to_recall_query(user_text: str) -> str:
    """Turn a user's message into the query for a recall: without its `<private>` blocks, and not too long."""
    return shorten(without_private_blocks(user_text), _MAX_RECALL_QUERY_CHARS)


def is_turn_among(turn: KeptTurn, message_texts: Iterable[str]) -> bool:
    """Tell whether a kept turn comes from one of these messages.

    A kept turn may be only part of its message, and may have had a secret redacted. So this looks for the longest
    stretch of it that has no redaction.
    """
    longest_stretch = max(turn.content.split(REDACTED), key=len)
    return any(longest_stretch in text for text in message_texts)
