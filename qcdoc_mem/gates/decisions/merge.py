"""The `merge` decision: put one fact in the place of several."""

from qcdoc_mem.gates import merging
from qcdoc_mem.gates.context import LockedContext, Rejection
from qcdoc_mem.gates.evidence import check_merge
from qcdoc_mem.models.proposal import Merge
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact

MAX_MERGES = 3
"""How many merges one proposal may have."""
MIN_SOURCES = 2
MAX_SOURCES = 8


def merges_are_within_the_limit(merge: Merge, context: LockedContext) -> Rejection | None:
    """One proposal may have only so many merges."""
    if context.merge_count >= MAX_MERGES:
        return Rejection(Reason.TOO_MANY)
    return None


def source_count_is_in_range(merge: Merge, context: LockedContext) -> Rejection | None:
    """A merge must name at least two facts, and not too many."""
    if MIN_SOURCES <= len(merge.ids) <= MAX_SOURCES:
        return None
    return Rejection(Reason.NOT_MERGEABLE)


def sources_are_available(merge: Merge, context: LockedContext) -> Rejection | None:
    """Each fact must be named once, be as the extractor saw it, and not be changed by an earlier decision."""
    source_ids = [context.extraction.resolve_id(name) for name in merge.ids]
    for fact_id in source_ids:
        if rejection := context.check_available(fact_id):
            return rejection
    if len(set(source_ids)) < len(source_ids):
        return Rejection(Reason.CONFLICT)
    return None


def sources_are_mergeable(merge: Merge, context: LockedContext) -> Rejection | None:
    """The facts must be open to merging, share their subject and dates, and all or none be able to fall due."""
    sources = _sources(merge, context)
    for fact in sources:
        if fact.category not in context.mergeable_categories or not merging.is_open_to_merging(fact, context.policy):
            return Rejection(Reason.NOT_MERGEABLE)
    if not merging.have_one_subject_and_time(sources):
        return Rejection(Reason.NOT_MERGEABLE)
    if not merging.have_compatible_lifetimes(sources, context.policy):
        return Rejection(Reason.NOT_MERGEABLE)
    return None


def text_loses_and_adds_nothing(merge: Merge, context: LockedContext) -> Rejection | None:
    """A merge has no quote, so its text must say what its sources say, and no more."""
    source_texts = [fact.content for fact in _sources(merge, context)]
    if reason := check_merge(source_texts, merge.content, context.policy.lexicon):
        return Rejection(reason)
    return None


def text_is_not_a_duplicate(merge: Merge, context: LockedContext) -> Rejection | None:
    """The merged fact must not duplicate a fact other than its sources."""
    fact = merging.build_merged_fact("", merge.content, merge.category, _sources(merge, context), context.policy)
    if duplicate_id := context.builder.find_duplicate(fact, ignoring=fact.merged_from):
        return Rejection(Reason.DUPLICATE, fact_id=duplicate_id)
    return None


def apply(merge: Merge, context: LockedContext) -> None:
    """Remove the sources, and store the merged fact."""
    sources = _sources(merge, context)
    fact = merging.build_merged_fact(context.write.new_id(), merge.content, merge.category, sources, context.policy)
    context.merge_count += 1
    for source in sources:
        context.builder.remove_fact(source, "merge")
    context.builder.put_fact(fact, "merge")
    context.protected_ids.add(fact.id)
    context.builder.record_outcome("merge", fact.content, fact.id)


def _sources(merge: Merge, context: LockedContext) -> list[Fact]:
    return [context.get_fact(name) for name in merge.ids]
