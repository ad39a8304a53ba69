"""The extraction model: building it from settings, asking it for a proposal, and reading its raw reply."""

import json
import os
import threading
import time
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from qcdoc_mem.concurrency import forks
from qcdoc_mem.concurrency.time_limit import TimeLimit, TimeLimitError
from qcdoc_mem.config.plugins import missing_extra_message
from qcdoc_mem.models.proposal import proposal_schema
from qcdoc_mem.providers.connections import client_options, without_keep_alive
from qcdoc_mem.providers.failures import KEY_VARIABLE, failure, misconfigured, refuses_the_format, timed_out
from qcdoc_mem.providers.model import ModelRequest, ModelResponse, PreparedRequest
from qcdoc_mem.providers.naming import METHODS, OPENAI_PROTOCOL, resolve_model_name
from qcdoc_mem.results.facts import make_usage
from qcdoc_mem.settings import KeyInFile, ModelSettings, OtherProvider
from qcdoc_mem.text.words import one_line

_SCHEMA_NAME = "memory_proposal"
_CUT_OFF = ("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded", "incomplete")
_USUAL_KEYS = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY", "deepseek": "DEEPSEEK_API_KEY"}
_DEEPSEEK_URL = "https://api.deepseek.com/v1"
_EXTRAS = ("anthropic", "ollama")
_ANTHROPIC_MAX_TOKENS = 8_192
_OLLAMA_SPARE_TOKENS = 10_384
_TIMEOUT_FIELDS = ("request_timeout", "default_request_timeout", "timeout")


