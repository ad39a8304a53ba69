"""What both commands share: options, logging, and how a failure becomes one line and an exit code."""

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

config_option = click.option("--config", metavar="FILE", help="The config file.")
data_dir_option = click.option("--data-dir", metavar="DIR", help="Where memory is kept.  [default: ~/.qcdoc-mem]")


def run(command: click.Command) -> NoReturn:
    """Run a command, and exit with 2 for an invalid request and 1 for any other failure."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BytesIO())  # A closed input is an empty one.
    atexit.register(gc.freeze)  # Collecting every object on the way out takes a tenth of a quick command's time.
    with filtered_output():
        logging.basicConfig(level=logging.WARNING, format="%(message)s")
        _invoke(command)


def _invoke(command: click.Command) -> NoReturn:
    try:
        sys.exit(command.main(standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        sys.exit(0)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        _fail("stopped; whatever was already queued stays queued", 1)
    except QcdocMemError as error:
        _fail(str(error), 2 if error.kind == "invalid_request" else 1)


def _fail(message: str, code: int) -> NoReturn:
    click.echo(f"Error: {one_line(message)}", err=True)
    sys.exit(code)
