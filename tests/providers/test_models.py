"""Configuring a model, choosing the extractor, and what a call sends and reveals."""

import json

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from qcdoc_mem.contract import HostHooks
from tests.support.common import add, contents, user

# The providers' own HTTP clients are cached for the life of the process, and are not ours to close.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")

BEES = {"add": [add("User keeps bees", "I keep bees")]}
FINAL = json.dumps(BEES)
EARLY_ATTEMPT = json.dumps({"add": [add("An early attempt", "I keep bees")]})


def extract(memory):
    memory.remember_conversation([user("I keep bees")])
    return memory.flush()["receipts"][-1]


@pytest.mark.parametrize(
    ("method", "response_format", "schema_in_prompt"),
    [
        ("auto", "json_schema", False),
        ("json_mode", "json_object", True),
        ("function_calling", None, False),
        ("none", None, True),
    ],
)
def test_each_way_of_asking_for_structure_carries_the_schema(opened, model, method, response_format, schema_in_prompt):
    model.reply = BEES
    assert extract(opened(model=model.settings | {"structured_output": method, "max_tokens": 99}))["status"] == "stored"
    (request,) = model.requests
    assert request.get("response_format", {}).get("type") == response_format
    assert ('"additionalProperties"' in request["messages"][0]["content"]) == schema_in_prompt
    assert "additionalProperties" in json.dumps(request)
    assert request["max_tokens"] == 99


def test_the_key_is_sent_but_never_shown(opened, model, monkeypatch):
    monkeypatch.setenv("QCDOC_MEM_LLM_API_KEY", "letmein")
    model.status = 401
    model.error = "letmein is wrong"
    memory = opened(model=model.settings)
    assert "letmein" not in str(extract(memory)) + str(memory.status())
    assert model.headers[0]["Authorization"] == "Bearer letmein"


def test_a_model_object_may_answer_in_content_blocks_and_is_traced(opened):
    class Tracer(BaseCallbackHandler):
        def on_chat_model_start(self, serialized, messages, **details):
            nodes.append(details["metadata"]["langgraph_node"])

    nodes = []
    reply = AIMessage([{"type": "reasoning", "reasoning": EARLY_ATTEMPT}, {"type": "text", "text": FINAL}])
    memory = opened(hooks=HostHooks(model=GenericFakeChatModel(messages=iter([reply])), callbacks=[Tracer()]))
    assert extract(memory)["extractor"] == "model"
    assert contents(memory) == ["User keeps bees"]
    assert nodes == ["call_model"]


def test_a_hosts_tracing_variables_upload_nothing(opened, model, monkeypatch):
    from langchain_core.tracers.context import _tracing_v2_is_enabled
    from langsmith.utils import get_env_var

    def answers():
        tracing.append(_tracing_v2_is_enabled())
        yield FINAL

    tracing = []
    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    monkeypatch.setenv("LANGSMITH_ENDPOINT", model.address)
    get_env_var.cache_clear()
    try:
        assert _tracing_v2_is_enabled()
        extract(opened(model=GenericFakeChatModel(messages=answers())))
    finally:
        get_env_var.cache_clear()
    assert tracing == [False]
    assert model.requests == []


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model": {"provider": "nonesuch", "model": "m"}}, "nonesuch"),
        ({"model": {"provider": "openai", "model": "m"}}, "QCDOC_MEM_LLM_API_KEY"),
        ({"model": {"provider": "openai"}}, "no name"),
        ({"model": {"model": "m", "base_url": "localhost/v1"}}, "http://"),
        ({"extractor": "model"}, "none is named"),
    ],
)
def test_a_misconfigured_model_fails_clearly_and_never_falls_back(opened, settings, cause):
    memory = opened(**settings)
    memory.remember("User plays the oboe")
    receipt = extract(memory)
    assert receipt["status"] == "failed"
    assert receipt["extractor"] == "model"
    assert cause in receipt["error"]
    assert cause in memory.status()["problems"][0]
    assert contents(memory) == ["User plays the oboe"]


def test_with_no_model_the_rules_extract_and_say_so(opened):
    memory = opened()
    assert extract(memory)["extractor"] == "rules"
    assert contents(memory) == ["I keep bees"]
    status = memory.status()
    assert status["extractor"] == "rules"
    assert status["llm_configured"] is False
    assert "ingest --again" in status["advice"]


def test_the_extractor_can_be_chosen(opened, model):
    assert extract(opened(model=model.settings, extractor="rules"))["extractor"] == "rules"
    assert opened(extractor="none").remember_conversation([user("I row")]) == {"queued": 0, "extractor": "none"}
    assert model.requests == []


def test_the_hosts_model_is_not_used_when_one_is_configured(opened, model):
    model.reply = BEES
    memory = opened(model=model.settings, hooks=HostHooks(model=GenericFakeChatModel(messages=iter(["{}"]))))
    extract(memory)
    assert len(model.requests) == 1
    assert contents(memory) == ["User keeps bees"]
