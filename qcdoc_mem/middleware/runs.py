"""Whose run this is, read from LangGraph's runtime and config."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.runtime import Runtime

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.identity import parse_id

UserId = str | Callable[[Runtime[Any]], str | None] | None

# LangGraph has no public way to ask for these, given only a config.
_RUNTIME, _CHECKPOINTER = "__pregel_runtime", "__pregel_checkpointer"
_STUDIO_USER = "StudioUser"


@dataclass(frozen=True, slots=True)
class Run:
    """What a run says about itself."""

    user_id: str | None
    thread_id: str | None
    trace_id: str | None
    checkpointed: bool
    """Its messages may include those of earlier runs, which need not have been this user's."""
    keeps_ids: bool
    """The id that LangGraph gave a message will be its id next time too. A parent graph may pass new copies."""


def read_run(config: RunnableConfig, user_id: UserId, runtime: Runtime[Any] | None = None) -> Run:
    """Raises InvalidRequestError for a user id that is there and unusable: it never falls through to someone else's."""
    given = config.get("configurable", {})
    runtime = runtime or given.get(_RUNTIME) or Runtime()
    execution = runtime.execution_info
    user = next((user for user in _users(user_id, runtime, given) if user is not None), None)
    trace = given.get("trace_id") or config.get("metadata", {}).get("trace_id") or (execution and execution.run_id)
    checkpointed = bool(given.get(_CHECKPOINTER))
    return Run(
        user_id=None if user is None else parse_id(user, "user_id"),
        thread_id=_any_id(given.get("thread_id", execution and execution.thread_id)),
        trace_id=_any_id(trace or getattr(config.get("callbacks"), "parent_run_id", None)),
        checkpointed=checkpointed,
        keeps_ids=checkpointed and not (execution and "|" in execution.checkpoint_ns),
    )


def _users(user_id: UserId, runtime: Runtime[Any], configurable: Mapping[str, Any]) -> Iterator[object]:
    yield user_id(runtime) if callable(user_id) else user_id
    authenticated = runtime.server_info and runtime.server_info.user
    identity = _field(authenticated, "identity") or None
    if not _is_studio_user(authenticated):
        yield identity
    for named in (_field(runtime.context, "user_id"), configurable.get("user_id")):
        # If a run names nobody, the server fills in its own user, who is blank when there is no authentication.
        if not (runtime.server_info and named == (identity or "")):
            yield named
    if os.environ.get("LANGSMITH_LANGGRAPH_API_VARIANT") == "local_dev":  # `langgraph dev` sets this.
        yield identity


def _is_studio_user(user: object) -> bool:
    """Tell whether this is the owner of the deployment's API key, who stands for all of its end users.

    A worker gets that user inside a `ProxyUser`, often as a mapping that has only its `kind` to show what it was.
    """
    for each in (user, getattr(user, "_user", None)):
        if any(kind.__name__ == _STUDIO_USER for kind in type(each).__mro__):
            return True
        if _field(each, "kind") == _STUDIO_USER:
            return True
        if callable(get := getattr(each, "get", None)) and get("kind") == _STUDIO_USER:
            return True
    return False


def _field(holder: object, name: str) -> object:
    return holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)


def _any_id(value: object) -> str | None:
    """Unlike a user's id, a thread's or a trace's decides nothing, so an odd one is hashed rather than refused."""
    if value is None or not str(value).strip():
        return None
    try:
        return parse_id(str(value), "id")
    except InvalidRequestError:
        return hashlib.sha256(str(value).encode(errors="replace")).hexdigest()
