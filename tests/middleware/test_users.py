"""Whose memory a run reaches."""

import json
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.runtime import Runtime, ServerInfo
from langgraph_sdk.auth.types import StudioUser

from qcdoc_mem import QcdocMemError
from qcdoc_mem.middleware import MemoryMiddleware, capture_node, memory_retriever, memory_tools, recall_node
from tests.support.agents import config
from tests.support.common import contents

pytestmark = pytest.mark.both_stores
SOURCES = ["argument", "server", "context", "configurable"]


@dataclass
class Context:
    user_id: str | None = None


def server_runtime_for(identity):
    """Return the config entry that LangGraph's server passes for an authenticated user."""
    return {"__pregel_runtime": Runtime(server_info=ServerInfo("a", "g", SimpleNamespace(identity=identity)))}


def users_with_receipts(memory):
    return {receipt["user_id"] for receipt in memory.flush()["receipts"]}


@pytest.mark.parametrize("first", range(5))
def test_the_user_is_the_first_that_is_named(build, llm, memory, model, opened, say, first):
    named = {source: source for source in SOURCES[first:]}
    expected = [*SOURCES, "default"][first]
    for name in [*SOURCES, "default"]:
        memory.remember(f"User is called {name}", user_id=name)
    chosen = opened(default_user_id="default", model=model.settings)
    agent = build(MemoryMiddleware(chosen, user_id=named.get("argument")), context_schema=Context)
    say(
        agent,
        "I row",
        Context(named.get("context")),
        user_id=named.get("configurable"),
        **server_runtime_for(named.get("server", "")),
    )
    assert users_with_receipts(memory) == {expected}
    assert llm.system().count("called") == 1
    assert f"called {expected}" in llm.system()


def test_the_user_may_come_from_a_function_a_mapping_or_a_number(build, memory):
    agent = build(MemoryMiddleware(memory, user_id=lambda runtime: runtime.context.get("tenant")))
    for context in ({"tenant": "acme:ada"}, {"user_id": 0}):
        agent.invoke({"messages": "I row"}, config(), context=context)
    assert users_with_receipts(memory) == {"acme:ada", "0"}


@pytest.mark.parametrize(
    ("options", "user_id", "cause"),
    [
        ({}, " ", "user_id must not be blank"),
        ({"user_id": lambda runtime: runtime.context.name}, "ada", "AttributeError"),
    ],
)
def test_an_unusable_user_never_falls_through_to_another(build, llm, memory, caplog, options, user_id, cause):
    for name in ("default", "ada"):
        memory.remember("User keeps bees", user_id=name)
    build(MemoryMiddleware(memory, **options)).invoke({"messages": "I row"}, config(user_id))
    assert llm.blocks() == []
    assert users_with_receipts(memory) == set()
    assert cause in caplog.text


def test_a_run_with_no_user_neither_reads_nor_writes_and_logs_how_to_name_one(build, llm, memory, say, caplog):
    memory.remember("User keeps bees")
    agent = build()
    for _ in range(2):
        say(agent, "I row", user_id=None)
    assert llm.blocks() == []
    assert memory.status()["pending"] == 0
    (message,) = caplog.messages
    assert '{"configurable": {"user_id": ...}}' in message


def test_with_no_user_the_nodes_tools_and_retriever_neither_read_nor_write(memory, caplog):
    memory.remember("User keeps bees")
    capture_node(memory)({"messages": "I row"})
    assert recall_node(memory)({"messages": "bees"})["memory"] == ""
    assert memory_retriever(memory).invoke("bees") == []
    search, remember, *_ = memory_tools(memory)
    assert "no user_id" in json.loads(search.invoke({"query": "bees"}))["error"]
    assert "no user_id" in json.loads(remember.invoke({"content": "User rows"}))["error"]
    assert contents(memory) == ["User keeps bees"]
    assert memory.status()["pending"] == 0
    assert caplog.text.count("default_user_id") == 4


@pytest.mark.parametrize("name", ["me", "default"])
def test_a_default_user_that_was_chosen_gets_the_runs_with_no_user(build, llm, opened, caplog, name):
    memory = opened(default_user_id=name)
    memory.remember("User keeps bees")
    build(MemoryMiddleware(memory)).invoke({"messages": "I row"}, config(None))
    assert "bees" in llm.system()
    assert users_with_receipts(memory) == {name}
    assert caplog.text == ""


class ProxyUser:
    """A wrapper that, like the server's, forwards attributes to the user inside it."""

    def __init__(self, user):
        self._user = user

    def __getattr__(self, name):
        return getattr(self._user, name)


