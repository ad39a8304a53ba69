"""Codex's session logs, which tell each message twice: as an event on the screen, and as the model's input."""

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
    texts_of,
    typed_text,
)

_TYPES = ("session_meta", "event_msg", "response_item", "turn_context", "compacted")
_WORK = re.compile(r"call|tool|reasoning|command", re.IGNORECASE)
_EDITOR_CONTEXT = re.compile(r"\A\s*# (?:Context from my IDE|Files mentioned by).*?## My request for Codex:", re.DOTALL)


@dataclass(frozen=True, slots=True)
class _Said:
    role: Literal["user", "assistant"]
    text: str
    layer: Literal["event", "item", "input"]
    stamp: object
    if_blank: SkipReason = SkipReason.EMPTY


@dataclass(slots=True)
class _Session:
    meta: Mapping[str, Any] = field(default_factory=dict)
    lineage: list[object] = field(default_factory=list)
    """Its own id, and those of the sessions whose records it starts with a copy of."""
    steps: list[_Said | int] = field(default_factory=list)
    """Messages, and the number of exchanges that each rollback took back."""

    @property
    def of_an_agent(self) -> bool:
        return isinstance(self.meta.get("source"), dict) or self.meta.get("source") == "mcp"

    def chats(self, skipped: Skipped) -> Iterator[Chat]:
        prompts = (step for step in self.steps if isinstance(step, _Said) and step.role == "user")
        on_screen = {said.text for said in prompts if said.layer != "input"}
        kept: list[_Said] = []
        for step in self.steps:
            if isinstance(step, int):
                starts = [at for at, said in enumerate(kept) if said.role == "user"][-step:] or [len(kept)]
                skipped[SkipReason.OTHER_BRANCH] += len(kept) - starts[0]
                del kept[starts[0] :]
            elif kept and (kept[-1].role, kept[-1].text) == (step.role, step.text) and kept[-1].layer != step.layer:
                skipped[SkipReason.REPEATED] += 1
            elif on_screen and (step.role, step.layer) == ("user", "input"):
                skipped[SkipReason.REPEATED if step.text in on_screen else SkipReason.NOT_TYPED] += 1
            else:
                kept.append(step)
        dialogue = ChatBuilder(skipped, self.meta.get("timestamp"))
        for said in kept:
            if said.text:
                dialogue.add(said.role, said.text, said.stamp)
            else:
                skipped[said.if_blank] += 1
        return dialogue.chats(self.meta.get("id"), folder_name(self.meta.get("cwd")))


def is_codex(record: Mapping[str, Any]) -> bool:
    """Tell whether a record is from one of Codex's logs."""
    return record.get("type") in _TYPES and "payload" in record


def read_codex(records: Iterable[object], skipped: Skipped) -> Iterator[Chat]:
    """Yield each session's typed messages and final replies, less those that were rolled back."""
    session = _Session()
    for record in map(fields_of, records):
        payload = fields_of(record.get("payload"))
        if record.get("type") == "session_meta":
            if payload.get("id") not in session.lineage:
                yield from session.chats(skipped)
                session = _Session(payload)
            session.lineage += filter(None, map(payload.get, ("id", "forked_from_id", "parent_thread_id")))
            if not session.of_an_agent:
                continue
        step = SkipReason.SUB_AGENT if session.of_an_agent else _read(record, payload)
        if isinstance(step, SkipReason):
            skipped[step] += 1
        else:
            session.steps.append(step)
    yield from session.chats(skipped)


def _read(record: Mapping[str, Any], payload: Mapping[str, Any]) -> _Said | int | SkipReason:
    item, stamp = fields_of(payload.get("item")), record.get("timestamp")
    match record.get("type"), payload.get("type"), item.get("type") or payload.get("role"):
        case None, _, _:
            return SkipReason.DAMAGED
        case "event_msg", "user_message" | "agent_message" as kind, _:
            return _said(kind == "user_message", payload, "message", "event", stamp)
        case "event_msg", "item_completed", "UserMessage" | "AgentMessage" as kind:
            return _said(kind == "UserMessage", item, "content", "item", stamp)
        case "response_item", "message", "user" | "assistant" as role:
            return _said(role == "user", payload, "content", "input", stamp)
        case "response_item", "message", _:
            return SkipReason.NOT_TYPED
        case "event_msg", "thread_rolled_back", _:
            count = payload.get("num_turns")
            return count if isinstance(count, int) and count > 0 else SkipReason.DAMAGED
        case "compacted", _, _:
            return SkipReason.REPEATED
    return SkipReason.WORKING if _WORK.search(f"{payload.get('type')} {item.get('type')}") else SkipReason.OTHER_TYPE


def _said(
    by_user: bool, fields: Mapping[str, Any], key: str, layer: Literal["event", "item", "input"], stamp: object
) -> _Said | SkipReason:
    if not isinstance(fields.get(key), str | list):
        return SkipReason.DAMAGED
    texts = texts_of(blocks_of(fields[key]))
    if not by_user:
        final = fields.get("phase") != "commentary"
        return _Said("assistant", "\n".join(texts).strip(), layer, stamp) if final else SkipReason.WORKING
    text = typed_text([_EDITOR_CONTEXT.sub("", text) for text in texts])
    generated = fields.get("kind") in ("environment_context", "user_instructions")
    if generated or (layer == "input" and not text and any(texts)):
        return SkipReason.NOT_TYPED
    # A message that was on the screen may leave no text, but a rollback counts it.
    return _Said("user", text, layer, stamp, SkipReason.NOT_TYPED if any(texts) else SkipReason.EMPTY)
