"""The extraction model: building it from settings, asking it for a proposal, and reading its raw reply."""

import json
import os
import threading
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from qcdoc_mem.core.proposal import proposal_schema
from qcdoc_mem.core.text import one_line
from qcdoc_mem.results import Usage, usage
from qcdoc_mem.settings import KeyInFile, ModelSettings

KEY_VARIABLE = "QCDOC_MEM_LLM_API_KEY"
_SCHEMA_NAME = "memory_proposal"
_CUT_OFF = ("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded", "incomplete")
_TOO_LONG = ("context length", "context size", "context window", "context_length", "prompt is too long")
_METHODS = {"openai": "json_schema", "ollama": "json_schema", "anthropic": "function_calling", "deepseek": "json_mode"}
_OPENAI_PROTOCOL = ("openai", "azure_openai", "deepseek")
_EXTRAS = ("anthropic", "ollama")
_ANTHROPIC_MAX_TOKENS = 8_192
_OLLAMA_CONTEXT_TOKENS = 16_384


class ModelError(Exception):
    """The model is misconfigured, or its call failed. The message holds no API key."""

    def __init__(self, message: str, *, too_long: bool = False) -> None:
        super().__init__(message)
        self.too_long = too_long


@dataclass(frozen=True, slots=True)
class Reply:
    """What the model wrote, unparsed."""

    text: str
    truncated: bool
    usage: Usage


