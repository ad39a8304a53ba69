"""The chat model that extracts memory: building it from the settings, and asking it for a proposal.

Endpoints differ in how they can be asked for structured output. So the methods are tried in order, and the first that
the endpoint accepts is used from then on. A failed call is never retried here. That is the queue's job, because the
queue survives a restart and counts the tries.
"""

import json
import threading
import time
from typing import Any
from urllib.parse import urlsplit

from qcdoc_mem.concurrency import forks
from qcdoc_mem.concurrency.time_limit import TimeLimit, TimeLimitError
from qcdoc_mem.models.proposal import proposal_schema
from qcdoc_mem.providers import failures, wire_format
from qcdoc_mem.providers.connections import http_client_options, without_keep_alive
from qcdoc_mem.providers.endpoint import Endpoint
from qcdoc_mem.providers.model import ModelRequest, ModelResponse, PreparedRequest
from qcdoc_mem.providers.naming import KNOWN_PROVIDERS, OPENAI_PROTOCOL_PROVIDERS
from qcdoc_mem.settings import ModelSettings
from qcdoc_mem.text.words import one_line

_OLLAMA_SPARE_TOKENS = 10_384
"""Ollama silently cuts a prompt that does not fit its context, so it is asked for this much room beyond a batch."""
_TIMEOUT_ATTRIBUTES = ("request_timeout", "default_request_timeout", "timeout")
_SHORTEST_SECRET_CHARS = 5
"""A shorter key is a placeholder such as `none`, and redacting it would only garble a message."""
_MAX_ERROR_CHARS = 500


