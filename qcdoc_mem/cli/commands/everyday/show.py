"""The `show` command."""

import click

from qcdoc_mem.cli.formatting import bold, format_count, format_fact
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.results import GetResult


@click.command()
@click.option("--limit", type=int, help="The maximum number of facts to show.  [default: all]")
@click.option("--offset", type=int, default=0, help="The number of facts to skip.")
@with_session
def show(session: Session, limit: int | None, offset: int) -> None:
    """List the summaries and the facts, newest first."""
    result = session.memory.get(limit=limit, offset=offset, **session.user_and_agent)
    session.print_result(result, lambda _: _format_memory(result) or session.explain_empty_memory())


def _format_memory(result: GetResult) -> str:
    """Return the summaries and then the facts, or an empty string if there are neither."""
    blocks = []
    summary_lines = [f"{bold(section)}: {text}" for section, text in result["summaries"].items() if text]
    if summary_lines:
        blocks.append("\n".join(summary_lines))
    if result["total"]:
        blocks.append(_format_facts(result))
    return "\n\n".join(blocks)


def _format_facts(result: GetResult) -> str:
    heading = format_count(result["total"], "fact")
    if len(result["facts"]) != result["total"]:
        heading = f"{len(result['facts'])} of {heading}"
    lines = [bold(heading)]
    for fact in result["facts"]:
        lines.append(format_fact(fact))
    return "\n".join(lines)
