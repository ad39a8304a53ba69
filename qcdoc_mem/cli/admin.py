"""The operator's subcommands."""

import shlex
import sys
from typing import Any

import click

from qcdoc_mem.cli.options import for_everyone, refusing
from qcdoc_mem.cli.render import count, local_time, table
from qcdoc_mem.cli.session import Session, confirm, with_session
from qcdoc_mem.console.terminal import exact_unless_terminal, style
from qcdoc_mem.errors import BackendError
from qcdoc_mem.results import DoctorResult, ImportResult, NewToken, PruneResult, RestoreResult, TokensResult
from qcdoc_mem.text.words import one_line, shorten

_NOUNS = {
    "facts": ("fact", ""),
    "notes": ("note", ""),
    "rules": ("file of standing rules", "files of standing rules"),
    "summaries": ("summary", "summaries"),
    "turns": ("kept turn", ""),
    "review": ("item for review", "items for review"),
    "commits": ("history entry", "history entries"),
}
_SOURCES = {
    "export": "an export",
    "data_directory": "a data directory",
    "deerflow": "a DeerFlow file",
    "mem0": "a mem0 dump",
    "notes": "a folder of notes",
}


@click.command()
@click.option("--output", "-o", metavar="FILE", required=True, help="The tar.gz to write.")
@refusing("user", "agent", because="backup covers every user; for one, use `qcdoc-mem export --user ID`")
@with_session
def backup(session: Session, output: str) -> None:
    """Back up every user. Writers may go on meanwhile."""
    session.show(
        session.memory.backup(output),
        lambda done: f"Backed up {count(done['users'], 'user')} in {count(done['files'], 'file')} to {done['path']}.",
    )


@click.command()
@click.argument("file")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@refusing("user", "agent", because="restore covers every user; for one, use `qcdoc-mem import --user ID`")
@with_session
def restore(session: Session, file: str, yes: bool) -> None:
    """Check a backup, then put it in the place of all the data, which is kept in a folder beside it."""
    if not yes:
        confirm("Replace every user's memory with the backup?", "nothing was restored")
    session.show(session.memory.restore(file), _restored)


@click.command()
@click.option("--output", "-o", metavar="FILE", help="Where to write.  [default: standard output]")
@click.option("--format", "form", metavar="FORMAT", help="json, jsonl or markdown.  [default: by suffix, else json]")
@for_everyone
@with_session
def export(session: Session, output: str | None, form: str | None) -> None:
    """Write memory and its history. `import` reads it back."""
    to_file = output not in (None, "-")
    result = session.memory.export(
        str(output) if to_file else exact_unless_terminal(sys.stdout), format=form, **session.who
    )
    if to_file:
        session.show(
            result, lambda done: f"Exported {count(done['facts'], 'fact')} and {count(done['notes'], 'note')}."
        )
    for problem in result["problems"]:
        click.echo(f"Warning: {problem}", err=True)


@click.command("import")
@click.argument("path")
@refusing("agent", because="import covers all of a user's agents")
@with_session
def import_(session: Session, path: str) -> None:
    """Add an export, a DeerFlow folder or file, a mem0 dump, or a folder of Markdown notes.

    --user picks one of its users, or renames its only one.
    """
    session.show(session.memory.import_memory(path, user_id=session.user), _imported)


@click.command()
@click.option(
    "--older-than", type=float, metavar="DAYS", help="The age for history, audit and turns; with --project, for notes."
)
@click.option("--history", "--history-days", "history_days", type=float, metavar="DAYS", help="The age for history.")
@click.option("--audit", "--audit-days", "audit_days", type=float, metavar="DAYS", help="The age for the audit.")
@click.option("--turns", "--turn-days", "turn_days", type=float, metavar="DAYS", help="The age for kept turns.")
@click.option("--notes", "--note-days", "note_days", type=float, metavar="DAYS", help="The age for notes.")
@click.option("--project", metavar="NAME", help="Only this project's notes.")
@click.option("--whole-project", is_flag=True, help="All of --project, with its rules and its newest handoff.")
@click.option("--dry-run", is_flag=True, help="Only say what would be deleted.")
@refusing("agent", because="prune covers all of a user's agents")
@for_everyone
@with_session
def prune(session: Session, older_than: float | None, **options: Any) -> None:
    """Delete old history, audit entries and kept turns for good, and retire old notes.

    Retiring notes can be undone. With no age, it follows the note_retention_days setting.
    """
    for name in ("note_days",) if options["project"] else ("history_days", "audit_days", "turn_days"):
        options[name] = older_than if options[name] is None else options[name]
    session.show(session.memory.prune(**options, user_id=session.user), _pruned)


