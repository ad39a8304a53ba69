"""The JSON values in a file, with the place of each object so that errors can name a line."""

import json
import re
from collections.abc import Iterator
from typing import Any

_START = re.compile(
    r"""(?m)^[^\S\n]*+(?=\[\s*+(?:[{"]|\[\s*+[{\]]|\]\s*+\Z|/[/*]|\Z)|\{\s*+(?:["'“}]|/[/*]|\w+\s*+:|\Z))"""
)
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_COMMENT = r"//[^\n]*+|#[^\n]*+|/\*.*?(?:\*/|\Z)"
_BRACE = re.compile(rf"{_STRING}|[{{}}]", re.DOTALL)
_COMMENT_OR_SPACE = re.compile(rf"{_STRING}|({_COMMENT}|[\xa0\ufeff])", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[\]}}])", re.DOTALL)
_BETWEEN_VALUES = re.compile(r"(?:[\s,\ufeff]++|```\w*+)*+")


class FormatError(Exception):
    """A fault in a file. `offset` is its place in the text, from which the line is worked out."""

    def __init__(self, offset: int, cause: str) -> None:
        super().__init__(cause)
        self.offset = offset


class JsonObject(dict[str, Any]):
    """A JSON object that knows where it starts, and any key that it gives two different values."""

    offset = 0
    repeated: str | None = None


def json_start(text: str) -> int | None:
    """Return where the first line that opens a JSON object or list starts, if there is one."""
    found = _START.search(text)
    return found.end() if found else None


def read_values(text: str, start: int) -> list[tuple[int, object]]:
    """Return each top-level value with its offset. Comments, trailing commas and raw line breaks are forgiven."""
    try:
        return list(_values(text, start, strict=True))
    except FormatError:
        for pattern in (_COMMENT_OR_SPACE, _TRAILING_COMMA):
            text = text[:start] + pattern.sub(lambda found: " " * len(found[0]) if found[1] else found[0], text[start:])
    try:
        return list(_values(text, start, strict=False))
    except FormatError:
        # A missing quote shows on its own line only when line breaks are not allowed in strings.
        return list(_values(text, start, strict=True))


def _values(text: str, position: int, *, strict: bool) -> Iterator[tuple[int, object]]:
    records: list[JsonObject] = []

    def keep(pairs: list[tuple[str, Any]]) -> JsonObject:
        record = JsonObject(pairs)
        if len(record) < len(pairs):
            record.repeated = next((key for key, value in pairs if record[key] != value), None)
        records.append(record)
        return record

    decoder = json.JSONDecoder(object_pairs_hook=keep, strict=strict)
    while position < len(text):
        try:
            value, end = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise _explained(error, position) from None
        except (RecursionError, ValueError):
            raise FormatError(position, "the JSON is nested too deeply, or holds a number that is too long") from None
        for record, offset in zip(records, _object_starts(text, position, end), strict=True):
            record.offset = offset
        records.clear()
        yield position, value
        gap = _BETWEEN_VALUES.match(text, end)
        position = gap.end() if gap else end


def _object_starts(text: str, start: int, end: int) -> Iterator[int]:
    """Yield where each object opens, in the order in which they close, as the decoder reports them."""
    opened = []
    for found in _BRACE.finditer(text, start, end):
        if found[0] == "{":
            opened.append(found.start())
        elif found[0] == "}":
            yield opened.pop()


def _explained(error: json.JSONDecodeError, value_start: int) -> FormatError:
    text, at = error.doc, error.pos
    last = len(text[:at].rstrip())
    if not text[at:].strip() or error.msg.startswith("Unterminated"):
        return FormatError(last, "the JSON stops before its end; the file may be cut off")
    if at == value_start:
        return FormatError(at, "this line is not JSON, though the lines above are; remove it")
    if text[at] in "'“”":
        cause = 'JSON needs straight double quotes (") around keys and text'
    elif "control character" in error.msg:
        cause = "the text has no closing quote on this line; close it, or write a line break as \\n"
    elif "escape" in error.msg:
        cause = "a backslash in text must be doubled"
    elif "','" in error.msg:
        at, cause = last, 'a comma or a closing bracket is missing, or a quote inside text is not written as \\"'
    else:
        cause = error.msg[0].lower() + error.msg[1:]
    column = at - text.rfind("\n", 0, at)
    return FormatError(at, f"not valid JSON at column {column}: {cause}")
