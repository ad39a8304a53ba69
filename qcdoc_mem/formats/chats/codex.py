"""Reading Codex's session logs, which record each message twice: as it was on the screen, and as the model's input."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from qcdoc_mem.formats.chats.builder import Chat, ChatBuilder, Role, SkipCounts, SkipReason
from qcdoc_mem.formats.chats.record_fields import Record, as_mapping, read_blocks, read_folder_name, read_texts
from qcdoc_mem.formats.chats.typed_text import extract_typed_text

_RECORD_TYPES = ("session_meta", "event_msg", "response_item", "turn_context", "compacted")
_WORK_TYPE = re.compile(r"call|tool|reasoning|command", re.IGNORECASE)
_EDITOR_CONTEXT = re.compile(r"\A\s*# (?:Context from my IDE|Files mentioned by).*?## My request for Codex:", re.DOTALL)

_Layer = Literal["event", "item", "model input"]
"""Which kind of record a message came from. Events and items are two forms of what was on the screen."""


@dataclass(frozen=True, slots=True)
class _Message:
    role: Role
    text: str
    layer: _Layer
    timestamp: object
    reason_if_blank: SkipReason = SkipReason.EMPTY


@dataclass(frozen=True, slots=True)
class _Rollback:
    """The user took back their last few messages, with the replies to them."""

    user_message_count: int


@dataclass(slots=True)
class _Session:
    meta: Record = field(default_factory=dict)
    lineage_ids: list[object] = field(default_factory=list)
    """The session's own id, and those of the sessions whose records it starts with a copy of."""
    steps: list[_Message | _Rollback] = field(default_factory=list)

    @property
    def is_started_by_agent(self) -> bool:
        return isinstance(self.meta.get("source"), dict) or self.meta.get("source") == "mcp"

    def add_lineage(self, meta: Record) -> None:
        for name in ("id", "forked_from_id", "parent_thread_id"):
            if meta.get(name):
                self.lineage_ids.append(meta[name])

    def build(self, skipped: SkipCounts) -> Iterator[Chat]:
        builder = ChatBuilder(skipped, self.meta.get("timestamp"))
        for message in self._replay_steps(skipped):
            if message.text:
                builder.add(message.role, message.text, message.timestamp)
            else:
                skipped[message.reason_if_blank] += 1
        return builder.build(self.meta.get("id"), read_folder_name(self.meta.get("cwd")))

    def _replay_steps(self, skipped: SkipCounts) -> list[_Message]:
        """Return each message once, without those that were rolled back."""
        prompts_on_screen = set()
        for step in self.steps:
            if isinstance(step, _Message) and step.role == "user" and step.layer != "model input":
                prompts_on_screen.add(step.text)
        messages: list[_Message] = []
        for step in self.steps:
            if isinstance(step, _Rollback):
                start = _find_rollback_start(messages, step)
                skipped[SkipReason.OTHER_BRANCH] += len(messages) - start
                del messages[start:]
            elif messages and _is_copy_in_other_layer(step, messages[-1]):
                skipped[SkipReason.REPEATED] += 1
            elif prompts_on_screen and step.role == "user" and step.layer == "model input":
                # The screen is the better witness, because Codex adds texts of its own to the model's input.
                reason = SkipReason.REPEATED if step.text in prompts_on_screen else SkipReason.NOT_TYPED
                skipped[reason] += 1
            else:
                messages.append(step)
        return messages


def is_codex(record: Record) -> bool:
    """Tell whether a record is from one of Codex's logs."""
    return record.get("type") in _RECORD_TYPES and "payload" in record


def read_codex(records: Iterable[object], skipped: SkipCounts) -> Iterator[Chat]:
    """Yield each session's typed messages and final replies, without those that were rolled back."""
    session = _Session()
    for record in map(as_mapping, records):
        payload = as_mapping(record.get("payload"))
        is_meta = record.get("type") == "session_meta"
        if is_meta:
            if payload.get("id") not in session.lineage_ids:
                yield from session.build(skipped)
                session = _Session(payload)
            session.add_lineage(payload)
        if session.is_started_by_agent:
            skipped[SkipReason.SUB_AGENT] += 1
        elif not is_meta:
            step = _read_record(record, payload)
            if isinstance(step, SkipReason):
                skipped[step] += 1
            else:
                session.steps.append(step)
    yield from session.build(skipped)


def _find_rollback_start(messages: list[_Message], rollback: _Rollback) -> int:
    """Return the position of the first message that a rollback takes back."""
    user_positions = [position for position, message in enumerate(messages) if message.role == "user"]
    rolled_back = user_positions[-rollback.user_message_count :]
    return rolled_back[0] if rolled_back else len(messages)


def _is_copy_in_other_layer(message: _Message, previous: _Message) -> bool:
    return message.role == previous.role and message.text == previous.text and message.layer != previous.layer


def _read_record(record: Record, payload: Record) -> _Message | _Rollback | SkipReason:
    item = as_mapping(payload.get("item"))
    timestamp = record.get("timestamp")
    match record.get("type"), payload.get("type"), item.get("type") or payload.get("role"):
        case None, _, _:
            return SkipReason.DAMAGED
        case "event_msg", "user_message", _:
            return _read_message("user", payload, "event", timestamp)
        case "event_msg", "agent_message", _:
            return _read_message("assistant", payload, "event", timestamp)
        case "event_msg", "item_completed", "UserMessage":
            return _read_message("user", item, "item", timestamp)
        case "event_msg", "item_completed", "AgentMessage":
            return _read_message("assistant", item, "item", timestamp)
        case "response_item", "message", "user":
            return _read_message("user", payload, "model input", timestamp)
        case "response_item", "message", "assistant":
            return _read_message("assistant", payload, "model input", timestamp)
        case "response_item", "message", _:
            return SkipReason.NOT_TYPED
        case "event_msg", "thread_rolled_back", _:
            count = payload.get("num_turns")
            return _Rollback(count) if isinstance(count, int) and count > 0 else SkipReason.DAMAGED
        case "compacted", _, _:
            return SkipReason.REPEATED
    if _WORK_TYPE.search(f"{payload.get('type')} {item.get('type')}"):
        return SkipReason.WORKING
    return SkipReason.OTHER_TYPE


def _read_message(role: Role, fields: Record, layer: _Layer, timestamp: object) -> _Message | SkipReason:
    content = fields.get("message" if layer == "event" else "content")
    if not isinstance(content, str | list):
        return SkipReason.DAMAGED
    texts = read_texts(read_blocks(content))
    if role == "assistant":
        if fields.get("phase") == "commentary":
            return SkipReason.WORKING
        return _Message("assistant", "\n".join(texts).strip(), layer, timestamp)

    if fields.get("kind") in ("environment_context", "user_instructions"):
        return SkipReason.NOT_TYPED
    typed_text = extract_typed_text([_EDITOR_CONTEXT.sub("", text) for text in texts])
    if layer == "model input" and not typed_text and any(texts):
        return SkipReason.NOT_TYPED
    # A message that was on the screen is kept for now even if no text is left, because a rollback counts it.
    reason_if_blank = SkipReason.NOT_TYPED if any(texts) else SkipReason.EMPTY
    return _Message("user", typed_text, layer, timestamp, reason_if_blank)
