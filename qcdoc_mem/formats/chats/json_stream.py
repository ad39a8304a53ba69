"""The records of a JSON or JSON Lines file of any size, one at a time."""

import json
import re
from collections.abc import Iterator
from typing import TextIO

from qcdoc_mem.errors import InvalidRequestError

_UNDECODED = re.compile("[\udc80-\udcff]")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_LONE_SURROGATE = re.compile(r"(?i)(\\\\|\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2})|\\ud[89a-f][\da-f]{2}")
_ENDLESS_NUMBER = re.compile("([0-9](?<![0-9]{2})[0-9]{3999})[0-9]+")  # Past what `int` reads, the parser crashes.
_ESCAPE_CHARS = 12


class _Utf8:
    """Feeds the parser, which fails on the half of an emoji that is left where a chat client cut a text."""

    def __init__(self, text: TextIO) -> None:
        self._text = text

    def read(self, size: int) -> bytes:
        pieces = [self._text.read(size)]
        while "\\" in pieces[-1][-_ESCAPE_CHARS:] or pieces[-1][-1:].isdigit():
            pieces.append(self._text.read(_ESCAPE_CHARS))
        chunk = _ENDLESS_NUMBER.sub(r"\1", "".join(pieces))
        return (_LONE_SURROGATE.sub(r"\1", chunk) if _SURROGATE.search(chunk) else chunk).encode()


def read_items(text: TextIO, *, in_a_list: bool) -> Iterator[object]:
    """Yield the items of a list, or else one value after another. Raises InvalidRequestError."""
    import ijson

    count = 0
    try:
        for item in ijson.items(_Utf8(text), "item" if in_a_list else "", multiple_values=True, buf_size=1 << 16):
            count += 1
            yield item
    except (ijson.JSONError, ArithmeticError) as error:
        cut_off = re.search("premature EOF|Incomplete", str(error))  # Its message goes on to quote the conversation.
        cause = "stops before its end; the file may be cut off" if cut_off else "is not valid; export it again"
        raise InvalidRequestError(f"after record {count:,} the JSON {cause}") from None


def read_lines(text: TextIO) -> Iterator[object]:
    """Yield the value on each line that is not blank, and None for a line that is damaged."""
    for line in text:
        if line.strip():
            yield value_of(line)


def value_of(line: str) -> object:
    """Return the value on one line, or None if it is damaged."""
    try:
        return None if not line.isascii() and _UNDECODED.search(line) else json.loads(line.lstrip("\ufeff\0"))
    except (ValueError, RecursionError):
        return None
