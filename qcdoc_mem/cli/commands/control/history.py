"""The `history` command."""

from collections.abc import Mapping
from typing import Any

import click

from qcdoc_mem.cli.formatting import ACTION_LABELS, bold, dim, format_action_label, format_date, format_local_time
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.models.records import ANSWER_CATEGORY
from qcdoc_mem.results import Change, CommitResult, HistoryResult
from qcdoc_mem.text.words import one_line, shorten

_DETAIL_INDENT = " " * 12
_MAX_NOTE_CHARS = 100
_LABELS = {**ACTION_LABELS, "dispute": "disputed", "refine": "refined"}
_COMPARED_FIELDS = ("category", "confidence", "subject", "valid_from", "valid_until")


@click.command()
@click.argument("record_id", required=False)
@click.option("--thread", "--thread-id", "thread_id", metavar="ID", help="Only the changes made by this conversation.")
@click.option("--limit", type=int, default=20, show_default=True, help="The maximum number of commits to show.")
@with_session
def history(session: Session, record_id: str | None, thread_id: str | None, limit: int) -> None:
    """Show the latest changes, or why the fact RECORD_ID exists and what it replaced."""
    result = session.memory.history(record_id, thread_id=thread_id, limit=limit, **session.user_and_agent)
    session.print_result(result, _format_history)


def _format_history(result: HistoryResult) -> str:
    if not result["commits"]:
        return "Nothing in history matches."
    lines = []
    for commit in result["commits"]:
        lines.append(_format_headline(commit))
        for change in commit["changes"]:
            lines += _format_change(change)
    return "\n".join(lines)


def _format_headline(commit: CommitResult) -> str:
    headline = f"{bold(commit['id'])}  {format_local_time(commit['at'])}  by {commit['actor']}"
    if commit["thread_id"]:
        headline += f" in thread {one_line(commit['thread_id'])}"
    if commit["undoes"]:
        headline += f", undoing {', '.join(commit['undoes'])}"
    return headline


def _format_change(change: Change) -> list[str]:
    """Return a line that says what happened to one record, and a line for each detail."""
    before: Mapping[str, Any] = change["before"] or {}
    after: Mapping[str, Any] = change["after"] or {}
    if change["kind"] == "summary" and not after:
        text = "(cleared)"
    else:
        text = _record_text(change["kind"], after or before)

    details = []
    if before:
        old_text = _record_text(change["kind"], before)
        if old_text != text:
            details.append(f"was: {old_text}")
    if change["kind"] == "fact" and after:
        details += _describe_fact(before, after)
    if after.get("quote") and not before:
        details.append(f'said on {format_date(after["created_at"])}: "{one_line(after["quote"])}"')

    label = format_action_label(_choose_label(change), _choose_colour(after))
    lines = [f"  {label} {text}  {dim(change['id'])}"]
    for detail in details:
        lines.append(dim(_DETAIL_INDENT + detail))
    return lines


def _describe_fact(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    """Return a line for each field of a fact that a change sets, and say if it leaves the fact past or disputed."""
    details = []
    if not before and after["category"] == ANSWER_CATEGORY:
        details.append(f"category: {ANSWER_CATEGORY}")
    is_made_past = before.get("current", True) and not after.get("current", True)
    if is_made_past:
        until = f", true until {after['valid_until']}" if after["valid_until"] else ""
        details.append(f"kept as a past fact{until}")
    elif after.get("current") and not before.get("current", True):
        details.append("current again")

    for key in _COMPARED_FIELDS:
        if before.get(key) == after.get(key) or (key == "valid_until" and is_made_past):
            continue
        if before:
            details.append(f"{key}: {_format_value(after.get(key))}, was {_format_value(before.get(key))}")
        elif key not in ("category", "confidence"):
            details.append(f"{key}: {_format_value(after[key])}")

    if dispute := after.get("disputed_by"):
        words = f': "{one_line(dispute["quote"])}"' if dispute["quote"] else ""
        details.append(f"kept, but possibly outdated since {format_date(dispute['at'])}{words}")
    elif before.get("disputed_by") and not is_made_past:
        details.append("no longer disputed")
    return details


def _format_value(value: object) -> str:
    return "none" if value is None else one_line(str(value))


def _choose_colour(after: Mapping[str, Any]) -> str:
    if not after:
        return "red"
    if after.get("disputed_by") or not after.get("current", True):
        return "yellow"
    return "green"


def _record_text(kind: str, record: Mapping[str, Any]) -> str:
    """Return a record's text on one line. A note is shown as its title and its beginning."""
    text = one_line(record["content"])
    if kind == "note":
        return one_line(f"{record['title']}: {shorten(text, _MAX_NOTE_CHARS)}")
    return text


def _choose_label(change: Change) -> str:
    if change["kind"] == "summary":
        return "summary"
    if change["action"] == "merge" and change["after"]:
        return "added"  # This is the new fact that the others were merged into.
    if change["action"] == "remove" and change["after"]:
        return "ended"
    if change["action"] in _LABELS:
        return _LABELS[change["action"]]
    # An undo either brings a record back or takes it away.
    return "restored" if change["after"] else "withdrawn"