class ChatModel:
    """Wraps `ModelSettings`, a LangChain chat model, or None. LangChain is imported by the first `ask`."""

    def __init__(self, model: Any, batch_tokens: int) -> None:
        self._settings = model if isinstance(model, ModelSettings) else None
        self._hosts_model = None if self._settings else model
        self._client: Any = None
        self.waiting_threads: dict[threading.Thread, float] = {}
        """The threads that are waiting for a reply, and since when on the monotonic clock."""
        self._provider, self._name = resolve_model_name(self._settings) if self._settings else (None, None)
        self._methods = self._ways_to_ask()
        self._time_limit = TimeLimit(_timeout_seconds(model))
        self.max_tokens = self._settings.max_tokens if self._settings else None
        self._context_tokens = batch_tokens + _OLLAMA_SPARE_TOKENS  # Ollama silently cuts a prompt that does not fit.

    @property
    def name(self) -> str | None:
        """A name to show people."""
        if self._settings is None:
            return None if self._hosts_model is None else type(self._hosts_model).__name__
        return ":".join(filter(None, (self._provider, self._name)))

    @property
    def cache_key(self) -> str:
        """Differs whenever the same question could get another answer."""
        settings = self._settings or ModelSettings()
        return json.dumps([self.name, self._base_url(), settings.temperature, self.max_tokens, self._ways_to_ask()])

    def find_config_problem(self) -> str | None:
        """Return what is wrong with the configuration, as far as can be told without loading or calling anything."""
        settings = self._settings
        if settings is None:
            if self._hosts_model is None:
                return "extractor is `model`, but none is named; set QCDOC_MEM_LLM_MODEL"
            return None
        if isinstance(settings, KeyInFile):
            return f"the config file holds an api_key; remove it and set {KEY_VARIABLE} instead"
        if not self._name:
            return "the model has no name; set model.model or QCDOC_MEM_LLM_MODEL"
        if settings.base_url and not settings.base_url.lower().startswith(("http://", "https://")):
            return "the model's base_url must start with http:// or https://"
        if self._provider in _EXTRAS and not find_spec(f"langchain_{self._provider}"):
            return f"the provider {self._provider} {missing_extra_message(self._provider)}"
        usual = _USUAL_KEYS.get(self._provider or "")
        if usual and not self._key() and self._base_url() in (None, _DEEPSEEK_URL):
            variables = usual if isinstance(settings, OtherProvider) else f"{KEY_VARIABLE} or {usual}"
            return f"the model has no API key; set {variables}"
        return None

    def prepare(self, question: ModelRequest, method: str | None = None) -> PreparedRequest:
        """Return what `ask` would send first."""
        if not question.categories:
            return PreparedRequest(question.system, question.request, "none", None)
        method = method or self._methods[0]
        schema = proposal_schema(question.categories, bounded=question.bounded and method == "json_schema")
        if method not in ("json_mode", "none"):
            return PreparedRequest(question.system, question.request, method, schema)
        written = json.dumps(schema, separators=(",", ":"), ensure_ascii=False)
        system = f"{question.system}\nThe JSON object must follow this schema:\n{written}\n"
        return PreparedRequest(system, question.request, method, None)

    def ask(self, question: ModelRequest) -> ModelResponse:
        """Make one call, in the first way that the endpoint accepts, and remember that way. Raises ModelError."""
        if problem := self.find_config_problem():
            raise misconfigured(problem)
        if self._client is None:
            self._load()
        self.waiting_threads[threading.current_thread()] = time.monotonic()
        try:
            return self._time_limit.run(lambda: self._ask_each_way(question))
        except TimeLimitError as error:
            raise timed_out(str(error)) from None
        finally:
            del self.waiting_threads[threading.current_thread()]

    def _load(self) -> None:
        with forks.importing():
            try:
                if self._client is None:
                    self._client = self._build() if self._settings else without_keep_alive(self._hosts_model)
            except Exception as error:  # Each provider's package raises its own kinds.
                raise misconfigured(self._describe(error)) from error

    def _ask_each_way(self, question: ModelRequest) -> ModelResponse:
        methods = self._methods if question.categories else ("none",)
        while True:
            try:
                reply = _read(self._invoke(self.prepare(question, methods[0]), question.max_tokens or self.max_tokens))
            except Exception as error:
                message = self._describe(error)
                if not (methods := methods[1:]) or not refuses_the_format(error, message):
                    raise failure(error, message) from error
            else:
                if question.categories:
                    self._methods = methods
                return reply

    def _ways_to_ask(self) -> tuple[str, ...]:
        if self._settings and self._settings.structured_output != "auto":
            return (self._settings.structured_output,)
        provider = "deepseek" if self._host() == "api.deepseek.com" else self._provider
        return METHODS.get(provider or "", ("none",))

    def _key(self) -> str | None:
        given = self._settings.api_key if self._settings else None
        ours = given.get_secret_value() if given else os.environ.get(KEY_VARIABLE, "")
        ours = "" if isinstance(self._settings, OtherProvider) else ours
        usual = _USUAL_KEYS.get("deepseek" if self._host() == "api.deepseek.com" else self._provider or "", "")
        return ours.strip() or os.environ.get(usual, "").strip() or None

    def _base_url(self) -> str | None:
        usual = {"openai": os.environ.get("OPENAI_BASE_URL"), "deepseek": _DEEPSEEK_URL}.get(self._provider or "")
        return (self._settings.base_url if self._settings else None) or usual

    def _host(self) -> str | None:
        try:
            return urlsplit(self._base_url() or "").hostname
        except ValueError:
            return None

    def _is_compatible_server(self) -> bool:
        """Tell whether the endpoint speaks OpenAI's protocol without being OpenAI."""
        return self._provider in ("openai", "deepseek") and self._host() not in (None, "api.openai.com")

    def _build(self) -> Any:
        from langchain.chat_models import init_chat_model

        settings, provider = self._settings or ModelSettings(), self._provider
        options: dict[str, Any] = {"temperature": settings.temperature, "base_url": self._base_url()}
        if provider == "ollama":
            options["client_kwargs"] = {"timeout": settings.timeout_seconds}
        else:  # Retrying is the queue's job: it survives a restart, and counts the tries.
            options |= {"timeout": settings.timeout_seconds, "max_retries": 0, "api_key": self._key()}
        options |= client_options(provider)
        if self._is_compatible_server():
            provider, options = "openai", options | {"use_responses_api": False, "api_key": self._key() or "none"}
        elif provider not in METHODS:
            options["max_tokens"] = settings.max_tokens
        given = {name: value for name, value in options.items() if value is not None}
        return init_chat_model(self._name, model_provider=provider, **given)

    def _invoke(self, sent: PreparedRequest, max_tokens: int | None) -> Any:
        from langchain_core.messages import HumanMessage, SystemMessage
        from langchain_core.runnables import RunnableParallel

        client: Any = self._client
        messages, options = [SystemMessage(sent.system), HumanMessage(sent.request)], self._options(sent, max_tokens)
        if sent.method == "function_calling":
            tool = {"name": _SCHEMA_NAME, "description": "Propose changes to memory.", "parameters": sent.schema}
            return client.bind_tools([tool], tool_choice=_SCHEMA_NAME).invoke(messages, **options)
        if sent.method == "none" or self._provider in METHODS:
            return client.invoke(messages, **options)
        schema = {"title": _SCHEMA_NAME, **(sent.schema or {"type": "object"})}
        structured = client.with_structured_output(schema, method=sent.method, include_raw=True)
        first_step = getattr(structured, "first", None)
        if isinstance(first_step, RunnableParallel):
            # It would make the request in a thread pool, which Python waits for at exit.
            return first_step.steps__["raw"].invoke(messages)
        return structured.invoke(messages)["raw"]

    def _options(self, sent: PreparedRequest, max_tokens: int | None) -> dict[str, Any]:
        """Each format is sent as the provider's own field, which leaves a cut-off or fenced reply readable."""
        schema = sent.schema if sent.method == "json_schema" else None
        if self._provider == "ollama":
            temperature = self._settings.temperature if self._settings else None
            given = {"num_ctx": self._context_tokens, "num_predict": max_tokens, "temperature": temperature}
            return {"format": schema or ("json" if sent.method == "json_mode" else None), "options": _set(given)}
        if self._provider == "anthropic":
            output = schema and {"format": {"type": "json_schema", "schema": _without_bounds(schema)}}
            return _set({"max_tokens": max_tokens or _ANTHROPIC_MAX_TOKENS, "output_config": output})
        if self._provider not in OPENAI_PROTOCOL:
            return {}
        named = schema and {
            "type": "json_schema",
            "json_schema": {"name": _SCHEMA_NAME, "strict": True, "schema": schema},
        }
        body = {"response_format": named or ({"type": "json_object"} if sent.method == "json_mode" else None)}
        if self._is_compatible_server():  # Such servers know only the older name for the limit.
            return {"extra_body": _set({**body, "max_tokens": max_tokens})}
        # Some of OpenAI's models are served only by its newer API, and LangChain has no public way to ask which.
        if getattr(self._client, "_use_responses_api", bool)({}):
            return _set({**body, "max_tokens": max_tokens})
        return _set({"extra_body": _set(body), "max_tokens": max_tokens})

    def _describe(self, error: Exception) -> str:
        message = one_line(f"{type(error).__name__}: {error}")
        for secret in filter(None, (self._key(), urlsplit(self._base_url() or "").password)):
            message = message.replace(secret, "[redacted]") if len(secret) > 4 else message
        return message[:500]


