"""The web application and its routes: a GET renders a page, and a POST runs an action and redirects to a page."""

import secrets
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.errors import InvalidRequestError, QcdocMemError
from qcdoc_mem.service import MemoryService, manager_and_defaults
from qcdoc_mem.service.web_queries import WebQueries
from qcdoc_mem.web.actions import ACTIONS, Form, Notice
from qcdoc_mem.web.language import choose_translator
from qcdoc_mem.web.login import Login
from qcdoc_mem.web.pages import PAGES, TemplateValues
from qcdoc_mem.web.rendering import templates
from qcdoc_mem.web.request import ACTOR, HOME_PAGE, PageRequest
from qcdoc_mem.web.security import SecurityMiddleware, has_csrf_token

_MAX_LISTED_USERS = 200
"""With more users than this, the page has a text box for the user instead of a menu."""
_MAX_UNREAD_NOTICES = 32
_MAX_FORM_BYTES = 8_000_000
_SINGLE_USE_PARAMS = ("notice", "back")
"""The query parameters that a page's links do not carry forward."""


def build_app(memory: MemoryService, login: Login, user: str | None = None, agent: str | None = None) -> ASGIApp:
    """Return the application. It starts with the memory of `user` and `agent`. The caller must still close `memory`."""
    handlers = _Handlers(memory, user, agent)
    routes = [
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        Route("/do/{name}", handlers.submit_form, methods=["POST"]),
        Route("/{name:path}", handlers.show_page),
    ]
    return SecurityMiddleware(Starlette(routes=routes), login)


class _Handlers:
    """The two request handlers, and the state that they share."""

    def __init__(self, memory: MemoryService, user: str | None, agent: str | None) -> None:
        manager, defaults = manager_and_defaults(memory)
        self._memory = MemoryService(manager, defaults, actor=ACTOR)
        self._queries = WebQueries(manager, defaults, actor=ACTOR)
        self._default_user = user or memory.default_user_id
        self._default_agent = agent
        self._read_only = self._queries.read_only
        self._csrf_token = secrets.token_urlsafe(32)
        # Notices stay on the server, under a random key, so that no remembered text is put in a cookie or an address.
        self._notices: LruCache[str, list[Notice]] = LruCache(_MAX_UNREAD_NOTICES, lambda _key: [])

    def show_page(self, http_request: Request) -> Response:
        """Render a page. If that fails, render the error page with as much of the header as could be read."""
        request = self._parse_request(http_request, http_request.path_params.get("name") or HOME_PAGE)
        values: dict[str, Any] = {"notice": self._take_notice(http_request.query_params.get("notice"))}
        if request.page_name not in PAGES:
            return self._render_error(
                request, request.translate("There is no such page."), HTTPStatus.NOT_FOUND, values
            )
        try:
            values["users"] = self._queries.users(_MAX_LISTED_USERS + 1)
            if not request.user:
                return self._render_error(request, request.translate("Choose a user above."), HTTPStatus.OK, values)
            values["agents"] = self._queries.agents(request.user)
            values["review_ids"] = {item["id"] for item in self._memory.review(**request.user_and_agent)["items"]}
            page_values = PAGES[request.page_name](request)
            return self._render(request, request.page_name, HTTPStatus.OK, {**values, **page_values})
        except QcdocMemError as error:
            status = HTTPStatus.BAD_REQUEST if error.kind == "invalid_request" else HTTPStatus.SERVICE_UNAVAILABLE
            return self._render_error(request, str(error), status, values)

    async def submit_form(self, http_request: Request) -> Response:
        """Read a posted form, and run its action on a worker thread."""
        body = bytearray()
        async for chunk in http_request.stream():
            body += chunk
            if len(body) > _MAX_FORM_BYTES:
                return PlainTextResponse("The form is too large.", HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        fields = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
        form = {name: value.replace("\r\n", "\n") for name, value in fields}
        return await run_in_threadpool(self._run_action, http_request, form)

    def _run_action(self, http_request: Request, form: Form) -> Response:
        """Run the action that the path names, and redirect to the page that the form was on."""
        page_name = http_request.query_params.get("back", "")
        if page_name not in PAGES:
            page_name = HOME_PAGE
        request = self._parse_request(http_request, page_name)
        action_name = http_request.path_params["name"]
        if action_name not in ACTIONS:
            return PlainTextResponse("There is no such action.", HTTPStatus.NOT_FOUND)
        if not has_csrf_token(form, self._csrf_token):
            message = request.translate("Nothing was changed, because that page is out of date. Load it again.")
            return self._render_error(request, message, HTTPStatus.FORBIDDEN, {"typed_text": form.get("content")})

        try:
            if not request.user:
                raise InvalidRequestError("no user was named")
            notice = ACTIONS[action_name](request, form)
        except QcdocMemError as error:
            notice = Notice(request.translate("That did not work."), [str(error)], is_error=True, failed_form=form)

        param_changes: dict[str, str | None] = {"notice": self._store_notice(notice)}
        if action_name == "delete" and not notice.is_error:
            param_changes["note"] = None  # The page of a deleted note is gone, so go back to the list.
        return RedirectResponse(request.current_url(**param_changes), HTTPStatus.SEE_OTHER)

    def _store_notice(self, notice: Notice) -> str:
        key = secrets.token_urlsafe(9)
        self._notices.get(key).append(notice)
        return key

    def _take_notice(self, key: str | None) -> Notice | None:
        """Return a stored notice and remove it, so that reloading the page does not show it again."""
        if not key:
            return None
        notices = self._notices.get(key)
        if not notices:
            return None
        return notices.pop()

    def _parse_request(self, http_request: Request, page_name: str) -> PageRequest:
        params = {}
        for name, value in http_request.query_params.items():
            if value and name not in _SINGLE_USE_PARAMS:
                params[name] = value
        # All our links name the user and any agent. So with a user in the address, a missing agent means none.
        default_agent = None if "user" in params else self._default_agent
        agent = params.pop("agent", default_agent)
        user = params.pop("user", self._default_user)
        translator = choose_translator(http_request.headers.get("accept-language", ""))
        return PageRequest(self._memory, self._queries, page_name, params, user or "", agent, translator)

    def _render_error(self, request: PageRequest, message: str, status: HTTPStatus, values: TemplateValues) -> Response:
        return self._render(request, "error", status, {**values, "error": message})

    def _render(self, request: PageRequest, template_name: str, status: HTTPStatus, values: TemplateValues) -> Response:
        base_values = {
            "request": request,
            "_": request.translate,
            "csrf_token": self._csrf_token,
            "read_only": self._read_only,
            "max_listed_users": _MAX_LISTED_USERS,
            # An error page may have no values of its own for the rest.
            "notice": None,
            "users": [],
            "agents": [],
            "review_ids": (),
        }
        html = templates().get_template(f"{template_name}.html").render({**base_values, **values})
        return HTMLResponse(html.encode(errors="replace"), status)
