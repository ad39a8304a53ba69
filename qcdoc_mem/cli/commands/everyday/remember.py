"""The `remember` command."""

import click

from qcdoc_mem.cli.formatting import format_evictions
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.models.records import CATEGORIES
from qcdoc_mem.results import RememberResult


@click.command()
@click.argument("text")
@click.option(
    "--category", default="context", show_default=True, help=f"One of: {', '.join(CATEGORIES)}, or your team's own."
)
@click.option("--confidence", type=float, default=1.0, show_default=True, help="From 0 to 1.")
@click.option("--at", metavar="DATE", help="When it was said.  [default: now]")
@with_session
def remember(session: Session, text: str, category: str, confidence: float, at: str | None) -> None:
    """Save one fact, exactly as written."""
    result = session.memory.remember(text, category=category, confidence=confidence, at=at, **session.user_and_agent)
    session.print_result(result, _format_result)


def _format_result(result: RememberResult) -> str:
    if result["created"]:
        headline = f"Saved as {result['id']}."
    else:
        headline = f"Already remembered, as {result['id']}."
    return "\n".join([headline, *format_evictions(result["evicted"])])
