"""The timeout covers a whole model call, and a call that it ends leaves no thread or connection behind."""

import threading
import time
from http.server import BaseHTTPRequestHandler

import pytest
from langchain_anthropic import ChatAnthropic
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI

from qcdoc_mem.providers.time_limit import MAX_STUCK_CALLS, TimeLimit, TimeLimitError
from tests.support import WAIT_SECONDS, ScriptedModel, eventually, user

# The providers' own HTTP clients are cached for the life of the process, and are not ours to close.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")
TIMEOUT = 0.3


class Dripping(BaseHTTPRequestHandler):
    """Sends a space now and then, until the client hangs up."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(self.path)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        try:
            for _ in range(WAIT_SECONDS * 50):
                self.wfile.write(b" ")
                time.sleep(0.02)
        except ConnectionError:
            self.server.hung_up.append(self.path)

    def log_message(self, *_):
        pass


def configured(provider, path=""):
    return lambda address: {"provider": provider, "model": "m", "base_url": address + path, "timeout_seconds": TIMEOUT}


MODELS = {
    "openai": configured("openai", "/v1"),
    "anthropic": configured("anthropic"),
    "ollama": configured("ollama"),
    "host's openai": lambda address: ChatOpenAI(model="m", base_url=address, api_key="k", timeout=TIMEOUT),
    "host's anthropic": lambda address: ChatAnthropic(model="m", base_url=address, api_key="k", timeout=TIMEOUT),
    "host's ollama": lambda address: ChatOllama(model="m", base_url=address, client_kwargs={"timeout": TIMEOUT}),
}


def calling_threads():
    return {thread for thread in threading.enumerate() if thread.name == "qcdoc-mem model call"}


@pytest.mark.parametrize("name", MODELS)
def test_a_reply_that_drips_times_out_and_its_connection_is_closed(opened, monkeypatch, name):
    monkeypatch.setenv("QCDOC_MEM_LLM_API_KEY", "test-key")
    before = calling_threads()
    server = ScriptedModel()
    server.RequestHandlerClass = Dripping
    server.hung_up = []
    with server:
        memory = opened(model=MODELS[name](server.address))
        memory.remember_conversation([user("I keep bees")])
        # The first call may use up its time in loading the provider's package.
        result = eventually(
            lambda: (result := memory.flush(timeout_seconds=WAIT_SECONDS)) and server.requests and result
        )
        assert (result["pending"], "timed out" in result["receipts"][0]["error"]) == (1, True)
        eventually(lambda: server.hung_up == server.requests and calling_threads() <= before)


def test_calls_that_cannot_be_interrupted_are_bounded_and_make_room_when_they_end():
    before = calling_threads()
    limit = TimeLimit(0.05)
    released = threading.Event()
    for _ in range(MAX_STUCK_CALLS + 3):
        with pytest.raises(TimeLimitError):
            limit.run(released.wait)
    assert len(calling_threads() - before) == MAX_STUCK_CALLS
    released.set()
    eventually(lambda: calling_threads() <= before)
    with pytest.raises(TimeLimitError, match="no whole reply"):
        limit.run(lambda: time.sleep(0.5))


def test_a_call_that_ends_in_time_gives_its_result_or_its_error():
    assert TimeLimit(float("inf")).run(lambda: "done") == "done"
    with pytest.raises(ZeroDivisionError):
        TimeLimit(WAIT_SECONDS).run(lambda: 1 / 0)
