"""The `web` subcommand."""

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

_GRACE_SECONDS = 2


@click.command()
@click.option("--port", type=click.IntRange(0, 65_535), default=8765, show_default=True, help="0 takes any free one.")
@click.option("--open/--no-open", "launch", default=None, help="Open it in a browser.  [default: from a terminal]")
@common_options
def web(
    port: int,
    launch: bool | None,
    user: str | None,
    agent: str | None,
    data_dir: str | None,
    config: str | None,
    as_json: bool,
) -> None:
    """Serve a page on this machine for checking and correcting memory.

    It opens on the memory that --user and --agent name. The address that it prints contains the page's secret.
    """
    import uvicorn

    from qcdoc_mem.web.app import build_app
    from qcdoc_mem.web.login import Login

    user, agent = None if user is None else parse_id(user, "user_id"), parse_agent_name(agent)
    defaults = read_defaults(config, {"storage_path": data_dir, "background_extraction": False}, for_command=True)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise BackendError(f"cannot listen on port {port}: {error.strerror}; choose another with --port") from None
    with listener, MemoryService(build_manager(defaults.memory, None, background=True), defaults) as memory:
        login = Login()
        app = build_app(memory, login, user, agent)
        home = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        address = home + login.query()
        # Once it has stopped, the web server raises the signal again, which would end us before memory closes.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        # An access log would hold what people search for.
        options = uvicorn.Config(
            app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=_GRACE_SECONDS
        )
        with suppress(KeyboardInterrupt):
            click.echo(f"Memory is at {address} (Ctrl+C stops it)", err=True)
            if as_json:
                click.echo(json.dumps({"url": address}))
            if sys.stderr.isatty() if launch is None else launch:
                threading.Thread(target=click.launch, args=(home + login.single_use_query(),), daemon=True).start()
            uvicorn.Server(options).run([listener])
