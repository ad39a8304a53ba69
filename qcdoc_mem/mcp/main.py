"""The `qcdoc-mem-mcp` command."""

import logging
import socket
from contextlib import suppress

import click

from qcdoc_mem import command
from qcdoc_mem.errors import BackendError
from qcdoc_mem.service import MemoryService
from qcdoc_mem.settings import read_defaults
from qcdoc_mem.version import __version__
from qcdoc_mem.wiring import build_manager

logger = logging.getLogger("qcdoc_mem")

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_MAX_BODY_BYTES = 32 * 1024 * 1024  # Well over a submission's limit, so that the answer can name that limit.


@click.command(context_settings=command.CONTEXT_SETTINGS)
@click.option(
    "--transport", type=click.Choice(["http", "stdio", "sse"], case_sensitive=False), default="http", show_default=True
)
@click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(1, 65_535), help="The port to listen on.  [default: 8130]")
@command.config_option
@command.data_dir_option
@click.version_option(__version__, prog_name="qcdoc-mem-mcp")
def serve(transport: str, host: str | None, port: int | None, config: str | None, data_dir: str | None) -> None:
    """Serve memory to MCP clients. Streamable HTTP is at /mcp, and SSE at /sse."""
    defaults = read_defaults(config, {"storage_path": data_dir}, trust_current_folder=transport != "stdio")
    host, port = host or defaults.server.host, port or defaults.server.port
    if transport != "stdio":
        _check_address(host, port)
    manager = build_manager(defaults.memory, None, background=True)
    from qcdoc_mem.mcp.server import build_server

    server = build_server(manager, defaults)
    with MemoryService(manager, defaults), suppress(KeyboardInterrupt):
        if transport == "stdio":
            server.run()
            return
        if host not in _LOOPBACK:
            logger.warning(
                "There is no authentication: whoever can reach %s can read and erase every user's memory.", host
            )
        address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        click.echo(f"Serving memory at {address}/{'sse' if transport == 'sse' else 'mcp'}", err=True)
        if transport == "sse":
            server.run("sse", host=host, port=port, max_request_body_size=_MAX_BODY_BYTES)
        else:
            server.run(
                "streamable-http", host=host, port=port, json_response=True, max_request_body_size=_MAX_BODY_BYTES
            )


def _check_address(host: str, port: int) -> None:
    """The web server would report this only in its log, after we had said that we were serving."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise BackendError(f"cannot listen on {host}, port {port}: {error.strerror}") from None


def main() -> None:
    """Run the command."""
    command.run(serve)
