"""Reading conversations in JSON: message lists, `{"messages": [...]}`, JSON Lines and ShareGPT."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from qcdoc_mem.formats.chats.raw import RawChat, RawMessage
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

_HISTORY_KEYS = (
    ({"mapping", "title"}, "ChatGPT"),
    ({"mapping", "current_node"}, "ChatGPT"),
    ({"chat_messages", "uuid"}, "Claude"),
    ({"type", "leafuuid"}, "Claude Code"),
    ({"type", "parentuuid"}, "Claude Code"),
    ({"type", "session_id", "uuid", "message"}, "Claude Code"),
    ({"type", "payload"}, "Codex"),
)
"""Keys that mark a chat product's history. They only make the error clearer when one ends up in this reader."""

_EXPECTED = 'expected a message such as {"role": "user", "content": "..."} or an object with a "messages" list'
_TIME_OF_DAY = re.compile(r"(?i)\d\d?(:\d\d){1,2} ?([ap]m)?")
_MAX_DEPTH = 8


def read_json_chats(text: str, start: int) -> list[RawChat]:
    """Return the conversations in the JSON that begins at `start`. Raises FormatError."""
    values = read_values(text, start)
    for _, value in values:
        _refuse_history(value)
    _, first_value = values[0]
    if len(values) > 1 and _is_title(first_value):
        del values[0]
    return list(_read_items(values, outer_fields={}, depth=0))


def _refuse_history(value: object) -> None:
    record = value[0] if isinstance(value, list) and value else value
    if not isinstance(record, JsonObject):
        return
    keys = {_normalize_key(key) for key in record}
    for history_keys, product in _HISTORY_KEYS:
        if history_keys <= keys and "role" not in keys:
            cause = f"this is a {product} export, which only `ingest` reads, and only as strict JSON"
            raise FormatError(record.offset, f"{cause}; give it the file as {product} wrote it")
    if record.get("type") == "thread.started":
        raise FormatError(record.offset, "the output of `codex exec --json` has no prompts; use ~/.codex/sessions")


def _is_title(value: object) -> bool:
    if not isinstance(value, JsonObject):
        return False
    keys = {_normalize_key(key) for key in value}
    return "title" in keys and keys.isdisjoint((*_ROLE_KEYS, *_CONTENT_KEYS, *_LIST_KEYS))


def _read_items(items: Sequence[tuple[int, object]], outer_fields: Mapping[str, Any], depth: int) -> Iterator[RawChat]:
    """Read a sequence of messages or of conversations, each with its offset.

    `outer_fields` are those of the object around the sequence, which may give the thread's id and the date.
    """
    chats_by_thread: dict[str | None, RawChat] = {}
    has_conversations = False
    for offset, item in items:
        if not isinstance(item, JsonObject | list) or depth > _MAX_DEPTH:
            raise FormatError(offset, _EXPECTED)
        fields = _read_fields(item) if isinstance(item, JsonObject) else {}
        inner_items = item if isinstance(item, list) else _find_inner_list(fields, offset)
        if inner_items is None:
            thread_id = _read_thread_id(fields, _THREAD_KEYS, offset)
            if thread_id is None:
                thread_id = _read_thread_id(outer_fields, (*_THREAD_KEYS, "id"), offset)
            if thread_id is None and chats_by_thread:
                thread_id = next(reversed(chats_by_thread))  # The message continues the thread that began last.
            chat = chats_by_thread.setdefault(thread_id, RawChat(thread_id=thread_id))
            chat.messages.append(RawMessage(offset, _read_message(fields, outer_fields, offset)))
        else:
            has_conversations = True
            yield from _read_items(_with_offsets(inner_items, offset), fields, depth + 1)
        if has_conversations and chats_by_thread:
            raise FormatError(offset, "single messages and whole conversations are mixed; keep to one or the other")
    yield from chats_by_thread.values()


def _with_offsets(items: list[object], offset: int) -> list[tuple[int, object]]:
    """Pair each item with its offset. Only objects know theirs, so anything else takes that of the item before."""
    pairs = []
    for item in items:
        if isinstance(item, JsonObject):
            offset = item.offset
        pairs.append((offset, item))
    return pairs


def _normalize_key(written_key: str) -> str:
    """Return a key in lower case, and in our spelling if we know it: `threadId` becomes `thread_id`."""
    key = written_key.strip().lower()
    return _KEYS_BY_LETTERS.get(re.sub("[ _-]", "", key), key)


