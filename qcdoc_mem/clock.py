"""The time on this machine's clock, in its own time zone, and what a person's times mean on that clock."""

from contextlib import suppress
from datetime import date, datetime

from qcdoc_mem.text.times import is_bare_instant, parse_as_written, parse_local_time


def local_now() -> datetime:
    """Return the present with this machine's UTC offset, so that its date is the one on the user's calendar."""
    return datetime.now().astimezone()


def local_today() -> date:
    """Return today's date on this machine."""
    return datetime.now().date()  # noqa: DTZ005  The machine's own zone is meant.


def parse_given_time(value: object) -> datetime:
    """Parse a time that a caller gives. One that does not say where its writer was is in this machine's time zone.

    That is a time of day with no zone, a Unix time, or text that ends in Z. A bare date is its midnight in UTC, so it
    is the same on every machine. Raises ValueError if the value is not a clear time.
    """
    written = parse_as_written(value)
    if isinstance(written, datetime) and (written.utcoffset() is None or is_bare_instant(value)):
        with suppress(OverflowError, OSError, ValueError):  # The system may know no time zone for a distant year.
            written = written.astimezone()
    return parse_local_time(written)


def parse_time_said(value: object, now: datetime) -> datetime:
    """Parse when something was said, as `parse_given_time` does, except that today's date means `now`.

    Its midnight would make a correction older than what was said this morning.
    """
    local_time = now.astimezone()
    if parse_as_written(value) == local_time.date():
        return parse_local_time(local_time)
    return parse_given_time(value)
