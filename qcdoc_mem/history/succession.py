"""Where a fact from the review queue belongs in time, among the facts that were stored while it waited."""

from dataclasses import dataclass, replace
from datetime import datetime

from qcdoc_mem.gates.evidence import Ending, Evidence, Lexicon, Quote
from qcdoc_mem.gates.evidence.statements import share_a_single_valued_topic
from qcdoc_mem.models.changes import PendingItem
from qcdoc_mem.models.lifecycle import end_before, end_fact, is_older
from qcdoc_mem.models.records import EVENT_CATEGORY, Fact, Turn
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.models.subjects import have_same_subject
from qcdoc_mem.text.partial_dates import first_day


@dataclass(slots=True)
class Succession:
    """What approving a new fact does."""

    fact: Fact
    """The fact to store. It is past if the user has said something newer."""
    ended: list[Fact]
    """The facts that it makes past, and past facts that turn out to have ended sooner."""
    refined: list[Fact]
    """The facts that it removes, because it says them more fully."""
    wrong: list[Fact]
    """The facts that it removes, because they were never true."""


def find_succession(item: PendingItem, fact: Fact, snapshot: Snapshot, now: datetime) -> Succession:
    """Work out what approving an item's new fact does to the facts that it names, and to their successors."""
    succession = Succession(fact, [], [], [])
    latest_statement = replace(fact, created_at=fact.last_said_at)
    newer_facts = []
    for rival in _find_rivals(item, fact, snapshot):
        ended_later = rival.ended_at is not None and rival.ended_at > fact.last_said_at
        is_newer = is_older(latest_statement, rival, now)
        if rival.id in item.refined_ids:
            if rival.ended_at and ended_later:
                succession.fact = end_fact(fact, rival.ended_at, rival.valid_until)
            elif rival.id in snapshot.facts and not is_newer:
                succession.refined.append(rival)
        elif is_newer:
            newer_facts.append(rival)
        elif rival.id in item.wrong_ids:
            succession.wrong.append(rival)
        elif rival.id in snapshot.facts or ended_later:
            succession.ended.append(rival)

    replaced_ids = dict.fromkeys([*fact.replaces, *(rival.id for rival in succession.ended)])
    for newer in newer_facts:
        replaced_ids.pop(newer.id, None)
    succession.fact = _give_way(replace(succession.fact, replaces=tuple(replaced_ids)), newer_facts)
    return succession


def end_if_outdated(fact: Fact, snapshot: Snapshot, lexicon: Lexicon) -> Fact:
    """Return a fact as a past fact if a stored one that was said later has plainly taken its place."""
    newer_facts = [stored for stored in snapshot.all_facts() if plainly_supersedes(stored, fact, lexicon)]
    return _give_way(fact, newer_facts)


def plainly_supersedes(newer: Fact, older: Fact, lexicon: Lexicon) -> bool:
    """Tell whether a later fact takes the place of one that its extractor never saw, because that one was waiting.

    No extractor has paired the two, so both must name something that a person has one of, such as a home or a job.
    """
    if newer.created_at <= older.last_said_at or newer.is_answer or older.is_answer:
        return False
    if older.category in (EVENT_CATEGORY, "constraint") or not have_same_subject(older, newer):
        return False
    if not share_a_single_valued_topic(older.content, newer.content, lexicon):
        return False
    turn = Turn("user", newer.quote or newer.content, newer.created_at)
    return Evidence([turn], lexicon).judge_ending(older, Quote(turn, turn.text), newer) is Ending.CLEAR


def is_remainder_of(part: Fact, whole: Fact) -> bool:
    """Tell whether a fact that replaces another only keeps a part of it, and so has its date and no other quote."""
    return part.created_at == whole.created_at and part.quote in ("", whole.quote)


def was_called_off(fact: Fact) -> bool:
    """Tell whether a plan was ended before it began, and so never took the place of another fact."""
    return (
        fact.ended_at is not None and fact.valid_from is not None and first_day(fact.valid_from) > fact.ended_at.date()
    )


def _find_rivals(item: PendingItem, fact: Fact, snapshot: Snapshot) -> list[Fact]:
    """Return the facts that a pending fact names in `replaces`, and those that have replaced them in turn."""
    rivals: dict[str, Fact] = {}
    ids_to_follow = []
    for fact_id in fact.replaces:
        named = snapshot.find_fact(fact_id)
        if named and is_remainder_of(fact, named):
            continue  # There may be other parts, so the whole fact ends only when its dispute is settled.
        if named:
            rivals[fact_id] = named
        if fact_id not in item.refined_ids:
            ids_to_follow.append(fact_id)

    while ids_to_follow:
        old_id = ids_to_follow.pop()
        for stored in snapshot.all_facts():
            if old_id not in stored.replaces or stored.id in rivals:
                continue
            if _competes_with(stored, fact, snapshot.find_fact(old_id)):
                rivals[stored.id] = stored
                ids_to_follow.append(stored.id)
    return list(rivals.values())


def _competes_with(successor: Fact, fact: Fact, old: Fact | None) -> bool:
    """Given that two facts both follow an old one, tell whether only one of them can be current."""
    if successor.created_at == fact.created_at or not have_same_subject(successor, fact):
        return False  # Two facts from one message may both replace an old one, and do not replace each other.
    if old is None:
        return successor.created_at > fact.created_at  # An earlier one may be the old fact's remainder.
    return not is_remainder_of(successor, old)


def _give_way(fact: Fact, newer_facts: list[Fact]) -> Fact:
    """Return a fact as it is once the first of some newer ones has ended it. An event that took place stays."""
    if not newer_facts or fact.ended_at or (fact.is_dated_event and not fact.is_plan):
        return fact
    return end_before(fact, min(newer_facts, key=lambda newer: newer.created_at))
