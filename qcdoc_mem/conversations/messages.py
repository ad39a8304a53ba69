"""Which words count: from a caller's messages to the turns that may be remembered."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from operator import itemgetter
from typing import Any, Literal

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.identity import MAX_ID_CHARS
from qcdoc_mem.models.records import Turn
from qcdoc_mem.text.tags import is_bracket_in_code
from qcdoc_mem.text.times import parse_local_time
from qcdoc_mem.text.words import clean_text, one_line, quote_if_safe

MAX_MESSAGES = 10_000
MAX_SUBMISSION_BYTES = 4_000_000

_PART_CHARS = MAX_SUBMISSION_BYTES // 4  # A character has at most four bytes.
_PART_ID_CHARS = MAX_ID_CHARS - 20
_ROLE_NAMES = {
    "user": ("user", "human", "humanmessagechunk"),
    "assistant": ("assistant", "ai", "gpt", "model", "bot", "chatgpt", "aimessagechunk"),
    "system": ("system", "developer", "remove", "systemmessagechunk"),
    "tool": ("tool", "function", "observation", "function_call", "toolmessagechunk"),
}
_ROLES = {name: role for role, names in _ROLE_NAMES.items() for name in names}
_TEXT_BLOCKS = ("text", "input_text", "output_text")
_CALL_BLOCKS = ("tool_use", "tool_call", "function_call")
_LANGCHAIN_FIELDS = ("type", "role", "content", "id", "name", "tool_calls", "additional_kwargs")
_INJECTED_TAGS = ("memory", "uploaded_files", "current_uploads", "system-reminder")
_AN_AMOUNT = r"<memory[^<>]{0,200}>\s{0,9}\d[\w. ]{0,12}</memory>"  # Someone's XML, and no block of ours.
_REPOSITORY_KEY = "typed_in_repository"
_REASONING_TAGS = ("think", "thinking", "reasoning")


@dataclass(frozen=True, slots=True)
class Conversation:
    """What a caller hands over."""

    messages: Sequence[Any]
    thread_id: str | None = None
    at: datetime | None = None
    again: bool = False
    is_editable: bool = False
    """A message may keep its id when its words change."""
    is_checkpointed: bool = False
    """The messages come from the thread's saved state, so new words under a known id have replaced the old ones."""


def normalize_role(name: str) -> str | None:
    """Return `user`, `assistant`, `system` or `tool` for any of their usual names, else None."""
    return _ROLES.get(name.strip().lower())


def read_messages(messages: object, default_at: datetime) -> list[Turn]:
    """Return the turns of one submission. Raises InvalidRequestError, naming the message at fault or the limit."""
    if isinstance(messages, str | bytes) or not isinstance(messages, Sequence):
        raise InvalidRequestError('messages must be a list such as [{"role": "user", "content": "..."}]')
    if len(messages) > MAX_MESSAGES:
        raise InvalidRequestError(f"one submission may hold {MAX_MESSAGES:,} messages, not {len(messages):,}")
    turns, size = [], 0
    for number, message in enumerate(messages, 1):
        try:
            turn = read_message(message, default_at)
        except InvalidRequestError as error:
            raise InvalidRequestError(f"message {number}: {error}") from None
        if turn is not None:
            turns.append(turn)
            size += len(turn.text.encode())
            if size > MAX_SUBMISSION_BYTES:
                raise InvalidRequestError("one submission may hold 4 MB of text; send it in parts")
    return sort_oldest_first(turns, default_at)


def sort_oldest_first(turns: list[Turn], undated: datetime) -> list[Turn]:
    """Put a conversation in the order of its timestamps, if each of the user's messages has one.

    A turn that was read with `undated` as its default date stays behind the turn before it. The order is left alone
    if only replies are out of step, since they may have been dated by another clock.
    """
    dates = [turn.at for turn in turns if turn.role == "user"]
    if not dates or any(date is undated for date in dates):
        return turns
    starts_with_reply = turns[0].role == "assistant" and turns[-1].role == "user"
    is_reversed = turns[0].at is not undated and turns[0].at > turns[-1].at
    if dates == sorted(dates) and not (starts_with_reply and is_reversed):
        return turns
    # Some lists have the newest exchange first, but each question before its answer.
    by_exchange = turns[0].role == "user" and turns[-1].role == "assistant"
    if dates == sorted(dates, reverse=True) and not by_exchange:
        turns = turns[::-1]
    dated = []
    at = min(dates)
    for turn in turns:
        if turn.at is not undated:
            at = turn.at
        dated.append((at, turn))
    return [turn for _, turn in sorted(dated, key=itemgetter(0))]


