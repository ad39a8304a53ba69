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
from tests.docs.pages import PAGES, blocks, pages_with
from tests.support.commands import run_in_process
from tests.support.common import BIN, PROJECT, contents, free_port, user, write_files
from tests.support.postgres import programs
from tests.support.processes import Forked, run_forked

NOT_RUN_HERE = {
    "scripts/": "`.ci/run` runs these, and they would run this test",
    "pip install": "`scripts/wheel` installs the package",
    "docker ": "it needs Docker",
    ".venv/bin/python -m tests.": "it writes into the checkout; other tests call the same code",
}
_SERVES = re.compile(r"qcdoc-mem(-mcp| web| worker)\b")
_DATABASE = re.compile(r"postgresql://memory@db\.example\.org/\w+")


def test_no_block_is_of_a_kind_that_goes_untried():
    kinds = {kind for page in PAGES for kind in blocks(page)}
    assert kinds <= {"python", "sh", "yaml", "json", "markdown", "text", "mermaid"}


@pages_with("python")
def test_python(page):
    code = "\n".join(blocks(page, "python"))
    done = run_forked([sys.executable, "-c", code])
    assert done.returncode == 0, done.stderr


@pytest.fixture
def readers_files(tmp_path, monkeypatch):
    """The files that the manual supposes its reader to have."""
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    shutil.copytree(PROJECT / "examples", tmp_path / "examples")
    said = {"role": "user", "content": "I keep bees"}
    codex = [{"type": "session_meta", "payload": {"id": "c"}}]
    codex += [{"type": "event_msg", "payload": {"type": "user_message", "message": "I play the oboe"}}]
    claude = {"type": "user", "uuid": "u", "parentUuid": None, "sessionId": "s", "message": said}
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
            for address in dict.fromkeys(_DATABASE.findall(block)):
                server = request.getfixturevalue("postgres")
                block = block.replace(address, stack.enter_context(server.database("template0")))
                monkeypatch.setenv("PATH", f"{programs()}{os.pathsep}{os.environ['PATH']}")
            for line in block.splitlines():
                if line.startswith("export "):
                    for each in shlex.split(line, comments=True)[1:]:
                        monkeypatch.setenv(*each.split("=", 1))
                elif _SERVES.match(line):
                    start_and_stop(shlex.split(line, comments=True))
                elif not line.startswith(tuple(NOT_RUN_HERE)):
                    done = run_line(line)
                    assert done.returncode == 0, f"{line}\n{done.stderr}"


def run_line(line):
    """Only a line that uses the shell's own features needs a shell."""
    program, *arguments = shlex.split(line, comments=True)
    if program == "qcdoc-mem" and not set("".join(arguments)) & set("|<>$~*&;`"):
        return run_in_process(*arguments)
    return subprocess.run(["sh", "-ec", line], input="", capture_output=True, text=True, timeout=120)


def start_and_stop(command):
    """A server is kept to loopback and a free port. It has started once it says where it is, or reads its input."""
    command[0] = BIN / command[0]
    if "stdio" in command:
        assert run_forked(command).returncode == 0
        return
    command += [] if "worker" in command else ["--port", str(free_port())]
    command += ["--host", "127.0.0.1"] if "--host" in command else []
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
            assert {each["decision"] for each in memory.propose([user("Hello")], value)["rejected"]} == set(value)


@pages_with("markdown")
def test_markdown(page, root, opened):
    (block,) = blocks(page, "markdown")
    write_files(
        root / "users/default", {"projects/p/n.md" if "title:" in block else "agents/__default__/facts/f.md": block}
    )
    memory = opened()
    assert [*contents(memory), *(note["content"] for note in memory.notes()["notes"])] == block.splitlines()[-1:]
    assert memory.status()["problems"] == []
