"""What each page shows. Each function in `PAGES` returns the values for the template that has its name."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from operator import itemgetter
from typing import Any

from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.presenting import is_dispute
from qcdoc_mem.results import AuditEntry, Counts, StatusResult
from qcdoc_mem.service.audit import AUDIT_OUTCOMES
from qcdoc_mem.text.times import parse_time
from qcdoc_mem.web.activity import Event, build_timeline, load_event_details
from qcdoc_mem.web.request import ACTOR, ListPage, PageRequest

TemplateValues = Mapping[str, Any]

_FACT_FILTERS = ("category", "source")
_AUDIT_FILTERS = ("actor", "operation", "project", "outcome", "query")
_NOTE_PREVIEW_CHARS = 1_200
_CHARTED_DAYS = 30
_MAX_AUDIT_ENTRIES = 100_000
_AUDIT_ENTRIES_FOR_SUGGESTIONS = 500


def memory(request: PageRequest) -> TemplateValues:
    """Show the summaries, and the current facts, past facts or answers that match the search and the filters."""
    stored = request.memory.get(include_past=True, **request.user_and_agent)
    lists: dict[str, Sequence[Any]] = {
        "current": [fact for fact in stored["facts"] if fact["current"]],
        "past": [fact for fact in stored["facts"] if not fact["current"]],
        "answers": stored["answers"],
    }
    shown_list = request.params.get("show", "")
    if shown_list not in lists:
        shown_list = "current"
    facts = lists[shown_list]
    is_filtered = False
    query = request.params.get("q", "").strip()
    if query:
        limit = max(1, stored["total"] + len(stored["answers"]))
        listed_ids = {fact["id"] for fact in facts}
        hits = request.queries.search_facts(query, limit, **request.user_and_agent)
        facts = [hit for hit in hits if hit["id"] in listed_ids]
        is_filtered = True
    for key in _FACT_FILTERS:
        if key in request.params:
            facts = [fact for fact in facts if fact[key] == request.params[key]]
            is_filtered = True
    page = request.paginate(_sort_facts(facts, request.params.get("order")))

    replaced_ids: set[str] = set()
    for fact in page.entries:
        replaced_ids.update(fact["replaces"], fact["merged_from"])
    return {
        "summaries": stored["summaries"],
        "shown_list": shown_list,
        "list_sizes": {name: len(entries) for name, entries in lists.items()},
        "total": len(lists[shown_list]),
        "page": page,
        "is_filtered": is_filtered,
        "replaced_texts": request.queries.last_known_texts(replaced_ids, **request.user_and_agent),
        "filter_counts": {key: _count_values(lists[shown_list], key) for key in _FACT_FILTERS},
        "categories": request.queries.categories(**request.user_and_agent),
    }


def _sort_facts(facts: Sequence[Any], order: str | None) -> Sequence[Any]:
    if order == "oldest":
        return sorted(facts, key=lambda fact: parse_time(fact["created_at"]))
    if order == "doubtful":
        return sorted(facts, key=itemgetter("confidence"))
    return facts


def _count_values(facts: Sequence[Any], key: str) -> list[tuple[str, int]]:
    """Return each value of a field with the number of facts that have it, most common first."""
    return Counter(fact[key] for fact in facts).most_common()


def activity(request: PageRequest) -> TemplateValues:
    """Show receipts and commits, perhaps only those of one thread, record or kind. Or show all of one commit."""
    commit_id = request.params.get("commit")
    if commit_id:
        commits_by_id, _ = request.queries.find_commits([commit_id], None, request.user)
        commit = commits_by_id.get(commit_id)
        changes = commit["changes"] if commit else []
        return {"changes": request.paginate(changes)}

    page = _find_events(request)
    page = replace(page, entries=load_event_details(page.entries, request.queries, request.user))
    return {"changes": None, "page": page, "queued_count": request.queries.count_queued(request.user)}


def _find_events(request: PageRequest) -> ListPage[Event]:
    thread_id = request.params.get("thread")
    record_id = request.params.get("record")
    show = request.params.get("show")
    receipts = request.queries.receipts(**request.user_and_agent)
    if thread_id:
        receipts = [receipt for receipt in receipts if receipt["thread_id"] == thread_id]

    def fetch_events(limit: int) -> list[Event]:
        history = request.memory.history(record_id, thread_id=thread_id, limit=limit, **request.user_and_agent)
        events = build_timeline(receipts, history["commits"])
        if record_id:
            commit_ids = {commit["id"] for commit in history["commits"]}
            events = [event for event in events if event.commit_id in commit_ids]
        if show == "rejected":
            return [event for event in events if event.receipt and event.receipt["rejected"]]
        if show == "failed":
            return [event for event in events if event.receipt and event.receipt["error"]]
        return events[:limit]

    return request.fetch_page(fetch_events)


def review(request: PageRequest) -> TemplateValues:
    """Show the pending items and the disputes, for all of the user's agents unless one is chosen."""
    page = request.paginate(request.memory.review(**request.user_and_agent)["items"])
    agents = {item["agent_name"] for item in page.entries}
    categories_by_agent = {agent: request.queries.categories(request.user, agent) for agent in agents}
    return {"page": page, "categories_by_agent": categories_by_agent}


