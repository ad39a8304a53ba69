"""Parses times in many formats, and writes them in one."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone

from qcdoc_mem.text.words import quote_if_safe

SECONDS_PER_DAY = 86_400
MAX_DAYS_AHEAD = 31
"""Nothing can have been said later than this many days from now, however wrong a clock is."""

_YEAR_FIRST_DATE = re.compile(r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}\b")
_YEAR = re.compile(r"\b\d{4}\b")
_MONTH_NAME = re.compile(r"(?i)\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")
_UNIX_TIME = re.compile(r"\d{9,13}(\.\d+)?")
_TIME_OF_DAY = re.compile(r"(?i)\d[:T]\d|\d ?am\b")
_MAX_UNIX_SECONDS = 1e11  # A larger Unix time is taken to be in milliseconds.
_YEAR_LIMIT = 9000  # This leaves room to add a validity window to any accepted time.


def parse_time(value: object) -> datetime:
    """Return the time in UTC for a datetime, a date, a Unix time or unambiguous text. No time zone means UTC.

    Raises ValueError for anything else. `01/02/2024` is refused, because its day and month could be either way round.
    """
    return parse_local_time(value).astimezone(UTC)


def parse_local_time(value: object) -> datetime:
    """Parse a time as `parse_time` does, but keep its UTC offset, which decides what day "tomorrow" is."""
    written = parse_as_written(value)
    if not isinstance(written, datetime):
        return datetime(written.year, written.month, written.day, tzinfo=UTC)
    return written.replace(tzinfo=timezone(written.utcoffset() or timedelta()))


def parse_as_written(value: object) -> date | datetime:
    """Parse a time and add nothing: without a time of day it is a date, and without a zone it is a naive datetime."""
    try:
        written = _read(value)
        if isinstance(written, datetime):
            written.utcoffset()  # This refuses an offset of a day or more.
        if not 1 < written.year < _YEAR_LIMIT:
            raise ValueError(written.year)
    except (ValueError, OverflowError, OSError):
        message = f"{quote_if_safe(value)} is not a clear date; write it as 2026-03-31 or 2026-03-31T14:05"
        raise ValueError(message) from None
    return written


def is_far_in_future(moment: datetime, now: datetime) -> bool:
    """Tell whether a time at which something is supposed to have been said must be a mistake."""
    return moment > now + timedelta(days=MAX_DAYS_AHEAD)


def is_bare_instant(value: object) -> bool:
    """Tell whether a readable time says nothing of where its writer was: it is a Unix time, or text that ends in Z."""
    if isinstance(value, str):
        return value.rstrip().endswith("Z") or _UNIX_TIME.fullmatch(value.strip()) is not None
    return isinstance(value, int | float)


def format_time(moment: datetime) -> str:
    """Return the time as ISO 8601 in UTC, ending in `Z`."""
    return format_local_time(moment.astimezone(UTC))


def format_local_time(moment: datetime) -> str:
    """Return the time as ISO 8601 with its own UTC offset, which keeps the day on which something was said."""
    return moment.isoformat().replace("+00:00", "Z")


def _read(value: object) -> date | datetime:
    if isinstance(value, date):
        return value
    if isinstance(value, str) and _UNIX_TIME.fullmatch(value.strip()):
        return _from_unix_time(float(value))
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _from_unix_time(value)
    text = str(value).strip()
    moment = _from_text(text)
    if moment.tzinfo is None and moment.time() == time() and not _TIME_OF_DAY.search(text):
        return moment.date()
    return moment


def _from_unix_time(value: float) -> datetime:
    seconds = value / 1000 if value > _MAX_UNIX_SECONDS else value
    return datetime.fromtimestamp(seconds, UTC)


def _from_text(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        if not _is_unambiguous_date(text):
            raise
    from dateutil import parser

    # The abbreviation of a time zone is ambiguous, so only a numeric offset counts.
    return parser.parse(text, default=datetime.fromisoformat("2000-01-01"), tzinfos=lambda _name, offset: offset)


def _is_unambiguous_date(text: str) -> bool:
    """Tell whether a date starts with its year, or has a year and the name of a month."""
    if _YEAR_FIRST_DATE.match(text):
        return True
    return bool(_YEAR.search(text) and _MONTH_NAME.search(text))
