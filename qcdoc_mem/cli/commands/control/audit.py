"""The `audit` command."""

from typing import Any

import click

from qcdoc_mem.cli.formatting import format_local_time, format_table
from qcdoc_mem.cli.options import defaults_to_all_users
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.results import AuditResult


@click.command()
@click.option("--actor", "--caller", metavar="NAME", help="A token's or client's name, or sdk, cli, middleware...")
@click.option("--operation", metavar="NAME", help="context, search, get, notes, history or export.")
@click.option("--project", metavar="NAME", help="Only reads of this project.")
@click.option("--outcome", metavar="WORD", help="ok, empty, error or refused.")
@click.option("--query", metavar="TEXT", help="Only queries that contain this text.")
@click.option("--since", metavar="DATE", help="Only reads on or after this date.")
@click.option("--until", metavar="DATE", help="Only reads on or before this date.")
@click.option("--limit", type=int, default=50, show_default=True, help="The maximum number of entries to show.")
@defaults_to_all_users
@with_session
def audit(session: Session, **filters: Any) -> None:
    """Show who read memory, latest first."""
    session.print_result(session.memory.audit(**filters, **session.user_and_agent), _format_entries)


def _format_entries(result: AuditResult) -> str:
    if not result["entries"]:
        return "No reads match."
    rows = []
    for entry in result["entries"]:
        row = [
            format_local_time(entry["at"]),
            entry["user_id"],
            entry["actor"],
            entry["operation"],
            entry["project"] or "",
            entry["outcome"],
            entry["query"] or "",
        ]
        rows.append(row)
    return format_table(["Time", "User", "Caller", "Operation", "Project", "Outcome", "Query"], rows)
