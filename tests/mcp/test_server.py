"""The MCP server, through real clients and over every transport."""

import asyncio
import inspect
import json
import os
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.types import Implementation

from qcdoc_mem import MemoryService, count_tokens
from qcdoc_mem.contract import MemorySettings, build_memory_manager
from qcdoc_mem.mcp.server import build_server
from qcdoc_mem.settings import Defaults
from tests.support.common import BIN, call_memory_tool, contents, free_port, serving, store_settings, user
from tests.support.processes import Forked, run_forked

pytestmark = pytest.mark.both_stores
TOOLS = (
    "context search get remember remember_conversation propose update_fact delete_fact note notes delete_note history "
    "undo forget flush status"
).split()


@pytest.fixture
def server(root):
    manager = build_memory_manager(MemorySettings(backend_config=store_settings(root)))
    yield build_server(manager, Defaults())
    manager.close()


@pytest.fixture
def call(server):
    async def run(name, arguments):
        async with Client(server) as client:
            return await call_memory_tool(client, name, **arguments)

    return lambda name, **arguments: asyncio.run(run(name, arguments))


async def use_every_tool(target, **options):
    async with Client(target, client_info=Implementation(name="editor", version="1"), **options) as client:
        saved = await call_memory_tool(client, "remember", content="Likes tea", category="preference")
        assert (await call_memory_tool(client, "remember_conversation", messages=[user("我的猫叫豆包")]))["queued"] == 1
        assert (await call_memory_tool(client, "flush"))["receipts"][0]["status"] == "stored"
        assert (await call_memory_tool(client, "update_fact", fact_id=saved["id"], content="Likes figs"))[
            "id"
        ] == saved["id"]
        assert "Likes figs" in (await call_memory_tool(client, "context"))["context"]
        assert (await call_memory_tool(client, "search", query="豆包"))["results"][0]["content"] == "我的猫叫豆包"
        assert (await call_memory_tool(client, "delete_fact", fact_id=saved["id"]))["commit_id"]
        deletion = (await call_memory_tool(client, "history", record_id=saved["id"]))["commits"][0]
        assert (await call_memory_tool(client, "undo", commit_id=deletion["id"]))["conflicts"] == []
        assert (await call_memory_tool(client, "delete_fact", fact_id=saved["id"], erase=True))["commit_id"] is None
        assert (await call_memory_tool(client, "get"))["total"] == 1
        assert (await call_memory_tool(client, "forget", user_id="bo"))["facts"] == 0
        assert (await call_memory_tool(client, "search", query=" "))["kind"] == "invalid_request"
        resource = await client.read_resource("qcdoc-mem://status")
        assert json.loads(resource.contents[0].text) == await call_memory_tool(client, "status")


def test_the_tools_are_plain_objects_with_annotations_and_instructions(server):
    async def list_offered():
        async with Client(server) as client:
            return (await client.list_tools()).tools, client.instructions

    tools, instructions = asyncio.run(list_offered())
    assert [tool.name for tool in tools] == [f"memory_{name}" for name in TOOLS], "list a new tool in TOOLS"
    for tool in tools:
        assert tool.input_schema["type"] == tool.output_schema["type"] == "object"
        assert not tool.input_schema.keys() & {"anyOf", "oneOf", "allOf", "enum", "not"}
        assert {"user_id", "agent_name"} <= tool.input_schema["properties"].keys()
    read_only = [tool.name.removeprefix("memory_") for tool in tools if tool.annotations.read_only_hint]
    destructive = [tool.name.removeprefix("memory_") for tool in tools if tool.annotations.destructive_hint]
    assert read_only == ["context", "search", "get", "notes", "history", "status"]
    assert destructive == ["propose", "update_fact", "delete_fact", "note", "delete_note", "undo", "forget"]
    assert "Call memory_context at the start" in instructions


@pytest.mark.files_only  # On PostgreSQL the fixture names a config file, so the folder is not even searched.
def test_stdio_serves_and_ignores_the_current_folders_config(root, tmp_path, history):
    Path("qcdoc-mem.config.yaml").write_text("server: {default_user_id: mallory}")
    arguments = ["--transport", "stdio", "--data-dir", str(root)]
    with (tmp_path / "log").open("w") as log:
        command = StdioServerParameters(command=str(BIN / "qcdoc-mem-mcp"), args=arguments, env=dict(os.environ))
        asyncio.run(use_every_tool(stdio_client(command, errlog=log), mode="legacy"))
    assert {commit.actor for commit in history()} == {"editor"}
    assert "Passed over" in (tmp_path / "log").read_text()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_streamable_http_serves_old_and_new_clients(root, history, mode, store_kind):
    with serving("--data-dir", root) as address:
        asyncio.run(use_every_tool(f"{address}/mcp", mode=mode))
        request = urllib.request.Request(
            f"{address}/mcp", b"{}", {"Host": "other.example", "Content-Type": "application/json"}
        )
        with pytest.raises(urllib.error.HTTPError, match="421") as refusal:
            urllib.request.urlopen(request)
        refusal.value.close()
    nameless = (store_kind, mode) == ("postgres", "legacy")  # An old client gives its name once, to a session.
    assert {commit.actor for commit in history()} == {"mcp" if nameless else "editor"}


@pytest.mark.files_only
def test_sse_serves(root, opened):
    with serving("--data-dir", root, "--transport", "sse") as address:
        asyncio.run(use_every_tool(sse_client(f"{address}/sse"), mode="legacy"))
    assert contents(opened()) == ["我的猫叫豆包"]


def test_a_port_in_use_is_one_clear_line(model):
    process = run_forked([BIN / "qcdoc-mem-mcp", "--port", str(model.server_port)])
    assert (process.returncode, process.stderr.count("\n"), "already in use" in process.stderr) == (1, 1, True)


