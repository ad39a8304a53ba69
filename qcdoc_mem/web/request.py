"""One request, as the pages, actions and templates see it: whose memory it is about, its parameters and its links."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.service import MemoryService
from qcdoc_mem.service.web_queries import WebQueries
from qcdoc_mem.web.language import Translator

ACTOR = "web"
"""The name under which the page's reads and writes appear in history and the audit."""
HOME_PAGE = "memory"
_PAGE_SIZE = 25
_MAX_NUMBER_DIGITS = 7
_Entry = TypeVar("_Entry")


@dataclass(frozen=True, slots=True)
class ListPage(Generic[_Entry]):
    """One page of a long list."""

    entries: Sequence[_Entry]
    number: int
    has_more: bool
    total: int | None
    """The length of the whole list, or None if not all of it was read."""

    @property
    def first_position(self) -> int:
        """The position of this page's first entry in the whole list, counting from 1."""
        return (self.number - 1) * _PAGE_SIZE + 1


@dataclass(frozen=True, slots=True)
class PageRequest:
    """A request for a page, or from one of its forms."""

    memory: MemoryService
    queries: WebQueries
    page_name: str
    params: Mapping[str, str]
    """The query string, without the user, the agent and any blank values."""
    user: str
    """The user's id. It is empty if there is no default user and none has been chosen."""
    agent: str | None
    translate: Translator

    @property
    def user_and_agent(self) -> dict[str, Any]:
        """The user and the agent, as keyword arguments for the service's methods."""
        return {"user_id": self.user, "agent_name": self.agent}

    def url_for(self, page_name: str, /, **params: object) -> str:
        """Return the address of a page, for the same user and agent. Blank parameters are left out."""
        all_params = {"user": self.user, "agent": self.agent, **params}
        query = urlencode({name: value for name, value in all_params.items() if value not in (None, "")})
        path = "" if page_name == HOME_PAGE else page_name
        return f"/{path}?{query}"

    def current_url(self, /, **changes: object) -> str:
        """Return this page's address, with some parameters changed. A value of None removes a parameter."""
        params = {**self.params, **changes}
        return self.url_for(self.page_name, **params)

    def action_url(self, action_name: str) -> str:
        """Return the address that a form posts to. It redirects back to this page."""
        params = {**self.params, "back": self.page_name}
        return self.url_for(f"do/{action_name}", **params)

    def int_param(self, name: str) -> int | None:
        """Return a parameter as a whole number, or None if it is missing. Raises InvalidRequestError for other text."""
        text = self.params.get(name)
        if text is None:
            return None
        if not text.strip().isdecimal() or len(text) > _MAX_NUMBER_DIGITS:
            raise InvalidRequestError(f"{name} must be a whole number below ten million")
        return int(text)

    def paginate(self, entries: Sequence[_Entry]) -> ListPage[_Entry]:
        """Return the requested page of a list, or its last page if the list is shorter than that."""
        page = self.fetch_page(lambda _limit: entries)
        return replace(page, total=len(entries))

    def fetch_page(self, fetch_entries: Callable[[int], Sequence[_Entry]]) -> ListPage[_Entry]:
        """Like `paginate`, but read no more of the list than is needed.

        `fetch_entries(limit)` must return at least the first `limit` entries, or all of them if there are fewer.
        """
        requested_number = self.int_param("page") or 1
        limit = requested_number * _PAGE_SIZE + 1  # The extra entry shows whether there is another page.
        entries = fetch_entries(limit)
        last_number = max(1, math.ceil(len(entries) / _PAGE_SIZE))
        number = min(requested_number, last_number)
        end = number * _PAGE_SIZE
        total = None if len(entries) == limit else len(entries)
        return ListPage(entries[end - _PAGE_SIZE : end], number, has_more=len(entries) > end, total=total)
