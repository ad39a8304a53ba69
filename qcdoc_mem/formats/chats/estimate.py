"""What a model would be asked to read, worked out before anything is queued."""

from collections.abc import Callable, Iterable

from typing_extensions import TypedDict

from qcdoc_mem.conversations.messages import Conversation, read_messages
from qcdoc_mem.conversations.new_turns import find_new_turns
from qcdoc_mem.formats.chats.builder import UNDATED
from qcdoc_mem.models.chunks import Chunk, estimate_tokens, new_turns_with_questions, split_into_chunks
from qcdoc_mem.models.thread_state import ThreadState

_MEMORY_AND_REPLY_TOKENS = 1_500
"""What a call adds once memory has filled: the facts and summaries that it shows, and a usual reply."""


class CostEstimate(TypedDict):
    """`tokens` is the instructions and the new turns; `tokens_high` adds stored memory and the replies."""

    calls: int
    tokens: int
    tokens_high: int


def estimate_cost(
    conversations: Iterable[Conversation],
    *,
    seen: Callable[[str | None], ThreadState],
    worth_reading: Callable[[Chunk], bool],
    batch_tokens: int,
    instruction_tokens: int,
) -> CostEstimate:
    """Count the calls for the turns that their thread has not `seen`."""
    calls = tokens = 0
    for conversation in conversations:
        turns = read_messages(conversation.messages, UNDATED)
        if not conversation.again:
            turns = new_turns_with_questions(
                turns, find_new_turns(seen(conversation.thread_id), turns, has_thread_id=True).positions
            )
        for piece in filter(worth_reading, split_into_chunks(turns, batch_tokens)):
            calls, tokens = calls + 1, tokens + instruction_tokens + estimate_tokens(piece)
    return CostEstimate(calls=calls, tokens=tokens, tokens_high=tokens + calls * _MEMORY_AND_REPLY_TOKENS)
