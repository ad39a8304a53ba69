"""Counts that hold no text: how often search returns each fact, and how many tokens the model has used."""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from qcdoc_mem.core.records import Use
from qcdoc_mem.core.times import read_time, write_time
from qcdoc_mem.results import Usage, usage
from qcdoc_mem.storage.files import disk
from qcdoc_mem.storage.files.paths import Home, Root

_DAMAGED = (ValueError, KeyError, TypeError, AttributeError)


def read_uses(home: Home, agent_name: str, unsaved: Mapping[str, Use]) -> dict[str, Use]:
    """Return the saved use of each fact, with `unsaved` added. A damaged file counts as none."""
    uses = {}
    with suppress(*_DAMAGED):
        for fact_id, entry in json.loads(disk.read(_uses_path(home, agent_name)) or b"{}").items():
            uses[fact_id] = Use(int(entry["accessCount"]), read_time(entry["lastAccessedAt"]))
    for fact_id, use in unsaved.items():
        uses[fact_id] = Use(use.count + (uses[fact_id].count if fact_id in uses else 0), use.last_at)
    return uses


def write_uses(home: Home, agent_name: str, uses: Mapping[str, Use]) -> None:
    """Save the use of each fact. The caller holds the user's lock."""
    document = {key: {"accessCount": use.count, "lastAccessedAt": write_time(use.last_at)} for key, use in uses.items()}
    disk.write_whole(_uses_path(home, agent_name), json.dumps(document).encode(), durable=False)


def read_usage(root: Root, at: datetime) -> Usage:
    """Return one day's use of the model."""
    with suppress(*_DAMAGED):
        day = json.loads(disk.read(_usage_path(root, at)) or b"")
        return usage(int(day["calls"]), int(day["input_tokens"]), int(day["output_tokens"]))
    return usage()


def add_usage(root: Root, at: datetime, more: Usage) -> None:
    """Add to one day's use of the model."""
    with disk.locked(root.locks / "usage.lock"):
        day = read_usage(root, at)
        total = usage(
            day["calls"] + more["calls"],
            day["input_tokens"] + more["input_tokens"],
            day["output_tokens"] + more["output_tokens"],
        )
        disk.write_whole(_usage_path(root, at), json.dumps(total).encode(), durable=False)


def _uses_path(home: Home, agent_name: str) -> Path:
    return home.agent_folders(agent_name)[0] / ".metadata" / "fact-usage.json"


def _usage_path(root: Root, at: datetime) -> Path:
    return root.path / ".usage" / f"{at:%Y-%m-%d}.json"
