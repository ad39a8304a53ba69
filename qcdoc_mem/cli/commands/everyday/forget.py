"""The `forget` command."""

import click

from qcdoc_mem.cli.formatting import format_count
from qcdoc_mem.cli.session import Session, require_confirmation, with_session
from qcdoc_mem.console.terminal import style
from qcdoc_mem.results import ForgetResult


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")
@with_session
def forget(session: Session, yes: bool) -> None:
    """Permanently erase a user's memory, or with --agent only that agent's part of it."""
    user_id = session.user or session.memory.default_user_id
    if not yes and user_id is not None:
        target = f"the facts that the agent {session.agent!r} keeps" if session.agent else "everything"
        require_confirmation(f"Erase {target} about the user {user_id!r}? This cannot be undone.", "nothing was erased")
    result = session.memory.forget(**session.user_and_agent)
    session.print_result(result, _format_result)


def _format_result(result: ForgetResult) -> str:
    records = format_count(result["facts"], "fact")
    if result.get("notes"):
        records += f", {format_count(result['notes'], 'note')}"
    history = format_count(result["commits"], "history entry", "history entries")
    batches = format_count(result["cancelled"], "queued batch", "queued batches")
    lines = [f"Erased {records} and {history}, and cancelled {batches}."]
    for problem in result.get("problems", ()):
        lines.append(f"{style('Not erased:', fg='red')} {problem}")
    return "\n".join(lines)
