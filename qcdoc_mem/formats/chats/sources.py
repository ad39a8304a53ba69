"""The conversations in whatever a person names: a file, a zip, a folder or standard input."""

import hashlib
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from qcdoc_mem.conversations.messages import read_message, sort_oldest_first
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.formats.chats.builder import UNDATED, Skipped, SkipReason
from qcdoc_mem.formats.chats.files import read_conversations
from qcdoc_mem.formats.chats.histories import read_history
from qcdoc_mem.models.records import Turn
from qcdoc_mem.text.words import clean_text

IN_MEMORY_BYTES = 8_000_000

_ZIP = b"PK\x03\x04"
_SUFFIXES = (".json", ".jsonl")
_EXPORT_NAME = re.compile(r"conversations(-\d+)?\.json")
_NO_HISTORY = "holds no ChatGPT or Claude.ai export, and no Claude Code or Codex log"


@dataclass(frozen=True, slots=True)
class SourceConversation:
    """One conversation. A turn that the file gives no date is `UNDATED`."""

    id: str
    turns: list[Turn]
    from_history: bool


class _NotAHistoryError(InvalidRequestError):
    """In a folder or a zip, such a file is passed over."""


def read_source(source: str, skipped: Skipped) -> Iterator[SourceConversation]:
    """Yield the conversations in a path, or `-`. Raises InvalidRequestError, naming the file and the cause."""
    try:
        if source == "-":
            yield from _read_pipe(sys.stdin.buffer, "stdin", skipped)
        elif Path(source).is_dir():
            yield from _read_folder(source, skipped)
        else:
            with open(source, "rb") as file:
                yield from (_read_file if file.seekable() else _read_pipe)(file, source, skipped)
    except OSError as error:
        raise InvalidRequestError(f"cannot read {error.filename or source}: {error.strerror or error}") from None


def read_log(path: Path) -> Iterator[SourceConversation]:
    """Yield the sessions in a coding agent's log, which may hold nothing but bookkeeping yet."""
    try:
        with path.open("rb") as file, suppress(_NotAHistoryError):
            yield from _read_text(file, str(path), Skipped(), named=False)
    except OSError as error:
        raise InvalidRequestError(f"cannot read {path}: {error.strerror}") from None


def _read_pipe(pipe: IO[bytes], name: str, skipped: Skipped) -> Iterator[SourceConversation]:
    with tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES) as copy:
        shutil.copyfileobj(pipe, copy)
        copy.seek(0)
        yield from _read_file(copy, name, skipped)


def _read_file(file: IO[bytes], name: str, skipped: Skipped) -> Iterator[SourceConversation]:
    is_zip = file.read(len(_ZIP)) == _ZIP
    file.seek(0)
    return _read_zip(file, name, skipped) if is_zip else _read_text(file, name, skipped, named=True)


def _read_folder(folder: str, skipped: Skipped) -> Iterator[SourceConversation]:
    """Only histories are read: a tool's output that was saved beside a log may well look like a transcript."""

    def fail(error: OSError) -> None:
        raise error

    found = False
    for path in sorted(Path(parent, name) for parent, _, names in os.walk(folder, onerror=fail) for name in names):
        try:
            if path.suffix.lower() not in _SUFFIXES or not path.is_file():
                raise _NotAHistoryError(path.name)
            with path.open("rb") as file:
                yield from _read_text(file, str(path), skipped, named=False)
            found = True
        except _NotAHistoryError:
            skipped[SkipReason.OTHER_FILE] += 1
    if not found:
        raise InvalidRequestError(f"{folder}: the folder {_NO_HISTORY}; name a zip or any other file by itself")


def _read_zip(file: IO[bytes], name: str, skipped: Skipped) -> Iterator[SourceConversation]:
    found = False
    try:
        with zipfile.ZipFile(file) as archive:
            for member in (member for member in archive.infolist() if not member.is_dir()):
                try:
                    if not member.filename.lower().endswith(_SUFFIXES):
                        raise _NotAHistoryError(member.filename)
                    if member.flag_bits & 1:
                        raise InvalidRequestError(f"{name}: the zip has a password; unpack it and name the folder")
                    with archive.open(member) as packed:
                        yield from _read_text(packed, f"{name}/{member.filename}", skipped, named=False)
                    found = True
                except _NotAHistoryError:
                    skipped[SkipReason.OTHER_FILE] += 1
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise InvalidRequestError(f"{name}: the zip is damaged or cut off; download it again") from None
    except NotImplementedError:
        raise InvalidRequestError(f"{name}: the zip's compression is unknown; unpack it and name the folder") from None
    if not found:
        raise InvalidRequestError(f"{name}: this zip or Office document {_NO_HISTORY}")


def _read_text(file: IO[bytes], name: str, skipped: Skipped, *, named: bool) -> Iterator[SourceConversation]:
    file_name = clean_text(Path(name).name)
    if (chats := read_history(file, skipped)) is not None:
        try:
            yield from (
                SourceConversation(_thread_id(chat.thread_id, file_name, chat.turns), chat.turns, True)
                for chat in chats
            )
        except InvalidRequestError as error:
            raise InvalidRequestError(f"{name}: {error}") from None
    elif named or _EXPORT_NAME.fullmatch(file_name):  # An export too damaged to be recognised is not passed over.
        file.seek(0)
        for conversation in read_conversations(file.read(), name):
            turns = [turn for message in conversation.messages if (turn := read_message(message, UNDATED))]
            turns = sort_oldest_first(turns, UNDATED)
            yield SourceConversation(_thread_id(conversation.thread_id, file_name, turns), turns, False)
    else:
        raise _NotAHistoryError(name)


def _thread_id(given: str | None, file_name: str, turns: Sequence[Turn]) -> str:
    """Name a conversation after its opening, so that it keeps its thread when the file grows or is reordered.

    Within a thread a message is known by its id, and many conversations count theirs from 1. So one with ids needs
    more than a greeting, or its own number in a file, to tell it from another.
    """
    with_ids = any(turn.id for turn in turns)
    if given and not (with_ids and given.isdecimal()):
        return given
    opening = "\0".join(turn.text for turn in turns[: 6 if with_ids else 2])
    return f"{given or file_name}#{hashlib.sha256(opening.encode()).hexdigest()[:6]}"
