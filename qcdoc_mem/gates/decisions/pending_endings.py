"""Marking a fact that still waits for review with later words that may end it, so that a reviewer sees them.

An extractor never sees such a fact, so it cannot propose its removal. Nobody has paired the words with the fact, so
only a sentence that has one of its key terms is judged, and at most disputes it.
"""

from collections.abc import Iterator
from dataclasses import replace

from qcdoc_mem.gates.context import MAX_QUOTE_CHARS, LockedContext
from qcdoc_mem.gates.evidence import Ending, Quote, shares_key_term
from qcdoc_mem.models.lifecycle import dispute_fact
from qcdoc_mem.models.records import Fact
from qcdoc_mem.text.words import split_sentences


def dispute_pending_facts(context: LockedContext) -> None:
    """Dispute, in the review queue, each fact that a later sentence of the user's ends or may end."""
    if not context.policy.review_categories:
        return
    review_queue = context.builder.review_queue
    sentences = list(_find_sentences(context))
    for item in review_queue:
        fact = item.fact
        if fact is None or item.edits or (fact.is_dated_event and not fact.is_plan):
            continue
        terms = set(context.policy.analyzer.content_terms(fact.content))
        for quote, quote_terms in sentences:
            is_later = quote.turn.at > fact.last_said_at
            if is_later and context.builder.is_current(fact) and not terms.isdisjoint(quote_terms):
                fact = _apply(fact, quote, context)
        if fact != item.fact:
            review_queue.update(item.id, replace(item, fact=fact))


def _find_sentences(context: LockedContext) -> Iterator[tuple[Quote, set[str]]]:
    for turn in context.transcript.turns:
        if turn.role != "user" or turn.private or turn.may_be_copy:
            continue
        for sentence in split_sentences(turn.text):
            if len(sentence) <= MAX_QUOTE_CHARS:
                yield Quote(turn, sentence), set(context.policy.analyzer.index_terms(sentence))


def _apply(fact: Fact, quote: Quote, context: LockedContext) -> Fact:
    evidence = context.transcript.evidence
    if not shares_key_term(quote.text, [fact.content], context.policy.lexicon) or evidence.asks_to_forget(quote):
        return fact
    ending = evidence.judge_ending(fact, quote)
    if ending is Ending.NONE or (fact.disputed_at and quote.turn.at <= fact.disputed_at):
        return fact
    if ending is Ending.DOUBTFUL and not (evidence.leaves_a_part(fact, quote, []) or evidence.tells_of_a_change(quote)):
        return fact
    is_unsafe = context.policy.find_secret(quote.text) or context.was_deleted_since(quote.text, quote)
    return dispute_fact(fact, "" if is_unsafe else quote.text, quote.turn.at, awaits_review=True)
