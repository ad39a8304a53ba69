"""Choosing which facts to evict when a scope is full."""

import math
from collections.abc import Collection, Container, Mapping
from datetime import datetime

from qcdoc_mem.models.records import Fact, FactUsage
from qcdoc_mem.text.times import SECONDS_PER_DAY

_SLOTS_PER_RESERVED_CORRECTION = 10
_HALF_LIFE_DAYS = 180
_CONFIDENCE_WEIGHT = 0.55
_FRESHNESS_WEIGHT = 0.25
_USE_WEIGHT = 0.2
_AGELESS_CATEGORIES = ("identity", "constraint")
"""Who someone is and what they cannot have do not fade, and are the costliest things to lose."""
_AGELESS_FRESHNESS = 1.5


def choose_evictions(
    facts: Collection[Fact],
    count: int,
    *,
    max_facts: int,
    protected: Container[str],
    uses: Mapping[str, FactUsage],
    now: datetime,
) -> list[Fact]:
    """Return up to `count` facts to evict, the least valuable first.

    A fact whose id is in `protected` is never chosen. A tenth of `max_facts` is reserved for the best corrections,
    which are chosen only when nothing else is left.
    """
    ranked = sorted(facts, key=lambda fact: (_value(fact, uses.get(fact.id), now), fact.id))
    best_corrections = [fact.id for fact in reversed(ranked) if fact.category == "correction"]
    reserved_ids = set(best_corrections[: max_facts // _SLOTS_PER_RESERVED_CORRECTION])
    ordinary = []
    reserved = []
    for fact in ranked:
        if fact.id in protected:
            continue
        if fact.id in reserved_ids:
            reserved.append(fact)
        else:
            ordinary.append(fact)
    return (ordinary + reserved)[:count]


def _value(fact: Fact, usage: FactUsage | None, now: datetime) -> float:
    """Score a fact by its confidence, by how fresh it is, and by how often and how lately search has returned it."""
    use = 0.0
    if usage and usage.count > 0:
        use = _recency(usage.last_at, now) * usage.count / (usage.count + 1)
    freshness = _AGELESS_FRESHNESS if fact.category in _AGELESS_CATEGORIES else _recency(fact.last_said_at, now)
    return _CONFIDENCE_WEIGHT * fact.confidence + _FRESHNESS_WEIGHT * freshness + _USE_WEIGHT * use


def _recency(moment: datetime, now: datetime) -> float:
    """Return 1 for the present, and half as much for each half-life before it."""
    age_days = max(0.0, (now - moment).total_seconds()) / SECONDS_PER_DAY
    return math.exp2(-age_days / _HALF_LIFE_DAYS)
