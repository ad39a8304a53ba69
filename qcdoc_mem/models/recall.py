"""What an agent asks of memory before a model call, and what it gets back.

An agent's memory is sent in `<memory>` blocks. The profile is the block that follows the system prompt, and a user
message may be followed by a small block of its own.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field

from qcdoc_mem.models.records import SearchRecord


@dataclass(frozen=True, slots=True)
class RequestOutline:
    """The shape of a request to a model, with hashes in the place of its text."""

    first_message_hash: Hashable
    """Tells apart the conversations of one thread: a subagent has its parent's thread id, but starts differently."""
    user_message_hashes: Mapping[int, Hashable]
    """The hash of each user message, by its position in the request."""
    latest_position: int | None
    """The position of the last message that the user wrote."""
    previous_position: int | None
    """The position of the message that the user wrote before that one."""
    is_answered: bool
    """Whether the model has replied since the user's last message, as it has in a tool loop."""


@dataclass(frozen=True, slots=True)
class RecallRequest:
    """An agent's request for the memory of one model call."""

    query: str
    """The text of the user's latest message."""
    previous_query: str
    """The text of the user's message before that one."""
    user_texts: Iterable[str]
    """The text of every user message, the latest first."""
    outline: RequestOutline
    max_tokens: int | None
    """The ceiling on all the blocks together. None means the `max_injection_tokens` setting."""
    with_facts: bool
    """If this is False, the only facts that are sent are the guaranteed ones."""
    resends_blocks: bool
    """Whether the caller sends the blocks of earlier user messages again."""
    thread_key: Hashable
    """Identifies the thread. Requests of the same thread get the same profile."""
    starts_thread: bool
    """Whether the thread starts with this request, so that whatever was sent in it before is forgotten."""
    is_in_request: Callable[[SearchRecord], bool]
    """Tells whether a kept turn or an answer is among the request's own messages, and so need not be recalled."""


@dataclass(frozen=True, slots=True)
class MemoryBlock:
    """One `<memory>` block, and what it was made from. Its text may be empty."""

    text: str = ""
    tokens: int = 0
    """The size of the text, including the blank line before it."""
    lines: Mapping[str, str] = field(default_factory=dict)
    """The line of each record in the block, by the record's id."""
    sentences: frozenset[str] = frozenset()
    """The sentences of summaries in the block."""
    standing_rules: object = None
    """For a profile, the user's standing rules when it was packed. They are only compared with the current ones."""


@dataclass(frozen=True, slots=True)
class RecallResult:
    """All the memory of one request to a model."""

    profile: MemoryBlock = field(default_factory=MemoryBlock)
    turn_blocks: Mapping[int, MemoryBlock] = field(default_factory=dict)
    """The blocks that follow user messages, by the message's position in the request."""
