"""The `undo` command."""

import click

from qcdoc_mem.cli.formatting import format_count
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.console.terminal import style
from qcdoc_mem.results import UndoResult
from qcdoc_mem.text.words import one_line


@click.command()
@click.argument("commit_id", required=False)
@click.option("--thread", "--thread-id", "thread_id", metavar="ID", help="Undo every change made by this conversation.")
@with_session
def undo(session: Session, commit_id: str | None, thread_id: str | None) -> None:
    """Undo a commit from `history`, or a whole conversation. An undo can itself be undone."""
    if bool(commit_id) == bool(thread_id):
        raise click.UsageError("give either a COMMIT_ID or --thread ID; `qcdoc-mem history` lists both")
    result = session.memory.undo(commit_id, thread_id=thread_id, **session.user_and_agent)
    session.print_result(result, _format_result)


def _format_result(result: UndoResult) -> str:
    headline = f"Undone, as {result['commit_id']}." if result["commit_id"] else "Nothing was changed."
    if result["cancelled"]:
        headline += f" Dropped {format_count(result['cancelled'], 'queued batch', 'queued batches')}."
    lines = [headline]
    for conflict in result["conflicts"]:
        description = f"{one_line(conflict['content'])} ({conflict['id']}): {conflict['reason']}".lstrip()
        lines.append(f"{style('Conflict:', fg='yellow')} {description}")
    return "\n".join(lines)
