"""Nodes for a hand-built `StateGraph`. They are plain functions, which an async graph runs off its event loop."""

from collections.abc import Callable
from typing import Annotated, Any

from langgraph.channels import UntrackedValue
from langgraph.graph import MessagesState

from qcdoc_mem.middleware.link import Link, read_budget
from qcdoc_mem.middleware.runs import UserId
from qcdoc_mem.service import MemoryService


class MemoryState(MessagesState, total=False):
    """Messages, and the text that `recall_node` gives. That text is never checkpointed, so erasure need not find it."""

    memory: Annotated[str, UntrackedValue]
    """Both of the following."""
    memory_profile: Annotated[str, UntrackedValue]
    """The part that stays the same within a thread."""
    memory_turn: Annotated[str, UntrackedValue]


def recall_node(
    memory: MemoryService | None = None,
    *,
    user_id: UserId = None,
    agent_name: str | None = None,
    max_tokens: int | None = None,
) -> Callable[[Any], dict[str, str]]:
    """Return a node that sets the text of `MemoryState`, which is empty if nothing is known. It never raises."""
    budget, link = read_budget(max_tokens), Link(memory, user_id, agent_name, "graph")

    def recall(state: Any) -> dict[str, str]:
        recalled = link.recall(state, None, budget, keeps_turns=False)
        profile = recalled.profile.text
        turn = "".join(block.text for block in recalled.turns.values())
        return {"memory": "\n\n".join(filter(None, (profile, turn))), "memory_profile": profile, "memory_turn": turn}

    return recall


def capture_node(
    memory: MemoryService | None = None, *, user_id: UserId = None, agent_name: str | None = None
) -> Callable[[Any], None]:
    """Return a node that durably queues the new turns of `messages`, and changes no state. It never raises."""
    link = Link(memory, user_id, agent_name, "graph")

    def capture(state: Any) -> None:
        link.capture(state, None, starts_run=True)

    return capture
