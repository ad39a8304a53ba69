"""The format of `memory.json`: one agent's six summaries, a revision number, and the exact user id.

The file in a user's folder belongs to the default agent, and each named agent has one in its own folder:

    {"version": "2.0", "userId": "ada", "revision": 7, "lastUpdated": "...",
     "user": {"workContext": {"summary": "A potter.", "updatedAt": "..."}, ...}, "history": {...}}
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.records import SUMMARY_SECTIONS, Summary
from qcdoc_mem.parsing.decoding import decode_text
from qcdoc_mem.storage import disk
from qcdoc_mem.text.times import format_local_time, format_time, parse_local_time
from qcdoc_mem.text.words import clean_text

FILE_NAME = "memory.json"
_SECTIONS_BY_GROUP = {"user": SUMMARY_SECTIONS[:3], "history": SUMMARY_SECTIONS[3:]}


@dataclass(frozen=True, slots=True)
class SummaryFile:
    """A `memory.json` as it was read. A missing file is empty, and a broken one has a `problem`."""

    path: Path
    digest: str | None = None
    document: Mapping[str, Any] = field(default_factory=dict)
    """The whole of the JSON, including keys that are not ours."""
    summaries: Mapping[str, Summary] = field(default_factory=dict)
    """The sections that have any text."""
    problem: str | None = None

    @property
    def user_id(self) -> str | None:
        """The user id that the file records, if any."""
        user_id = self.document.get("userId")
        return user_id if isinstance(user_id, str) else None

    def render_next_revision(self, changes: Mapping[str, Summary | None], now: datetime, user_id: str | None) -> bytes:
        """Return the file with these sections changed and its revision raised. Keys that are not ours are kept.

        A change of None empties its section. With no `user_id`, the one that the file records is left as it is.
        """
        document = {"version": "2.0", **self.document}
        if user_id:
            document["userId"] = user_id
        revision = self.document.get("revision")
        document["revision"] = revision + 1 if isinstance(revision, int) else 1
        document["lastUpdated"] = format_time(now)
        for group, sections in _SECTIONS_BY_GROUP.items():
            entries = dict(document.get(group) or {})
            for section in sections:
                if section in changes or section not in entries:
                    entries[section] = _updated_entry(entries.get(section), changes.get(section) or Summary(""))
            document[group] = entries
        return json.dumps(document, ensure_ascii=False, indent=2).encode(errors="replace") + b"\n"


def read(path: Path) -> SummaryFile:
    """Read a `memory.json`. Bad content never raises an error: it is described in the result's `problem`."""
    data = None
    try:
        data = disk.read(path)
        if data is None:
            return SummaryFile(path)
        document = json.loads(decode_text(data), strict=False)
        return SummaryFile(path, disk.digest(data), document, _parse_summaries(document))
    except json.JSONDecodeError as error:
        problem = f"line {error.lineno}: not valid JSON ({error.msg})"
    except (InvalidRequestError, ValueError, RecursionError) as error:
        problem = str(error)
    except (PermissionError, IsADirectoryError) as error:
        problem = str(error.strerror)
    return SummaryFile(path, disk.digest(data), problem=problem)


def _updated_entry(old_entry: object, summary: Summary) -> dict[str, Any]:
    entry = dict(old_entry) if isinstance(old_entry, dict) else {}
    entry["summary"] = summary.text
    entry["updatedAt"] = format_local_time(summary.updated_at) if summary.updated_at else ""
    return entry


def _parse_summaries(document: object) -> dict[str, Summary]:
    """Return the sections that have any text. Raises ValueError if the document has the wrong shape."""
    if not isinstance(document, dict) or not _has_valid_groups(document):
        raise ValueError("it must be an object whose `user` and `history` are objects")
    summaries = {}
    for group, sections in _SECTIONS_BY_GROUP.items():
        entries = document.get(group) or {}
        for section in sections:
            summary = _parse_entry(section, entries.get(section))
            if summary.text:
                summaries[section] = summary
    return summaries


def _has_valid_groups(document: dict[str, Any]) -> bool:
    return all(isinstance(document.get(group) or {}, dict) for group in _SECTIONS_BY_GROUP)


def _parse_entry(section: str, entry: Any) -> Summary:
    if not isinstance(entry, dict):  # A person may write the text alone, with no object around it.
        entry = {"summary": entry}
    text = entry.get("summary") or ""
    if not isinstance(text, str):
        raise ValueError(f"the summary of {section} must be text")
    updated_at = None
    with suppress(ValueError):
        updated_at = parse_local_time(entry.get("updatedAt"))
    return Summary(clean_text(text), updated_at)
