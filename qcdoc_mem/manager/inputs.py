"""What a manager is given: the host's hooks, the caller, a search's filters and a keyword ranker."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Protocol

from qcdoc_mem.models.records import DEFAULT_AGENT, Scope
from qcdoc_mem.results import (
    Receipt,
)


@dataclass(frozen=True, slots=True)
class HostHooks:
    """What the host application lends to memory."""

    model: Any = None
    """A LangChain chat model, which is used when none is configured."""
    callbacks: Sequence[Any] | None = None
    """LangChain callbacks for the extraction workflow and its model call."""
    on_receipt: Callable[[Receipt], object] | None = None
    """A function that is called with each batch's receipt, on a worker's thread."""


@dataclass(frozen=True, slots=True)
class Caller:
    """Whose memory a call reaches, and who makes the call. The user's and the agent's names have been validated."""

    user_id: str
    """The user whose memory is meant."""
    agent_name: str | None = None
    """The agent, or None for the facts that have no agent."""
    actor: str = "sdk"
    """The name under which the call appears in history and in the audit."""
    trace_id: str | None = None
    """An id that the extraction's trace carries, to connect it with the application's own trace."""
    by_model: bool = False
    """Whether a model makes the call, through a tool."""
    audits_query: bool = True
    """Whether the audit may record the query. It is false where the query is the user's own message."""

    @property
    def scope(self) -> Scope:
        """The user and the agent, as a store knows them."""
        return Scope(self.user_id, self.agent_name or DEFAULT_AGENT)


@dataclass(frozen=True, slots=True)
class SearchOptions:
    """The filters of a search. None means no filter. Later versions may add fields."""

    category: str | None = None
    """Finds only facts, of this category."""
    kinds: frozenset[str] | None = None
    """Finds only these kinds of record, out of `fact`, `answer`, `turn` and `note`."""
    mode: str | None = None
    """`keyword`, `vector` or `hybrid`."""
    since: datetime | None = None
    """The first moment that is included."""
    until: datetime | None = None
    """The last moment that is included."""
    project: str | None = None
    """Finds only notes, of this project."""
    note_types: frozenset[str] | None = None
    """Finds only notes, of these types."""
    is_use: bool = True
    """Whether the matches count as used, which affects eviction. It is false when a person is only browsing."""
    subject: str | None = None
    """Finds only facts, about this person or thing, in any letter case."""
    include_past: bool = False
    """Whether past facts are found too."""
    as_of: date | datetime | None = None
    """Answers as on this day, which counts whole, or as at this moment."""


class KeywordRanker(Protocol):
    """The class that the `retrieval_adapter` setting names.

    It is built with no arguments. It should keep no copy of the text, because erasure could not reach that copy.
    """

    def rank(self, query: str, documents: Mapping[str, str]) -> Iterable[tuple[str, float]]:
        """Score documents against a query.

        Args:
            query: What is being looked for.
            documents: The text of each of one user's records, by id.

        Returns:
            The id and the score of each document that matches. A higher score is better.
        """
