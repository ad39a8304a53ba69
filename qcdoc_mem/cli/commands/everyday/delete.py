"""The `delete` command."""

import click

from qcdoc_mem.cli.formatting import format_deletion
from qcdoc_mem.cli.session import Session, with_session


@click.command()
@click.argument("fact_id")
@click.option("--erase", is_flag=True, help="Remove every trace of it, including from history. This cannot be undone.")
@with_session
def delete(session: Session, fact_id: str, erase: bool) -> None:
    """Delete one fact or answer. Without --erase it stays in history, and `undo` brings it back."""
    result = session.memory.delete_fact(fact_id, erase=erase, **session.user_and_agent)
    session.print_result(result, format_deletion)
