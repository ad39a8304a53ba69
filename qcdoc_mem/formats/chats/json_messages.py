"""Conversations in JSON: message lists, `{"messages": [...]}`, JSON Lines and ShareGPT."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from qcdoc_mem.formats.chats.raw import RawChat
from qcdoc_mem.formats.chats.speakers import role_of_label
from qcdoc_mem.models.identity import MAX_ID_CHARS
from qcdoc_mem.parsing.json_text import FormatError, JsonObject, read_values

# The names that each field goes by, the preferred one first.
_ROLE_KEYS = ("role", "from", "speaker", "sender", "author", "type")
_CONTENT_KEYS = ("content", "value", "text", "message", "parts")
_TIME_KEYS = ("timestamp", "created_at", "create_time", "datetime", "date", "time")
_LIST_KEYS = ("messages", "conversations", "conversation", "turns", "history", "chat", "dialogue", "dialog", "data")
_THREAD_KEYS = ("thread_id", "conversation_id", "session_id", "chat_id")
_FLAG_KEYS = ("tool_calls", "function_call", "hide_from_ui", "additional_kwargs", "lc_source")
_KEYS_BY_LETTERS = {key.replace("_", ""): key for key in (*_TIME_KEYS, *_THREAD_KEYS, *_FLAG_KEYS)}
_EXPORTS = (
    ({"mapping", "title"}, "ChatGPT"),
    ({"mapping", "current_node"}, "ChatGPT"),
    ({"chat_messages", "uuid"}, "Claude"),
    ({"type", "leafuuid"}, "Claude Code"),
    ({"type", "parentuuid"}, "Claude Code"),
    ({"type", "session_id", "uuid", "message"}, "Claude Code"),
    ({"type", "payload"}, "Codex"),
)
_EXPECTED = 'expected a message such as {"role": "user", "content": "..."} or an object with a "messages" list'
_DEEPEST = 8


def read_json(text: str, start: int) -> list[RawChat]:
    """Return the conversations in the JSON that begins at `start`. Raises FormatError."""
    values = read_values(text, start)
    for _, value in values:
        for record in value[:1] if isinstance(value, list) else [value]:
            _refuse_export(record)
    if len(values) > 1 and _is_title(values[0][1]):
        del values[0]
    return list(_conversations(values, {}, 0))


def _refuse_export(record: object) -> None:
    if isinstance(record, JsonObject):
        keys = {_key(key) for key in record}
        for marks, product in _EXPORTS:
            if marks <= keys and "role" not in keys:
                cause = f"this is a {product} export, which only `ingest` reads, and only as strict JSON"
                raise FormatError(record.offset, f"{cause}; give it the file as {product} wrote it")
        if record.get("type") == "thread.started":
            raise FormatError(record.offset, "the output of `codex exec --json` has no prompts; use ~/.codex/sessions")


def _is_title(value: object) -> bool:
    if not isinstance(value, JsonObject):
        return False
    keys = {_key(key) for key in value}
    return "title" in keys and keys.isdisjoint((*_ROLE_KEYS, *_CONTENT_KEYS, *_LIST_KEYS))


def _conversations(items: Sequence[tuple[int, object]], outer: Mapping[str, Any], depth: int) -> Iterator[RawChat]:
    """Read a sequence of messages, or of conversations. `outer` holds the fields of the object around it."""
    threads: dict[str | None, RawChat] = {}
    nested = False
    for offset, item in items:
        if not isinstance(item, JsonObject | list) or depth > _DEEPEST:
            raise FormatError(offset, _EXPECTED)
        fields = _fields(item) if isinstance(item, JsonObject) else {}
        inner = item if isinstance(item, list) else _inner_list(fields, offset)
        if inner is None:
            thread_id = _thread_id(fields, _THREAD_KEYS, offset) or _thread_id(outer, (*_THREAD_KEYS, "id"), offset)
            if thread_id is None and threads:
                thread_id = next(reversed(threads))
            chat = threads.setdefault(thread_id, RawChat(thread_id=thread_id))
            chat.messages.append((offset, _message(fields, outer, offset)))
        else:
            nested = True
            yield from _conversations(_placed(inner, offset), fields, depth + 1)
        if nested and threads:
            raise FormatError(offset, "single messages and whole conversations are mixed; keep to one or the other")
    yield from threads.values()


def _placed(items: list[object], offset: int) -> list[tuple[int, object]]:
    """Give each item its offset. Only objects know theirs, so anything else takes its neighbour's."""
    placed = []
    for item in items:
        offset = item.offset if isinstance(item, JsonObject) else offset
        placed.append((offset, item))
    return placed


