"""Splits turns into chunks that each fit one model call, without losing a word that the user wrote.

A reply from which answers may be taken is read at length. One that is only context for the user's words is cut short.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from qcdoc_mem.models.records import Turn
from qcdoc_mem.text.words import shorten

_MAX_REPLY_CHARS = 4_000
_MAX_CONTEXT_CHARS = 600
_MIN_REPLIES_PER_CHUNK = 3  # With a small budget, replies are cut shorter, so that this many still fit.
_BYTES_PER_TOKEN = 4  # This suits English and Chinese alike, and lets a caller queue turns without loading a tokenizer.
_OVERHEAD_TOKENS_PER_TURN = 12
_MIN_HALF_BYTES = 400
_SEPARATORS = ("\n\n", "\n", ". ", "。", " ", "，")  # The best place to split comes first.

Chunk = tuple[Turn, ...]
"""Consecutive turns that fit one model call."""


def estimate_tokens(turns: Sequence[Turn]) -> int:
    """Return roughly how many tokens the turns add to a prompt."""
    return sum(len(turn.text.encode()) // _BYTES_PER_TOKEN + _OVERHEAD_TOKENS_PER_TURN for turn in turns)


def as_context(reply: Turn) -> Turn:
    """Return the short form of a reply, from which no answer may be taken."""
    return replace(reply, text=shorten(reply.text, _MAX_CONTEXT_CHARS), is_context=True)


def with_replies_as_context(turns: Iterable[Turn]) -> list[Turn]:
    """Return the turns as an extractor that takes no answers should see them."""
    shown_turns = []
    for turn in turns:
        if turn.role == "assistant":
            turn = as_context(turn)
        shown_turns.append(turn)
    return shown_turns


def split_into_chunks(turns: Sequence[Turn], budget_tokens: int) -> list[Chunk]:
    """Group turns into chunks within a budget, after shortening the assistant's turns and splitting long user turns.

    A reply stays with the message that it answers. A chunk that starts with the user's answer repeats the assistant's
    question before it, as context. Both happen only if there is room.
    """
    limit_bytes = (budget_tokens - _OVERHEAD_TOKENS_PER_TURN) * _BYTES_PER_TOKEN
    chunks: list[Chunk] = []
    current: list[Turn] = []
    used_tokens = 0
    for exchange in _group_into_exchanges(_fit_turns(turns, limit_bytes), budget_tokens):
        exchange_tokens = estimate_tokens(exchange)
        if current and used_tokens + exchange_tokens > budget_tokens:
            chunks.append(tuple(current))
            current = _repeat_question(current[-1], exchange[0])
            if estimate_tokens(current) + exchange_tokens > budget_tokens:
                current = []
            used_tokens = estimate_tokens(current)
        current += exchange
        used_tokens += exchange_tokens
    if current:
        chunks.append(tuple(current))
    return chunks


def split_in_half(turns: Sequence[Turn]) -> list[Chunk]:
    """Split a batch that was too large for the model. A batch that cannot be made smaller comes back as one chunk."""
    user_positions = [position for position, turn in enumerate(turns) if turn.role == "user"]
    if len(user_positions) > 1:
        return _split_before(turns, user_positions[len(user_positions) // 2])
    for position, turn in enumerate(turns):
        if turn.role == "assistant" and len(turn.text) > _MAX_CONTEXT_CHARS:
            if len(turns) == 1:
                return _split_inside(turns, position)
            return _split_before(turns, max(position, 1))
    if user_positions:
        return _split_inside(turns, user_positions[0])
    return [tuple(turns)]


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


def _group_into_exchanges(turns: Iterable[Turn], budget_tokens: int) -> list[list[Turn]]:
    """Pair each reply that may yield answers with the user's turn before it, if both fit. Other turns stand alone."""
    exchanges: list[list[Turn]] = []
    for turn in turns:
        needs_question = turn.role == "assistant" and not turn.is_context
        follows_user = bool(exchanges) and exchanges[-1][-1].role == "user"
        if needs_question and follows_user and estimate_tokens([*exchanges[-1], turn]) <= budget_tokens:
            exchanges[-1].append(turn)
        else:
            exchanges.append([turn])
    return exchanges


def _repeat_question(previous: Turn, turn: Turn) -> list[Turn]:
    """Return what a chunk that starts with `turn` needs of the turn before it."""
    if turn.role == "user" and previous.role == "assistant":
        return [as_context(previous)]
    return []


def _split_before(turns: Sequence[Turn], position: int) -> list[Chunk]:
    previous = turns[position - 1]
    question = _repeat_question(previous, turns[position])
    first_half = turns[:position]
    if question and previous.is_context and position > 1:
        first_half = first_half[:-1]  # Only the second half has a use for it.
    return [tuple(first_half), (*question, *turns[position:])]


def _split_inside(turns: Sequence[Turn], position: int) -> list[Chunk]:
    """Split a batch inside one of its turns, unless that turn is short. The replies after it are then left out."""
    turn = turns[position]
    size_bytes = len(turn.text.encode())
    if size_bytes <= 2 * _MIN_HALF_BYTES:
        return [tuple(turns)]
    # A limit of two thirds leaves room to end the first part at a separator.
    first_part, *later_parts = split_text(turn.text, size_bytes * 2 // 3)
    chunks = [(*turns[:position], replace(turn, text=first_part))]
    for part in later_parts:
        chunks.append((replace(turn, text=part),))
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
        elif turn.is_context or turn.repository is not None:  # What a coding agent says is never kept as an answer.
            yield as_context(turn)
        else:
            yield replace(turn, text=_shorten_reply(turn.text, limit_bytes // _MIN_REPLIES_PER_CHUNK))


def _shorten_reply(text: str, limit_bytes: int) -> str:
    """Shorten a reply to its limit in characters and to `limit_bytes`, but not below the length of its short form."""
    limit_chars = _MAX_REPLY_CHARS
    shortened = shorten(text, limit_chars)
    while len(shortened.encode()) > limit_bytes and limit_chars > _MAX_CONTEXT_CHARS:
        limit_chars = max(len(shortened) * limit_bytes // len(shortened.encode()), _MAX_CONTEXT_CHARS)
        shortened = shorten(text, limit_chars)
    return shortened