@click.command()
@for_everyone
@with_session
def reindex(session: Session) -> None:
    """Build the search indexes and any vectors again."""
    session.show(
        session.memory.reindex(user_id=session.user),
        lambda done: (
            f"Indexed {count(done['records'], 'record')} of {count(done['users'], 'user')}"
            + (f", and embedded {done['embedded']:,}." if done["embedded"] else ".")
        ),
    )


@click.command()
@click.option("--fix", is_flag=True, help="Also mend permissions and indexes.")
@for_everyone
@with_session
def doctor(session: Session, fix: bool) -> None:
    """Check the settings, the model and every file, and say how to mend what is wrong."""
    session.show(result := session.memory.doctor(fix=fix, user_id=session.user), _examined)
    if not result["ok"]:
        left = sum(not (each["ok"] or each["fixed"]) for each in result["checks"])
        raise BackendError(f"found {count(left, 'problem')}")


@click.group()
def token() -> None:
    """Create, list and revoke the tokens of an HTTP server. Once there has been one, it always needs one."""


@token.command()
@click.option("--all-users", is_flag=True, help="Reach every user, not only --user.")
@click.option("--read-only", is_flag=True, help="Refuse every write.")
@click.option("--name", help="What history and the audit call it.  [default: its id]")
@refusing("agent", because="a token covers all of a user's agents")
@with_session
def create(session: Session, **options: Any) -> None:
    """Make a token for --user, or for --all-users."""
    session.show(session.memory.create_token(user_id=session.user, **options), _created)


@token.command("list")
@for_everyone
@with_session
def list_(session: Session) -> None:
    """List the tokens, or those of --user."""
    tokens = [each for each in session.memory.list_tokens()["tokens"] if session.user in (None, each["user_id"])]
    session.show(TokensResult(tokens=tokens), _tokens)


@token.command()
@click.argument("token_id")
@refusing("user", "agent", because="a token is chosen by its id or name alone")
@with_session
def revoke(session: Session, token_id: str) -> None:
    """End a token, given its id or name."""
    session.show(session.memory.revoke_token(token_id), lambda gone: f"Revoked {gone['name']}.")


def _restored(result: RestoreResult) -> str:
    kept = f"\nWhat it replaced is in {result['replaced']}. Delete that folder once you are sure."
    return f"Restored {count(result['users'], 'user')}." + (kept if result["replaced"] else "")


def _imported(result: ImportResult) -> str:
    added = ", ".join(count(number, *_NOUNS[kind]) for kind, number in result["added"].items() if number)
    users = count(len(result["users"]), "user")
    names, source = shorten(one_line(", ".join(result["users"])), 200), _SOURCES[result["kind"]]
    lines = [f"Imported {added} for {users} ({names}), from {source}." if added else "Nothing new was imported."]
    lines += [f"Already here: {count(result['present'], 'record')}."] if result["present"] else []
    return "\n".join(
        lines + [f"Skipped {each['id']} of {each['user_id']}: {each['reason']}." for each in result["skipped"]]
    )


def _pruned(result: PruneResult) -> str:
    commits, turns = count(result["commits"], *_NOUNS["commits"]), count(result["turns"], *_NOUNS["turns"])
    reads = count(result["audit"], "audit entry", "audit entries")
    verb = "Would delete" if result["dry_run"] else "Deleted"
    lines = [f"{verb} {commits}, {reads}, {turns} and {count(result['notes'], 'note')}."]
    undo = "To bring the notes back: qcdoc-mem undo {} --user {}"
    return "\n".join(lines + [undo.format(key, shlex.quote(user)) for user, key in result["commit_ids"].items()])


def _examined(result: DoctorResult) -> str:
    lines = []
    for each in result["checks"]:
        word, colour = ("ok", "green") if each["ok"] else ("fixed", "yellow") if each["fixed"] else ("problem", "red")
        lines.append(f"{style(f'{word:<8}', fg=colour)} {each['name']:<12} {each['detail']}")
        lines += [f"{'':<21} Remedy: {each['remedy']}"] if word == "problem" else []
    return "\n".join(lines)


def _created(result: NewToken) -> str:
    click.echo(f"Created {result['name']}. Only a hash is kept, so copy it now:", err=True)
    return result["token"]


def _tokens(result: TokensResult) -> str:
    rows = [
        [
            each["id"],
            each["name"],
            each["user_id"] or "(all)",
            "read" if each["read_only"] else "read, write",
            local_time(each["created_at"]),
        ]
        for each in result["tokens"]
    ]
    return table(["Id", "Name", "User", "May", "Created"], rows) if rows else "There are no tokens."
