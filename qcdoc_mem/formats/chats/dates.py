"""The dates of the messages in a file, and the date of the file itself, on this machine's calendar."""

import os
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import IO

from qcdoc_mem.clock import local_now
from qcdoc_mem.models.records import Turn

UNDATED = datetime.max.replace(tzinfo=UTC)
"""The date of a turn for which a file gives none."""

_LAST_PLACEHOLDER_YEAR = 1980  # Builds and container layers date their files 1970, and zips 1980, to give no date.


def fill_in_dates(turns: Sequence[Turn]) -> list[Turn]:
    """Give each `UNDATED` turn the date of the one before it, or at the start the conversation's first date."""
    date = next((turn.at for turn in turns if turn.at is not UNDATED), UNDATED)
    dated_turns = []
    for turn in turns:
        if turn.at is not UNDATED:
            date = turn.at
        dated_turns.append(replace(turn, at=date))
    return dated_turns


def file_date(file: IO[bytes]) -> datetime | None:
    """Return when an open file was last changed, or None if that cannot be right."""
    try:
        return _if_believable(datetime.fromtimestamp(os.fstat(file.fileno()).st_mtime, UTC).astimezone())
    except (OverflowError, OSError, ValueError):
        return None


def zip_member_date(member: zipfile.ZipInfo) -> datetime | None:
    """Return when a file in a zip was last changed, or None if that cannot be right. A zip has only the local time."""
    try:
        return _if_believable(datetime(*member.date_time).astimezone())
    except (OverflowError, OSError, ValueError):
        return None


def _if_believable(moment: datetime) -> datetime | None:
    if moment.year <= _LAST_PLACEHOLDER_YEAR or moment > local_now():
        return None
    return moment
