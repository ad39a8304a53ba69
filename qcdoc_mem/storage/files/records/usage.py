"""Two kinds of count that contain no text: how often search returns each fact, and the model's tokens for each day."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict
from datetime import date, timedelta
from pathlib import Path

from qcdoc_mem.models.records import FactUsage, merge_fact_usage
from qcdoc_mem.models.token_usage import DailyUsage
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.paths import DataDir, UserPaths
from qcdoc_mem.text.times import format_time, parse_time

_DAILY_USAGE_FOLDER = ".usage"
_DAMAGED_FILE_ERRORS = (ValueError, KeyError, TypeError, AttributeError)


# How often search returns each fact


def read_fact_uses(user: UserPaths, agent_name: str, unsaved: Mapping[str, FactUsage]) -> dict[str, FactUsage]:
    """Return the saved counts by fact id, with `unsaved` added. A damaged file is read as far as it can be."""
    uses = {}
    with suppress(*_DAMAGED_FILE_ERRORS):
        document = json.loads(disk.read(_fact_uses_path(user, agent_name)) or b"{}")
        for fact_id, entry in document.items():
            uses[fact_id] = FactUsage(int(entry["accessCount"]), parse_time(entry["lastAccessedAt"]))
    return merge_fact_usage(uses, unsaved)


def write_fact_uses(user: UserPaths, agent_name: str, uses: Mapping[str, FactUsage]) -> None:
    """Save the counts. The caller holds the user's lock."""
    disk.write_atomically(_fact_uses_path(user, agent_name), _encode_fact_uses(uses), durable=False)


def fact_uses_step(user: UserPaths, agent_name: str, uses: Mapping[str, FactUsage]) -> Step:
    """Return the step that saves the counts."""
    return Step(_fact_uses_path(user, agent_name), _encode_fact_uses(uses))


def _encode_fact_uses(uses: Mapping[str, FactUsage]) -> bytes:
    document = {}
    for fact_id, use in uses.items():
        document[fact_id] = {"accessCount": use.count, "lastAccessedAt": format_time(use.last_at)}
    return json.dumps(document).encode()


def _fact_uses_path(user: UserPaths, agent_name: str) -> Path:
    return user.agent_folders(agent_name)[0] / ".metadata" / "fact-usage.json"


# The model's tokens for each day


def read_daily_usage(data_dir: DataDir, last_day: date, day_count: int) -> dict[date, DailyUsage]:
    """Return the usage for the `day_count` days that end on `last_day`, latest first, leaving out days with none."""
    days = [last_day - timedelta(days=days_back) for days_back in range(day_count)]
    if day_count > 1:  # A copy asks for ten years, and one listing is much quicker than trying each day's file.
        names = set(disk.list_names(data_dir.path / _DAILY_USAGE_FOLDER))
        days = [day for day in days if _day_file_name(day) in names]
    usage_by_day = {}
    for day in days:
        usage = _read_day(data_dir, day)
        if usage != DailyUsage():
            usage_by_day[day] = usage
    return usage_by_day


def update_daily_usage(
    data_dir: DataDir, day: date, change: Callable[[DailyUsage], DailyUsage]
) -> tuple[DailyUsage, DailyUsage]:
    """Change one day's usage, atomically across all processes. Return it as it was before and after."""
    data_dir.prepare_for_write()
    with disk.locked(data_dir.locks_folder / "usage.lock"):
        before = _read_day(data_dir, day)
        after = change(before)
        if after != before:
            disk.write_atomically(_day_path(data_dir, day), json.dumps(asdict(after)).encode())
    return before, after


def _read_day(data_dir: DataDir, day: date) -> DailyUsage:
    """Return one day's usage. A file that is missing or damaged counts as none."""
    try:
        document = json.loads(disk.read(_day_path(data_dir, day)) or b"")
        counts = {name: int(value) for name, value in document.items()}
        return DailyUsage(**counts)
    except _DAMAGED_FILE_ERRORS:
        return DailyUsage()


def _day_path(data_dir: DataDir, day: date) -> Path:
    return data_dir.path / _DAILY_USAGE_FOLDER / _day_file_name(day)


def _day_file_name(day: date) -> str:
    return f"{day.isoformat()}.json"
