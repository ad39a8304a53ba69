"""Loopback models that bind each reply to the request before it, as Claude and OpenAI's Responses API do."""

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
        """Return a real Anthropic chat model that calls this endpoint."""
        options |= {"max_tokens": 99, "max_retries": 0, "disable_streaming": True}
        return init_chat_model("anthropic:claude-x", base_url=self.address, api_key="none", **options)

    def answer(self, path, request):
        # A signature is "<the block's id>.<a digest of what came before it>.<the previous thinking block's id>".
        prefix = [_blocks(request.get("system", [])), request.get("tools")]
        previous_id = None
        for number, message in enumerate(request["messages"]):
            for block in _blocks(message["content"]):
                if block["type"] not in THINKING:
                    prefix.append((message["role"], block))
                    continue
                block_id, prefix_digest, predecessor_id = (block.get("signature") or block["data"]).split(".")
                if prefix_digest != _digest(prefix) or previous_id not in (None, predecessor_id):
                    text = f"messages.{number}: the thinking block is bound to a different conversation"
                    return 400, {"type": "error", "error": {"type": "invalid_request_error", "message": text}}
                previous_id = block_id

        block_id = f"t{len(self.requests)}"
        content = [
            {"type": "thinking", "thinking": "Let me see.", "signature": f"{block_id}.{_digest(prefix)}.{previous_id}"},
            {"type": "redacted_thinking", "data": f"{block_id}r.{_digest(prefix)}.{block_id}"},
        ]
        question = _blocks(request["messages"][-1]["content"])[0]
        if question.get("text", "").startswith("Weather"):
            content.append(
                {"type": "tool_use", "id": f"toolu_{block_id}", "name": "weather", "input": {"city": "Oslo"}}
            )
        else:
            content.append({"type": "text", "text": self.text})
        usage = {"input_tokens": 1, "output_tokens": 1}
        return 200, {
            "id": block_id,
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
            unchanged_parts = 0
            for old, new in zip(_parts(before), _parts(after), strict=False):
                if old != new:
                    break
                unchanged_parts += 1
            shares.append(sum(sizes[:unchanged_parts]) / sum(sizes))
        return shares

    def rebuilds(self):
        """Return the numbers of the requests that do not start with the whole request before them."""
        parts = [_parts(request) for request in self.requests]
        rebuilt = []
        for number in range(1, len(parts)):
            before = parts[number - 1]
            if parts[number][: len(before)] != before:
                rebuilt.append(number)
        return rebuilt


class ChainingOpenAI(ScriptedModel):
    """A Responses API that continues from `previous_response_id`. `seen` has all the input behind each reply."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def client(self):
        """Return a real OpenAI chat model that calls this endpoint."""
        url = f"{self.address}/v1"
        return init_chat_model("openai:scripted", base_url=url, api_key="none", use_previous_response_id=True)

    def answer(self, path, request):
        previous_id = request.get("previous_response_id")
        earlier = self.seen[int(previous_id.removeprefix("resp_"))] if previous_id else ""
        number = len(self.seen)
        self.seen.append(earlier + json.dumps(request["input"]))
        text = {"type": "output_text", "text": "Noted.", "annotations": []}
        output = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": [text]}
        return 200, {"id": f"resp_{number}", "object": "response", "model": "m", "created_at": 0, "output": [output]}


def _blocks(content):
    """Return content as a list of blocks, without the cache markers, which a client may move between requests."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    blocks = []
    for block in content:
        blocks.append({key: value for key, value in block.items() if key != "cache_control"})
    return blocks


def _digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _parts(request):
    """Split a request into its tools and its blocks, each as JSON, in the order in which a prompt cache reads them."""
    parts = [request.get("tools"), *_blocks(request.get("system", []))]
    for message in request["messages"]:
        parts += _blocks(message["content"])
    return [json.dumps(part, sort_keys=True, ensure_ascii=False) for part in parts]
