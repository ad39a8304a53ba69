"""One request: whose memory it is about, its language, its page of a list, and links that keep all that."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.service import MemoryService
from qcdoc_mem.service.web_queries import WebQueries
from qcdoc_mem.web.language import Language

ACTOR, PAGE_SIZE = "web", 25
_T = TypeVar("_T")


@dataclass(slots=True)
class Notice:
    """What a change led to, shown once on the next page."""

    text: str
    details: list[str] = field(default_factory=list)
    undo: str | None = None
    """The commit that it made."""
    is_error: bool = False
    draft: Mapping[str, str] = field(default_factory=dict)
    """The form that was refused, so that nothing has to be typed again."""


@dataclass(frozen=True, slots=True)
class Page(Generic[_T]):
    """One page of a list."""

    entries: Sequence[_T]
    number: int
    has_more: bool
    total: int | None

    @property
    def first(self) -> int:
        """The place of its first entry, counting from 1."""
        return (self.number - 1) * PAGE_SIZE + 1


@dataclass(frozen=True, slots=True)
class Visit:
    """`asked` is the query string, less what is blank."""

    memory: MemoryService
    browsing: WebQueries
    name: str
    asked: Mapping[str, str]
    user: str
    agent: str | None
    say: Language

    @property
    def who(self) -> dict[str, Any]:
        """The keywords that name the user and the agent."""
        return {"user_id": self.user, "agent_name": self.agent}

    def link(self, name: str, /, **asked: object) -> str:
        """Return the address of a page, for the same user and agent."""
        values = {"user": self.user, "agent": self.agent, **asked}
        query = urlencode({key: value for key, value in values.items() if value not in (None, "")})
        return f"/{'' if name == 'memory' else name}?{query}"

    def here(self, /, **changes: object) -> str:
        """Return this page's address, with some of what was asked changed."""
        return self.link(self.name, **{**self.asked, **changes})

    def action(self, name: str) -> str:
        """Return where a form is sent, which comes back to this page."""
        return self.link(f"do/{name}", **{**self.asked, "back": self.name})

    def number(self, name: str) -> int | None:
        """Return a whole number that was asked for. Raises InvalidRequestError."""
        if (text := self.asked.get(name)) is None:
            return None
        if not text.strip().isdecimal() or len(text) > 7:
            raise InvalidRequestError(f"{name} must be a whole number below ten million")
        return int(text)

    def page(self, first: Callable[[int], Sequence[_T]]) -> Page[_T]:
        """Return the page that was asked for, or the last. `first` gives at least so many entries, or all."""
        number = self.number("page") or 1
        found = first(wanted := number * PAGE_SIZE + 1)
        number = min(number, max(1, -(-len(found) // PAGE_SIZE)))
        end = number * PAGE_SIZE
        return Page(
            found[end - PAGE_SIZE : end], number, len(found) > end, None if len(found) == wanted else len(found)
        )

    def page_of(self, everything: Sequence[_T]) -> Page[_T]:
        """Like `page`, for a list that is at hand."""
        page = self.page(lambda _: everything)
        return Page(page.entries, page.number, page.has_more, len(everything))
