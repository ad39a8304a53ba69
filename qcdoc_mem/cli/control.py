"""The subcommands with which a person checks memory and has the last word."""

from typing import Any

import click

from qcdoc_mem.cli.options import for_everyone
from qcdoc_mem.cli.render import VERBS, count, gave_way, local_time, table
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.console.terminal import style
from qcdoc_mem.models.reasons import EXPLANATIONS, Reason
from qcdoc_mem.results import ApproveResult, AuditResult, Change, HistoryResult, ReviewItem, ReviewResult, UndoResult
from qcdoc_mem.text.words import one_line, shorten

_INDENT = " " * 12


@click.command()
@click.argument("record_id", required=False)
@click.option("--thread", "--thread-id", "thread_id", metavar="ID", help="Only what this conversation did.")
@click.option("--limit", type=int, default=20, show_default=True, help="The most commits to show.")
@with_session
def history(session: Session, record_id: str | None, thread_id: str | None, limit: int) -> None:
    """Show the latest changes, or why the fact RECORD_ID exists and what it replaced."""
    session.show(session.memory.history(record_id, thread_id=thread_id, limit=limit, **session.who), _history)


@click.command()
@click.argument("commit_id", required=False)
@click.option("--thread", "--thread-id", "thread_id", metavar="ID", help="Undo all that this conversation did.")
@with_session
def undo(session: Session, commit_id: str | None, thread_id: str | None) -> None:
    """Undo a commit from `history`, or a whole conversation. An undo can itself be undone."""
    if bool(commit_id) == bool(thread_id):
        raise click.UsageError("give either a COMMIT_ID or --thread ID; `qcdoc-mem history` lists both")
    session.show(session.memory.undo(commit_id, thread_id=thread_id, **session.who), _undone)


@click.command()
@click.argument("action", type=click.Choice(["list", "approve", "edit", "reject"]), default="list", metavar="[ACTION]")
@click.argument("review_id", required=False)
@click.argument("text", required=False)
@click.option("--category", help="Store it in this category instead.")
@for_everyone
@with_session
def review(session: Session, action: str, review_id: str | None, text: str | None, category: str | None) -> None:
    """List what waits for approval.

    Then run `review approve ID`, `review edit ID TEXT` to approve it in your own words, or `review reject ID`.
    """
    held = session.memory.review(**session.who)
    if action == "list":
        session.show(held, _held)
        return
    if not review_id or (text is not None and action != "edit") or (action == "edit" and not (text or category)):
        raise click.UsageError(f"use `review {action} ID{' TEXT' if action == 'edit' else ''}`; `review` lists the ids")
    owners = [item for item in held["items"] if item["id"] == review_id]
    if len(owners) > 1:
        raise click.UsageError("several users or agents have an item with this id; give --user and --agent")
    who: dict[str, Any] = (
        {"user_id": owners[0]["user_id"], "agent_name": owners[0]["agent_name"]} if owners else session.who
    )
    if action == "reject":
        session.show(session.memory.reject(review_id, **who), lambda _: "Rejected.")
    else:
        session.show(session.memory.approve(review_id, content=text, category=category, **who), _approved)


@click.command()
@click.option("--actor", "--caller", metavar="NAME", help="A token's or client's name, or sdk, cli, middleware...")
@click.option("--operation", metavar="NAME", help="context, search, get, notes, history or export.")
@click.option("--project", metavar="NAME", help="Only reads of this project.")
@click.option("--outcome", metavar="WORD", help="ok, empty, error or refused.")
@click.option("--query", metavar="TEXT", help="Only queries that hold this text.")
@click.option("--since", metavar="DATE", help="Only from then on.")
@click.option("--until", metavar="DATE", help="Only up to then, that day included.")
@click.option("--limit", type=int, default=50, show_default=True, help="The most entries to show.")
@for_everyone
@with_session
def audit(session: Session, **filters: Any) -> None:
    """Show who read memory, the latest first."""
    session.show(session.memory.audit(**filters, **session.who), _audit)


