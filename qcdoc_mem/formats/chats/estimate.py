"""Estimating the model calls and tokens that some conversations would cost, before any of them is queued."""

from collections.abc import Callable, Iterable, Sequence

from typing_extensions import TypedDict

from qcdoc_mem.conversations.messages import Conversation, read_messages
from qcdoc_mem.conversations.new_turns import find_new_turns
from qcdoc_mem.formats.chats.dates import UNDATED
from qcdoc_mem.models.chunks import Chunk, as_context, estimate_tokens, split_into_chunks, with_replies_as_context
from qcdoc_mem.models.records import Turn
from qcdoc_mem.models.thread_state import ThreadState

_MEMORY_AND_REPLY_TOKENS = 1_500
"""What each call adds once memory has filled: the facts and summaries in its prompt, and a typical reply."""


class CostEstimate(TypedDict):
    """The expected cost. `tokens` is the instructions and the new turns, and `tokens_high` adds memory and replies."""

    calls: int
    tokens: int
    tokens_high: int


def estimate_cost(
    conversations: Iterable[Conversation],
    *,
    load_thread_state: Callable[[str | None], ThreadState],
    is_worth_extracting: Callable[[Chunk], bool],
    batch_tokens: int,
    instruction_tokens: int,
    extracts_answers: bool,
) -> CostEstimate:
    """Estimate the cost of the turns that are new to their thread, whose state is looked up by its id."""
    calls = 0
    tokens = 0
    for conversation in conversations:
        turns = read_messages(conversation.messages, UNDATED)
        if not conversation.again:
            new_turns = find_new_turns(load_thread_state(conversation.thread_id), turns, has_thread_id=True)
            turns = _new_turns_with_questions(turns, new_turns.positions)
        if not extracts_answers:
            turns = with_replies_as_context(turns)
        for chunk in split_into_chunks(turns, batch_tokens):
            if is_worth_extracting(chunk):
                calls += 1
                tokens += instruction_tokens + estimate_tokens(chunk)
    return CostEstimate(calls=calls, tokens=tokens, tokens_high=tokens + calls * _MEMORY_AND_REPLY_TOKENS)


def _new_turns_with_questions(turns: Sequence[Turn], new_positions: Sequence[int]) -> list[Turn]:
    """Return the turns at `new_positions` in order, with the assistant's turn that each new user turn answers."""
    chosen = {position: turns[position] for position in new_positions}
    for position in new_positions:
        if position > 0 and turns[position].role == "user" and turns[position - 1].role == "assistant":
            chosen.setdefault(position - 1, as_context(turns[position - 1]))
    return [chosen[position] for position in sorted(chosen)]
