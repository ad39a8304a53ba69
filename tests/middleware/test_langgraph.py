"""Tool mode, nodes for a hand-built graph, the retriever, and tracing the extraction."""

import asyncio
import json
from unittest.mock import MagicMock

import pytest
from langchain_core.messages import SystemMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tracers import LangChainTracer
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from pydantic import BaseModel

from qcdoc_mem import QcdocMemError
from qcdoc_mem.contract import HostHooks
from qcdoc_mem.middleware import (
    MemoryMiddleware,
    MemoryState,
    capture_node,
    memory_retriever,
    memory_tools,
    recall_node,
)
from tests.support.agents import calling, config
from tests.support.common import add, contents, summary, user

pytestmark = pytest.mark.both_stores


def last_tool_result(llm, index=-1):
    return json.loads(llm.requests[index][-1].content)


def test_in_tool_mode_only_summaries_are_injected_and_the_agent_gets_tools(build, llm, learn, opened, say):
    learn("I keep bees and I row", add=[add("User rows", "I row")], summaries=[summary("Keeps bees.", "I keep bees")])
    llm.script = [calling("memory_search", query="rowing")]
    say(build(MemoryMiddleware(opened(mode="tool")), tools=[]), "Do I row?", user_id="default")
    assert "Keeps bees." in llm.system()
    assert "rows" not in str(llm.blocks())
    assert [hit["content"] for hit in last_tool_result(llm)["results"]] == ["User rows"]
    assert {tool.name: list(tool.args) for tool in llm.tools} == {
        "memory_search": ["query", "limit", "subject", "include_past", "as_of"],
        "memory_remember": ["content", "category", "subject", "valid_from", "valid_until"],
        "memory_update_fact": ["fact_id", "content", "category", "subject", "valid_from", "valid_until"],
        "memory_delete_fact": ["fact_id"],
    }
    for tool in llm.tools:
        assert all(argument["description"] for argument in tool.args.values())


def test_the_tools_reach_the_runs_user_whoever_the_model_names(build, llm, memory, say):
    bos_fact_id = memory.remember("User rows", user_id="bo")["id"]
    adas_fact_id = memory.remember("User rows", user_id="ada")["id"]
    old_fact_id = memory.remember("User skis", user_id="ada")["id"]
    llm.script = [
        calling("memory_remember", content="User keeps bees", user_id="bo"),
        calling("memory_update_fact", fact_id=adas_fact_id, content="User sculls"),
        calling("memory_delete_fact", fact_id=old_fact_id),
        calling("memory_delete_fact", fact_id=bos_fact_id, user_id="bo"),
    ]
    agent = build(MemoryMiddleware(memory, recall=False, capture=False), tools=memory_tools(memory))
    say(agent, "Tidy up", {"user_id": "ada"}, user_id=None)
    assert contents(memory, user_id="ada") == ["User keeps bees", "User sculls"]
    assert contents(memory, user_id="bo") == ["User rows"]
    assert llm.requests[-1][-1].status == "error"
    assert last_tool_result(llm)["kind"] == "invalid_request"


@pytest.mark.parametrize(
    ("arguments", "user_id", "cause"),
    [
        ({"content": "My password is hunter2-Xy9!"}, "ada", "contains a secret"),
        ({"content": "Rows", "category": "sport"}, "ada", "unknown category"),
        ({}, "ada", "content: Field required"),
        ({"content": "Rows"}, None, "strict_user_scope"),
    ],
)
def test_a_tool_on_its_own_answers_bad_input_with_the_cause(opened, arguments, user_id, cause):
    remember = memory_tools(opened(strict_user_scope=True))[1]
    assert cause in json.loads(remember.invoke(arguments, config(user_id)))["error"]
    assert json.loads(remember.invoke({"content": "Rows"}, config()))["created"]


def test_a_hand_built_graph_recalls_and_learns_and_checkpoints_no_memory(llm, opened, say):
    def answer(state):
        return {"messages": [llm.invoke([SystemMessage(state["memory"]), *state["messages"]])]}

    memory = opened()
    saver = InMemorySaver()
    memory.remember("User is allergic to walnuts", user_id="ada")
    builder = StateGraph(MemoryState).add_sequence([recall_node(memory), answer, capture_node(memory)])
    graph = builder.add_edge(START, "recall").compile(checkpointer=saver)
    say(graph, "I keep bees")
    memory.flush()
    say(graph, "Hi", thread_id="another")
    say(graph, "Hi", thread_id="a third", user_id="bo")
    assert [("walnuts" in llm.system(call), "bees" in llm.system(call)) for call in range(3)] == [
        (True, False),
        (True, True),
        (False, False),
    ]
    assert "walnuts" not in str((saver.storage, saver.writes, saver.blobs))


