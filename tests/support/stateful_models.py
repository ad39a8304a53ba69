"""Loopback models that tie each reply to the request before it, as Claude and OpenAI's Responses API do."""

import hashlib
import json

from langchain.chat_models import init_chat_model

from qcdoc_mem import count_tokens
from tests.support.common import ScriptedModel

THINKING = ("thinking", "redacted_thinking")


class SigningClaude(ScriptedModel):
    """Signs each thinking block with the system prompt, tools, messages and thinking block that came before it.

    It answers 400 if any of those has changed, except that the oldest thinking blocks may be left out. These are the
    rules of platform.claude.com/docs/en/build-with-claude/preserved-thinking. A question about the weather gets a tool
    call, and anything else gets `text`.
    """

    text = "Noted."

    def client(self, **options):
        options |= {"max_tokens": 99, "max_retries": 0, "disable_streaming": True}
        return init_chat_model("anthropic:claude-x", base_url=self.address, api_key="none", **options)

    def answer(self, path, request):
        prefix = [_blocks(request.get("system", [])), request.get("tools")]
        previous = None
        for number, message in enumerate(request["messages"]):
            for block in _blocks(message["content"]):
                if block["type"] not in THINKING:
                    prefix.append((message["role"], block))
                    continue
                own, bound_to, follows = (block.get("signature") or block["data"]).split(".")
                if bound_to != _digest(prefix) or previous not in (None, follows):
                    text = f"messages.{number}: the thinking block is bound to a different conversation"
                    return 400, {"type": "error", "error": {"type": "invalid_request_error", "message": text}}
                previous = own

        own = f"t{len(self.requests)}"
        content = [
            {"type": "thinking", "thinking": "Let me see.", "signature": f"{own}.{_digest(prefix)}.{previous}"},
            {"type": "redacted_thinking", "data": f"{own}r.{_digest(prefix)}.{own}"},
        ]
        last = _blocks(request["messages"][-1]["content"])[0]
        if last.get("text", "").startswith("Weather"):
            content.append({"type": "tool_use", "id": f"toolu_{own}", "name": "weather", "input": {"city": "Oslo"}})
        else:
            content.append({"type": "text", "text": self.text})
        usage = {"input_tokens": 1, "output_tokens": 1}
        return 200, {
            "id": own,
            "type": "message",
            "role": "assistant",
            "model": "m",
            "content": content,
            "usage": usage,
        }

    def thinking_sent(self):
        """Count the replies whose thinking each request contained."""
        return [json.dumps(request).count('"signature"') for request in self.requests]

    def unchanged_shares(self):
        """Return, for each request after the first, the share of its tokens that repeats the request before it."""
        shares = []
        for before, after in zip(self.requests, self.requests[1:], strict=False):
            sizes = [count_tokens(part) for part in _parts(after)]
            same = 0
            for old, new in zip(_parts(before), _parts(after), strict=False):
                if old != new:
                    break
                same += 1
            shares.append(sum(sizes[:same]) / sum(sizes))
        return shares

    def rebuilds(self):
        """Return the numbers of the requests that do not start with the whole request before them."""
        parts = [_parts(request) for request in self.requests]
        return [at for at in range(1, len(parts)) if parts[at][: len(parts[at - 1])] != parts[at - 1]]


class ChainingOpenAI(ScriptedModel):
    """A Responses API that continues from `previous_response_id`. `seen` has all the input behind each reply."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def client(self):
        url = f"{self.address}/v1"
        return init_chat_model("openai:scripted", base_url=url, api_key="none", use_previous_response_id=True)

    def answer(self, path, request):
        previous = request.get("previous_response_id")
        earlier = self.seen[int(previous.removeprefix("resp_"))] if previous else ""
        number = len(self.seen)
        self.seen.append(earlier + json.dumps(request["input"]))
        text = {"type": "output_text", "text": "Noted.", "annotations": []}
        output = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": [text]}
        return 200, {"id": f"resp_{number}", "object": "response", "model": "m", "created_at": 0, "output": [output]}


def _blocks(content):
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [{key: value for key, value in block.items() if key != "cache_control"} for block in content]


def _digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _parts(request):
    parts = [request.get("tools"), *_blocks(request.get("system", []))]
    for message in request["messages"]:
        parts += _blocks(message["content"])
    return [json.dumps(part, sort_keys=True, ensure_ascii=False) for part in parts]
