"""The `remove` decision: end a fact that the user says is over or was wrong, or forget one at their request."""

from qcdoc_mem.gates.context import LockedContext, Rejection
from qcdoc_mem.gates.decisions import endings, forget
from qcdoc_mem.gates.decisions.add import draft_fact
from qcdoc_mem.gates.evidence import Ending, Quote
from qcdoc_mem.models.proposal import Addition, Removal
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact


def fact_is_unchanged(removal: Removal, context: LockedContext) -> Rejection | None:
    """The fact must exist, and still be as the extractor saw it."""
    return context.check_unchanged(context.extraction.resolve_id(removal.id))


def fact_is_not_already_handled(removal: Removal, context: LockedContext) -> Rejection | None:
    """If an earlier decision has ended or disputed the fact, the receipt already says so and this one is skipped.

    A request to forget it is never skipped, unless the fact is gone already.
    """
    fact_id = context.get_fact(removal.id).id
    if not context.builder.changes_fact(fact_id):
        return None
    quote = context.transcript.find_quote(removal.quote)
    if quote and context.transcript.evidence.asks_to_forget(quote) and context.builder.find_fact(fact_id):
        return None
    return Rejection(Reason.CONFLICT, in_receipt=False)


def fact_is_not_also_added(removal: Removal, context: LockedContext) -> Rejection | None:
    """A proposal that removes a fact and adds the same fact again contradicts itself, so the fact stays."""
    fact = context.get_fact(removal.id)
    for _, rejection in context.rejected_additions:
        if rejection.fact_id == fact.id:
            return Rejection(Reason.CONFLICT)
    return None


def fact_is_still_current(removal: Removal, context: LockedContext) -> Rejection | None:
    """A past fact or an answer cannot end. It can only be forgotten, or be found to have been wrong."""
    if context.get_fact(removal.id).id in context.stored_facts or removal.was_wrong:
        return None
    if context.transcript.evidence.asks_to_forget(context.transcript.get_quote(removal.quote)):
        return None
    return Rejection(Reason.DUPLICATE)


def quote_is_not_older_than_the_fact(removal: Removal, context: LockedContext) -> Rejection | None:
    """An older conversation never ends a newer fact."""
    quote = context.transcript.get_quote(removal.quote)
    return context.check_not_older(quote, context.get_fact(removal.id).last_said_at)


def apply(removal: Removal, context: LockedContext) -> Rejection | None:
    """Forget, end or dispute the fact. Return the reason if it stays."""
    fact = context.get_fact(removal.id)
    quote = context.transcript.get_quote(removal.quote)
    evidence = context.transcript.evidence
    if removal.only_disputes:
        ending = endings.judge(fact, quote, None, context, was_wrong=False)
        at_most_doubtful = Ending.NONE if ending is Ending.NONE else Ending.DOUBTFUL
        return endings.apply(fact, at_most_doubtful, quote, None, context, was_wrong=False)
    if evidence.asks_to_forget(quote):
        return forget.apply(fact, quote, context)

    successor = _find_successor(fact, removal, quote, context)
    ending = endings.judge(fact, quote, successor, context, was_wrong=removal.was_wrong)
    if ending is Ending.NONE:
        return Rejection(Reason.NOT_CONTRADICTED)
    if rejection := _check_replacement(fact, removal, ending, context):
        return rejection
    return endings.apply(fact, ending, quote, successor, context, was_wrong=removal.was_wrong)


def _find_successor(fact: Fact, removal: Removal, quote: Quote, context: LockedContext) -> Fact | None:
    """Return an accepted new fact that quotes the same words as a removal, and takes the removed fact's place.

    Models often write a replacement as a removal beside an addition, without naming the old fact in `replaces`.
    """
    for addition in context.accepted_additions:
        if not _quotes_the_same_words(addition, quote, context):
            continue
        successor = draft_fact(addition, context)
        if endings.judge(fact, quote, successor, context, was_wrong=removal.was_wrong) in endings.SURE_ENDINGS:
            return successor
    return None


def _check_replacement(fact: Fact, removal: Removal, ending: Ending, context: LockedContext) -> Rejection | None:
    """If the fact that was to replace this one was rejected, dispute this one instead of ending it."""
    quote = context.transcript.get_quote(removal.quote)
    for addition, rejection in context.rejected_additions:
        if not _was_to_replace(addition, rejection, fact, quote, context):
            continue
        if rejection.review_id:
            # The replacement is in the review queue. Approving it will end the old fact.
            review_queue = context.builder.review_queue
            review_queue.add_replaced_fact(rejection.review_id, fact.id, ending, was_wrong=removal.was_wrong)
        endings.dispute(fact, quote, context, awaits_review=context.policy.needs_review(addition.category))
        if rejection.reason == Reason.AWAITING_REVIEW:
            return Rejection(Reason.AWAITING_REVIEW, review_id=rejection.review_id)
        return Rejection(Reason.REPLACEMENT_FAILED, review_id=rejection.review_id)
    return None


def _was_to_replace(addition: Addition, rejection: Rejection, fact: Fact, quote: Quote, context: LockedContext) -> bool:
    """Tell whether a rejected addition names a fact in `replaces`, or is the only one with the removal's quote."""
    if fact.id in context.extraction.replaced_ids(addition):
        return True
    if rejection.reason == Reason.DUPLICATE or not _quotes_the_same_words(addition, quote, context):
        return False
    return not any(_quotes_the_same_words(accepted, quote, context) for accepted in context.accepted_additions)


def _quotes_the_same_words(addition: Addition, quote: Quote, context: LockedContext) -> bool:
    other = context.transcript.find_quote(addition.quote)
    if other is None or other.turn != quote.turn:
        return False
    return other.text in quote.text or quote.text in other.text
