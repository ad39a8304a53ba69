"""Cutting turns into pieces that fit one model call, without losing a word that the user wrote."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from qcdoc_mem.models.records import Turn
from qcdoc_mem.text.words import shorten

MAX_REPLY_CHARS = 600
_BYTES_PER_TOKEN = 4  # Holds for English and Chinese alike, and spares queueing the tokenizer's start-up.
_TOKENS_PER_TURN = 12
_SMALLEST_HALF_BYTES = 400
_BREAKS = ("\n\n", "\n", ". ", "。", " ", "，")

Chunk = tuple[Turn, ...]


def estimate_tokens(turns: Sequence[Turn]) -> int:
    """Return roughly what `turns` add to a prompt."""
    return sum(len(turn.text.encode()) // _BYTES_PER_TOKEN + _TOKENS_PER_TURN for turn in turns)


def new_turns_with_questions(turns: Sequence[Turn], new: Sequence[int]) -> list[Turn]:
    """Return the turns at the `new` positions, each user turn after the assistant's turn that it answers."""
    questions = {at - 1 for at in new if at and turns[at].role == "user" and turns[at - 1].role == "assistant"}
    return [turns[at] for at in sorted({*new, *questions})]


def split_into_chunks(turns: Sequence[Turn], budget_tokens: int) -> list[Chunk]:
    """Shorten the assistant's turns, split the user's long ones, and group them all into pieces within the budget."""
    pieces: list[list[Turn]] = [[]]
    used = 0
    for turn in _parts(turns, (budget_tokens - _TOKENS_PER_TURN) * _BYTES_PER_TOKEN):
        cost = estimate_tokens([turn])
        if pieces[-1] and used + cost > budget_tokens:
            question = pieces[-1][-1:] if turn.role == "user" and pieces[-1][-1].role == "assistant" else []
            pieces.append(question if estimate_tokens(question) + cost <= budget_tokens else [])
            used = estimate_tokens(pieces[-1])
        pieces[-1].append(turn)
        used += cost
    return [tuple(piece) for piece in pieces if piece]


def split_in_half(turns: Sequence[Turn]) -> list[Chunk]:
    """Split a batch that was too much for the model. One piece comes back when it cannot be made smaller."""
    users = [at for at, turn in enumerate(turns) if turn.role == "user"]
    if len(users) > 1:
        middle = users[len(users) // 2]
        middle -= turns[middle - 1].role == "assistant"
        return [tuple(turns[:middle]), tuple(turns[middle:])]
    if users and (size := len(turns[users[0]].text.encode())) > 2 * _SMALLEST_HALF_BYTES:
        first, *rest = _parts([turns[users[0]]], size * 2 // 3)
        return [(*turns[: users[0]], first), *((part,) for part in rest)]
    return [tuple(turns)]


def split_text(text: str, limit_bytes: int) -> Iterator[str]:
    """Cut a text into parts within a size, at the widest break that each has."""
    position = 0
    while position < len(text):
        part = text[position : position + limit_bytes].encode()[:limit_bytes].decode(errors="ignore")
        if position + len(part) < len(text):
            ends = (part.rfind(mark, len(part) // 2) + len(mark) for mark in _BREAKS if mark in part[len(part) // 2 :])
            part = part[: next(ends, len(part))]
        position += len(part)
        if part.strip():
            yield part.strip()


def _parts(turns: Sequence[Turn], limit_bytes: int) -> Iterator[Turn]:
    for turn in turns:
        parts = split_text(turn.text, limit_bytes) if turn.role == "user" else [shorten(turn.text, MAX_REPLY_CHARS)]
        yield from (replace(turn, text=part) for part in parts)
