"""The `qcdoc-mem-mcp` command, which serves memory over streamable HTTP, SSE or stdio."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qcdoc_mem.console import command
from qcdoc_mem.engine import Backend, as_backend, build_manager
from qcdoc_mem.errors import BackendError, InvalidRequestError
from qcdoc_mem.manager import HostHooks
from qcdoc_mem.mcp.gateway import Gateway, is_loopback
from qcdoc_mem.metrics import Metrics
from qcdoc_mem.models.bearer_tokens import BearerToken, active_tokens
from qcdoc_mem.service import MemoryService
from qcdoc_mem.settings import ServerSettings, read_defaults
from qcdoc_mem.version import __version__

if TYPE_CHECKING:
    from mcp.server.mcpserver import MCPServer

logger = logging.getLogger("qcdoc_mem")

_MAX_BODY_BYTES = 32 * 1024 * 1024  # Well over a conversation's limit, so that an error can name that limit.
_SHUTDOWN_GRACE_SECONDS = 5


@click.command(context_settings=command.CONTEXT_SETTINGS)
@click.option(
    "--transport", type=click.Choice(["http", "stdio", "sse"], case_sensitive=False), default="http", show_default=True
)
@click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(1, 65_535), help="The port to listen on.  [default: 8130]")
@click.option(
    "--auth/--no-auth",
    default=None,
    help="Always need a token from `qcdoc-mem token create`, or never.  [default: once the store has had one]",
)
@click.option("--allow-host", metavar="NAME", multiple=True, help="A name by which clients or a proxy reach this.")
@click.option("--user", metavar="ID", help="Whose memory a call reaches when it names nobody.")
@command.config_option
@command.data_dir_option
@click.version_option(__version__, prog_name="qcdoc-mem-mcp")
def serve(
    transport: str,
    allow_host: tuple[str, ...],
    user: str | None,
    config: str | None,
    data_dir: str | None,
    **flags: Any,
) -> None:
    """Serve memory to MCP clients. Streamable HTTP is at /mcp, and SSE at /sse."""
    uses_stdio = transport == "stdio"
    defaults = read_defaults(
        config, {"storage_path": data_dir, "default_user_id": user}, trust_current_folder=not uses_stdio
    )
    overrides = {name: value for name, value in flags.items() if value not in (None, "")}
    overrides["allowed_hosts"] = defaults.server.allowed_hosts + allow_host
    settings = defaults.server.model_copy(update=overrides)
    if uses_stdio and flags["auth"]:
        raise InvalidRequestError("--auth is for HTTP and SSE; whoever starts a stdio server can read its files anyway")
    if not uses_stdio:
        _check_address(settings)
    metrics = Metrics()
    manager = build_manager(defaults.memory, HostHooks(on_receipt=metrics.count_receipt), background=True)
    from qcdoc_mem.mcp.server import build_server  # The MCP SDK is slow to import, so mistakes are reported first.

    folder = Path() if uses_stdio else None
    server = build_server(
        manager, defaults, behind_gateway=not uses_stdio, count_call=metrics.count_call, folder=folder
    )
    with MemoryService(manager, defaults) as memory, suppress(KeyboardInterrupt):
        if uses_stdio:
            signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=_close_and_exit, args=(memory,)).start())
            server.run()
        else:
            _serve_http(server, transport, as_backend(manager), settings, metrics)


def _serve_http(
    server: "MCPServer[Any]", transport: str, backend: Backend, settings: ServerSettings, metrics: Metrics
) -> None:
    """Serve streamable HTTP or SSE until the process is stopped."""
    import uvicorn

    gateway = _build_gateway(server, transport, backend, settings, metrics)
    host_in_url = f"[{settings.host}]" if ":" in settings.host else settings.host
    path = "sse" if transport == "sse" else "mcp"
    click.echo(f"Serving memory at http://{host_in_url}:{settings.port}/{path}", err=True)
    # Once it has stopped, the web server raises the signal again. By default that would end the process before memory
    # is closed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    config = uvicorn.Config(
        gateway,
        settings.host,
        settings.port,
        log_config=None,
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_GRACE_SECONDS,
        # The account is found from the client's real address, which X-Forwarded-For would replace.
        proxy_headers=settings.auth is not None,
    )
    uvicorn.Server(config).run()


def _build_gateway(
    server: "MCPServer[Any]", transport: str, backend: Backend, settings: ServerSettings, metrics: Metrics
) -> Gateway:
    """Return the server's ASGI application, with the gateway in front of it."""
    from mcp.server.transport_security import TransportSecuritySettings

    if settings.auth:
        backend.require_engine("--auth needs the built-in memory backend, which keeps the tokens")
    read_tokens: Callable[[], Sequence[BearerToken]] = _no_tokens
    has_database = False
    store = backend.store
    if store is not None:
        read_tokens = store.bearer_tokens
        has_database = store.database_address is not None
        metrics.watch_queue(store.backlog)
    _warn_about_access(settings, read_tokens)

    # The gateway checks Host and Origin instead of the SDK, whose list of names cannot cover all our IP addresses.
    options: dict[str, Any] = {
        "transport_security": TransportSecuritySettings(enable_dns_rebinding_protection=False),
        "max_request_body_size": _MAX_BODY_BYTES,
    }
    if transport == "sse":
        app = server.sse_app(**options)
    else:
        # Servers that share a database keep no sessions, so that any of them can answer any request.
        app = server.streamable_http_app(json_response=True, stateless_http=has_database, **options)

    allowed_hosts = list(settings.allowed_hosts)
    if not is_loopback(settings.host):
        allowed_hosts += [settings.host, socket.gethostname()]
    return Gateway(
        app,
        auth=settings.auth,
        read_tokens=read_tokens,
        has_database=has_database,
        allowed_hosts=allowed_hosts,
        metrics=metrics,
        requests_per_minute=settings.requests_per_minute,
    )


def _no_tokens() -> Sequence[BearerToken]:
    return ()


def _warn_about_access(settings: ServerSettings, read_tokens: Callable[[], Sequence[BearerToken]]) -> None:
    """Warn if nobody can use the server, or if other machines can without a token."""
    if settings.auth is False:
        if not is_loopback(settings.host):
            logger.warning(
                "There is no authentication: whoever can reach %s can read and erase every user's memory.",
                settings.host,
            )
        return
    with suppress(BackendError):  # A database may come up after its servers. Until then, requests are refused.
        stored_tokens = read_tokens()
        if (settings.auth or stored_tokens) and not active_tokens(stored_tokens):
            logger.warning("No token is in force, so every request is refused; run `qcdoc-mem token create`.")


def _close_and_exit(memory: MemoryService) -> None:
    """Close memory and end the process at once, because the thread that reads standard input cannot be interrupted."""
    try:
        memory.close()
    finally:
        os._exit(0)


def _check_address(settings: ServerSettings) -> None:
    """Refuse an address that is in use, or that other machines can reach while nobody has chosen about tokens."""
    host = settings.host
    port = settings.port
    if settings.auth is None and not is_loopback(host):
        raise InvalidRequestError(
            f"other machines can reach {host}: pass --auth to need tokens, or --no-auth to let anyone read and erase"
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:  # The web server would report a failure only in its log, after we had said that we were serving.
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise BackendError(f"cannot listen on {host}, port {port}: {error.strerror}") from None


def main() -> None:
    """Run the command."""
    command.run(serve)
