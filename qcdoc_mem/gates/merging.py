"""Which facts may be merged, and what the merged fact inherits."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.staleness import due_date
from qcdoc_mem.models.records import Fact

MIN_SOURCES, MAX_SOURCES = 2, 8
MAX_MERGES = 3


def mergeable_categories(facts: Iterable[Fact], policy: Policy) -> set[str]:
    """Return the categories that are crowded enough to merge in. Words that a person approved stay as they are."""
    if not policy.merge_enabled:
        return set()
    counts = Counter(fact.category for fact in facts)
    crowded = (name for name, count in counts.items() if count >= policy.merge_min_facts)
    return {name for name in crowded if name != "correction" and not policy.needs_review(name)}


def build_merged_fact(fact_id: str, content: str, category: str, sources: Sequence[Fact], policy: Policy) -> Fact:
    """Build the fact that stands for `sources`: their best confidence, newest date, earliest deadline and quotes."""
    newest = max(sources, key=lambda fact: fact.created_at)
    deadlines = [due_date(fact, policy) for fact in sources]
    categories = [fact.category for fact in sources]
    fact = Fact(
        id=fact_id,
        content=content,
        category=category if category in categories else newest.category,
        confidence=max(fact.confidence for fact in sources),
        created_at=newest.created_at,
        updated_at=max(fact.updated_at for fact in sources),
        source="consolidation",
        quote="\n".join(dict.fromkeys(fact.quote for fact in sources if fact.quote)),
        confirmations=max(fact.confirmations for fact in sources),
        confirmed_at=max((fact.confirmed_at for fact in sources if fact.confirmed_at), default=None),
        merged_from=tuple(fact.id for fact in sources),
    )
    earliest = min(filter(None, deadlines), default=None)
    return replace(fact, valid_days=max(1, (earliest - fact.as_of).days)) if earliest else fact


def have_compatible_lifetimes(sources: Sequence[Fact], policy: Policy) -> bool:
    """Tell whether a merge keeps the right facts due: an allergy must not inherit a deadline, nor a whim escape one."""
    return not any(fact.source == "handwritten" for fact in sources) and (
        len({due_date(fact, policy) is None for fact in sources}) == 1
    )