def test_the_nodes_read_any_state_that_has_messages(opened):
    class State(BaseModel):
        messages: list[dict]
        memory: str = ""

    memory = opened()
    builder = StateGraph(State).add_sequence(
        [capture_node(memory), ("flush", lambda _: memory.flush() and None), recall_node(memory)]
    )
    state = builder.add_edge(START, "capture").compile().invoke({"messages": [user("I keep bees")]}, config())
    assert "- I keep bees" in state["memory"]


@pytest.mark.parametrize(
    ("messages", "queued"),
    [
        (None, 0),
        ("I keep bees", 1),
        ([{"role": "critic", "content": "x"}, {"role": "tool", "content": "x"}, user("I row")], 1),
    ],
)
def test_the_nodes_skip_whatever_is_not_a_message(memory, messages, queued):
    capture_node(memory, user_id="ada")({"messages": messages})
    recalled = recall_node(memory, user_id="ada")({"messages": messages})
    assert memory.status()["pending"] == queued
    assert recalled["memory"] == ""


def test_two_middleware_whose_tools_would_clash_are_refused(build, opened):
    with pytest.raises(AssertionError, match="duplicate"):
        build(*(MemoryMiddleware(opened(mode="tool"), agent_name=name) for name in ("farm", "coach")))


def test_the_retriever_finds_one_users_facts(opened):
    memory = opened(strict_user_scope=True)
    fact_id = memory.remember("User keeps bees", user_id="ada")["id"]
    memory.remember("User fears bees", user_id="bo")
    retriever = memory_retriever(memory)
    for documents in (
        retriever.invoke("bees", config()),
        asyncio.run(retriever.ainvoke("bees", config())),
        retriever.batch(["bees"], config())[0],
        (RunnableLambda(str.lower) | retriever).invoke("BEES " * 9_000, config()),
        memory_retriever(memory, user_id="ada").invoke("bees", config("bo")),
    ):
        (document,) = documents
        assert document.id == fact_id
        assert document.page_content == "User keeps bees"
        assert document.metadata["category"] == "context"
    assert retriever.invoke(" ", config()) == []
    with pytest.raises(QcdocMemError, match="no user_id"):
        retriever.invoke("bees")


def test_tracers_get_the_trace_id_the_tokens_and_the_gate_counts(build, opened, model):
    collector = RunCollectorCallbackHandler()
    client = MagicMock()
    memory = opened(model=model.settings, hooks=HostHooks(callbacks=[collector, LangChainTracer(client=client)]))
    model.reply = {"add": [add("User keeps bees", "I keep bees"), add("User owns a yacht", "my yacht")]}
    build(MemoryMiddleware(memory)).invoke({"messages": "I keep bees"}, config() | {"metadata": {"trace_id": "r1"}})
    memory.flush()
    (run,) = collector.traced_runs
    assert run.metadata["trace_id"] == "r1"
    assert run.outputs["receipt"]["usage"]["total_tokens"] == 110
    assert run.outputs["gates"] == {"applied": {"add": 1}, "rejected": {"quote_not_found": 1}}
    assert "llm" in [call.kwargs["run_type"] for call in client.create_run.call_args_list]


def test_with_no_trace_id_given_the_extraction_points_into_the_agents_trace(build, opened):
    agent_tracer = RunCollectorCallbackHandler()
    extraction_tracer = RunCollectorCallbackHandler()
    memory = opened(hooks=HostHooks(callbacks=[extraction_tracer]))
    build(MemoryMiddleware(memory)).invoke({"messages": "I keep bees"}, config() | {"callbacks": [agent_tracer]})
    memory.flush()
    agent_run_ids = [str(run.id) for run in agent_tracer.traced_runs[0].child_runs]
    assert extraction_tracer.traced_runs[0].metadata["trace_id"] in agent_run_ids
