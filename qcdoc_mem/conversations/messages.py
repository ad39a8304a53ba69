"""Reads a caller's messages, in any of their usual shapes, into the turns that may be remembered.

Only what the user wrote and the assistant's final replies count. System messages, tool calls and their results,
reasoning, and blocks that a program injected (such as our own `<memory>`) are left out.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.identity import MAX_ID_CHARS
from qcdoc_mem.models.records import Turn
from qcdoc_mem.text.tags import is_bracket_in_code
from qcdoc_mem.text.times import is_far_in_future, parse_local_time
from qcdoc_mem.text.words import clean_text, one_line, quote_if_safe

MAX_MESSAGES = 10_000
MAX_SUBMISSION_BYTES = 4_000_000

_MAX_PART_CHARS = MAX_SUBMISSION_BYTES // 4  # A character has at most four bytes.
_MAX_PART_ID_CHARS = MAX_ID_CHARS - 20  # This leaves room to append the part's offset.
_ROLE_BY_NAME = {
    **dict.fromkeys(("user", "human", "humanmessagechunk"), "user"),
    **dict.fromkeys(("assistant", "ai", "gpt", "model", "bot", "chatgpt", "aimessagechunk"), "assistant"),
    **dict.fromkeys(("system", "developer", "remove", "systemmessagechunk"), "system"),
    **dict.fromkeys(("tool", "function", "observation", "function_call", "toolmessagechunk"), "tool"),
}
_TEXT_BLOCK_TYPES = ("text", "input_text", "output_text")
_TOOL_CALL_BLOCK_TYPES = ("tool_use", "tool_call", "function_call")
_LANGCHAIN_FIELDS = ("type", "role", "content", "id", "name", "tool_calls", "additional_kwargs")
_REPOSITORY_FIELD = "typed_in_repository"
_INJECTED_TAGS = ("memory", "uploaded_files", "current_uploads", "system-reminder")
_REASONING_TAGS = ("think", "thinking", "reasoning")
_ROLE_AS_NAME = re.compile(r"(?i)(?:user|human)(?:[ _-]?(?:input|message|proxy|query))?")
_LONE_TAG = re.compile(rf"(?i)</?(?:{'|'.join(_INJECTED_TAGS + _REASONING_TAGS)})[\s>]")
# `<memory>4 GiB</memory>` is the user's own XML, and not a block that we injected.
_MEMORY_SIZE_ELEMENT = r"<memory[^<>]{0,200}>\s{0,9}\d[\w. ]{0,12}</memory>"

ParseTimestamp = Callable[[object], datetime]
"""Reads a message's timestamp, or raises ValueError. It is how the machine's time zone reaches this module."""


@dataclass(frozen=True, slots=True)
class Conversation:
    """The messages that a caller submits, and how to treat them."""

    messages: Sequence[Any]
    thread_id: str | None = None
    at: datetime | None = None
    """The date of the messages that have no timestamp. None means the present."""
    again: bool = False
    """Every message is to be extracted, even if the thread has sent it before."""
    is_editable: bool = False
    """A message may keep its id when its text changes."""
    has_stable_ids: bool = False
    """A message keeps its id from call to call, so new text under a known id has replaced the old text."""
    is_dated_by_file: bool = False
    """`at` is only when a file was last saved, so a message that was read before keeps the date that it had then."""

    @property
    def has_given_date(self) -> bool:
        """Whether the caller has said when the messages that have no timestamp were written."""
        return self.at is not None and not self.is_dated_by_file


def normalize_role(name: str) -> str | None:
    """Return `user`, `assistant`, `system` or `tool` for any of their usual names, and None for an unknown name."""
    return _ROLE_BY_NAME.get(name.strip().lower())


def speaker_name(turn: Turn) -> str | None:
    """Return the name on a turn, unless it only says what kind of message that is, as `user` or `human_input` does.

    A name with a number, such as `user_2`, does tell people apart.
    """
    if turn.name and _ROLE_AS_NAME.fullmatch(turn.name):
        return None
    return turn.name


def read_messages(
    messages: object,
    default_at: datetime,
    now: datetime | None = None,
    parse_timestamp: ParseTimestamp = parse_local_time,
) -> list[Turn]:
    """Return the turns of one submission, oldest first. A message with no timestamp is dated `default_at`.

    So is one whose timestamp is far beyond `now`, which would otherwise outrank everything that the user says later.

    Raises InvalidRequestError, naming the message that cannot be read or the limit that is exceeded.
    """
    if isinstance(messages, str | bytes) or not isinstance(messages, Sequence):
        raise InvalidRequestError('messages must be a list such as [{"role": "user", "content": "..."}]')
    if len(messages) > MAX_MESSAGES:
        raise InvalidRequestError(f"one submission can have at most {MAX_MESSAGES:,} messages, not {len(messages):,}")
    turns = []
    size_bytes = 0
    for number, message in enumerate(messages, 1):
        try:
            turn = read_message(message, default_at, parse_timestamp)
        except InvalidRequestError as error:
            raise InvalidRequestError(f"message {number}: {error}") from None
        if turn is None:
            continue
        if now and turn.at is not default_at and is_far_in_future(turn.at, now):
            turn = replace(turn, at=default_at)
        turns.append(turn)
        size_bytes += len(turn.text.encode())
        if size_bytes > MAX_SUBMISSION_BYTES:
            raise InvalidRequestError("one submission can have at most 4 MB of text; send it in parts")
    return sort_oldest_first(turns, default_at)


def read_message(
    message: object, default_at: datetime, parse_timestamp: ParseTimestamp = parse_local_time
) -> Turn | None:
    """Read a mapping, a LangChain message or a (role, content) pair. Return None for a message that does not count.

    Raises InvalidRequestError for an unknown role, or for content or a timestamp that cannot be read.
    """
    fields = _read_fields(message)
    role = _read_role(fields)
    if role is None or _is_internal(fields, role):
        return None
    if "content" not in fields:
        raise InvalidRequestError("it has no content")
    unwanted_tags: tuple[str, ...] = _INJECTED_TAGS
    if role == "assistant":
        unwanted_tags += _REASONING_TAGS
    text = clean_text(without_tagged_blocks(_read_text(fields["content"]), unwanted_tags))
    if not text:
        return None
    repository = fields.get(_REPOSITORY_FIELD)
    return Turn(
        role=role,
        text=text,
        at=_read_timestamp(fields, default_at, parse_timestamp),
        id=_read_short_text(fields, "id"),
        name=_read_short_text(fields, "name"),
        repository=repository if isinstance(repository, str) else None,
    )


def sort_oldest_first(turns: list[Turn], default_at: datetime) -> list[Turn]:
    """Put a conversation in the order of its timestamps, if each of the user's messages has one.

    A reply with no timestamp, which was read with `default_at`, stays after the turn before it. The order is left
    alone if only replies are out of step, since they may have been dated by another clock.
    """
    user_dates = [turn.at for turn in turns if turn.role == "user"]
    if not user_dates or any(date is default_at for date in user_dates):
        return turns
    if user_dates == sorted(user_dates) and not _starts_with_newest_reply(turns, default_at):
        return turns
    # Some lists have the newest exchange first, but each question before its answer. Those must not be reversed.
    questions_come_first = turns[0].role == "user" and turns[-1].role == "assistant"
    if user_dates == sorted(user_dates, reverse=True) and not questions_come_first:
        turns = turns[::-1]

    sort_dates = []
    date = min(user_dates)
    for turn in turns:
        if turn.at is not default_at:
            date = turn.at
        sort_dates.append(date)
    positions = sorted(range(len(turns)), key=lambda position: sort_dates[position])
    return [turns[position] for position in positions]


def split_into_submissions(turns: Sequence[Turn], default_at: datetime) -> Iterator[list[dict[str, Any]]]:
    """Convert turns of any number and size back into messages, and yield them in lists within a submission's limits.

    A turn that was read with `default_at` as its date gets no timestamp.
    """
    messages: list[dict[str, Any]] = []
    size_bytes = 0
    for turn in turns:
        for offset in range(0, len(turn.text), _MAX_PART_CHARS):
            message = _part_as_message(turn, offset, default_at)
            message_bytes = len(message["content"].encode())
            if len(messages) == MAX_MESSAGES or size_bytes + message_bytes > MAX_SUBMISSION_BYTES:
                yield messages
                messages = []
                size_bytes = 0
            messages.append(message)
            size_bytes += message_bytes
    if messages:
        yield messages


def without_tagged_blocks(text: str, tags: Sequence[str]) -> str:
    """Remove each `<tag>...</tag>`, nested or not. A tag that is never closed, or never opened, is ordinary text."""
    kept_parts = []
    position = 0
    for block in _find_outermost_blocks(text, tags):
        kept_parts.append(text[position : block.start])
        position = block.stop
    kept_parts.append(text[position:])
    return "".join(kept_parts)


def has_injected_tag(reply: str) -> bool:
    """Tell whether a reply still has half of an injected or a reasoning block, such as an echo that was cut off."""
    return _LONE_TAG.search(reply) is not None


def _find_outermost_blocks(text: str, tags: Sequence[str]) -> list[range]:
    """Return the offsets of each `<tag>...</tag>` that is not inside another, in order."""
    tag_pattern = rf"(?i){_MEMORY_SIZE_ELEMENT}|<(?P<closing>/?)(?P<tag>{'|'.join(tags)})(?:\s[^<>]{{0,200}})?>"
    blocks: list[range] = []
    open_tags: dict[str, int] = {}  # Where each tag that is still open was last opened.
    for match in re.finditer(tag_pattern, text):
        if not match["tag"]:
            continue
        tag = match["tag"].lower()
        if not match["closing"]:
            if not is_bracket_in_code(text, match.start()):
                open_tags[tag] = match.start()
        elif tag in open_tags:
            start = open_tags[tag]
            # The blocks and open tags inside this block are removed with it.
            while blocks and blocks[-1].start > start:
                blocks.pop()
            open_tags = {name: offset for name, offset in open_tags.items() if offset < start}
            blocks.append(range(start, match.end()))
    return blocks


def _starts_with_newest_reply(turns: Sequence[Turn], default_at: datetime) -> bool:
    """Tell whether a list runs backwards from a reply to a user's message, which the user's dates alone may hide."""
    first = turns[0]
    last = turns[-1]
    return first.role == "assistant" and last.role == "user" and first.at is not default_at and first.at > last.at


def _part_as_message(turn: Turn, offset: int, default_at: datetime) -> dict[str, Any]:
    """Return the part of a turn that starts at `offset`. Each part after the first gets an id such as `m1+1000000`."""
    message = {"role": turn.role, "content": turn.text[offset : offset + _MAX_PART_CHARS]}
    if turn.id and offset:
        message["id"] = f"{turn.id[:_MAX_PART_ID_CHARS]}+{offset}"
    elif turn.id:
        message["id"] = turn.id
    if turn.name:
        message["name"] = turn.name
    if turn.at is not default_at:
        message["timestamp"] = turn.at.isoformat()
    if turn.repository is not None:
        message[_REPOSITORY_FIELD] = turn.repository
    return message


def _read_fields(message: object) -> dict[str, Any]:
    """Return a message's fields by their lower-case names, together with those in LangChain's `additional_kwargs`."""
    if isinstance(message, Mapping):
        fields = {str(key).strip().lower(): value for key, value in message.items()}
    elif hasattr(message, "content") and hasattr(message, "type"):
        fields = {name: getattr(message, name, None) for name in _LANGCHAIN_FIELDS}
    elif isinstance(message, tuple) and len(message) == 2:  # LangChain's shorthand.
        role, content = message
        fields = {"role": role, "content": content}
    else:
        raise InvalidRequestError(f"expected an object with role and content, not {type(message).__name__}")
    extra_fields = fields.get("additional_kwargs")
    if isinstance(extra_fields, Mapping):
        return {**extra_fields, **fields}
    return fields


def _read_role(fields: Mapping[str, Any]) -> Literal["user", "assistant"] | None:
    """Return who wrote a message, or None for a system or tool message."""
    name = fields.get("role") or fields.get("type")
    if not isinstance(name, str):
        raise InvalidRequestError("it has no role")
    role = normalize_role(name)
    if role is None:
        raise InvalidRequestError(f"unknown role {quote_if_safe(name)}; use user, assistant, system or tool")
    if role == "user":
        return "user"
    if role == "assistant":
        return "assistant"
    return None


def _is_internal(fields: Mapping[str, Any], role: str) -> bool:
    """Tell whether a message is part of an agent's own workings, and not of its conversation with the user."""
    if fields.get("hide_from_ui") or fields.get("lc_source") == "summarization":
        return True
    if role == "user":
        return bool(fields.get("lc_source"))  # LangChain sets this on a human message that a program wrote.
    return _calls_a_tool(fields)


