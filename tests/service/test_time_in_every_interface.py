"""Dates, subjects, past facts, disputes and answers, through MCP, the commands, an agent's tools and the retriever."""

import asyncio
import json

import pytest
from mcp import Client

from qcdoc_mem.contract import MemoryManager
from qcdoc_mem.mcp.server import build_server
from qcdoc_mem.middleware import memory_retriever, memory_tools
from qcdoc_mem.service import manager_and_defaults
from tests.support.common import add, assistant, call_memory_tool, remove, user

_NEW_KEYS = ("subject", "valid_from", "valid_until", "current", "disputed_by")


@pytest.fixture
def memory(opened):
    """A memory with a past fact, a plan, another person's fact, a disputed fact and an answer."""
    memory = opened(default_user_id="default")
    memory.remember("Lives in Porto", valid_from="2015", valid_until="2020-06", at="2016-01-01")
    memory.remember("Flies to Lima", category="event", valid_from="2999-03")
    memory.remember("Has dementia", subject="mum")
    fact_id = memory.remember("Is vegetarian and allergic to peanuts", at="2021-01-01")["id"]
    words = "I'm not vegetarian anymore"
    reply = "I recommend the Osprey Talon backpack."
    answer = add("Recommended the Osprey Talon backpack", reply, category="answer")
    memory.propose([user(words), assistant(reply)], {"remove": [remove(fact_id, words)], "add": [answer]})
    return memory


def use_mcp(memory, *calls):
    """Make calls, each a tool's name and its arguments, through one client. Return their results."""

    async def use():
        async with Client(build_server(*manager_and_defaults(memory))) as client:
            return [await call_memory_tool(client, name, **arguments) for name, arguments in calls]

    return asyncio.run(use())


def test_the_mcp_tools_take_the_arguments_and_return_what_the_sdk_does(memory):
    reads = [
        ("context", {"query": "Porto, peanuts and the backpack"}),
        ("context", {"as_of": "2018"}),
        ("search", {"query": "Porto", "include_past": True}),
        ("search", {"query": "Porto", "as_of": "2018"}),
        ("search", {"query": "backpack peanuts", "kinds": ["answer"]}),
        ("search", {"query": "dementia peanuts", "subject": "Mum"}),
        ("get", {"include_past": True}),
        ("get", {"subject": "mum"}),
    ]
    for (name, arguments), result in zip(reads, use_mcp(memory, *reads), strict=True):
        assert result == getattr(memory, name)(**arguments)
        assert result.get("context") or result.get("results") or result["facts"]

    details = {"subject": "Ana", "valid_from": "2019", "valid_until": "2020"}
    (saved,) = use_mcp(memory, ("remember", {"content": "Rows", **details}))
    edited, error = use_mcp(
        memory,
        ("update_fact", {"fact_id": saved["id"], "valid_until": "", "subject": None}),
        ("update_fact", {"fact_id": saved["id"], "valid_until": "2018"}),
    )
    assert [edited[key] for key in _NEW_KEYS] == ["Ana", "2019", None, True, None]
    assert (error["kind"], "valid_until" in error["error"]) == ("invalid_request", True)


@pytest.mark.parametrize("is_on", [True, False])
def test_the_mcp_prompt_offers_events_and_answers_only_if_they_are_kept(opened, is_on):
    server = build_server(*manager_and_defaults(opened(remember_events=is_on, remember_answers=is_on)))
    (message,) = asyncio.run(server.get_prompt("memory_extract")).messages
    schema = json.loads(message.content.text.splitlines()[-1])
    categories = schema["properties"]["add"]["items"]["properties"]["category"]["enum"]
    assert ("event" in categories, "answer" in categories) == (is_on, is_on)


def test_the_commands_show_each_kind_for_what_it_is(memory, run):
    facts, answers = run("show", "--include-past").split("The assistant said\n")
    assert "Lives in Porto (no longer true, 2015 to 2020-06)" in facts
    assert "Flies to Lima (planned, 2999-03)" in facts
    assert "about mum" in facts
    assert '''the user said "I'm not vegetarian anymore"''' in facts
    assert ("Osprey" in facts, "Osprey" in answers) == (False, True)
    assert "Porto" not in run("show")
    assert run("show", "--subject", "Bo") == "0 facts\n"
    assert run("search", "backpack", "--kind", "answer").startswith("The assistant said: Recommended")
    assert "Porto" in run("search", "Porto", "--as-of", "2018")
    assert run("context", "--as-of", "2018") == memory.context(as_of="2018")["context"] + "\n"

    saved = run("remember", "Rows", "--subject", "Ana", "--valid-from", "2019", "--valid-until", "2020", "--user=bo")
    assert "--include-past lists 1 past fact" in run("show", "--user=bo")
    fact_id = saved.split()[-1].rstrip(".")
    assert run("edit", fact_id, "--valid-until", "", "--user=bo").startswith("Rows (from 2019)\n")


