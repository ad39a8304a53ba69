"""Moments in time, read leniently and written one way."""

import re
from datetime import UTC, date, datetime, timedelta, timezone

from qcdoc_mem.text.words import quote_if_safe

_YEAR_FIRST = re.compile(r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}\b")
_YEAR, _MONTH_NAME = re.compile(r"\b\d{4}\b"), re.compile(r"(?i)\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")
_EPOCH = re.compile(r"\d{9,13}(\.\d+)?")
_MILLISECONDS_FROM = 1e11
_LAST_YEAR = 9000  # Leaves room to add a validity window.


def parse_time(value: object) -> datetime:
    """Return a UTC time from a datetime, a date, a Unix time or unambiguous text. No zone means UTC.

    Raises ValueError otherwise; `01/02/2024` is refused rather than guessed.
    """
    return parse_local_time(value).astimezone(UTC)


def parse_local_time(value: object) -> datetime:
    """Like `read_time`, but keep the offset, which decides what day "tomorrow" is."""
    try:
        moment = _parse(value)
        moment = moment.replace(tzinfo=timezone(moment.utcoffset() or timedelta()))
        if not 1 < moment.year < _LAST_YEAR:
            raise ValueError(moment.year)
    except (ValueError, OverflowError, OSError):
        raise ValueError(
            f"{quote_if_safe(value)} is not a clear date; write it as 2026-03-31 or 2026-03-31T14:05"
        ) from None
    return moment


def _parse(value: object) -> datetime:
    if isinstance(value, datetime):
        return value
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day, tzinfo=UTC)
    if isinstance(value, str) and _EPOCH.fullmatch(value.strip()):
        value = float(value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return datetime.fromtimestamp(value / 1000 if value > _MILLISECONDS_FROM else value, UTC)
    text = str(value).strip()
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        if not (_YEAR_FIRST.match(text) or (_YEAR.search(text) and _MONTH_NAME.search(text))):
            raise
    from dateutil import parser

    # A zone's abbreviation is ambiguous, so only a numeric offset counts.
    return parser.parse(text, default=datetime(2000, 1, 1, tzinfo=UTC), tzinfos=lambda _, offset: offset or 0)


def format_time(moment: datetime) -> str:
    """Return ISO 8601 in UTC, ending in `Z`."""
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")
