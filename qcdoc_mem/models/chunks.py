"""Splits turns into chunks that each fit one model call, without losing a word that the user wrote."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from qcdoc_mem.models.records import Turn
from qcdoc_mem.text.words import shorten

_MAX_REPLY_CHARS = 600
_BYTES_PER_TOKEN = 4  # This suits English and Chinese alike, and lets a caller queue turns without loading a tokenizer.
_OVERHEAD_TOKENS_PER_TURN = 12
_MIN_HALF_BYTES = 400
_SEPARATORS = ("\n\n", "\n", ". ", "。", " ", "，")  # The best place to split comes first.

Chunk = tuple[Turn, ...]
"""Consecutive turns that fit one model call."""


def estimate_tokens(turns: Sequence[Turn]) -> int:
    """Return roughly how many tokens the turns add to a prompt."""
    return sum(len(turn.text.encode()) // _BYTES_PER_TOKEN + _OVERHEAD_TOKENS_PER_TURN for turn in turns)


def new_turns_with_questions(turns: Sequence[Turn], new_positions: Sequence[int]) -> list[Turn]:
    """Return the turns at `new_positions` in order, with the assistant's turn that each new user turn answers."""
    positions = set(new_positions)
    for position in new_positions:
        if position > 0 and _is_answer(turns[position], turns[position - 1]):
            positions.add(position - 1)
    return [turns[position] for position in sorted(positions)]


def split_into_chunks(turns: Sequence[Turn], budget_tokens: int) -> list[Chunk]:
    """Group turns into chunks within a budget, after shortening the assistant's turns and splitting long user turns.

    A chunk that starts with the user's answer repeats the assistant's question before it, if both fit.
    """
    limit_bytes = (budget_tokens - _OVERHEAD_TOKENS_PER_TURN) * _BYTES_PER_TOKEN
    chunks: list[Chunk] = []
    current: list[Turn] = []
    used_tokens = 0
    for turn in _fit_turns(turns, limit_bytes):
        turn_tokens = estimate_tokens([turn])
        if current and used_tokens + turn_tokens > budget_tokens:
            chunks.append(tuple(current))
            previous = current[-1]
            current = []
            if _is_answer(turn, previous) and estimate_tokens([previous]) + turn_tokens <= budget_tokens:
                current.append(previous)
            used_tokens = estimate_tokens(current)
        current.append(turn)
        used_tokens += turn_tokens
    if current:
        chunks.append(tuple(current))
    return chunks


def split_in_half(turns: Sequence[Turn]) -> list[Chunk]:
    """Split a batch that was too large for the model. A batch that cannot be made smaller comes back as one chunk."""
    user_positions = [position for position, turn in enumerate(turns) if turn.role == "user"]
    if not user_positions:
        return [tuple(turns)]
    if len(user_positions) == 1:
        return _split_only_user_turn(turns, user_positions[0])
    middle = user_positions[len(user_positions) // 2]
    if turns[middle - 1].role == "assistant":
        middle -= 1  # A question stays with its answer.
    return [tuple(turns[:middle]), tuple(turns[middle:])]


def split_text(text: str, limit_bytes: int) -> Iterator[str]:
    """Split a text into parts of at most `limit_bytes`, each ending at a paragraph, sentence or word if it can."""
    position = 0
    while position < len(text):
        part = text[position : position + limit_bytes].encode()[:limit_bytes].decode(errors="ignore")
        if position + len(part) < len(text):
            part = _up_to_best_separator(part)
        position += len(part)
        if part.strip():
            yield part.strip()


def _is_answer(turn: Turn, previous: Turn) -> bool:
    return turn.role == "user" and previous.role == "assistant"


def _split_only_user_turn(turns: Sequence[Turn], position: int) -> list[Chunk]:
    """Split a batch inside its one user turn, unless that turn is short. The replies after it are then left out."""
    size_bytes = len(turns[position].text.encode())
    if size_bytes <= 2 * _MIN_HALF_BYTES:
        return [tuple(turns)]
    # A limit of two thirds leaves room to end the first part at a separator.
    first_part, *later_parts = _fit_turns([turns[position]], size_bytes * 2 // 3)
    chunks = [(*turns[:position], first_part)]
    for part in later_parts:
        chunks.append((part,))
    return chunks


def _up_to_best_separator(text: str) -> str:
    """Cut a text after the best separator in its second half. Without one, return all of it."""
    for separator in _SEPARATORS:
        index = text.rfind(separator, len(text) // 2)
        if index != -1:
            return text[: index + len(separator)]
    return text


def _fit_turns(turns: Sequence[Turn], limit_bytes: int) -> Iterator[Turn]:
    """Yield each user turn in parts of at most `limit_bytes`, and each of the assistant's turns shortened."""
    for turn in turns:
        if turn.role == "user":
            for part in split_text(turn.text, limit_bytes):
                yield replace(turn, text=part)
        else:
            yield replace(turn, text=shorten(turn.text, _MAX_REPLY_CHARS))
