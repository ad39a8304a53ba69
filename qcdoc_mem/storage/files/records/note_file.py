"""One note as one Markdown file. A `MEMORY.md` is plain text, with no front matter."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from qcdoc_mem.models import notes
from qcdoc_mem.models.records import Note
from qcdoc_mem.storage.files.records import front_matter
from qcdoc_mem.storage.files.records.front_matter import BrokenFileError, Header
from qcdoc_mem.text.times import format_time, parse_time
from qcdoc_mem.text.words import clean_text, one_line

_KEYS = front_matter.keys("title", "type", "tags", "author", "createdAt", "updatedAt")
_OTHERS_KEYS = ("project", "llm", "ts", "date", "created")
"""Other programs write these. They are read where ours are missing, and kept as they are."""
_TITLE = re.compile(r"#[ \xa0]+(.+)(?:\n+|$)")
_DATED = re.compile(r"(\d{4}-\d\d-\d\d)(?:[-_ ]+|$)")


def render(note: Note) -> bytes:
    """Return the note's file."""
    if notes.is_rules_note(note):
        return f"{note.content}\n".encode()
    header = {"title": note.title, "type": note.type, "tags": list(note.tags), "author": note.author}
    header |= {"createdAt": format_time(note.created_at), "updatedAt": format_time(note.updated_at)}
    return f"---\n{front_matter.dump(header)}{note.extra}---\n\n{note.content}\n".encode()


def parse(data: bytes, project: str, name: str, modified_at: datetime) -> Note | None:
    """Read a note's file, in which everything is optional. Blank rules are none. Raises BrokenFileError."""
    if name.upper() == notes.RULES_NOTE_NAME:
        return notes.make_rules_note(project, text) if (text := clean_text(front_matter.decoded(data))) else None
    values, extra, body = front_matter.split(data, _KEYS, also=_OTHERS_KEYS)
    header, content, stem = Header(values), clean_text(body), name.rpartition("/")[2]
    if not (title := header.text("title")) and (heading := _TITLE.match(content)):
        title, content = heading[1], content[heading.end() :]
    if not (title or content):
        raise BrokenFileError("it has no text")
    created_at = header.time("createdAt") or header.time("updatedAt") or _date(values, stem, modified_at)
    tags = values.get("tags")
    listed = header.ids("tags") if isinstance(tags, list) else clean_text(str(tags or "")).split(",")
    return Note(
        id=notes.make_note_id(project, name),
        project=project,
        name=name,
        title=one_line(title) or _DATED.sub("", stem, count=1).replace("-", " ") or stem,
        content=content,
        type=header.text("type").lower() or "note",
        created_at=created_at,
        updated_at=header.time("updatedAt") or created_at,
        tags=tuple(filter(None, map(one_line, listed))),
        author=one_line(header.text("author") or _text(values, "llm")),
        extra=extra,
    )


def read_project_name(data: bytes) -> str:
    """Return the project that another program's note names, if any. Raises BrokenFileError."""
    return _text(front_matter.split(data, _KEYS, also=_OTHERS_KEYS)[0], "project")


def is_blank(data: bytes) -> bool:
    """Tell whether a file holds no text."""
    with suppress(BrokenFileError):
        return not clean_text(front_matter.decoded(data))
    return False


def has_safe_extra(note: Note) -> bool:
    """Tell whether a note's `extra`, which may come from an import, leaves the rest of its file as it was."""
    try:
        read = [
            parse(render(each), note.project, note.name, note.updated_at) for each in (note, replace(note, extra=""))
        ]
    except BrokenFileError:
        return False
    return all(read) and len({each and replace(each, extra="", author="") for each in read}) == 1


def _text(values: Mapping[str, Any], key: str) -> str:
    return clean_text(value) if isinstance(value := values.get(key), str) else ""


def _date(values: Mapping[str, Any], stem: str, modified_at: datetime) -> datetime:
    named = _DATED.match(stem)
    for text in (*(_text(values, key) for key in ("ts", "date", "created")), named[1] if named else ""):
        with suppress(ValueError):
            moment = parse_time(text)
            # Of two notes of one day, the file that was written later is the newer.
            return modified_at if text == str(modified_at.date()) else moment
    return modified_at