def read_message(message: object, default_at: datetime) -> Turn | None:
    """Read a mapping or a LangChain message. Return None for one that does not count.

    Raises InvalidRequestError for an unknown role, or content or a timestamp that cannot be read.
    """
    fields = _fields(message)
    role = _speaker(fields)
    if role is None or fields.get("hide_from_ui") or fields.get("lc_source") == "summarization":
        return None
    if role == "user" and fields.get("lc_source"):  # LangChain's mark on a human message that a program wrote.
        return None
    if role == "assistant" and _calls_a_tool(fields):
        return None
    if "content" not in fields:
        raise InvalidRequestError("it has no content")
    tags = _INJECTED_TAGS + (_REASONING_TAGS if role == "assistant" else ())
    text = clean_text(without_tagged_blocks(_text_of(fields["content"]), tags))
    if not text:
        return None
    stamp = fields.get("timestamp")
    try:
        at = default_at if stamp is None or stamp == "" else parse_local_time(stamp)
    except ValueError as error:
        raise InvalidRequestError(f"timestamp {error}") from None
    repository = fields.get(_REPOSITORY_KEY)
    if not isinstance(repository, str):
        repository = None
    return Turn(role, text, at, _short(fields, "id"), _short(fields, "name"), repository=repository)


def split_into_submissions(turns: Sequence[Turn], undated: datetime) -> Iterator[list[dict[str, Any]]]:
    """Write turns of any number and size as messages, in submissions within the limits.

    A turn that was read with `undated` as its default date gets no timestamp.
    """
    messages: list[dict[str, Any]] = []
    size = 0
    for turn in turns:
        for start in range(0, len(turn.text), _PART_CHARS):
            text = turn.text[start : start + _PART_CHARS]
            if len(messages) == MAX_MESSAGES or size + len(text.encode()) > MAX_SUBMISSION_BYTES:
                yield messages
                messages, size = [], 0
            details = {
                "id": turn.id and (f"{turn.id[:_PART_ID_CHARS]}+{start}" if start else turn.id),
                "name": turn.name,
                "timestamp": None if turn.at is undated else turn.at.isoformat(),
            }
            messages.append({"role": turn.role, "content": text} | {k: v for k, v in details.items() if v})
            if turn.repository is not None:
                messages[-1][_REPOSITORY_KEY] = turn.repository
            size += len(text.encode())
    if messages:
        yield messages


def without_tagged_blocks(text: str, tags: Sequence[str]) -> str:
    """Remove each `<tag>...</tag>`, nested or not. A tag that is never closed, or never opened, is ordinary text."""
    blocks: list[tuple[int, int]] = []
    opened: dict[str, int] = {}
    for found in re.finditer(rf"(?i){_AN_AMOUNT}|<(/?)({'|'.join(tags)})(?:\s[^<>]{{0,200}})?>", text):
        if not (tag := (found[2] or "").lower()):
            continue
        if not found[1]:
            if not is_bracket_in_code(text, found.start()):
                opened[tag] = found.start()
        elif (start := opened.get(tag)) is not None:
            while blocks and blocks[-1][0] > start:
                blocks.pop()
            blocks.append((start, found.end()))
            opened = {outer: at for outer, at in opened.items() if at < start}
    return "".join(text[end:start] for (_, end), (start, _) in pairwise([(0, 0), *blocks, (len(text), 0)]))


def _fields(message: object) -> dict[str, Any]:
    if isinstance(message, Mapping):
        fields = {str(key).strip().lower(): value for key, value in message.items()}
    elif hasattr(message, "content") and hasattr(message, "type"):
        fields = {name: getattr(message, name, None) for name in _LANGCHAIN_FIELDS}
    elif isinstance(message, tuple) and len(message) == 2:  # LangChain's shorthand.
        fields = {"role": message[0], "content": message[1]}
    else:
        raise InvalidRequestError(f"expected an object with role and content, not {type(message).__name__}")
    flags = fields.get("additional_kwargs")
    return {**flags, **fields} if isinstance(flags, Mapping) else fields


def _speaker(fields: Mapping[str, Any]) -> Literal["user", "assistant"] | None:
    name = fields.get("role") or fields.get("type")
    if not isinstance(name, str):
        raise InvalidRequestError("it has no role")
    role = normalize_role(name)
    if role is None:
        raise InvalidRequestError(f"unknown role {quote_if_safe(name)}; use user, assistant, system or tool")
    return "user" if role == "user" else "assistant" if role == "assistant" else None


def _calls_a_tool(fields: Mapping[str, Any]) -> bool:
    blocks = fields["content"] if isinstance(fields.get("content"), list) else []
    in_blocks = any(isinstance(block, Mapping) and block.get("type") in _CALL_BLOCKS for block in blocks)
    return in_blocks or bool(fields.get("tool_calls") or fields.get("function_call"))


def _text_of(content: object) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, Mapping):
        block = {str(key).lower(): value for key, value in content.items()}
        text, kind = block.get("text"), str(block.get("type", "text")).lower()
        if "type" not in block and "text" not in block and not any(isinstance(v, Mapping) for v in block.values()):
            raise InvalidRequestError('a content block must look like {"type": "text", "text": "..."}')
        return text if isinstance(text, str) and kind in _TEXT_BLOCKS and not block.get("thought") else ""
    if isinstance(content, list | tuple):
        return "\n".join(filter(None, map(_text_of, content)))
    raise InvalidRequestError(f"content must be text or a list of content blocks, not {type(content).__name__}")


def _short(fields: Mapping[str, Any], key: str) -> str | None:
    value = fields.get(key)
    if value is None:
        return None
    if not isinstance(value, str | int) or len(str(value)) > MAX_ID_CHARS:
        raise InvalidRequestError(f"{key} must be text of at most {MAX_ID_CHARS} characters")
    return one_line(clean_text(str(value))) or None
