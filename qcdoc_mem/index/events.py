"""When an event takes place, and whether that is recent enough for every context to show it."""

from datetime import date
from typing import NamedTuple

from qcdoc_mem.models.records import Fact
from qcdoc_mem.text.partial_dates import first_day, last_day

_RECENT_DAYS = 60


class EventDays(NamedTuple):
    """The first and the last day on which an event may take place."""

    first: date
    last: date


def find_event_days(event: Fact) -> EventDays:
    """Return an event's days: a whole month or year if that is all that is known. An undated one has the day said."""
    if event.valid_from is None:
        return EventDays(event.created_at.date(), event.created_at.date())
    return EventDays(first_day(event.valid_from), last_day(event.valid_until or event.valid_from))


def is_recent_or_upcoming(event: Fact, day: date) -> bool:
    """Tell whether an event was in the weeks before a day, or is still to come."""
    last = find_event_days(event).last
    if event.valid_until is None and not event.is_plan:
        last = min(last, event.created_at.date())  # What happened "this year" happened before it was told.
    return (day - last).days <= _RECENT_DAYS
