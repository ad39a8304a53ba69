"""The adapter for other people's managers. It contains everything that differs from the built-in engine."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NoReturn, Self

from qcdoc_mem.concurrency.forks import PerProcess
from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.conversations.messages import Conversation
from qcdoc_mem.engine.backend import Backend
from qcdoc_mem.errors import UnsupportedError
from qcdoc_mem.manager import Caller, HostHooks, MemoryManager
from qcdoc_mem.models.recall import RecallRequest, RecallResult
from qcdoc_mem.models.records import CATEGORIES
from qcdoc_mem.providers.tokens import count_tokens
from qcdoc_mem.results import QueueResult, Receipt
from qcdoc_mem.retrieval.recall import TextMemory
from qcdoc_mem.retrieval.thread_memory import ThreadMemory
from qcdoc_mem.settings import BackendSettings

_CACHED_THREADS = 4_096


class ManagerAdapter(Backend):
    """A `Backend` that uses nothing but a manager's public contract."""

    extractor = "custom"
    read_only = False
    keeps_notes = False
    skips_seen_messages = False
    has_chosen_default_user = False

    def __init__(self, manager: object) -> None:
        self._manager = manager if isinstance(manager, MemoryManager) else _ThreeMethodManager(manager)
        self._threads: PerProcess[LruCache[Hashable, ThreadMemory]] = PerProcess(_new_thread_cache)

    @property
    def manager(self) -> MemoryManager:
        return self._manager

    @property
    def store(self) -> None:
        return None

    def require_engine(self, message: str) -> NoReturn:
        raise UnsupportedError(message)

    def prompt_set(self, agent_name: str | None) -> None:
        return None

    def categories(self, agent_name: str | None) -> Sequence[str]:
        return CATEGORIES

    def recall(self, caller: Caller, request: RecallRequest, thread_id: str | None = None) -> RecallResult:
        """Fit the manager's context to the budget, and keep track of what the thread has already been sent."""
        context = self._manager.get_context(caller.user_id, agent_name=caller.agent_name, thread_id=thread_id)
        budget_tokens = request.max_tokens
        if budget_tokens is None:
            budget_tokens = BackendSettings().max_injection_tokens
        thread = self._threads.get().get((caller.user_id, caller.agent_name, request.thread_key))
        if request.starts_thread:
            thread.clear()
        memory = TextMemory(context or "", budget_tokens, count_tokens)
        return thread.recall(memory, request.outline, resends_blocks=request.resends_blocks)

    def enqueue(self, caller: Caller, conversation: Conversation) -> QueueResult:
        return self._manager.remember_conversation(
            caller, conversation.messages, conversation.thread_id, conversation.at, conversation.again
        )

    def shares_thread(self, user_id: str, thread_id: str, *, joining: bool) -> bool:
        return False

    def hide_forgotten(self, receipts: list[Receipt]) -> list[Receipt]:
        return receipts

    def record_refusal(self, caller: Caller, operation: str) -> None:
        """Do nothing, since only the engine has an audit."""


class _ThreeMethodManager(MemoryManager):
    """Gives the contract's optional methods to an object that has the required three but does not inherit them."""

    def __init__(self, manager: Any) -> None:
        self._manager = manager

    @classmethod
    def from_config(cls, backend_config: Mapping[str, Any], hooks: HostHooks) -> Self:
        raise UnsupportedError("an adapter is built from a manager")

    def get_context(self, user_id: str | None, *, agent_name: str | None = None, thread_id: str | None = None) -> str:
        return str(self._manager.get_context(user_id, agent_name=agent_name, thread_id=thread_id) or "")

    def add(self, thread_id: str | None, messages: Sequence[Any], **names: str | None) -> object:
        return self._manager.add(thread_id, messages, **names)

    def status(self, user_id: str | None, agent_name: str | None) -> Mapping[str, Any]:
        return {"backend": type(self._manager).__name__}

    def close(self) -> None:
        close = getattr(self._manager, "close", None)
        if close:
            close()


def _new_thread_cache() -> LruCache[Hashable, ThreadMemory]:
    return LruCache(_CACHED_THREADS, lambda _: ThreadMemory())
