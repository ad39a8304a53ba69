"""Claude Code's session logs, in which most records of the type `user` were typed by nobody."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from qcdoc_mem.formats.chats.builder import (
    Chat,
    ChatBuilder,
    Skipped,
    SkipReason,
    blocks_of,
    fields_of,
    folder_name,
    read_record_id,
    texts_of,
    typed_text,
)

_GENERATED = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isSynthetic", "isApiErrorMessage")
_FROM_A_TOOL = ("toolUseResult", "tool_use_result", "sourceToolAssistantUUID", "sourceToolUseID")
_PEOPLE = (None, "human", "user", "cli")
_BOOKKEEPING = ("file-history-snapshot", "queue-operation", "permission-mode", "last-prompt")
_MEMORY_SHORTCUT = re.compile(r"</?user-memory-input>")


@dataclass(eq=False, slots=True)
class _Exchange:
    """A typed message and all that follows from it. One with no `above` starts a tree, and may have no message."""

    above: "_Exchange | None" = None
    continued_by: "_Exchange | None" = None
    live: bool = True


@dataclass(frozen=True, slots=True)
class _Said:
    kind: Literal["user", "assistant", "tool call"]
    text: str = ""
    stamp: object = None
    id: object = None


@dataclass(slots=True)
class _Session:
    """Parallel tool calls fork the records too, so only a second message typed at one place makes a branch."""

    exchanges: list[_Exchange] = field(default_factory=list)
    of_record: dict[str | None, _Exchange] = field(default_factory=dict)
    said: list[tuple[_Exchange, _Said]] = field(default_factory=list)
    prompts: set[tuple[str, str]] = field(default_factory=set)
    repository: str = ""

    def add(self, record: Mapping[str, Any], said: _Said | None) -> None:
        self.repository = self.repository or folder_name(record.get("cwd"))
        key, exchange = read_record_id(record.get("uuid")), self.of_record.get(read_record_id(record.get("parentUuid")))
        if said and said.kind == "user" and key and (key, said.text) in self.prompts:
            exchange = self.of_record[key]
        elif exchange is None or (said and said.kind == "user"):
            self.exchanges.append(exchange := _Exchange(exchange))
        if key:
            self.of_record[key] = exchange
        if said:
            self.said.append((exchange, said))
            if key and said.kind == "user":
                self.prompts.add((key, said.text))

    def dialogue(self, skipped: Skipped) -> ChatBuilder:
        for exchange in reversed(self.exchanges):
            if exchange.above and not exchange.above.continued_by:
                _continue_to(exchange)
        for exchange in self.exchanges:
            exchange.live = not exchange.above or (exchange.above.live and exchange.above.continued_by is exchange)
        dialogue = ChatBuilder(skipped)
        for exchange, said in self.said:
            if not exchange.live:
                skipped[SkipReason.OTHER_BRANCH] += 1
            elif said.kind == "tool call":
                skipped[SkipReason.WORKING] += 1
                dialogue.retract_reply()
            else:
                dialogue.add(said.kind, said.text, said.stamp, said.id)
        return dialogue


def is_claude_code(record: Mapping[str, Any]) -> bool:
    """Tell whether a record is from one of Claude Code's logs."""
    kind = record.get("type")
    speaks = kind in ("user", "assistant") and "content" in fields_of(record.get("message"))
    linked = isinstance(kind, str) and not record.keys().isdisjoint(("parentUuid", "leafUuid"))
    return "role" not in record and (speaks or linked or kind in _BOOKKEEPING)


def read_claude_code(records: Iterable[object], skipped: Skipped) -> Iterator[Chat]:
    """Yield each session's typed messages and final replies, less those that were rewound."""
    sessions: dict[str | None, _Session] = {}
    name = None
    for record in map(fields_of, records):
        if isinstance(said := _read(record), SkipReason):
            skipped[said] += 1
        if said is not SkipReason.SUB_AGENT:
            name = read_record_id(record.get("sessionId") or record.get("session_id")) or name
            if name not in sessions:
                sessions[name] = sessions.pop(None, _Session())
            sessions[name].add(record, None if isinstance(said, SkipReason) else said)
    for name, session in sessions.items():
        yield from session.dialogue(skipped).chats(name, session.repository)


def _continue_to(exchange: _Exchange) -> None:
    while exchange.above and not exchange.above.continued_by:
        exchange.above.continued_by, exchange = exchange, exchange.above


def _read(record: Mapping[str, Any]) -> _Said | SkipReason:
    kind, message = record.get("type"), fields_of(record.get("message"))
    if record.get("isSidechain") or record.get("parent_tool_use_id"):
        return SkipReason.SUB_AGENT
    if kind not in ("user", "assistant"):
        return SkipReason.OTHER_TYPE if kind else SkipReason.DAMAGED
    if not isinstance(message.get("content"), str | list):
        return SkipReason.DAMAGED
    if any(map(record.get, _GENERATED)) or message.get("model") == "<synthetic>":
        return SkipReason.NOT_TYPED
    blocks, details = blocks_of(message["content"]), (record.get("timestamp"), record.get("uuid"))
    texts, kinds = texts_of(blocks), [block.get("type") for block in blocks]
    if kind == "assistant":
        if "tool_use" in kinds:
            return _Said("tool call")
        return _Said("assistant", "\n".join(texts), *details) if texts else SkipReason.WORKING
    if any(map(record.get, _FROM_A_TOOL)) or ("tool_result" in kinds and not texts):
        return SkipReason.WORKING
    origin = fields_of(record.get("origin")).get("kind")
    scripted = origin is None and str(record.get("entrypoint")).startswith("sdk-")
    if scripted or origin not in _PEOPLE or record.get("promptSource") == "system":
        return SkipReason.NOT_TYPED
    if text := typed_text([_MEMORY_SHORTCUT.sub("", text) for text in texts]):
        return _Said("user", text, *details)
    return SkipReason.NOT_TYPED if "".join(texts).strip() else SkipReason.EMPTY
