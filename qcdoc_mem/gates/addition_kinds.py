"""Sorting a proposal's additions into new facts, answers and the remainders of stored facts.

All three are in the list `add`, but each rests on other evidence: the user's words, the assistant's, or a stored fact.
"""

from dataclasses import replace

from qcdoc_mem.gates.context import MAX_QUOTE_CHARS, GateContext
from qcdoc_mem.gates.evidence import Ending, Quote
from qcdoc_mem.models.proposal import Addition, Answer, Proposal, Readjudication, Remainder, Removal
from qcdoc_mem.models.records import ANSWER_CATEGORY, Fact


def sort_additions(proposal: Proposal, context: GateContext) -> Proposal:
    """Return the proposal with each answer as an `Answer`, and each remainder as a `Remainder`.

    A remainder's `replaces` becomes a decision of its own: a removal on the user's words, or else a verdict.
    """
    ending_names = [removal.id for removal in proposal.remove]
    ending_names += [item.id for item in proposal.readjudicate if item.verdict == "remove"]
    ending_ids = [context.extraction.resolve_id(name) for name in ending_names]

    additions: list[Addition] = []
    removals = list(proposal.remove)
    verdicts = list(proposal.readjudicate)
    for addition in proposal.add:
        if addition.category == ANSWER_CATEGORY and ANSWER_CATEGORY not in context.policy.categories:
            additions.append(Answer.model_construct(**dict(addition)))
            continue
        replaced_ids = context.extraction.replaced_ids(addition)
        source = _find_source(addition, [*replaced_ids, *ending_ids], context)
        if source is None and context.transcript.find_quote(addition.quote) is None:
            source = _find_source(addition, _find_quoted_facts(addition, proposal, context), context)
        if source is None:
            additions.append(addition)
            continue
        additions.append(Remainder.model_construct(**dict(addition), source_id=source.id))
        if source.id in ending_ids or source.id not in replaced_ids:
            continue
        ending_ids.append(source.id)
        if words := _find_ending_words(addition, source, context):
            removals.append(Removal(id=source.id, quote=words, scope="user", was_wrong=addition.was_wrong))
        elif source.disputed_at:
            verdicts.append(Readjudication(id=source.id, verdict="remove"))
    return replace(proposal, add=tuple(additions), remove=tuple(removals), readjudicate=tuple(verdicts))


def _find_quoted_facts(addition: Addition, proposal: Proposal, context: GateContext) -> list[str]:
    """Return the ids of the facts that an addition quotes, and that are disputed or that another addition replaces."""
    replaced_ids = set()
    for other in proposal.add:
        replaced_ids.update(context.extraction.replaced_ids(other))
    fact_ids = []
    for fact in context.extraction.snapshot.facts.values():
        if (fact.disputed_at or fact.id in replaced_ids) and fact.contains_words(addition.quote):
            fact_ids.append(fact.id)
    return fact_ids


def _find_source(addition: Addition, fact_ids: list[str], context: GateContext) -> Fact | None:
    """Return the stored fact of which an addition is only a part, if there is one."""
    for fact_id in fact_ids:
        fact = context.extraction.snapshot.facts.get(fact_id)
        if fact is None:
            continue
        quote = context.transcript.find_quote(addition.quote)
        if context.transcript.evidence.is_remainder(addition.content, fact, quote):
            return fact
    return None


def _find_ending_words(addition: Addition, source: Fact, context: GateContext) -> str | None:
    """Return the words that end the rest of a fact. If the addition quotes the fact itself, they are looked for."""
    if context.transcript.find_quote(addition.quote):
        return addition.quote
    for turn in reversed(context.extraction.turns):
        if turn.role != "user" or len(turn.text) > MAX_QUOTE_CHARS:
            continue
        quote = Quote(turn, turn.text)
        if context.transcript.evidence.judge_ending(source, quote, None, [addition.content]) is Ending.CLEAR:
            return turn.text
    return None
