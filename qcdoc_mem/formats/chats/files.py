"""Read a conversation file in any supported format, whole or not at all."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from qcdoc_mem.conversations.messages import read_message
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.formats.chats.json_messages import read_json
from qcdoc_mem.formats.chats.raw import RawChat
from qcdoc_mem.formats.chats.transcript import has_speaker, read_transcript
from qcdoc_mem.parsing.decoding import decode_text
from qcdoc_mem.parsing.json_text import FormatError, json_start

_ANY_TIME = datetime(2000, 1, 1, tzinfo=UTC)
_OUR_EXPORT = re.compile(r'\s*\{[^{]{0,100}"format":\s*"qcdoc-mem"')
_COLOUR_CODE = re.compile(
    r"(?:\x1b|(?<!\\)\\u001[bB])\[[\d;?]{0,40}[A-Za-z]"
)  # As a terminal writes it, or escaped in JSON.


@dataclass(frozen=True)
class SavedChat:
    """The messages of one conversation, with lower-case keys, and its thread id if the file gives one."""

    messages: list[dict[str, Any]]
    thread_id: str | None


def read_conversations(data: bytes, name: str) -> list[SavedChat]:
    """Read JSON, JSON Lines, ShareGPT or a typed transcript. The content decides the format; `name` is for errors.

    Raises InvalidRequestError as `NAME, line N: cause` if any part is broken or ambiguous, or no message counts.
    """
    try:
        text = _COLOUR_CODE.sub("", decode_text(data))
    except InvalidRequestError as error:
        raise InvalidRequestError(f"{name}{',' if str(error).startswith('line ') else ':'} {error}") from None
    if not text.strip():
        raise InvalidRequestError(f"{name}: the file is empty")
    if _OUR_EXPORT.match(text):
        raise InvalidRequestError(f"{name} is an export of memory, not a conversation; `qcdoc-mem import` reads it")
    try:
        chats = [chat for chat in _chats(text) if chat.messages]
        if not sum(_count_turns(chat) for chat in chats):
            raise FormatError(0, "the file holds no message from a user or an assistant")
    except FormatError as error:
        line = text.count("\n", 0, error.offset) + 1
        raise InvalidRequestError(f"{name}, line {line}: {error}") from None
    return [SavedChat([message for _, message in chat.messages], chat.thread_id) for chat in chats]


def _chats(text: str) -> list[RawChat]:
    # Whichever begins first is the format: JSON may be pasted into a transcript, and a title may stand above either.
    start = json_start(text)
    if start is not None and not has_speaker(text[:start]):
        return read_json(text, start)
    return [read_transcript(text)]


def _count_turns(chat: RawChat) -> int:
    turns = 0
    for number, (offset, message) in enumerate(chat.messages, 1):
        try:
            turns += read_message(message, _ANY_TIME) is not None
        except InvalidRequestError as error:
            raise FormatError(offset, f"message {number}: {error}") from None
        except RecursionError:
            raise FormatError(offset, f"message {number}: its content is nested too deeply") from None
    return turns
