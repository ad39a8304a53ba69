"""The routes: a request becomes a visit, and then a page or a change."""

import secrets
from collections.abc import Mapping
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
from qcdoc_mem.web import language
from qcdoc_mem.web.actions import ACTIONS
from qcdoc_mem.web.gateway import Gateway, is_signed
from qcdoc_mem.web.login import Login
from qcdoc_mem.web.pages import PAGES
from qcdoc_mem.web.rendering import templates
from qcdoc_mem.web.visit import ACTOR, Notice, Visit

_LISTED_USERS, _UNREAD_NOTICES, _MAX_FORM_BYTES = 200, 32, 8_000_000
_NOT_KEPT = ("notice", "back")


class _Site:
    def __init__(self, memory: MemoryService, user: str | None, agent: str | None) -> None:
        self._memory = MemoryService(*manager_and_defaults(memory), actor=ACTOR)
        self._browsing = WebQueries(*manager_and_defaults(memory), actor=ACTOR)
        self._user, self._agent, self._read_only = user or memory.default_user_id, agent, self._browsing.read_only
        self._secret = secrets.token_urlsafe(32)
        # They stay here, so that remembered text is in no cookie or address.
        self._notices: LruCache[str, list[Notice]] = LruCache(_UNREAD_NOTICES, lambda _: [])

    def show(self, request: Request) -> Response:
        visit = self._visit(request, request.path_params.get("name") or "memory")
        waiting = self._notices.get(key) if (key := request.query_params.get("notice")) else []
        values: dict[str, Any] = {
            "notice": waiting.pop() if waiting else None,
            "users": [],
            "agents": [],
            "waiting": (),
        }
        if visit.name not in PAGES:
            return self._render(visit, "error", {**values, "error": visit.say("There is no such page.")}, 404)
        try:
            values["users"] = self._browsing.users(_LISTED_USERS + 1)
            if not visit.user:
                return self._render(visit, "error", {**values, "error": visit.say("Choose a user above.")}, 200)
            values["agents"] = self._browsing.agents(visit.user)
            values["waiting"] = {item["id"] for item in self._memory.review(**visit.who)["items"]}
            return self._render(visit, visit.name, {**values, **PAGES[visit.name](visit)}, 200)
        except QcdocMemError as error:
            code = 400 if error.kind == "invalid_request" else 503
            return self._render(visit, "error", {**values, "error": str(error)}, code)

    async def change(self, request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            if len(body := body + chunk) > _MAX_FORM_BYTES:
                return PlainTextResponse("The form is too large.", 413)
        fields = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
        form = {name: value.replace("\r\n", "\n") for name, value in fields}
        return await run_in_threadpool(self._act, request, form)

    def _act(self, request: Request, form: Mapping[str, str]) -> Response:
        back = request.query_params.get("back", "")
        visit = self._visit(request, back if back in PAGES else "memory")
        if (action := ACTIONS.get(request.path_params["name"])) is None:
            return PlainTextResponse("There is no such action.", 404)
        if not is_signed(form, self._secret):
            values: dict[str, Any] = {
                "notice": None,
                "users": [],
                "agents": [],
                "waiting": (),
                "typed": form.get("content"),
            }
            stale = visit.say("Nothing was changed, because that page is out of date. Load it again.")
            return self._render(visit, "error", {**values, "error": stale}, 403)
        try:
            if not visit.user:
                raise InvalidRequestError("no user was named")
            notice = action(visit, form)
        except QcdocMemError as error:
            notice = Notice(visit.say("That did not work."), [str(error)], is_error=True, draft=form)
        self._notices.get(key := secrets.token_urlsafe(9)).append(notice)
        is_gone = action.__name__ == "delete" and not notice.is_error
        return RedirectResponse(visit.here(notice=key, **({"note": None} if is_gone else {})), 303)

    def _visit(self, request: Request, name: str) -> Visit:
        asked = {key: value for key, value in request.query_params.items() if value and key not in _NOT_KEPT}
        # Every link names its user, and then no agent means none.
        agent = asked.pop("agent", None if "user" in asked else self._agent)
        user = asked.pop("user", self._user)
        say = language.chosen(request.headers.get("accept-language", ""))
        return Visit(self._memory, self._browsing, name, asked, user or "", agent, say)

    def _render(self, visit: Visit, template: str, values: Mapping[str, Any], code: int) -> Response:
        common = {"visit": visit, "_": visit.say, "secret": self._secret, "read_only": self._read_only}
        html = templates().get_template(f"{template}.html").render(**common, listed_users=_LISTED_USERS, **values)
        return HTMLResponse(html.encode(errors="replace"), code)


def build_app(memory: MemoryService, login: Login, user: str | None = None, agent: str | None = None) -> ASGIApp:
    """Return the pages over `memory`, which stays the caller's to close. They open on `user` and `agent`."""
    site = _Site(memory, user, agent)
    routes = [
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        Route("/do/{name}", site.change, methods=["POST"]),
        Route("/{name:path}", site.show),
    ]
    return Gateway(Starlette(routes=routes), login)
