"""The checks that every HTTP request passes first: Host and Origin, the token or the account, and the rate limit.

The gateway also answers `/health` and `/metrics` itself.
"""

import hmac
import logging
import os
from collections.abc import Callable, Collection, Sequence
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qcdoc_mem.errors import QcdocMemError
from qcdoc_mem.mcp.accounts import ACCOUNTS_ARE_KNOWN, find_client_uid
from qcdoc_mem.mcp.rate_limit import RateLimiter
from qcdoc_mem.metrics import Metrics
from qcdoc_mem.models.bearer_tokens import BearerToken, hash_secret

logger = logging.getLogger("qcdoc_mem")

TOKEN_KEY = "qcdoc_mem.token"
"""The key of a request's token in its ASGI scope. The value is None for a request that was let in without a token.

If the database was down, so that nobody could tell whether a token is needed, the value is that error, and the tool
call must raise it.
"""
_ROOT_UID = 0
_OWNER_ONLY = (
    "this server has no tokens, so it serves only the account that started it, and root; "
    "its owner can run `qcdoc-mem token create`, or start it with --no-auth"
)


class Gateway:
    """ASGI middleware that decides which requests reach the MCP server."""

    def __init__(
        self,
        app: ASGIApp,
        *,
        auth: bool | None,
        read_tokens: Callable[[], Sequence[BearerToken]],
        has_database: bool,
        allowed_hosts: Collection[str],
        requests_per_minute: int,
        metrics: Metrics | None = None,
    ) -> None:
        """Wrap an application.

        Args:
            app: The MCP server's application.
            auth: With True, every request needs a token, and with False, none does. With None, a request needs one if
                the store has ever had one. Until then, on Linux, only this process's own account and root are served.
            read_tokens: Reads the stored tokens. It is called for every request, so a revocation takes effect at once.
            has_database: Whether the tokens are in a database, which may be down for a while.
            allowed_hosts: The names or URLs by which the server may be reached, besides `localhost` and IP addresses.
            requests_per_minute: The limit for each token, or for each address that sends none.
            metrics: What to serve at `/metrics`.
        """
        self._app = app
        self._auth = auth
        self._read_tokens = read_tokens
        self._has_database = has_database
        self._rate_limiter = RateLimiter(requests_per_minute)
        self._metrics = metrics
        self._allowed_hosts = {"localhost"}
        for name in allowed_hosts:
            if host := _host_of(name if "//" in name else f"//{name}"):
                self._allowed_hosts.add(host)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        own_response = None
        if scope["type"] == "http":
            own_response = await self._intercept(Request(scope))
        has_ended = False

        async def send_until_ended(message: Message) -> None:
            """Drop a second response. The SDK sends one on an event stream as it stops, which is logged as a crash."""
            nonlocal has_ended
            if not has_ended:
                has_ended = message["type"] == "http.response.body" and not message.get("more_body")
                await send(message)

        app = own_response or self._app
        await app(scope, receive, send_until_ended)

    async def _intercept(self, request: Request) -> Response | None:
        """Return the gateway's own response, or None to let the request through."""
        if request.scope["path"] == "/health" and request.method in ("GET", "HEAD"):
            return JSONResponse({"status": "ok"})
        if refusal := self._check_host_and_origin(request):
            return refusal

        stored_tokens: Sequence[BearerToken] = ()
        outage = None
        try:
            if self._auth is not False:
                stored_tokens = await run_in_threadpool(self._read_tokens)
        except QcdocMemError as error:
            if self._auth or not self._has_database:
                logger.error("No request can be let in: %s", error)
                return _refusal(503, "the server cannot read its tokens", kind="backend_error")
            outage = error  # A tool's error leaves the client connected, which an HTTP error may not.
        if stored_tokens:
            self._auth = True  # Deleting the tokens' file must not open a running server.

        # This comes before the rate limit, or another account could use up the allowance of the owner's address.
        if self._auth is None and not await run_in_threadpool(_is_from_owner, request):
            return _refusal(403, _OWNER_ONLY)
        token = _find_token(request, stored_tokens)
        if refusal := self._check_rate_limit(request, token):
            return refusal
        if self._auth and not token:
            message = "send a valid token as `Authorization: Bearer TOKEN`"
            return _refusal(401, message, {"WWW-Authenticate": 'Bearer realm="qcdoc-mem"'})

        if self._metrics and request.scope["path"] == "/metrics":
            if token and token.user_id is not None:
                return _refusal(403, "the metrics cover every user, so they need a token for all users")
            return Response(await run_in_threadpool(self._metrics.render), media_type=self._metrics.content_type)
        request.scope[TOKEN_KEY] = outage or token
        return None

    def _check_host_and_origin(self, request: Request) -> Response | None:
        """Refuse a request that a foreign web page may have made.

        A page can point a name of its own at this machine, so a name must have been allowed. It cannot do that with a
        bare IP address, so every address is accepted as the host.
        """
        host_headers = request.headers.getlist("host")
        host = _host_of(f"//{host_headers[0]}") if len(host_headers) == 1 else ""
        if host not in self._allowed_hosts and not _is_ip_address(host):
            return _refusal(421, "the server does not answer to this name; start it with --allow-host NAME")
        for origin_header in request.headers.getlist("origin"):
            origin = _host_of(origin_header)
            if origin != host and origin not in self._allowed_hosts and not is_loopback(origin):
                return _refusal(403, "requests from this origin are refused; start the server with --allow-host NAME")
        return None

    def _check_rate_limit(self, request: Request, token: BearerToken | None) -> Response | None:
        """Count the request against its token, or else against its address, and refuse it if it is one too many."""
        if token:
            caller = token.id
        elif request.client:
            caller = request.client.host
        else:
            caller = ""
        wait_seconds = self._rate_limiter.try_request(caller)
        if not wait_seconds:
            return None
        limit = self._rate_limiter.requests_per_minute
        message = f"over the limit of {limit:,} requests a minute (server.requests_per_minute)"
        return _refusal(429, message, {"Retry-After": str(wait_seconds)})


def _find_token(request: Request, stored_tokens: Sequence[BearerToken]) -> BearerToken | None:
    """Return the stored token whose secret is in the request's Authorization header, if there is one."""
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        return None
    secret_hash = hash_secret(secret.strip())
    for token in stored_tokens:
        if hmac.compare_digest(token.sha256, secret_hash):
            return token
    return None


def _is_from_owner(request: Request) -> bool:
    """Tell whether this process's account or root sent a request. On a system that cannot tell, anyone passes."""
    if not ACCOUNTS_ARE_KNOWN:
        return True
    client = request.scope.get("client")
    server = request.scope.get("server")
    if not client or not server:
        return False
    return find_client_uid(client, server) in (os.geteuid(), _ROOT_UID)


def is_loopback(host: str) -> bool:
    """Tell whether a host is `localhost` or a loopback address."""
    return host.lower() == "localhost" or (_is_ip_address(host) and ip_address(host).is_loopback)


def _is_ip_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def _host_of(url: str) -> str:
    """Return a URL's host in lower case, or an empty string if it has none or is malformed."""
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _refusal(
    status: int, message: str, headers: dict[str, str] | None = None, *, kind: str = "invalid_request"
) -> Response:
    return JSONResponse({"error": message, "kind": kind}, status, headers)
