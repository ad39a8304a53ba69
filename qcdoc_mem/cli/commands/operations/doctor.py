"""The `doctor` command."""

import click

from qcdoc_mem.cli.formatting import format_count
from qcdoc_mem.cli.options import defaults_to_all_users
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.console.terminal import style
from qcdoc_mem.errors import BackendError
from qcdoc_mem.results import Check, DoctorResult

_VERDICT_COLOURS = {"ok": "green", "fixed": "yellow", "problem": "red"}
_VERDICT_WIDTH = 8
_NAME_WIDTH = 12
_REMEDY_INDENT = " " * (_VERDICT_WIDTH + 1 + _NAME_WIDTH + 1)


@click.command()
@click.option("--fix", is_flag=True, help="Also fix permissions and indexes.")
@defaults_to_all_users
@with_session
def doctor(session: Session, fix: bool) -> None:
    """Check the settings, the model and every file, and say how to fix what is wrong."""
    result = session.memory.doctor(fix=fix, user_id=session.user)
    session.print_result(result, _format_checks)
    if not result["ok"]:
        problems = [check for check in result["checks"] if _verdict(check) == "problem"]
        raise BackendError(f"found {format_count(len(problems), 'problem')}")


def _verdict(check: Check) -> str:
    if check["ok"]:
        return "ok"
    if check["fixed"]:
        return "fixed"
    return "problem"


def _format_checks(result: DoctorResult) -> str:
    lines = []
    for check in result["checks"]:
        verdict = _verdict(check)
        label = style(verdict.ljust(_VERDICT_WIDTH), fg=_VERDICT_COLOURS[verdict])
        lines.append(f"{label} {check['name'].ljust(_NAME_WIDTH)} {check['detail']}")
        if verdict == "problem":
            lines.append(f"{_REMEDY_INDENT}Remedy: {check['remedy']}")
    return "\n".join(lines)
