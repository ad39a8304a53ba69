"""Reading the user, the thread and the trace of a run from LangGraph's config and runtime."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.runtime import Runtime

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.identity import parse_id
from qcdoc_mem.service.agent_memory import AgentRun

UserId = str | Callable[[Runtime[Any]], str | None] | None
"""The `user_id` argument of an integration: an id, a function that finds one in the runtime, or None."""

# LangGraph has no public way to get these from a config.
_RUNTIME_KEY = "__pregel_runtime"
_CHECKPOINTER_KEY = "__pregel_checkpointer"
_SUBGRAPH_SEPARATOR = "|"
_STUDIO_USER = "StudioUser"


def find_user_id(config: RunnableConfig, runtime: Runtime[Any] | None, argument: UserId) -> str | None:
    """Return the user that a run names, or None if it names nobody.

    Raises InvalidRequestError if that id is unusable. The next source is not tried, since it may name someone else.
    """
    for user_id in _candidate_user_ids(argument, _resolve_runtime(config, runtime), config.get("configurable", {})):
        if user_id is not None:
            return parse_id(user_id, "user_id")
    return None


def read_run(config: RunnableConfig, runtime: Runtime[Any] | None, user_id: str) -> AgentRun:
    """Describe the current run, which belongs to `user_id`."""
    configurable = config.get("configurable", {})
    execution = _resolve_runtime(config, runtime).execution_info
    trace_id = configurable.get("trace_id") or config.get("metadata", {}).get("trace_id")
    thread_id = configurable.get("thread_id")
    is_subgraph = False
    if execution:
        trace_id = trace_id or execution.run_id
        thread_id = configurable.get("thread_id", execution.thread_id)
        is_subgraph = _SUBGRAPH_SEPARATOR in execution.checkpoint_ns
    if not trace_id:
        trace_id = getattr(config.get("callbacks"), "parent_run_id", None)

    is_checkpointed = bool(configurable.get(_CHECKPOINTER_KEY))
    return AgentRun(
        user_id=user_id,
        thread_id=_to_usable_id(thread_id),
        trace_id=_to_usable_id(trace_id),
        is_checkpointed=is_checkpointed,
        has_stable_ids=is_checkpointed and not is_subgraph,
    )


def _resolve_runtime(config: RunnableConfig, runtime: Runtime[Any] | None) -> Runtime[Any]:
    """Return the runtime that was passed, else the one in the config, else an empty one."""
    return runtime or config.get("configurable", {}).get(_RUNTIME_KEY) or Runtime()


def _candidate_user_ids(argument: UserId, runtime: Runtime[Any], configurable: Mapping[str, Any]) -> Iterator[object]:
    """Yield the user id from each source in order of precedence, or None for a source that has none."""
    yield argument(runtime) if callable(argument) else argument

    server_user = runtime.server_info.user if runtime.server_info else None
    server_identity = _get_field(server_user, "identity") or None
    if not _is_studio_user(server_user):
        yield server_identity

    for user_id in (_get_field(runtime.context, "user_id"), configurable.get("user_id")):
        # If a run names nobody, the server fills in its own user, who is blank when there is no authentication.
        is_filled_in = runtime.server_info and user_id == (server_identity or "")
        if not is_filled_in:
            yield user_id

    if os.environ.get("LANGSMITH_LANGGRAPH_API_VARIANT") == "local_dev":  # `langgraph dev` sets this.
        yield server_identity


def _is_studio_user(user: object) -> bool:
    """Tell whether this is the owner of the deployment's API key, who stands for all of its end users.

    A worker gets that user inside a `ProxyUser`, often as a mapping that has only its `kind` to show what it was.
    """
    proxied_user = getattr(user, "_user", None)
    for candidate in (user, proxied_user):
        if any(base.__name__ == _STUDIO_USER for base in type(candidate).__mro__):
            return True
        if _get_field(candidate, "kind") == _STUDIO_USER:
            return True
        get = getattr(candidate, "get", None)
        if callable(get) and get("kind") == _STUDIO_USER:
            return True
    return False


def _get_field(value: object, name: str) -> object:
    """Return a mapping's key or an object's attribute, or None if there is none."""
    if isinstance(value, Mapping):
        return value.get(name)
    return getattr(value, name, None)


def _to_usable_id(value: object) -> str | None:
    """Turn a thread's or a trace's id into a string. It grants no access, so an odd one is hashed, not refused."""
    if value is None or not str(value).strip():
        return None
    try:
        return parse_id(str(value), "id")
    except InvalidRequestError:
        return hashlib.sha256(str(value).encode(errors="replace")).hexdigest()
