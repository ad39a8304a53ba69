"""Nodes for a hand-built `StateGraph`. They are plain functions, which an async graph runs off its event loop."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from langchain_core.messages import BaseMessage, convert_to_messages
from langgraph.channels import UntrackedValue
from langgraph.graph import MessagesState

from qcdoc_mem.middleware.link import Link, read_budget
from qcdoc_mem.middleware.runs import UserId
from qcdoc_mem.service import MemoryService


class MemoryState(MessagesState, total=False):
    """Messages, and the text that `recall_node` gives. That text is never checkpointed, so erasure need not find it."""

    memory: Annotated[str, UntrackedValue]


def recall_node(
    memory: MemoryService | None = None,
    *,
    user_id: UserId = None,
    agent_name: str | None = None,
    max_tokens: int | None = None,
) -> Callable[[Any], dict[str, str]]:
    """Return a node that sets `memory` to text for the system prompt, or to an empty string. It never raises."""
    budget, link = read_budget(max_tokens), Link(memory, user_id, agent_name, "graph")

    def recall(state: Any) -> dict[str, str]:
        recalled, _ = link.recall(_messages(state), None, budget)
        return {"memory": "\n\n".join(filter(None, (recalled.profile, recalled.turn)))}

    return recall


def capture_node(
    memory: MemoryService | None = None, *, user_id: UserId = None, agent_name: str | None = None
) -> Callable[[Any], None]:
    """Return a node that durably queues the new turns of `messages`, and changes no state. It never raises."""
    link = Link(memory, user_id, agent_name, "graph")

    def capture(state: Any) -> None:
        link.capture(_messages(state), None)

    return capture


def _messages(state: Any) -> list[BaseMessage]:
    """Without the `add_messages` reducer, a state holds its messages as they were given."""
    return convert_to_messages(state.get("messages", ()) if isinstance(state, Mapping) else state.messages)
