"""The `search` command."""

from datetime import date, datetime
from functools import partial
from typing import Any, cast

import click

from qcdoc_mem.cli.formatting import bold, format_date, format_details, format_fact
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.results import FactResult, SearchHit, SearchResult
from qcdoc_mem.results.wording import describe_dates, describe_dispute, find_day_held
from qcdoc_mem.service.arguments import parse_as_of
from qcdoc_mem.text.words import one_line


@click.command()
@click.argument("query")
@click.option("--limit", type=int, default=10, show_default=True, help="The maximum number of results.")
@click.option("--category", help="Only facts of this category.")
@click.option(
    "--kind", "--kinds", "kinds", metavar="KIND", multiple=True, help="Only this kind: fact, answer, turn or note."
)
@click.option("--project", metavar="NAME", help="Only notes of this project.")
@click.option("--type", metavar="TYPE", help="Only notes of this type.")
@click.option("--mode", metavar="MODE", help="keyword, vector or hybrid.  [default: hybrid]")
@click.option("--since", metavar="DATE", help="Only what was said on or after this date.")
@click.option("--until", metavar="DATE", help="Only what was said on or before this date.")
@click.option("--subject", metavar="NAME", help="Only facts about this person or thing.")
@click.option("--include-past", is_flag=True, help="Also the facts that are no longer true.")
@click.option("--as-of", metavar="DATE", help="Answer as on this date.")
@with_session
def search(session: Session, query: str, kinds: tuple[str, ...], **options: Any) -> None:
    """Find facts, answers, kept turns and notes."""
    result = session.memory.search(query, kinds=" ".join(kinds), **options, **session.user_and_agent)
    as_of = parse_as_of(options["as_of"])
    session.print_result(result, partial(_format_hits, as_of=as_of, include_past=options["include_past"]))


def _format_hits(result: SearchResult, *, as_of: date | datetime | None, include_past: bool) -> str:
    if not result["results"]:
        return "Nothing matches."
    blocks = []
    for hit in result["results"]:
        if hit["kind"] == "turn":
            blocks.append(_format_turn_hit(hit))
        elif hit["kind"] == "note":
            blocks.append(_format_note_hit(hit))
        elif hit["kind"] == "answer":
            blocks.append(f"{bold('The assistant said')}: {format_fact(cast(FactResult, hit))}")
        else:
            held_on = find_day_held(hit, as_of, include_past=include_past)
            blocks.append(format_fact(cast(FactResult, hit), result["results"], held_on))
    return "\n".join(blocks)


def _format_turn_hit(hit: SearchHit) -> str:
    speaker = hit.get("speaker") or hit.get("role")
    text = one_line(f"{speaker}: {hit['content']}")
    for remark in filter(None, (describe_dates(hit), describe_dispute(hit))):
        text += f" ({remark})"
    details = ["turn", hit["thread_id"], hit["message_id"], format_date(hit["created_at"])]
    return f"{text}\n{format_details(one_line(detail) for detail in details if detail)}"


def _format_note_hit(hit: SearchHit) -> str:
    location = " > ".join(part for part in (hit.get("title"), hit.get("heading")) if part)
    details = [hit["id"], hit.get("project"), hit.get("type"), format_date(hit.get("updated_at", ""))]
    return f"{bold(location)}: {hit['content']}\n{format_details(details)}"
