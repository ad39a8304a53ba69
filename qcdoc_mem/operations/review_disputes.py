"""The planners with which a person settles a disputed fact."""

from dataclasses import replace

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.gates.plan_builder import PlanBuilder, WriteContext
from qcdoc_mem.gates.review_queue import dispute_review_id
from qcdoc_mem.gates.secrets.redaction import resolve_redacted_edit
from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.lifecycle import clear_dispute, end_fact
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact, reword_fact
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.operations.fact_plans import refuse_secrets


def find_disputed_fact(snapshot: Snapshot, review_id: str) -> Fact | None:
    """Return the current fact whose dispute has this review id, if there is one."""
    for fact in snapshot.facts.values():
        if fact.disputed_at and dispute_review_id(fact) == review_id:
            return fact
    return None


def plan_end_disputed(context: WriteContext, fact: Fact, content: str | None, category: str | None) -> Plan:
    """Plan to make a disputed fact past. `content` is the part of it that is still true, which becomes a new fact.

    The first outcome has the id of that part, or else of the past fact. Any others are evictions.
    """
    builder = PlanBuilder(context)
    builder.put_fact(end_fact(fact, fact.disputed_at or context.now), "remove")
    if content is not None:
        _add_remainder(context, builder, fact, content, category)
    elif category is not None:
        raise InvalidRequestError("a category is for the part that is still true; give that part's text too")
    else:
        builder.record_outcome("remove", fact.content, fact.id)
    return builder.build()


def plan_keep_disputed(context: WriteContext, fact: Fact) -> Plan:
    """Plan to clear a fact's mark, because it is still true. Words up to the time of those cannot mark it again."""
    builder = PlanBuilder(context)
    builder.put_fact(replace(clear_dispute(fact), reviewed_at=fact.disputed_at), "readjudicate")
    return builder.build()


def _add_remainder(
    context: WriteContext, builder: PlanBuilder, whole: Fact, content: str, category: str | None
) -> None:
    if resolve_redacted_edit(whole.content, content, context.policy.redact) == whole.content:
        raise InvalidRequestError("give only the part that is still true; if all of it is, reject this item")
    refuse_secrets(context, content)
    part = replace(
        reword_fact(clear_dispute(whole), content),
        id=context.new_id(),
        category=category or whole.category,
        updated_at=context.now,
        message_id=whole.message_id,
        replaces=(whole.id,),
        merged_from=(),
        revision=1,
        extra="",
    )
    if duplicate_id := builder.find_duplicate(part):
        builder.record_outcome("add", content, duplicate_id, Reason.DUPLICATE)
        return
    builder.put_fact(part, "add")
    builder.record_outcome("add", content, part.id)
    builder.evict_over_capacity({part.id})
