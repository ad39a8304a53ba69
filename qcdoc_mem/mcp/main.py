"""The `qcdoc-mem-mcp` command."""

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
from qcdoc_mem.engine import Engine, build_manager
from qcdoc_mem.errors import BackendError, InvalidRequestError, UnsupportedError
from qcdoc_mem.manager import HostHooks, MemoryManager
from qcdoc_mem.mcp.gateway import Gateway, is_loopback
from qcdoc_mem.metrics import Metrics
from qcdoc_mem.models.bearer_tokens import BearerToken, active_tokens
from qcdoc_mem.service import MemoryService
from qcdoc_mem.settings import ServerSettings, read_defaults
from qcdoc_mem.version import __version__

if TYPE_CHECKING:
    from mcp.server.mcpserver import MCPServer

logger = logging.getLogger("qcdoc_mem")

_MAX_BODY_BYTES = 32 * 1024 * 1024  # Well over a submission's limit, so that the answer can name that limit.
_GRACE_SECONDS = 5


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
    defaults = read_defaults(
        config, {"storage_path": data_dir, "default_user_id": user}, trust_current_folder=transport != "stdio"
    )
    given = {name: value for name, value in flags.items() if value not in (None, "")}
    settings = defaults.server.model_copy(update={**given, "allowed_hosts": defaults.server.allowed_hosts + allow_host})
    if transport == "stdio" and flags["auth"]:
        raise InvalidRequestError("--auth is for HTTP and SSE; whoever starts a stdio server can read its files anyway")
    if transport != "stdio":
        _check_address(settings)
    metrics = Metrics()
    manager = build_manager(defaults.memory, HostHooks(on_receipt=metrics.count_receipt), background=True)
    from qcdoc_mem.mcp.server import build_server

    folder = Path() if transport == "stdio" else None
    server = build_server(
        manager, defaults, behind_gateway=transport != "stdio", count_call=metrics.count_call, folder=folder
    )
    with MemoryService(manager, defaults) as memory, suppress(KeyboardInterrupt):
        if transport == "stdio":
            signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=_leave, args=(memory,)).start())
            server.run()
        else:
            _listen(server, transport, manager, settings, metrics)


def _listen(
    server: "MCPServer[Any]", transport: str, manager: MemoryManager, settings: ServerSettings, metrics: Metrics
) -> None:
    import uvicorn
    from mcp.server.transport_security import TransportSecuritySettings

    host = settings.host
    port = settings.port
    if settings.auth and not isinstance(manager, Engine):
        raise UnsupportedError("--auth needs the built-in memory backend, which keeps the tokens")
    tokens: Callable[[], Sequence[BearerToken]] = manager.store.bearer_tokens if isinstance(manager, Engine) else tuple
    _warn_of_access(settings, tokens)
    # The gateway checks Host and Origin, since a list of names cannot stand for every address of this machine.
    options: dict[str, Any] = {
        "transport_security": TransportSecuritySettings(enable_dns_rebinding_protection=False),
        "max_request_body_size": _MAX_BODY_BYTES,
    }
    if isinstance(manager, Engine):
        metrics.watch_queue(manager.store.backlog)
    has_database = isinstance(manager, Engine) and manager.store.database_address is not None
    if transport == "sse":
        app = server.sse_app(**options)
    else:  # Servers that share a database keep no sessions, so any of them can answer any request.
        app = server.streamable_http_app(json_response=True, stateless_http=has_database, **options)
    names = [*settings.allowed_hosts, *(() if is_loopback(host) else (host, socket.gethostname()))]
    gateway = Gateway(
        app,
        auth=settings.auth,
        tokens=tokens,
        has_database=has_database,
        names=names,
        metrics=metrics,
        requests_per_minute=settings.requests_per_minute,
    )
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    click.echo(f"Serving memory at {address}/{'sse' if transport == 'sse' else 'mcp'}", err=True)
    # Once it has stopped, the web server raises the signal again, which by default would end us before memory closes.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    config = uvicorn.Config(
        gateway,
        host,
        port,
        log_config=None,
        ws="none",
        timeout_graceful_shutdown=_GRACE_SECONDS,
        # The account is found from the client's real address, which X-Forwarded-For would replace.
        proxy_headers=settings.auth is not None,
    )
    uvicorn.Server(config).run()


def _warn_of_access(settings: ServerSettings, tokens: Callable[[], Sequence[BearerToken]]) -> None:
    """Warn if nobody can use the server, or if other machines can without a token."""
    if settings.auth is False:
        if not is_loopback(settings.host):
            logger.warning(
                "There is no authentication: whoever can reach %s can read and erase every user's memory.",
                settings.host,
            )
        return
    with suppress(BackendError):  # A database may come up after its servers. Until then, requests are refused.
        stored = tokens()
        if (settings.auth or stored) and not active_tokens(stored):
            logger.warning("No token is in force, so every request is refused; run `qcdoc-mem token create`.")


def _leave(memory: MemoryService) -> None:
    """The thread that reads standard input cannot be interrupted, so the process must end without it."""
    try:
        memory.close()
    finally:
        os._exit(0)


def _check_address(settings: ServerSettings) -> None:
    host, port = settings.host, settings.port
    if settings.auth is None and not is_loopback(host):
        raise InvalidRequestError(
            f"other machines can reach {host}: pass --auth to need tokens, or --no-auth to let anyone read and erase"
        )
    try:  # The web server would report this only in its log, after we had said that we were serving.
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise BackendError(f"cannot listen on {host}, port {port}: {error.strerror}") from None


def main() -> None:
    """Run the command."""
    command.run(serve)