def _history(result: HistoryResult) -> str:
    lines = []
    for commit in result["commits"]:
        origin = f" in thread {one_line(commit['thread_id'])}" if commit["thread_id"] else ""
        origin += f", undoing {', '.join(commit['undoes'])}" if commit["undoes"] else ""
        lines.append(f"{style(commit['id'], bold=True)}  {local_time(commit['at'])}  by {commit['actor']}{origin}")
        lines += (line for change in commit["changes"] for line in _change(change))
    return "\n".join(lines) or "Nothing in history matches."


def _change(change: Change) -> list[str]:
    before: dict[str, Any] = dict(change["before"] or {})
    after: dict[str, Any] = dict(change["after"] or {})
    for note in (before, after) if change["kind"] == "note" else ():
        note |= {"content": f"{note['title']}: {shorten(one_line(note['content']), 100)}"} if note else {}
    verb = VERBS.get(change["action"], "restored" if after else "withdrawn")
    verb = "summary" if change["kind"] == "summary" else "added" if verb == "merged" and after else verb
    text = one_line(after.get("content", "(cleared)") if verb == "summary" else (after or before)["content"])
    notes = [f"was: {one_line(before['content'])}"] if before and one_line(before["content"]) != text else []
    changed = (key for key in ("category", "confidence") if before and after and before.get(key) != after.get(key))
    notes += (f"{key}: {after[key]}, was {before[key]}" for key in changed)
    if after.get("quote") and not before:
        notes.append(f'said on {after["created_at"][:10]}: "{one_line(after["quote"])}"')
    label = style(f"{verb:<9}", fg="green" if after else "red")
    return [f"  {label} {text}  {_dim(change['id'])}", *(_dim(_INDENT + note) for note in notes)]


def _undone(result: UndoResult) -> str:
    done = f"Undone, as {result['commit_id']}." if result["commit_id"] else "Nothing was changed."
    done += f" Dropped {count(result['cancelled'], 'queued batch', 'queued batches')}." if result["cancelled"] else ""
    left = (f"{one_line(each['content'])} ({each['id']}): {each['reason']}".lstrip() for each in result["conflicts"])
    return "\n".join([done, *(f"{style('Conflict:', fg='yellow')} {each}" for each in left)])


def _held(result: ReviewResult) -> str:
    if not (items := result["items"]):
        return "Nothing waits for review."
    advice = f"{count(len(items), 'item')}. Run `qcdoc-mem review approve ID`, `edit ID TEXT` or `reject ID`."
    return "\n".join([*map(_item, items), "", advice])


def _item(item: ReviewItem) -> str:
    details = [
        item["id"],
        item["user_id"],
        item["agent_name"],
        item["category"] or item["kind"],
        local_time(item["at"]),
    ]
    notes = ["  ".join(map(one_line, filter(None, details)))]
    notes += [f"in {item['project']}, as {item['title']}"] if item["project"] else []
    notes += [f'said: "{one_line(item["quote"])}"'] if item["quote"] else []
    notes += (f"replaces: {one_line(text)}" for text in item["replaces"].values())
    notes += [f"in doubt: {EXPLANATIONS[Reason(item['reason'])]}"] if item["reason"] != Reason.AWAITING_REVIEW else []
    return "\n".join([one_line(item["content"]), *(_dim(f"  {note}") for note in notes)])


def _approved(result: ApproveResult) -> str:
    lines = [f"Stored as {result['id']}." if result["created"] else f"Already remembered, as {result['id']}."]
    return "\n".join(lines + gave_way(result["evicted"]))


def _audit(result: AuditResult) -> str:
    rows = [
        [
            local_time(each["at"]),
            each["user_id"],
            each["actor"],
            each["operation"],
            each["project"] or "",
            each["outcome"],
            each["query"] or "",
        ]
        for each in result["entries"]
    ]
    return (
        table(["Time", "User", "Caller", "Operation", "Project", "Outcome", "Query"], rows)
        if rows
        else "No reads match."
    )


def _dim(text: str) -> str:
    return style(text, dim=True)
