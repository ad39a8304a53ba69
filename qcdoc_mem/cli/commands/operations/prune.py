"""The `prune` command."""

import shlex
from collections.abc import Callable
from typing import Any

import click

from qcdoc_mem.cli.formatting import format_count
from qcdoc_mem.cli.options import defaults_to_all_users, refuse_options
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.results import PruneResult


def _days_option(*names: str, help_text: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(*names, type=float, metavar="DAYS", help=help_text)


@click.command()
@_days_option("--older-than", help_text="The age limit for history, audit and turns; with --project, for notes.")
@_days_option("--history", "--history-days", "history_days", help_text="The age limit for history and past facts.")
@_days_option("--audit", "--audit-days", "audit_days", help_text="The age limit for audit entries.")
@_days_option("--turns", "--turn-days", "turn_days", help_text="The age limit for kept turns.")
@_days_option("--notes", "--note-days", "note_days", help_text="The age limit for notes.")
@click.option("--project", metavar="NAME", help="Only this project's notes.")
@click.option("--whole-project", is_flag=True, help="Delete all of --project, including its rules and newest handoff.")
@click.option("--dry-run", is_flag=True, help="Only say what would be deleted.")
@refuse_options("agent", because="prune covers all of a user's agents")
@defaults_to_all_users
@with_session
def prune(session: Session, older_than: float | None, **options: Any) -> None:
    """Delete old history, past facts, audit entries, kept turns and notes.

    Deleting notes can be undone, but the rest is permanent. If no age limit is given, the note_retention_days setting
    is used.
    """
    # --older-than stands in for the age limits that were not given one by one.
    if options["project"]:
        limit_names = ["note_days"]
    else:
        limit_names = ["history_days", "audit_days", "turn_days"]
    for name in limit_names:
        if options[name] is None:
            options[name] = older_than
    session.print_result(session.memory.prune(**options, user_id=session.user), _format_result)


def _format_result(result: PruneResult) -> str:
    verb = "Would delete" if result["dry_run"] else "Deleted"
    commits = format_count(result["commits"], "history entry", "history entries")
    past_facts = format_count(result["past_facts"], "past fact")
    audit_entries = format_count(result["audit"], "audit entry", "audit entries")
    turns = format_count(result["turns"], "kept turn")
    notes = format_count(result["notes"], "note")
    lines = [f"{verb} {commits}, {past_facts}, {audit_entries}, {turns} and {notes}."]
    for user_id, commit_id in result["commit_ids"].items():
        lines.append(f"To bring the notes back: qcdoc-mem undo {commit_id} --user {shlex.quote(user_id)}")
    return "\n".join(lines)
