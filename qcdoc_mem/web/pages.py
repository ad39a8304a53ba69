"""What each page shows. A function's result is the values of the template with its name."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from operator import itemgetter
from typing import Any

from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.service.control import AUDIT_OUTCOMES
from qcdoc_mem.text.times import parse_time
from qcdoc_mem.web.activity import Event, timeline, with_commits
from qcdoc_mem.web.visit import ACTOR, Visit

Values = Mapping[str, Any]
_NOTE_CHARS, _CHARTED_DAYS, _RECENT_READS, _ALL_READS = 1_200, 30, 500, 100_000


def memory(visit: Visit) -> Values:
    """The summaries, and the facts that pass the filters."""
    asked, stored = visit.asked, visit.memory.get(**visit.who)
    facts: Sequence[Any] = stored["facts"]
    if query := asked.get("q", "").strip():
        facts = visit.browsing.search_facts(query, max(1, stored["total"]), **visit.who)
    facts = [fact for fact in facts if all(asked.get(key) in (None, fact[key]) for key in ("category", "source"))]
    if asked.get("order") == "oldest":
        facts = sorted(facts, key=lambda fact: parse_time(fact["created_at"]))
    elif asked.get("order") == "doubtful":
        facts = sorted(facts, key=itemgetter("confidence"))
    page = visit.page_of(facts)
    earlier = {key for fact in page.entries for key in (*fact["replaces"], *fact["merged_from"])}
    return {
        "summaries": stored["summaries"],
        "total": stored["total"],
        "page": page,
        "is_filtered": bool(query or asked.keys() & {"category", "source"}),
        "earlier": visit.browsing.last_known_texts(earlier, **visit.who),
        "used": {key: Counter(fact[key] for fact in stored["facts"]).most_common() for key in ("category", "source")},
        "categories": visit.browsing.categories(**visit.who),
    }


def activity(visit: Visit) -> Values:
    """Receipts and commits, or those of one thread, record or kind, or all the changes of one commit."""
    thread, record, show, commit_id = (visit.asked.get(key) for key in ("thread", "record", "show", "commit"))
    if commit_id:
        commit = visit.browsing.find_commits([commit_id], None, visit.user)[0].get(commit_id)
        return {"changes": visit.page_of(commit["changes"] if commit else [])}
    wanted = {"rejected": itemgetter("rejected"), "failed": itemgetter("error")}.get(show or "")
    receipts = [each for each in visit.browsing.receipts(**visit.who) if thread in (None, each["thread_id"])]

    def events(count: int) -> list[Event]:
        commits = visit.memory.history(record, thread_id=thread, limit=count, **visit.who)["commits"]
        ids = {commit["id"] for commit in commits}
        found = [event for event in timeline(receipts, commits) if not record or event.commit_id in ids]
        return [event for event in found if event.receipt and wanted(event.receipt)] if wanted else found[:count]

    page = visit.page(events)
    shown = replace(page, entries=with_commits(page.entries, visit.browsing, visit.user))
    return {"changes": None, "page": shown, "pending": visit.browsing.count_queued(visit.user)}


def review(visit: Visit) -> Values:
    """What waits, for all of the user's agents unless one is chosen."""
    page = visit.page_of(visit.memory.review(**visit.who)["items"])
    agents = {item["agent_name"] for item in page.entries}
    return {"page": page, "categories": {name: visit.browsing.categories(visit.user, name) for name in agents}}


def context(visit: Visit) -> Values:
    """What an agent would be given, and what it would not."""
    asked = visit.asked
    preview = visit.browsing.preview_context(
        asked.get("q", ""), visit.number("budget"), asked.get("project"), **visit.who
    )
    page = visit.page_of(preview.left_out)
    return {
        "preview": preview,
        "page": replace(page, entries=visit.browsing.redact_facts(page.entries)),
        "projects": visit.browsing.note_counts_by_project(visit.user),
    }


def notes(visit: Visit) -> Values:
    """One note in full, or the beginnings of a project's."""
    project, key, query = visit.asked.get("project"), visit.asked.get("note"), visit.asked.get("q", "").strip()

    def listed(count: int) -> Sequence[Any]:
        if query and not key:
            return visit.memory.search(query, kinds=["note"], project=project, limit=count, **visit.who)["results"]
        most = None if key else _NOTE_CHARS
        return visit.memory.notes(project, note_id=key, limit=count, max_chars=most, **visit.who)["notes"]

    rules = "" if key or query else visit.memory.rules(project=project, user_id=visit.user)["content"]
    return {"page": visit.page(listed), "projects": visit.browsing.note_counts_by_project(visit.user), "rules": rules}


def audit(visit: Visit) -> Values:
    """Who read the user's memory."""
    filters = {key: visit.asked.get(key) for key in ("actor", "operation", "project", "outcome", "query")}
    found = visit.memory.audit(**filters, limit=_ALL_READS, **visit.who)["entries"]
    page = visit.page_of([entry for entry in found if filters["actor"] or entry["actor"] != ACTOR])
    recent = visit.memory.audit(limit=_RECENT_READS, user_id=visit.user)["entries"]
    seen = {
        key: sorted({str(each.get(key) or "") for each in recent} - {""}) for key in ("actor", "operation", "project")
    }
    return {"page": page, "seen": seen, "outcomes": AUDIT_OUTCOMES, "is_filtered": any(filters.values())}


def status(visit: Visit) -> Values:
    """The set-up, what needs attention, and three charts."""
    found, today = visit.memory.status(**visit.who), datetime.now(UTC).date()
    own = next((each for each in found["counts"] if each["agent_name"] == (visit.agent and visit.agent.lower())), None)
    reasons = Counter(item["reason"] for each in visit.browsing.receipts(**visit.who) for item in each["rejected"])
    del reasons[Reason.AWAITING_REVIEW.value]
    days = (str(today - timedelta(days=back)) for back in reversed(range(_CHARTED_DAYS)))
    by_day = found["usage_by_day"]
    return {
        "status": found,
        "totals": {key: sum(each[key] for each in found["counts"]) for key in ("notes", "review")},
        "own": own,
        "reasons": reasons.most_common(),
        "tokens": [(day, by_day[day]["total_tokens"] if day in by_day else 0) for day in days],
    }


PAGES: dict[str, Callable[[Visit], Values]] = {
    page.__name__: page for page in (memory, activity, review, context, notes, audit, status)
}
