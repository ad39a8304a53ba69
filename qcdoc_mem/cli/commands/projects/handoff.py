"""The `handoff` command."""

import click

from qcdoc_mem.cli.formatting import format_note
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.models.notes import MAX_NOTE_CHARS
from qcdoc_mem.results import NotesResult

_MAX_HANDOFF_CHARS = MAX_NOTE_CHARS * 5
"""Well over the limit for a note, so that the handoff is printed in full."""


@click.command()
@click.argument("project")
@with_session
def handoff(session: Session, project: str) -> None:
    """Print the newest handoff of PROJECT, or nothing if it has none."""
    result = session.memory.notes(
        project, type="handoff", limit=1, max_chars=_MAX_HANDOFF_CHARS, **session.user_and_agent
    )
    session.print_result(result, _format_handoff)
    if not result["notes"]:
        click.echo("This project has no handoff.", err=True)


def _format_handoff(result: NotesResult) -> str:
    if not result["notes"]:
        return ""
    return format_note(result["notes"][0])
