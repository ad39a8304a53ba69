"""The extraction workflow: its steps, what its state carries, and what a tracer sees of it."""

import copy

import pytest
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, StateGraph
from langsmith.client import _dumps_json

from qcdoc_mem.contract import HostHooks, extraction_graph
from tests.support.common import add, user


@pytest.fixture
def tracer():
    return RunCollectorCallbackHandler()


def step_names(tracer):
    (run,) = tracer.traced_runs
    return [step.name for step in run.child_runs]


def extract(memory, text):
    memory.remember_conversation([user(text)])
    (receipt,) = memory.flush()["receipts"]
    return receipt


def test_every_way_to_a_commit_goes_through_check_proposal_and_nothing_is_checkpointed():
    graph = extraction_graph()
    edges = graph.get_graph().edges
    assert {edge.source for edge in edges if edge.target in ("decide_and_commit", "decide_only")} == {"check_proposal"}
    assert {edge.source for edge in edges if edge.target == "keep_for_retry"} == {"call_model", "parse"}
    assert graph.checkpointer is False


@pytest.mark.parametrize(
    ("extractor", "text", "steps"),
    [
        ("model", "I keep bees", ["select_facts", "call_model", "parse"]),
        ("rules", "I keep bees", ["apply_rules"]),
        ("model", "ok, thanks", []),
    ],
)
def test_the_steps_that_a_batch_takes(opened, model, tracer, extractor, text, steps):
    model.reply = {"add": [add("User keeps bees", "I keep bees")]}
    extract(opened(model=model.settings, extractor=extractor, hooks=HostHooks(callbacks=[tracer])), text)
    assert step_names(tracer) == ["filter_batch", *steps, "check_proposal", "decide_and_commit"]


def test_a_trace_shows_the_batch_and_not_the_rest_of_memory(opened, tracer):
    memory = opened(hooks=HostHooks(callbacks=[tracer]))
    memory.remember("Collects antique barometers")
    assert extract(memory, "I keep bees")["status"] == "stored"
    (run,) = tracer.traced_runs
    states = [run.outputs]
    for step in run.child_runs:
        states += [step.inputs, step.outputs]
    uploaded = _dumps_json(copy.deepcopy(states)).decode()
    assert "bees" in uploaded
    assert "barometers" not in uploaded


def test_a_host_graph_that_streams_our_steps_can_serialize_them(memory):
    def propose(state):
        return memory.propose([user("I keep bees")], {"add": [add("User keeps bees", "I keep bees")]})

    memory.remember("Collects antique barometers")
    host = StateGraph(dict).add_node(propose).add_edge(START, "propose").compile()
    updates = [update for _, update in host.stream({}, subgraphs=True, stream_mode="updates")]
    assert any("check_proposal" in update for update in updates)
    _, serialized = JsonPlusSerializer().dumps_typed(updates)
    assert b"barometers" not in serialized


def test_a_crash_after_the_model_call_keeps_the_batch_and_reports_what_the_call_cost(opened, model, monkeypatch):
    def crash(*arguments):
        raise RuntimeError("a fault in a gate")

    model.reply = {"add": [add("User keeps bees", "I keep bees")]}
    memory = opened(model=model.settings)
    with monkeypatch.context() as patch:
        patch.setattr("qcdoc_mem.gates.decide.decide", crash)
        receipt = extract(memory, "I keep bees")
    assert receipt["error"] == "extraction crashed: RuntimeError: a fault in a gate"
    assert receipt["usage"]["total_tokens"] == 110
    assert memory.flush()["receipts"][-1]["status"] == "stored"
