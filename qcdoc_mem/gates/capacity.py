"""Which facts give way when a scope is full."""

import math
from collections.abc import Collection, Container, Mapping
from datetime import datetime

from qcdoc_mem.models.records import Fact, FactUsage

_HALF_LIFE_DAYS = 180
_CORRECTION_SHARE = 10  # One slot in ten.


def choose_evictions(
    facts: Collection[Fact],
    count: int,
    *,
    max_facts: int,
    protected: Container[str],
    uses: Mapping[str, FactUsage],
    now: datetime,
) -> list[Fact]:
    """Return up to `count` facts, the least valuable first, sparing the `protected` ids and the best corrections."""
    ranked = sorted(facts, key=lambda fact: (_value(fact, uses.get(fact.id), now), fact.id))
    corrections = [fact.id for fact in reversed(ranked) if fact.category == "correction"]
    reserved = set(corrections[: max_facts // _CORRECTION_SHARE])
    candidates = [fact for fact in ranked if fact.id not in protected]
    return sorted(candidates, key=lambda fact: fact.id in reserved)[:count]


def _value(fact: Fact, use: FactUsage | None, now: datetime) -> float:
    def recency(moment: datetime) -> float:
        return math.exp2(-max(0.0, (now - moment).total_seconds()) / 86_400 / _HALF_LIFE_DAYS)

    used = recency(use.last_at) * use.count / (use.count + 1) if use and use.count > 0 else 0.0
    # Who someone is and what they cannot have do not fade, and are the costliest things to lose.
    fresh = 1.5 if fact.category in ("identity", "constraint") else recency(fact.as_of)
    return 0.55 * fact.confidence + 0.25 * fresh + 0.2 * used