def test_a_hook_injects_the_context_unchanged(memory, run, tmp_path):
    event = {"hook_event_name": "SessionStart", "cwd": str(tmp_path)}
    output = run("hook", stdin=json.dumps(event), in_process=False)
    assert memory.context()["context"] in json.loads(output)["hookSpecificOutput"]["additionalContext"]


def test_an_agents_tools_and_the_retriever_never_give_a_bare_text_that_would_mislead(memory):
    search, remember, update, _ = memory_tools(memory)
    saved = json.loads(remember.invoke({"content": "Rows", "subject": "Ana", "valid_from": "2019"}))
    ended = json.loads(update.invoke({"fact_id": saved["id"], "valid_until": "2020"}))
    assert [ended.get(key) for key in _NEW_KEYS] == ["Ana", "2019", "2020", False, None]
    (hit,) = json.loads(search.invoke({"query": "Rows Porto", "include_past": True, "subject": "ana"}))["results"]
    assert hit["current"] is False
    (hit,) = json.loads(search.invoke({"query": "peanuts"}))["results"]
    assert hit["disputed_by"]["quote"] == "I'm not vegetarian anymore"

    def retrieve(query, **options):
        return [document.page_content for document in memory_retriever(memory, **options).invoke(query)]

    assert retrieve("Porto") == []
    assert retrieve("Porto", include_past=True) == ["Lives in Porto (no longer true, 2015 to 2020-06)"]
    assert retrieve("dementia peanuts", subject="mum") == ["Has dementia (about mum)"]
    assert retrieve("backpack") == ["The assistant said: Recommended the Osprey Talon backpack"]
    assert retrieve("backpack", kinds=["fact"]) == []
    assert "I'm not vegetarian anymore" in retrieve("peanuts")[0]


class OneFactManager(MemoryManager):
    """Overrides the contract's methods with their own signatures, and returns a fact with only the required keys."""

    @classmethod
    def from_config(cls, backend_config, hooks):
        manager = cls()
        manager.fact = backend_config["fact"]
        return manager

    def get_context(self, user_id, *, agent_name=None, thread_id=None):
        return self.fact["content"]

    def add(self, thread_id, messages, **names):
        pass

    def search(self, caller, query, limit, options):
        return {"results": [{**self.fact, "kind": "fact", "score": 1.0}]}

    def get(self, caller, limit, offset):
        return {"summaries": {}, "facts": [self.fact], "total": 1}

    def remember(self, caller, content, category, confidence, at):
        return {"id": self.fact["id"], "created": True, "commit_id": None, "evicted": []}

    def update_fact(self, caller, fact_id, content, category, confidence):
        return self.fact


def test_another_manager_works_as_long_as_no_argument_needs_the_built_in_one(opened, run, tmp_path):
    built_in = opened()
    built_in.remember("Rows")
    fact = {key: value for key, value in built_in.get()["facts"][0].items() if key not in _NEW_KEYS}
    manager_class = f"{__name__}.OneFactManager"
    memory = opened(manager_class=manager_class, fact=fact)
    details = [{"subject": "Ana"}, {"valid_from": "2020"}, {"valid_until": "2020"}]
    filters = [{"subject": "Ana"}, {"include_past": True}]
    plain_calls = []
    unsupported_calls = []
    for name, arguments, extras in [
        ("context", {}, [{"as_of": "2020"}]),
        ("search", {"query": "Rows"}, [*filters, {"as_of": "2020"}, {"kinds": ["fact", "answer"]}]),
        ("get", {}, filters),
        ("remember", {"content": "Rows"}, details),
        ("update_fact", {"fact_id": fact["id"], "content": "Rows"}, [*details, {"subject": ""}]),
    ]:
        plain_calls.append((name, arguments))
        unsupported_calls += [(name, arguments | extra) for extra in extras]

    assert use_mcp(memory, *plain_calls) == [getattr(memory, name)(**arguments) for name, arguments in plain_calls]
    assert {result["kind"] for result in use_mcp(memory, *unsupported_calls)} == {"unsupported"}
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"memory": {"manager_class": manager_class, "backend_config": {"fact": fact}}}))
    assert run("show", "--config", config).startswith("1 fact\nRows\n")
