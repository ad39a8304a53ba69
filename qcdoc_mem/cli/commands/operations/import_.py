"""The `import` command."""

import click

from qcdoc_mem.cli.formatting import format_count
from qcdoc_mem.cli.options import refuse_options
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.results import ImportResult
from qcdoc_mem.text.words import one_line, shorten

_RECORD_NOUNS = {
    "facts": ("fact", "facts"),
    "notes": ("note", "notes"),
    "rules": ("file of standing rules", "files of standing rules"),
    "summaries": ("summary", "summaries"),
    "turns": ("kept turn", "kept turns"),
    "review": ("item for review", "items for review"),
    "commits": ("history entry", "history entries"),
}
"""The singular and the plural for each kind of record."""
_SOURCE_LABELS = {
    "export": "an export",
    "data_directory": "a data directory",
    "deerflow": "a DeerFlow file",
    "mem0": "a mem0 dump",
    "notes": "a folder of notes",
}
_MAX_USER_LIST_CHARS = 200


@click.command("import")
@click.argument("path")
@refuse_options("agent", because="import covers all of a user's agents")
@with_session
def import_(session: Session, path: str) -> None:
    """Import an export, a DeerFlow folder or file, a mem0 dump, or a folder of Markdown notes.

    --user picks one of the users in it. If it has only one user, --user renames that user.
    """
    session.print_result(session.memory.import_memory(path, user_id=session.user), _format_result)


def _format_result(result: ImportResult) -> str:
    lines = [_format_headline(result)]
    if result["present"]:
        lines.append(f"Already here: {format_count(result['present'], 'record')}.")
    for record in result["skipped"]:
        lines.append(f"Skipped {record['id']} of {record['user_id']}: {record['reason']}.")
    return "\n".join(lines)


def _format_headline(result: ImportResult) -> str:
    added_counts = []
    for kind, number in result["added"].items():
        if number:
            singular, plural = _RECORD_NOUNS[kind]
            added_counts.append(format_count(number, singular, plural))
    if not added_counts:
        return "Nothing new was imported."
    users = format_count(len(result["users"]), "user")
    user_names = shorten(one_line(", ".join(result["users"])), _MAX_USER_LIST_CHARS)
    return f"Imported {', '.join(added_counts)} for {users} ({user_names}), from {_SOURCE_LABELS[result['kind']]}."
