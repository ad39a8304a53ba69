"""Reading an agent's messages as turns, and attaching memory to copies of them."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any, TypeVar

from langchain_core.messages import AnyMessage, BaseMessage, SystemMessage, convert_to_messages

from qcdoc_mem.core.conversation import read_message, role_of
from qcdoc_mem.core.records import Turn
from qcdoc_mem.errors import InvalidRequestError

_MADE_UP_ID = re.compile(r"(?:lc_)?(?:run-+)?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?:-\d+)?")
_M = TypeVar("_M", bound=BaseMessage)


def role(message: BaseMessage) -> str | None:
    """Return `user`, `assistant`, `system` or `tool`, or None for a role of the application's own."""
    return role_of(getattr(message, "role", None) or message.type)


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


def latest_from_user(messages: Sequence[BaseMessage], undated: datetime) -> tuple[int | None, str]:
    """Return where the user's latest message stands, and its words. A summary stands in for one that is gone."""
    written = [at for at in reversed(range(len(messages))) if role(messages[at]) == "user"]
    for at in written:
        if turn := turn_of(messages[at], undated, keeps_ids=True):
            return at, turn.text
        if not messages[at].additional_kwargs:  # An image, say: it is the user's, though it has no words.
            return at, ""
    return (written[0], str(messages[written[0]].text)) if written else (None, "")


def with_profile(
    system: SystemMessage | None, messages: list[AnyMessage], profile: str
) -> tuple[SystemMessage | None, list[AnyMessage]]:
    """Put the profile after the caller's system prompt, wherever that is: some models accept only one."""
    leading = next((at for at, message in enumerate(messages) if role(message) != "system"), len(messages))
    if leading:
        return system, [*messages[: leading - 1], extended(messages[leading - 1], profile), *messages[leading:]]
    return extended(system, profile) if system else SystemMessage(profile), messages


def extended(message: _M, text: str) -> _M:
    """Return a copy with `text` at its end. Its blocks, and any cache markers on them, stay as they are."""
    if isinstance(message.content, str):
        return message.model_copy(update={"content": f"{message.content}\n\n{text}" if message.content else text})
    return message.model_copy(update={"content": [*message.content, {"type": "text", "text": text}]})
