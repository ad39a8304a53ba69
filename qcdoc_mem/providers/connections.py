"""Keeping the HTTP connections of our model calls out of any connection pool that the host uses.

Forked children would share a connection that was left open in such a pool, and could then read each other's replies. So
a model that we build gets an HTTP client of its own, and a host's model is asked to close each connection after use.
"""

import os
from contextlib import suppress
from importlib import import_module
from typing import Any

from qcdoc_mem.concurrency.time_limit import watch_response
from qcdoc_mem.providers.naming import OPENAI_PROTOCOL_PROVIDERS

_CLOSE_HEADER = {"Connection": "close"}


def http_client_options(provider: str | None) -> dict[str, Any]:
    """Return the options that give a model its own HTTP client, whose connections the time limit can shut down."""
    hooks = {"response": [watch_response]}
    if provider == "ollama":
        return {"sync_client_kwargs": {"event_hooks": hooks}}
    if provider == "anthropic":
        import anthropic

        # The first request would otherwise import this, outside `forks.importing`.
        with suppress(ImportError):
            import_module("opentelemetry.propagate")
        client: Any = anthropic.DefaultHttpxClient(event_hooks=hooks, proxy=os.environ.get("ANTHROPIC_PROXY") or None)
        return {"http_client": client, "anthropic_proxy": "", "default_headers": _CLOSE_HEADER}
    if provider in OPENAI_PROTOCOL_PROVIDERS:
        import openai

        client = openai.DefaultHttpxClient(event_hooks=hooks, proxy=os.environ.get("OPENAI_PROXY") or None)
        return {"http_client": client, "openai_proxy": "", "default_headers": _CLOSE_HEADER}
    return {}


def without_keep_alive(model: Any) -> Any:
    """Return a copy of a host's model that leaves no connection open in the host's pool. The original is not changed.

    LangChain's wrappers are unwrapped to reach the models inside. A model of an unknown kind is returned as it is.
    """
    # Classes are recognised by name, so that no provider's package has to be imported.
    class_names = {cls.__name__ for cls in type(model).__mro__}
    # A configurable model is replaced by its default, since our calls configure nothing.
    if "DynamicRunnable" in class_names:
        default_model, _ = model.prepare()
        return without_keep_alive(default_model).with_config(model.config or {})
    if "_ConfigurableModel" in class_names:
        return without_keep_alive(model._model())  # LangChain has no public way to get its default.
    if "RunnableWithFallbacks" in class_names:
        fallbacks = [without_keep_alive(fallback) for fallback in model.fallbacks]
        return model.model_copy(update={"runnable": without_keep_alive(model.runnable), "fallbacks": fallbacks})
    if "RunnableBindingBase" in class_names:
        kwargs = model.kwargs
        if "extra_headers" in kwargs:  # Bound headers replace the inner model's, so they need ours too.
            kwargs = _with_close_header(kwargs)
        return model.model_copy(update={"bound": without_keep_alive(model.bound), "kwargs": kwargs})
    if "BaseChatOpenAI" in class_names or "ChatAnthropic" in class_names:
        return model.model_copy(update={"model_kwargs": _with_close_header(model.model_kwargs)})
    if "ChatOllama" in class_names:
        # It takes no headers with a call. Validating a copy gives that copy an HTTP client of its own.
        return type(model).model_validate(model.model_copy())
    return model


def _with_close_header(options: dict[str, Any]) -> dict[str, Any]:
    headers = options.get("extra_headers") or {}
    return {**options, "extra_headers": {**headers, **_CLOSE_HEADER}}
