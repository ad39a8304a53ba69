"""The dates of the messages in a file, and the date of the file itself, on this machine's calendar."""

import os
import zipfile
from contextlib import suppress
from datetime import UTC, datetime
from typing import IO

from qcdoc_mem.clock import local_now
from qcdoc_mem.text.times import is_bare_instant, is_far_in_future


def date_in_file(moment: datetime, written_as: object) -> datetime | None:
    """Return the date of a message in a file, or None if it is so far in the future that it must be a mistake.

    A timestamp that says nothing of where the user was is put in this machine's time zone.
    """
    if is_far_in_future(moment, datetime.now(UTC)):
        return None
    if is_bare_instant(written_as):
        with suppress(OverflowError, OSError, ValueError):  # The system may know no time zone for a distant year.
            return moment.astimezone()
    return moment


def file_date(file: IO[bytes]) -> datetime | None:
    """Return when an open file was last changed, or None if that cannot be right."""
    try:
        return _unless_in_future(datetime.fromtimestamp(os.fstat(file.fileno()).st_mtime, UTC).astimezone())
    except (OverflowError, OSError, ValueError):
        return None


def zip_member_date(member: zipfile.ZipInfo) -> datetime | None:
    """Return when a file in a zip was last changed, or None if that cannot be right. A zip has only the local time."""
    try:
        return _unless_in_future(datetime(*member.date_time).astimezone())
    except (OverflowError, OSError, ValueError):
        return None


def _unless_in_future(moment: datetime) -> datetime | None:
    return moment if moment <= local_now() else None
