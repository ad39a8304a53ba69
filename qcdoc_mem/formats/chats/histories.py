"""Recognising a chat product's history by its content, and reading it as a stream.

To add a format, write a module like `claude_ai.py` and list its two functions in `_FORMATS`.
"""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO, Any, TextIO

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.formats.chats import chatgpt, claude_ai, claude_code, codex
from qcdoc_mem.formats.chats.builder import Chat, SkipCounts
from qcdoc_mem.formats.chats.json_stream import parse_line, stream_items, stream_lines
from qcdoc_mem.formats.chats.record_fields import as_mapping
from qcdoc_mem.formats.chats.transcript_labels import has_speaker
from qcdoc_mem.parsing.decoding import open_text
from qcdoc_mem.parsing.json_text import find_json_start


@dataclass(frozen=True, slots=True)
class _HistoryFormat:
    recognises: Callable[[Mapping[str, Any]], bool]
    """Tells whether one record, which is an item of a JSON list or a line of JSON Lines, is in this format."""
    read: Callable[[Iterable[object], SkipCounts], Iterator[Chat]]
    """Yields the conversations in all of a file's records, and counts what it leaves out."""


_FORMATS = (
    _HistoryFormat(chatgpt.is_chatgpt, chatgpt.read_chatgpt),
    _HistoryFormat(claude_ai.is_claude_ai, claude_ai.read_claude_ai),
    _HistoryFormat(codex.is_codex, codex.read_codex),
    _HistoryFormat(claude_code.is_claude_code, claude_code.read_claude_code),
)
_HEAD_CHARS = 64_000
_RECORDS_TO_TRY = 50


def read_history(file: IO[bytes], skipped: SkipCounts, *, unicode_only: bool = False) -> Iterator[Chat] | None:
    """Return the conversations in a seekable file, or None if it is not a history.

    If an export is damaged, the iterator raises InvalidRequestError, naming no file. A log loses only its bad lines.
    """
    text = open_text(file, unicode_only=unicode_only)
    records_tried: list[object] = []
    with suppress(InvalidRequestError, UnicodeError):
        records = _stream_records(text)
        for record in islice(records, _RECORDS_TO_TRY):
            records_tried.append(record)
            for history_format in _FORMATS:
                if history_format.recognises(as_mapping(record)):
                    chats = history_format.read(chain(records_tried, records), skipped)
                    return _yield_then_detach(chats, text)
    _detach(text)
    return None


def _yield_then_detach(chats: Iterator[Chat], text: io.TextIOWrapper) -> Iterator[Chat]:
    try:
        yield from chats
    except UnicodeError:
        raise InvalidRequestError("the text is damaged, or is not Unicode; save the file as UTF-8") from None
    finally:
        _detach(text)


def _detach(text: io.TextIOWrapper) -> None:
    """Keep the text wrapper from closing the file, which belongs to the caller."""
    if not text.closed:
        text.detach()


def _stream_records(text: TextIO) -> Iterator[object]:
    """Return the file's records. A file that is not JSON, or is a transcript with JSON pasted into it, has none."""
    head = text.read(_HEAD_CHARS)
    start = find_json_start(head)
    if start is None or has_speaker(head[:start]):
        return iter(())
    in_a_list = head[start] == "["
    text.seek(0)
    if not in_a_list and _is_json_lines(head[start:]):
        return stream_lines(text)
    text.read(start)  # This skips the title, if there is one.
    return stream_items(text, in_a_list=in_a_list)


def _is_json_lines(head: str) -> bool:
    """Tell JSON Lines from an object that is spread over lines, in which no unindented line is a whole record."""
    lines = head.split("\n")
    if len(lines) == 1:
        return True
    return any(line.startswith("{") and as_mapping(parse_line(line)) for line in lines[:_RECORDS_TO_TRY])
