"""The time on this machine's clock, in its own time zone."""

from datetime import date, datetime


def local_now() -> datetime:
    """Return the present with this machine's UTC offset, so that its date is the one on the user's calendar."""
    return datetime.now().astimezone()


def local_today() -> date:
    """Return today's date on this machine."""
    return datetime.now().date()  # noqa: DTZ005  The machine's own zone is meant.