class ChatModel:
    """The `Model` that calls a real provider. LangChain is not imported until the first `ask`.

    Args:
        model: `ModelSettings`, the host's own LangChain chat model, or None if there is no model.
        batch_tokens: The size of the largest batch that will be sent.
    """

    def __init__(self, model: Any, batch_tokens: int) -> None:
        self._settings: ModelSettings | None = None
        self._host_model: Any = None
        if isinstance(model, ModelSettings):
            self._settings = model
        else:
            self._host_model = model
        self._endpoint = Endpoint(self._settings)
        self._client: Any = None
        """The LangChain model that is called, once it has been loaded."""
        self._methods = self._endpoint.structured_output_methods()
        """The methods of asking for structured output that are left to try. The first is the one in use."""
        self._time_limit = TimeLimit(_timeout_seconds(model))
        self._ollama_context_tokens = batch_tokens + _OLLAMA_SPARE_TOKENS
        self.max_tokens = self._settings.max_tokens if self._settings else None
        """The configured limit on a reply's length, if there is one."""
        self.waiting_threads: dict[threading.Thread, float] = {}
        """The threads that are waiting for a reply, and when each began, on the monotonic clock."""

    @property
    def name(self) -> str | None:
        """A name to show people, such as `openai:gpt-5-mini`, or None if there is no model."""
        if self._settings:
            parts = (self._endpoint.provider, self._endpoint.model_name)
            return ":".join(part for part in parts if part)
        if self._host_model is not None:
            return type(self._host_model).__name__
        return None

    @property
    def cache_key(self) -> str:
        """A string that differs between two models whenever the same request could get a different reply."""
        settings = self._settings or ModelSettings()
        methods = self._endpoint.structured_output_methods()
        return json.dumps([self.name, self._endpoint.base_url, settings.temperature, self.max_tokens, methods])

    def find_config_problem(self) -> str | None:
        """Return what is wrong with the configuration, as far as can be told without importing or calling anything."""
        if self._settings is None and self._host_model is None:
            return "extractor is `model`, but none is named; set QCDOC_MEM_LLM_MODEL"
        return self._endpoint.find_problem()

    def prepare(self, request: ModelRequest, method: str | None = None) -> PreparedRequest:
        """Return a request as it would be sent with `method`, or by default, with the method that `ask` tries first."""
        if not request.categories:
            return PreparedRequest(request.system, request.request, method="none", schema=None)
        method = method or self._methods[0]
        schema = proposal_schema(request.categories, bounded=request.bounded and method == "json_schema")
        if method in ("json_mode", "none"):
            schema_text = json.dumps(schema, separators=(",", ":"), ensure_ascii=False)
            system = f"{request.system}\nThe JSON object must follow this schema:\n{schema_text}\n"
            return PreparedRequest(system, request.request, method, schema=None)
        return PreparedRequest(request.system, request.request, method, schema)

    def ask(self, request: ModelRequest) -> ModelResponse:
        """Call the model, within the time limit, and return its reply.

        Raises:
            ModelError: The model is misconfigured, or the call failed or took too long.
        """
        problem = self.find_config_problem()
        if problem:
            raise failures.misconfigured_error(problem)
        if self._client is None:
            self._load_client()
        self.waiting_threads[threading.current_thread()] = time.monotonic()
        try:
            return self._time_limit.run(lambda: self._try_each_method(request))
        except TimeLimitError as error:
            raise failures.timeout_error(str(error)) from None
        finally:
            del self.waiting_threads[threading.current_thread()]

    # Building the client

    def _load_client(self) -> None:
        with forks.importing():
            if self._client is not None:  # Another thread loaded it while this one waited.
                return
            try:
                if self._settings:
                    self._client = self._build_client(self._settings)
                else:
                    self._client = without_keep_alive(self._host_model)
            except Exception as error:  # Each provider's package raises its own kinds.
                raise failures.misconfigured_error(self._describe_error(error)) from error

    def _build_client(self, settings: ModelSettings) -> Any:
        from langchain.chat_models import init_chat_model

        endpoint = self._endpoint
        provider = endpoint.provider
        options: dict[str, Any] = {"temperature": settings.temperature, "base_url": endpoint.base_url}
        if provider == "ollama":
            options["client_kwargs"] = {"timeout": settings.timeout_seconds}
        else:
            options |= {"timeout": settings.timeout_seconds, "max_retries": 0, "api_key": endpoint.api_key}
        options |= http_client_options(provider)
        if endpoint.is_compatible_server:
            provider = "openai"
            options["use_responses_api"] = False
            options["api_key"] = endpoint.api_key or "none"  # OpenAI's client insists on a key.
        elif provider not in KNOWN_PROVIDERS:
            options["max_tokens"] = settings.max_tokens  # The known providers are given it with each call.
        return init_chat_model(endpoint.model_name, model_provider=provider, **wire_format.without_none(options))

    # Making a call

    def _try_each_method(self, request: ModelRequest) -> ModelResponse:
        """Call with each method of asking for structured output until one is accepted, and remember that one."""
        methods = self._methods if request.categories else ("none",)
        max_tokens = request.max_tokens or self.max_tokens
        while True:
            try:
                message = self._invoke(self.prepare(request, methods[0]), max_tokens)
                response = wire_format.read_response(message)
            except Exception as error:
                description = self._describe_error(error)
                methods = methods[1:]
                if methods and failures.is_format_refusal(error, description):
                    continue
                raise failures.to_model_error(error, description) from error
            if request.categories:
                self._methods = methods
            return response

    def _invoke(self, request: PreparedRequest, max_tokens: int | None) -> Any:
        """Send one request, and return LangChain's message."""
        from langchain_core.messages import HumanMessage, SystemMessage

        messages = [SystemMessage(request.system), HumanMessage(request.request)]
        options = self._call_options(request, max_tokens)
        if request.method == "function_calling":
            name = wire_format.SCHEMA_NAME
            tool = {"name": name, "description": "Propose changes to memory.", "parameters": request.schema}
            return self._client.bind_tools([tool], tool_choice=name).invoke(messages, **options)
        if request.method == "none" or self._endpoint.provider in KNOWN_PROVIDERS:
            return self._client.invoke(messages, **options)
        return self._invoke_unknown_provider(request, messages)

    def _invoke_unknown_provider(self, request: PreparedRequest, messages: list[Any]) -> Any:
        """Ask for structured output in LangChain's general way, and return the message without parsing it."""
        from langchain_core.runnables import RunnableParallel

        schema = {"title": wire_format.SCHEMA_NAME, **(request.schema or {"type": "object"})}
        chain = self._client.with_structured_output(schema, method=request.method, include_raw=True)
        first_step = getattr(chain, "first", None)
        if isinstance(first_step, RunnableParallel):
            # Invoking the whole chain would make the request in a thread pool, which Python waits for at exit.
            return first_step.steps__["raw"].invoke(messages)
        return chain.invoke(messages)["raw"]

    def _call_options(self, request: PreparedRequest, max_tokens: int | None) -> dict[str, Any]:
        provider = self._endpoint.provider
        if provider == "ollama":
            temperature = self._settings.temperature if self._settings else None
            return wire_format.ollama_options(
                request, max_tokens, context_tokens=self._ollama_context_tokens, temperature=temperature
            )
        if provider == "anthropic":
            return wire_format.anthropic_options(request, max_tokens)
        if provider in OPENAI_PROTOCOL_PROVIDERS:
            return wire_format.openai_options(
                request, max_tokens, client=self._client, is_compatible_server=self._endpoint.is_compatible_server
            )
        return {}

    def _describe_error(self, error: Exception) -> str:
        """Describe an exception in one short line, without the API key or a password from the base URL."""
        description = one_line(f"{type(error).__name__}: {error}")
        for secret in (self._endpoint.api_key, urlsplit(self._endpoint.base_url or "").password):
            if secret and len(secret) >= _SHORTEST_SECRET_CHARS:
                description = description.replace(secret, "[redacted]")
        return description[:_MAX_ERROR_CHARS]


def _timeout_seconds(model: Any) -> float:
    """Return how long a whole call may take. A host's model is allowed its own timeout for each of its own tries."""
    if isinstance(model, ModelSettings):
        return model.timeout_seconds
    timeouts = [getattr(model, name, None) for name in _TIMEOUT_ATTRIBUTES]
    client_kwargs = getattr(model, "client_kwargs", None)
    if isinstance(client_kwargs, dict):
        timeouts.append(client_kwargs.get("timeout"))
    tries = 1
    retries = getattr(model, "max_retries", None)
    if isinstance(retries, int) and retries > 0:
        tries += retries
    for seconds in timeouts:
        if isinstance(seconds, int | float) and seconds > 0:
            return seconds * tries
    return ModelSettings().timeout_seconds
