"""The `note` command."""

import sys

import click

from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.cli.text_input import STANDARD_INPUT, file_option, read_text_input
from qcdoc_mem.models.records import NOTE_TYPES


@click.command()
@click.argument("project")
@click.argument("title")
@click.argument("text", required=False)
@file_option
@click.option(
    "--type", "note_type", metavar="TYPE", help=f"One of: {', '.join(NOTE_TYPES)}, or your team's own.  [default: note]"
)
@click.option("--tag", "--tags", "tags", metavar="TAG", multiple=True, help="A tag, or several separated by commas.")
@click.option("--author", metavar="NAME", help="Who wrote it.")
@click.option("--replace", "--note-id", "note_id", metavar="ID", help="Replace the note that has this id.")
@with_session
def note(
    session: Session,
    project: str,
    title: str,
    text: str | None,
    file: str | None,
    note_type: str | None,
    tags: tuple[str, ...],
    author: str | None,
    note_id: str | None,
) -> None:
    """Write a note in PROJECT. Without TEXT, it is read from standard input."""
    file = file or None
    if text is None and file is None and not sys.stdin.isatty():
        file = STANDARD_INPUT
    content = read_text_input(text, file)
    if content is None:
        raise click.UsageError("give the note's TEXT, or --file")
    result = session.memory.note(
        project,
        title,
        content,
        type=note_type,
        tags=",".join(tags) or None,
        author=author,
        note_id=note_id,
        **session.user_and_agent,
    )
    session.print_result(result, lambda _: f"Saved as {result['id']}, in {result['project']}.")
