"""The subcommands for project notes and standing rules."""

import sys
from pathlib import Path

import click

from qcdoc_mem.cli import render
from qcdoc_mem.cli.options import refusing
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.console.terminal import style
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.notes import MAX_NOTE_CHARS
from qcdoc_mem.models.records import NOTE_TYPES
from qcdoc_mem.parsing.decoding import decode_text
from qcdoc_mem.results import NoteResult, NotesResult
from qcdoc_mem.text.words import one_line, shorten

_TYPE_HELP = f"One of: {', '.join(NOTE_TYPES)}, or your team's own."
_file_option = click.option("--file", metavar="FILE", help="Read the text from this file; - is standard input.")


@click.command()
@click.argument("project")
@click.argument("title")
@click.argument("text", required=False)
@_file_option
@click.option("--type", "kind", metavar="TYPE", help=f"{_TYPE_HELP}  [default: note]")
@click.option("--tag", "--tags", "tags", metavar="TAG", multiple=True, help="A tag, or several with commas.")
@click.option("--author", metavar="NAME", help="Who wrote it.")
@click.option("--replace", "--note-id", "note_id", metavar="ID", help="Put it in the place of this note.")
@with_session
def note(
    session: Session,
    project: str,
    title: str,
    text: str | None,
    file: str | None,
    kind: str | None,
    tags: tuple[str, ...],
    **rest: str | None,
) -> None:
    """Write a note in PROJECT. With no TEXT it is read from standard input."""
    content = _text(text, file or ("-" if text is None and not sys.stdin.isatty() else None))
    if content is None:
        raise click.UsageError("give the note's TEXT, or --file")
    given = ",".join(tags) or None
    saved = session.memory.note(project, title, content, type=kind, tags=given, **rest, **session.who)
    session.show(saved, lambda each: f"Saved as {each['id']}, in {each['project']}.")


@click.command()
@click.argument("project", required=False)
@click.option("--type", "kind", metavar="TYPE", help=_TYPE_HELP)
@click.option("--id", "--note-id", "note_id", metavar="ID", help="Print this note in full.")
@click.option("--limit", type=int, default=20, show_default=True, help="The most notes to list.")
@click.option("--max-chars", type=int, help="Cut each note to this length.")
@with_session
def notes(
    session: Session, project: str | None, kind: str | None, note_id: str | None, limit: int, max_chars: int | None
) -> None:
    """List the projects and the latest notes, or those of PROJECT."""
    found = session.memory.notes(project, type=kind, note_id=note_id, limit=limit, max_chars=max_chars, **session.who)
    session.show(found, (lambda result: _in_full(result["notes"][0])) if note_id else _listed)


@click.command("delete-note")
@click.argument("note_id")
@click.option("--erase", is_flag=True, help="Remove every version of it from history. This cannot be undone.")
@with_session
def delete_note(session: Session, note_id: str, erase: bool) -> None:
    """Delete one note. Without --erase it stays in history, and `undo` brings it back."""
    session.show(session.memory.delete_note(note_id, erase=erase, **session.who), render.deleted)


@click.command()
@click.argument("project")
@with_session
def handoff(session: Session, project: str) -> None:
    """Print the newest handoff of PROJECT, or nothing if it has none."""
    found = session.memory.notes(project, type="handoff", limit=1, max_chars=MAX_NOTE_CHARS * 5, **session.who)
    session.show(found, lambda result: "".join(map(_in_full, result["notes"])))
    if not found["notes"]:
        click.echo("This project has no handoff.", err=True)


@click.command()
@click.option("--set", "text", metavar="TEXT", help="Put this in their place.")
@click.option("--project", metavar="NAME", help="A project's rules, not the user's.")
@_file_option
@click.option("--clear", is_flag=True, help="Remove them.")
@refusing("agent", because="standing rules lead every agent's context")
@with_session
def rules(session: Session, text: str | None, project: str | None, file: str | None, clear: bool) -> None:
    """Print the standing rules (MEMORY.md) that lead every context, or set them."""
    if clear and (text or file):
        raise click.UsageError("give either new rules or --clear")
    content = "" if clear else _text(text, file)
    if not clear and content is not None and not content.strip():
        raise click.UsageError("the new rules are blank; to remove the old ones, use --clear")
    result = session.memory.rules(content, project=project, user_id=session.user)
    changed = f"Done. To take it back: qcdoc-mem undo {result['commit_id']}" if result["commit_id"] else "No change."
    session.show(result, lambda _: result["content"] if content is None else changed)


def _text(text: str | None, file: str | None) -> str | None:
    if text is not None and file:
        raise click.UsageError("give either TEXT or --file")
    if (source := "-" if text == "-" else file) is None:
        return text
    try:
        return decode_text(sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes())
    except OSError as error:
        raise InvalidRequestError(f"cannot read {source}: {error.strerror}") from None
    except InvalidRequestError as error:
        raise InvalidRequestError(f"{source}: {error}") from None


def _in_full(item: NoteResult) -> str:
    return f"{style('# ' + item['title'], bold=True)}\n{_details(item)}\n\n{item['content']}"


def _listed(result: NotesResult) -> str:
    if not result["projects"]:
        return "There are no notes yet. Try `qcdoc-mem note PROJECT TITLE TEXT`."
    projects = ", ".join(f"{name} ({number:,})" for name, number in result["projects"].items())
    items = (
        f"{style(item['title'], bold=True)}\n  {shorten(one_line(item['content']), 160)}\n  {_details(item)}"
        for item in result["notes"]
    )
    return "\n".join([f"Projects: {projects}", "", *(list(items) or ["No note matches."])])


def _details(item: NoteResult) -> str:
    details = [item["id"], item["project"], item["type"], render.local_time(item["updated_at"]), item["author"]]
    return style("  ".join([*filter(None, details), *(f"#{tag}" for tag in item["tags"])]), dim=True)
