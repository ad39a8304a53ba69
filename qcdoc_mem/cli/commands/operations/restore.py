"""The `restore` command."""

import click

from qcdoc_mem.cli.formatting import format_count
from qcdoc_mem.cli.options import refuse_options
from qcdoc_mem.cli.session import Session, require_confirmation, with_session
from qcdoc_mem.results import RestoreResult


@click.command()
@click.argument("file")
@click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")
@refuse_options("user", "agent", because="restore covers every user; for one, use `qcdoc-mem import --user ID`")
@with_session
def restore(session: Session, file: str, yes: bool) -> None:
    """Check a backup, then replace all the data with it.

    The old data is kept in a folder next to the data directory.
    """
    if not yes:
        require_confirmation("Replace every user's memory with the backup?", "nothing was restored")
    session.print_result(session.memory.restore(file), _format_result)


def _format_result(result: RestoreResult) -> str:
    text = f"Restored {format_count(result['users'], 'user')}."
    if result["replaced"]:
        text += f"\nThe old data is in {result['replaced']}. Delete that folder once you are sure you don't need it."
    return text
