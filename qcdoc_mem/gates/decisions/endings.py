"""What becomes of a stored fact when the user's words are said to end it.

An addition's `replaces` and a removal both come here, whether a model or the built-in rules proposed them:

- After a clear ending the fact is past. If it was never true, or is only refined, it is removed.
- After a doubtful or partial one it stays, marked with the words, until a person or a model settles it.
- Words that are older than the fact, or that are plainly about something else, change nothing.
"""

from dataclasses import replace

from qcdoc_mem.gates.context import LockedContext, Rejection
from qcdoc_mem.gates.evidence import Ending, Quote, shares_key_term
from qcdoc_mem.gates.review_queue import dispute_review_id
from qcdoc_mem.models.lifecycle import dispute_fact, end_fact, replace_fact
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact
from qcdoc_mem.models.subjects import have_other_speakers, have_same_subject, names_subject
from qcdoc_mem.text.partial_dates import last_day, may_be_the_same

MAX_ENDINGS = 10
"""How many facts one proposal may end or remove. Any more are only disputed."""

SURE_ENDINGS = (Ending.CLEAR, Ending.REFINED)


def judge(fact: Fact, quote: Quote, successor: Fact | None, context: LockedContext, *, was_wrong: bool) -> Ending:
    """Return how surely a quote ends a fact. `successor` is the new fact that is to take its place, if there is one."""
    evidence = context.transcript.evidence
    remainders = context.remainders_of(fact.id)
    if successor and not have_same_subject(fact, successor):
        # News of someone else takes no fact's place, but it may bear on one: "My daughter was born on Tuesday."
        if have_other_speakers(fact, successor):
            return Ending.NONE
        if fact.subject and successor.subject:
            names_its_subject = shares_key_term(quote.text, [fact.subject], context.policy.lexicon)
            is_their_relative = names_subject(successor.subject, fact.subject)
            return Ending.DOUBTFUL if names_its_subject and not is_their_relative else Ending.NONE
        if evidence.judge_ending(fact, quote, None, remainders) is Ending.NONE:
            return Ending.NONE
        return Ending.DOUBTFUL

    ending = evidence.judge_ending(fact, quote, successor, remainders, was_wrong=was_wrong)
    if _is_event_that_was_over(fact) and not was_wrong:
        return _judge_past_event(fact, successor, ending)
    if ending is Ending.CLEAR and (quote.turn.may_be_copy or context.would_lose_a_part(fact)):
        return Ending.DOUBTFUL
    return ending


def apply(
    fact: Fact, ending: Ending, quote: Quote, successor: Fact | None, context: LockedContext, *, was_wrong: bool
) -> Rejection | None:
    """Carry out a judgement. Return None if the fact has ended, and otherwise the reason why it stays."""
    if ending is Ending.NONE:
        return Rejection(Reason.NOT_CONTRADICTED)
    if ending is Ending.DOUBTFUL:
        return Rejection(Reason.NOT_CONTRADICTED, fact.id, review_id=dispute(fact, quote, context))
    if context.ending_count >= MAX_ENDINGS:
        return Rejection(Reason.TOO_MANY, fact.id, review_id=dispute(fact, quote, context))

    builder = context.builder
    action = "replace" if successor else "remove"
    if was_wrong and not context.transcript.evidence.tells_of_a_change(quote):
        builder.remove_fact(fact, action)
    elif ending is Ending.REFINED:
        builder.remove_fact(fact, "refine")
    elif successor:
        builder.put_fact(replace_fact(fact, successor, quote.turn.at, context.write.now.date()), action)
    else:
        builder.put_fact(end_fact(fact, quote.turn.at), action)
    builder.record_cause(fact.id, quote.turn)
    if successor:
        _record_replacement(fact, successor, context)
    context.ending_count += 1
    builder.record_outcome("remove", fact.content, fact.id)
    return None


def dispute(fact: Fact, quote: Quote, context: LockedContext, *, awaits_review: bool = False) -> str | None:
    """Mark a current fact with words that may have ended it. Return the mark's review id, or None if it has none.

    Words that are private, or that ask for something to be forgotten, are never stored, and so leave no mark.
    """
    if fact.id not in context.stored_facts or context.builder.changes_fact(fact.id):
        return None
    if quote.turn.private or context.transcript.evidence.asks_to_forget(quote):
        return None
    if fact.reviewed_at and quote.turn.at <= fact.reviewed_at:
        return None  # A person or a model has found it true in spite of what had been said by then.
    if fact.disputed_at and quote.turn.at <= fact.disputed_at:
        return dispute_review_id(fact)
    words = quote.text
    if context.policy.find_secret(words) or context.was_deleted_since(words, quote):
        words = ""
    awaits_review = awaits_review or context.policy.needs_review(fact.category)
    disputed = dispute_fact(fact, words, quote.turn.at, awaits_review=awaits_review)
    context.builder.put_fact(disputed, "dispute")
    context.builder.record_cause(fact.id, quote.turn)
    return dispute_review_id(disputed)


def _record_replacement(fact: Fact, successor: Fact, context: LockedContext) -> None:
    """Name a fact in the `replaces` of its new successor, if the proposal had them as a removal and an addition."""
    for change in context.builder.fact_changes:
        added = change.after
        if added and change.before is None and added.content == successor.content and fact.id not in added.replaces:
            context.builder.amend_fact(replace(added, replaces=(*added.replaces, fact.id)))


def _is_event_that_was_over(fact: Fact) -> bool:
    """Tell whether a fact is an event that was over when it was told. One in the same month may still be a plan."""
    if not fact.is_dated_event or fact.valid_from is None:
        return False
    return last_day(fact.valid_until or fact.valid_from) < fact.last_said_at.date()


def _judge_past_event(event: Fact, successor: Fact | None, ending: Ending) -> Ending:
    """What has happened stays true, so words at most dispute it. The same on another date is another event."""
    if successor and successor.valid_from and event.valid_from:
        if not may_be_the_same(event.valid_from, successor.valid_from):
            return Ending.NONE
        return ending if ending is Ending.REFINED else Ending.DOUBTFUL
    return Ending.DOUBTFUL if ending is Ending.CLEAR else ending
