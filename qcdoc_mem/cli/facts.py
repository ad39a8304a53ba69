"""The everyday subcommands, which are one call each."""

from typing import Any

import click

from qcdoc_mem.cli import render
from qcdoc_mem.cli.options import for_everyone
from qcdoc_mem.cli.session import Session, confirm, require_finished, with_session
from qcdoc_mem.models.records import CATEGORIES

_CATEGORY_HELP = f"One of: {', '.join(CATEGORIES)}, or your team's own."


@click.command()
@click.argument("query", required=False)
@click.option("--max-tokens", type=int, help="A hard ceiling on the size of the text.  [default: 2000]")
@click.option("--project", metavar="NAME", help="Add this project's rules, handoff, decisions and failures.")
@with_session
def context(session: Session, query: str | None, max_tokens: int | None, project: str | None) -> None:
    """Print what an agent would be told, with the facts relevant to QUERY first."""
    result = session.memory.context(query, max_tokens=max_tokens, project=project, **session.who)
    session.show(result, lambda packed: packed["context"])
    if not result["context"]:
        click.echo("Nothing fits in that budget." if result["omitted"] else session.nothing_here(), err=True)


@click.command()
@click.argument("query")
@click.option("--limit", type=int, default=10, show_default=True, help="The most results to show.")
@click.option("--category", help="Only facts of this category.")
@click.option("--kind", "--kinds", "kinds", metavar="KIND", multiple=True, help="Only fact, turn or note.")
@click.option("--project", metavar="NAME", help="Only notes of this project.")
@click.option("--type", metavar="TYPE", help="Only notes of this type.")
@click.option("--mode", metavar="MODE", help="keyword, vector or hybrid.  [default: hybrid]")
@click.option("--since", metavar="DATE", help="Only what was said from then on.")
@click.option("--until", metavar="DATE", help="Only what was said up to then, that day included.")
@with_session
def search(session: Session, query: str, kinds: tuple[str, ...], **options: Any) -> None:
    """Find facts, kept turns and notes."""
    session.show(session.memory.search(query, kinds=" ".join(kinds), **options, **session.who), render.hits)


@click.command()
@click.argument("text")
@click.option("--category", default="context", show_default=True, help=_CATEGORY_HELP)
@click.option("--confidence", type=float, default=1.0, show_default=True, help="From 0 to 1.")
@click.option("--at", metavar="DATE", help="When it was said.  [default: now]")
@with_session
def remember(session: Session, text: str, category: str, confidence: float, at: str | None) -> None:
    """Save one fact as it is."""
    session.show(
        session.memory.remember(text, category=category, confidence=confidence, at=at, **session.who), render.saved
    )


@click.command()
@click.option("--limit", type=int, help="The most facts to show.  [default: all]")
@click.option("--offset", type=int, default=0, help="Facts to skip.")
@with_session
def show(session: Session, limit: int | None, offset: int) -> None:
    """List the summaries and the facts, the newest first."""
    held = session.memory.get(limit=limit, offset=offset, **session.who)
    session.show(held, lambda _: render.memory(held) or session.nothing_here())


@click.command()
@click.argument("fact_id")
@click.argument("text", required=False)
@click.option("--category", help=_CATEGORY_HELP)
@click.option("--confidence", type=float, help="From 0 to 1.")
@with_session
def edit(session: Session, fact_id: str, text: str | None, category: str | None, confidence: float | None) -> None:
    """Change a fact's text, category or confidence."""
    fact = session.memory.update_fact(fact_id, content=text, category=category, confidence=confidence, **session.who)
    session.show(fact, render.fact)


@click.command()
@click.argument("fact_id")
@click.option("--erase", is_flag=True, help="Remove every trace of it, history included. This cannot be undone.")
@with_session
def delete(session: Session, fact_id: str, erase: bool) -> None:
    """Delete one fact. Without --erase it stays in history, and `undo` brings it back."""
    session.show(session.memory.delete_fact(fact_id, erase=erase, **session.who), render.deleted)


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@with_session
def forget(session: Session, yes: bool) -> None:
    """Erase a user for good; with --agent, only that agent's share."""
    user = session.user or session.memory.default_user_id
    if not yes and user is not None:
        what = f"the facts that the agent {session.agent!r} keeps" if session.agent else "everything"
        confirm(f"Erase {what} about the user {user!r}? This cannot be undone.", "nothing was erased")
    session.show(session.memory.forget(**session.who), render.erased)


@click.command()
@click.option("--timeout", "timeout_seconds", type=float, metavar="SECONDS", help="Stop waiting after this long.")
@click.option("--discard", is_flag=True, help="Drop the parked work, which kept failing, and extract nothing.")
@for_everyone
@with_session
def flush(session: Session, timeout_seconds: float | None, discard: bool) -> None:
    """Extract what is queued or has failed."""
    if discard and session.agent:
        raise click.UsageError("leave --agent out: --discard covers all of a user's agents")
    if discard:
        dropped = session.memory.discard_parked(user_id=session.user)
        session.show(
            dropped, lambda _: f"Dropped {render.count(dropped['discarded'], 'parked batch', 'parked batches')}."
        )
        return
    result = session.flush(session.user, timeout_seconds)
    session.show(result, render.flushed)
    require_finished(result)


@click.command()
@for_everyone
@with_session
def status(session: Session) -> None:
    """Show how memory is set up, and what needs attention."""
    session.show(session.memory.status(**session.who), render.status)
