"""Keeps other web sites and other accounts out: checks each request's host, origin and login, and adds headers."""

import hmac
from collections.abc import Mapping
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qcdoc_mem.web.login import Login

_ALLOWED_HOSTNAMES = ("127.0.0.1", "localhost")
_SECURITY_HEADERS = {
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


class SecurityMiddleware:
    """ASGI middleware that refuses requests that fail a check, and adds the security headers to every response."""

    def __init__(self, app: ASGIApp, login: Login) -> None:
        self._app = app
        self._login = login

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        response = None
        if scope["type"] == "http":
            response = self._intercept(Request(scope))
        if response is None:
            await self._app(scope, receive, send_with_headers)
        else:
            await response(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        """Return a response to send instead of the application's, or None to let the request through."""
        # Any site can point a name of its own at this machine (DNS rebinding), so only our names are answered.
        hosts = request.headers.getlist("host")
        if len(hosts) != 1 or _parse_hostname(hosts[0]) not in _ALLOWED_HOSTNAMES:
            return PlainTextResponse(
                "This page answers only to 127.0.0.1 and localhost.", HTTPStatus.MISDIRECTED_REQUEST
            )
        is_following_link = request.method == "GET" and request.headers.get("sec-fetch-dest") == "document"
        if _is_from_another_origin(request.headers, hosts[0]) and not is_following_link:
            return PlainTextResponse("Requests from other sites are refused.", HTTPStatus.FORBIDDEN)
        return self._login.intercept(request)


def has_csrf_token(form: Mapping[str, str], token: str) -> bool:
    """Tell whether a form came from one of this process's pages. No other site can read the token in them."""
    return hmac.compare_digest(form.get("secret", "").encode(), token.encode())


def _is_from_another_origin(headers: Headers, host: str) -> bool:
    # `same-site` is not accepted, because it includes the other ports of this machine.
    if headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        return True
    return headers.get("origin") not in (None, f"http://{host}")


def _parse_hostname(host: str) -> str | None:
    """Return the name in a Host header without its port, or None if the header is malformed."""
    if "@" in host:
        return None
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None
