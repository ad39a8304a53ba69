"""The `edit` command."""

import click

from qcdoc_mem.cli.formatting import format_fact
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.models.records import CATEGORIES


@click.command()
@click.argument("fact_id")
@click.argument("text", required=False)
@click.option("--category", help=f"One of: {', '.join(CATEGORIES)}, or your team's own.")
@click.option("--confidence", type=float, help="From 0 to 1.")
@with_session
def edit(session: Session, fact_id: str, text: str | None, category: str | None, confidence: float | None) -> None:
    """Change a fact's text, category or confidence."""
    fact = session.memory.update_fact(
        fact_id, content=text, category=category, confidence=confidence, **session.user_and_agent
    )
    session.print_result(fact, format_fact)
