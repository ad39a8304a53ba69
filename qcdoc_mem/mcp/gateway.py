"""What every HTTP request passes first: the Host and Origin checks, the token or account, and the rate limit."""

import hmac
import logging
import math
import os
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.errors import QcdocMemError
from qcdoc_mem.mcp.accounts import ACCOUNTS_ARE_KNOWN, find_client_uid
from qcdoc_mem.metrics import Metrics
from qcdoc_mem.models.bearer_tokens import BearerToken, hash_secret

logger = logging.getLogger("qcdoc_mem")

TOKEN_KEY = "qcdoc_mem.token"
"""Where a request's token is left in its ASGI scope. It is None for a request that was let in without one.

If the database was away, so that nobody could tell whether a token is needed, it is that error. The call must raise it.
"""
_CALLERS = 10_000
_OWNER_ONLY = (
    "this server has no tokens, so it serves only the account that started it, and root; "
    "its owner can run `qcdoc-mem token create`, or start it with --no-auth"
)


@dataclass(slots=True)
class _Allowance:
    left: float
    at: float


class Gateway:
    """ASGI middleware.

    With `auth` true, every request needs a token, and with false, none does. With None, a request needs one if the
    store has ever had one; until then, on Linux, only this process's own account and root are served.
    """

    def __init__(
        self,
        app: ASGIApp,
        *,
        auth: bool | None,
        tokens: Callable[[], Sequence[BearerToken]],
        has_database: bool,
        names: Collection[str],
        requests_per_minute: int,
        metrics: Metrics | None = None,
    ) -> None:
        self._auth = auth
        self._has_database = has_database
        self._metrics = metrics
        self._app, self._tokens, self._per_minute = app, tokens, requests_per_minute
        self._names = {"localhost", *filter(None, (_host(name if "//" in name else f"//{name}") for name in names))}
        self._allowances: LruCache[str, _Allowance] = LruCache(
            _CALLERS, lambda _: _Allowance(requests_per_minute, time.monotonic())
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = await self._answer(Request(scope)) if scope["type"] == "http" else None
        ended = False

        async def send_once(message: Message) -> None:
            """When the server stops, the SDK answers an event stream twice, which would be logged as a crash."""
            nonlocal ended
            if not ended:
                ended = message["type"] == "http.response.body" and not message.get("more_body")
                await send(message)

        await (answer or self._app)(scope, receive, send_once)

    async def _answer(self, request: Request) -> Response | None:
        """Return our own answer, or None to let the request through."""
        if request.scope["path"] == "/health" and request.method in ("GET", "HEAD"):
            return JSONResponse({"status": "ok"})
        if refusal := self._check_names(request):
            return refusal
        known: Sequence[BearerToken] = ()
        outage = None
        try:
            if self._auth is not False:
                known = await run_in_threadpool(self._tokens)
        except QcdocMemError as error:
            if self._auth or not self._has_database:
                logger.error("No request can be let in: %s", error)
                return _refusal(503, "the server cannot read its tokens", kind="backend_error")
            outage = error  # A tool's error leaves the client connected, which an HTTP error may not.
        if known:
            self._auth = True  # Deleting the tokens' file must not open a running server.
        # This comes before the rate limit, or another account could use up the allowance of the owner's address.
        if self._auth is None and not await run_in_threadpool(_is_from_owner, request):
            return _refusal(403, _OWNER_ONLY)
        token = _token_of(request, known)
        if wait := self._wait_seconds(token.id if token else request.client.host if request.client else ""):
            message = f"over the limit of {self._per_minute:,} requests a minute (server.requests_per_minute)"
            return _refusal(429, message, {"Retry-After": str(wait)})
        if self._auth and not token:
            message = "send a valid token as `Authorization: Bearer TOKEN`"
            return _refusal(401, message, {"WWW-Authenticate": 'Bearer realm="qcdoc-mem"'})
        if self._metrics and request.scope["path"] == "/metrics":
            if token and token.user_id is not None:
                return _refusal(403, "the metrics cover every user, so they need a token for all users")
            return Response(await run_in_threadpool(self._metrics.render), media_type=self._metrics.content_type)
        request.scope[TOKEN_KEY] = outage or token
        return None

    def _check_names(self, request: Request) -> Response | None:
        """A web page can point a name of its own at this machine. It cannot do that with a bare address."""
        hosts, origins = request.headers.getlist("host"), request.headers.getlist("origin")
        host = _host(f"//{hosts[0]}") if len(hosts) == 1 else ""
        if host not in self._names and not _is_address(host):
            return _refusal(421, "the server does not answer to this name; start it with --allow-host NAME")
        if any((origin := _host(each)) not in (host, *self._names) and not is_loopback(origin) for each in origins):
            return _refusal(403, "requests from this origin are refused; start the server with --allow-host NAME")
        return None

    def _wait_seconds(self, caller: str) -> int:
        allowance, now, per_second = self._allowances.get(caller), time.monotonic(), self._per_minute / 60
        allowance.left, allowance.at = (
            min(self._per_minute, allowance.left + max(0, now - allowance.at) * per_second),
            now,
        )
        if allowance.left < 1:
            return math.ceil((1 - allowance.left) / per_second)
        allowance.left -= 1
        return 0


def _token_of(request: Request, known: Sequence[BearerToken]) -> BearerToken | None:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        return None
    given = hash_secret(secret.strip())
    return next((token for token in known if hmac.compare_digest(token.sha256, given)), None)


def _is_from_owner(request: Request) -> bool:
    """Tell whether this process's account or root sent a request. Where the system cannot say, anyone passes."""
    if not ACCOUNTS_ARE_KNOWN:
        return True
    client = request.scope.get("client")
    server = request.scope.get("server")
    if not client or not server:
        return False
    return find_client_uid(client, server) in (os.geteuid(), 0)


def is_loopback(host: str) -> bool:
    """Tell whether a name or address is this machine's own."""
    return host.lower() == "localhost" or (_is_address(host) and ip_address(host).is_loopback)


def _is_address(host: str) -> bool:
    try:
        return bool(ip_address(host))
    except ValueError:
        return False


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _refusal(
    status: int, message: str, headers: dict[str, str] | None = None, *, kind: str = "invalid_request"
) -> Response:
    return JSONResponse({"error": message, "kind": kind}, status, headers)
