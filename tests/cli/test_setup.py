"""Connecting MCP clients: what `setup` prints and writes, and that it starts a server on the same memory."""

import asyncio
import json
import subprocess
import tomllib
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tests.support.commands import run_in_process
from tests.support.common import call_memory_tool, write_files

FILES = {
    "claude-code": ".claude.json",
    "claude-desktop": ".config/Claude/claude_desktop_config.json",
    "codex": ".codex/config.toml",
    "copilot": ".copilot/mcp-config.json",
    "cursor": ".cursor/mcp.json",
}


def server_entry(text, client):
    if client == "codex":
        return tomllib.loads(text)["mcp_servers"]["qcdoc-mem"]
    return json.loads(text)["mcpServers"]["qcdoc-mem"]


@pytest.mark.parametrize("client", FILES)
def test_it_prints_what_it_would_write_and_pins_the_folder_and_config(run, root, tmp_path, client):
    write_files(tmp_path, {"my config.yaml": "memory: {}"})
    preview = run("setup", client, "--config", "my config.yaml", "--json")["files"][0]
    assert preview["path"] == str(Path.home() / FILES[client])
    assert not Path.home().exists()
    run("setup", client, "--config", "my config.yaml", "--write")
    assert Path(preview["path"]).read_text() == preview["content"]
    assert server_entry(preview["content"], client)["args"][2:] == [
        "--data-dir",
        str(root),
        "--config",
        str(tmp_path / "my config.yaml"),
    ]


def test_what_it_writes_reaches_the_same_memory_from_anywhere(run, tmp_path):
    run("remember", "Likes tea", "--user", "ada")
    run("setup", "claude-code", "--user", "ada", "--write")
    server = server_entry((Path.home() / ".claude.json").read_text(), "claude-code")

    async def context():
        async with Client(StdioServerParameters(command=server["command"], args=server["args"], cwd="/")) as client:
            return (await call_memory_tool(client, "context"))["context"]

    assert "Likes tea" in asyncio.run(context())
    hooks = json.loads((Path.home() / ".claude/settings.json").read_text())["hooks"]
    assert list(hooks) == ["SessionStart", "PreCompact", "SessionEnd"]
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(tmp_path)})
    done = subprocess.run(
        hooks["SessionStart"][0]["hooks"][0]["command"],
        shell=True,
        input=event,
        capture_output=True,
        text=True,
        cwd="/",
        timeout=60,
    )
    assert "Likes tea" in done.stdout


def test_a_merge_keeps_a_backup_and_everything_else_and_is_done_once(run, tmp_path):
    existing_hook = {"type": "command", "command": "say hi"}
    servers = {"other": {"command": "é"}, "qcdoc-mem": {"command": "old", "env": {"KEY": "k"}}}
    old = json.dumps({"theme": "dark", "mcpServers": servers})
    write_files(
        Path.home(), {".claude/settings.json": json.dumps({"hooks": {"SessionStart": [{"hooks": [existing_hook]}]}})}
    )
    real = tmp_path / "dotfile.json"
    real.write_bytes(old.encode("utf-8-sig"))
    real.chmod(0o640)
    (Path.home() / ".claude.json").symlink_to(real)
    first = run("setup", "claude-code", "--write", "--json")["files"][0]
    merged = json.loads(real.read_text())
    assert merged["theme"] == "dark"
    assert merged["mcpServers"]["other"] == servers["other"]
    assert merged["mcpServers"]["qcdoc-mem"]["env"] == {"KEY": "k"}
    assert Path(first["backup"]).read_text("utf-8-sig") == old
    assert real.stat().st_mode & 0o777 == 0o640
    assert run("setup", "claude-code", "--write").count("already set up") == 2
    run("setup", "claude-code", "--write", "--user", "bo")
    starts = json.loads((Path.home() / ".claude/settings.json").read_text())["hooks"]["SessionStart"]
    assert [group["hooks"][0]["command"].split()[-1] for group in starts] == ["hi", "bo"]


@pytest.mark.parametrize(
    "servers",
    [
        '[mcp_servers.other]\ncommand = "x"  # mine\n',
        'mcp_servers = { other = { command = "x" } }  # mine\n',
        'mcp_servers.other.command = "x"  # mine\nmcp_servers.other.args = []\nsandbox = "ro"\n',
    ],
)
def test_toml_keeps_its_comments(run, monkeypatch, tmp_path, servers):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    write_files(tmp_path / "codex", {"config.toml": f'# top\nmodel = "m"\n{servers}\n[tui]\nbell = true\n'})
    before = tomllib.loads((tmp_path / "codex/config.toml").read_text())
    run("setup", "codex", "--write")
    text = (tmp_path / "codex/config.toml").read_text()
    after = tomllib.loads(text)
    assert set(after["mcp_servers"].pop("qcdoc-mem")) == {"command", "args"}
    assert after == before
    assert "# top" in text
    assert "# mine" in text
    assert set(tomllib.loads(text)["mcp_servers"]) == {"other", "qcdoc-mem"}
    assert tomllib.loads(text)["tui"] == {"bell": True}
    assert "already" in run("setup", "codex", "--write")


@pytest.mark.parametrize("text", ['{"hooks": // mine\n{}}', '{"hooks": []}', "[]", '{"n": 1e400}'])
def test_a_file_that_cannot_be_merged_stops_it_before_any_is_changed(run, text):
    write_files(Path.home(), {".claude/settings.json": text})
    assert "by hand" in run("setup", "claude-code", "--write", code=2)
    assert [path.name for path in Path.home().rglob("*.*json*")] == ["settings.json"]


def test_an_unknown_client_lists_the_known_ones(run):
    assert "claude-desktop" in run("setup", "emacs", code=2)


def test_a_persons_own_hook_line_keeps_its_other_commands_and_flags(run, root):
    line = "warm.sh && qcdoc-mem hook --data-dir '/an old' --project shop; echo done"
    settings = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": line}]}]}}
    write_files(Path.home(), {".claude/settings.json": json.dumps(settings)})
    run("setup", "claude-code", "--write")
    (group,) = json.loads((Path.home() / ".claude/settings.json").read_text())["hooks"]["SessionStart"]
    (hook,) = group["hooks"]
    assert hook["command"].startswith("warm.sh && /")
    assert hook["command"].endswith(f"qcdoc-mem hook --data-dir {root} --project shop; echo done")


def test_a_config_file_in_the_current_folder_is_pinned_only_if_named(run):
    write_files(Path(), {"qcdoc-mem.config.yaml": "memory: {}"})
    assert "name it with --config" in run("setup", "cursor", "--write", code=2)
    assert not Path.home().exists()
    assert "Wrote" in run("setup", "cursor", "--write", "--config", "qcdoc-mem.config.yaml")


def test_a_database_that_only_the_environment_names_is_refused_unless_a_folder_overrides_it(run, database, monkeypatch):
    monkeypatch.setenv("QCDOC_MEM_DATABASE_URL", database)
    assert "--data-dir" in run("setup", "cursor")
    done = run_in_process("setup", "cursor")
    assert done.returncode == 2
    assert "a client does not see QCDOC_MEM_DATABASE_URL" in done.stderr
