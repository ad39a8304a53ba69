"""Finding the conversations in whatever a person names: a file, a zip, a folder or standard input."""

import hashlib
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO

from qcdoc_mem.clock import local_now, parse_time_said
from qcdoc_mem.conversations.messages import read_message, sort_oldest_first
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.formats.chats.builder import SkipCounts, SkipReason
from qcdoc_mem.formats.chats.dates import UNDATED, file_date, fill_in_dates, zip_member_date
from qcdoc_mem.formats.chats.files import SavedChat, read_conversations
from qcdoc_mem.formats.chats.histories import read_history
from qcdoc_mem.models.records import Turn
from qcdoc_mem.text.times import is_far_in_future
from qcdoc_mem.text.words import clean_text

IN_MEMORY_BYTES = 8_000_000
"""A temporary file stays in memory up to this size."""

_ZIP_SIGNATURE = b"PK\x03\x04"
_ZIP_ENCRYPTED_FLAG = 0x1
_HISTORY_SUFFIXES = (".json", ".jsonl")
_EXPORT_NAME = re.compile(r"conversations(-\d+)?\.json")
_NO_HISTORY = "contains no ChatGPT or Claude.ai export, and no Claude Code or Codex log"
_OPENING_TURNS = 2
_OPENING_TURNS_WITH_IDS = 6


@dataclass(frozen=True, slots=True)
class SourceConversation:
    """One conversation and its thread id. If the file gives it no date, its turns are `UNDATED`."""

    id: str
    turns: list[Turn]
    from_history: bool
    earlier_ids: tuple[str, ...] = ()
    """The ids that it would have had when its file was shorter, the latest first."""
    saved_at: datetime | None = None
    """When its file was last changed. It is None for a pipe."""


class _NotAHistoryError(InvalidRequestError):
    """A file is not a chat product's history. In a folder or a zip, such a file is skipped."""


def read_source(source: str, skipped: SkipCounts) -> Iterator[SourceConversation]:
    """Yield the conversations in a path, or in standard input for `-`, and count what is left out in `skipped`.

    Raises InvalidRequestError, naming the file and the cause.
    """
    try:
        if source == "-":
            yield from _read_pipe(sys.stdin.buffer, "stdin", skipped)
        elif Path(source).is_dir():
            yield from _read_folder(source, skipped)
        else:
            with open(source, "rb") as file:
                if file.seekable():
                    yield from _read_named_file(file, source, file_date(file), skipped)
                else:
                    yield from _read_pipe(file, source, skipped)
    except OSError as error:
        raise InvalidRequestError(f"cannot read {error.filename or source}: {error.strerror or error}") from None


def read_log(path: Path) -> Iterator[SourceConversation]:
    """Yield the sessions in a coding agent's log. A log that has only bookkeeping so far yields nothing."""
    try:
        with path.open("rb") as file, suppress(_NotAHistoryError):
            # The agent wrote it in UTF-8, so a line that a crash cut short must not make it pass for a code page.
            yield from _read_text_file(file, str(path), SkipCounts(), histories_only=True, unicode_only=True)
    except OSError as error:
        raise InvalidRequestError(f"cannot read {path}: {error.strerror}") from None


def _read_pipe(pipe: IO[bytes], name: str, skipped: SkipCounts) -> Iterator[SourceConversation]:
    with tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES) as seekable_copy:
        shutil.copyfileobj(pipe, seekable_copy)
        seekable_copy.seek(0)
        yield from _read_named_file(seekable_copy, name, None, skipped)


def _read_named_file(
    file: IO[bytes], name: str, saved_at: datetime | None, skipped: SkipCounts
) -> Iterator[SourceConversation]:
    is_zip = file.read(len(_ZIP_SIGNATURE)) == _ZIP_SIGNATURE
    file.seek(0)
    if is_zip:
        return _read_zip(file, name, skipped)
    return _saved_at(saved_at, _read_text_file(file, name, skipped, histories_only=False))


def _saved_at(date: datetime | None, conversations: Iterable[SourceConversation]) -> Iterator[SourceConversation]:
    for conversation in conversations:
        yield replace(conversation, saved_at=date)


def _read_folder(folder: str, skipped: SkipCounts) -> Iterator[SourceConversation]:
    """Read only the histories in a folder, since a tool's output beside a log may well look like a transcript."""
    found_history = False
    for path in _list_files(folder):
        if path.suffix.lower() not in _HISTORY_SUFFIXES or not path.is_file():
            skipped[SkipReason.OTHER_FILE] += 1
            continue
        try:
            with path.open("rb") as file:
                yield from _saved_at(file_date(file), _read_text_file(file, str(path), skipped, histories_only=True))
            found_history = True
        except _NotAHistoryError:
            skipped[SkipReason.OTHER_FILE] += 1
    if not found_history:
        raise InvalidRequestError(f"{folder}: the folder {_NO_HISTORY}; name a zip or any other file by itself")


