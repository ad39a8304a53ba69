"""Reading JSON as people save it, and remembering where each object starts so that errors can name a line."""

import json
import re
from collections.abc import Iterator
from typing import Any

# A line that opens a JSON list or object, such as `[{` or `{"role":`, but not `[User]` or `[10:32]`.
_JSON_START = re.compile(
    r"""(?m)^[^\S\n]*+(?=\[\s*+(?:[{"]|\[\s*+[{\]]|\]\s*+\Z|/[/*]|\Z)|\{\s*+(?:["'“}]|/[/*]|\w+\s*+:|\Z))"""
)
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_COMMENT = r"//[^\n]*+|#[^\n]*+|/\*.*?(?:\*/|\Z)"
# The next three patterns also match whole strings, in order to step over whatever is inside them.
_BRACE = re.compile(rf"{_STRING}|[{{}}]", re.DOTALL)
_COMMENT_OR_ODD_SPACE = re.compile(rf"{_STRING}|({_COMMENT}|[\xa0\ufeff])", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[\]}}])", re.DOTALL)
_BETWEEN_VALUES = re.compile(r"(?:[\s,\ufeff]++|```\w*+)*+")


class FormatError(Exception):
    """A mistake in a file. `offset` is its position in the text, from which the line is worked out."""

    def __init__(self, offset: int, cause: str) -> None:
        super().__init__(cause)
        self.offset = offset

    def line_in(self, text: str) -> int:
        """Return the number of the line that the mistake is on, counting from 1."""
        return text.count("\n", 0, self.offset) + 1


class JsonObject(dict[str, Any]):
    """A JSON object that knows where it starts."""

    offset = 0
    repeated_key: str | None = None
    """A key that the object gives two different values, if there is one."""


def find_json_start(text: str) -> int | None:
    """Return where the first line that opens a JSON object or list starts, if there is one."""
    match = _JSON_START.search(text)
    return match.end() if match else None


def read_values(text: str, start: int) -> list[tuple[int, object]]:
    """Return each top-level value from `start` on, with its offset. Raises FormatError.

    Comments, trailing commas and line breaks inside strings are accepted.
    """
    try:
        return list(_parse_values(text, start, strict=True))
    except FormatError:
        for pattern in (_COMMENT_OR_ODD_SPACE, _TRAILING_COMMA):
            text = text[:start] + pattern.sub(_blank_unless_string, text[start:])
    try:
        return list(_parse_values(text, start, strict=False))
    except FormatError:
        # A missing quote is reported on its own line only when line breaks are not allowed in strings.
        return list(_parse_values(text, start, strict=True))


def _blank_unless_string(match: re.Match[str]) -> str:
    """Replace a match with as many spaces, so that every offset stays the same."""
    return " " * len(match[0]) if match[1] else match[0]


def _parse_values(text: str, position: int, *, strict: bool) -> Iterator[tuple[int, object]]:
    objects: list[JsonObject] = []

    def build_object(pairs: list[tuple[str, Any]]) -> JsonObject:
        json_object = JsonObject(pairs)
        if len(json_object) < len(pairs):
            json_object.repeated_key = _find_conflicting_key(pairs, json_object)
        objects.append(json_object)
        return json_object

    decoder = json.JSONDecoder(object_pairs_hook=build_object, strict=strict)
    while position < len(text):
        try:
            value, end = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise _explain_error(error, position) from None
        except (RecursionError, ValueError):
            raise FormatError(position, "the JSON is nested too deeply, or has a number that is too long") from None
        for json_object, offset in zip(objects, _find_object_starts(text, position, end), strict=True):
            json_object.offset = offset
        objects.clear()
        yield position, value
        gap = _BETWEEN_VALUES.match(text, end)
        position = gap.end() if gap else end


def _find_conflicting_key(pairs: list[tuple[str, Any]], json_object: JsonObject) -> str | None:
    for key, value in pairs:
        if json_object[key] != value:
            return key
    return None


def _find_object_starts(text: str, start: int, end: int) -> Iterator[int]:
    """Yield where each object opens. They come in the order in which they close, as the decoder reports them."""
    open_offsets = []
    for match in _BRACE.finditer(text, start, end):
        if match[0] == "{":
            open_offsets.append(match.start())
        elif match[0] == "}":
            yield open_offsets.pop()


def _explain_error(error: json.JSONDecodeError, value_start: int) -> FormatError:
    """Turn the decoder's error into one that says what to fix."""
    text = error.doc
    position = error.pos
    end_of_valid_part = len(text[:position].rstrip())
    if not text[position:].strip() or error.msg.startswith("Unterminated"):
        return FormatError(end_of_valid_part, "the JSON stops before its end; the file may be cut off")
    if position == value_start:
        return FormatError(position, "this line is not JSON, though the lines above are; remove it")
    if text[position] in "'“”":
        cause = 'JSON needs straight double quotes (") around keys and text'
    elif "control character" in error.msg:
        cause = "the text has no closing quote on this line; close it, or write a line break as \\n"
    elif "escape" in error.msg:
        cause = "a backslash in text must be doubled"
    elif "','" in error.msg:
        position = end_of_valid_part
        cause = 'a comma or a closing bracket is missing, or a quote inside text is not written as \\"'
    else:
        cause = error.msg[0].lower() + error.msg[1:]
    column = position - text.rfind("\n", 0, position)
    return FormatError(position, f"not valid JSON at column {column}: {cause}")
