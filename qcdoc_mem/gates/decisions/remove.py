"""The `remove` decision: remove a fact that the user ended, contradicted or asked to have forgotten."""

from qcdoc_mem.gates.context import MAX_QUOTE_CHARS, LockedContext, Rejection
from qcdoc_mem.gates.evidence import Quote
from qcdoc_mem.models.proposal import Addition, Removal
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact

MAX_REMOVALS = 10
"""How many facts one proposal may remove or replace."""


def fact_is_unchanged(removal: Removal, context: LockedContext) -> Rejection | None:
    """The fact must exist, and still be as the extractor saw it."""
    return context.check_unchanged(context.extraction.resolve_id(removal.id))


def fact_is_not_already_removed(removal: Removal, context: LockedContext) -> Rejection | None:
    """If an earlier decision has removed or replaced the fact, the receipt already says so and this one is skipped."""
    if context.builder.changes_fact(context.get_fact(removal.id).id):
        return Rejection(Reason.CONFLICT, in_receipt=False)
    return None


def fact_is_not_also_added(removal: Removal, context: LockedContext) -> Rejection | None:
    """A proposal that removes a fact and adds the same fact again contradicts itself, so the fact stays."""
    fact = context.get_fact(removal.id)
    for _, rejection in context.rejected_additions:
        if rejection.fact_id == fact.id:
            return Rejection(Reason.CONFLICT)
    return None


def replacement_was_not_rejected(removal: Removal, context: LockedContext) -> Rejection | None:
    """An old fact stays if the fact that was to replace it was rejected, unless the user asked to have it forgotten."""
    fact = context.get_fact(removal.id)
    quote = context.transcript.get_quote(removal.quote)
    evidence = context.transcript.evidence
    if evidence.asks_to_forget(quote):
        return None
    rejection = _find_rejection_of_replacement(fact, quote, context)
    if rejection is None:
        return None
    if rejection.review_id and evidence.check_removal(fact.content, quote) is None:
        # The replacement is in the review queue. Approving it will remove the old fact.
        context.builder.review_queue.add_replaced_fact(rejection.review_id, fact.id)
    if rejection.reason == Reason.AWAITING_REVIEW:
        return Rejection(Reason.AWAITING_REVIEW, review_id=rejection.review_id)
    return Rejection(Reason.REPLACEMENT_FAILED, review_id=rejection.review_id)


def quote_ends_the_fact(removal: Removal, context: LockedContext) -> Rejection | None:
    """The quote must end or contradict the fact, or ask for it to be forgotten."""
    fact = context.get_fact(removal.id)
    quote = context.transcript.get_quote(removal.quote)
    replacement = _find_accepted_replacement(quote, context)
    if reason := context.transcript.evidence.check_removal(fact.content, quote, replacement):
        return Rejection(reason)
    return None


def quote_is_not_older_than_the_fact(removal: Removal, context: LockedContext) -> Rejection | None:
    """An older conversation never removes a newer fact."""
    return context.check_not_older(context.transcript.get_quote(removal.quote), context.get_fact(removal.id).as_of)


def removals_are_within_the_limit(removal: Removal, context: LockedContext) -> Rejection | None:
    """One proposal may remove only so many facts."""
    if context.removed_count >= MAX_REMOVALS:
        return Rejection(Reason.TOO_MANY)
    return None


def apply(removal: Removal, context: LockedContext) -> None:
    """Remove the fact. One that the user asked to have forgotten is also erased later."""
    quote = context.transcript.get_quote(removal.quote)
    action = "forget" if context.transcript.evidence.asks_to_forget(quote) else "remove"
    remove_fact(context.get_fact(removal.id), action, context)


def remove_fact(fact: Fact, action: str, context: LockedContext) -> None:
    """Remove a stored fact, report that, and count it towards the limit. History records the `action`."""
    context.removed_count += 1
    context.builder.remove_fact(fact, action)
    context.builder.record_outcome("remove", fact.content, fact.id)


def forget_pending_facts(context: LockedContext) -> None:
    """Take out of the review queue each new fact that the user asks to have forgotten.

    An extractor is not shown the review queue, so it cannot propose these removals itself.
    """
    pending_items = [item for item in context.builder.review_queue if item.fact and not item.edits]
    if not pending_items:
        return
    requests = _find_requests_to_forget(context)
    for item in pending_items:
        if item.fact and _is_asked_to_be_forgotten(item.fact, requests, context):
            context.builder.forget_pending_item(item)


def _find_requests_to_forget(context: LockedContext) -> list[Quote]:
    requests = []
    for turn in context.extraction.turns:
        if turn.role != "user" or len(turn.text) > MAX_QUOTE_CHARS:
            continue
        quote = Quote(turn, turn.text)
        if context.transcript.evidence.asks_to_forget(quote):
            requests.append(quote)
    return requests


def _is_asked_to_be_forgotten(fact: Fact, requests: list[Quote], context: LockedContext) -> bool:
    evidence = context.transcript.evidence
    for request in requests:
        if request.turn.at < fact.created_at or evidence.check_removal(fact.content, request) is not None:
            continue
        # No extractor has confirmed the request, so a remark that only sounds like one must not count.
        if evidence.plainly_asks_to_forget(fact.content, request.turn):
            return True
    return False


def _find_accepted_replacement(quote: Quote, context: LockedContext) -> str | None:
    """Return the text of the first accepted addition that quotes the same words as a removal.

    Models often write a replacement as a removal beside an addition, without naming the old fact in `replaces`.
    """
    for addition in context.accepted_additions:
        if _quotes_the_same_words(addition, quote, context):
            return addition.content
    return None


def _find_rejection_of_replacement(fact: Fact, quote: Quote, context: LockedContext) -> Rejection | None:
    """Return the rejection of an addition that names the fact in `replaces`, or that shares the removal's quote."""
    has_accepted_replacement = _find_accepted_replacement(quote, context) is not None
    for addition, rejection in context.rejected_additions:
        if fact.id in context.extraction.replaced_ids(addition):
            return rejection
        if has_accepted_replacement or rejection.reason == Reason.DUPLICATE:
            continue
        if _quotes_the_same_words(addition, quote, context):
            return rejection
    return None


def _quotes_the_same_words(addition: Addition, quote: Quote, context: LockedContext) -> bool:
    other = context.transcript.find_quote(addition.quote)
    if other is None or other.turn != quote.turn:
        return False
    return other.text in quote.text or quote.text in other.text