def context(request: PageRequest) -> TemplateValues:
    """Show the context that an agent would be given, and the facts that would be left out."""
    query = request.params.get("q", "")
    preview = request.queries.preview_context(
        query, request.int_param("budget"), request.params.get("project"), **request.user_and_agent
    )
    page = request.paginate(preview.left_out)
    return {
        "preview": preview,
        "page": page,
        "left_out": request.queries.present_facts(page.entries),
        "projects": request.queries.note_counts_by_project(request.user),
    }


def notes(request: PageRequest) -> TemplateValues:
    """Show one note in full, or the notes that match a search, or the standing rules and the start of each note."""
    project = request.params.get("project")
    note_id = request.params.get("note")
    query = request.params.get("q", "").strip()

    def fetch_notes(limit: int) -> Sequence[Any]:
        if query and not note_id:
            hits = request.memory.search(query, kinds=["note"], project=project, limit=limit, **request.user_and_agent)
            return hits["results"]
        max_chars = None if note_id else _NOTE_PREVIEW_CHARS
        result = request.memory.notes(
            project, note_id=note_id, limit=limit, max_chars=max_chars, **request.user_and_agent
        )
        return result["notes"]

    rules = ""
    if not note_id and not query:
        rules = request.memory.rules(project=project, user_id=request.user)["content"]
    return {
        "page": request.fetch_page(fetch_notes),
        "projects": request.queries.note_counts_by_project(request.user),
        "rules": rules,
    }


def audit(request: PageRequest) -> TemplateValues:
    """Show who read the user's memory. The page's own reads are hidden unless a caller is chosen."""
    filters = {key: request.params.get(key) for key in _AUDIT_FILTERS}
    entries = request.memory.audit(**filters, limit=_MAX_AUDIT_ENTRIES, **request.user_and_agent)["entries"]
    if not filters["actor"]:
        entries = [entry for entry in entries if entry["actor"] != ACTOR]
    page = request.paginate(entries)
    recent_entries = request.memory.audit(limit=_AUDIT_ENTRIES_FOR_SUGGESTIONS, user_id=request.user)["entries"]
    return {
        "page": page,
        "suggestions": {key: _distinct_values(recent_entries, key) for key in ("actor", "operation", "project")},
        "outcomes": AUDIT_OUTCOMES,
        "is_filtered": any(filters.values()),
    }


def _distinct_values(entries: Sequence[AuditEntry], key: str) -> list[str]:
    return sorted({str(entry.get(key)) for entry in entries if entry.get(key)})


def status(request: PageRequest) -> TemplateValues:
    """Show the settings, what needs attention, and charts of the facts, the rejections and the tokens used."""
    result = request.memory.status(**request.user_and_agent)
    return {
        "status": result,
        "agent_counts": _find_agent_counts(result, request.agent),
        "note_count": sum(counts["notes"] for counts in result["counts"]),
        "review_count": sum(counts["review"] for counts in result["counts"]),
        "rejection_counts": _count_rejections(request),
        "tokens_by_day": _tokens_by_day(result),
    }


def _find_agent_counts(result: StatusResult, agent: str | None) -> Counts | None:
    if agent:
        agent = agent.lower()
    for counts in result["counts"]:
        if counts["agent_name"] == agent:
            return counts
    return None


def _count_rejections(request: PageRequest) -> list[tuple[str, int]]:
    """Return each reason for rejection in the stored receipts with its count, most common first."""
    reasons: Counter[str] = Counter()
    for receipt in request.queries.receipts(**request.user_and_agent):
        for decision in receipt["rejected"]:
            if decision["reason"] != Reason.AWAITING_REVIEW and not is_dispute(decision):
                reasons[decision["reason"]] += 1
    return reasons.most_common()


def _tokens_by_day(result: StatusResult) -> dict[str, int]:
    """Return the tokens used on each charted day, oldest first."""
    today = datetime.now(UTC).date()
    tokens_by_day = {}
    for days_ago in reversed(range(_CHARTED_DAYS)):
        day = str(today - timedelta(days=days_ago))
        usage = result["usage_by_day"].get(day)
        tokens_by_day[day] = usage["total_tokens"] if usage else 0
    return tokens_by_day


PAGES: dict[str, Callable[[PageRequest], TemplateValues]] = {
    "memory": memory,
    "activity": activity,
    "review": review,
    "context": context,
    "notes": notes,
    "audit": audit,
    "status": status,
}
