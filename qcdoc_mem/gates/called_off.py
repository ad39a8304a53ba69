"""Keeping a fact true when the change that was to end it is called off or put off.

"I'm moving to Lisbon in May" gives "Lives in Porto" an end in May. If the move is cancelled, that end must go too.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date

from qcdoc_mem.models.changes import FactChange
from qcdoc_mem.models.records import Fact
from qcdoc_mem.text.partial_dates import first_day


def find_reprieved_facts(
    changes: Sequence[FactChange], find_fact: Callable[[str], Fact | None], today: date
) -> list[Fact]:
    """Return the new version of each fact whose planned successor these changes end, remove or give another date."""
    reprieved = []
    for change in changes:
        plan = change.before
        if plan is None or plan.valid_from is None or change.action == "undo" or first_day(plan.valid_from) <= today:
            continue
        new_start = _find_new_start(change, changes)
        if new_start == plan.valid_from:
            continue
        for fact_id in plan.replaces:
            fact = find_fact(fact_id)
            if fact and fact.ended_at is None and fact.valid_until == plan.valid_from:
                reprieved.append(replace(fact, valid_until=new_start))
    return reprieved


def _find_new_start(change: FactChange, changes: Sequence[FactChange]) -> str | None:
    """Return when a plan, or the one that takes its place, begins after a change. None means that it is off."""
    if change.after and change.after.ended_at is None and change.after.valid_until is None:
        return change.after.valid_from
    for other in changes:
        if other.after and other.before is None and change.id in other.after.replaces and other.after.is_plan:
            return other.after.valid_from
    return None
