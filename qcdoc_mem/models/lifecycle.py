"""How a fact changes over time: it is disputed, it ends, or it is said again.

A current fact becomes past when words end it (`end_fact`) or when its `valid_until` goes by (`Fact.has_lapsed`). Words
that only may have ended it leave it current, and mark it (`dispute_fact`). Extraction, review and the migration all use
these functions, so a past fact has the same dates however it came about.
"""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date, datetime, timedelta

from qcdoc_mem.models.records import Fact
from qcdoc_mem.models.subjects import have_same_subject
from qcdoc_mem.text.partial_dates import ends_before_start, first_day, last_day, may_be_the_same
from qcdoc_mem.text.words import shorten

_MAX_DISPUTE_CHARS = 300
_LARGEST_UTC_OFFSET = timedelta(hours=14)
_RETELLING_PERIOD = timedelta(days=60)


def end_fact(fact: Fact, said_at: datetime, successor_start: str | None = None) -> Fact:
    """Return a fact as a past fact. Its `valid_until` is when its successor began, or else when the ending was said.

    An event keeps its own dates, and so does a fact that had lapsed by then or had not yet begun.
    """
    valid_until = successor_start
    if valid_until is None or ends_before_start(fact.valid_from, valid_until):
        valid_until = said_at.date().isoformat()
    if fact.is_dated_event or fact.has_lapsed(said_at.date()) or ends_before_start(fact.valid_from, valid_until):
        valid_until = fact.valid_until
    return replace(clear_dispute(fact), valid_until=valid_until, ended_at=said_at)


def replace_fact(fact: Fact, successor: Fact, said_at: datetime, today: date) -> Fact:
    """Return a fact as its successor leaves it.

    It is past, unless the successor begins on a day that is still to come. Then it lapses after that day.
    """
    ended = end_fact(fact, said_at, successor.valid_from)
    start = successor.valid_from
    if start and first_day(start) > today and ended.valid_until == start:
        return replace(ended, ended_at=None)
    return ended


def end_before(fact: Fact, newer: Fact) -> Fact:
    """Return a fact that was learned late as a past fact, which ended when a newer stored one began."""
    if newer.created_at > fact.created_at:
        return end_fact(fact, newer.created_at, newer.valid_from)
    return end_fact(fact, newer.last_said_at, newer.valid_from)


def was_said_before(said_at: datetime, stored_at: datetime, now: datetime) -> bool:
    """Tell whether words are older than a stored record, and so must not change it."""
    if stored_at > now + _LARGEST_UTC_OFFSET:
        return False  # The record's date is a mistake, which must not block a correction.
    if stored_at > now:
        return said_at + _LARGEST_UTC_OFFSET < stored_at  # It was given with no zone, from further east.
    return said_at < stored_at


def is_older(fact: Fact, stored: Fact, now: datetime) -> bool:
    """Tell whether a new fact is older than a stored one: it was said earlier, or was over before that one was said."""
    if was_said_before(fact.created_at, stored.last_said_at, now):
        return True
    return stored.created_at <= now and fact.has_lapsed(stored.created_at.date())


def days_begun_before(fact: Fact, stored: Fact, now: datetime) -> int:
    """Return by how many days a new fact began before a stored one, or before that was said. It is 0 if not known."""
    if fact.valid_from is None or stored.is_dated_event:
        return 0
    stored_start = min(stored.created_at, now).date()
    if stored.valid_from:
        stored_start = min(stored_start, first_day(stored.valid_from))
    return (stored_start - last_day(fact.valid_from)).days


def was_said_before_it_ended(fact: Fact, stored: Fact) -> bool:
    """Given that two facts have the same words, tell whether the new one is only an old statement of one that ended.

    A forked chat gives its old messages a new time, so the message's id counts too.
    """
    if stored.ended_at is None or not have_same_subject(stored, fact) or _differ(stored.valid_from, fact.valid_from):
        return False
    is_same_message = fact.message_id is not None and (fact.message_id, fact.quote) == (stored.message_id, stored.quote)
    return fact.created_at < stored.ended_at or is_same_message


