"""When a fact is due for re-adjudication, and how long that may keep it."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.models.records import Fact

MAX_NEW_DAYS = 1_800
MAX_EXTENDED_DAYS = 3_650
MAX_EXPIRED_AT_ONCE = 10
_NEVER_DUE = ("correction", "identity", "constraint")
_SAVED_ON_PURPOSE = ("manual", "handwritten")


def capped_days(days: int, cap: int) -> int | None:
    """Return a proposed number of days within the cap, or None when none was proposed."""
    return min(days, cap) if days > 0 else None


def due_date(fact: Fact, policy: Policy) -> datetime | None:
    """Return when `fact` falls due, or None if it never does."""
    if fact.category in _NEVER_DUE or fact.source in _SAVED_ON_PURPOSE:
        return None
    if fact.source == "consolidation" and fact.valid_days is None:
        return None  # A merge has a validity period unless none of its sources could fall due.
    days = capped_days(fact.valid_days or 0, MAX_EXTENDED_DAYS) or policy.staleness_days
    return max(fact.as_of, fact.reviewed_at or fact.created_at) + timedelta(days=days)


def due_facts(facts: Iterable[Fact], now: datetime, policy: Policy) -> list[Fact]:
    """Return the facts under review, the longest overdue first: none until enough are due."""
    if not policy.staleness_enabled:
        return []
    due = [(end, fact.id, fact) for fact in facts if (end := due_date(fact, policy)) and end <= now]
    return [fact for _, _, fact in sorted(due)] if len(due) >= policy.staleness_min_facts else []
