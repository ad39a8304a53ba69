"""What each form does. Each function in `ACTIONS` takes a form's fields, makes the change, and returns a notice."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.results import DeleteResult, Evicted
from qcdoc_mem.web.request import PageRequest

Form = Mapping[str, str]


@dataclass(slots=True)
class Notice:
    """The outcome of an action. It is shown once, on the next page."""

    text: str
    details: list[str] = field(default_factory=list)
    commit_id: str | None = None
    """The commit that the action made, if the notice should offer to undo it."""
    is_error: bool = False
    failed_form: Form = field(default_factory=dict)
    """The fields of a form that was refused, so that nothing has to be typed again."""


def add(request: PageRequest, form: Form) -> Notice:
    """Save a fact in the person's own words."""
    result = request.memory.remember(
        form.get("content", ""), category=form.get("category", "context"), **request.user_and_agent
    )
    details = _describe_evictions(request, result["evicted"])
    if not result["created"]:
        return Notice(request.translate("That is already remembered."), details)
    return Notice(request.translate("Saved."), details)


def edit(request: PageRequest, form: Form) -> Notice:
    """Change a fact, unless that would overwrite text that someone else has changed since the page was loaded."""
    changes: dict[str, Any] = _changed_fields(form, "content", "category", "confidence")
    if not changes:
        return Notice(request.translate("Nothing was changed."))

    fact_id = form.get("id", "")
    stored_text = request.queries.fact_text(fact_id, **request.user_and_agent)
    if "content" in changes and stored_text is not None:
        if stored_text.split() != form.get("was_content", "").split():
            raise InvalidRequestError(
                request.translate("This fact was changed while you were editing. Save again to overwrite that change.")
            )
    if "confidence" in changes:
        try:
            changes["confidence"] = float(changes["confidence"]) / 100
        except ValueError:
            raise InvalidRequestError("confidence must be a number from 0 to 100") from None

    fact = request.memory.update_fact(fact_id, **changes, **request.user_and_agent)
    commits = request.memory.history(fact["id"], limit=1, **request.user_and_agent)["commits"]
    commit_id = commits[0]["id"] if commits else None
    return Notice(request.translate("Saved."), commit_id=commit_id)


def delete(request: PageRequest, form: Form) -> Notice:
    """Delete a fact or a note, or erase it."""
    record_id = form.get("id", "")
    erase = "erase" in form
    if form.get("kind") == "note":
        result = request.memory.delete_note(record_id, erase=erase, **_owner(request, form))
    else:
        result = request.memory.delete_fact(record_id, erase=erase, **_owner(request, form))
    if result["commit_id"]:
        return Notice(request.translate("Deleted."), commit_id=result["commit_id"])
    return _erasure_notice(request, result)


def undo(request: PageRequest, form: Form) -> Notice:
    """Undo a commit, or a whole conversation."""
    result = request.memory.undo(form.get("commit"), thread_id=form.get("thread"), **request.user_and_agent)
    details = []
    for conflict in result["conflicts"]:
        details.append(f"{conflict['content'] or conflict['id']} ({request.translate(conflict['reason'])})")
    if not result["commit_id"] and not result["cancelled"]:
        return Notice(request.translate("Nothing was changed."), details, is_error=bool(result["conflicts"]))

    if result["cancelled"]:
        details.append(request.translate("Queued batches that were dropped: {count}", count=result["cancelled"]))
    if result["conflicts"]:
        return Notice(request.translate("Undone, except for:"), details)
    return Notice(request.translate("Undone."), details)


def approve(request: PageRequest, form: Form) -> Notice:
    """Store an item from the review queue, with any changes that the person made to it."""
    changes = _changed_fields(form, "content", "category")
    result = request.memory.approve(form.get("id", ""), **changes, **_owner(request, form))
    details = _describe_evictions(request, result["evicted"])
    if not result["created"]:
        return Notice(request.translate("That is already remembered."), details)
    if not result["current"]:
        return Notice(request.translate("Approved, and stored as a past fact."), details)
    return Notice(request.translate("Approved."), details)


def reject(request: PageRequest, form: Form) -> Notice:
    """Drop an item from the review queue."""
    request.memory.reject(form.get("id", ""), **_owner(request, form))
    return Notice(request.translate("Rejected."))


def end_disputed(request: PageRequest, form: Form) -> Notice:
    """Make a disputed fact past, and store any part of it that the person says is still true."""
    result = request.memory.approve(form.get("id", ""), content=form.get("content"), **_owner(request, form))
    details = _describe_evictions(request, result["evicted"])
    commit_id = result["commit_id"] if _is_for_shown_agent(request, form) else None
    return Notice(request.translate("The fact is now past."), details, commit_id=commit_id)


def keep_disputed(request: PageRequest, form: Form) -> Notice:
    """Clear a disputed fact's mark."""
    request.memory.reject(form.get("id", ""), **_owner(request, form))
    return Notice(request.translate("The fact is kept, and is no longer disputed."))


ACTIONS: dict[str, Callable[[PageRequest, Form], Notice]] = {
    "add": add,
    "edit": edit,
    "delete": delete,
    "undo": undo,
    "approve": approve,
    "reject": reject,
    "end": end_disputed,
    "keep": keep_disputed,
}


def _owner(request: PageRequest, form: Form) -> dict[str, Any]:
    """Return the user and the agent to act for. The Review page lists all agents' items, so a form may name one."""
    return {"user_id": request.user, "agent_name": form.get("agent") or request.agent}


def _is_for_shown_agent(request: PageRequest, form: Form) -> bool:
    """Tell whether a form acts for the page's own agent, whose commits are the only ones that a notice can undo."""
    return bool(_owner(request, form)["agent_name"] == request.agent)


def _changed_fields(form: Form, *names: str) -> dict[str, str]:
    """Return the fields that differ from their hidden `was_` copies.

    Only these are saved, so that a change that someone else made to another field is not overwritten.
    """
    changes = {}
    for name in names:
        if name in form and form[name].strip() != form.get(f"was_{name}", "").strip():
            changes[name] = form[name]
    return changes


def _erasure_notice(request: PageRequest, result: DeleteResult) -> Notice:
    details = []
    for record in result.get("similar", ()):
        details.append(request.translate("This was kept, and may say the same thing: {text}", text=record["content"]))
    shortened_notes = result.get("shortened_notes")
    if shortened_notes:
        details.append(
            request.translate("Notes from which a sentence was removed: {count}", count=len(shortened_notes))
        )
    details += result.get("problems", ())
    return Notice(request.translate("Erased. Backups and exports are not affected."), details)


def _describe_evictions(request: PageRequest, evicted: list[Evicted]) -> list[str]:
    return [request.translate("Memory was full, so this was removed: {text}", text=fact["content"]) for fact in evicted]
