"""What a format's reader hands over: messages not yet validated, each with its place in the file."""

from dataclasses import dataclass, field
from typing import Any


class FormatError(Exception):
    """A fault in a file. `offset` is its place in the text, from which the line is worked out."""

    def __init__(self, offset: int, cause: str) -> None:
        super().__init__(cause)
        self.offset = offset


@dataclass(slots=True)
class Draft:
    """One conversation as `(offset, message)` pairs."""

    messages: list[tuple[int, dict[str, Any]]] = field(default_factory=list)
    thread_id: str | None = None
