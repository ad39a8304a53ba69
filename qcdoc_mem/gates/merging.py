"""Which facts may be merged, and what the merged fact inherits from them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.staleness import due_date
from qcdoc_mem.models.records import Fact
from qcdoc_mem.models.subjects import subject_key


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


def is_open_to_merging(fact: Fact, policy: Policy) -> bool:
    """Tell whether a fact may be a source. A merge would lose a person's own wording, a dispute or an event's date."""
    return fact.source != "handwritten" and fact.disputed_at is None and not policy.is_event(fact)


def have_one_subject_and_time(sources: Sequence[Fact]) -> bool:
    """Tell whether some facts are all about one person or thing, said by one person, and have the same dates."""
    descriptions = {(subject_key(fact.subject), fact.valid_from, fact.valid_until) for fact in sources}
    speakers = {subject_key(fact.speaker) for fact in sources if fact.speaker}
    return len(descriptions) == 1 and len(speakers) <= 1


def have_compatible_lifetimes(sources: Sequence[Fact], policy: Policy) -> bool:
    """Tell whether all or none of some facts can fall due.

    Otherwise an allergy could inherit a due date from a passing interest, or the interest could escape its own.
    """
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
        subject=newest.subject,
        speaker=newest.speaker,
        valid_from=newest.valid_from,
        valid_until=newest.valid_until,
    )
    due_dates = []
    for fact in sources:
        if date := due_date(fact, policy):
            due_dates.append(date)
    if not due_dates:
        return merged
    return replace(merged, valid_days=max(1, (min(due_dates) - merged.last_said_at).days))
