"""The format of a note's Markdown file: YAML front matter, and then the note's text.

Notes that people or other programs wrote are read too. A `MEMORY.md` of standing rules is plain text, with no front
matter.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from qcdoc_mem.models import notes
from qcdoc_mem.models.records import Note
from qcdoc_mem.storage.files.records import front_matter
from qcdoc_mem.storage.files.records.front_matter import BrokenFileError, Header
from qcdoc_mem.text.times import format_time, parse_time
from qcdoc_mem.text.words import clean_text, one_line

_KEYS = front_matter.make_key_table("title", "type", "tags", "author", "createdAt", "updatedAt")
_FOREIGN_DATE_KEYS = ("ts", "date", "created")
_FOREIGN_KEYS = ("project", "llm", *_FOREIGN_DATE_KEYS)
"""Other programs write these keys. They are read where ours are missing, and are written back unchanged."""
_TITLE_LINE = re.compile(r"#[ \xa0]+(.+)(?:\n+|$)")  # `# Title`
_DATE_IN_NAME = re.compile(r"(\d{4}-\d\d-\d\d)(?:[-_ ]+|$)")  # The `2026-03-31-` of `2026-03-31-firing-plan`


def render(note: Note) -> bytes:
    """Return the content of a note's file."""
    if notes.is_rules_note(note):
        return f"{note.content}\n".encode()
    values = {
        "title": note.title,
        "type": note.type,
        "tags": list(note.tags),
        "author": note.author,
        "createdAt": format_time(note.created_at),
        "updatedAt": format_time(note.updated_at),
    }
    return f"---\n{front_matter.to_yaml(values)}{note.extra}---\n\n{note.content}\n".encode()


def parse(data: bytes, project: str, name: str, modified_at: datetime) -> Note | None:
    """Parse a note's file, in which every key is optional. Return None for blank rules. Raises BrokenFileError."""
    if name.upper() == notes.RULES_NOTE_NAME:
        text = clean_text(front_matter.decode(data))
        return notes.make_rules_note(project, text) if text else None

    document = front_matter.parse(data, _KEYS, _FOREIGN_KEYS)
    header = Header(document.values)
    content = clean_text(document.body)
    title = header.get_text("title")
    if not title:
        heading = _TITLE_LINE.match(content)
        if heading:
            title = heading[1]
            content = content[heading.end() :]
    if not title and not content:
        raise BrokenFileError("it has no text")

    file_stem = name.rpartition("/")[2]
    created_at = header.get_time("createdAt") or header.get_time("updatedAt")
    if created_at is None:
        created_at = _guess_date(document.values, file_stem, modified_at)
    return Note(
        id=notes.make_note_id(project, name),
        project=project,
        name=name,
        title=one_line(title) or _title_from_name(file_stem),
        content=content,
        type=header.get_text("type").lower() or "note",
        created_at=created_at,
        updated_at=header.get_time("updatedAt") or created_at,
        tags=_parse_tags(document.values),
        author=one_line(header.get_text("author") or _foreign_text(document.values, "llm")),
        extra=document.extra,
    )


def read_project_name(data: bytes) -> str:
    """Return the project that another program's note names, or an empty string. Raises BrokenFileError."""
    document = front_matter.parse(data, _KEYS, _FOREIGN_KEYS)
    return _foreign_text(document.values, "project")


def is_blank(data: bytes) -> bool:
    """Tell whether a file contains nothing but white space."""
    try:
        return not clean_text(front_matter.decode(data))
    except BrokenFileError:
        return False


def has_safe_extra(note: Note) -> bool:
    """Tell whether a note's `extra`, which may come from an import, can be written without changing other fields."""
    try:
        with_extra = _round_trip(note)
        without_extra = _round_trip(replace(note, extra=""))
    except BrokenFileError:
        return False
    if with_extra is None or without_extra is None:
        return False
    # The author may differ, because an `llm` key in `extra` stands in for a missing one.
    return replace(with_extra, extra="", author="") == replace(without_extra, extra="", author="")


def _round_trip(note: Note) -> Note | None:
    return parse(render(note), note.project, note.name, note.updated_at)


def _title_from_name(file_stem: str) -> str:
    """Make a title from a file's name: `2026-03-31-firing-plan` gives `firing plan`."""
    return _DATE_IN_NAME.sub("", file_stem, count=1).replace("-", " ") or file_stem


def _parse_tags(values: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the tags, which may be a YAML list or a text with commas."""
    value = values.get("tags")
    if isinstance(value, list):
        texts = list(Header(values).get_list("tags"))
    else:
        texts = clean_text(str(value or "")).split(",")
    tags = [one_line(text) for text in texts]
    return tuple(tag for tag in tags if tag)


def _foreign_text(values: Mapping[str, Any], key: str) -> str:
    """Return the text of another program's key. A value that is not text is ignored, and does not break the note."""
    value = values.get(key)
    return clean_text(value) if isinstance(value, str) else ""


def _guess_date(values: Mapping[str, Any], file_stem: str, modified_at: datetime) -> datetime:
    """Return a note's date from another program's keys, else from its file's name, else from when it was modified."""
    candidates = [_foreign_text(values, key) for key in _FOREIGN_DATE_KEYS]
    date_in_name = _DATE_IN_NAME.match(file_stem)
    if date_in_name:
        candidates.append(date_in_name[1])
    for text in candidates:
        try:
            moment = parse_time(text)
        except ValueError:
            continue
        # If the file was written on that same day, its time of day tells which of that day's notes is the newer.
        return modified_at if text == str(modified_at.date()) else moment
    return modified_at
