"""The `reinforce` decision: count and date it when the user says a stored fact again."""

from qcdoc_mem.gates.context import LockedContext, Rejection
from qcdoc_mem.models.lifecycle import restate_fact
from qcdoc_mem.models.proposal import Reinforcement
from qcdoc_mem.models.reasons import Reason


def fact_is_available(item: Reinforcement, context: LockedContext) -> Rejection | None:
    """The fact must be as the extractor saw it, and no earlier decision may have changed it."""
    return context.check_available(context.extraction.resolve_id(item.id))


def quote_restates_the_fact(item: Reinforcement, context: LockedContext) -> Rejection | None:
    """The quote must restate or confirm the fact. That settles a dispute, so then it must do so plainly."""
    fact = context.get_fact(item.id)
    quote = context.transcript.get_quote(item.quote)
    if reason := context.transcript.evidence.check_reinforcement(fact, quote):
        return Rejection(reason)
    if fact.disputed_at and not context.transcript.evidence.plainly_restates(fact, quote):
        return Rejection(Reason.NOT_RESTATED)
    # The message states the fact, so it is linked to it even if a later gate rejects the reinforcement.
    context.builder.record_quote(fact.id, quote)
    return None


def quote_is_not_older_than_the_fact(item: Reinforcement, context: LockedContext) -> Rejection | None:
    """An older conversation does not confirm a newer fact."""
    return context.check_not_older(context.transcript.get_quote(item.quote), context.get_fact(item.id).last_said_at)


def conversation_is_not_reread(item: Reinforcement, context: LockedContext) -> Rejection | None:
    """Reading a message a second time does not mean that the user said it twice."""
    if context.extraction.is_reread or context.transcript.get_quote(item.quote).turn.may_be_copy:
        return Rejection(Reason.DUPLICATE)
    return None


def apply(item: Reinforcement, context: LockedContext) -> None:
    """Add one to the fact's confirmations, and date the latest by the quoted message."""
    fact = context.get_fact(item.id)
    context.builder.put_fact(restate_fact(fact, context.transcript.get_quote(item.quote).turn.at), "reinforce")
    context.builder.record_outcome("reinforce", fact.content, fact.id)
