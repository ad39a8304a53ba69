"""The `context` command."""

import click

from qcdoc_mem.cli.session import Session, with_session


@click.command()
@click.argument("query", required=False)
@click.option("--max-tokens", type=int, help="A hard limit on the size of the text.  [default: 2000]")
@click.option("--project", metavar="NAME", help="Add this project's rules, handoff, decisions and failures.")
@click.option("--as-of", metavar="DATE", help="Answer as on this date.")
@with_session
def context(
    session: Session, query: str | None, max_tokens: int | None, project: str | None, as_of: str | None
) -> None:
    """Print the memory that an agent would be given, with the facts relevant to QUERY first."""
    result = session.memory.context(
        query, max_tokens=max_tokens, project=project, as_of=as_of, **session.user_and_agent
    )
    session.print_result(result, lambda _: result["context"])
    if result["context"]:
        return
    if result["omitted"]:
        click.echo("Nothing fits in that budget.", err=True)
    else:
        click.echo(session.explain_empty_memory(), err=True)
