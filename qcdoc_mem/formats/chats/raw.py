"""What a format's reader hands over: messages not yet validated, each with its place in the file."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(slots=True)
class RawChat:
    """One conversation as `(offset, message)` pairs."""

    messages: list[tuple[int, dict[str, Any]]] = field(default_factory=list)
    thread_id: str | None = None
