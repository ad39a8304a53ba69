"""The `notes` command."""

import click

from qcdoc_mem.cli.formatting import bold, format_note, format_note_details
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.models.records import NOTE_TYPES
from qcdoc_mem.results import NotesResult
from qcdoc_mem.text.words import one_line, shorten

_PREVIEW_CHARS = 160


@click.command()
@click.argument("project", required=False)
@click.option("--type", "note_type", metavar="TYPE", help=f"One of: {', '.join(NOTE_TYPES)}, or your team's own.")
@click.option("--id", "--note-id", "note_id", metavar="ID", help="Print this note in full.")
@click.option("--limit", type=int, default=20, show_default=True, help="The maximum number of notes to list.")
@click.option("--max-chars", type=int, help="Shorten each note to this length.")
@with_session
def notes(
    session: Session, project: str | None, note_type: str | None, note_id: str | None, limit: int, max_chars: int | None
) -> None:
    """List the projects and the latest notes, or the notes of PROJECT."""
    result = session.memory.notes(
        project, type=note_type, note_id=note_id, limit=limit, max_chars=max_chars, **session.user_and_agent
    )
    if note_id:
        session.print_result(result, lambda _: format_note(result["notes"][0]))
    else:
        session.print_result(result, _format_list)


def _format_list(result: NotesResult) -> str:
    if not result["projects"]:
        return "There are no notes yet. Try `qcdoc-mem note PROJECT TITLE TEXT`."
    projects = ", ".join(f"{name} ({number:,})" for name, number in result["projects"].items())
    lines = [f"Projects: {projects}", ""]
    for note in result["notes"]:
        lines.append(bold(note["title"]))
        lines.append(f"  {shorten(one_line(note['content']), _PREVIEW_CHARS)}")
        lines.append(f"  {format_note_details(note)}")
    if not result["notes"]:
        lines.append("No note matches.")
    return "\n".join(lines)
