"""Matching records with the time that a query names.

An event matches by when it takes place, and anything else by the speaker's own day on which it was said.
"""

from collections.abc import Iterator

from qcdoc_mem.index.events import EventDays, find_event_days
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.records import Fact, SearchRecord
from qcdoc_mem.text.periods import Period, wall_clock_time
from qcdoc_mem.text.times import SECONDS_PER_DAY

_HALF_LIFE_DAYS_AFTER_PERIOD = 3
_HALF_LIFE_DAYS_BEFORE_PERIOD = 1
_LONGER_EVENT_CLOSENESS = 0.6
"""An event of some time in 2026 may have been "last week", but one that is dated last week is a better match."""


def is_in_period(record: SearchRecord, period: Period) -> bool:
    """Tell whether a record matches a period."""
    if isinstance(record, Fact) and record.is_dated_event:
        return _takes_place_in(find_event_days(record), period)
    return period.start <= wall_clock_time(record.created_at) < period.end


def find_events_in_period(index: ScopeIndex, period: Period) -> Iterator[SearchRecord]:
    """Yield the dated events that match a period, those with the most exact dates first."""
    found = []
    for event_id, days in index.event_days.items():
        if _takes_place_in(days, period):
            found.append((days.last - days.first, days.first, event_id))
    for _, _, event_id in sorted(found):
        yield index.snapshot[event_id]


def find_said_in_period(index: ScopeIndex, period: Period) -> Iterator[SearchRecord]:
    """Yield the other records that match a period, the latest first."""
    for record in index.records_between(period.start, period.end):
        if record.id not in index.event_days:
            yield record


def closeness_to_period(record: SearchRecord, period: Period) -> float:
    """Return 1 for a record from within the period, and less the further outside it is.

    What was said fades more slowly after the period, since people talk about an event in the days that follow it.
    """
    if isinstance(record, Fact) and record.is_dated_event:
        return _closeness_of_event(find_event_days(record), period)
    said_at = wall_clock_time(record.created_at)
    days = max(period.start - said_at, said_at - period.end).total_seconds() / SECONDS_PER_DAY
    if days <= 0:
        return 1
    half_life_days = _HALF_LIFE_DAYS_AFTER_PERIOD if said_at > period.start else _HALF_LIFE_DAYS_BEFORE_PERIOD
    return float(0.5 ** (days / half_life_days))


def _closeness_of_event(days: EventDays, period: Period) -> float:
    if not _takes_place_in(days, period):
        return float(0.5 ** (_count_days_outside(days, period) / _HALF_LIFE_DAYS_BEFORE_PERIOD))
    if days.last - days.first > period.end - period.start:
        return _LONGER_EVENT_CLOSENESS
    return 1


def _takes_place_in(days: EventDays, period: Period) -> bool:
    if _count_days_outside(days, period) <= 0:
        return True
    return period.upcoming is not None and _count_days_outside(days, period.upcoming) <= 0


def _count_days_outside(days: EventDays, period: Period) -> int:
    return max(period.start.date() - days.last, days.first - period.last_day).days
