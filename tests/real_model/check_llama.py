"""The whole workflow against a real llama.cpp server; `.ci/llama` runs it.

The model is tiny. It shows that the parts work together and that the gates stop its mistakes, not how good extraction
is.
"""

import json
import os
import subprocess
import urllib.request
from contextlib import suppress

import pytest
from langchain_core.callbacks import BaseCallbackHandler

from qcdoc_mem.contract import HostHooks
from qcdoc_mem.models.proposal import DECISIONS
from qcdoc_mem.text.words import split_words
from tests.support.common import contents, eventually, free_port, user

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")

MESSAGES = {"fact": "I'm a nurse in Leeds and I am allergic to walnuts.", "sum": "What is 17 times 3?"}


class Replies(BaseCallbackHandler):
    """Records the text of each of the model's replies."""

    def __init__(self):
        self.texts = []

    def on_llm_end(self, response, **_):
        self.texts.append(response.generations[0][0].text)


@pytest.fixture(scope="module")
def llama():
    """Start the server on loopback, and yield the `model` setting that reaches it."""

    def is_ready():
        assert server.poll() is None
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health") as response:
            return response.status == 200

    port = free_port()
    options = f"--host 127.0.0.1 --port {port} --ctx-size 4096 --parallel 1 --threads 1 --dry-multiplier 0.8".split()
    command = [os.environ["QCDOC_TEST_LLAMA_SERVER"], "--model", os.environ["QCDOC_TEST_GGUF"], *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            eventually(is_ready)
            address = f"http://127.0.0.1:{port}/v1"
            yield {"model": "local", "base_url": address, "temperature": 0, "max_tokens": 1_200, "timeout_seconds": 900}
        finally:
            server.kill()  # After SIGTERM it would wait for ever for a call that was abandoned.


@pytest.mark.parametrize("name", MESSAGES)
def test_the_reply_follows_the_schema_and_nothing_unsupported_is_kept(opened, llama, name):
    replies = Replies()
    memory = opened(model=llama, hooks=HostHooks(callbacks=[replies]))
    memory.remember("User keeps bees")
    memory.remember_conversation([user(MESSAGES[name])])
    # A small model may repeat itself until it is cut off; the second try is under a tighter schema.
    receipts = []
    for _ in range(2):
        receipts += memory.flush(timeout_seconds=900)["receipts"]
    for receipt in receipts:
        print(json.dumps({key: receipt[key] for key in ("status", "error", "usage", "applied", "rejected")}))

    assert (receipts[-1]["error"], memory.status()["pending"]) == (None, 0)
    assert receipts[-1]["usage"]["input_tokens"] > 500
    assert json.loads(replies.texts[-1]).keys() == DECISIONS.keys()
    assert "User keeps bees" in contents(memory)
    for fact in memory.get()["facts"]:
        if fact["source"] != "manual":
            assert fact["quote"] in MESSAGES[name]
            assert set(split_words(fact["content"])) & set(split_words(MESSAGES[name]))


def test_a_prompt_over_the_servers_context_is_recognised_and_split(opened, llama):
    memory = opened(model=llama)
    memory.remember_conversation([user("I visited station 12345. " * 800)])
    errors = eventually(lambda: [receipt["error"] for receipt in memory.flush(timeout_seconds=5)["receipts"]])
    assert "too long" in errors[0]
    assert "split" in errors[0]
