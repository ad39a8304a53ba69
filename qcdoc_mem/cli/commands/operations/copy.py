"""The `copy` command, which copies one store into another, such as files into PostgreSQL."""

from collections.abc import Callable
from contextlib import AbstractContextManager

import click

from qcdoc_mem.cli.formatting import format_count
from qcdoc_mem.cli.options import common_options, refuse_options
from qcdoc_mem.cli.progress import progress_bar
from qcdoc_mem.cli.session import print_json
from qcdoc_mem.errors import BackendError
from qcdoc_mem.results import CopyResult
from qcdoc_mem.settings import BackendSettings, read_defaults, validate_settings
from qcdoc_mem.storage.copying import copy_between_locations


@click.command(epilog="A PLACE is a data directory or a postgresql:// URL. Put a password in PGPASSWORD.")
@click.option("--from", "source", metavar="PLACE", help="The store to copy from.  [default: the configured store]")
@click.option("--to", "target", metavar="PLACE", help="The store to copy to.  [default: the configured store]")
@refuse_options("user", "agent", because="copy covers every user; for one, use `qcdoc-mem export --user ID`")
@common_options
def copy(
    source: str | None, target: str | None, data_dir: str | None, config: str | None, as_json: bool, **_refused: None
) -> None:
    """Copy a whole store into another, and verify the result. First stop everything that writes to either."""
    defaults = read_defaults(config, {"storage_path": data_dir}, for_command=True)
    settings = validate_settings(BackendSettings, defaults.memory.backend_config)
    result = copy_between_locations(settings, source, target, _show_progress)
    if as_json:
        print_json(result)
    else:
        click.echo(_format_result(result))
    if not result["verified"]:
        raise BackendError(f"the copy is not exact: {format_count(len(result['problems']), 'problem')}")


def _show_progress(step_count: int) -> AbstractContextManager[Callable[[], None]]:
    return progress_bar("Copying, then verifying", lambda: step_count)


def _format_result(result: CopyResult) -> str:
    lines = [_format_headline(result)]
    if result["present"]:
        lines.append(f"Already there: {format_count(result['present'], 'user')}.")
    for problem in result["problems"]:
        lines.append(f"Problem: {problem}")
    if not result["problems"]:
        lines.append("Verified: both stores were read again, and agree.")
    return "\n".join(lines)


def _format_headline(result: CopyResult) -> str:
    target = result["target"]
    if result["present"] and not result["copied"]:
        return f"Nothing was copied. Before you delete the source, make sure that {target} is another store."
    users = format_count(result["copied"], "user")
    facts = format_count(result["facts"], "fact")
    notes = format_count(result["notes"], "note")
    batches = format_count(result["queued"], "queued batch", "queued batches")
    return f"Copied {users} to {target}, with {facts}, {notes} and {batches}."
