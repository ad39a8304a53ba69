"""The `show` command."""

import click

from qcdoc_mem.cli.formatting import bold, format_count, format_fact
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.results import GetResult
from qcdoc_mem.service import backend_of


@click.command()
@click.option("--limit", type=int, help="The maximum number of facts to show.  [default: all]")
@click.option("--offset", type=int, default=0, help="The number of facts to skip.")
@click.option("--subject", metavar="NAME", help="Only facts about this person or thing.")
@click.option("--include-past", is_flag=True, help="Also the facts that are no longer true.")
@with_session
def show(session: Session, limit: int | None, offset: int, subject: str | None, include_past: bool) -> None:
    """List the summaries, the facts and the assistant's answers, newest first."""
    result = session.memory.get(
        limit=limit, offset=offset, subject=subject, include_past=include_past, **session.user_and_agent
    )
    if subject:
        session.print_result(result, _format_facts)
    else:
        session.print_result(result, lambda _: _format_memory(result) or _explain_empty_list(session))


def _format_memory(result: GetResult) -> str:
    """Return the summaries, the facts and the answers, or an empty string if there are none of these."""
    blocks = []
    summary_lines = [f"{bold(section)}: {text}" for section, text in result["summaries"].items() if text]
    if summary_lines:
        blocks.append("\n".join(summary_lines))
    if result["total"]:
        blocks.append(_format_facts(result))
    if answers := result.get("answers"):
        blocks.append("\n".join([bold("The assistant said"), *map(format_fact, answers)]))
    return "\n\n".join(blocks)


def _explain_empty_list(session: Session) -> str:
    if backend_of(session.memory).store is not None:
        if past_count := session.memory.get(limit=0, include_past=True, **session.user_and_agent)["total"]:
            return f"There are no current facts. --include-past lists {format_count(past_count, 'past fact')}."
    return session.explain_empty_memory()


def _format_facts(result: GetResult) -> str:
    heading = format_count(result["total"], "fact")
    if len(result["facts"]) != result["total"]:
        heading = f"{len(result['facts'])} of {heading}"
    lines = [bold(heading)]
    for fact in result["facts"]:
        lines.append(format_fact(fact, result["facts"]))
    return "\n".join(lines)
