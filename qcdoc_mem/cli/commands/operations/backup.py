"""The `backup` command."""

import click

from qcdoc_mem.cli.formatting import format_count
from qcdoc_mem.cli.options import refuse_options
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.results import BackupResult


@click.command()
@click.option("--output", "-o", metavar="FILE", required=True, help="The tar.gz file to write.")
@refuse_options("user", "agent", because="backup covers every user; for one, use `qcdoc-mem export --user ID`")
@with_session
def backup(session: Session, output: str) -> None:
    """Back up every user. Other processes can keep writing while it runs."""
    session.print_result(session.memory.backup(output), _format_result)


def _format_result(result: BackupResult) -> str:
    users = format_count(result["users"], "user")
    files = format_count(result["files"], "file")
    return f"Backed up {users} in {files} to {result['path']}."