def _list_files(folder: str) -> list[Path]:
    """Return every file below a folder, sorted. Raises OSError for a subfolder that cannot be listed."""

    def reraise(error: OSError) -> None:
        raise error

    paths = []
    for parent, _, names in os.walk(folder, onerror=reraise):
        for name in names:
            paths.append(Path(parent, name))
    return sorted(paths)


def _read_zip(file: IO[bytes], name: str, skipped: SkipCounts) -> Iterator[SourceConversation]:
    try:
        with zipfile.ZipFile(file) as archive:
            yield from _read_zip_members(archive, name, skipped)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise InvalidRequestError(f"{name}: the zip is damaged or cut off; download it again") from None
    except NotImplementedError:
        raise InvalidRequestError(f"{name}: the zip's compression is unknown; unpack it and name the folder") from None


def _read_zip_members(archive: zipfile.ZipFile, name: str, skipped: SkipCounts) -> Iterator[SourceConversation]:
    found_history = False
    for member in archive.infolist():
        if member.is_dir():
            continue
        if not member.filename.lower().endswith(_HISTORY_SUFFIXES):
            skipped[SkipReason.OTHER_FILE] += 1
            continue
        if member.flag_bits & _ZIP_ENCRYPTED_FLAG:
            raise InvalidRequestError(f"{name}: the zip has a password; unpack it and name the folder")
        try:
            with archive.open(member) as file:
                conversations = _read_text_file(file, f"{name}/{member.filename}", skipped, histories_only=True)
                yield from _saved_at(zip_member_date(member), conversations)
            found_history = True
        except _NotAHistoryError:
            skipped[SkipReason.OTHER_FILE] += 1
    if not found_history:
        raise InvalidRequestError(f"{name}: this zip or Office document {_NO_HISTORY}")


def _read_text_file(
    file: IO[bytes], name: str, skipped: SkipCounts, *, histories_only: bool, unicode_only: bool = False
) -> Iterator[SourceConversation]:
    file_name = clean_text(Path(name).name)
    history = read_history(file, skipped, unicode_only=unicode_only)
    if history is not None:
        try:
            for chat in history:
                thread_id, *_ = _choose_thread_ids(chat.thread_id, file_name, chat.turns)
                yield SourceConversation(thread_id, chat.turns, from_history=True)
        except InvalidRequestError as error:
            raise InvalidRequestError(f"{name}: {error}") from None
        return
    # A file with an export's name is never skipped. It may be too damaged to recognise, and then the error says why.
    if histories_only and not _EXPORT_NAME.fullmatch(file_name):
        raise _NotAHistoryError(name)
    file.seek(0)
    for saved_chat in read_conversations(file.read(), name):
        turns = _read_turns(saved_chat)
        thread_id, *earlier_ids = _choose_thread_ids(saved_chat.thread_id, file_name, turns)
        yield SourceConversation(thread_id, turns, from_history=False, earlier_ids=tuple(earlier_ids))


def _read_turns(chat: SavedChat) -> list[Turn]:
    now = local_now()
    turns = []
    for message in chat.messages:
        turn = read_message(message, UNDATED, partial(parse_time_said, now=now))
        if turn is None:
            continue
        if is_far_in_future(turn.at, now):
            turn = replace(turn, at=UNDATED)
        turns.append(turn)
    return fill_in_dates(sort_oldest_first(turns, UNDATED))


def _choose_thread_ids(id_in_file: str | None, file_name: str, turns: Sequence[Turn]) -> list[str]:
    """Return a conversation's own id, or make one from its opening, which lasts when the file grows or is reordered.

    Within a thread a message is known by its id, and many conversations number their messages from 1. So if the
    messages have ids, it takes more than a greeting, or a conversation's number in its file, to tell threads apart.
    The ids that shorter openings would give follow the first.
    """
    has_message_ids = any(turn.id for turn in turns)
    if id_in_file and not (has_message_ids and id_in_file.isdecimal()):
        return [id_in_file]
    turn_count = _OPENING_TURNS_WITH_IDS if has_message_ids else _OPENING_TURNS
    texts = [turn.text for turn in turns[:turn_count]]
    thread_ids = []
    for length in range(max(len(texts), 1), 0, -1):
        opening = "\0".join(texts[:length])
        thread_ids.append(f"{id_in_file or file_name}#{hashlib.sha256(opening.encode()).hexdigest()[:6]}")
    return thread_ids
