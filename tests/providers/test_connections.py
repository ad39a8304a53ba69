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

from qcdoc_mem.providers.chat import _timeout_seconds
from tests.support.common import WAIT_SECONDS, ScriptedModel, eventually, user

# The providers' own HTTP clients are cached for the life of the process, and are not ours to close.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")
TIMEOUT_SECONDS = 0.3


class DrippingHandler(BaseHTTPRequestHandler):
    """Replies with one space at a time, until the client hangs up."""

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


def model_settings(provider, base_url):
    return {"provider": provider, "model": "m", "base_url": base_url, "timeout_seconds": TIMEOUT_SECONDS}


def calling_threads():
    return {thread for thread in threading.enumerate() if thread.name == "qcdoc-mem model call"}


@pytest.fixture
def dripping():
    server = ScriptedModel()
    server.RequestHandlerClass = DrippingHandler
    server.hung_up = []
    server.done = threading.Event()
    with server:
        yield server
        server.done.set()


def assert_extraction_times_out(memory, server):
    memory.remember_conversation([user("I keep bees")])

    def flush_that_reaches_the_server():
        # On a busy machine, a call may run out of time before it is sent.
        result = memory.flush(timeout_seconds=WAIT_SECONDS)
        return result if server.requests else None

    result = eventually(flush_that_reaches_the_server)
    assert result["pending"] == 1
    assert "timed out" in result["receipts"][0]["error"]


@pytest.mark.parametrize(("provider", "path"), [("openai", "/v1"), ("anthropic", ""), ("ollama", "")])
def test_a_reply_that_drips_times_out_and_its_connection_is_closed(opened, monkeypatch, dripping, provider, path):
    monkeypatch.setenv("QCDOC_MEM_LLM_API_KEY", "test-key")
    before = calling_threads()
    assert_extraction_times_out(opened(model=model_settings(provider, dripping.address + path)), dripping)
    eventually(lambda: dripping.hung_up == dripping.requests and calling_threads() <= before)


def test_a_hosts_model_times_out_and_is_left_alone(opened, dripping):
    assert_extraction_times_out(
        opened(model=ChatOpenAI(model="m", base_url=dripping.address, api_key="k", timeout=TIMEOUT_SECONDS)), dripping
    )
    assert dripping.hung_up == []


def test_a_hosts_model_has_its_timeout_for_each_of_its_tries(model):
    assert _timeout_seconds(ChatOpenAI(model="m", base_url=model.address, api_key="k", timeout=30, max_retries=2)) == 90


def test_another_providers_call_runs_on_no_thread_that_exit_would_wait_for(opened, monkeypatch, dripping):
    monkeypatch.setitem(sys.modules, "langchain_groq", SimpleNamespace(ChatGroq=ChatOpenAI))
    monkeypatch.setenv("QCDOC_MEM_LLM_API_KEY", "test-key")
    before = set(threading.enumerate())
    settings = model_settings("groq", dripping.address + "/v1") | {"structured_output": "json_schema"}
    assert_extraction_times_out(opened(model=settings), dripping)
    assert [thread for thread in set(threading.enumerate()) - before if not thread.daemon] == []


def openai(address, **options):
    return ChatOpenAI(model="m", base_url=address, api_key="k", **options)


TEAM_HEADER = {"extra_headers": {"X-Team": "a"}}
HOST_MODELS = {
    "openai": lambda address: openai(address, model_kwargs=TEAM_HEADER),
    "anthropic": lambda address: init_chat_model(
        "anthropic:m", base_url=address, api_key="k", model_kwargs=TEAM_HEADER
    ),
    "bound": lambda address: openai(address).bind(**TEAM_HEADER),
    "wrapped": lambda address: openai(address, model_kwargs=TEAM_HEADER).with_retry().with_fallbacks([openai(address)]),
    "configurable": lambda address: openai(address, model_kwargs=TEAM_HEADER).configurable_fields(
        temperature=ConfigurableField(id="temperature")
    ),
    "initialised": lambda address: init_chat_model(
        "openai:m", base_url=address, api_key="k", model_kwargs=TEAM_HEADER, configurable_fields=["temperature"]
    ),
}


@pytest.mark.parametrize("name", HOST_MODELS)
def test_no_connection_is_kept_alive_in_a_hosts_pool(opened, model, name):
    host_model = HOST_MODELS[name](model.address)
    memory = opened(model=host_model)
    memory.remember_conversation([user("I keep bees")])
    assert memory.flush()["ok"]
    host_model.invoke("Hello")
    sent_headers = [(headers["Connection"], headers["X-Team"]) for headers in model.headers]
    assert sent_headers == [("close", "a"), ("keep-alive", "a")]


def test_a_hosts_ollama_model_is_called_through_a_client_of_our_own(opened, model):
    host_model = init_chat_model("ollama:m", base_url=model.address)
    host_model._client._client.close()
    memory = opened(model=host_model)
    memory.remember_conversation([user("I keep bees")])
    assert memory.flush()["ok"] is True
    assert host_model._client._client.is_closed is True
