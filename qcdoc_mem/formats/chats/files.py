"""Reading a conversation file that is not a chat product's history. One mistake refuses the whole file."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from qcdoc_mem.conversations.messages import read_message
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.formats.chats.json_messages import read_json_chats
from qcdoc_mem.formats.chats.raw import RawChat
from qcdoc_mem.formats.chats.transcript import read_transcript
from qcdoc_mem.formats.chats.transcript_labels import has_speaker
from qcdoc_mem.parsing.decoding import decode_text
from qcdoc_mem.parsing.json_text import FormatError, find_json_start

_ANY_TIME = datetime(2000, 1, 1, tzinfo=UTC)
_MEMORY_EXPORT = re.compile(r'\s*\{[^{]{0,100}"format":\s*"qcdoc-mem"')
# A colour code as a terminal writes it, or as it is escaped in JSON.
_COLOUR_CODE = re.compile(r"(?:\x1b|(?<!\\)\\u001[bB])\[[\d;?]{0,40}[A-Za-z]")


@dataclass(frozen=True)
class SavedChat:
    """The messages of one conversation, with lower-case keys, and its thread id if the file gives one."""

    messages: list[dict[str, Any]]
    thread_id: str | None


def read_conversations(data: bytes, name: str) -> list[SavedChat]:
    """Read JSON, JSON Lines, ShareGPT or a typed transcript. The content decides the format; `name` is for errors.

    Raises InvalidRequestError as `NAME, line N: cause` if any part is broken or ambiguous, or if no message is from a
    user or an assistant.
    """
    try:
        text = _COLOUR_CODE.sub("", decode_text(data))
    except InvalidRequestError as error:
        separator = "," if str(error).startswith("line ") else ":"
        raise InvalidRequestError(f"{name}{separator} {error}") from None
    if not text.strip():
        raise InvalidRequestError(f"{name}: the file is empty")
    if _MEMORY_EXPORT.match(text):
        raise InvalidRequestError(f"{name} is an export of memory, not a conversation; `qcdoc-mem import` reads it")

    saved_chats = []
    turn_count = 0
    try:
        for chat in _parse_chats(text):
            if chat.messages:
                turn_count += _validate_and_count_turns(chat)
                saved_chats.append(SavedChat([message.fields for message in chat.messages], chat.thread_id))
        if not turn_count:
            raise FormatError(0, "the file has no message from a user or an assistant")
    except FormatError as error:
        raise InvalidRequestError(f"{name}, line {error.line_in(text)}: {error}") from None
    return saved_chats


def _parse_chats(text: str) -> list[RawChat]:
    # Whichever begins first is the format: JSON may be pasted into a transcript, and a title may stand above either.
    start = find_json_start(text)
    if start is not None and not has_speaker(text[:start]):
        return read_json_chats(text, start)
    return [read_transcript(text)]


def _validate_and_count_turns(chat: RawChat) -> int:
    turn_count = 0
    for number, message in enumerate(chat.messages, 1):
        try:
            turn = read_message(message.fields, _ANY_TIME)
        except InvalidRequestError as error:
            raise FormatError(message.offset, f"message {number}: {error}") from None
        except RecursionError:
            raise FormatError(message.offset, f"message {number}: its content is nested too deeply") from None
        if turn is not None:
            turn_count += 1
    return turn_count
