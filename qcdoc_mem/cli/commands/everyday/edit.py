"""The `edit` command."""

from typing import Any

import click

from qcdoc_mem.cli.formatting import format_fact
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.models.records import CATEGORIES


@click.command()
@click.argument("fact_id")
@click.argument("text", required=False)
@click.option("--category", help=f"One of: {', '.join(CATEGORIES)}, or your team's own.")
@click.option("--confidence", type=float, help="From 0 to 1.")
@click.option("--subject", metavar="NAME", help="Who or what it is about, or '' for the user.")
@click.option(
    "--valid-from", metavar="DATE", help="When it began or happens: 2026, 2026-03 or 2026-03-14. '' clears it."
)
@click.option("--valid-until", metavar="DATE", help="When it ends. '' clears it, and makes a past fact current again.")
@with_session
def edit(session: Session, fact_id: str, text: str | None, **changes: Any) -> None:
    """Change a fact's text, category, confidence, subject or dates."""
    fact = session.memory.update_fact(fact_id, content=text, **changes, **session.user_and_agent)
    session.print_result(fact, format_fact)
