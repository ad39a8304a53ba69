"""The `reindex` command."""

import click

from qcdoc_mem.cli.formatting import format_count
from qcdoc_mem.cli.options import defaults_to_all_users
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.results import ReindexResult


@click.command()
@defaults_to_all_users
@with_session
def reindex(session: Session) -> None:
    """Rebuild the search indexes and any vectors."""
    session.print_result(session.memory.reindex(user_id=session.user), _format_result)


def _format_result(result: ReindexResult) -> str:
    text = f"Indexed {format_count(result['records'], 'record')} of {format_count(result['users'], 'user')}"
    if result["embedded"]:
        text += f", and embedded {result['embedded']:,}"
    return f"{text}."
