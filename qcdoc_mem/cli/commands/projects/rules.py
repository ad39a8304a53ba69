"""The `rules` command."""

import click

from qcdoc_mem.cli.options import refuse_options
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.cli.text_input import file_option, read_text_input
from qcdoc_mem.results import RulesResult


@click.command()
@click.option("--set", "text", metavar="TEXT", help="Replace the rules with this text.")
@click.option("--project", metavar="NAME", help="Use this project's rules instead of the user's.")
@file_option
@click.option("--clear", is_flag=True, help="Remove the rules.")
@refuse_options("agent", because="standing rules are part of every agent's context")
@with_session
def rules(session: Session, text: str | None, project: str | None, file: str | None, clear: bool) -> None:
    """Print or set the standing rules (MEMORY.md), which come first in every context."""
    new_rules = _read_new_rules(text, file, clear=clear)
    result = session.memory.rules(new_rules, project=project, user_id=session.user)
    if new_rules is None:
        session.print_result(result, lambda _: result["content"])
    else:
        session.print_result(result, _format_change)


def _read_new_rules(text: str | None, file: str | None, *, clear: bool) -> str | None:
    """Return the rules to store, or None if the rules should only be printed."""
    if clear:
        if text or file:
            raise click.UsageError("give either new rules or --clear")
        return ""
    new_rules = read_text_input(text, file)
    if new_rules is not None and not new_rules.strip():
        raise click.UsageError("the new rules are blank; to remove the old ones, use --clear")
    return new_rules


def _format_change(result: RulesResult) -> str:
    if not result["commit_id"]:
        return "No change."
    return f"Done. To undo it: qcdoc-mem undo {result['commit_id']}"
