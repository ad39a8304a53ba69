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
    with ExitStack() as stack:

        def connect(provider, model=None, **settings):
            endpoint = stack.enter_context(provider())
            endpoint.reply = BEES
            return endpoint, opened(model=endpoint.configure(monkeypatch) | (model or {}), **settings)

        yield connect


def extract(memory, *texts, **who):
    memory.remember_conversation(list(map(user, texts or ["I keep bees"])), again=True, **who)
    return memory.flush()


@pytest.mark.parametrize("provider", PROVIDERS)
def test_each_provider_accepts_the_request_and_its_reply_is_read(connect, provider):
    endpoint, memory = connect(provider, {"max_tokens": 777, "temperature": 0.25})
    (receipt,) = extract(memory)["receipts"]
    assert (receipt["error"], contents(memory), receipt["usage"]["total_tokens"]) == (None, ["User keeps bees"], 110)
    (sent,) = map(json.dumps, endpoint.requests)
    assert ("readjudicate" in sent, ": 777" in sent, provider is OpenAI or ": 0.25" in sent) == (True, True, True)


@pytest.mark.parametrize(
    ("provider", "model", "change"),
    [
        (DeepSeek, {"provider": "openai", "model": "deepseek-chat"}, {}),
        (Anthropic, {}, {"forces_tools": False}),
        (Ollama, {}, {"takes_schemas": False}),
    ],
)
def test_a_refused_method_is_given_up_once_and_for_all(connect, provider, model, change):
    endpoint, memory = connect(provider, model)
    vars(endpoint).update(change)
    assert [extract(memory)["ok"] for _ in range(3)] == [True] * 3
    assert (contents(memory), len(endpoint.requests)) == (["User keeps bees"], 4)


def test_an_endpoint_that_refuses_every_method_gets_the_schema_in_the_prompt(memory, model):
    model.reply = lambda request: (
        (400, "Unknown tools or format") if request.keys() & {"tools", "response_format"} else BEES
    )
    assert extract(memory)["ok"]
    assert ["response_format" in request for request in model.requests] == [True, True, False, False]
    assert '"additionalProperties"' in model.requests[-1]["messages"][0]["content"]


def test_a_method_is_not_given_up_for_another_fault_or_against_the_settings(connect, memory, model):
    memory.remember_conversation([user("I keep bees")])
    for message, calls in [("Bad JSON in the request", 4), ("Bad temperature", 1)]:
        model.reply, before = (400, message), len(model.requests)
        memory.flush()
        assert (len(model.requests) - before, model.requests[before]["response_format"]["type"]) == (
            calls,
            "json_schema",
        )
    endpoint, memory = connect(DeepSeek, {"structured_output": "json_schema"})
    assert ("unavailable" in memory.flush()["receipts"][0]["error"], len(endpoint.requests)) == (True, 1)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_prompt_that_overflows_the_context_is_split(connect, provider):
    endpoint, memory = connect(provider)
    endpoint.fits = 1
    assert extract(memory, "I row", "I keep bees")["ok"]
    assert (contents(memory), len(endpoint.requests)) == (["User keeps bees"], 3)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_reply_that_was_cut_off_is_not_applied(connect, provider):
    endpoint, memory = connect(provider)
    endpoint.finish_reason = "length"
    assert ("truncated" in extract(memory)["receipts"][0]["error"], contents(memory)) == (True, [])


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_call_that_times_out_is_kept_and_names_the_setting(connect, provider):
    endpoint, memory = connect(provider, {"timeout_seconds": 0.5})
    endpoint.gate.clear()
    result = extract(memory)
    assert (result["pending"], "timeout_seconds" in result["receipts"][0]["error"]) == (1, True)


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
    assert (len(endpoint.requests), [cause in receipt["error"] for receipt in result["receipts"]]) == (1, [True] * 3)
    assert cause in memory.status()["problems"][0]
    store = FileStore(BackendSettings(storage_path=root))
    assert max(entry.retry_at or 0 for name in "abc" for entry in store.inbox(name)) > time.time() + 1_800
    endpoint.fault = None
    assert memory.flush()["ok"]


@pytest.mark.parametrize("provider", [OpenAI, Anthropic, DeepSeek, LlamaCpp])
def test_no_call_is_made_before_retry_after_has_passed(connect, provider):
    endpoint, memory = connect(provider)
    endpoint.fault, endpoint.reply_headers = "rate", {"Retry-After": "600"}
    assert not extract(memory)["ok"]
    endpoint.fault = None
    result = extract(memory, user_id="other")
    assert (result["pending"], len(endpoint.requests)) == (2, 1)
    assert "pause of 600 seconds" in result["receipts"][0]["error"]


@pytest.mark.parametrize("flushing", [True, False])
@pytest.mark.parametrize("header", ["seconds", "milliseconds", "date"])
@pytest.mark.slow
def test_work_goes_on_once_retry_after_has_passed(opened, model, header, flushing):
    def limited(request):
        calls.append(time.time())
        until.append(int(time.time()) + 2 if header == "date" else time.time() + 1)
        values = {"seconds": "1", "milliseconds": "1000", "date": formatdate(until[0], usegmt=True)}
        model.reply_headers = {"retry-after-ms" if header == "milliseconds" else "Retry-After": values[header]}
        return (429, "Slow down") if len(calls) == 1 else BEES

    model.reply, calls, until = limited, [], []
    memory = opened(model=model.settings)
    extract(memory)
    assert memory.flush()["ok"] if flushing else eventually(lambda: contents(memory))
    assert (len(calls), calls[1] >= until[0]) == (2, True)
