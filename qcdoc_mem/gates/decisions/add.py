"""The `add` decision: store a new fact, and end the facts that it replaces.

The gates here judge the new fact alone. One that passes is stored, whatever becomes of its `replaces`.
"""

from dataclasses import replace

from qcdoc_mem.gates.context import ExtractionInput, LockedContext, Rejection
from qcdoc_mem.gates.decisions import endings, forget, older_facts
from qcdoc_mem.gates.decisions.new_fact import build_fact
from qcdoc_mem.gates.evidence import Ending, Quote
from qcdoc_mem.models.lifecycle import is_older, restate_fact, was_said_before_it_ended
from qcdoc_mem.models.proposal import Addition
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.models.subjects import have_same_subject

_REASONS_THAT_LEAVE_THE_WORDS_REAL = (
    Reason.UNSUPPORTED,
    Reason.REVERSED,
    Reason.FOREIGN_DETAIL,
    Reason.SECRET,
    Reason.TOO_LONG,
    Reason.AWAITING_REVIEW,
    Reason.CAPACITY,
)
"""These reasons fault only the new fact, so the user's words may still have ended the old one."""


def quote_is_not_private(addition: Addition, context: LockedContext) -> Rejection | None:
    """A message that the user marked as private can ask for a removal, but cannot support a new fact."""
    if context.transcript.get_addition_quote(addition).turn.private:
        return Rejection(Reason.UNSUPPORTED)
    return None


def fact_was_not_deleted_since(addition: Addition, context: LockedContext) -> Rejection | None:
    """An old message must not bring back a fact that someone has since deleted or reworded."""
    fact = draft_fact(addition, context)
    if context.builder.find_duplicate(fact):
        return None  # The fact is stored now, so nothing would be brought back.
    quote = context.transcript.get_addition_quote(addition)
    if not context.was_deleted_since(addition.content, quote, fact.valid_from if fact.is_dated_event else None):
        return None
    context.builder.hide_turn(replace(fact, id=context.write.new_id()), quote)
    return Rejection(_check_evidence(addition, context) or Reason.OLDER_THAN_STORED)


def fact_has_not_ended_since(addition: Addition, context: LockedContext) -> Rejection | None:
    """An old message must not make a past fact current again."""
    fact = draft_fact(addition, context)
    if context.builder.find_duplicate(fact):
        return None
    quote = context.transcript.get_addition_quote(addition)
    for stored in context.builder.find_same_words(fact):
        if was_said_before_it_ended(fact, stored):
            context.builder.record_quote(stored.id, quote)
            return Rejection(Reason.OLDER_THAN_STORED)
        if quote.turn.may_be_copy and stored.ended_at and have_same_subject(stored, fact):
            # The user may instead have said it again, so the words are kept beside what they would replace.
            for old_fact in _replaced_facts(addition, context):
                _dispute(old_fact, fact, addition, context)
            return Rejection(Reason.OLDER_THAN_STORED)
    return None


def quote_supports_the_fact(addition: Addition, context: LockedContext) -> Rejection | None:
    """The user's words must say what the fact says.

    This check compares words and can be wrong, so a fact that fails it goes to the review queue where that is safe.
    """
    reason = _check_evidence(addition, context)
    if reason is None:
        return None
    if not _may_be_reviewed(addition, context):
        return Rejection(reason)
    review_id = context.builder.review_queue.add_fact(_pending_fact(addition, context), reason)
    return Rejection(reason, review_id=review_id)


def fact_is_not_a_duplicate(addition: Addition, context: LockedContext) -> Rejection | None:
    """A fact that is already stored is not stored again.

    A duplicate passes if `apply` has other work to do for it: ending what it replaces, or updating the stored fact.
    """
    fact = draft_fact(addition, context)
    duplicate_id = context.builder.find_duplicate(fact)
    if duplicate_id is None:
        return None
    context.builder.record_quote(duplicate_id, context.transcript.get_addition_quote(addition))
    replaces_its_duplicate = duplicate_id in context.extraction.replaced_ids(addition)
    if _replaced_facts(addition, context) and not replaces_its_duplicate:
        return None
    if _restated_fact(duplicate_id, addition, context):
        return None
    return Rejection(Reason.DUPLICATE, fact_id=duplicate_id)


