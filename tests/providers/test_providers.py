"""The request that each provider gets, and what follows each way in which it fails."""

import json
import time
from contextlib import ExitStack
from email.utils import formatdate

import pytest

from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.files.store import FileStore
from tests.support.common import add, contents, eventually, user
from tests.support.endpoints import Anthropic, DeepSeek, LlamaCpp, Ollama, OpenAI

# The providers' own HTTP clients are cached for the life of the process, and are not ours to close.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")

PROVIDERS = [OpenAI, Anthropic, DeepSeek, Ollama, LlamaCpp]
BEES = {"add": [add("User keeps bees", "I keep bees")]}


@pytest.fixture
def connect(opened, monkeypatch):
    """A function that starts a provider's mock endpoint, and returns it with a memory that calls it."""
    with ExitStack() as stack:

        def connect(provider, model=None, **settings):
            endpoint = stack.enter_context(provider())
            endpoint.reply = BEES
            return endpoint, opened(model=endpoint.configure(monkeypatch) | (model or {}), **settings)

        yield connect


def extract(memory, *texts, **scope):
    memory.remember_conversation([user(text) for text in texts or ["I keep bees"]], again=True, **scope)
    return memory.flush()


@pytest.mark.parametrize("provider", PROVIDERS)
def test_each_provider_accepts_the_request_and_its_reply_is_read(connect, provider):
    endpoint, memory = connect(provider, {"max_tokens": 777, "temperature": 0.25})
    (receipt,) = extract(memory)["receipts"]
    assert receipt["error"] is None
    assert contents(memory) == ["User keeps bees"]
    assert receipt["usage"]["total_tokens"] == 110
    (request,) = map(json.dumps, endpoint.requests)
    assert "readjudicate" in request
    assert ": 777" in request
    assert provider is OpenAI or ": 0.25" in request


@pytest.mark.parametrize(
    ("provider", "model", "change"),
    [
        (DeepSeek, {"provider": "openai", "model": "deepseek-chat"}, {}),
        (Anthropic, {}, {"forces_tools": False}),
        (Ollama, {}, {"takes_schemas": False}),
    ],
)
def test_a_refused_method_is_not_tried_again(connect, provider, model, change):
    endpoint, memory = connect(provider, model)
    vars(endpoint).update(change)
    assert [extract(memory)["ok"] for _ in range(3)] == [True] * 3
    assert contents(memory) == ["User keeps bees"]
    assert len(endpoint.requests) == 4


def test_an_endpoint_that_refuses_every_method_gets_the_schema_in_the_prompt(memory, model):
    model.reply = lambda request: (
        (400, "Unknown tools or format") if request.keys() & {"tools", "response_format"} else BEES
    )
    assert extract(memory)["ok"]
    assert ["response_format" in request for request in model.requests] == [True, True, False, False]
    assert '"additionalProperties"' in model.requests[-1]["messages"][0]["content"]


def test_a_method_is_kept_after_an_unrelated_error_or_if_the_settings_name_it(connect, memory, model):
    memory.remember_conversation([user("I keep bees")])
    for message, call_count in [("Bad JSON in the request", 4), ("Bad temperature", 1)]:
        model.reply = (400, message)
        before = len(model.requests)
        memory.flush()
        assert len(model.requests) - before == call_count
        assert model.requests[before]["response_format"]["type"] == "json_schema"
    endpoint, memory = connect(DeepSeek, {"structured_output": "json_schema"})
    assert "unavailable" in memory.flush()["receipts"][0]["error"]
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_prompt_that_overflows_the_context_is_split(connect, provider):
    endpoint, memory = connect(provider)
    endpoint.fits = 1
    assert extract(memory, "I row", "I keep bees")["ok"]
    assert contents(memory) == ["User keeps bees"]
    assert len(endpoint.requests) == 3


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_reply_that_was_cut_off_is_not_applied(connect, provider):
    endpoint, memory = connect(provider)
    endpoint.finish_reason = "length"
    assert "truncated" in extract(memory)["receipts"][0]["error"]
    assert contents(memory) == []


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_call_that_times_out_is_kept_and_names_the_setting(connect, provider):
    endpoint, memory = connect(provider, {"timeout_seconds": 0.5})
    endpoint.gate.clear()
    result = extract(memory)
    assert result["pending"] == 1
    assert "timeout_seconds" in result["receipts"][0]["error"]


@pytest.mark.parametrize(
    ("provider", "fault", "cause"),
    [
        *((provider, "key", "QCDOC_MEM_LLM_API_KEY") for provider in PROVIDERS),
        *((provider, "credit", "out of credit") for provider in (OpenAI, Anthropic, DeepSeek)),
    ],
)
def test_a_bad_key_is_tried_once_for_each_flush_however_much_is_waiting(connect, root, provider, fault, cause):
    endpoint, memory = connect(provider, max_concurrent_extractions=1)
    endpoint.fault = fault
    for name in "abc":
        memory.remember_conversation([user("I keep bees")], user_id=name)
    result = memory.flush()
    assert len(endpoint.requests) == 1
    assert [cause in receipt["error"] for receipt in result["receipts"]] == [True] * 3
    assert cause in memory.status()["problems"][0]
    store = FileStore(BackendSettings(storage_path=root))
    entries = store.inbox("a") + store.inbox("b") + store.inbox("c")
    assert max(entry.retry_at or 0 for entry in entries) > time.time() + 1_800
    endpoint.fault = None
    assert memory.flush()["ok"]


@pytest.mark.parametrize("provider", [OpenAI, Anthropic, DeepSeek, LlamaCpp])
def test_no_call_is_made_before_retry_after_has_passed(connect, provider):
    endpoint, memory = connect(provider)
    endpoint.fault = "rate"
    endpoint.reply_headers = {"Retry-After": "600"}
    assert not extract(memory)["ok"]
    endpoint.fault = None
    result = extract(memory, user_id="other")
    assert result["pending"] == 2
    assert len(endpoint.requests) == 1
    assert "pause of 600 seconds" in result["receipts"][0]["error"]


@pytest.mark.parametrize("flushing", [True, False])
@pytest.mark.parametrize("header", ["seconds", "milliseconds", "date"])
@pytest.mark.slow
def test_work_goes_on_once_retry_after_has_passed(opened, model, header, flushing):
    def rate_limit_the_first_call(request):
        call_times.append(time.time())
        retry_times.append(int(time.time()) + 2 if header == "date" else time.time() + 1)
        values = {"seconds": "1", "milliseconds": "1000", "date": formatdate(retry_times[0], usegmt=True)}
        model.reply_headers = {"retry-after-ms" if header == "milliseconds" else "Retry-After": values[header]}
        return (429, "Slow down") if len(call_times) == 1 else BEES

    call_times = []
    retry_times = []
    model.reply = rate_limit_the_first_call
    memory = opened(model=model.settings)
    extract(memory)
    if flushing:
        assert memory.flush()["ok"]
    else:
        assert eventually(lambda: contents(memory))
    assert len(call_times) == 2
    assert call_times[1] >= retry_times[0]
