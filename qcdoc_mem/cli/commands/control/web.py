"""The `web` command, which serves the pages of `qcdoc_mem.web`."""

import json
import signal
import socket
import sys
import threading
from contextlib import suppress

import click

from qcdoc_mem.cli.options import common_options
from qcdoc_mem.engine import build_manager
from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.identity import parse_agent_name, parse_id
from qcdoc_mem.service import MemoryService
from qcdoc_mem.settings import read_defaults

_SHUTDOWN_SECONDS = 2


@click.command()
@click.option("--port", type=click.IntRange(0, 65_535), default=8765, show_default=True, help="0 picks any free port.")
@click.option(
    "--open/--no-open", "open_browser", default=None, help="Open it in a browser.  [default: if run from a terminal]"
)
@common_options
def web(
    port: int,
    open_browser: bool | None,
    user: str | None,
    agent: str | None,
    data_dir: str | None,
    config: str | None,
    as_json: bool,
) -> None:
    """Serve a page on this machine for checking and correcting memory.

    The page starts with the memory of --user and --agent. The address that is printed contains the page's secret.
    """
    # These are imported here so that `qcdoc-mem --help` does not load the web server.
    import uvicorn

    from qcdoc_mem.web.app import build_app
    from qcdoc_mem.web.login import Login

    if user is not None:
        user = parse_id(user, "user_id")
    agent = parse_agent_name(agent)
    if open_browser is None:
        open_browser = sys.stderr.isatty()
    defaults = read_defaults(config, {"storage_path": data_dir, "background_extraction": False}, for_command=True)

    with (
        _listen(port) as listener,
        MemoryService(build_manager(defaults.memory, None, background=True), defaults) as memory,
    ):
        login = Login()
        app = build_app(memory, login, user, agent)
        base_url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        login_url = base_url + login.query()
        # After it stops, uvicorn raises the signal again, which by default would end the process before memory closes.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        # There is no access log, because it would contain what people search for.
        server_config = uvicorn.Config(
            app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=_SHUTDOWN_SECONDS
        )
        with suppress(KeyboardInterrupt):
            click.echo(f"Memory is at {login_url} (Ctrl+C stops it)", err=True)
            if as_json:
                click.echo(json.dumps({"url": login_url}))
            if open_browser:
                browser_url = base_url + login.single_use_query()
                threading.Thread(target=click.launch, args=(browser_url,), daemon=True).start()
            uvicorn.Server(server_config).run([listener])


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise BackendError(f"cannot listen on port {port}: {error.strerror}; choose another with --port") from None
