"""Following the user's request to forget something. What is forgotten is never past: it is hidden, and later erased."""

from qcdoc_mem.gates.context import MAX_QUOTE_CHARS, LockedContext, Rejection
from qcdoc_mem.gates.decisions.endings import MAX_ENDINGS
from qcdoc_mem.gates.evidence import Quote
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact


def apply(fact: Fact, request: Quote, context: LockedContext) -> Rejection | None:
    """Forget a fact that a removal names, if the request may be about it. Return the reason if it stays."""
    if not context.transcript.evidence.is_target_of_request(fact.content, request):
        return Rejection(Reason.NOT_CONTRADICTED)
    if context.ending_count >= MAX_ENDINGS:
        return Rejection(Reason.TOO_MANY)
    context.ending_count += 1
    context.builder.remove_fact(fact, "forget")
    context.builder.record_outcome("remove", fact.content, fact.id)
    return None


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
        if request.turn.at < fact.created_at or not evidence.is_target_of_request(fact.content, request):
            continue
        # No extractor has confirmed the request, so a remark that only sounds like one must not count.
        if evidence.plainly_asks_to_forget(fact.content, request.turn):
            return True
    return False
