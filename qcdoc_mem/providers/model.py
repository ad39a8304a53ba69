"""What extraction asks of a model, and how a call can end."""

import time
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from qcdoc_mem.concurrency.deadline import Deadline
from qcdoc_mem.results import Usage


@dataclass(frozen=True, slots=True)
class ModelRequest:
    """One call."""

    system: str
    request: str
    categories: tuple[str, ...]
    """Empty for a plain question, whose answer is not a proposal."""
    bounded: bool = False
    """Hold the reply to a few short items, where the endpoint can."""
    max_tokens: int | None = None


@dataclass(frozen=True, slots=True)
class PreparedRequest:
    """A question as it goes over the wire. The schema is None when it is part of the system message."""

    system: str
    request: str
    method: str
    schema: dict[str, Any] | None


@dataclass(frozen=True, slots=True)
class ModelResponse:
    """What the model wrote, unparsed."""

    text: str
    truncated: bool
    usage: Usage


@dataclass(frozen=True, slots=True)
class Pause:
    """A time before which no call should be made, for any batch."""

    cause: Literal["rate", "setup", "limit"]
    deadline: Deadline
    reason: str

    @property
    def until(self) -> float:
        """When it ends, in Unix seconds by the clock as it stands now."""
        return time.time() + self.deadline.seconds_left


class ModelError(Exception):
    """A call failed or was not made. The message holds no API key."""

    def __init__(
        self, message: str, *, prompt_too_long: bool = False, billable: bool = False, pause: Pause | None = None
    ) -> None:
        super().__init__(message)
        self.prompt_too_long, self.pause = prompt_too_long, pause
        self.billable = billable
        """The provider may have worked on the call, and has not said for how many tokens."""


class Model(Protocol):
    """Whatever answers for the extractor."""

    def ask(self, question: ModelRequest) -> ModelResponse:
        """Make one call. Raises ModelError."""
