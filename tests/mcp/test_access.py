"""Tokens, the checks on every HTTP request, and stopping, against real servers on loopback."""

import asyncio
import json
import os
import signal
import subprocess

import httpx2
import pytest

from qcdoc_mem import QcdocMemError, open_memory
from tests.mcp.helpers import PING, connected, post
from tests.support.common import (
    BIN,
    WAIT_SECONDS,
    call_memory_tool,
    contents,
    files_containing,
    on_files,
    run_sql_if_postgres,
    server_process,
    serving,
    user,
)
from tests.support.configs import write_config
from tests.support.processes import Forked, run_forked

pytestmark = pytest.mark.both_stores


@pytest.fixture
def memory(opened):
    memory = opened(extractor="none")
    memory.remember("Plays squash", user_id="bobby")
    return memory


@pytest.mark.parametrize(
    ("transport", "mode"), [("http", "auto"), on_files("http", "legacy"), on_files("sse", "legacy")]
)
def test_a_token_decides_the_user_and_reveals_nobody_else(memory, opened, root, transport, mode):
    ada = memory.create_token(user_id="ada", name="laptop")
    viewer = memory.create_token(all_users=True, read_only=True)
    for folder in root.glob("users/bobby/agents/*/facts"):
        (folder / "torn.md").write_text("---\n[")
    queue = opened(debounce_seconds=3_600)
    queue.remember_conversation([user("I play chess.")], user_id="bobby")

    async def use(address):
        async with connected(address, ada, transport, mode=mode) as client:
            await call_memory_tool(client, "remember", content="Plays the oboe")
            await call_memory_tool(client, "remember_conversation", messages=[user("I keep bees.")], user_id="ada")
            answers = [await call_memory_tool(client, name) for name in ("flush", "status", "get", "history")]
            answers.append(json.loads((await client.read_resource("qcdoc-mem://status")).contents[0].text))
            assert (answers[0]["ok"], answers[1]["pending"], answers[2]["total"]) == (True, 0, 2)
            assert "bobby" not in str(answers)
            assert (str(root) in str(answers), "postgresql:" in str(answers)) == (False, False)
            for tool in (await client.list_tools()).tools:
                refused = await call_memory_tool(client, tool.name.removeprefix("memory_"), user_id="bobby")
                assert (refused["kind"], "its own user" in refused["error"]) == ("invalid_request", True)
            assert "confirm" in (await call_memory_tool(client, "forget"))["error"]
        assert (contents(memory, user_id="bobby"), memory.status(user_id="bobby")["pending"]) == (["Plays squash"], 1)
        async with connected(address, viewer, transport, mode=mode) as client:
            assert (await call_memory_tool(client, "get", user_id="bobby"))[
                "total"
            ] == 2  # His own first read catches up.
            for tool in (await client.list_tools()).tools:
                answer = await call_memory_tool(client, tool.name.removeprefix("memory_"), user_id="bobby")
                assert ("read-only" in answer.get("error", "")) != tool.annotations.read_only_hint

    with serving("--data-dir", root, "--auth", "--transport", transport) as address:
        asyncio.run(use(address))
    assert {commit["actor"] for commit in memory.history(user_id="ada")["commits"]} == {"laptop"}
    assert {entry["user_id"] for entry in memory.audit(actor="laptop", outcome="refused")["entries"]} == {"ada"}


@pytest.mark.parametrize(("transport", "path"), [("http", "/mcp"), on_files("sse", "/messages/")])
def test_every_request_needs_a_token_that_has_not_been_revoked(memory, root, transport, path):
    with serving("--data-dir", root, "--auth", "--transport", transport) as address:
        token = memory.create_token(user_id="ada")
        assert httpx2.get(f"{address}/health").json() == {"status": "ok"}
        assert httpx2.get(f"{address}/sse").status_code == 401
        for wrong_token in (None, {"token": token["id"]}):
            assert post(address, wrong_token, path).status_code == 401
        assert post(address, token, path).status_code != 401
        memory.revoke_token(token["id"])
        assert post(address, token, path).headers["WWW-Authenticate"].startswith("Bearer")
        run_sql_if_postgres("insert into tokens values (9, '{}')")
        for file in root.glob(".tokens/tokens.json"):
            file.write_text("{")
        assert post(address, token, path).status_code == 503


@pytest.mark.files_only
def test_host_and_origin_are_checked_and_each_caller_has_a_rate_limit(memory, root, tmp_path):
    config = write_config(tmp_path / "server.yaml", server={"auth": True, "requests_per_minute": 8})
    busy = memory.create_token(user_id="ada")
    calm = memory.create_token(user_id="bo")
    with serving("--data-dir", root, "--config", config, "--allow-host", "Memory.test") as address:
        for headers, status in (
            ({"Host": "other.test"}, 421),
            ({"Origin": "https://other.test"}, 403),
            ({"Origin": "null"}, 403),
            ({"Host": "memory.test", "Origin": "https://memory.test"}, None),
        ):
            actual_status = post(address, busy, **headers).status_code
            if status:
                assert actual_status == status
            else:
                assert actual_status not in (401, 403, 421)
        answers = [post(address, busy) for _ in range(20)]
        assert (answers[-1].status_code, int(answers[-1].headers["Retry-After"]) > 0) == (429, True)
        assert post(address, calm).status_code != 429


