"""The memory that a thread's requests carry, kept in place so that each request only extends the one before it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from qcdoc_mem.retrieval.recall import Block, RecallResult

_CONVERSATIONS_PER_THREAD = 8


@dataclass(frozen=True, slots=True)
class Outline:
    """The shape of a request, without its words."""

    opening: Hashable
    """Stands for the first message. A subagent shares its parent's thread id, but opens differently."""
    user_messages: Mapping[int, Hashable]
    """What stands for each user message, by position."""
    latest: int | None
    previous: int | None
    """The positions of the last two messages that the user wrote."""
    answered: bool
    """The model has replied since the latest one, as it has in a tool loop."""


class Source(Protocol):
    """Memory as it is now."""

    def profile(self) -> Block:
        """Return the profile that a new thread would get."""

    def is_current(self, block: Block) -> bool:
        """Tell whether memory still says everything in the block."""

    def addition(self, sent: Sequence[Block], dropped: Block | None) -> tuple[Block, bool]:
        """Return the block for the latest message, and whether all that it needs fitted beside the `sent` blocks.

        If the previous turn's block is not among those, `dropped` is that block, or an empty one if it is unknown.
        """


@dataclass(frozen=True, slots=True)
class _Turn:
    position: int
    message: Hashable
    block: Block


@dataclass(frozen=True, slots=True)
class _Sent:
    profile: Block
    turns: tuple[_Turn, ...] = ()


class ThreadMemory:
    """What was last sent in one thread. Losing it costs one rebuild, and so does a race between two runs."""

    def __init__(self) -> None:
        self._sent: dict[Hashable, _Sent] = {}

    def clear(self) -> None:
        """Start the thread again."""
        self._sent = {}

    def has_block_for(self, outline: Outline) -> bool:
        """Tell whether the latest message's block is settled, so that there is no need to search."""
        sent = self._sent.get(outline.opening)
        return sent is not None and _ends_at(_in_place(sent.turns, outline), outline.latest)

    def recall(self, source: Source, outline: Outline, *, keep_turns: bool) -> RecallResult:
        """Return the blocks for a request: those that were sent before, and one for a new user message.

        Everything is rebuilt if part of it is no longer true, or if the budget is too full for the new block.
        """
        conversations = dict(self._sent)
        sent = conversations.pop(outline.opening, None)
        if sent is None and conversations:
            sent = _Sent(list(conversations.values())[-1].profile)
        if sent is None:
            sent = _Sent(source.profile())
        sent = _extended(source, sent.profile, _in_place(sent.turns, outline), outline)

        conversations[outline.opening] = sent if keep_turns else _Sent(sent.profile)
        self._sent = dict(list(conversations.items())[-_CONVERSATIONS_PER_THREAD:])
        profile = sent.profile if sent.profile.text else Block()
        return RecallResult(profile, {turn.position: turn.block for turn in sent.turns if turn.block.text})


def _in_place(turns: Sequence[_Turn], outline: Outline) -> list[_Turn]:
    """Return the turns up to the first whose message was edited or removed, or has had no reply yet."""
    kept = []
    for turn in turns:
        if outline.user_messages.get(turn.position) != turn.message:
            break
        if turn.position == outline.latest and not outline.answered:
            break
        kept.append(turn)
    return kept


def _ends_at(turns: Sequence[_Turn], position: int | None) -> bool:
    return bool(turns) and turns[-1].position == position


def _extended(source: Source, profile: Block, turns: list[_Turn], outline: Outline) -> _Sent:
    filled = [turn for turn in turns if turn.block.text]
    blocks = [profile, *(turn.block for turn in filled)]
    is_current = all(source.is_current(block) for block in blocks)
    if outline.latest is None:
        return _Sent(profile if is_current else source.profile())
    if is_current and _ends_at(turns, outline.latest):
        return _Sent(profile, tuple(turns))

    message = outline.user_messages[outline.latest]
    if is_current:
        block, is_complete = source.addition(blocks, None if _ends_at(turns, outline.previous) else Block())
        if is_complete or blocks == [source.profile()]:
            return _Sent(profile, (*filled, _Turn(outline.latest, message, block)))

    profile = source.profile()
    block, _ = source.addition([profile], filled[-1].block if filled else Block())
    return _Sent(profile, (_Turn(outline.latest, message, block),))
