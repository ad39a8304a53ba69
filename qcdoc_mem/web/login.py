"""The secret that keeps other accounts on this machine out of the web page."""

import hmac
import secrets
from http import HTTPStatus
from urllib.parse import quote, urlencode

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

_PARAMETER = "secret"
_SECRET_BYTES = 32
_DEFAULT_PORT = "80"
_REFUSAL = (
    "This page needs its secret. Open the whole address that `qcdoc-mem web` printed. "
    "The address changes each time that the command starts."
)


class Login:
    """Checks that a browser knows the secret, which lasts as long as the process.

    A browser sends the secret once in the address, and after that in a cookie.
    """

    def __init__(self) -> None:
        self._secret = secrets.token_urlsafe(_SECRET_BYTES)
        self._single_use_secret: str | None = None

    def query(self) -> str:
        """Return the query string that logs a browser in."""
        return f"?{_PARAMETER}={self._secret}"

    def single_use_query(self) -> str:
        """Return a query string that works once. It is for a browser's command line, which any account can read."""
        self._single_use_secret = secrets.token_urlsafe(_SECRET_BYTES)
        return f"?{_PARAMETER}={self._single_use_secret}"

    def intercept(self, request: Request) -> Response | None:
        """Return a refusal, or a redirect that sets the cookie, or None to let the request through."""
        has_cookie = _is_same_secret(request.cookies.get(_cookie_name(request)), self._secret)
        secret_in_url = request.query_params.get(_PARAMETER)
        if secret_in_url is not None and request.method == "GET":
            if self._accept_secret(secret_in_url) or has_cookie:
                return self._log_in(request)
        if has_cookie:
            return None
        return PlainTextResponse(_REFUSAL, HTTPStatus.FORBIDDEN)

    def _accept_secret(self, candidate: str) -> bool:
        """Tell whether a secret is valid. Accepting the single-use secret uses it up."""
        if _is_same_secret(candidate, self._single_use_secret):
            self._single_use_secret = None
            return True
        return _is_same_secret(candidate, self._secret)

    def _log_in(self, request: Request) -> Response:
        """Set the cookie, and redirect to the same page without the secret so that it is not copied with a link."""
        url = "/" + quote(request.scope["path"].lstrip("/"))
        other_params = [(name, value) for name, value in request.query_params.multi_items() if name != _PARAMETER]
        if other_params:
            url += f"?{urlencode(other_params)}"
        response = RedirectResponse(url, HTTPStatus.SEE_OTHER)
        # With `strict`, a browser would not send the cookie after following a link in a web terminal or in Jupyter.
        response.set_cookie(_cookie_name(request), self._secret, httponly=True, samesite="lax")
        return response


def _cookie_name(request: Request) -> str:
    """Return a cookie name that includes the port, because all the ports of a host share its cookies."""
    port = request.headers["host"].rpartition(":")[2]
    if not port.isdecimal():
        port = _DEFAULT_PORT
    return f"qcdoc-mem-{port}"


def _is_same_secret(candidate: str | None, secret: str | None) -> bool:
    if candidate is None or secret is None:
        return False
    return hmac.compare_digest(candidate.encode(errors="replace"), secret.encode())
