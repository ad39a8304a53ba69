"""What the service and the interfaces need from a manager, beyond the public `MemoryManager` contract.

There are two implementations: `Engine`, and `ManagerAdapter` for everybody else's managers. Callers ask what a backend
can do, as with `store` or `keeps_notes`, and never test its class. An operation that only the engine offers starts
with `require_engine`, so a new one needs no method here.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

from qcdoc_mem.conversations.messages import Conversation
from qcdoc_mem.manager import Caller, MemoryManager
from qcdoc_mem.models.recall import RecallRequest, RecallResult
from qcdoc_mem.prompts import PromptSet
from qcdoc_mem.results import QueueResult, Receipt
from qcdoc_mem.storage.port import Store

if TYPE_CHECKING:
    from qcdoc_mem.engine.manager import Engine


class Backend(ABC):
    """A manager, together with the private abilities that the interfaces rely on."""

    extractor: str
    """What extracts facts: `model`, `rules` or `none`, or `custom` for another manager."""
    read_only: bool
    """Whether every write is refused."""
    keeps_notes: bool
    """Whether it stores project notes, and records which repository each project belongs to."""
    skips_seen_messages: bool
    """Whether it recognises the messages that it was given before, so that they can safely be sent again."""
    has_chosen_default_user: bool
    """Whether its own settings name a default user."""

    @property
    @abstractmethod
    def manager(self) -> MemoryManager:
        """The manager, with every method of the public contract."""

    @property
    @abstractmethod
    def store(self) -> Store | None:
        """The store, or None if the manager keeps its data in its own way."""

    @abstractmethod
    def require_engine(self, message: str) -> "Engine":
        """Return the built-in engine, or raise UnsupportedError with `message`."""

    @abstractmethod
    def prompt_set(self, agent_name: str | None) -> PromptSet | None:
        """Return the prompts and patterns that apply to an agent, or None if the manager does not use ours."""

    @abstractmethod
    def categories(self, agent_name: str | None) -> Sequence[str]:
        """Return the categories that an agent's facts may have."""

    @abstractmethod
    def recall(self, caller: Caller, request: RecallRequest, thread_id: str | None = None) -> RecallResult:
        """Return the memory for one model call of an agent."""

    @abstractmethod
    def enqueue(self, caller: Caller, conversation: Conversation) -> QueueResult:
        """Queue a conversation for extraction."""

    @abstractmethod
    def shares_thread(self, user_id: str, thread_id: str, *, joining: bool) -> bool:
        """Tell whether another user has joined a thread. With `joining`, also record that this user has."""

    @abstractmethod
    def hide_forgotten(self, receipts: list[Receipt]) -> list[Receipt]:
        """Return receipts as a model may see them, without anything that the user asked to have forgotten."""

    @abstractmethod
    def record_refusal(self, caller: Caller, operation: str) -> None:
        """Record in the audit that a bearer token was not allowed to run an operation."""
