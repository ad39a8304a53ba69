"""`memory.json`: one agent's six summaries, a revision, and the exact user id.

The file in a user's folder is the default agent's, and each named agent has one in its own folder.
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
from qcdoc_mem.text.times import format_time, parse_time
from qcdoc_mem.text.words import clean_text

FILE_NAME = "memory.json"
_GROUPS = {"user": SUMMARY_SECTIONS[:3], "history": SUMMARY_SECTIONS[3:]}


@dataclass(frozen=True, slots=True)
class SummaryFile:
    """The file as it was read. One that is missing is empty; one that is broken has a `problem`."""

    path: Path
    digest: str | None = None
    document: Mapping[str, Any] = field(default_factory=dict)
    summaries: Mapping[str, Summary] = field(default_factory=dict)
    problem: str | None = None

    @property
    def user_id(self) -> str | None:
        """The id that the file records."""
        owner = self.document.get("userId")
        return owner if isinstance(owner, str) else None

    def revised(self, changes: Mapping[str, Summary | None], now: datetime, user_id: str | None) -> bytes:
        """Return the next revision of the file, with whatever else it held."""
        revision = self.document.get("revision")
        document = {
            "version": "2.0",
            **self.document,
            **({"userId": user_id} if user_id else {}),
            "revision": revision + 1 if isinstance(revision, int) else 1,
            "lastUpdated": format_time(now),
        }
        for group, sections in _GROUPS.items():
            entries = document[group] = dict(document.get(group) or {})
            for section in sections:
                if section in changes or section not in entries:
                    summary, old = changes.get(section) or Summary(""), entries.get(section)
                    written = format_time(summary.updated_at) if summary.updated_at else ""
                    entries[section] = (old if isinstance(old, dict) else {}) | {
                        "summary": summary.text,
                        "updatedAt": written,
                    }
        return json.dumps(document, ensure_ascii=False, indent=2).encode(errors="replace") + b"\n"


def read(path: Path) -> SummaryFile:
    """Read the file. This never raises for what the file holds."""
    data = None
    try:
        if (data := disk.read(path)) is None:
            return SummaryFile(path)
        document = json.loads(decode_text(data), strict=False)
        return SummaryFile(path, disk.digest(data), document, _summaries(document))
    except json.JSONDecodeError as error:
        problem = f"line {error.lineno}: not valid JSON ({error.msg})"
    except (InvalidRequestError, ValueError, RecursionError) as error:
        problem = str(error)
    except (PermissionError, IsADirectoryError) as error:
        problem = str(error.strerror)
    return SummaryFile(path, disk.digest(data), problem=problem)


def _summaries(document: object) -> dict[str, Summary]:
    if not isinstance(document, dict) or not all(isinstance(document.get(group) or {}, dict) for group in _GROUPS):
        raise ValueError("it must be an object whose `user` and `history` are objects")
    found = {}
    for group, sections in _GROUPS.items():
        for section in sections:
            entry = (document.get(group) or {}).get(section)
            entry = entry if isinstance(entry, dict) else {"summary": entry}
            if not isinstance(text := entry.get("summary") or "", str):
                raise ValueError(f"the summary of {section} must be text")
            updated_at = None
            with suppress(ValueError):
                updated_at = parse_time(entry.get("updatedAt"))
            if text := clean_text(text):
                found[section] = Summary(text, updated_at)
    return found
