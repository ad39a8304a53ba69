"""Reading the fields of a history's records. Any field may be missing or of the wrong type, and nothing here raises."""

from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from pathlib import PureWindowsPath
from typing import Any

from qcdoc_mem.clock import local_now, parse_time_said
from qcdoc_mem.models.identity import MAX_ID_CHARS
from qcdoc_mem.text.times import is_far_in_future
from qcdoc_mem.text.words import clean_text, one_line

Record = Mapping[str, Any]

_MAX_RECORD_ID_CHARS = MAX_ID_CHARS - 20  # This leaves room for the suffix that a thread's id may be given.
_TEXT_BLOCK_TYPES = ("text", "Text", "input_text", "output_text")


def as_mapping(value: object) -> Record:
    """Return a JSON object as it is, and an empty one for any other value."""
    return value if isinstance(value, dict) else {}


def read_date(value: object) -> datetime | None:
    """Return a record's date, or None if it has no readable one, or one that is far in the future."""
    if not value:
        return None
    now = local_now()
    try:
        if isinstance(value, Decimal):
            value = float(value)
        if isinstance(value, str):
            value = value.replace("+00:00", "Z")  # A product writes UTC either way, wherever its user is.
        moment = parse_time_said(value, now)
    except ValueError:
        return None
    return None if is_far_in_future(moment, now) else moment


def read_record_id(value: object) -> str | None:
    """Return a record's id, or None if it has no usable one."""
    if not isinstance(value, str | int):
        return None
    return one_line(clean_text(str(value)))[:_MAX_RECORD_ID_CHARS] or None


def read_folder_name(path: object) -> str:
    """Return the last part of a Windows or Unix path, or "" if the record gives none."""
    if not isinstance(path, str):
        return ""
    return read_record_id(PureWindowsPath(path).name) or ""


def read_blocks(content: object) -> list[Record]:
    """Return a message's content as a list of blocks. A bare string becomes a text block."""
    if content is None:
        return []
    items = content if isinstance(content, list) else [content]
    blocks: list[Record] = []
    for item in items:
        if isinstance(item, str):
            blocks.append({"type": "text", "text": item})
        else:
            blocks.append(as_mapping(item))
    return blocks


def read_texts(blocks: list[Record]) -> list[str]:
    """Return the text of each text block."""
    texts = []
    for block in blocks:
        if block.get("type") in _TEXT_BLOCK_TYPES and isinstance(block.get("text"), str):
            texts.append(block["text"])
    return texts