def _calls_a_tool(fields: Mapping[str, Any]) -> bool:
    content = fields.get("content")
    if isinstance(content, list):
        for block in content:
            if isinstance(block, Mapping) and block.get("type") in _TOOL_CALL_BLOCK_TYPES:
                return True
    return bool(fields.get("tool_calls") or fields.get("function_call"))


def _read_text(content: object) -> str:
    """Return the text of a message's content, which may be a string, a content block, or a list of those."""
    if content is None:
        return ""
    if isinstance(content, str):
        return content
    if isinstance(content, Mapping):
        return _read_block_text(content)
    if isinstance(content, list | tuple):
        texts = [_read_text(item) for item in content]
        return "\n".join(text for text in texts if text)
    raise InvalidRequestError(f"content must be text or a list of content blocks, not {type(content).__name__}")


def _read_block_text(content_block: Mapping[Any, Any]) -> str:
    """Return the text of a text block, and an empty string for any other kind, such as an image or a thought."""
    block = {str(key).lower(): value for key, value in content_block.items()}
    # Some providers give a block no type, and nest its data instead: {"image": {...}}.
    has_nested_data = any(isinstance(value, Mapping) for value in block.values())
    if "type" not in block and "text" not in block and not has_nested_data:
        raise InvalidRequestError('a content block must look like {"type": "text", "text": "..."}')
    text = block.get("text")
    block_type = str(block.get("type", "text")).lower()
    if isinstance(text, str) and block_type in _TEXT_BLOCK_TYPES and not block.get("thought"):
        return text
    return ""


def _read_timestamp(fields: Mapping[str, Any], default_at: datetime, parse_timestamp: ParseTimestamp) -> datetime:
    timestamp = fields.get("timestamp")
    if timestamp is None or timestamp == "":
        return default_at
    try:
        return parse_timestamp(timestamp)
    except ValueError as error:
        raise InvalidRequestError(f"timestamp {error}") from None


def _read_short_text(fields: Mapping[str, Any], key: str) -> str | None:
    """Return a message's id or its speaker's name as one clean line, or None if it has none."""
    value = fields.get(key)
    if value is None:
        return None
    if not isinstance(value, str | int) or len(str(value)) > MAX_ID_CHARS:
        raise InvalidRequestError(f"{key} must be text of at most {MAX_ID_CHARS} characters")
    return one_line(clean_text(str(value))) or None
