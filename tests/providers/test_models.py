"""Naming a model, talking to it, and reading its reply."""

import json

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from qcdoc_mem.contract import HostHooks, extraction_graph
from qcdoc_mem.extraction.reply import UnusableReplyError, parse_reply
from tests.support.common import add, contents, user

# The providers' own HTTP clients are cached for the life of the process, and are not ours to close.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")

BEES = {"add": [add("User keeps bees", "I keep bees")]}
FINAL = json.dumps(BEES)
DRAFT = json.dumps({"add": [add("Draft", "I keep bees")]})


def extract(memory):
    memory.remember_conversation([user("I keep bees")])
    return memory.flush()["receipts"][-1]


@pytest.mark.parametrize(
    "reply",
    [
        f"<think>Perhaps {DRAFT}</think>Result {{final}}:\n```json\n{FINAL}\n```\nDone {{ok}}",
        f'An unfinished thought {{"add": [ </think>{FINAL}',
        f"{DRAFT}</think>{FINAL}",
        f"{DRAFT} or rather {FINAL} <think>{DRAFT}</think>",
        f'{FINAL} and {{"note": "}}"}}',
        FINAL.replace("}]}", "},],}"),
        FINAL.replace('"scope"', '"avoid": "C:\\dir \\\' ,] </think> {", "scope"'),
        json.dumps({"proposal": {"Add": BEES["add"][0], "remove": None}}),
    ],
)
def test_the_answer_is_the_last_complete_proposal_outside_reasoning(reply):
    assert [item.content for item in parse_reply(reply).add] == ["User keeps bees"]


@pytest.mark.parametrize(
    "reply", ["", "Nothing here.", f"<think>{DRAFT}</think>", f'{DRAFT} {{"add": [oops]}}', '{"facts": [1]}']
)
def test_a_reply_without_a_final_proposal_is_unusable(reply):
    with pytest.raises(UnusableReplyError):
        parse_reply(reply)


def test_no_beginning_of_a_reply_is_repaired_into_a_proposal():
    reply = f"<think>{DRAFT}</think>{json.dumps({'remove': [{'id': 'fact_123'}], **BEES})}"
    for length in range(len(reply)):
        with pytest.raises(UnusableReplyError):
            parse_reply(reply[:length])


def test_an_empty_object_is_an_empty_proposal():
    assert parse_reply("```json\n{}\n```") == parse_reply('{"add": []}')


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
    assert ("additionalProperties" in json.dumps(request), request["max_tokens"]) == (True, 99)


def test_the_key_is_sent_but_never_shown(opened, model, monkeypatch):
    monkeypatch.setenv("QCDOC_MEM_LLM_API_KEY", "letmein")
    model.status, model.error = 401, "letmein is wrong"
    memory = opened(model=model.settings)
    assert "letmein" not in str(extract(memory)) + str(memory.status())
    assert model.headers[0]["Authorization"] == "Bearer letmein"


def test_a_model_object_may_answer_in_content_blocks_and_is_traced(opened):
    class Tracer(BaseCallbackHandler):
        def on_chat_model_start(self, serialized, messages, **details):
            nodes.append(details["metadata"]["langgraph_node"])

    nodes = []
    reply = AIMessage([{"type": "reasoning", "reasoning": DRAFT}, {"type": "text", "text": FINAL}])
    memory = opened(hooks=HostHooks(model=GenericFakeChatModel(messages=iter([reply])), callbacks=[Tracer()]))
    assert (extract(memory)["extractor"], contents(memory), nodes) == ("model", ["User keeps bees"], ["ask_model"])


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
    assert (tracing, model.requests) == ([False], [])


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
    assert (receipt["status"], receipt["extractor"]) == ("failed", "model")
    assert cause in receipt["error"]
    assert cause in memory.status()["problems"][0]
    assert contents(memory) == ["User plays the oboe"]


def test_with_no_model_the_rules_extract_and_say_so(opened):
    memory = opened()
    assert (extract(memory)["extractor"], contents(memory)) == ("rules", ["I keep bees"])
    status = memory.status()
    assert (status["extractor"], status["llm_configured"]) == ("rules", False)
    assert "ingest --again" in status["advice"]


def test_the_extractor_can_be_chosen(opened, model):
    assert extract(opened(model=model.settings, extractor="rules"))["extractor"] == "rules"
    assert opened(extractor="none").remember_conversation([user("I row")]) == {"queued": 0, "extractor": "none"}
    assert model.requests == []


def test_the_workflow_is_a_graph_with_branches_and_no_checkpointer():
    graph = extraction_graph()
    edges = {(edge.source, edge.target) for edge in graph.get_graph().edges}
    assert {target for source, target in edges if source == "screen"} == {
        "select_facts",
        "apply_rules",
        "decide_and_commit",
        "decide_only",
    }
    assert {("parse", "keep_for_retry"), ("parse", "decide_and_commit")} <= edges
    assert graph.checkpointer is False


def test_the_hosts_model_is_not_used_when_one_is_configured(opened, model):
    model.reply = BEES
    memory = opened(model=model.settings, hooks=HostHooks(model=GenericFakeChatModel(messages=iter(["{}"]))))
    extract(memory)
    assert (len(model.requests), contents(memory)) == (1, ["User keeps bees"])
