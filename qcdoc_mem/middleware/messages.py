"""Reading LangChain's messages, and adding memory to copies of them."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from langchain_core.messages import (
    AnyMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    convert_to_messages,
    get_notification_metadata,
)

from qcdoc_mem.clock import parse_time_said
from qcdoc_mem.conversations.messages import normalize_role, read_message
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.identity import MAX_ID_CHARS
from qcdoc_mem.models.recall import RecallResult
from qcdoc_mem.models.records import Turn

_GENERATED_ID = re.compile(r"(?:lc_)?(?:run-+)?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?:-\d+)?")
"""An id that LangChain or LangGraph made up for a message: a UUID, either bare or as in `lc_run--<UUID>-0`."""

_MessageT = TypeVar("_MessageT", bound=BaseMessage)


def message_role(message: BaseMessage) -> str | None:
    """Return `user`, `assistant`, `system` or `tool`, or None for a role that the application invented."""
    return normalize_role(getattr(message, "role", None) or message.type)


def message_text(message: BaseMessage) -> str:
    """Return a message's text. For plain content, this is quicker than `message.text`."""
    if isinstance(message.content, str):
        return message.content
    return str(message.text)


def find_user_positions(messages: Sequence[BaseMessage]) -> list[int]:
    """Return the positions of the messages that have the user's role."""
    return [position for position, message in enumerate(messages) if message_role(message) == "user"]


def read_messages(state: Any) -> list[BaseMessage]:
    """Return the messages in a graph's state, skipping anything that is not one.

    Without the `add_messages` reducer, `messages` is whatever the caller passed, such as dicts or a single string.
    """
    items = state.get("messages") if isinstance(state, Mapping) else state.messages
    if not items:
        return []
    if not isinstance(items, list | tuple):
        items = [items]
    messages = []
    for item in items:
        if isinstance(item, BaseMessage):
            messages.append(item)
        else:
            with suppress(ValueError, KeyError, NotImplementedError):
                messages.extend(convert_to_messages([item]))
    return messages


def read_dialogue(state: Any) -> list[BaseMessage]:
    """Return the user's and the assistant's messages. What a person answered in a tool's place counts as the user's."""
    dialogue: list[BaseMessage] = []
    for message in read_messages(state):
        if message_role(message) in ("user", "assistant"):
            dialogue.append(message)
        elif _is_human_answer(message):
            dialogue.append(HumanMessage(message.content, id=message.id))
    return dialogue


def _is_human_answer(message: BaseMessage) -> bool:
    """Tell whether a tool message is a person's `respond` decision, from the human-in-the-loop middleware."""
    metadata = get_notification_metadata(message)
    if metadata is None or metadata["source"] != "hitl_interrupt_decision":
        return False
    return metadata.get("data", {}).get("decision") == "respond"


def to_turn(message: BaseMessage, default_time: datetime, *, has_stable_ids: bool) -> Turn | None:
    """Convert a message to a turn, or return None if it has nothing to learn from.

    If the message's id, name or timestamp is unusable, its text and any usable name are kept. An id that LangGraph
    made up is left out too, unless it will be the same in the next run.
    """
    if message_role(message) is None:
        return None
    try:
        turn = read_message(message, default_time, partial(parse_time_said, now=default_time))
    except InvalidRequestError:
        flags = {key: value for key, value in message.additional_kwargs.items() if key.lower() != "timestamp"}
        name = message.name if len(message.name or "") <= MAX_ID_CHARS else None
        plain_fields = {"content": str(message.text), "id": None, "name": name, "additional_kwargs": flags}
        turn = read_message(message.model_copy(update=plain_fields), default_time)
    if turn and turn.id and not has_stable_ids and _GENERATED_ID.fullmatch(turn.id):
        return replace(turn, id=None)
    return turn


def add_memory(
    system_message: SystemMessage | None, messages: Sequence[AnyMessage], recalled: RecallResult
) -> tuple[SystemMessage | None, list[AnyMessage]]:
    """Return a request's system message and its other messages, with the memory blocks added to copies.

    Some models accept only one system message, so the profile is added to the caller's own, wherever that is.
    """
    messages = list(messages)
    for position, block in recalled.turn_blocks.items():
        messages[position] = _append_text(messages[position], block.text)
    profile = recalled.profile.text
    if not profile:
        return system_message, messages

    leading_count = 0
    while leading_count < len(messages) and message_role(messages[leading_count]) == "system":
        leading_count += 1
    if leading_count:
        messages[leading_count - 1] = _append_text(messages[leading_count - 1], profile)
        return system_message, messages
    if system_message:
        return _append_text(system_message, profile), messages
    return SystemMessage(profile), messages


def _append_text(message: _MessageT, text: str) -> _MessageT:
    """Return a copy with `text` at its end. Its content blocks, and any cache markers on them, stay as they are."""
    if not isinstance(message.content, str):
        return message.model_copy(update={"content": [*message.content, {"type": "text", "text": text}]})
    if message.content:
        text = f"{message.content}\n\n{text}"
    return message.model_copy(update={"content": text})
