"""The `Model` protocol: what extraction asks of a model, what it gets back, and how a call can fail."""

import time
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from qcdoc_mem.concurrency.deadline import Deadline
from qcdoc_mem.results import Usage


@dataclass(frozen=True, slots=True)
class ModelRequest:
    """What to ask in one call. The evaluation cache hashes these fields, including their names."""

    system: str
    """The system message."""
    request: str
    """The user message."""
    categories: tuple[str, ...]
    """The categories that the reply's schema allows. With none, the reply is plain text rather than a proposal."""
    bounded: bool = False
    """Limit the reply to a few short items, if the endpoint can enforce that."""
    max_tokens: int | None = None
    """The most tokens that the reply may have, instead of the configured number."""


@dataclass(frozen=True, slots=True)
class PreparedRequest:
    """A `ModelRequest` as it is sent, once the method of asking for structured output has been chosen."""

    system: str
    """The system message, which includes the schema if the method has no other place for it."""
    request: str
    """The user message."""
    method: str
    """`json_schema`, `json_mode`, `function_calling` or `none`."""
    schema: dict[str, Any] | None
    """The reply's JSON schema, if it is sent separately from the messages."""


@dataclass(frozen=True, slots=True)
class ModelResponse:
    """What the model wrote, not yet parsed. The evaluation cache stores these fields."""

    text: str
    truncated: bool
    """The reply was cut off by a limit on its length."""
    usage: Usage


@dataclass(frozen=True, slots=True)
class Pause:
    """A period in which no call should be made, for any user's batch."""

    cause: Literal["rate", "setup", "limit"]
    """`rate` if the provider asked for it, `setup` for a fault such as a bad key, or `limit` for the daily tokens."""
    deadline: Deadline
    reason: str
    """An explanation for people. Other users see it, so it never quotes the provider's reply to a call."""

    @property
    def until(self) -> float:
        """When the pause ends, in Unix seconds by the clock's current setting."""
        return time.time() + self.deadline.seconds_left


class ModelError(Exception):
    """A call failed or was not made. The message contains no API key.

    Attributes:
        prompt_too_long: The prompt does not fit the model, so a smaller batch may succeed.
        billable: The provider may have worked on the call, but has not said how many tokens it used.
        pause: How long to make no further calls, if that is needed.
    """

    def __init__(
        self, message: str, *, prompt_too_long: bool = False, billable: bool = False, pause: Pause | None = None
    ) -> None:
        super().__init__(message)
        self.prompt_too_long = prompt_too_long
        self.billable = billable
        self.pause = pause


class Model(Protocol):
    """Anything that the extractor can ask: the chat model itself, or a wrapper that adds a budget or a cache."""

    def ask(self, request: ModelRequest, /) -> ModelResponse:
        """Make one call, and return the reply.

        Raises:
            ModelError: The call failed, or was not made.
        """
