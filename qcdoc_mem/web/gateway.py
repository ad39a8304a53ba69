"""What keeps other sites and accounts out: the Host check, the login, the checks on a change, and headers."""

import hmac
from collections.abc import Mapping
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qcdoc_mem.web.login import Login

_HOSTS = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",  # Erasure cannot reach a browser's cache.
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Gateway:
    """ASGI middleware."""

    def __init__(self, app: ASGIApp, login: Login) -> None:
        self._app = app
        self._login = login

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = None
        if scope["type"] == "http":
            answer = _refusal(scope["method"], Headers(scope=scope)) or self._login.answer(Request(scope))
        await (answer or self._app)(scope, receive, send_with_headers)


def is_signed(form: Mapping[str, str], secret: str) -> bool:
    """Tell whether a form came from one of this process's pages, which no other site can read."""
    return hmac.compare_digest(form.get("secret", "").encode(), secret.encode())


def _refusal(method: str, headers: Headers) -> PlainTextResponse | None:
    """A site can point a name of its own at this machine, and so only ours are answered."""
    hosts = headers.getlist("host")
    if len(hosts) != 1 or _name(hosts[0]) not in _HOSTS:
        return PlainTextResponse("This page answers only to 127.0.0.1 and localhost.", 421)
    # Another port of this machine is `same-site`, and is not us.
    foreign = headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
    foreign |= headers.get("origin") not in (None, f"http://{hosts[0]}")
    follows_a_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
    return PlainTextResponse("Requests from other sites are refused.", 403) if foreign and not follows_a_link else None


def _name(host: str) -> str | None:
    try:
        return None if "@" in host else urlsplit(f"//{host}").hostname
    except ValueError:
        return None