def _key(written: str) -> str:
    key = written.strip().lower()
    return _KEYS_BY_LETTERS.get(re.sub("[ _-]", "", key), key)


def _fields(record: JsonObject) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for written, value in record.items():
        if fields.setdefault(_key(written), value) is not value and fields[_key(written)] != value:
            record.repeated = written
    if record.repeated is not None:
        raise FormatError(record.offset, f"the key {record.repeated[:40]!r} is given twice; keep one")
    if "type" in fields and isinstance(fields.get("data"), JsonObject) and "content" in fields["data"]:
        return {**_fields(fields["data"]), "type": fields["type"]}  # LangChain's messages_to_dict
    return fields


def _inner_list(fields: Mapping[str, Any], offset: int) -> list[object] | None:
    if "role" in fields or "content" in fields:
        return None
    keys = [key for key in _LIST_KEYS if isinstance(fields.get(key), list | JsonObject)]
    filled = [key for key in keys if fields[key]]
    if len(filled) > 1:
        raise FormatError(offset, f"both {filled[0]!r} and {filled[1]!r} could hold the messages; keep one")
    if not keys:
        return None
    inner = fields[(filled or keys)[0]]
    return inner if isinstance(inner, list) else [inner]


def _thread_id(fields: Mapping[str, Any], keys: Sequence[str], offset: int) -> str | None:
    key = _first_given(fields, keys)
    if key is None:
        return None
    if not isinstance(fields[key], str | int) or len(str(fields[key])) > MAX_ID_CHARS:
        raise FormatError(offset, f"the conversation's {key} must be text of at most {MAX_ID_CHARS} characters")
    return str(fields[key]).strip() or None


def _first_given(fields: Mapping[str, Any], keys: Sequence[str]) -> str | None:
    return next((key for key in keys if fields.get(key) not in (None, "")), None)


def _message(fields: dict[str, Any], outer: Mapping[str, Any], offset: int) -> dict[str, Any]:
    role_key = _first_given(fields, _ROLE_KEYS)
    content_key = _first_given(fields, _CONTENT_KEYS) or next((key for key in _CONTENT_KEYS if key in fields), None)
    if role_key is None and content_key is None:
        keys = ", ".join(repr(key[:20]) for key in list(fields)[:5]) or "none"
        raise FormatError(offset, f"{_EXPECTED}; the keys here are {keys}")
    message: dict[str, Any] = {}
    if role_key:
        role = fields.pop(role_key)
        role = role.get("role") if isinstance(role, Mapping) else role
        message["role"] = (role_of_label(role) or role) if isinstance(role, str) else role
    if content_key:
        message["content"] = fields.pop(content_key)
    if time_key := _first_given(fields, _TIME_KEYS):
        message["timestamp"] = _time(fields, time_key)
    elif time_key := _first_given(outer, _TIME_KEYS):
        message["timestamp"] = _time(outer, time_key)
    message |= {key: value for key, value in fields.items() if key not in message and key != "timestamp"}
    if "timestamp" in message and message["timestamp"] is None:
        del message["timestamp"]
    return message


def _time(fields: Mapping[str, Any], key: str) -> object:
    """Join a `date` and a `time`. A time of day alone dates nothing."""
    clock = fields.get("time")
    if isinstance(clock, str) and re.fullmatch(r"(?i)\d\d?(:\d\d){1,2} ?([ap]m)?", clock):
        return {"date": f"{fields[key]} {clock}", "time": None}.get(key, fields[key])
    return fields[key]
