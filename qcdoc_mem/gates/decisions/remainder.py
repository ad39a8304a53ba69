"""An addition that keeps part of a fact, when the user has ended the rest.

"I'm not vegetarian anymore" ends half of "Is vegetarian and allergic to peanuts". The user did not mention peanuts
this time, so "Is allergic to peanuts" rests on the old fact, and takes over its quote and its date.
"""

from dataclasses import replace

from qcdoc_mem.gates.context import LockedContext, Rejection
from qcdoc_mem.gates.decisions.add import queue_for_review
from qcdoc_mem.gates.decisions.new_fact import choose_category
from qcdoc_mem.models.lifecycle import clear_dispute
from qcdoc_mem.models.proposal import Remainder
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact
from qcdoc_mem.models.subjects import means_the_user, names_subject


def source_has_ended_or_is_disputed(remainder: Remainder, context: LockedContext) -> Rejection | None:
    """While the whole fact stands undisputed, a part of it is a duplicate."""
    if rejection := context.check_unchanged(remainder.source_id):
        return rejection
    source = context.builder.find_fact(remainder.source_id)
    if source and source.ended_at is None and source.disputed_at is None:
        return Rejection(Reason.DUPLICATE, fact_id=source.id)
    return None


def remainder_is_not_a_duplicate(remainder: Remainder, context: LockedContext) -> Rejection | None:
    """The part may already be stored as a fact of its own."""
    if duplicate_id := context.builder.find_duplicate(_build_fact(remainder, context)):
        return Rejection(Reason.DUPLICATE, fact_id=duplicate_id)
    return None


def remainder_needs_no_review(remainder: Remainder, context: LockedContext) -> Rejection | None:
    """Its wording is the extractor's, so it is reviewed as any new fact is."""
    fact = _build_fact(remainder, context)
    if not context.policy.needs_review(fact.category):
        return None
    return queue_for_review(replace(fact, id=context.write.new_id()), None, context)


def apply(remainder: Remainder, context: LockedContext) -> None:
    """Store the part that is still true."""
    fact = replace(_build_fact(remainder, context), id=context.write.new_id())
    context.builder.put_fact(fact, "add")
    context.builder.record_outcome("add", fact.content, fact.id)
    context.protected_ids.add(fact.id)


def _build_fact(remainder: Remainder, context: LockedContext) -> Fact:
    source = context.get_fact(remainder.source_id)
    subject = source.subject
    if not means_the_user(remainder.subject) and names_subject(source.content, remainder.subject):
        subject = remainder.subject
    return replace(
        clear_dispute(source),
        id="",
        content=remainder.content,
        category=choose_category(remainder, context.policy),
        subject=subject,
        replaces=(source.id,),
        merged_from=(),
        revision=1,
        extra="",
    )
