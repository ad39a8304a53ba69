"""Which facts are due for re-adjudication, in which a model keeps, extends or removes an old or a disputed fact."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta

from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.models.records import Fact, Turn

MAX_NEW_DAYS = 1_800
"""The longest period of validity for a new fact."""
MAX_EXTENDED_DAYS = 3_650
"""The longest period of validity for a fact that has been extended."""
_NEVER_DUE_CATEGORIES = ("correction", "identity", "constraint")
_NEVER_DUE_SOURCES = ("manual", "handwritten")


def capped_days(days: int, limit: int) -> int | None:
    """Return a proposed number of days, at most `limit`. Return None if none was proposed."""
    return min(days, limit) if days > 0 else None


def due_date(fact: Fact, policy: Policy) -> datetime | None:
    """Return when a fact falls due, or None if it never does."""
    if fact.category in _NEVER_DUE_CATEGORIES or fact.source in _NEVER_DUE_SOURCES:
        return None
    if policy.is_event(fact) or fact.valid_until or fact.disputed_at:
        return None  # An event stays true, a fact with an end lapses by itself, and a dispute has its own rule.
    if fact.source == "consolidation" and fact.valid_days is None:
        return None  # A merged fact has a period of validity unless none of its sources could fall due.
    days = capped_days(fact.valid_days or 0, MAX_EXTENDED_DAYS)
    if days is None:
        days = policy.staleness_days
    last_checked_at = max(fact.last_said_at, fact.reviewed_at or fact.created_at)
    return last_checked_at + timedelta(days=days)


def judgement_time(turns: Sequence[Turn], now: datetime) -> datetime:
    """Return the time as of which a batch judges old facts. A conversation from 2021 knows nothing of later years."""
    return min(max((turn.at for turn in turns), default=now), now)


def facts_to_readjudicate(facts: Collection[Fact], at: datetime, policy: Policy) -> list[Fact]:
    """Return the disputed facts that a model may settle, the longest disputed first, and then those that are due."""
    disputed = [fact for fact in facts if _may_be_settled(fact, at)]
    disputed.sort(key=lambda fact: (fact.disputed_at, fact.id))
    return disputed + due_facts(facts, at, policy)


def _may_be_settled(fact: Fact, at: datetime) -> bool:
    """Only a person settles a constraint, an explicit save, or a dispute whose words a model may not see."""
    if fact.disputed_at is None or fact.disputed_at > at or not fact.shown_disputed_quote:
        return False
    return fact.category != "constraint" and fact.source not in _NEVER_DUE_SOURCES


def due_facts(facts: Iterable[Fact], now: datetime, policy: Policy) -> list[Fact]:
    """Return the facts that are due, the longest overdue first. Return none until the team's minimum are due."""
    if not policy.staleness_enabled:
        return []
    due = []
    due_dates = {}
    for fact in facts:
        date = due_date(fact, policy)
        if date is not None and date <= now:
            due.append(fact)
            due_dates[fact.id] = date
    if len(due) < policy.staleness_min_facts:
        return []
    return sorted(due, key=lambda fact: (due_dates[fact.id], fact.id))
