"""Validating the user id, agent name and thread id that say whose memory a call is about."""

import re
from uuid import UUID

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.records import DEFAULT_AGENT

MAX_ID_CHARS = 512
_AGENT_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_SURROGATE = re.compile("[\ud800-\udfff]")


def parse_id(value: object, name: str) -> str:
    """Validate the id of a user or a thread, and return it as text. `name` is the argument's name, for error messages.

    The id is not trimmed or normalized, because that could make two different ids the same.
    """
    if isinstance(value, bool) or not isinstance(value, str | int | UUID):
        raise InvalidRequestError(f"{name} must be text, not {type(value).__name__}")
    text = str(value)
    if not text.strip():
        raise InvalidRequestError(f"{name} must not be blank")
    if len(text) > MAX_ID_CHARS:
        raise InvalidRequestError(f"{name} may have {MAX_ID_CHARS} characters, not {len(text):,}")
    if _SURROGATE.search(text):
        raise InvalidRequestError(f"{name} is not valid Unicode")
    return text


def parse_user_id(user_id: object, default: str, *, strict: bool) -> str:
    """Validate a call's user id. If it has none, return `default`, or raise InvalidRequestError if `strict`."""
    if user_id is None and strict:
        raise InvalidRequestError("user_id is required, because strict_user_scope is on")
    return parse_id(default if user_id is None else user_id, "user_id")


def parse_agent_name(agent_name: object) -> str | None:
    """Validate an agent's name, and return it in lower case. None means that the call names no agent."""
    if agent_name is None:
        return None
    if not isinstance(agent_name, str) or not _AGENT_NAME.fullmatch(agent_name):
        raise InvalidRequestError("agent_name must be 1 to 64 letters, digits, - or _")
    if agent_name.lower() == DEFAULT_AGENT:
        raise InvalidRequestError(f"the agent name {DEFAULT_AGENT} is reserved; leave agent_name out instead")
    return agent_name.lower()
