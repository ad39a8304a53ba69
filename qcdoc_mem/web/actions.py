"""What each form does. A function is given the form's fields, and says what came of it."""

from collections.abc import Callable, Mapping
from typing import Any

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.results import DeleteResult, Evicted
from qcdoc_mem.web.visit import Notice, Visit

Form = Mapping[str, str]


def add(visit: Visit, form: Form) -> Notice:
    """Save a fact in the person's own words."""
    saved = visit.memory.remember(form.get("content", ""), category=form.get("category", "context"), **visit.who)
    return Notice(
        visit.say("Saved.") if saved["created"] else visit.say("That is already remembered."),
        _gave_way(visit, saved["evicted"]),
    )


def edit(visit: Visit, form: Form) -> Notice:
    """Change a fact."""
    changes: dict[str, Any] = _changed(form, "content", "category", "confidence")
    if not changes:
        return Notice(visit.say("Nothing was changed."))
    stored = visit.browsing.fact_text(form.get("id", ""), **visit.who)
    if "content" in changes and stored is not None and stored.split() != form.get("was_content", "").split():
        raise InvalidRequestError(visit.say("This fact has changed meanwhile. Save again to replace what it says now."))
    if "confidence" in changes:
        try:
            changes["confidence"] = float(changes["confidence"]) / 100
        except ValueError:
            raise InvalidRequestError("confidence must be a number from 0 to 100") from None
    fact = visit.memory.update_fact(form.get("id", ""), **changes, **visit.who)
    commits = visit.memory.history(fact["id"], limit=1, **visit.who)["commits"]
    return Notice(visit.say("Saved."), undo=commits[0]["id"] if commits else None)


def delete(visit: Visit, form: Form) -> Notice:
    """Delete a fact or a note, or erase it."""
    remove = visit.memory.delete_note if form.get("kind") == "note" else visit.memory.delete_fact
    result = remove(form.get("id", ""), erase="erase" in form, **_owner(visit, form))
    return Notice(visit.say("Deleted."), undo=result["commit_id"]) if result["commit_id"] else _erased(visit, result)


def undo(visit: Visit, form: Form) -> Notice:
    """Take back a commit, or a whole conversation."""
    result = visit.memory.undo(form.get("commit"), thread_id=form.get("thread"), **visit.who)
    conflicts = [f"{each['content'] or each['id']} ({visit.say(each['reason'])})" for each in result["conflicts"]]
    if result["commit_id"] or result["cancelled"]:
        dropped = [visit.say("Queued batches that were dropped: {count}", count=result["cancelled"])]
        told = visit.say("Undone, except for:") if conflicts else visit.say("Undone.")
        return Notice(told, conflicts + dropped * bool(result["cancelled"]))
    return Notice(visit.say("Nothing was changed."), conflicts, is_error=bool(conflicts))


def approve(visit: Visit, form: Form) -> Notice:
    """Store what waited, with any of the person's changes."""
    result = visit.memory.approve(form.get("id", ""), **_changed(form, "content", "category"), **_owner(visit, form))
    return Notice(
        visit.say("Approved.") if result["created"] else visit.say("That is already remembered."),
        _gave_way(visit, result["evicted"]),
    )


def reject(visit: Visit, form: Form) -> Notice:
    """Drop what waited."""
    visit.memory.reject(form.get("id", ""), **_owner(visit, form))
    return Notice(visit.say("Rejected."))


def _owner(visit: Visit, form: Form) -> dict[str, Any]:
    """One list holds what waits for all agents, so an item's form names its own."""
    return {**visit.who, "agent_name": form.get("agent") or visit.agent}


def _changed(form: Form, *names: str) -> dict[str, str]:
    """Only what the person changed is sent on, so that another's change since the page was drawn is kept."""
    return {
        name: form[name] for name in names if name in form and form[name].strip() != form.get(f"was_{name}", "").strip()
    }


def _erased(visit: Visit, result: DeleteResult) -> Notice:
    say = visit.say
    details = [
        say("This stays, and may say the same: {text}", text=each["content"]) for each in result.get("similar", ())
    ]
    if shortened := result.get("shortened_notes"):
        details.append(say("Notes that lost a sentence: {count}", count=len(shortened)))
    details += result.get("problems", ())
    return Notice(say("Erased. Backups and exports are not reached."), details)


ACTIONS: dict[str, Callable[[Visit, Form], Notice]] = {
    action.__name__: action for action in (add, edit, delete, undo, approve, reject)
}


def _gave_way(visit: Visit, evicted: list[Evicted]) -> list[str]:
    return [visit.say("Memory was full, so this gave way: {text}", text=each["content"]) for each in evicted]
