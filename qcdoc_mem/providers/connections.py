"""The HTTP connections of model calls. None is kept alive in a pool that the host uses.

Forked children would share a connection that was left there, and could then read each other's replies.
"""

import os
from contextlib import suppress
from importlib import import_module
from typing import Any

from qcdoc_mem.concurrency.time_limit import watch_response
from qcdoc_mem.providers.naming import OPENAI_PROTOCOL

_NO_KEEP_ALIVE = {"Connection": "close"}


def client_options(provider: str | None) -> dict[str, Any]:
    """Return the options that give a model of ours its own connections, which the time limit can end."""
    hooks = {"response": [watch_response]}
    if provider == "ollama":
        return {"sync_client_kwargs": {"event_hooks": hooks}}
    if provider == "anthropic":
        import anthropic

        with suppress(ImportError):  # The first request would import it, at a time when a fork does not wait.
            import_module("opentelemetry.propagate")
        client: Any = anthropic.DefaultHttpxClient(event_hooks=hooks, proxy=os.environ.get("ANTHROPIC_PROXY") or None)
        return {"http_client": client, "anthropic_proxy": "", "default_headers": _NO_KEEP_ALIVE}
    if provider in OPENAI_PROTOCOL:
        import openai

        client = openai.DefaultHttpxClient(event_hooks=hooks, proxy=os.environ.get("OPENAI_PROXY") or None)
        return {"http_client": client, "openai_proxy": "", "default_headers": _NO_KEEP_ALIVE}
    return {}


def without_keep_alive(model: Any) -> Any:
    """Return a stand-in for a host's model that leaves no connection in its pool. The model is not changed."""
    kinds = {kind.__name__ for kind in type(model).__mro__}
    # A configurable model stands for its default, since our calls configure nothing.
    if "DynamicRunnable" in kinds:
        return without_keep_alive(model.prepare()[0]).with_config(model.config or {})
    if "_ConfigurableModel" in kinds:
        return without_keep_alive(model._model())  # LangChain has no public way to get it.
    if "RunnableWithFallbacks" in kinds:
        fallbacks = [without_keep_alive(each) for each in model.fallbacks]
        return model.model_copy(update={"runnable": without_keep_alive(model.runnable), "fallbacks": fallbacks})
    if "RunnableBindingBase" in kinds:
        kwargs = _closing(model.kwargs) if "extra_headers" in model.kwargs else model.kwargs
        return model.model_copy(update={"bound": without_keep_alive(model.bound), "kwargs": kwargs})
    if kinds & {"BaseChatOpenAI", "ChatAnthropic"}:
        return model.model_copy(update={"model_kwargs": _closing(model.model_kwargs)})
    if "ChatOllama" in kinds:
        # It takes no headers with a call. Validating a copy gives that copy an HTTP client of its own.
        return type(model).model_validate(model.model_copy())
    return model


def _closing(options: dict[str, Any]) -> dict[str, Any]:
    headers = options.get("extra_headers") or {}
    return {**options, "extra_headers": {**headers, **_NO_KEEP_ALIVE}}
