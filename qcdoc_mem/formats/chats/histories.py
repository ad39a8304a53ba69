"""Telling a chat product's history from its content, and reading it as a stream."""

import io
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO, TextIO

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.formats.chats.builder import Chat, Skipped, fields_of
from qcdoc_mem.formats.chats.chatgpt import is_chatgpt, read_chatgpt
from qcdoc_mem.formats.chats.claude_ai import is_claude_ai, read_claude_ai
from qcdoc_mem.formats.chats.claude_code import is_claude_code, read_claude_code
from qcdoc_mem.formats.chats.codex import is_codex, read_codex
from qcdoc_mem.formats.chats.json_stream import read_items, read_lines, value_of
from qcdoc_mem.formats.chats.transcript import has_speaker
from qcdoc_mem.parsing.decoding import decode_text
from qcdoc_mem.parsing.json_text import json_start

_FORMATS = (
    (is_chatgpt, read_chatgpt),
    (is_claude_ai, read_claude_ai),
    (is_codex, read_codex),
    (is_claude_code, read_claude_code),
)
_SMALL_BYTES, _HEAD_CHARS, _RECORDS_TO_TRY = 2_000_000, 64_000, 50


def read_history(file: IO[bytes], skipped: Skipped) -> Iterator[Chat] | None:
    """Return the conversations in a file, or None if it is not a history. The file must be seekable.

    Reading raises InvalidRequestError, naming no file, for an export that is damaged. A log loses only its bad lines.
    """
    text = _text(file)
    head: list[object] = []
    with suppress(InvalidRequestError, UnicodeError):
        records = _records(text)
        for record in islice(records, _RECORDS_TO_TRY):
            head.append(record)
            for recognises, read in _FORMATS:
                if recognises(fields_of(record)):
                    return _reading(text, read(chain(head, records), skipped))
    _let_go(text)
    return None


def _reading(text: TextIO, chats: Iterator[Chat]) -> Iterator[Chat]:
    try:
        yield from chats
    except UnicodeError:
        raise InvalidRequestError("the text is damaged, or is not Unicode; save the file as UTF-8") from None
    finally:
        _let_go(text)


def _let_go(text: TextIO) -> None:
    """Leave the file for its owner to close."""
    if isinstance(text, io.TextIOWrapper) and not text.closed:
        text.detach()


def _text(file: IO[bytes]) -> TextIO:
    """Telling a code page takes the whole file, so a large one must be Unicode, as every product writes it."""
    start = file.read(_SMALL_BYTES)
    if len(start) < _SMALL_BYTES:
        with suppress(InvalidRequestError):  # A log that is still being written may end inside a character.
            return io.StringIO(decode_text(start))
    file.seek(0)
    return io.TextIOWrapper(file, json.detect_encoding(start), errors="surrogateescape")


def _records(text: TextIO) -> Iterator[object]:
    head = text.read(_HEAD_CHARS)
    start = json_start(head)
    if start is None or has_speaker(head[:start]):
        return iter(())
    in_a_list = head[start] == "["
    # JSON that is spread over lines opens with a line that is not a record, and indents those that are.
    lines = head[start:].split("\n")
    by_line = not in_a_list and (not lines[1:] or any(fields_of(value_of(line)) for line in _outermost(lines)))
    text.seek(0)
    if by_line:
        return read_lines(text)
    text.read(start)
    return read_items(text, in_a_list=in_a_list)


def _outermost(lines: list[str]) -> Iterator[str]:
    return (line for line in lines[:_RECORDS_TO_TRY] if line.startswith("{"))
