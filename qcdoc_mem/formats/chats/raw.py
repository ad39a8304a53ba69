"""What the JSON and transcript readers return: messages that are not yet validated, with their places in the file."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class RawMessage:
    """One message's fields, and the offset in the file's text at which it starts."""

    offset: int
    fields: dict[str, Any]


@dataclass(slots=True)
class RawChat:
    """One conversation, with its thread id if the file gives one."""

    messages: list[RawMessage] = field(default_factory=list)
    thread_id: str | None = None
