"""When an event takes place, and which events are near enough for every context to show them."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from qcdoc_mem.models.records import Fact
from qcdoc_mem.text.partial_dates import first_day, last_day

_RECENT_DAYS = 60
_MAX_EVERYDAY_EVENTS = 8
_FACTS_BEFORE_EVENTS = 20
"""So many lasting facts come first. If all of them did, a large memory would never show tomorrow's flight."""


class EventDays(NamedTuple):
    """The first and the last day on which an event may take place."""

    first: date
    last: date


def find_event_days(event: Fact) -> EventDays:
    """Return an event's days: a whole month or year if that is all that is known. An undated one has the day said."""
    if event.valid_from is None:
        return EventDays(event.created_at.date(), event.created_at.date())
    return EventDays(first_day(event.valid_from), last_day(event.valid_until or event.valid_from))


def add_nearest_events(lasting_facts: Sequence[Fact], events: Iterable[Fact], day: date) -> list[Fact]:
    """Return ranked facts, with the few recent or upcoming events that are nearest to a day placed among them."""
    candidates = []
    for event in events:
        first, last = find_event_days(event)
        if event.valid_until is None and not event.is_plan:
            last = min(last, event.created_at.date())  # What happened "this year" happened before it was told.
        days_ago = (day - last).days
        if days_ago <= _RECENT_DAYS:
            distance = max(days_ago, (first - day).days, 0)
            candidates.append((distance, event.id, event))
    nearest = [event for _, _, event in sorted(candidates)[:_MAX_EVERYDAY_EVENTS]]
    return [*lasting_facts[:_FACTS_BEFORE_EVENTS], *nearest, *lasting_facts[_FACTS_BEFORE_EVENTS:]]
