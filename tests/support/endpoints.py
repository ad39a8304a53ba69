"""Each provider's chat endpoint on loopback: it refuses what the real one is documented to refuse, in its words."""

import json

from tests.support.common import ScriptedModel


class RefusedError(Exception):
    pass


def require(condition, message, status=400):
    if not condition:
        raise RefusedError(status, message)


def nodes(schema):
    yield schema
    for child in [*schema.get("properties", {}).values(), *([schema["items"]] if "items" in schema else [])]:
        yield from nodes(child)


def is_closed(schema):
    objects = [node for node in nodes(schema) if node["type"] == "object"]
    return all(node["additionalProperties"] is False and node["required"] == [*node["properties"]] for node in objects)


class Endpoint(ScriptedModel):
    """`fault` is a key of `faults`, to fail with; a batch of more than `fits` user messages overflows."""

    path, fault, fits = "/v1/chat/completions", None, 99

    def answer(self, path, request):
        try:
            require(path.split("?")[0] == self.path, f"no route {path}", 404)
            self.check(request, self.headers[-1])
            overflows = str(request["messages"]).count("<message user>") > self.fits
            if fault := self.fault or (overflows and "overflow"):
                return self.faults[fault][0], self.error_body(*self.faults[fault][1:])
        except RefusedError as refusal:
            return refusal.args[0], self.error_body(refusal.args[1])
        return super().answer(path, request)

    def error_body(self, message, kind="invalid_request_error"):
        return {"error": {"message": message, "type": kind, "param": None, "code": kind}}


class OpenAI(Endpoint):
    """Served where LangChain's own variable points, so that the request is the one that OpenAI itself would get."""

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
        named = request["response_format"]["json_schema"]
        require(named["name"] and named["strict"] and is_closed(named["schema"]), "Invalid schema for response_format")


class DeepSeek(Endpoint):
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
        require(
            kind != "json_object" or "json" in str(request["messages"]).lower(), "Prompt must contain the word 'json'"
        )
        require("max_completion_tokens" not in request, "unknown field max_completion_tokens", 422)


class LlamaCpp(Endpoint):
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
        keyed = headers["x-api-key"] == "test-key" or headers["Authorization"] == "Bearer test-key"
        require(keyed and headers["anthropic-version"], "invalid x-api-key", 401)
        require(request["system"] and [m["role"] for m in request["messages"]] == ["user"], "Unexpected role")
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
