"""The `remember` command."""

from typing import Any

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
@click.option("--subject", metavar="NAME", help="Who or what it is about.  [default: the user]")
@click.option("--valid-from", metavar="DATE", help="When it began or happens: 2026, 2026-03 or 2026-03-14.")
@click.option("--valid-until", metavar="DATE", help="When it ends, in the same form.")
@with_session
def remember(session: Session, text: str, **options: Any) -> None:
    """Save one fact, exactly as written."""
    result = session.memory.remember(text, **options, **session.user_and_agent)
    session.print_result(result, _format_result)


def _format_result(result: RememberResult) -> str:
    if result["created"]:
        headline = f"Saved as {result['id']}."
    elif result["commit_id"]:
        headline = f"Updated {result['id']}, which already said this."
    else:
        headline = f"Already remembered, as {result['id']}."
    return "\n".join([headline, *format_evictions(result["evicted"])])
