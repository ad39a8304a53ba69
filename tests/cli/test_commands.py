"""The command line, as a real process."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from qcdoc_mem import __version__
from tests.support.commands import run_in_process
from tests.support.common import BIN, PROJECT, add, assistant, contents, user
from tests.support.processes import Forked

SAMPLES = [PROJECT / "examples/first-chat.txt", PROJECT / "examples/later-chat.json"]


def test_the_main_job_runs_with_no_key(run):
    receipts = run("ingest", *SAMPLES)
    assert "removed   I live in Porto" in receipts
    assert "built-in rules" in receipts
    context = run("context", "dinner ideas")
    assert all(kept in context for kept in ("vegetarian", "walnuts", "Lisbon", "uv over pip"))
    assert not any(junk in context for junk in ("Porto", "barge", "Pip,", "hills", "without asking"))
    assert "No new messages" in run("ingest", *SAMPLES)


def test_a_model_can_reread_what_the_rules_read(run, model, request):
    said = "User: Bees have been my thing for years"
    run("ingest", "-", stdin=said)
    request.getfixturevalue("with_model")
    model.reply = {"add": [add("User is into bees", "Bees have been my thing"), add("User owns a yacht", "my yacht")]}
    assert run("ingest", "-", "--json", stdin=said)["queued"] == 0
    receipts = run("ingest", "-", "--again", stdin=said)
    assert "rejected  User owns a yacht (its quote is in none of the user's messages)" in receipts
    assert "read by the model, 110 tokens" in receipts


@pytest.mark.parametrize("named", [{}, {"id": 1}])
def test_conversations_that_both_count_their_messages_from_one_are_both_read(run, named):
    for text in ("I'm vegetarian", "I live in Paris"):
        said = [user("Hi", id="1"), assistant("Hello!", id="2"), user(text, id="3")]
        assert text in run("ingest", "-", stdin=json.dumps({**named, "messages": said}))


def test_a_long_file_is_extracted_in_parts_and_stops_if_all_fail(run, model, request):
    lines = "\n".join(json.dumps({"messages": [user(f"Name river {number}")]}) for number in range(105))
    assert len(run("ingest", "-", "--json", "--user", "a", stdin=lines)["receipts"]) == 105
    request.getfixturevalue("with_model")
    model.status = 500
    assert "Stopped early" in run("ingest", "-", stdin=lines, code=1)
    assert run("status", "--json")["pending"] == 100


def test_one_bad_file_stores_nothing_and_is_named_with_its_line(run, root):
    Path("bad.jsonl").write_text('{"role": "user", "content": "Hi"}\n{"role": "wizard", "content": "Hi"}\n')
    error = run("ingest", SAMPLES[0], "bad.jsonl", code=2)
    assert error.startswith("Error: bad.jsonl, line 2:")
    assert ("wizard" in error, error.count("\n"), root.exists()) == (True, 1, False)
    assert "cannot read nowhere.txt" in run("ingest", "nowhere.txt", code=2)


def test_ingest_splits_a_file_that_is_over_the_limits(run, opened):
    messages = [user("ok")] * 10_000 + [user("I keep bees", id="last", timestamp="2026-02-01")]
    Path("long.json").write_text(json.dumps(messages))
    assert run("ingest", "long.json", "--json")["queued"] == 10_001
    (fact,) = opened().get()["facts"]
    assert (fact["message_id"], fact["created_at"]) == ("last", "2026-02-01T00:00:00Z")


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
    who = ("--user", "ada", "--agent", "chef")
    fact_id = run("remember", "Likes [bold]tea", "--category", "preference", "--json", *who)["id"]
    assert f"Likes [bold]tea\n  {fact_id}  preference" in run("search", "tea", *who)
    assert "喝茶" in run(
        "edit", fact_id, "喝茶", *who, in_process=False, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert run("show", "--json", *who) == opened().get(user_id="ada", agent_name="chef")
    assert run("delete", fact_id, *who).startswith(f"Deleted {fact_id}. To bring it back: qcdoc-mem undo commit_")
    assert "Nothing is remembered yet" in run("show", *who)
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


def test_a_terminal_gets_a_progress_bar(root):
    ours, theirs = pytest.importorskip("pty").openpty()
    command = [BIN / "qcdoc-mem", "ingest", *SAMPLES, "--data-dir", root]
    with Forked(command, stdout=subprocess.DEVNULL, stderr=theirs, env=os.environ | {"TERM": "xterm"}):
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
            while chunk := terminal.read(4096):
                shown += chunk
    assert b"Extracting" in shown
    assert b"2/2" in shown.partition(b"Extracting")[2]


COMMANDS = (
    "ingest context search remember show edit delete forget flush status history undo review audit note notes handoff "
    "hook setup prompts/eject prompts/check prompts/show eval doctor reindex backup restore export import prune "
    "token/create token/list token/revoke"
).split()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_takes_the_common_options(command):
    options = "--user ada --agent chef --data-dir memory --config c.yaml --json --help".split()
    done = run_in_process(*command.split("/"), *options)
    assert (done.returncode, done.stderr) == (0, "")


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


def test_a_failure_that_is_no_invalid_request_is_one_line_and_exit_1(run):
    error = run("search", "tea", "--mode", "vector", code=1)
    assert (error.count("\n"), "embeddings" in error) == (1, True)


def test_a_receipts_headline_says_what_read_it(run):
    assert ": stored (read by the built-in rules)\n" in run("ingest", "-", stdin="User: I keep bees")