def test_a_bind_beyond_loopback_needs_a_decision_about_tokens(root):
    process = run_forked([BIN / "qcdoc-mem-mcp", "--host", "0.0.0.0", "--data-dir", root])
    assert (process.returncode, "--auth" in process.stderr, "--no-auth" in process.stderr) == (2, True, True)


def test_tokens_are_kept_only_as_hashes(run, root):
    token = run("token", "create", "--user", "ada", "--read-only", "--name", "laptop", "--json")
    assert files_containing(root, token["token"].lower()) == []
    assert run("token", "list", "--json")["tokens"] == [{key: token[key] for key in token.keys() - {"token"}}]
    assert "already called" in run("token", "create", "--all-users", "--name", "laptop", code=2)
    assert "--all-users" in run("token", "create", code=2)
    assert run("token", "revoke", "laptop") == "Revoked laptop.\n"
    assert "no token" in run("token", "revoke", "laptop", code=2)


@pytest.mark.parametrize("transport", ["http", on_files("sse")])
def test_sigterm_closes_memory_with_a_client_still_connected(memory, root, transport):
    async def use(address, server):
        async with connected(address, {"token": "none"}, transport, mode="legacy") as client:
            await call_memory_tool(client, "search", query="squash", user_id="bobby")
            server.send_signal(signal.SIGTERM)
            assert await asyncio.to_thread(server.wait, WAIT_SECONDS) == 0

    with server_process("--data-dir", root, "--transport", transport, stderr=subprocess.PIPE) as (address, server):
        asyncio.run(use(address, server))
        assert b"Traceback" not in server.stderr.read()
    assert memory.audit()["entries"][0]["query"] == "squash"


def test_sigterm_stops_a_stdio_server(root):
    command = [BIN / "qcdoc-mem-mcp", "--transport", "stdio", "--data-dir", root]
    with Forked(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.write(json.dumps(PING).encode() + b"\n")
        server.stdin.flush()
        assert server.stdout.readline()
        server.send_signal(signal.SIGTERM)
        assert server.wait(WAIT_SECONDS) == 0


@pytest.mark.files_only
def test_read_only_refuses_every_write_and_touches_no_file(memory, root, tmp_path):
    fact_id = memory.remember("Likes tea")["id"]
    memory.export(tmp_path / "all.json")
    memory.backup(tmp_path / "all.tgz")
    memory.close()
    before = {path: path.read_bytes() for path in root.rglob("*") if path.is_file() and ".locks" not in path.parts}
    with open_memory(storage_path=root, read_only=True) as reader:
        for write in (
            lambda: reader.delete_fact(fact_id, erase=True),
            lambda: reader.undo(thread_id="t"),
            lambda: reader.approve("review_1"),
            lambda: reader.reject("review_1"),
            lambda: reader.import_memory(tmp_path / "all.json"),
            lambda: reader.restore(tmp_path / "all.tgz"),
            lambda: reader.prune(history_days=0),
            lambda: reader.doctor(fix=True),
            lambda: reader.create_token(all_users=True),
            lambda: reader.revoke_token("any"),
            reader.reindex,
        ):
            with pytest.raises(QcdocMemError, match="read-only") as caught:
                write()
            assert caught.value.kind == "invalid_request"
        assert all([reader.search("tea")["results"], reader.history()["commits"], reader.doctor()["ok"]])
    assert before == {
        path: path.read_bytes() for path in root.rglob("*") if path.is_file() and ".locks" not in path.parts
    }


@pytest.mark.files_only
def test_read_only_works_on_a_folder_that_cannot_be_written(memory, root, tmp_path):
    memory.search("squash", user_id="bobby")
    memory.close()
    subprocess.run(["rm", "-r", root / ".locks"], check=True)
    subprocess.run(["chmod", "-R", "a-w", root], check=True)
    # The superuser ignores permissions unless it gives up the capability.
    without_privilege = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []

    def command(*arguments, **environment):
        line = [*without_privilege, BIN / "qcdoc-mem", *arguments, "--data-dir", root]
        return subprocess.run(line, capture_output=True, text=True, env=os.environ | environment, timeout=60)

    try:
        assert "Permission denied" in command("remember", "Likes tea").stderr
        for arguments in (["search", "squash"], ["context"], ["history"], ["export"]):
            assert "squash" in command(*arguments, "--user", "bobby", QCDOC_MEM_READONLY="1").stdout
        for arguments in (["status"], ["doctor"], ["audit"], ["review"], ["backup", "-o", tmp_path / "all.tgz"]):
            assert command(*arguments, QCDOC_MEM_READONLY="1").returncode == 0
    finally:
        subprocess.run(["chmod", "-R", "u+w", root], check=True)
