"""Validates a caller's arguments, and converts them to the types that the backend takes.

A wrong value raises InvalidRequestError. The message names the argument and never repeats its text, which may be
private. In each function, `name` is the argument's name for that message.
"""

import math
import os
import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from qcdoc_mem.clock import local_now, parse_given_time, parse_time_said
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.fact_details import FactDetails
from qcdoc_mem.models.identity import MAX_ID_CHARS, parse_id
from qcdoc_mem.models.notes import parse_project_name
from qcdoc_mem.models.records import MAX_SUBJECT_CHARS
from qcdoc_mem.models.subjects import means_the_user
from qcdoc_mem.text.partial_dates import ANY_ZONE, last_day, parse_partial_date
from qcdoc_mem.text.times import MAX_DAYS_AHEAD, is_far_in_future, parse_as_written
from qcdoc_mem.text.words import clean_text, one_line

MAX_PROPOSAL_CHARS = 1_000_000
_MAX_CATEGORY_CHARS = 100
_RECORD_KINDS = ("fact", "answer", "turn", "note")
_LARGEST_INT = 2**31
_TIME_OF_DAY = re.compile(r"\d[:T]\d|\d{9}")
"""Matches `2026-01-05 00:00`, `20260105T0000` and a long run of digits, but not the bare date `2026-01-05`."""


def parse_text(value: object, name: str, limit: int) -> str:
    """Return cleaned text that is not blank and has at most `limit` characters."""
    if not isinstance(value, str):
        raise InvalidRequestError(f"{name} must be text, not {type(value).__name__}")
    if len(value.strip()) > limit:
        raise InvalidRequestError(f"{name} may have {limit:,} characters, not {len(value):,}")
    cleaned = clean_text(value)
    if not cleaned:
        raise InvalidRequestError(f"{name} must not be blank")
    return cleaned


def parse_optional_text(value: object, name: str, limit: int) -> str | None:
    """Return None for None, and otherwise what `parse_text` returns."""
    if value is None:
        return None
    return parse_text(value, name, limit)


def parse_int(value: object, name: str, minimum: int) -> int:
    """Return a whole number of at least `minimum`. A huge one is reduced to a size that every store can take."""
    if isinstance(value, bool) or not isinstance(value, int) or value < minimum:
        raise InvalidRequestError(f"{name} must be a whole number of {minimum} or more")
    return min(value, _LARGEST_INT)


def parse_optional_int(value: object, name: str, minimum: int) -> int | None:
    """Return None for None, and otherwise what `parse_int` returns."""
    if value is None:
        return None
    return parse_int(value, name, minimum)


def parse_number(value: object, name: str, maximum: float = math.inf) -> float:
    """Return a number from 0 to `maximum`."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= maximum:
        allowed = "of 0 or more" if math.isinf(maximum) else f"from 0 to {maximum}"
        raise InvalidRequestError(f"{name} must be a number {allowed}")
    return float(value)


def parse_optional_number(value: object, name: str, maximum: float = math.inf) -> float | None:
    """Return None for None, and otherwise what `parse_number` returns."""
    if value is None:
        return None
    return parse_number(value, name, maximum)


def parse_choice(value: object, name: str, known: Sequence[str]) -> str:
    """Return one of the `known` words. The value may be in upper or lower case."""
    if isinstance(value, str):
        word = value.strip().lower()
        if word in known:
            return word
    raise InvalidRequestError(f"{name} must be one of {', '.join(known)}")


def parse_choices(value: object, name: str, known: Sequence[str]) -> frozenset[str] | None:
    """Return some of the `known` words, from a list or from text with commas. Return None if there are none."""
    if value is None:
        return None
    words = value.replace(",", " ").split() if isinstance(value, str) else value
    if not isinstance(words, list | tuple | set | frozenset):
        raise InvalidRequestError(f"{name} must be a list, not {type(value).__name__}")
    if not words:
        return None
    return frozenset(parse_choice(word, f"each of {name}", known) for word in words)


def parse_kinds(value: object) -> frozenset[str] | None:
    """Return the kinds of record to search, or None for all of them."""
    return parse_choices(value, "kinds", _RECORD_KINDS)


def parse_labels(value: object, name: str, max_count: int, max_chars: int) -> tuple[str, ...]:
    """Return distinct one-line texts, such as tags, from a list or from text with commas. Blank ones are skipped."""
    items = value.split(",") if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or len(items) > max_count:
        raise InvalidRequestError(f"{name} must be a list of at most {max_count}")
    labels: list[str] = []
    for item in items:
        if isinstance(item, str) and not item.strip():
            continue
        label = one_line(parse_text(item, f"each of {name}", max_chars))
        if label not in labels:
            labels.append(label)
    return tuple(labels)


def parse_category_name(value: object) -> str:
    """Return a category's name in lower case. Whether it exists depends on the agent, and is checked later."""
    return parse_text(value, "category", _MAX_CATEGORY_CHARS).lower()


def parse_optional_name(value: object, name: str) -> str | None:
    """Return an id or a short name, or None for None or an empty string."""
    if value in (None, ""):
        return None
    return parse_text(value, name, MAX_ID_CHARS)