def test_arguments_may_arrive_as_strings_or_null(call):
    assert call("remember_conversation", messages=json.dumps([user("I ski")]), again=None)["queued"] == 1
    call("remember", content="[1, 2]", user_id="007", category=None, confidence="0.5")
    assert call("search", query="1", limit="5", user_id="007")["results"][0]["content"] == "[1, 2]"
    assert call("search", query="1", limit=None, user_id="7")["results"] == []


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("remember_conversation", {"messages": '[{"role": "user"'}, "messages"),
        ("remember", {"content": "x", "userid": "ada"}, "no argument 'userid'"),
        ("remember", {}, "content: Field required"),
        ("remember", {"content": "x", "confidence": 7}, "from 0 to 1"),
        ("forget", {}, "confirm"),
        ("nonesuch", {}, "no tool"),
    ],
)
def test_an_error_is_json_with_a_kind(call, name, arguments, cause):
    result = call(name, **arguments)
    assert (result["kind"], cause in result["error"]) == ("invalid_request", True)


def test_forgetting_the_default_user_takes_confirmation(call):
    call("remember", content="Likes tea")
    assert call("forget", confirm=True)["facts"] == 1


def test_flush_runs_everyones_work_but_shows_only_the_callers_receipts(call):
    for user_id in ("ada", None):
        call("remember_conversation", messages=[user("I keep bees")], user_id=user_id)
    assert [receipt["user_id"] for receipt in call("flush")["receipts"]] == ["default"]
    assert call("get", user_id="ada")["total"] == 1


def test_the_tool_pages_by_default(call, opened):
    memory = opened()
    for n in range(52):
        memory.remember(f"Visited station {n}")
    assert [len(call("get", **page)["facts"]) for page in ({}, {"offset": 50})] == [50, 2]


def test_all_the_tools_together_take_at_most_4500_tokens(server):
    async def list_offered():
        async with Client(server) as client:
            return (await client.list_tools()).tools

    tools = asyncio.run(list_offered())
    shown = [{"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema} for tool in tools]
    advice = "every request of a client's model pays for these: shorten a description, or raise the limit on purpose"
    assert count_tokens(json.dumps(shown)) <= 4_500, advice


def test_one_stdio_server_records_a_handoff_and_the_others_next_context_has_it(root):
    def client(name):
        command = StdioServerParameters(
            command=str(BIN / "qcdoc-mem-mcp"),
            args=["--transport", "stdio", "--data-dir", str(root)],
            env=dict(os.environ),
        )
        return Client(command, client_info=Implementation(name=name, version="1"))

    async def use():
        async with client("first") as first, client("second") as second:
            assert (await call_memory_tool(second, "context", project="kiln"))["context"] == ""
            arguments = {
                "title": "Glaze half done",
                "content": "Next: fire it.",
                "type": "handoff",
                "tags": '["glaze"]',
                "author": None,
            }
            note = await call_memory_tool(first, "note", project="kiln", **arguments)
            assert "by first, Glaze half done" in (await call_memory_tool(second, "context", project="kiln"))["context"]
            assert (await call_memory_tool(second, "notes", note_id=note["id"]))["notes"] == [note]
            assert (await call_memory_tool(second, "search", query="glaze", project="kiln"))["results"][0][
                "id"
            ] == note["id"]
            assert (await call_memory_tool(second, "delete_note", note_id=note["id"]))["commit_id"]
            assert (await call_memory_tool(first, "notes"))["projects"] == {}

    asyncio.run(use())


def test_each_tool_takes_its_methods_arguments_and_status_is_the_one_resource(server):
    async def list_offered():
        async with Client(server) as client:
            return (await client.list_tools()).tools, (await client.list_resources()).resources

    tools, resources = asyncio.run(list_offered())
    assert [str(resource.uri) for resource in resources] == ["qcdoc-mem://status"]
    for tool in tools:
        method = getattr(MemoryService, tool.name.removeprefix("memory_"))
        parameters = dict(inspect.signature(method).parameters)
        del parameters["self"]
        required = [name for name, parameter in parameters.items() if parameter.default is parameter.empty]
        assert tool.input_schema["properties"].keys() == parameters.keys()
        assert tool.input_schema.get("required", []) == required


def test_a_tool_gives_the_same_result_as_its_method(call, opened):
    memory = opened()
    who = {"user_id": "ada", "agent_name": "chef"}
    memory.remember("Likes tea", **who)
    memory.note("kiln", "Plan", "Make tea", type="handoff", **who)
    for name, arguments in {
        "context": {"query": "tea", "project": "kiln"},
        "search": {"query": "tea"},
        "get": {},
        "notes": {},
        "history": {},
    }.items():
        assert call(name, **arguments, **who) == getattr(memory, name)(**arguments, **who)


def test_what_the_backend_cannot_do_is_an_error_of_its_own_kind(call):
    assert call("search", query="tea", mode="vector")["kind"] == "unsupported"


@pytest.mark.files_only
@pytest.mark.parametrize("has_port_flag", [False, True])
def test_the_config_file_chooses_the_port_unless_a_flag_does(root, has_port_flag):
    port_in_file = free_port()
    port_in_flag = free_port()
    Path("server.yaml").write_text(f"server: {{port: {port_in_file}}}")
    flags = ["--config", "server.yaml", "--data-dir", root]
    expected_port = port_in_file
    if has_port_flag:
        flags += ["--port", str(port_in_flag)]
        expected_port = port_in_flag
    with Forked([BIN / "qcdoc-mem-mcp", *flags], stderr=subprocess.PIPE, text=True) as process:
        announced = process.stderr.readline()
        process.kill()
    assert announced == f"Serving memory at http://127.0.0.1:{expected_port}/mcp\n"
