"""Whatever the manual shows in a block works as shown."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from contextlib import ExitStack

import pytest

from qcdoc_mem import open_memory
from qcdoc_mem.settings import configure_defaults
from tests.docs.pages import PAGES, block_languages, blocks, pages_with
from tests.support.commands import run_in_process
from tests.support.common import BIN, PROJECT, contents, free_port, user, write_files
from tests.support.postgres import find_programs
from tests.support.processes import Forked, run_forked

# How the shell lines that are skipped begin, and why each is skipped.
NOT_RUN_HERE = {
    "scripts/": "`.ci/run` runs these, and they would run this test",
    "pip install": "`scripts/wheel` installs the package",
    "docker ": "it needs Docker",
    ".venv/bin/python -m tests.": "it writes into the checkout; other tests call the same code",
}
_SERVER_COMMAND = re.compile(r"qcdoc-mem(-mcp| web| worker)\b")
_DATABASE_URL = re.compile(r"postgresql://memory@db\.example\.org/\w+")


def test_every_block_is_in_a_language_that_is_tested_here_or_is_not_code():
    for page in PAGES:
        assert block_languages(page) <= {"python", "sh", "yaml", "json", "markdown", "text", "mermaid"}, page


@pages_with("python")
def test_python(page):
    code = "\n".join(blocks(page, "python"))
    process = run_forked([sys.executable, "-c", code])
    assert process.returncode == 0, process.stderr


@pytest.fixture
def readers_files(tmp_path, monkeypatch):
    """Create the files that the manual assumes its reader has."""
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    shutil.copytree(PROJECT / "examples", tmp_path / "examples")
    bees = {"role": "user", "content": "I keep bees"}
    codex = [{"type": "session_meta", "payload": {"id": "c"}}]
    codex += [{"type": "event_msg", "payload": {"type": "user_message", "message": "I play the oboe"}}]
    claude = {"type": "user", "uuid": "u", "parentUuid": None, "sessionId": "s", "message": bees}
    logs = {
        ".claude/projects/p/s.jsonl": json.dumps(claude),
        ".codex/sessions/rollout-c.jsonl": "\n".join(map(json.dumps, codex)),
    }
    write_files(tmp_path / "home", logs)
    write_files(tmp_path, {"handoff.md": "Next: the emails.", "rules.md": "Use cents."})
    message = {"id": "m", "author": {"role": "user"}, "content": {"content_type": "text", "parts": ["I row"]}}
    chat = {"id": "g", "current_node": "m", "mapping": {"m": {"id": "m", "message": message, "parent": None}}}
    with zipfile.ZipFile(tmp_path / "chatgpt-export.zip", "w") as export:
        export.writestr("conversations.json", json.dumps([chat]))
    with open_memory() as memory:
        memory.remember("Likes tea")


@pages_with("sh")
@pytest.mark.usefixtures("readers_files")
def test_shell(page, request, monkeypatch):
    with ExitStack() as stack:
        for block in blocks(page, "sh"):
            for address in dict.fromkeys(_DATABASE_URL.findall(block)):
                server = request.getfixturevalue("postgres")
                block = block.replace(address, stack.enter_context(server.database("template0")))
                monkeypatch.setenv("PATH", f"{find_programs()}{os.pathsep}{os.environ['PATH']}")
            for line in block.splitlines():
                check_shell_line(line, monkeypatch)


def check_shell_line(line, monkeypatch):
    """Do what one line of a shell block says, and check that it succeeds."""
    if line.startswith("export "):
        for assignment in shlex.split(line, comments=True)[1:]:
            name, value = assignment.split("=", 1)
            monkeypatch.setenv(name, value)
    elif _SERVER_COMMAND.match(line):
        start_and_stop(shlex.split(line, comments=True))
    elif not line.startswith(tuple(NOT_RUN_HERE)):
        process = run_line(line)
        assert process.returncode == 0, f"{line}\n{process.stderr}"


def run_line(line):
    """Run a command in this process, or in a shell if it is another program or uses the shell's own features."""
    program, *arguments = shlex.split(line, comments=True)
    needs_shell = any(character in "|<>$~*&;`" for character in "".join(arguments))
    if program == "qcdoc-mem" and not needs_shell:
        return run_in_process(*arguments)
    return subprocess.run(["sh", "-ec", line], input="", capture_output=True, text=True, timeout=120)


def start_and_stop(command):
    """Check that a server starts, on loopback and a free port, and stop it.

    It has started once it says where it is. A server on standard input has started if it reads that to its end.
    """
    command[0] = BIN / command[0]
    if "stdio" in command:
        assert run_forked(command).returncode == 0
        return
    if "worker" not in command:
        command += ["--port", str(free_port())]
    if "--host" in command:
        command += ["--host", "127.0.0.1"]
    with Forked(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert any(line.startswith(("Serving memory", "Memory is at", "Extracting with")) for line in server.stderr)
        finally:
            server.terminate()


@pages_with("yaml")
def test_yaml(page, tmp_path, run):
    for block in blocks(page, "yaml"):
        file = write_files(tmp_path, {"given.yaml": block}) / "given.yaml"
        if block.startswith("- "):
            assert run("eval", file, "--json")["runs"][0]["errors"] == 0
        else:
            assert configure_defaults(file).memory.backend_config


@pages_with("json")
def test_json(page, memory):
    for value in map(json.loads, blocks(page, "json")):
        if server := value.get("mcpServers", {}).get("memory"):
            start_and_stop([os.path.basename(server["command"]), *server["args"]])
        else:
            receipt = memory.propose([user("Hello")], value)
            assert {item["decision"] for item in receipt["rejected"]} == set(value)


@pages_with("markdown")
def test_markdown(page, root, opened):
    (block,) = blocks(page, "markdown")
    path = "projects/p/n.md" if "title:" in block else "agents/__default__/facts/f.md"
    write_files(root / "users/default", {path: block})
    memory = opened()
    notes = [note["content"] for note in memory.notes()["notes"]]
    assert contents(memory) + notes == block.splitlines()[-1:]
    assert memory.status()["problems"] == []
