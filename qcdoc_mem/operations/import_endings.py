"""Giving a stored fact the ending or the dispute that it has in an imported file."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from qcdoc_mem.models.changes import Commit
from qcdoc_mem.models.lifecycle import clear_dispute, dispute_fact
from qcdoc_mem.models.records import Fact
from qcdoc_mem.text.partial_dates import ends_before_start


class LaterEndings:
    """Tells news of a fact from an ending or a dispute that this store has already had, and has taken back."""

    def __init__(self, commits: Iterable[Commit]) -> None:
        self._earlier_states = set()
        for commit in commits:
            for change in commit.facts:
                if change.before:
                    self._earlier_states.add(_state(change.before))

    def apply(self, stored: Fact, imported: Fact) -> Fact | None:
        """Return a stored fact with the end or the dispute of its imported copy, or None if that has no later one."""
        if stored.ended_at or _state(imported) in self._earlier_states:
            return None
        if ends_before_start(stored.valid_from, imported.valid_until):
            return None
        fact = stored
        if imported.ended_at and imported.ended_at >= stored.last_said_at:
            fact = replace(clear_dispute(fact), ended_at=imported.ended_at, valid_until=imported.valid_until)
        elif (
            imported.ended_at is None and stored.valid_until is None and _last_change(imported) >= _last_change(stored)
        ):
            fact = replace(fact, valid_until=imported.valid_until)
        if imported.disputed_at and _is_news(imported.disputed_at, stored):
            awaits_review = imported.dispute_awaits_review
            fact = dispute_fact(fact, imported.disputed_quote, imported.disputed_at, awaits_review=awaits_review)
        if fact == stored:
            return None
        return replace(fact, revision=stored.revision + 1)


def _is_news(disputed_at: datetime, stored: Fact) -> bool:
    if disputed_at < stored.last_said_at:
        return False
    return all(known_at is None or known_at < disputed_at for known_at in (stored.disputed_at, stored.reviewed_at))


def _last_change(fact: Fact) -> datetime:
    return max(fact.updated_at, fact.last_said_at)


def _state(fact: Fact) -> tuple[object, ...]:
    return (fact.id, fact.valid_until, fact.ended_at, fact.disputed_at)
