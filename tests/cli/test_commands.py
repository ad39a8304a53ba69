"""What all the commands have in common, and the everyday ones."""

import os
import subprocess
from pathlib import Path

import pytest

from qcdoc_mem import __version__
from tests.support.commands import run_in_process
from tests.support.common import BIN, contents


@pytest.mark.usefixtures("with_model")
def test_a_failing_model_exits_1_and_keeps_the_work(run, model, memory):
    model.status = 503
    assert "qcdoc-mem flush" in run("ingest", "-", stdin="User: I keep bees", code=1)
    assert "1 batch, of which 1 failed" in run("status")
    for _ in range(3):
        memory.flush()
    assert run("flush", "--discard") == "Dropped 1 parked batch.\n"
    assert run("flush") == "Nothing was queued.\n"


def test_the_everyday_commands(run, opened, history):
    flags = ("--user", "ada", "--agent", "chef")
    fact_id = run("remember", "Likes [bold]tea", "--category", "preference", "--json", *flags)["id"]
    assert f"Likes [bold]tea\n  {fact_id}  preference" in run("search", "tea", *flags)
    assert "喝茶" in run(
        "edit", fact_id, "喝茶", *flags, in_process=False, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert run("show", "--json", *flags) == opened().get(user_id="ada", agent_name="chef")
    assert run("delete", fact_id, *flags).startswith(f"Deleted {fact_id}. To bring it back: qcdoc-mem undo commit_")
    assert "Nothing is remembered yet" in run("show", *flags)
    assert {commit.actor for commit in history("ada")} == {"cli"}


def test_forget_asks_first(run, opened):
    opened().remember("Likes tea")
    assert "nothing was erased" in run("forget", stdin="n\n", code=1)
    run("forget", code=1)
    assert contents(opened()) == ["Likes tea"]
    assert run("forget", "--yes").startswith("Erased 1 fact")


@pytest.mark.parametrize("arguments", [("search",), ("remember", " "), ("show", "--limit", "many"), ("nonesuch",)])
def test_an_invalid_request_is_one_line_and_exit_2(run, arguments):
    assert run(*arguments, code=2).count("\n") == 1


@pytest.mark.parametrize("name", ["qcdoc-mem", "qcdoc-mem-mcp"])
def test_both_commands_have_a_version(name):
    assert __version__ in subprocess.check_output([BIN / name, "--version"], text=True)


COMMANDS = (
    "ingest context search remember show edit delete forget flush status history undo review audit note notes handoff "
    "hook setup prompts/eject prompts/check prompts/show eval doctor reindex backup restore export import prune "
    "token/create token/list token/revoke"
).split()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_takes_the_common_options(command):
    options = "--user ada --agent chef --data-dir memory --config c.yaml --json --help".split()
    done = run_in_process(*command.split("/"), *options)
    assert done.returncode == 0
    assert done.stderr == ""


def test_with_json_a_command_prints_the_sdks_result(run, opened):
    memory = opened()
    memory.remember("Likes tea")
    memory.note("kiln", "Plan", "Make tea")
    assert run("context", "tea", "--json") == memory.context("tea")
    assert run("search", "tea", "--json") == memory.search("tea")
    assert run("history", "--json") == memory.history()
    assert run("notes", "--json") == memory.notes()
    assert run("flush", "--json") == memory.flush()


def test_a_command_reads_the_named_config_file_and_its_flags_win(run, opened):
    Path("c.yaml").write_text("server: {default_user_id: ada}\nmemory: {backend_config: {storage_path: elsewhere}}")
    run("remember", "Likes tea", "--config", "c.yaml")
    run("remember", "Likes figs", "--config", "c.yaml", "--user", "bo")
    assert [contents(opened(), user_id=name) for name in ("ada", "bo")] == [["Likes tea"], ["Likes figs"]]


def test_a_failure_other_than_an_invalid_request_is_one_line_and_exit_1(run):
    error = run("search", "tea", "--mode", "vector", code=1)
    assert error.count("\n") == 1
    assert "embeddings" in error
