"""Asking each provider for structured output in its own format, and reading the reply.

The schema is sent in the provider's own request field, not through LangChain's parsers. So the reply comes back as raw
text, which can still be read if it was cut off or is wrapped in a code fence.
"""

import json
from typing import Any

from qcdoc_mem.providers.model import ModelResponse, PreparedRequest
from qcdoc_mem.results.facts import make_usage

SCHEMA_NAME = "memory_proposal"
_ANTHROPIC_DEFAULT_MAX_TOKENS = 8_192
_STOP_REASON_FIELDS = ("finish_reason", "stop_reason", "done_reason", "stopReason", "status")
_CUT_OFF_REASONS = ("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded", "incomplete")


def ollama_options(
    request: PreparedRequest, max_tokens: int | None, *, context_tokens: int, temperature: float | None
) -> dict[str, Any]:
    """Return the keyword arguments for a call to Ollama."""
    output_format: dict[str, Any] | str | None = None
    if request.method == "json_schema" and request.schema:
        output_format = request.schema
    elif request.method == "json_mode":
        output_format = "json"
    options = {"num_ctx": context_tokens, "num_predict": max_tokens, "temperature": temperature}
    return {"format": output_format, "options": without_none(options)}


def anthropic_options(request: PreparedRequest, max_tokens: int | None) -> dict[str, Any]:
    """Return the keyword arguments for a call to Anthropic."""
    options: dict[str, Any] = {"max_tokens": max_tokens or _ANTHROPIC_DEFAULT_MAX_TOKENS}
    if request.method == "json_schema" and request.schema:
        schema = _without_length_limits(request.schema)
        options["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    return options


def openai_options(
    request: PreparedRequest, max_tokens: int | None, *, client: Any, is_compatible_server: bool
) -> dict[str, Any]:
    """Return the keyword arguments for a call to OpenAI, or to another server that speaks its protocol."""
    body: dict[str, Any] = {}
    if request.method == "json_schema" and request.schema:
        named_schema = {"name": SCHEMA_NAME, "strict": True, "schema": request.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": named_schema}
    elif request.method == "json_mode":
        body["response_format"] = {"type": "json_object"}
    limit = without_none({"max_tokens": max_tokens})
    if is_compatible_server:
        # Such servers know only the older name for the limit, and LangChain renames it unless it is in `extra_body`.
        return {"extra_body": body | limit}
    if _uses_responses_api(client):
        return body | limit
    return {"extra_body": body} | limit


def without_none(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options whose value is not None."""
    return {name: value for name, value in options.items() if value is not None}


def read_response(message: Any) -> ModelResponse:
    """Return the text, usage and completeness of what a LangChain model returned, which is a message or a string."""
    if isinstance(message, str):
        return ModelResponse(message, truncated=False, usage=make_usage(1))
    stop_reasons = [str(message.response_metadata.get(field)).lower() for field in _STOP_REASON_FIELDS]
    token_counts = getattr(message, "usage_metadata", None) or {}
    return ModelResponse(
        text=_reply_text(message),
        truncated=any(reason in _CUT_OFF_REASONS for reason in stop_reasons),
        usage=make_usage(1, token_counts.get("input_tokens", 0), token_counts.get("output_tokens", 0)),
    )


def _reply_text(message: Any) -> str:
    """Return the arguments of the message's last tool call, even if they are not valid JSON, or else its text."""
    arguments = [json.dumps(call["args"]) for call in getattr(message, "tool_calls", ())]
    for call in getattr(message, "invalid_tool_calls", ()):
        arguments.append(call["args"] or "")
    return arguments[-1] if arguments else str(message.text)


def _uses_responses_api(client: Any) -> bool:
    """Tell whether a model is one that OpenAI serves only by its newer API. LangChain has no public way to ask."""
    check = getattr(client, "_use_responses_api", None)
    return check is not None and bool(check({}))


def _without_length_limits(schema: Any) -> Any:
    """Remove the limits on lengths from a schema, because Anthropic refuses a schema that has any."""
    if not isinstance(schema, dict):
        return schema
    return {key: _without_length_limits(value) for key, value in schema.items() if key not in ("maxItems", "maxLength")}
