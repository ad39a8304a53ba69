"""The `export` command."""

import sys

import click

from qcdoc_mem.cli.formatting import format_count
from qcdoc_mem.cli.options import defaults_to_all_users
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.console.terminal import without_filter_unless_terminal
from qcdoc_mem.results import ExportResult


@click.command()
@click.option("--output", "-o", metavar="FILE", help="Where to write.  [default: standard output]")
@click.option(
    "--format",
    "file_format",
    metavar="FORMAT",
    help="json, jsonl or markdown.  [default: from the file's suffix, or json]",
)
@defaults_to_all_users
@with_session
def export(session: Session, output: str | None, file_format: str | None) -> None:
    """Write out memory and its history. `import` reads it back."""
    if output is None or output == "-":
        stream = without_filter_unless_terminal(sys.stdout)
        result = session.memory.export(stream, format=file_format, **session.user_and_agent)
    else:
        result = session.memory.export(output, format=file_format, **session.user_and_agent)
        session.print_result(result, _format_result)
    for problem in result["problems"]:
        click.echo(f"Warning: {problem}", err=True)


def _format_result(result: ExportResult) -> str:
    return f"Exported {format_count(result['facts'], 'fact')} and {format_count(result['notes'], 'note')}."