def fact_needs_no_review(addition: Addition, context: LockedContext) -> Rejection | None:
    """A new fact in one of the team's `review_categories` goes to the review queue instead of being stored."""
    fact = draft_fact(addition, context)
    if context.builder.find_duplicate(fact) or not context.policy.needs_review(fact.category):
        return None
    return queue_for_review(_pending_fact(addition, context), context.transcript.get_addition_quote(addition), context)


def apply(addition: Addition, context: LockedContext) -> None:
    """Store the fact unless it is stored already, and end or dispute the facts that it replaces."""
    builder = context.builder
    quote = context.transcript.get_addition_quote(addition)
    fact = draft_fact(addition, context)
    judgements = _judge_replaced_facts(addition, context)

    if duplicate_id := builder.find_duplicate(fact):
        judgements.pop(duplicate_id, None)
        if restated := _restated_fact(duplicate_id, addition, context):
            builder.put_fact(restated, "reinforce")
            builder.record_outcome("reinforce", restated.content, restated.id)
        else:
            builder.record_outcome("add", addition.content, duplicate_id, Reason.DUPLICATE)
    else:
        ended_ids = [fact_id for fact_id, ending in judgements.items() if ending in endings.SURE_ENDINGS]
        fact = replace(fact, id=context.write.new_id(), replaces=tuple(ended_ids))
        builder.put_fact(fact, "add")
        builder.record_quote(fact.id, quote)
        builder.record_outcome("add", fact.content, fact.id)
        older_facts.shorten_earlier_facts(fact, quote, context)
        if fact.replaces or fact.category == "correction":
            context.protected_ids.add(fact.id)

    for fact_id, ending in judgements.items():
        old_fact = context.get_fact(fact_id)
        if builder.changes_fact(fact_id):
            continue  # Two new facts may both replace the same old one.
        if _is_asked_to_be_forgotten(old_fact, quote, context):
            rejection = forget.apply(old_fact, quote, context)
        else:
            rejection = endings.apply(old_fact, ending, quote, fact, context, was_wrong=addition.was_wrong)
        if rejection:
            context.record_rejection("remove", old_fact.content, rejection)


def dispute_replaced_facts(addition: Addition, rejection: Rejection, context: LockedContext) -> None:
    """Mark the facts that a rejected addition was to replace, since the user's words may still have ended them."""
    if rejection.reason not in _REASONS_THAT_LEAVE_THE_WORDS_REAL or not context.transcript.find_quote(addition.quote):
        return
    quote = context.transcript.get_addition_quote(addition)
    fact = build_fact(addition, quote, context)
    for old_fact in _replaced_facts(addition, context):
        if _is_older_than(old_fact, fact, addition, context):
            continue
        if rejection.review_id:
            ending = endings.judge(old_fact, quote, fact, context, was_wrong=addition.was_wrong)
            review_queue = context.builder.review_queue
            review_queue.add_replaced_fact(rejection.review_id, old_fact.id, ending, was_wrong=addition.was_wrong)
        _dispute(old_fact, fact, addition, context)


def draft_fact(addition: Addition, context: LockedContext) -> Fact:
    """Return the fact that an addition would store, with no id. It is past if it is older than what it replaces."""
    if addition not in context.drafts:
        quote = context.transcript.get_addition_quote(addition)
        fact = build_fact(addition, quote, context)
        replaced_facts = _replaced_facts(addition, context)
        newer_facts = [old_fact for old_fact in replaced_facts if _is_older_than(old_fact, fact, addition, context)]
        fact = older_facts.give_way(fact, newer_facts, quote, context)
        context.drafts[addition] = fact
    return context.drafts[addition]


def queue_for_review(fact: Fact, quote: Quote | None, context: LockedContext) -> Rejection:
    """Put a new fact in the review queue because of its category, and return the rejection that says so."""
    review_queue = context.builder.review_queue
    review_id = review_queue.add_fact(fact)
    if review_id is None:
        return Rejection(Reason.CAPACITY)
    pending_fact = review_queue.find_fact(review_id)
    if pending_fact and quote:
        # The link to its message keeps search from returning the message in the place of the unapproved fact.
        context.builder.record_quote(pending_fact.id, quote)
    return Rejection(Reason.AWAITING_REVIEW, review_id=review_id)


