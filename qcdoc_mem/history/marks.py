"""Undoing an ending or a dispute by its own fields, so that a later edit of the fact neither stops that nor is lost."""

from dataclasses import replace

from qcdoc_mem.models.changes import FactChange
from qcdoc_mem.models.lifecycle import clear_dispute
from qcdoc_mem.models.records import Fact
from qcdoc_mem.text.partial_dates import ends_before_start

_JOINER = " … "
"""What `dispute_fact` puts between the words of two disputes."""


def take_back_mark(change: FactChange, current: Fact) -> Fact | None:
    """Return a fact without the ending or the dispute that a change gave it.

    Return None if the change did something else, or if something else has ended the fact since.
    """
    before = change.before
    after = change.after
    if before is None or after is None or before.ended_at or current.ended_at != after.ended_at:
        return None
    if change.action == "dispute":
        return _take_back_dispute(before, after, current)
    if after.ended_at is None or change.action not in ("replace", "remove", "expire"):
        return None
    if ends_before_start(current.valid_from, before.valid_until):
        return None
    reopened = replace(current, ended_at=None, valid_until=before.valid_until)
    return _with_dispute(reopened, before, before.disputed_quote)


def _take_back_dispute(before: Fact, after: Fact, current: Fact) -> Fact:
    """Take one dispute's words out of a fact's mark. Those of the other disputes stay, unless they were undone."""
    if current.disputed_at is None:
        return current
    old_parts = _split_words(before)
    new_parts = _split_words(after)
    parts = [part for part in old_parts if part not in new_parts]
    parts += [part for part in _split_words(current) if part in old_parts or part not in new_parts]
    words = _JOINER.join(dict.fromkeys(parts))
    if current.disputed_at != after.disputed_at:
        return replace(current, disputed_quote=words)
    if before.disputed_at is None or (old_parts and not parts):
        return clear_dispute(current)
    return _with_dispute(current, before, words)


def _split_words(fact: Fact) -> list[str]:
    return fact.disputed_quote.split(_JOINER) if fact.disputed_quote else []


def _with_dispute(fact: Fact, source: Fact, words: str) -> Fact:
    awaits_review = source.dispute_awaits_review
    return replace(fact, disputed_at=source.disputed_at, disputed_quote=words, dispute_awaits_review=awaits_review)
