"""Everything that one `ingest` has read, set aside so that it can be taken oldest first in bounded memory."""

import json
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import IO

from qcdoc_mem.conversations.messages import Conversation, split_into_submissions
from qcdoc_mem.errors import BackendError
from qcdoc_mem.formats.chats.builder import UNDATED
from qcdoc_mem.formats.chats.sources import IN_MEMORY_BYTES, SourceConversation

ROUND_SUBMISSIONS, _ROUND_CHARS = 100, 500_000


@dataclass(frozen=True, slots=True)
class SpoolEntry:
    """Where one submission was set aside."""

    started: datetime
    offset: int
    size: int
    chars: int


class Spool:
    """Histories come first, by the date on which each conversation began; then the other files, in the order given."""

    def __init__(self, file: IO[bytes], at: datetime | None, again: bool) -> None:
        self._file, self._at, self._again = file, at, again
        self._places: list[SpoolEntry] = []
        self.conversations = self.user_messages = 0
        self.has_histories = False

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[Conversation]:
        return (self.read(place) for places in self.rounds() for place in places)

    def add(self, thread: SourceConversation) -> None:
        """Set a conversation aside, as submissions within the limits."""
        started = thread.turns[0].at if thread.from_history else UNDATED
        for messages in [*split_into_submissions(thread.turns, UNDATED)] or [[]]:
            data = zlib.compress(json.dumps([thread.id, messages]).encode(), 1)
            chars = sum(len(message["content"]) for message in messages)
            try:
                self._places.append(SpoolEntry(started, self._file.seek(0, 2), len(data), chars))
                self._file.write(data)
                self._file.flush()
            except OSError as error:
                raise BackendError(f"cannot write a temporary file: {error.strerror}; set TMPDIR") from None
        self.conversations += 1
        self.user_messages += sum(turn.role == "user" for turn in thread.turns)
        self.has_histories |= thread.from_history

    def rounds(self) -> Sequence[Sequence[SpoolEntry]]:
        """Group submissions to be extracted before more are queued, so that no input meets the queue's limit."""
        rounds: list[list[SpoolEntry]] = [[]]
        chars = 0
        for place in sorted(self._places, key=lambda place: place.started):
            if len(rounds[-1]) == ROUND_SUBMISSIONS or chars > _ROUND_CHARS:
                rounds.append([])
                chars = 0
            rounds[-1].append(place)
            chars += place.chars
        return rounds

    def read(self, place: SpoolEntry) -> Conversation:
        """Read one submission back."""
        self._file.seek(place.offset)
        thread_id, messages = json.loads(zlib.decompress(self._file.read(place.size)))
        return Conversation(messages, thread_id, self._at, self._again)


@contextmanager
def open_spool(at: datetime | None, *, again: bool) -> Iterator[Spool]:
    """A large spool goes to a private file that has no name, so none of it outlives the process."""
    with tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES) as file:
        yield Spool(file, at, again)
