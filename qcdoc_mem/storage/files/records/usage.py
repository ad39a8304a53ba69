"""Counts that hold no text: how often search returns each fact, and how many tokens the model has used."""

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

_DAMAGED = (ValueError, KeyError, TypeError, AttributeError)


def read_uses(home: UserPaths, agent_name: str, unsaved: Mapping[str, FactUsage]) -> dict[str, FactUsage]:
    """Return the saved use of each fact, with `unsaved` added. A damaged file counts as none."""
    uses = {}
    with suppress(*_DAMAGED):
        for fact_id, entry in json.loads(disk.read(_uses_path(home, agent_name)) or b"{}").items():
            uses[fact_id] = FactUsage(int(entry["accessCount"]), parse_time(entry["lastAccessedAt"]))
    return merge_fact_usage(uses, unsaved)


def write_uses(home: UserPaths, agent_name: str, uses: Mapping[str, FactUsage]) -> None:
    """Save the use of each fact. The caller holds the user's lock."""
    disk.write_atomically(_uses_path(home, agent_name), _document(uses), durable=False)


def uses_step(home: UserPaths, agent_name: str, uses: Mapping[str, FactUsage]) -> Step:
    """Return the step that saves the use of each fact."""
    return Step(_uses_path(home, agent_name), _document(uses))


def _document(uses: Mapping[str, FactUsage]) -> bytes:
    document = {
        key: {"accessCount": use.count, "lastAccessedAt": format_time(use.last_at)} for key, use in uses.items()
    }
    return json.dumps(document).encode()


def read_days(root: DataDir, until: date, count: int) -> dict[date, DailyUsage]:
    """Return the model's use on each of the last days that had any."""
    days = [until - timedelta(days=back) for back in range(count)]
    if count > 1:  # A copy asks for ten years, and one listing is much quicker than trying each day's file.
        names = set(disk.list_names(_usage_path(root, until).parent))
        days = [day for day in days if _usage_name(day) in names]
    return {day: used for day in days if (used := _read_day(root, day)) != DailyUsage()}


def change_day(root: DataDir, day: date, change: Callable[[DailyUsage], DailyUsage]) -> tuple[DailyUsage, DailyUsage]:
    """Change one day's use of the model, and return it before and after."""
    root.prepare()
    with disk.locked(root.locks / "usage.lock"):
        before = _read_day(root, day)
        if (after := change(before)) != before:
            disk.write_atomically(_usage_path(root, day), json.dumps(asdict(after)).encode())
    return before, after


def _read_day(root: DataDir, day: date) -> DailyUsage:
    with suppress(*_DAMAGED):
        return DailyUsage(
            **{name: int(value) for name, value in json.loads(disk.read(_usage_path(root, day)) or b"").items()}
        )
    return DailyUsage()


def _uses_path(home: UserPaths, agent_name: str) -> Path:
    return home.agent_folders(agent_name)[0] / ".metadata" / "fact-usage.json"


def _usage_path(root: DataDir, at: date) -> Path:
    return root.path / ".usage" / _usage_name(at)


def _usage_name(day: date) -> str:
    return f"{day.isoformat()}.json"
