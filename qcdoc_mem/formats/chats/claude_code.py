"""Reading Claude Code's session logs, in which most records of the type `user` were not typed by anybody."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from qcdoc_mem.formats.chats.builder import Chat, ChatBuilder, SkipCounts, SkipReason
from qcdoc_mem.formats.chats.record_fields import (
    Record,
    as_mapping,
    read_blocks,
    read_folder_name,
    read_record_id,
    read_texts,
)
from qcdoc_mem.formats.chats.typed_text import extract_typed_text

_GENERATED_FLAGS = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isSynthetic", "isApiErrorMessage")
_TOOL_RESULT_FIELDS = ("toolUseResult", "tool_use_result", "sourceToolAssistantUUID", "sourceToolUseID")
_HUMAN_ORIGINS = (None, "human", "user", "cli")
_BOOKKEEPING_TYPES = ("file-history-snapshot", "queue-operation", "permission-mode", "last-prompt")
_MEMORY_SHORTCUT_TAG = re.compile(r"</?user-memory-input>")


@dataclass(frozen=True, slots=True)
class _Message:
    kind: Literal["user", "assistant", "tool call"]
    text: str = ""
    timestamp: object = None
    id: object = None


@dataclass(eq=False, slots=True)
class _Exchange:
    """A typed message and the records that follow from it. The root of a tree may have no typed message."""

    parent: "_Exchange | None" = None
    latest_child: "_Exchange | None" = None
    """The child with which the conversation went on. Any other child was rewound."""
    is_live: bool = True


@dataclass(slots=True)
class _Session:
    """The records of one session, as a tree of exchanges.

    The records' own tree also forks at parallel tool calls, so only a second message typed at one place is a branch.
    """

    exchanges: list[_Exchange] = field(default_factory=list)
    exchanges_by_record_id: dict[str | None, _Exchange] = field(default_factory=dict)
    messages: list[tuple[_Exchange, _Message]] = field(default_factory=list)
    prompt_ids_and_texts: set[tuple[str, str]] = field(default_factory=set)
    repository: str = ""

    def add(self, record: Record, message: _Message | None) -> None:
        """Add a record. One without a message is needed too, since it may link two others."""
        self.repository = self.repository or read_folder_name(record.get("cwd"))
        record_id = read_record_id(record.get("uuid"))
        parent = self.exchanges_by_record_id.get(read_record_id(record.get("parentUuid")))
        prompt = message if message and message.kind == "user" else None
        if prompt and record_id and (record_id, prompt.text) in self.prompt_ids_and_texts:
            exchange = self.exchanges_by_record_id[record_id]  # A prompt that was logged twice is not a branch.
        elif prompt or parent is None:
            exchange = _Exchange(parent)
            self.exchanges.append(exchange)
        else:
            exchange = parent
        if record_id:
            self.exchanges_by_record_id[record_id] = exchange
        if message:
            self.messages.append((exchange, message))
        if prompt and record_id:
            self.prompt_ids_and_texts.add((record_id, prompt.text))

    def build(self, session_id: str | None, skipped: SkipCounts) -> Iterator[Chat]:
        """Return the conversation, without what was rewound."""
        self._mark_live_exchanges()
        builder = ChatBuilder(skipped)
        for exchange, message in self.messages:
            if not exchange.is_live:
                skipped[SkipReason.OTHER_BRANCH] += 1
            elif message.kind == "tool call":
                skipped[SkipReason.WORKING] += 1
                builder.drop_last_reply()
            else:
                builder.add(message.kind, message.text, message.timestamp, message.id)
        return builder.build(session_id, self.repository)

    def _mark_live_exchanges(self) -> None:
        """At each fork, keep the branch that has the newest exchange."""
        for newest in reversed(self.exchanges):
            exchange = newest
            while exchange.parent and not exchange.parent.latest_child:
                exchange.parent.latest_child = exchange
                exchange = exchange.parent
        for exchange in self.exchanges:
            if exchange.parent:
                exchange.is_live = exchange.parent.is_live and exchange.parent.latest_child is exchange


def is_claude_code(record: Record) -> bool:
    """Tell whether a record is from one of Claude Code's logs."""
    record_type = record.get("type")
    is_message = record_type in ("user", "assistant") and "content" in as_mapping(record.get("message"))
    is_linked = isinstance(record_type, str) and ("parentUuid" in record or "leafUuid" in record)
    return "role" not in record and (is_message or is_linked or record_type in _BOOKKEEPING_TYPES)


def read_claude_code(records: Iterable[object], skipped: SkipCounts) -> Iterator[Chat]:
    """Yield each session's typed messages and final replies, without those that were rewound."""
    sessions: dict[str | None, _Session] = {}
    session_id = None
    for record in map(as_mapping, records):
        result = _read_record(record)
        message = None
        if isinstance(result, SkipReason):
            skipped[result] += 1
        else:
            message = result
        if result is SkipReason.SUB_AGENT:
            continue
        session_id = read_record_id(record.get("sessionId") or record.get("session_id")) or session_id
        if session_id not in sessions:
            # Records that came before the first session id belong to that session.
            sessions[session_id] = sessions.pop(None, _Session())
        sessions[session_id].add(record, message)
    for session_id, session in sessions.items():
        yield from session.build(session_id, skipped)


def _read_record(record: Record) -> _Message | SkipReason:
    record_type = record.get("type")
    message = as_mapping(record.get("message"))
    if record.get("isSidechain") or record.get("parent_tool_use_id"):
        return SkipReason.SUB_AGENT
    if record_type not in ("user", "assistant"):
        return SkipReason.OTHER_TYPE if record_type else SkipReason.DAMAGED
    if not isinstance(message.get("content"), str | list):
        return SkipReason.DAMAGED
    if any(record.get(flag) for flag in _GENERATED_FLAGS) or message.get("model") == "<synthetic>":
        return SkipReason.NOT_TYPED
    blocks = read_blocks(message["content"])
    if record_type == "assistant":
        return _read_assistant_record(record, blocks)
    return _read_user_record(record, blocks)


def _read_assistant_record(record: Record, blocks: list[Record]) -> _Message | SkipReason:
    if any(block.get("type") == "tool_use" for block in blocks):
        return _Message("tool call")
    texts = read_texts(blocks)
    if not texts:
        return SkipReason.WORKING
    return _Message("assistant", "\n".join(texts), record.get("timestamp"), record.get("uuid"))


def _read_user_record(record: Record, blocks: list[Record]) -> _Message | SkipReason:
    texts = read_texts(blocks)
    is_only_tool_result = not texts and any(block.get("type") == "tool_result" for block in blocks)
    if is_only_tool_result or any(record.get(name) for name in _TOOL_RESULT_FIELDS):
        return SkipReason.WORKING
    origin = as_mapping(record.get("origin")).get("kind")
    is_from_script = origin is None and str(record.get("entrypoint")).startswith("sdk-")
    if is_from_script or origin not in _HUMAN_ORIGINS or record.get("promptSource") == "system":
        return SkipReason.NOT_TYPED
    typed_text = extract_typed_text([_MEMORY_SHORTCUT_TAG.sub("", text) for text in texts])
    if typed_text:
        return _Message("user", typed_text, record.get("timestamp"), record.get("uuid"))
    return SkipReason.NOT_TYPED if "".join(texts).strip() else SkipReason.EMPTY