def find_replaced_facts(addition: Addition, extraction: ExtractionInput, snapshot: Snapshot) -> list[Fact]:
    """Return the current and past facts that an addition says it replaces."""
    facts = []
    for fact_id in extraction.replaced_ids(addition):
        fact = snapshot.find_fact(fact_id)
        if fact and not fact.is_answer:
            facts.append(fact)
    return facts


def _replaced_facts(addition: Addition, context: LockedContext) -> list[Fact]:
    return find_replaced_facts(addition, context.extraction, context.write.snapshot)


def _check_evidence(addition: Addition, context: LockedContext) -> Reason | None:
    return context.transcript.check_addition(addition, _replaced_facts(addition, context))


def _is_older_than(old_fact: Fact, fact: Fact, addition: Addition, context: LockedContext) -> bool:
    quote = context.transcript.get_addition_quote(addition)
    return older_facts.is_older_than(fact, old_fact, quote, context, was_wrong=addition.was_wrong)


def _judge_replaced_facts(addition: Addition, context: LockedContext) -> dict[str, Ending]:
    """Return, by id, how surely an addition ends each fact that it replaces. Report those that it may not touch."""
    quote = context.transcript.get_addition_quote(addition)
    fact = draft_fact(addition, context)
    judgements = {}
    for old_fact in _replaced_facts(addition, context):
        if _is_older_than(old_fact, fact, addition, context):
            context.record_rejection("remove", old_fact.content, Rejection(Reason.OLDER_THAN_STORED))
        elif rejection := context.check_unchanged(old_fact.id):
            _dispute(old_fact, fact, addition, context)
            context.record_rejection("remove", old_fact.content, rejection)
        elif old_fact.id in context.stored_facts or addition.was_wrong:
            judgements[old_fact.id] = endings.judge(old_fact, quote, fact, context, was_wrong=addition.was_wrong)
    return judgements


def _is_asked_to_be_forgotten(fact: Fact, quote: Quote, context: LockedContext) -> bool:
    evidence = context.transcript.evidence
    return evidence.asks_to_forget(quote) and evidence.is_target_of_request(fact.content, quote)


def _dispute(old_fact: Fact, fact: Fact, addition: Addition, context: LockedContext) -> None:
    """Mark a fact that an addition may have ended, but is not allowed to end."""
    quote = context.transcript.get_addition_quote(addition)
    if endings.judge(old_fact, quote, fact, context, was_wrong=addition.was_wrong) in (Ending.CLEAR, Ending.DOUBTFUL):
        endings.dispute(old_fact, quote, context, awaits_review=context.policy.needs_review(fact.category))


def _restated_fact(stored_id: str, addition: Addition, context: LockedContext) -> Fact | None:
    """Return a stored fact as it is after being said again, if that gives it a date or settles its dispute."""
    stored = context.stored_facts.get(stored_id)
    fact = draft_fact(addition, context)
    quote = context.transcript.get_addition_quote(addition)
    if stored is None or context.builder.changes_fact(stored_id):
        return None
    if context.extraction.is_reread or quote.turn.may_be_copy:
        return None
    if stored.disputed_at and not context.transcript.evidence.plainly_restates(stored, quote):
        return None
    if context.policy.needs_review(stored.category) or is_older(fact, stored, context.write.now):
        return None
    restated = restate_fact(stored, fact.created_at, fact.valid_from, fact.valid_until)
    has_new_dates = (restated.valid_from, restated.valid_until) != (stored.valid_from, stored.valid_until)
    if has_new_dates or restated.disputed_at != stored.disputed_at:
        return restated
    return None


def _pending_fact(addition: Addition, context: LockedContext) -> Fact:
    """Return the fact for the review queue. `dispute_replaced_facts` records what approving it should end."""
    return replace(draft_fact(addition, context), id=context.write.new_id())


def _may_be_reviewed(addition: Addition, context: LockedContext) -> bool:
    """Tell whether an unsupported fact may wait in the review queue, which stores its text."""
    if context.extraction.saw_private_text or context.builder.find_duplicate(draft_fact(addition, context)):
        return False
    return context.transcript.erasure_filter.remove_erased_sentences(addition.content) == addition.content
