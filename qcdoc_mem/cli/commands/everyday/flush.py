"""The `flush` command."""

import click

from qcdoc_mem.cli.flushing import flush_with_progress, raise_if_unfinished
from qcdoc_mem.cli.formatting import format_count
from qcdoc_mem.cli.options import defaults_to_all_users
from qcdoc_mem.cli.receipts import format_receipts
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.results import DiscardResult, FlushResult


@click.command()
@click.option("--timeout", "timeout_seconds", type=float, metavar="SECONDS", help="Stop waiting after this long.")
@click.option("--discard", is_flag=True, help="Drop the batches that were parked after failing, and extract nothing.")
@defaults_to_all_users
@with_session
def flush(session: Session, timeout_seconds: float | None, discard: bool) -> None:
    """Extract the queued conversations, and retry those that failed."""
    if discard:
        if session.agent:
            raise click.UsageError("leave --agent out: --discard covers all of a user's agents")
        session.print_result(session.memory.discard_parked(user_id=session.user), _format_discarded)
        return
    result = flush_with_progress(session, session.user, timeout_seconds=timeout_seconds)
    session.print_result(result, _format_flushed)
    raise_if_unfinished(result)


def _format_discarded(result: DiscardResult) -> str:
    return f"Dropped {format_count(result['discarded'], 'parked batch', 'parked batches')}."


def _format_flushed(result: FlushResult) -> str:
    if result["ok"] and not result["receipts"]:
        return "Nothing was queued."
    return format_receipts(result["receipts"])
