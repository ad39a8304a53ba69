"""Running `qcdoc-mem`: in the test's own process, which is quick, or as a process of its own."""

import logging
import subprocess
import sys
from unittest import mock

import pytest
from click.testing import CliRunner

from qcdoc_mem.cli.main import cli
from qcdoc_mem.console import command
from tests.support.common import BIN


def run_in_process(*arguments, stdin=""):
    """Run the command through the installed command's entry point, with streams and logging of its own."""
    argv = ["qcdoc-mem", *map(str, arguments)]
    with (
        CliRunner().isolation(input=stdin) as (output, errors, _),
        mock.patch.object(sys, "argv", argv),
        mock.patch.object(sys.modules["__main__"], "__package__", None),  # Click takes the command's name from these.
        mock.patch.object(logging.root, "handlers", []),
    ):
        with pytest.raises(SystemExit) as exit_info:
            command.run(cli)
        sys.stdout.flush()
        sys.stderr.flush()
        return subprocess.CompletedProcess(
            argv, exit_info.value.code or 0, output.getvalue().decode(), errors.getvalue().decode()
        )


def run_as_process(*arguments, stdin="", **options):
    """Run the installed command in a new interpreter."""
    argv = [BIN / "qcdoc-mem", *arguments]
    return subprocess.run(argv, input=stdin, capture_output=True, encoding="utf-8", timeout=120, **options)
