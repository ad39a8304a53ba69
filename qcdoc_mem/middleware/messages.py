"""Reading an agent's messages as turns, and attaching memory to copies of them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any, TypeVar

from langchain_core.messages import (
    AnyMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    convert_to_messages,
    get_notification_metadata,
)

from qcdoc_mem.conversations.messages import normalize_role, read_message
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.records import Turn
from qcdoc_mem.retrieval.recall import RecallResult

_MADE_UP_ID = re.compile(r"(?:lc_)?(?:run-+)?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?:-\d+)?")
_M = TypeVar("_M", bound=BaseMessage)


def role(message: BaseMessage) -> str | None:
    """Return `user`, `assistant`, `system` or `tool`, or None for a role of the application's own."""
    return normalize_role(getattr(message, "role", None) or message.type)


def words_of(message: BaseMessage) -> str:
    """Return a message's text, cheaply."""
    return message.content if isinstance(message.content, str) else str(message.text)


def messages_of(state: Any) -> list[BaseMessage]:
    """Return a state's messages. Without the `add_messages` reducer they are as given, and may be anything."""
    given = (state.get("messages") if isinstance(state, Mapping) else state.messages) or []
    messages = []
    for item in given if isinstance(given, list | tuple) else [given]:
        with suppress(ValueError, KeyError, NotImplementedError):
            messages += [item] if isinstance(item, BaseMessage) else convert_to_messages([item])
    return messages


def spoken_in(state: Any) -> list[BaseMessage]:
    """Return the user's and the assistant's messages. What a person answered in a tool's place is the user's."""
    spoken: list[BaseMessage] = []
    for message in messages_of(state):
        if role(message) in ("user", "assistant"):
            spoken.append(message)
        elif _is_a_persons_answer(message):
            spoken.append(HumanMessage(message.content, id=message.id))
    return spoken


def _is_a_persons_answer(message: BaseMessage) -> bool:
    marks = get_notification_metadata(message)
    if marks is None or marks["source"] != "hitl_interrupt_decision":
        return False
    return marks.get("data", {}).get("decision") == "respond"


def turn_of(message: BaseMessage, undated: datetime, *, keeps_ids: bool) -> Turn | None:
    """Return the words of a message that count, if any. Odd metadata is left out, and the words are kept."""
    if role(message) is None:
        return None
    try:
        turn = read_message(message, undated)
    except InvalidRequestError:
        flags = {key: value for key, value in message.additional_kwargs.items() if key.lower() != "timestamp"}
        plain = {"content": str(message.text), "id": None, "name": None, "additional_kwargs": flags}
        turn = read_message(message.model_copy(update=plain), undated)
    if turn and turn.id and not keeps_ids and _MADE_UP_ID.fullmatch(turn.id):
        return replace(turn, id=None)
    return turn


def from_user(messages: Sequence[BaseMessage], undated: datetime) -> Iterator[tuple[int, str]]:
    """Yield the position and words of each message that the user wrote, the latest first.

    If there is none, a summary or a notification stands in for it.
    """
    written = [at for at in reversed(range(len(messages))) if role(messages[at]) == "user"]
    found = False
    for at in written:
        turn = turn_of(messages[at], undated, keeps_ids=True)
        # A message with no words and no flags, such as an image, is the user's too.
        if turn or not messages[at].additional_kwargs:
            found = True
            yield at, turn.text if turn else ""
    if written and not found:
        yield written[0], str(messages[written[0]].text)


def with_memory(
    system: SystemMessage | None, messages: Sequence[AnyMessage], recalled: RecallResult
) -> tuple[SystemMessage | None, list[AnyMessage]]:
    """Add the blocks. The profile follows the caller's system prompt wherever that is, as some models take only one."""
    messages = list(messages)
    for position, block in recalled.turns.items():
        messages[position] = extended(messages[position], block.text)
    profile = recalled.profile.text
    if not profile:
        return system, messages
    leading = next((at for at, message in enumerate(messages) if role(message) != "system"), len(messages))
    if leading:
        messages[leading - 1] = extended(messages[leading - 1], profile)
        return system, messages
    return extended(system, profile) if system else SystemMessage(profile), messages


def extended(message: _M, text: str) -> _M:
    """Return a copy with `text` at its end. Its blocks, and any cache markers on them, stay as they are."""
    if isinstance(message.content, str):
        return message.model_copy(update={"content": f"{message.content}\n\n{text}" if message.content else text})
    return message.model_copy(update={"content": [*message.content, {"type": "text", "text": text}]})