def _read_fields(record: JsonObject) -> dict[str, Any]:
    """Return an object's fields under their normalized keys. Raises FormatError if a key has two different values."""
    fields: dict[str, Any] = {}
    repeated_key = record.repeated_key
    for written_key, value in record.items():
        first_value = fields.setdefault(_normalize_key(written_key), value)
        if first_value is not value and first_value != value:
            repeated_key = written_key
    if repeated_key is not None:
        raise FormatError(record.offset, f"the key {repeated_key[:40]!r} is given twice; keep one")
    # LangChain's `messages_to_dict` writes {"type": "human", "data": {"content": ...}}.
    if "type" in fields and isinstance(fields.get("data"), JsonObject) and "content" in fields["data"]:
        return {**_read_fields(fields["data"]), "type": fields["type"]}
    return fields


def _find_inner_list(fields: Mapping[str, Any], offset: int) -> list[object] | None:
    """Return the messages or conversations inside an object, or None if the object is itself a message."""
    if "role" in fields or "content" in fields:
        return None
    keys = [key for key in _LIST_KEYS if isinstance(fields.get(key), list | JsonObject)]
    if not keys:
        return None
    filled_keys = [key for key in keys if fields[key]]
    if len(filled_keys) > 1:
        raise FormatError(offset, f"both {filled_keys[0]!r} and {filled_keys[1]!r} could be the messages; keep one")
    key = filled_keys[0] if filled_keys else keys[0]
    inner = fields[key]
    return inner if isinstance(inner, list) else [inner]


def _read_thread_id(fields: Mapping[str, Any], keys: Sequence[str], offset: int) -> str | None:
    key = _find_filled_key(fields, keys)
    if key is None:
        return None
    if not isinstance(fields[key], str | int) or len(str(fields[key])) > MAX_ID_CHARS:
        raise FormatError(offset, f"the conversation's {key} must be text of at most {MAX_ID_CHARS} characters")
    return str(fields[key]).strip() or None


def _find_filled_key(fields: Mapping[str, Any], keys: Sequence[str]) -> str | None:
    """Return the first of `keys` whose value is neither null nor an empty string."""
    for key in keys:
        if fields.get(key) not in (None, ""):
            return key
    return None


def _find_content_key(fields: Mapping[str, Any]) -> str | None:
    """Return the key of a message's content. An empty value counts only if no key has a filled one."""
    filled_key = _find_filled_key(fields, _CONTENT_KEYS)
    if filled_key:
        return filled_key
    for key in _CONTENT_KEYS:
        if key in fields:
            return key
    return None


def _read_message(fields: dict[str, Any], outer_fields: Mapping[str, Any], offset: int) -> dict[str, Any]:
    """Return a message with the keys `role`, `content` and `timestamp`, and its other fields as they are."""
    role_key = _find_filled_key(fields, _ROLE_KEYS)
    content_key = _find_content_key(fields)
    if role_key is None and content_key is None:
        keys = ", ".join(repr(key[:20]) for key in list(fields)[:5]) or "none"
        raise FormatError(offset, f"{_EXPECTED}; the keys here are {keys}")
    message: dict[str, Any] = {}
    if role_key:
        message["role"] = _read_role(fields.pop(role_key))
    if content_key:
        message["content"] = fields.pop(content_key)
    dated_fields = fields if _find_filled_key(fields, _TIME_KEYS) else outer_fields
    timestamp = _read_timestamp(dated_fields)
    if timestamp is not None:
        message["timestamp"] = timestamp
    for key, value in fields.items():
        if key != "timestamp":
            message.setdefault(key, value)
    return message


def _read_role(value: object) -> object:
    """Return the role that a value names. An unknown one is returned as it is, for validation to report."""
    if isinstance(value, Mapping):
        value = value.get("role")
    if isinstance(value, str):
        return role_of_label(value) or value
    return value


def _read_timestamp(fields: Mapping[str, Any]) -> object:
    """Return an object's date, or None. A `date` and a `time` are joined, and a time of day alone is no date."""
    key = _find_filled_key(fields, _TIME_KEYS)
    if key is None:
        return None
    time_of_day = fields.get("time")
    if isinstance(time_of_day, str) and _TIME_OF_DAY.fullmatch(time_of_day):
        if key == "date":
            return f"{fields['date']} {time_of_day}"
        if key == "time":
            return None
    return fields[key]
