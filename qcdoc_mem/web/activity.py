"""One timeline of conversations' receipts and of history."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from qcdoc_mem.results import CommitResult, Receipt
from qcdoc_mem.service.web_queries import WebQueries
from qcdoc_mem.text.times import parse_time

_BEFORE_ITS_RECEIPT = timedelta(minutes=5)


@dataclass(frozen=True, slots=True)
class Event:
    """A receipt, a commit, or a receipt with the commit that it made."""

    at: str
    thread_id: str | None
    commit_id: str | None
    receipt: Receipt | None = None
    commit: CommitResult | None = None
    is_undone: bool = False


def timeline(receipts: Sequence[Receipt], commits: Sequence[CommitResult]) -> list[Event]:
    """Return an event for each receipt, and for each commit that has none, the newest first."""
    events = [Event(each["at"], each["thread_id"], each["commit_id"], each) for each in receipts]
    claimed = {each["commit_id"] for each in receipts}
    events += (Event(each["at"], each["thread_id"], each["id"]) for each in commits if each["id"] not in claimed)
    return sorted(events, key=lambda event: parse_time(event.at), reverse=True)


def with_commits(events: Sequence[Event], browsing: WebQueries, user_id: str) -> list[Event]:
    """Give one page's events their commits. A receipt may have outlived its own."""
    events = [_without_secrets(event, browsing) for event in events]
    if not (ids := {event.commit_id for event in events if event.commit_id}):
        return list(events)
    found, undone = browsing.find_commits(ids, parse_time(events[-1].at) - _BEFORE_ITS_RECEIPT, user_id)
    joined = (
        replace(each, commit=found.get(each.commit_id or ""), is_undone=each.commit_id in undone) for each in events
    )
    return [event for event in joined if event.receipt or event.commit]


def _without_secrets(event: Event, browsing: WebQueries) -> Event:
    if event.receipt is None:
        return event
    return replace(event, receipt=browsing.redact_receipt(event.receipt))
