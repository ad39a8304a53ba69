"""A new fact that is older than what it would replace. It changes nothing, and is stored as a past fact."""

from qcdoc_mem.gates.context import LockedContext
from qcdoc_mem.gates.decisions import endings
from qcdoc_mem.gates.evidence import Ending, Quote
from qcdoc_mem.models.lifecycle import days_begun_before, end_before, is_older
from qcdoc_mem.models.records import Fact
from qcdoc_mem.models.subjects import have_same_subject

_LONG_AGO_DAYS = 5 * 365
"""If a stored fact has no start, a change within this many days before it was said may be late news."""


def is_older_than(fact: Fact, stored: Fact, quote: Quote, context: LockedContext, *, was_wrong: bool) -> bool:
    """Tell whether a new fact was said before a stored one, or tells of an earlier time and does not clearly end it."""
    now = context.write.now
    if is_older(fact, stored, now):
        return True
    began_earlier = days_begun_before(fact, stored, now) > (0 if stored.valid_from else _LONG_AGO_DAYS)
    if was_wrong or not (began_earlier or context.transcript.evidence.tells_of_long_ago(quote)):
        return False
    return endings.judge(stored, quote, fact, context, was_wrong=False) is Ending.DOUBTFUL


def give_way(fact: Fact, newer_facts: list[Fact], quote: Quote, context: LockedContext) -> Fact:
    """Return a fact as the newer ones leave it: past, from the first of them or of the past facts in between."""
    successors = [newer for newer in newer_facts if _gives_way_to(fact, newer, quote, context)]
    if not successors:
        return fact
    successor = min(successors, key=lambda newer: newer.created_at)
    for rival in _find_rivals(end_before(fact, successor), quote, context):
        if fact.created_at < rival.created_at < successor.created_at:
            successor = rival
    return end_before(fact, successor)


def shorten_earlier_facts(fact: Fact, quote: Quote, context: LockedContext) -> None:
    """End, at a new past fact's start, the past facts that came before it and were thought to last as long."""
    for rival in _find_rivals(fact, quote, context):
        if rival.created_at < fact.created_at and not context.builder.changes_fact(rival.id):
            context.builder.put_fact(end_before(rival, fact), "replace")


def _gives_way_to(fact: Fact, newer: Fact, quote: Quote, context: LockedContext) -> bool:
    """Tell whether an older fact is past because of a newer one. An event never is, nor a constraint while in doubt."""
    if context.policy.is_event(fact):
        return False
    ending = endings.judge(newer, quote, fact, context, was_wrong=False)
    if ending is Ending.DOUBTFUL:
        return fact.category != "constraint" and have_same_subject(fact, newer)
    return ending is Ending.CLEAR


def _find_rivals(fact: Fact, quote: Quote, context: LockedContext) -> list[Fact]:
    """Return the past facts that ended no later than a new past fact, and that cannot have been true beside it."""
    if fact.ended_at is None:
        return []
    rivals = []
    for other in context.write.snapshot.past.values():
        if other.ended_at is None or not fact.created_at < other.ended_at <= fact.ended_at:
            continue
        if (
            other.category == fact.category
            and endings.judge(other, quote, fact, context, was_wrong=False) is Ending.CLEAR
        ):
            rivals.append(other)
    return rivals
