"""The timeout covers a whole model call, and no call leaves a connection behind that it should not."""

import sys
import threading
import time
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import pytest
from langchain.chat_models import init_chat_model
from langchain_core.runnables import ConfigurableField
from langchain_openai import ChatOpenAI

from qcdoc_mem.concurrency.time_limit import MAX_STUCK_CALLS, TimeLimit, TimeLimitError
from qcdoc_mem.providers.chat import _timeout_seconds
from tests.support.common import WAIT_SECONDS, ScriptedModel, eventually, user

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
                if self.server.done.is_set():
                    return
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
}


def calling_threads():
    return {thread for thread in threading.enumerate() if thread.name == "qcdoc-mem model call"}


@pytest.fixture
def dripping():
    server = ScriptedModel()
    server.RequestHandlerClass = Dripping
    server.hung_up = []
    server.done = threading.Event()
    with server:
        yield server
        server.done.set()


def time_out(memory, server):
    memory.remember_conversation([user("I keep bees")])
    # On a busy machine, a call may run out of time before it is sent.
    result = eventually(lambda: (result := memory.flush(timeout_seconds=WAIT_SECONDS)) and server.requests and result)
    assert (result["pending"], "timed out" in result["receipts"][0]["error"]) == (1, True)


@pytest.mark.parametrize("name", MODELS)
def test_a_reply_that_drips_times_out_and_its_connection_is_closed(opened, monkeypatch, dripping, name):
    monkeypatch.setenv("QCDOC_MEM_LLM_API_KEY", "test-key")
    before = calling_threads()
    time_out(opened(model=MODELS[name](dripping.address)), dripping)
    eventually(lambda: dripping.hung_up == dripping.requests and calling_threads() <= before)


def test_a_hosts_model_times_out_and_is_left_alone(opened, dripping):
    time_out(opened(model=ChatOpenAI(model="m", base_url=dripping.address, api_key="k", timeout=TIMEOUT)), dripping)
    assert dripping.hung_up == []


def test_a_hosts_model_has_its_timeout_for_each_of_its_tries(model):
    assert _timeout_seconds(ChatOpenAI(model="m", base_url=model.address, api_key="k", timeout=30, max_retries=2)) == 90


def test_another_providers_call_runs_on_no_thread_that_exit_would_wait_for(opened, monkeypatch, dripping):
    monkeypatch.setitem(sys.modules, "langchain_groq", SimpleNamespace(ChatGroq=ChatOpenAI))
    monkeypatch.setenv("QCDOC_MEM_LLM_API_KEY", "test-key")
    before = set(threading.enumerate())
    settings = configured("groq", "/v1")(dripping.address) | {"structured_output": "json_schema"}
    time_out(opened(model=settings), dripping)
    assert [thread for thread in set(threading.enumerate()) - before if not thread.daemon] == []


def test_an_abandoned_call_still_releases_the_lock_that_it_was_waiting_for():
    before = calling_threads()
    lock = threading.Lock()

    def use_the_model():
        lock.acquire()
        try:
            return "reply"
        finally:
            lock.release()

    with lock, pytest.raises(TimeLimitError):
        TimeLimit(0.05).run(use_the_model)
    eventually(lambda: calling_threads() <= before)
    assert not lock.locked()


def openai(address, **options):
    return ChatOpenAI(model="m", base_url=address, api_key="k", **options)


TEAM = {"extra_headers": {"X-Team": "a"}}
HOSTS_MODELS = {
    "openai": lambda address: openai(address, model_kwargs=TEAM),
    "anthropic": lambda address: init_chat_model("anthropic:m", base_url=address, api_key="k", model_kwargs=TEAM),
    "bound": lambda address: openai(address).bind(**TEAM),
    "wrapped": lambda address: openai(address, model_kwargs=TEAM).with_retry().with_fallbacks([openai(address)]),
    "configurable": lambda address: openai(address, model_kwargs=TEAM).configurable_fields(
        temperature=ConfigurableField(id="temperature")
    ),
    "initialised": lambda address: init_chat_model(
        "openai:m", base_url=address, api_key="k", model_kwargs=TEAM, configurable_fields=["temperature"]
    ),
}


@pytest.mark.parametrize("name", HOSTS_MODELS)
def test_no_connection_is_kept_alive_in_a_hosts_pool(opened, model, name):
    hosts = HOSTS_MODELS[name](model.address)
    memory = opened(model=hosts)
    memory.remember_conversation([user("I keep bees")])
    assert memory.flush()["ok"]
    hosts.invoke("Hello")
    assert [(each["Connection"], each["X-Team"]) for each in model.headers] == [("close", "a"), ("keep-alive", "a")]


def test_a_hosts_ollama_model_is_called_through_a_client_of_our_own(opened, model):
    hosts = init_chat_model("ollama:m", base_url=model.address)
    hosts._client._client.close()
    memory = opened(model=hosts)
    memory.remember_conversation([user("I keep bees")])
    assert (memory.flush()["ok"], hosts._client._client.is_closed) == (True, True)


def test_abandoned_calls_are_bounded_and_make_room_when_they_end():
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
