"""Streaming the records of a JSON or JSON Lines file of any size, one at a time."""

import json
import re
from collections.abc import Iterator
from typing import TextIO

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.parsing.decoding import DOS_END_OF_FILE

_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
# Group 1 is what must stay: an escaped backslash, or both halves of a pair. Any other surrogate is alone.
_LONE_SURROGATE_ESCAPE = re.compile(r"(?i)(\\\\|\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2})|\\ud[89a-f][\da-f]{2}")
# Group 1 is the first 4,000 digits of a longer number.
_HUGE_NUMBER = re.compile("([0-9](?<![0-9]{2})[0-9]{3999})[0-9]+")
_SURROGATE_PAIR_CHARS = len(r"\ud83c\udf0a")
_BUFFER_CHARS = 64 * 1024


class _ParserInput:
    """The text as UTF-8 for ijson, without the two things that it cannot parse.

    It fails on the half of an emoji that is left where a chat client cut a text, and it crashes on a number with more
    digits than `int` reads.
    """

    def __init__(self, text: TextIO) -> None:
        self._text = text

    def read(self, size: int) -> bytes:
        parts = [self._text.read(size)]
        # Read on until the chunk ends neither in an escape nor in a number, so that the patterns see them whole.
        while "\\" in parts[-1][-_SURROGATE_PAIR_CHARS:] or parts[-1][-1:].isdigit():
            parts.append(self._text.read(_SURROGATE_PAIR_CHARS))
        chunk = _HUGE_NUMBER.sub(r"\1", "".join(parts).removesuffix(DOS_END_OF_FILE))
        if _SURROGATE_ESCAPE.search(chunk):
            chunk = _LONE_SURROGATE_ESCAPE.sub(r"\1", chunk)
        return chunk.encode()


def stream_items(text: TextIO, *, in_a_list: bool) -> Iterator[object]:
    """Yield the items of a JSON list, or else one top-level value after another. Raises InvalidRequestError."""
    import ijson

    prefix = "item" if in_a_list else ""
    count = 0
    try:
        for item in ijson.items(_ParserInput(text), prefix, multiple_values=True, buf_size=_BUFFER_CHARS):
            count += 1
            yield item
    except (ijson.JSONError, ArithmeticError) as error:
        # The parser's own message is not passed on, because it quotes the conversation.
        is_cut_off = re.search("premature EOF|Incomplete", str(error))
        cause = "stops before its end; the file may be cut off" if is_cut_off else "is not valid; export it again"
        raise InvalidRequestError(f"after record {count:,} the JSON {cause}") from None


def stream_lines(text: TextIO) -> Iterator[object]:
    """Yield the value on each line that is not blank, and None for a line that is damaged."""
    for line in text:
        content = line.removesuffix(DOS_END_OF_FILE)
        if content.strip():
            yield parse_line(content)


def parse_line(line: str) -> object:
    """Return the JSON value on one line, or None if the line is damaged."""
    if not line.isascii() and _UNDECODED_BYTE.search(line):
        return None
    try:
        return json.loads(line.lstrip("\ufeff\0"))
    except (ValueError, RecursionError):
        return None