def restate_fact(fact: Fact, said_at: datetime, valid_from: str | None = None, valid_until: str | None = None) -> Fact:
    """Return a fact that the user has said again, with any new dates. That settles a dispute which came before."""
    if fact.disputed_at and fact.disputed_at < said_at:
        fact = clear_dispute(fact)
    if valid_from is None or (fact.valid_from or "").startswith(valid_from):
        valid_from = fact.valid_from  # The stored date is at least as precise.
    valid_until = valid_until or fact.valid_until
    if not ends_before_start(valid_from, valid_until):
        fact = replace(fact, valid_from=valid_from, valid_until=valid_until)
    return replace(fact, confirmations=fact.confirmations + 1, confirmed_at=said_at)


def dispute_fact(fact: Fact, quote: str, said_at: datetime, *, awaits_review: bool) -> Fact:
    """Return a fact that is marked with later words which may have ended it, after any that already mark it."""
    words = shorten(quote, _MAX_DISPUTE_CHARS)
    earlier_words = fact.disputed_quote
    if earlier_words and earlier_words not in words:
        awaits_review = awaits_review or fact.dispute_awaits_review
        earlier_words = shorten(earlier_words, _MAX_DISPUTE_CHARS)
        words = earlier_words if words in earlier_words else f"{earlier_words} … {words}"
    return replace(fact, disputed_at=said_at, disputed_quote=words, dispute_awaits_review=awaits_review)


def clear_dispute(fact: Fact) -> Fact:
    """Return a fact without the mark of `dispute_fact`."""
    return replace(fact, disputed_at=None, disputed_quote="", dispute_awaits_review=False)


def is_settled(fact: Fact) -> bool:
    """Tell whether a fact has no end and no dispute. Only such a fact may be stated without a date, as in a summary."""
    has_end = fact.valid_until is not None and not fact.is_dated_event
    return fact.ended_at is None and fact.disputed_at is None and not has_end


def find_unsettled_texts(facts: Iterable[Fact], said_at: datetime) -> list[str]:
    """Return the text of each fact that held when some words were said, but is disputed, will end or has ended."""
    texts = []
    for fact in facts:
        if fact.is_answer or is_settled(fact) or fact.has_lapsed(said_at.date()):
            continue
        if fact.ended_at is None or fact.ended_at > said_at:
            texts.append(fact.content)
    return texts


def is_same_statement(stored: Fact, new: Fact, today: date) -> bool:
    """Given that two records have the same words, tell whether the new one adds nothing.

    It does add something if it is about someone else, if it is an event on another date, or if it is true again after
    the stored one ended.
    """
    if stored.is_answer != new.is_answer or not have_same_subject(stored, new):
        return False
    if stored.is_past(today) != new.is_past(today):
        return False
    if _happened_after_it_was_told(new, stored) or _happened_after_it_was_told(stored, new):
        return False
    if stored.is_dated_event or new.is_dated_event or new.is_past(today):
        return not _differ(stored.valid_from, new.valid_from) and not _differ(stored.valid_until, new.valid_until)
    return True


def may_be_another_occasion(first: Fact, second: Fact) -> bool:
    """Tell whether two events with no date were told so far apart that the same thing may have happened twice."""
    if first.valid_from or second.valid_from:
        return False
    return abs(first.created_at - second.created_at) > _RETELLING_PERIOD


def _happened_after_it_was_told(event: Fact, undated: Fact) -> bool:
    if not event.is_dated_event or event.valid_from is None or undated.valid_from is not None or event.is_plan:
        return False
    return undated.category == event.category and first_day(event.valid_from) > undated.last_said_at.date()


def _differ(first: str | None, second: str | None) -> bool:
    """Tell whether two dates are both known, and cannot be the same."""
    return first is not None and second is not None and not may_be_the_same(first, second)
