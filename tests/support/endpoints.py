"""A mock of each provider's chat endpoint, on loopback.

Each refuses the requests that the real one is documented to refuse, with the real one's error message.
"""

import json

from tests.support.common import ScriptedModel


class RefusedError(Exception):
    """The endpoint refuses a request with this HTTP status and message."""

    def __init__(self, status, message):
        super().__init__(message)
        self.status = status
        self.message = message


def require(condition, message, status=400):
    """Refuse the request unless the condition is true."""
    if not condition:
        raise RefusedError(status, message)


def subschemas(schema):
    """Yield a JSON Schema and every schema inside it."""
    yield schema
    for child in schema.get("properties", {}).values():
        yield from subschemas(child)
    if "items" in schema:
        yield from subschemas(schema["items"])


def is_closed(schema):
    """Return whether every object in a schema requires all of its properties and allows no others."""
    for subschema in subschemas(schema):
        if subschema["type"] != "object":
            continue
        if subschema["additionalProperties"] is not False or subschema["required"] != list(subschema["properties"]):
            return False
    return True


class Endpoint(ScriptedModel):
    """A scripted model that checks each request as one provider would.

    Attributes:
        path: The only route that is served.
        faults: The provider's errors by name, each as its status, its message and optionally its type.
        fault: The name of the error that every call fails with, if any.
        fits: The most user messages that a batch may have. A larger one fails with the "overflow" error.
    """

    path = "/v1/chat/completions"
    fault = None
    fits = 99

    def configure(self, monkeypatch):
        """Set the provider's environment variables, and return the `model` setting that reaches this endpoint."""
        raise NotImplementedError

    def check(self, request, headers):
        """Raise `RefusedError` if the provider would refuse this request."""
        raise NotImplementedError

    def answer(self, path, request):
        try:
            require(path.split("?")[0] == self.path, f"no route {path}", 404)
            self.check(request, self.headers[-1])
        except RefusedError as refusal:
            return refusal.status, self.error_body(refusal.message)
        if self.fault:
            return self._fail_with(self.fault)
        if str(request["messages"]).count("<message user>") > self.fits:
            return self._fail_with("overflow")
        return super().answer(path, request)

    def error_body(self, message, kind="invalid_request_error"):
        """Build an error in the provider's format."""
        return {"error": {"message": message, "type": kind, "param": None, "code": kind}}

    def _fail_with(self, fault):
        status, *details = self.faults[fault]
        return status, self.error_body(*details)


