"""Whether an explicit save repeats a stored fact, and what it then adds to that fact.

A caller's subject and dates are never dropped. They are given to the stored fact, or they make the save a fact of its
own, or the save is refused.
"""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date, datetime

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.fact_details import NO_DETAILS, details_changed
from qcdoc_mem.models.lifecycle import is_same_statement, restate_fact, was_said_before
from qcdoc_mem.models.records import Fact
from qcdoc_mem.models.subjects import subject_key
from qcdoc_mem.text.partial_dates import ends_before_start, last_day


def is_same_fact(stored: Fact, fact: Fact, today: date) -> bool:
    """Given that two facts have the same words, tell whether they are about the same subject and the same time."""
    return is_same_statement(stored, fact, today) and not _are_apart(stored, fact)


def find_repeated_fact(fact: Fact, same_words: Iterable[Fact], now: datetime) -> Fact | None:
    """Return the stored fact that a save repeats, out of those with the same words, or None if the save is new."""
    candidates = [stored for stored in same_words if not _are_apart(stored, fact)]
    for stored in candidates:
        if is_same_statement(stored, fact, now.date()):
            return stored
    for stored in candidates:
        if _says_when_it_ended(fact, stored, now.date()) or _was_said_before_it_ended(fact, stored, now):
            return stored
    return None


def repeat_fact(stored: Fact, fact: Fact, now: datetime, *, settles_dispute: bool) -> Fact:
    """Return a stored fact as a save that repeats it leaves it. Return the same object if the save has no news.

    Raises:
        InvalidRequestError: The save would overwrite a date that was given later than its own `at`.
    """
    said_at = fact.created_at
    start = stored.valid_from
    if fact.valid_from and not (start and start.startswith(fact.valid_from)):
        start = fact.valid_from
    repeated = replace(stored, subject=stored.subject or fact.subject, valid_from=start)
    repeated = restate_fact(repeated, said_at, valid_until=fact.valid_until)
    if not settles_dispute:
        repeated = replace(
            repeated,
            disputed_at=stored.disputed_at,
            disputed_quote=stored.disputed_quote,
            dispute_awaits_review=stored.dispute_awaits_review,
        )

    news = details_changed(stored, repeated)
    if news == NO_DETAILS and repeated.disputed_at == stored.disputed_at:
        return stored
    if fact.is_dated_event and (news.valid_from or news.valid_until):
        repeated = replace(repeated, category=fact.category)  # In another category, these dates would end the fact.
    if was_said_before(said_at, max(stored.last_said_at, stored.ended_at or stored.last_said_at), now):
        if (news.valid_from and stored.valid_from) or (news.valid_until and stored.valid_until):
            raise InvalidRequestError(
                f"not saved: {stored.id} says this with other dates, and is newer than `at`; change that fact instead"
            )
        repeated = replace(repeated, confirmed_at=stored.confirmed_at)
    return repeated


def _are_apart(stored: Fact, fact: Fact) -> bool:
    """Tell whether two facts name different subjects, or one of them ends before the other begins."""
    if stored.subject and fact.subject and subject_key(stored.subject) != subject_key(fact.subject):
        return True
    if ends_before_start(fact.valid_from, stored.valid_until):
        return True
    return ends_before_start(stored.valid_from, fact.valid_until)


def _says_when_it_ended(fact: Fact, stored: Fact, today: date) -> bool:
    """Tell whether a past fact is a current one with its end. It is not if that was said again after the end."""
    if fact.valid_until is None or stored.last_said_at.date() > last_day(fact.valid_until):
        return False
    return not stored.is_dated_event and is_same_statement(stored, replace(fact, valid_until=None), today)


def _was_said_before_it_ended(fact: Fact, stored: Fact, now: datetime) -> bool:
    """Tell whether a save is dated before a stored fact was ended, so that it must not make that fact current again."""
    if stored.ended_at is None or not was_said_before(fact.created_at, stored.ended_at, now):
        return False
    return is_same_statement(stored, replace(fact, ended_at=stored.ended_at, valid_until=None), now.date())
