"""Nodes for a hand-built `StateGraph`. They are plain functions, which an async graph runs off its event loop."""

from collections.abc import Callable
from typing import Annotated, Any

from langgraph.channels import UntrackedValue
from langgraph.graph import MessagesState

from qcdoc_mem.middleware.client import MemoryClient, parse_max_tokens
from qcdoc_mem.middleware.runs import UserId
from qcdoc_mem.service import MemoryService


class MemoryState(MessagesState, total=False):
    """A graph's state with `messages`, and the three texts that `recall_node` sets.

    Those texts are never checkpointed, because erasure could not reach them in a checkpoint.
    """

    memory: Annotated[str, UntrackedValue]
    """All the recalled memory: `memory_profile`, and then `memory_turn`."""
    memory_profile: Annotated[str, UntrackedValue]
    """The part that stays the same within a thread."""
    memory_turn: Annotated[str, UntrackedValue]
    """The part that was recalled for the user's latest message."""


def recall_node(
    memory: MemoryService | None = None,
    *,
    user_id: UserId = None,
    agent_name: str | None = None,
    max_tokens: int | None = None,
) -> Callable[[Any], dict[str, str]]:
    """Build a node that recalls memory for the state's `messages`.

    Args:
        memory: What `open_memory` returned. The default is the process-wide memory for the current configuration.
        user_id: An id, or a function that finds one in the runtime. The default is as for `MemoryMiddleware`.
        agent_name: Which agent's facts to use.
        max_tokens: The ceiling on all the recalled text. The default is the `max_injection_tokens` setting.

    Returns:
        A node that sets the three texts of `MemoryState`, which are empty if nothing is known. The node never raises:
        it logs a failure instead.

    Raises:
        QcdocMemError: An argument or a setting is wrong.
    """
    max_tokens = parse_max_tokens(max_tokens)
    client = MemoryClient(memory, user_id, agent_name, actor="graph")

    def recall(state: Any) -> dict[str, str]:
        recalled = client.recall(state, None, max_tokens, resends_blocks=False)
        profile = recalled.profile.text
        turn = "".join(block.text for block in recalled.turn_blocks.values())
        parts = [text for text in (profile, turn) if text]
        return {"memory": "\n\n".join(parts), "memory_profile": profile, "memory_turn": turn}

    return recall


def capture_node(
    memory: MemoryService | None = None, *, user_id: UserId = None, agent_name: str | None = None
) -> Callable[[Any], None]:
    """Build a node that durably queues the new turns of the state's `messages` for extraction.

    Args:
        memory: What `open_memory` returned. The default is the process-wide memory for the current configuration.
        user_id: An id, or a function that finds one in the runtime. The default is as for `MemoryMiddleware`.
        agent_name: Which agent the extracted facts belong to.

    Returns:
        A node that changes no state. The node never raises: it logs a failure instead.

    Raises:
        QcdocMemError: An argument or a setting is wrong.
    """
    client = MemoryClient(memory, user_id, agent_name, actor="graph")

    def capture(state: Any) -> None:
        client.capture(state, None, starts_run=True)

    return capture