class ChatModel:
    """Wraps `ModelSettings`, a LangChain chat model, or None. LangChain is imported by the first `ask`."""

    def __init__(self, model: Any) -> None:
        self._settings = model if isinstance(model, ModelSettings) else None
        self._client = None if self._settings else model
        self._building = threading.Lock()
        self._provider, self._name = _provider_and_name(self._settings) if self._settings else (None, None)
        self._method = self._first_method()

    @property
    def name(self) -> str | None:
        """A name to show people."""
        if self._settings is None:
            return None if self._client is None else type(self._client).__name__
        return ":".join(filter(None, (self._provider, self._name)))

    def problem(self) -> str | None:
        """Return what is wrong with the configuration, as far as can be told without loading or calling anything."""
        settings = self._settings
        if settings is None:
            return (
                None if self._client is not None else "extractor is `model`, but none is named; set QCDOC_MEM_LLM_MODEL"
            )
        if isinstance(settings, KeyInFile):
            return f"the config file holds an api_key; remove it and set {KEY_VARIABLE} instead"
        if not self._name:
            return "the model has no name; set model.model or QCDOC_MEM_LLM_MODEL"
        if settings.base_url and not settings.base_url.lower().startswith(("http://", "https://")):
            return "the model's base_url must start with http:// or https://"
        if self._provider in _EXTRAS and not find_spec(f"langchain_{self._provider}"):
            return (
                f'the provider {self._provider} needs its extra: in the checkout, run pip install ".[{self._provider}]"'
            )
        usual = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}.get(self._provider or "")
        if usual and not (self._key() or self._base_url() or os.environ.get(usual)):
            return f"the model has no API key; set {KEY_VARIABLE} or {usual}"
        return None

    def ask(self, system: str, request: str, *, bounded: bool = False) -> Reply:
        """Make one call; if `bounded`, with a schema that allows only a few additions. Raises ModelError."""
        if problem := self.problem():
            raise ModelError(f"the model is misconfigured: {problem}")
        with self._building:
            if self._client is None:
                try:
                    self._client = self._build()
                except Exception as error:  # Each provider's package raises its own kinds.
                    raise ModelError(f"the model is misconfigured: {self._describe(error)}") from error
        method = self._method
        try:
            return _read(self._invoke(method, system, request, bounded))
        except Exception as error:
            message = self._describe(error)
            if self._can_do_without(method, error, message):
                self._method = "json_mode" if method == "json_schema" else "none"
                return self.ask(system, request, bounded=bounded)
            too_long = type(error).__name__.endswith("ContextOverflowError") or any(
                s in message.lower() for s in _TOO_LONG
            )
            raise ModelError(f"the model call failed: {message}", too_long=too_long) from error

    def _first_method(self) -> str:
        if self._settings is None:
            return "none"
        if self._settings.structured_output != "auto":
            return self._settings.structured_output
        return "json_mode" if "deepseek.com" in (self._base_url() or "") else _METHODS.get(self._provider or "", "none")

    def _can_do_without(self, method: str, error: Exception, message: str) -> bool:
        """Many OpenAI-compatible servers refuse a response format. With `auto`, step down until one is accepted."""
        automatic = self._settings is not None and self._settings.structured_output == "auto"
        about_format = any(word in message.lower() for word in ("response_format", "json_schema", "json_object"))
        refused = getattr(error, "status_code", None) in (400, 422)
        return automatic and refused and about_format and method in ("json_schema", "json_mode")

    def _key(self) -> str | None:
        given = self._settings.api_key if self._settings else None
        return (given.get_secret_value() if given else os.environ.get(KEY_VARIABLE, "")).strip() or None

    def _base_url(self) -> str | None:
        usual = os.environ.get("OPENAI_BASE_URL") if self._provider == "openai" else None
        return (self._settings.base_url if self._settings else None) or usual

    def _build(self) -> Any:
        from langchain.chat_models import init_chat_model

        settings = self._settings or ModelSettings()
        options: dict[str, Any] = {"temperature": settings.temperature, "base_url": settings.base_url}
        if self._provider == "ollama":
            options |= {"num_predict": settings.max_tokens, "num_ctx": _OLLAMA_CONTEXT_TOKENS}
            options["client_kwargs"] = {"timeout": settings.timeout_seconds}
        else:  # Retrying is the queue's job: it survives a restart, and counts the tries.
            options |= {"timeout": settings.timeout_seconds, "max_retries": 0, "api_key": self._key()}
            options["max_tokens"] = settings.max_tokens or (
                _ANTHROPIC_MAX_TOKENS if self._provider == "anthropic" else None
            )
        if self._provider == "openai" and self._base_url():
            options |= {"use_responses_api": False, "max_tokens": None}
            options["api_key"] = self._key() or os.environ.get("OPENAI_API_KEY") or "none"
        given = {name: value for name, value in options.items() if value is not None}
        return init_chat_model(self._name, model_provider=self._provider, **given)

    def _invoke(self, method: str, system: str, request: str, bounded: bool) -> Any:
        schema = proposal_schema(bounded=bounded and method == "json_schema")
        if method in ("json_mode", "none"):
            system += f"\nThe JSON object must follow this schema:\n{json.dumps(schema, separators=(',', ':'))}\n"
        from langchain_core.messages import HumanMessage, SystemMessage

        client: Any = self._client
        messages, options = [SystemMessage(system), HumanMessage(request)], {}
        if self._provider in _OPENAI_PROTOCOL and (body := self._extra_body(method, schema)):
            options["extra_body"] = body
        if method == "function_calling":
            tool = {"name": _SCHEMA_NAME, "description": "Propose changes to memory.", "parameters": schema}
            return client.bind_tools([tool], tool_choice=_SCHEMA_NAME).invoke(messages, **options)
        if method == "none" or self._provider in _OPENAI_PROTOCOL:
            return client.invoke(messages, **options)
        structured = client.with_structured_output({"title": _SCHEMA_NAME, **schema}, method=method, include_raw=True)
        return structured.invoke(messages)["raw"]

    def _extra_body(self, method: str, schema: dict[str, Any]) -> dict[str, Any]:
        """Sent this way, a response format leaves a cut-off or fenced reply readable instead of raising."""
        body: dict[str, Any] = {}
        if method == "json_schema":
            named = {"name": _SCHEMA_NAME, "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        elif method == "json_mode":
            body["response_format"] = {"type": "json_object"}
        if self._provider == "openai" and self._base_url() and self._settings and self._settings.max_tokens:
            body["max_tokens"] = self._settings.max_tokens  # Other servers know only the older name.
        return body

    def _describe(self, error: Exception) -> str:
        message = one_line(f"{type(error).__name__}: {error}")
        for secret in filter(None, (self._key(), urlsplit(self._base_url() or "").password)):
            message = message.replace(secret, "[redacted]") if len(secret) > 4 else message
        return message[:500]


def _provider_and_name(settings: ModelSettings) -> tuple[str | None, str | None]:
    """A `base_url` alone means an OpenAI-compatible server. Whatever else is unsaid, LangChain infers."""
    name = settings.model
    prefix, _, rest = (name or "").partition(":")
    if settings.provider:
        return settings.provider.replace("-", "_"), name
    if rest and prefix in _METHODS:
        return prefix, rest
    if settings.base_url or prefix.startswith(("gpt-", "o1", "o3", "o4")):
        return "openai", name
    return ("anthropic" if prefix.startswith("claude") else None), name


def _read(message: Any) -> Reply:
    if isinstance(message, str):
        return Reply(message, False, usage(1))
    details = message.response_metadata
    ends = (
        str(details.get(key)).lower() for key in ("finish_reason", "stop_reason", "done_reason", "stopReason", "status")
    )
    calls = [json.dumps(call["args"]) for call in getattr(message, "tool_calls", ())]
    calls += [call["args"] or "" for call in getattr(message, "invalid_tool_calls", ())]
    counted = getattr(message, "usage_metadata", None) or {}
    return Reply(
        text=calls[-1] if calls else str(message.text),
        truncated=any(end in _CUT_OFF for end in ends),
        usage=usage(1, counted.get("input_tokens", 0), counted.get("output_tokens", 0)),
    )