def _timeout_seconds(model: Any) -> float:
    """Return how long a whole call may take. A host's model gets its own timeout for each of its tries."""
    if isinstance(model, ModelSettings):
        return model.timeout_seconds
    candidates = [getattr(model, name, None) for name in _TIMEOUT_FIELDS]
    client_kwargs = getattr(model, "client_kwargs", None)
    if isinstance(client_kwargs, dict):
        candidates.append(client_kwargs.get("timeout"))
    retries = getattr(model, "max_retries", None)
    tries = 1 + retries if isinstance(retries, int) and retries > 0 else 1
    for seconds in candidates:
        if isinstance(seconds, int | float) and seconds > 0:
            return seconds * tries
    return ModelSettings().timeout_seconds


def _set(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _without_bounds(schema: Any) -> Any:
    """Anthropic's grammar refuses a schema that limits a length."""
    if not isinstance(schema, dict):
        return schema
    return {key: _without_bounds(value) for key, value in schema.items() if key not in ("maxItems", "maxLength")}


def _read(message: Any) -> ModelResponse:
    if isinstance(message, str):
        return ModelResponse(message, False, make_usage(1))
    details = message.response_metadata
    ends = (
        str(details.get(key)).lower() for key in ("finish_reason", "stop_reason", "done_reason", "stopReason", "status")
    )
    calls = [json.dumps(call["args"]) for call in getattr(message, "tool_calls", ())]
    calls += [call["args"] or "" for call in getattr(message, "invalid_tool_calls", ())]
    counted = getattr(message, "usage_metadata", None) or {}
    return ModelResponse(
        text=calls[-1] if calls else str(message.text),
        truncated=any(end in _CUT_OFF for end in ends),
        usage=make_usage(1, counted.get("input_tokens", 0), counted.get("output_tokens", 0)),
    )
