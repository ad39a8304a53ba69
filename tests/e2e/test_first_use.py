"""What a newcomer tries first, and the mistakes that they make."""

import json
import subprocess
import sys
from importlib.metadata import Distribution, metadata

import click
import pytest

from qcdoc_mem import QcdocMemError, open_memory
from qcdoc_mem.cli.main import cli
from qcdoc_mem.config.plugins import missing_extra_message
from tests.support.common import BIN, PROJECT, add, contents, user, write_files
from tests.support.processes import run_forked

SCRIPT = """
import sys
from langchain.agents import create_agent
from qcdoc_mem.extraction import short_runs
from qcdoc_mem.middleware import MemoryMiddleware
from tests.support.agents import AgentModel, config

short_runs.EXIT_SECONDS = short_runs.CATCH_UP_SECONDS = 60  # The machine may be busy.
model = AgentModel()
agent = create_agent(model, middleware=[MemoryMiddleware()])
for name in ("ada", "bo"):
    agent.invoke({"messages": sys.argv[1]}, config(name))
    print(model.blocks())
"""
CASE = "- messages: 'User: I keep bees'\n  expect: [bees]"


def run_process(*command, **options):
    if command[0] != sys.executable:
        return run_forked(command, **options)
    return subprocess.run(command, input="", capture_output=True, text=True, timeout=120, **options)


@pytest.mark.usefixtures("with_model")
def test_a_short_script_remembers_what_was_said_in_its_last_run(model):
    model.reply = {"add": [add("Keeps bees", "I keep bees")]}
    first = run_process(sys.executable, "-c", SCRIPT, "I keep bees.", cwd=PROJECT)
    assert first.stdout == "[]\n[]\n"
    assert first.returncode == 0
    assert run_process(sys.executable, "-c", SCRIPT, "Hello", cwd=PROJECT).stdout.count("Keeps bees") == 2


@pytest.mark.both_stores
def test_an_empty_memory_says_where_else_to_look(opened, run):
    assert "`qcdoc-mem remember TEXT`" in run("show")
    memory = opened(background_extraction=False)
    memory.remember("Likes jazz", user_id="ada", agent_name="coder")
    memory.remember_conversation([user("I keep bees")], user_id="ada")
    assert "for the user 'default' in " in run("show")
    assert "--user with 'ada'" in run("show")
    assert all(hint in run("show", "--user", "ada") for hint in ("--agent with 'coder'", "`qcdoc-mem flush`"))


def test_every_command_takes_the_common_options():
    commands = []
    for name in cli.list_commands(None):
        command = cli.get_command(None, name)
        if isinstance(command, click.Group):
            commands += command.commands.values()
        else:
            commands.append(command)
    for command in commands:
        flags = set()
        for option in command.params:
            flags.update(option.opts)
        assert {"--user", "--agent", "--data-dir", "--config", "--json"} <= flags, command.name