@pytest.mark.files_only
@pytest.mark.parametrize(
    "owner",
    [
        StudioUser("owner"),
        ProxyUser(StudioUser("owner")),
        ProxyUser(SimpleNamespace(identity="owner", kind="StudioUser")),
    ],
    ids=["bare", "wrapped", "rebuilt by a worker"],
)
@pytest.mark.parametrize(("variant", "expected"), [("cloud", {"ada"}), ("local_dev", {"ada", "owner"})])
def test_a_studio_user_counts_only_under_langgraph_dev_when_nobody_is_named(
    build, memory, monkeypatch, owner, variant, expected
):
    monkeypatch.setenv("LANGSMITH_LANGGRAPH_API_VARIANT", variant)
    agent = build()
    for name in ("ada", None, "owner"):  # The server fills in its own user for a run that names nobody.
        agent.invoke({"messages": "I row"}, config(name, f"thread of {name}", langgraph_auth_user=owner))
    assert users_with_receipts(memory) == expected


def test_the_blank_user_that_a_server_without_authentication_fills_in_is_nobody(build, opened):
    memory = opened(default_user_id="me")
    build(MemoryMiddleware(memory)).invoke({"messages": "I row"}, config("", graph_id="g"))
    assert users_with_receipts(memory) == {"me"}


def test_in_strict_mode_a_run_with_no_user_neither_reads_nor_writes(build, llm, memory, opened, say, caplog):
    memory.remember("User keeps bees")
    say(build(MemoryMiddleware(opened(strict_user_scope=True))), "I row", user_id=None)
    assert llm.blocks() == []
    assert memory.status()["pending"] == 0
    assert "strict_user_scope is on and this run has no user_id" in caplog.text


def test_in_a_shared_thread_each_user_learns_only_their_own_words(build, opened):
    memory = opened()
    saver = InMemorySaver()
    for name, text in [("ada", "I keep bees"), ("bo", "I live in Oslo"), ("ada", "I row on Sundays")]:
        build(MemoryMiddleware(memory), checkpointer=saver).invoke({"messages": text}, config(name))
    memory.flush()
    assert contents(memory, user_id="ada") == ["I keep bees", "I row on Sundays"]
    assert contents(memory, user_id="bo") == ["I live in Oslo"]


def test_a_run_that_is_replayed_without_its_user_is_not_captured_for_anyone_else(build, memory):
    agent = build()
    agent.invoke({"messages": "I keep bees"}, config())
    agent.invoke(None, next(state for state in agent.get_state_history(config()) if state.next == ("model",)).config)
    assert users_with_receipts(memory) == {"ada"}


def test_with_no_argument_it_opens_the_configured_memory(opened, root, monkeypatch):
    opened().remember("User keeps bees")
    monkeypatch.setenv("QCDOC_MEM_DATA_DIR", str(root))
    with MemoryMiddleware().memory as memory:
        assert "bees" in memory.context()["context"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"memory": "folder"}, "open_memory"),
        ({"max_tokens": -1}, "max_tokens"),
        ({"agent_name": "a b"}, "agent_name"),
        ({"user_id": ""}, "blank"),
    ],
)
def test_a_wrong_argument_is_refused_at_once(memory, options, cause):
    with pytest.raises(QcdocMemError, match=cause):
        MemoryMiddleware(**{"memory": memory, **options})


class MinimalManager:
    added = ()

    @classmethod
    def from_config(cls, backend_config, hooks):
        return cls()

    def get_context(self, user_id, *, agent_name=None, thread_id=None):
        return f"{user_id} in {thread_id} </memory>\n" + "more\n" * 99

    def add(self, thread_id, messages, *, user_id=None, agent_name=None, trace_id=None):
        MinimalManager.added += tuple((user_id, trace_id, message["content"]) for message in messages)


def test_a_manager_with_only_the_three_required_methods_works(build, llm, opened, monkeypatch):
    monkeypatch.setattr(MinimalManager, "added", ())
    agent = build(MemoryMiddleware(opened(manager_class=f"{__name__}.MinimalManager"), max_tokens=50))
    for text in ("I row", "I ski"):
        agent.invoke({"messages": text}, config(trace_id="r1"))
    assert MinimalManager.added == tuple(("ada", "r1", text) for text in ("I row", "Hello", "I ski", "Hello"))
    (block,) = llm.blocks()
    assert "ada in t" in block
    assert "no permission" in block
    assert 0 < block.count("more") < 20
