"""Collecting the messages of one conversation in a history, and counting the records that are left out."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Literal

from qcdoc_mem.conversations.messages import MAX_MESSAGES, read_message
from qcdoc_mem.formats.chats.dates import UNDATED, fill_in_dates
from qcdoc_mem.formats.chats.record_fields import read_date, read_record_id
from qcdoc_mem.models.records import Turn

Role = Literal["user", "assistant"]


class SkipReason(StrEnum):
    """Why something in a history was left out."""

    DO_NOT_REMEMBER = "do_not_remember"
    """The user told the product not to remember the conversation."""
    OTHER_BRANCH = "other_branch"
    """It was edited, regenerated or rewound."""
    NOT_TYPED = "not_typed"
    """A program wrote it, although it may be filed as the user's."""
    SUB_AGENT = "sub_agent"
    """It is part of a conversation between agents."""
    WORKING = "working"
    """It is reasoning, a tool's call or result, or something that the assistant said before its final reply."""
    REPEATED = "repeated"
    """The history has the same message elsewhere."""
    EMPTY = "empty"
    """It has no text."""
    OTHER_TYPE = "other_type"
    """It is bookkeeping, or a kind of record that the reader does not know."""
    DAMAGED = "damaged"
    """It cannot be read."""
    OTHER_FILE = "other_file"
    """It is a file in a zip or a folder that is not a history."""


SkipCounts = Counter[SkipReason]


@dataclass(frozen=True, slots=True)
class Chat:
    """One conversation of a history."""

    thread_id: str | None
    turns: list[Turn]


class ChatBuilder:
    """Collects one conversation. Of the assistant's messages between two of the user's, only the last is kept.

    Dates and ids are taken as they are in the file, and an unreadable one is ignored.
    """

    def __init__(self, skipped: SkipCounts, started_at: object = None) -> None:
        self._skipped = skipped
        self._latest_date = read_date(started_at) or UNDATED
        self._turns: list[Turn] = []
        self._ids_and_texts: set[tuple[str | None, str]] = set()

    def add(self, role: Role, text: str, timestamp: object = None, message_id: object = None) -> None:
        """Add a message. Without a readable date it gets that of the one before."""
        self._latest_date = read_date(timestamp) or self._latest_date
        turn = read_message({"role": role, "content": text, "id": read_record_id(message_id)}, self._latest_date)
        if turn is None:
            reason = SkipReason.NOT_TYPED if role == "user" and text.strip() else SkipReason.EMPTY
            self._skipped[reason] += 1
            return
        if turn.id and (turn.id, turn.text) in self._ids_and_texts:
            self._skipped[SkipReason.REPEATED] += 1
            return
        if role == "assistant":
            self.drop_last_reply()
        self._ids_and_texts.add((turn.id, turn.text))
        self._turns.append(turn)

    def drop_last_reply(self) -> None:
        """Drop the last message if it is the assistant's. Call this when the assistant went on working after it."""
        if self._turns and self._turns[-1].role == "assistant":
            self._skipped[SkipReason.WORKING] += 1
            self._turns.pop()

    def build(self, thread_id: object, repository: str | None = None) -> Iterator[Chat]:
        """Yield the conversation if a person spoke in it. One that is too long for a thread becomes several.

        A coding agent's session has a `repository`, which each of its turns is given.
        """
        if all(turn.role != "user" for turn in self._turns):
            self._skipped[SkipReason.WORKING] += len(self._turns)
            return
        turns = [replace(turn, repository=repository) for turn in fill_in_dates(self._turns)]
        base_id = read_record_id(thread_id)
        for start in range(0, len(turns), MAX_MESSAGES):
            part_id = f"{base_id}+{start}" if base_id and start else base_id
            yield Chat(part_id, turns[start : start + MAX_MESSAGES])