def parse_thread_id(value: object) -> str | None:
    """Return a thread's id, or None for None or an empty string."""
    if value in (None, ""):
        return None
    return parse_id(value, "thread_id")


def parse_optional_project(value: object) -> str | None:
    """Return a project's name, or None for None or an empty string."""
    if value in (None, ""):
        return None
    return parse_project_name(value)


def parse_note_type(value: object) -> str | None:
    """Return a note's type in lower case, or None for None or an empty string. Whether it exists is checked later."""
    note_type = parse_optional_name(value, "type")
    if note_type is None:
        return None
    return note_type.lower()


def parse_proposal(value: object) -> dict[str, Any]:
    """Return a proposal's lists by name, from a mapping or from a model's reply as text.

    The items in the lists are not checked here, so that the gates can reject a bad one and keep the others.
    """
    from qcdoc_mem.extraction.reply import UnusableReplyError, find_proposal
    from qcdoc_mem.models.proposal import DECISIONS

    if isinstance(value, str) and len(value) <= MAX_PROPOSAL_CHARS:
        try:
            value = find_proposal(value)
        except UnusableReplyError as error:
            raise InvalidRequestError(str(error).replace("the model's reply", "the proposal's text")) from None
    # A value that is still text was too long to parse.
    if isinstance(value, str) or len(repr(value)) > MAX_PROPOSAL_CHARS:
        raise InvalidRequestError(f"proposal may have {MAX_PROPOSAL_CHARS:,} characters")
    if not isinstance(value, Mapping):
        raise InvalidRequestError(f'proposal must be an object such as {{"add": [...]}}, not {type(value).__name__}')
    lists = {str(name).lower(): items for name, items in value.items()}
    for name in lists:
        if name not in DECISIONS:
            raise InvalidRequestError(f"a proposal has no list {name[:20]!r}; it has {', '.join(DECISIONS)}")
    return lists


def parse_subject(value: object) -> str | None:
    """Return a subject on one line. Return None for None, and "" for blank text."""
    if isinstance(value, str) and not value.strip():
        return ""
    subject = parse_optional_text(value, "subject", MAX_SUBJECT_CHARS)
    if subject is None:
        return None
    return one_line(subject)


def parse_fact_details(subject: object, valid_from: object, valid_until: object) -> FactDetails:
    """Return the subject and the dates for a fact. Their order is checked later, as one of them may be stored."""
    parsed_subject = parse_subject(subject)
    return FactDetails(
        subject="" if means_the_user(parsed_subject) else parsed_subject,
        valid_from=_parse_fact_date(valid_from, "valid_from"),
        valid_until=_parse_fact_date(valid_until, "valid_until"),
    )


def _parse_fact_date(value: object, name: str) -> str | None:
    """Return a year, a month or a day as ISO text. Return None for None, and "" for an empty string."""
    if value is None:
        return None
    if value == "":
        return ""
    if isinstance(value, datetime):
        value = value.date()
    try:
        return parse_partial_date(value)
    except ValueError as error:
        raise InvalidRequestError(f"{name}: {error}") from None


def parse_as_of(value: object) -> date | datetime | None:
    """Return a moment, or a day that counts whole. A month or a year means its last day. Return None for None or ""."""
    if value is None or _TIME_OF_DAY.search(str(value)):
        return _parse_moment(value, "as_of")
    partial_date = _parse_fact_date(value, "as_of")
    if not partial_date:
        return None
    day = last_day(partial_date)
    # This refuses the years at the ends of the calendar, from which nothing can be counted.
    _parse_moment(day, "as_of")
    return day


def parse_time(value: object, name: str) -> datetime | None:
    """Return the time at which something was said, with its UTC offset, or None for None.

    A time far in the future is a mistake, and would make everything that is said until then look older.
    """
    if _parse_moment(value, name) is None:
        return None
    now = local_now()
    moment = parse_time_said(value, now)
    if is_far_in_future(moment, now):
        raise InvalidRequestError(
            f"{name} is when something was said, so it must not be more than {MAX_DAYS_AHEAD} days in the future"
        )
    return moment


def _parse_moment(value: object, name: str) -> datetime | None:
    """Return a time from a datetime, a date or text, or None for None."""
    if value is None:
        return None
    try:
        return parse_given_time(value)
    except ValueError as error:
        raise InvalidRequestError(f"{name}: {error}") from None


def parse_period(since: object, until: object) -> tuple[datetime | None, datetime | None]:
    """Return the first and the last moment of a period. An `until` with no time of day means the end of that day."""
    first = _parse_bound(since, "since", time.min)
    last = _parse_bound(until, "until", time.max)
    if first and last and first > last:
        raise InvalidRequestError("since must not be later than until")
    return first, last


def _parse_bound(value: object, name: str, default_time: time) -> datetime | None:
    moment = _parse_moment(value or None, name)
    if moment is None or isinstance(parse_as_written(value), datetime):
        return moment
    return datetime.combine(moment.date(), default_time, ANY_ZONE)


def parse_path(value: object, name: str) -> Path:
    """Return an absolute path, with any `~` expanded."""
    if not isinstance(value, str | os.PathLike) or not str(value).strip() or "\0" in str(value):
        raise InvalidRequestError(f"{name} must be a file's path")
    return Path(value).expanduser().absolute()