@pytest.mark.parametrize(
    ("arguments", "code", "advice"),
    [
        (["get"], 2, "`qcdoc-mem show`"),
        (["serve"], 2, "`qcdoc-mem-mcp`"),
        (["histroy"], 2, "`qcdoc-mem history`"),
        (["--user", "ada", "show"], 2, "after the command"),
        (["setup"], 2, "claude-code"),
        (["undo"], 2, "--thread"),
        (["forget"], 1, "nothing was erased; --yes"),
        (["rules", "show"], 2, "unexpected extra argument"),
        (["rules", "--set", "Be brief.", "--agent", "coder"], 2, "every agent"),
        (["flush", "--discard", "--agent", "coder"], 2, "all of a user's agents"),
        (["token", "revoke", "laptop", "--user", "ada"], 2, "its id or name"),
        (["worker", "--user", "ada"], 2, "every user"),
        (["copy", "--to", "there", "--user", "ada"], 2, "export --user"),
        (["eval", "team"], 2, "--prompts team"),
        (["prompts", "show", "team"], 2, "--prompts team"),
        (["import", "all.tgz"], 2, "`qcdoc-mem restore`"),
        (["restore", "all.json", "--yes"], 2, "`import`"),
        (["ingest", "all.json"], 2, "`qcdoc-mem import`"),
        (["ingest", "all.jsonl"], 2, "`qcdoc-mem import`"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_a_mistake_gets_advice_and_changes_nothing(arguments, code, advice, opened, run, tmp_path):
    memory = opened()
    memory.remember("Likes jazz")
    memory.backup(tmp_path / "all.tgz")
    for name in ("all.json", "all.jsonl"):
        memory.export(tmp_path / name)
    write_files(tmp_path, {"team/guidance.md": "Keep little."})
    assert advice in run(*arguments, code=code)
    assert contents(memory) == ["Likes jazz"]
    assert len(memory.history()["commits"]) == 1


@pytest.mark.parametrize("typed", ["hist", "shw --", "--json hist"])
def test_completion_in_a_shell_never_fails(typed, monkeypatch):
    variables = {
        "_QCDOC_MEM_COMPLETE": "bash_complete",
        "COMP_WORDS": f"qcdoc-mem {typed}",
        "COMP_CWORD": len(typed.split()),
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    done = run_process(BIN / "qcdoc-mem")
    assert done.stderr == ""
    assert done.stdout.startswith("plain,")


def test_the_package_runs_as_a_module():
    assert "Everyday:" in run_process(sys.executable, "-m", "qcdoc_mem", "--help").stdout


def test_the_read_only_variable_may_be_spelt_like_the_setting(monkeypatch, run):
    monkeypatch.setenv("QCDOC_MEM_READ_ONLY", "1")
    assert "read-only" in run("remember", "Likes jazz", code=2)


def test_data_dir_as_a_setting_points_to_storage_path():
    with pytest.raises(QcdocMemError, match="'storage_path'"):
        open_memory(data_dir="here")


def test_a_message_may_be_a_pair(opened):
    memory = opened()
    memory.remember_conversation([("human", "I keep bees."), ("ai", "I keep goats.")])
    memory.flush()
    assert contents(memory) == ["I keep bees"]


def test_a_save_gives_the_commit_that_undoes_it(memory):
    saved = memory.remember("Likes jazz")
    again = memory.remember("Likes jazz")
    memory.undo(saved["commit_id"])
    assert again["commit_id"] is None
    assert contents(memory) == []


def test_eval_says_what_it_will_cost_or_why_it_cannot_differ(tmp_path, request):
    write_files(tmp_path, {"case.yaml": CASE, "team/guidance.md": "Keep little."})
    command = BIN / "qcdoc-mem", "eval", "case.yaml", "--prompts", "bundled", "--prompts", "team"
    assert "rules read no prompt" in run_process(*command).stderr
    request.getfixturevalue("with_model")
    assert "about 2 model calls" in run_process(*command).stderr


@pytest.mark.usefixtures("with_model")
def test_setup_warns_that_a_model_in_the_environment_may_not_reach_the_client():
    assert "config file" in run_process(BIN / "qcdoc-mem", "setup", "codex").stderr


def test_a_missing_embedder_is_reported_with_its_remedy(opened, monkeypatch, caplog):
    monkeypatch.setattr("qcdoc_mem.providers.embeddings.find_spec", lambda _: None)
    memory = opened(embeddings={"provider": "fastembed"})
    memory.remember("Likes jazz")
    assert len(memory.search("jazz")["results"]) == 1
    assert "[semantic]" in caplog.text
    with pytest.raises(QcdocMemError, match=r"pip install .*\[semantic\]"):
        memory.search("jazz", mode="vector")


@pytest.mark.parametrize(
    ("origin", "command"),
    [
        ({"url": "file:///a%20b", "dir_info": {"editable": True}}, 'pip install -e "/a b[ollama]"'),
        ({"url": "file:///x.whl", "archive_info": {}}, 'pip install "qcdoc-mem[ollama] @ file:///x.whl"'),
        (
            {"url": "https://example.org/m", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            'pip install "qcdoc-mem[ollama] @ git+https://example.org/m@abc"',
        ),
        ({}, 'pip install ".[ollama]"'),
    ],
)
def test_an_extra_is_installed_from_where_the_package_was(origin, command, tmp_path, monkeypatch):
    installed = Distribution.at(write_files(tmp_path, {"direct_url.json": json.dumps(origin)}))
    monkeypatch.setattr("importlib.metadata.distributions", lambda name: [installed])
    assert missing_extra_message("ollama").endswith(command)


def test_the_distribution_offers_its_extras_and_a_plain_install_has_the_openai_client():
    distribution = metadata("qcdoc-mem")
    assert distribution["Requires-Python"] == ">=3.11"
    assert distribution["License-Expression"] == "MIT"
    assert set(distribution.get_all("Provides-Extra")) >= {"anthropic", "ollama", "postgres", "semantic"}
    assert [
        line for line in distribution.get_all("Requires-Dist") if "langchain-openai" in line and "extra" not in line
    ]
