"""Combines the receipts of conversations and the commits in history into one timeline, for the Activity page."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from qcdoc_mem.results import CommitResult, Receipt
from qcdoc_mem.service.web_queries import WebQueries
from qcdoc_mem.text.times import parse_time

_MAX_RECEIPT_DELAY = timedelta(minutes=5)
"""How much older than its receipt a commit can be."""


@dataclass(frozen=True, slots=True)
class Event:
    """A receipt, a commit, or a receipt together with the commit that it made."""

    at: str
    thread_id: str | None
    commit_id: str | None
    receipt: Receipt | None = None
    commit: CommitResult | None = None
    is_undone: bool = False


def build_timeline(receipts: Sequence[Receipt], commits: Sequence[CommitResult]) -> list[Event]:
    """Return an event for each receipt and for each commit that has no receipt, newest first.

    The events have only the ids of their commits. `load_event_details` adds the commits for the page that is shown.
    """
    events = [Event(receipt["at"], receipt["thread_id"], receipt["commit_id"], receipt) for receipt in receipts]
    ids_with_receipt = {receipt["commit_id"] for receipt in receipts}
    for commit in commits:
        if commit["id"] not in ids_with_receipt:
            events.append(Event(commit["at"], commit["thread_id"], commit["id"]))
    return sorted(events, key=lambda event: parse_time(event.at), reverse=True)


def load_event_details(events: Sequence[Event], queries: WebQueries, user_id: str) -> list[Event]:
    """Prepare one page of events for display: remove secrets from their receipts, and add their commits.

    A commit may have been removed from history. Its event is then kept only if it has a receipt.
    """
    redacted_events = [_redact_receipt(event, queries) for event in events]
    commit_ids = {event.commit_id for event in events if event.commit_id}
    if not commit_ids:
        return redacted_events

    since = parse_time(events[-1].at) - _MAX_RECEIPT_DELAY
    commits_by_id, undone_ids = queries.find_commits(commit_ids, since, user_id)
    detailed_events = []
    for event in redacted_events:
        commit = commits_by_id.get(event.commit_id or "")
        if event.receipt or commit:
            detailed_events.append(replace(event, commit=commit, is_undone=event.commit_id in undone_ids))
    return detailed_events


def _redact_receipt(event: Event, queries: WebQueries) -> Event:
    if event.receipt is None:
        return event
    return replace(event, receipt=queries.redact_receipt(event.receipt))