class OpenAI(Endpoint):
    """OpenAI's API. It is named by LangChain's own variable, so that it gets the request that OpenAI would get."""

    faults = {  # noqa: RUF012
        "key": (401, "Incorrect API key provided", "invalid_api_key"),
        "credit": (429, "You exceeded your current quota", "insufficient_quota"),
        "rate": (429, "Rate limit reached for requests", "rate_limit_exceeded"),
        "overflow": (400, "This model's maximum context length is 128000 tokens.", "context_length_exceeded"),
    }

    def configure(self, monkeypatch):
        monkeypatch.setenv("OPENAI_API_BASE", f"{self.address}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "test-key")
        return {"model": "gpt-5-mini"}

    def check(self, request, headers):
        require(headers["Authorization"] == "Bearer test-key", "Incorrect API key provided", 401)
        require(
            "max_tokens" not in request, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        )
        output = request["response_format"]["json_schema"]
        require(
            output["name"] and output["strict"] and is_closed(output["schema"]), "Invalid schema for response_format"
        )


class DeepSeek(Endpoint):
    """DeepSeek's API, which has a JSON mode but takes no schema."""

    faults = {  # noqa: RUF012
        "key": (401, "Authentication Fails", "authentication_error"),
        "credit": (402, "Insufficient Balance", "unknown_error"),
        "rate": (429, "Rate Limit Reached"),
        "overflow": (400, "This model's maximum context length is 131072 tokens. However, you requested 141980 tokens"),
    }

    def configure(self, monkeypatch):
        monkeypatch.setenv("DEEPSEEK_API_KEY", "test-key")
        return {"model": "deepseek:deepseek-chat", "base_url": f"{self.address}/v1"}

    def check(self, request, headers):
        kind = request.get("response_format", {}).get("type")
        require(kind != "json_schema", "This response_format type is unavailable now")
        if kind == "json_object":
            require("json" in str(request["messages"]).lower(), "Prompt must contain the word 'json'")
        require("max_completion_tokens" not in request, "unknown field max_completion_tokens", 422)


class LlamaCpp(Endpoint):
    """A llama.cpp server."""

    faults = {  # noqa: RUF012
        "key": (401, "Invalid API Key", "authentication_error"),
        "rate": (503, "Loading model", "unavailable_error"),
        "overflow": (400, "request (4390 tokens) exceeds the available context size", "exceed_context_size_error"),
    }

    def configure(self, monkeypatch):
        return {"model": "local", "base_url": f"{self.address}/v1"}

    def check(self, request, headers):
        require(request["response_format"]["json_schema"]["schema"]["type"] == "object", "Failed to parse the schema")


class Anthropic(Endpoint):
    """Anthropic's API. Clear `forces_tools` for a model that cannot be made to call a tool."""

    path = "/v1/messages"
    forces_tools = True
    faults = {  # noqa: RUF012
        "key": (401, "invalid x-api-key", "authentication_error"),
        "credit": (400, "Your credit balance is too low to access the Anthropic API."),
        "rate": (429, "This request would exceed your rate limit", "rate_limit_error"),
        "overflow": (400, "prompt is too long: 203078 tokens > 200000 maximum"),
    }

    def configure(self, monkeypatch):
        monkeypatch.setenv("ANTHROPIC_API_KEY", "test-key")
        return {"model": "claude-haiku-4-5", "provider": "anthropic", "base_url": self.address}

    def check(self, request, headers):
        has_key = headers["x-api-key"] == "test-key" or headers["Authorization"] == "Bearer test-key"
        require(has_key and headers["anthropic-version"], "invalid x-api-key", 401)
        roles = [message["role"] for message in request["messages"]]
        require(request["system"] and roles == ["user"], "Unexpected role")
        require(0 < request["max_tokens"] <= 64_000, "max_tokens: out of range")
        if "tools" in request:
            require(self.forces_tools, "tool_choice forces tool use is not compatible with this model.")
            require(request["tool_choice"] == {"type": "tool", "name": request["tools"][0]["name"]}, "Bad tool_choice")
            require(request["tools"][0]["input_schema"]["type"] == "object", "Bad input_schema")
        else:
            schema = request["output_config"]["format"]["schema"]
            require(is_closed(schema) and "maxItems" not in json.dumps(schema), "output_config: unsupported schema")

    def error_body(self, message, kind="invalid_request_error"):
        return {"type": "error", "error": {"type": kind, "message": message}}


class Ollama(Endpoint):
    """An Ollama server. Clear `takes_schemas` for an old one that has only a JSON mode."""

    path = "/api/chat"
    takes_schemas = True
    faults = {"key": (401, "unauthorized"), "overflow": (400, "the input length exceeds the context length")}  # noqa: RUF012

    def configure(self, monkeypatch):
        return {"model": "ollama:qwen3:8b", "base_url": self.address}

    def check(self, request, headers):
        require(request["model"] == "qwen3:8b", "model not found", 404)
        require(request["options"]["num_ctx"] > 10_000, "a small context would cut the prompt")
        accepted = request["format"] == "json" or (self.takes_schemas and request["format"]["type"] == "object")
        require(accepted, "json: cannot unmarshal object into Go struct field ChatRequest.format of type string")

    def error_body(self, message, kind=None):
        return {"error": message}
