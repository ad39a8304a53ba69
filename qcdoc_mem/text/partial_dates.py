"""Dates at the precision that is known: a year (`2026`), a month (`2026-03`) or a day (`2026-03-14`)."""

import calendar
import re
from datetime import date, timedelta, timezone

from qcdoc_mem.text.words import quote_if_safe

ANY_ZONE = timezone(timedelta(), "any zone")
"""Marks the start or the end of a bare date, which is that date on anyone's own clock. Otherwise it acts as UTC."""

_PARTIAL_DATE = re.compile(r"[0-9]{4}(-[0-9]{2}(-[0-9]{2})?)?")


def parse_partial_date(value: object) -> str:
    """Return a year, a month or a day as ISO text. It may be given as that text, as a date, or as a year's number.

    Raises:
        ValueError: The value is in another form, or is not in the calendar.
    """
    text = str(value).strip()
    if _PARTIAL_DATE.fullmatch(text):
        try:
            first_day(text)
        except ValueError:
            raise ValueError(f"{quote_if_safe(value)} is not in the calendar") from None
        return text
    raise ValueError(f"{quote_if_safe(value)} is not a date; write it as 2026, 2026-03 or 2026-03-14")


def first_day(partial_date: str) -> date:
    """Return the day on which a year, a month or a day begins."""
    return date(int(partial_date[:4]), int(partial_date[5:7] or 1), int(partial_date[8:10] or 1))


def last_day(partial_date: str) -> date:
    """Return the day on which a year, a month or a day ends."""
    year = int(partial_date[:4])
    month = int(partial_date[5:7] or 12)
    _, days_in_month = calendar.monthrange(year, month)
    return date(year, month, int(partial_date[8:10] or days_in_month))


def ends_before_start(start: str | None, end: str | None) -> bool:
    """Tell whether a range is backwards. The end includes its whole period, so `2026-03-14` to `2026-03` is not."""
    if start is None or end is None:
        return False
    return last_day(end) < first_day(start)


def may_be_the_same(first: str, second: str) -> bool:
    """Tell whether two dates are equal, or one lies within the other, as `2026-03-14` does in `2026`."""
    return first.startswith(second) or second.startswith(first)
