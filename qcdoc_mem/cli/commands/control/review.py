"""The `review` command."""

from typing import Any

import click

from qcdoc_mem.cli.formatting import dim, format_count, format_details, format_evictions, format_local_time
from qcdoc_mem.cli.options import defaults_to_all_users
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.models.reasons import EXPLANATIONS, Reason
from qcdoc_mem.results import ApproveResult, ReviewItem, ReviewResult
from qcdoc_mem.text.words import one_line


@click.command()
@click.argument("action", type=click.Choice(["list", "approve", "edit", "reject"]), default="list", metavar="[ACTION]")
@click.argument("review_id", required=False)
@click.argument("text", required=False)
@click.option("--category", help="Store it in this category instead.")
@defaults_to_all_users
@with_session
def review(session: Session, action: str, review_id: str | None, text: str | None, category: str | None) -> None:
    """List the items that are waiting for approval.

    Then run `review approve ID`, `review edit ID TEXT` to approve it in your own words, or `review reject ID`.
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

    owner = _find_owner(pending, review_id) or session.user_and_agent
    if action == "reject":
        session.print_result(session.memory.reject(review_id, **owner), lambda _: "Rejected.")
    else:
        result = session.memory.approve(review_id, content=text, category=category, **owner)
        session.print_result(result, _format_approved)


def _find_owner(pending: ReviewResult, review_id: str) -> dict[str, Any] | None:
    """Return the user and the agent that an item belongs to, so that the person need not name them."""
    matches = [item for item in pending["items"] if item["id"] == review_id]
    if not matches:
        return None
    if len(matches) > 1:
        raise click.UsageError("several users or agents have an item with this id; give --user and --agent")
    return {"user_id": matches[0]["user_id"], "agent_name": matches[0]["agent_name"]}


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
    if item["project"]:
        lines.append(dim(f"  in {item['project']}, as {item['title']}"))
    if item["quote"]:
        lines.append(dim(f'  said: "{one_line(item["quote"])}"'))
    for replaced_text in item["replaces"].values():
        lines.append(dim(f"  replaces: {one_line(replaced_text)}"))
    if item["reason"] != Reason.AWAITING_REVIEW:
        lines.append(dim(f"  failed a check: {EXPLANATIONS[Reason(item['reason'])]}"))
    return "\n".join(lines)


def _format_approved(result: ApproveResult) -> str:
    if result["created"]:
        headline = f"Stored as {result['id']}."
    else:
        headline = f"Already remembered, as {result['id']}."
    return "\n".join([headline, *format_evictions(result["evicted"])])
