"""Which facts may be merged, and what the merged fact inherits from them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.staleness import due_date
from qcdoc_mem.models.records import Fact


def mergeable_categories(facts: Iterable[Fact], policy: Policy) -> set[str]:
    """Return the categories that have enough facts to merge.

    Corrections are never merged. Nor are facts in a reviewed category, whose wording a person has approved.
    """
    if not policy.merge_enabled:
        return set()
    categories = set()
    for category, count in Counter(fact.category for fact in facts).items():
        if count >= policy.merge_min_facts and category != "correction" and not policy.needs_review(category):
            categories.add(category)
    return categories


def have_compatible_lifetimes(sources: Sequence[Fact], policy: Policy) -> bool:
    """Tell whether all or none of some facts can fall due, and none was written by hand.

    Otherwise an allergy could inherit a due date from a passing interest, or the interest could escape its own.
    """
    if any(fact.source == "handwritten" for fact in sources):
        return False
    can_fall_due = {due_date(fact, policy) is not None for fact in sources}
    return len(can_fall_due) == 1


def build_merged_fact(fact_id: str, content: str, category: str, sources: Sequence[Fact], policy: Policy) -> Fact:
    """Return the fact that replaces `sources`, with their best confidence, newest date, first due date and quotes."""
    newest = max(sources, key=lambda fact: fact.created_at)
    if not any(fact.category == category for fact in sources):
        category = newest.category
    distinct_quotes = dict.fromkeys(fact.quote for fact in sources if fact.quote)
    confirmation_times = [fact.confirmed_at for fact in sources if fact.confirmed_at]
    merged = Fact(
        id=fact_id,
        content=content,
        category=category,
        confidence=max(fact.confidence for fact in sources),
        created_at=newest.created_at,
        updated_at=max(fact.updated_at for fact in sources),
        source="consolidation",
        quote="\n".join(distinct_quotes),
        confirmations=max(fact.confirmations for fact in sources),
        confirmed_at=max(confirmation_times, default=None),
        merged_from=tuple(fact.id for fact in sources),
    )
    due_dates = []
    for fact in sources:
        if date := due_date(fact, policy):
            due_dates.append(date)
    if not due_dates:
        return merged
    return replace(merged, valid_days=max(1, (min(due_dates) - merged.as_of).days))
