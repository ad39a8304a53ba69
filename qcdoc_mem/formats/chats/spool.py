"""A temporary file for all that one `ingest` has read, so that it can be queued oldest first in bounded memory."""

import json
import os
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import IO

from qcdoc_mem.conversations.messages import Conversation, split_into_submissions
from qcdoc_mem.errors import BackendError
from qcdoc_mem.formats.chats.dates import UNDATED
from qcdoc_mem.formats.chats.sources import IN_MEMORY_BYTES, SourceConversation

ROUND_SUBMISSIONS = 100
_ROUND_CHARS = 500_000


@dataclass(frozen=True, slots=True)
class SpoolEntry:
    """Where one submission is in the spool's file."""

    started_at: datetime
    offset: int
    size_bytes: int
    text_chars: int
    saved_at: datetime | None


class Spool:
    """The conversations that wait to be queued.

    They come out by the date on which each began, which for one with no dates is that of its file. Those that have no
    date at all come last, in the order given.
    """

    def __init__(self, file: IO[bytes], at: datetime | None, again: bool) -> None:
        self._file = file
        self._at = at
        self._again = again
        self._entries: list[SpoolEntry] = []
        self.conversations = 0
        self.user_messages = 0
        self.has_histories = False

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Conversation]:
        for entries in self.group_into_rounds():
            for entry in entries:
                yield self.read(entry)

    def add(self, conversation: SourceConversation) -> None:
        """Store a conversation, split into submissions that are within the limits."""
        started_at = self._at or conversation.saved_at or UNDATED
        if conversation.turns and conversation.turns[0].at is not UNDATED:
            started_at = conversation.turns[0].at
        submissions = list(split_into_submissions(conversation.turns, UNDATED))
        if not submissions:
            submissions.append([])
        for messages in submissions:
            data = zlib.compress(json.dumps([conversation.id, messages]).encode(), level=zlib.Z_BEST_SPEED)
            text_chars = sum(len(message["content"]) for message in messages)
            try:
                offset = self._file.seek(0, os.SEEK_END)
                self._entries.append(SpoolEntry(started_at, offset, len(data), text_chars, conversation.saved_at))
                self._file.write(data)
                self._file.flush()
            except OSError as error:
                raise BackendError(f"cannot write a temporary file: {error.strerror}; set TMPDIR") from None
        self.conversations += 1
        self.user_messages += sum(1 for turn in conversation.turns if turn.role == "user")
        if conversation.from_history:
            self.has_histories = True

    def group_into_rounds(self) -> Sequence[Sequence[SpoolEntry]]:
        """Group the submissions into rounds. Each is extracted before the next is queued, so the queue never fills."""
        rounds: list[list[SpoolEntry]] = [[]]
        round_chars = 0
        for entry in sorted(self._entries, key=lambda entry: entry.started_at):
            if len(rounds[-1]) == ROUND_SUBMISSIONS or round_chars > _ROUND_CHARS:
                rounds.append([])
                round_chars = 0
            rounds[-1].append(entry)
            round_chars += entry.text_chars
        return rounds

    def read(self, entry: SpoolEntry) -> Conversation:
        """Read one submission back."""
        self._file.seek(entry.offset)
        thread_id, messages = json.loads(zlib.decompress(self._file.read(entry.size_bytes)))
        if self._at:
            return Conversation(messages, thread_id, self._at, self._again)
        return Conversation(messages, thread_id, entry.saved_at, self._again, is_dated_by_file=True)


@contextmanager
def open_spool(at: datetime | None, *, again: bool) -> Iterator[Spool]:
    """Open an empty spool. A large one moves to a private file without a name, so nothing outlives the process."""
    with tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES) as file:
        yield Spool(file, at, again)
