"""Keeping a thread's memory blocks in place, so that each request to the model only extends the one before it.

A provider can then reuse its prompt cache, and still accepts the model's earlier thinking blocks. All the blocks are
rebuilt only when one of them has become untrue, or when the budget is too full for a new one.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Protocol

from qcdoc_mem.models.recall import MemoryBlock, RecallResult, RequestOutline

_MAX_CONVERSATIONS_PER_THREAD = 8


class BlockSource(Protocol):
    """Packs blocks from a user's current memory, for one request."""

    @property
    def profile(self) -> MemoryBlock:
        """The profile that a new thread would get."""

    def is_current(self, block: MemoryBlock) -> bool:
        """Tell whether memory still says everything that a block does."""

    def build_turn_block(self, sent: Sequence[MemoryBlock], dropped: MemoryBlock | None) -> tuple[MemoryBlock, bool]:
        """Pack the block for the user's latest message.

        Args:
            sent: The other blocks of the request.
            dropped: None if the previous message's block is among those. Otherwise that block, or an empty one if it
                is unknown.

        Returns:
            The block, and whether everything that it needs fitted into the budget.
        """


@dataclass(frozen=True, slots=True)
class _TurnBlock:
    """A block, and the user message that it follows."""

    position: int
    message_hash: Hashable
    block: MemoryBlock


@dataclass(frozen=True, slots=True)
class _SentBlocks:
    """The blocks of one request."""

    profile: MemoryBlock
    turns: tuple[_TurnBlock, ...] = ()


class ThreadMemory:
    """The blocks that were last sent in one thread, for each conversation in it.

    This is only a cache. Losing it costs one rebuild, and so does a race between two runs.
    """

    def __init__(self) -> None:
        self._sent_by_conversation: dict[Hashable, _SentBlocks] = {}

    def clear(self) -> None:
        """Forget what was sent, so that the thread starts again."""
        self._sent_by_conversation = {}

    def has_block_for(self, outline: RequestOutline) -> bool:
        """Tell whether the user's latest message already has its block, so that there is no need to search."""
        sent = self._sent_by_conversation.get(outline.first_message_hash)
        if sent is None:
            return False
        return _ends_at(_reusable_turns(sent.turns, outline), outline.latest_position)

    def recall(self, source: BlockSource, outline: RequestOutline, *, resends_blocks: bool) -> RecallResult:
        """Return the blocks for a request: those that were sent before, and one more for a new user message."""
        conversations = dict(self._sent_by_conversation)  # A copy, since another run may be using the same thread.
        sent = conversations.pop(outline.first_message_hash, None)
        if sent is None and conversations:
            # A new conversation in this thread, such as a subagent's, gets the profile that was used last.
            sent = _SentBlocks(list(conversations.values())[-1].profile)
        if sent is None:
            sent = _SentBlocks(source.profile)
        blocks = _extend_or_rebuild(source, sent.profile, _reusable_turns(sent.turns, outline), outline)

        conversations[outline.first_message_hash] = blocks if resends_blocks else _SentBlocks(blocks.profile)
        self._sent_by_conversation = dict(list(conversations.items())[-_MAX_CONVERSATIONS_PER_THREAD:])

        profile = blocks.profile if blocks.profile.text else MemoryBlock()
        return RecallResult(profile, {turn.position: turn.block for turn in blocks.turns if turn.block.text})


def _reusable_turns(turns: Sequence[_TurnBlock], outline: RequestOutline) -> list[_TurnBlock]:
    """Return the blocks before the first whose message was edited or removed, or has had no reply yet."""
    reusable = []
    for turn in turns:
        if outline.user_message_hashes.get(turn.position) != turn.message_hash:
            break
        if turn.position == outline.latest_position and not outline.is_answered:
            break
        reusable.append(turn)
    return reusable


def _ends_at(turns: Sequence[_TurnBlock], position: int | None) -> bool:
    """Tell whether the last of the blocks follows the message at this position."""
    return bool(turns) and turns[-1].position == position


def _extend_or_rebuild(
    source: BlockSource, profile: MemoryBlock, turns: list[_TurnBlock], outline: RequestOutline
) -> _SentBlocks:
    """Add a block for the user's latest message to those that were sent. If that is impossible, start again."""
    turns_with_text = [turn for turn in turns if turn.block.text]
    sent = [profile] + [turn.block for turn in turns_with_text]
    all_current = all(source.is_current(block) for block in sent)

    position = outline.latest_position
    if position is None:
        return _SentBlocks(profile if all_current else source.profile)
    if all_current and _ends_at(turns, position):
        return _SentBlocks(profile, tuple(turns))

    message_hash = outline.user_message_hashes[position]
    if all_current:
        dropped = None if _ends_at(turns, outline.previous_position) else MemoryBlock()
        block, is_complete = source.build_turn_block(sent, dropped)
        rebuild_would_not_help = not is_complete and sent == [source.profile]
        if is_complete or rebuild_would_not_help:
            return _SentBlocks(profile, (*turns_with_text, _TurnBlock(position, message_hash, block)))

    dropped = turns_with_text[-1].block if turns_with_text else MemoryBlock()
    block, _ = source.build_turn_block([source.profile], dropped)
    return _SentBlocks(source.profile, (_TurnBlock(position, message_hash, block),))
