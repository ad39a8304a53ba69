"""What the readers of chat histories share: a conversation as it is gathered, and why a record is left out."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal
from enum import StrEnum
from pathlib import PureWindowsPath
from typing import Any, Literal

from qcdoc_mem.conversations.messages import MAX_MESSAGES, read_message, without_tagged_blocks
from qcdoc_mem.models.identity import MAX_ID_CHARS
from qcdoc_mem.models.records import Turn
from qcdoc_mem.text.times import parse_local_time
from qcdoc_mem.text.words import clean_text, one_line

UNDATED = datetime.max.replace(tzinfo=UTC)
"""The date of a turn for which a file gives none."""

_ID_CHARS = MAX_ID_CHARS - 20
_CLIENT_TAGS = (
    "memory", "system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics", "task-notification",
    "teammate-message", "user-prompt-submit-hook", "session-start-hook", "environment_context", "user_instructions",
    "subagent_notification", "turn_aborted", "skill",
)  # fmt: skip
_CLIENT_OPENING = re.compile(
    r"<(?:command-|local-command-|bash-(?:input|std)|system-reminder|environment_context|teammate-message|image\b)"
    r"|</image>|Caveat: The messages below|\[Request interrupted by user|# AGENTS\.md instructions"
    r"|This session is being continued from a previous conversation|Another language model started to solve"
    r"|Warning: apply_patch was requested|Stop hook feedback:"
    r"|<([a-z]++[-_][\w-]++)[^<>]*+>.*</\1>\Z",  # Clients keep adding wrappers, and name them all in this way.
    re.DOTALL,
)


class SkipReason(StrEnum):
    """Why something in a history was left out."""

    DO_NOT_REMEMBER = "do_not_remember"
    OTHER_BRANCH = "other_branch"
    NOT_TYPED = "not_typed"
    SUB_AGENT = "sub_agent"
    WORKING = "working"
    REPEATED = "repeated"
    EMPTY = "empty"
    OTHER_TYPE = "other_type"
    DAMAGED = "damaged"
    OTHER_FILE = "other_file"


Skipped = Counter[SkipReason]


@dataclass(frozen=True, slots=True)
class Chat:
    """One conversation of a history."""

    thread_id: str | None
    turns: list[Turn]


class ChatBuilder:
    """Gathers one conversation. Of the replies between two messages of the user, only the last is final."""

    def __init__(self, skipped: Skipped, started: object = None) -> None:
        self._skipped, self._at = skipped, read_date(started) or UNDATED
        self._turns: list[Turn] = []
        self._written: set[tuple[str | None, str]] = set()

    def add(self, role: Literal["user", "assistant"], text: str, stamp: object = None, given_id: object = None) -> None:
        """Add a message. Without a readable date it has that of the one before."""
        self._at = read_date(stamp) or self._at
        turn = read_message({"role": role, "content": text, "id": read_record_id(given_id)}, self._at)
        if turn is None:
            self._skipped[SkipReason.NOT_TYPED if role == "user" and text.strip() else SkipReason.EMPTY] += 1
        elif turn.id and (turn.id, turn.text) in self._written:
            self._skipped[SkipReason.REPEATED] += 1
        else:
            if role == "assistant":
                self.retract_reply()
            self._written.add((turn.id, turn.text))
            self._turns.append(turn)

    def retract_reply(self) -> None:
        """The assistant went on working, so what it last said was not its reply."""
        if self._turns and self._turns[-1].role == "assistant":
            self._skipped[SkipReason.WORKING] += 1
            self._turns.pop()

    def chats(self, thread_id: object, repository: str | None = None) -> Iterator[Chat]:
        """Yield the conversation if a person spoke in it, as several threads if one could not recognise it all.

        A coding agent's session has a `repository`, which each of its turns carries.
        """
        if all(turn.role != "user" for turn in self._turns):
            self._skipped[SkipReason.WORKING] += len(self._turns)
            return
        first = next((turn.at for turn in self._turns if turn.at is not UNDATED), UNDATED)
        turns = [
            replace(turn, at=first if turn.at is UNDATED else turn.at, repository=repository) for turn in self._turns
        ]
        name = read_record_id(thread_id)
        for start in range(0, len(turns), MAX_MESSAGES):
            yield Chat(f"{name}+{start}" if name and start else name, turns[start : start + MAX_MESSAGES])


def read_date(value: object) -> datetime | None:
    """Return a record's date, or None if it has no readable one."""
    try:
        return parse_local_time(float(value) if isinstance(value, Decimal) else value) if value else None
    except ValueError:
        return None


def read_record_id(value: object) -> str | None:
    """Return a record's id, or None if it has no usable one."""
    return one_line(clean_text(str(value)))[:_ID_CHARS] or None if isinstance(value, str | int) else None


def folder_name(path: object) -> str:
    """Return the last part of a path that a log from any system gives, or "" if it gives none."""
    return (read_record_id(PureWindowsPath(path).name) or "") if isinstance(path, str) else ""


def fields_of(value: object) -> Mapping[str, Any]:
    """Return an object's fields. Anything else has none."""
    return value if isinstance(value, dict) else {}


def blocks_of(content: object) -> list[Mapping[str, Any]]:
    """Return a message's content as blocks, a bare string being one of text."""
    items = content if isinstance(content, list) else [] if content is None else [content]
    return [{"type": "text", "text": item} if isinstance(item, str) else fields_of(item) for item in items]


def texts_of(blocks: list[Mapping[str, Any]]) -> list[str]:
    """Return the text of each block that is text."""
    kinds = ("text", "Text", "input_text", "output_text")
    return [block["text"] for block in blocks if block.get("type") in kinds and isinstance(block.get("text"), str)]


def typed_text(texts: list[str]) -> str:
    """Return what a person typed, out of the texts that a coding agent sent to its model in their name."""
    bare = (without_tagged_blocks(text, _CLIENT_TAGS).strip() for text in texts)
    return "\n".join(text for text in bare if text and not _CLIENT_OPENING.match(text))
