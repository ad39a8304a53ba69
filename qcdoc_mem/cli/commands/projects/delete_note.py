"""The `delete-note` command."""

import click

from qcdoc_mem.cli.formatting import format_deletion
from qcdoc_mem.cli.session import Session, with_session


@click.command("delete-note")
@click.argument("note_id")
@click.option("--erase", is_flag=True, help="Remove every version of it from history. This cannot be undone.")
@with_session
def delete_note(session: Session, note_id: str, erase: bool) -> None:
    """Delete one note. Without --erase it stays in history, and `undo` brings it back."""
    result = session.memory.delete_note(note_id, erase=erase, **session.user_and_agent)
    session.print_result(result, format_deletion)
