"""The `review` command."""

from typing import Any

import click

from qcdoc_mem.cli.formatting import dim, format_count, format_details, format_evictions, format_local_time
from qcdoc_mem.cli.options import defaults_to_all_users
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.console.terminal import style
from qcdoc_mem.models.reasons import EXPLANATIONS, Reason
from qcdoc_mem.models.records import EVENT_CATEGORY
from qcdoc_mem.results import ApproveResult, FactResult, ReviewItem, ReviewResult
from qcdoc_mem.text.words import one_line


@click.command()
@click.argument("action", type=click.Choice(["list", "approve", "edit", "reject"]), default="list", metavar="[ACTION]")
@click.argument("review_id", required=False)
@click.argument("text", required=False)
@click.option("--category", help="Store it in this category instead.")
@defaults_to_all_users
@with_session
def review(session: Session, action: str, review_id: str | None, text: str | None, category: str | None) -> None:
    """List the items that are waiting for approval, and the disputed facts.

    Then run `review approve ID`, `review edit ID TEXT` to approve it in your own words, or `review reject ID`. For a
    disputed fact, `approve` makes it past, `edit` keeps only TEXT as true, and `reject` keeps all of it.
    """
    pending = session.memory.review(**session.user_and_agent)
    if action == "list":
        session.print_result(pending, _format_pending)
        return

    if action == "edit":
        usage = "review edit ID TEXT"
        has_valid_text = bool(text or category)
    else:
        usage = f"review {action} ID"
        has_valid_text = text is None
    if not review_id or not has_valid_text:
        raise click.UsageError(f"use `{usage}`; `review` lists the ids")

    item = _find_item(pending, review_id)
    owner: dict[str, Any] = session.user_and_agent
    if item:
        owner = {"user_id": item["user_id"], "agent_name": item["agent_name"]}
    is_dispute = item is not None and item["kind"] == "dispute"
    if action == "reject":
        message = "The fact is kept, and is no longer disputed." if is_dispute else "Rejected."
        session.print_result(session.memory.reject(review_id, **owner), lambda _: message)
    else:
        result = session.memory.approve(review_id, content=text, category=category, **owner)
        session.print_result(result, _format_ended if is_dispute else _format_approved)


def _find_item(pending: ReviewResult, review_id: str) -> ReviewItem | None:
    """Return the item with an id, so that the person need not name its user and agent."""
    matches = [item for item in pending["items"] if item["id"] == review_id]
    if len(matches) > 1:
        raise click.UsageError("several users or agents have an item with this id; give --user and --agent")
    return matches[0] if matches else None


def _format_pending(result: ReviewResult) -> str:
    items = result["items"]
    if not items:
        return "Nothing is waiting for review."
    lines = [_format_item(item) for item in items]
    lines.append("")
    lines.append(
        f"{format_count(len(items), 'item')}. Run `qcdoc-mem review approve ID`, `edit ID TEXT` or `reject ID`."
    )
    return "\n".join(lines)


def _format_item(item: ReviewItem) -> str:
    details = [
        item["id"],
        item["user_id"],
        item["agent_name"],
        item["category"] or item["kind"],
        format_local_time(item["at"]),
    ]
    lines = [one_line(item["content"]), format_details(one_line(detail) for detail in details if detail)]
    if subject_and_dates := _describe_subject_and_dates(item):
        lines.append(dim(f"  {subject_and_dates}"))
    if item["kind"] == "dispute":
        words = f'"{one_line(item["quote"])}"' if item["quote"] else "words that were not kept"
        lines.append(f"  {style('disputed by', fg='yellow')} {words}")
        lines.append(dim("  approve: it has ended; edit: only your text is still true; reject: it is all still true"))
        return "\n".join(lines)

    if item["before"] and _describe_subject_and_dates(item["before"]) != subject_and_dates:
        lines.append(dim(f"  was: {_describe_subject_and_dates(item['before']) or 'about the user, with no dates'}"))
    if item["project"]:
        lines.append(dim(f"  in {item['project']}, as {item['title']}"))
    if item["quote"]:
        speaker = "the assistant said" if item["kind"] == "answer" else "said"
        lines.append(dim(f'  {speaker}: "{one_line(item["quote"])}"'))
    for replaced_text in item["replaces"].values():
        lines.append(dim(f"  replaces: {one_line(replaced_text)}"))
    if item["reason"] != Reason.AWAITING_REVIEW:
        lines.append(dim(f"  failed a check: {EXPLANATIONS[Reason(item['reason'])]}"))
    return "\n".join(lines)


def _describe_subject_and_dates(fact: ReviewItem | FactResult) -> str:
    details = []
    if not fact.get("current", True):
        details.append("no longer true")
    if subject := fact.get("subject"):
        details.append(f"about {one_line(subject)}")
    if valid_from := fact.get("valid_from"):
        details.append(f"on {valid_from}" if fact["category"] == EVENT_CATEGORY else f"from {valid_from}")
    if valid_until := fact.get("valid_until"):
        details.append(f"until {valid_until}")
    return ", ".join(details)


def _format_approved(result: ApproveResult) -> str:
    headline = "Stored" if result["created"] else "Already remembered,"
    headline += f" as {result['id']}."
    if not result["current"]:
        headline += " It is a past fact."
    return "\n".join([headline, *format_evictions(result["evicted"])])


def _format_ended(result: ApproveResult) -> str:
    headline = "The disputed fact is now past."
    if result["current"]:
        headline += f" The part that is still true is {result['id']}."
    return "\n".join([headline, *format_evictions(result["evicted"])])
