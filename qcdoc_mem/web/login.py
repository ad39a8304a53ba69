"""The secret that keeps other accounts on this machine out of the web page."""

import hmac
import secrets
from urllib.parse import quote, urlencode

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

_PARAMETER = "secret"
_REFUSAL = (
    "This page needs its secret. Open the whole address that `qcdoc-mem web` printed. "
    "The address changes each time that the command starts."
)


class Login:
    """A browser brings the secret once in the address, and after that in a cookie. It lasts as long as the process."""

    def __init__(self) -> None:
        self._secret = secrets.token_urlsafe(32)
        self._single_use_secret: str | None = None

    def query(self) -> str:
        """Return the query string that lets a browser in."""
        return f"?{_PARAMETER}={self._secret}"

    def single_use_query(self) -> str:
        """Return a query string that works once. It is for a browser's command line, which any account can read."""
        self._single_use_secret = secrets.token_urlsafe(32)
        return f"?{_PARAMETER}={self._single_use_secret}"

    def answer(self, request: Request) -> Response | None:
        """Return a refusal, or a redirect that sets the cookie, or None to let the request through."""
        has_cookie = _matches(request.cookies.get(_cookie_name(request)), self._secret)
        given = request.query_params.get(_PARAMETER)
        if given is not None and request.method == "GET" and (self._accept(given) or has_cookie):
            return self._redirect(request)
        if has_cookie:
            return None
        return PlainTextResponse(_REFUSAL, 403)

    def _accept(self, given: str) -> bool:
        if _matches(given, self._single_use_secret):
            self._single_use_secret = None
            return True
        return _matches(given, self._secret)

    def _redirect(self, request: Request) -> Response:
        """Go on to the same page without the secret, so that it is not copied along with a link."""
        address = "/" + quote(request.scope["path"].lstrip("/"))
        others = [(name, value) for name, value in request.query_params.multi_items() if name != _PARAMETER]
        if others:
            address += f"?{urlencode(others)}"
        response = RedirectResponse(address, 303)
        # With `strict`, a browser would withhold the cookie after a link in a web terminal or a notebook.
        response.set_cookie(_cookie_name(request), self._secret, httponly=True, samesite="lax")
        return response


def _cookie_name(request: Request) -> str:
    """All ports of a host share its cookies, so each page that is open needs a name of its own."""
    port = request.headers["host"].rpartition(":")[2]
    return f"qcdoc-mem-{port if port.isdecimal() else 80}"


def _matches(given: str | None, secret: str | None) -> bool:
    if given is None or secret is None:
        return False
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
