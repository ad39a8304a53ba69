"""Runs a click command for either program: sets up streams and logging, and turns errors into exit codes."""

import atexit
import gc
import io
import logging
import sys
from typing import NoReturn

import click

from qcdoc_mem.console.terminal import filtered_output
from qcdoc_mem.errors import QcdocMemError
from qcdoc_mem.text.words import one_line

CONTEXT_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 110}
_EXIT_FAILURE = 1
_EXIT_INVALID_REQUEST = 2

config_option = click.option("--config", metavar="FILE", help="The config file.")
data_dir_option = click.option("--data-dir", metavar="DIR", help="Where memory is stored.  [default: ~/.qcdoc-mem]")


def run(command: click.Command) -> NoReturn:
    """Run a command and exit. The exit code is 2 for an invalid request, and 1 for any other failure."""
    _configure_streams()
    atexit.register(gc.freeze)  # Garbage collection at exit would take a tenth of a quick command's time.
    with filtered_output():
        logging.basicConfig(level=logging.WARNING, format="%(message)s")
        _invoke(command)


def _configure_streams() -> None:
    """Write UTF-8 to files and pipes, never fail on a character, and treat a closed input as an empty one."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = None if stream.isatty() else "utf-8"  # None keeps the terminal's own encoding.
            stream.reconfigure(encoding=encoding, errors="replace")
    if not sys.stdin:
        sys.stdin = io.TextIOWrapper(io.BytesIO())


def _invoke(command: click.Command) -> NoReturn:
    try:
        sys.exit(command.main(standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        sys.exit(0)
    except click.ClickException as error:
        _exit_with_error(error.format_message(), error.exit_code)
    except click.Abort:
        _exit_with_error("stopped; anything that was already queued stays queued", _EXIT_FAILURE)
    except QcdocMemError as error:
        exit_code = _EXIT_INVALID_REQUEST if error.kind == "invalid_request" else _EXIT_FAILURE
        _exit_with_error(str(error), exit_code)


def _exit_with_error(message: str, exit_code: int) -> NoReturn:
    click.echo(f"Error: {one_line(message)}", err=True)
    sys.exit(exit_code)
