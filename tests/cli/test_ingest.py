"""The `ingest` command."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.common import BIN, PROJECT, WAIT_SECONDS, add, assistant, eventually, user
from tests.support.histories import JAN, JUN, chatgpt, entry, lines
from tests.support.processes import Forked

SAMPLES = [PROJECT / "examples/first-chat.txt", PROJECT / "examples/later-chat.json"]


def write_export(*chats, name="conversations.json"):
    Path(name).write_text(json.dumps(chats))
    return name


def test_histories_are_read_oldest_first_with_their_dates_and_only_once(run):
    files = [
        write_export(
            chatgpt("new", "I live in Lisbon", JUN), chatgpt("secret", "I keep bees", is_do_not_remember=True)
        ),
        write_export(chatgpt("old", "I live in Porto", JAN), name="older.json"),
    ]
    result = run("ingest", *files, "--json")
    assert [receipt["thread_id"] for receipt in result["receipts"]] == ["old", "new"]
    assert result["conversations"] == 2
    assert result["user_messages"] == 2
    assert result["skipped"] == {"do_not_remember": 1}
    (fact,) = run("show", "--json")["facts"]
    assert fact["content"] == "I live in Lisbon"
    assert fact["created_at"][:10] == "2024-06-01"
    assert fact["message_id"] == "u"
    again = run("ingest", *files, "--json")
    assert again["queued"] == 0
    assert again["receipts"] == []
    assert run("show", "--json")["facts"] == [fact]


def test_a_log_that_grew_gives_only_its_new_messages(run):
    log = lines(entry("1", None, "I keep bees"))
    assert run("ingest", "-", "--json", stdin=log)["queued"] == 1
    assert run("ingest", "-", "--json", stdin=log + lines(entry("2", "1", "I live in Oslo")))["queued"] == 1


def test_an_export_that_is_cut_off_stores_nothing(run, root):
    error = run("ingest", "-", stdin=json.dumps([chatgpt("a", "I row"), chatgpt("b", "I ski")])[:-9], code=2)
    assert "cut off" in error
    assert not root.exists()


@pytest.mark.usefixtures("with_model")
def test_the_estimate_spends_nothing_and_counts_only_what_is_new(run, model, root):
    chats = [chatgpt("a", "I keep bees"), chatgpt("b", "Thanks"), chatgpt("c", "I ski", is_do_not_remember=True)]
    cost = run("ingest", write_export(*chats), "--estimate", "--json")["estimate"]
    assert cost["calls"] == 1
    assert model.requests == []
    assert not root.exists()
    (call,) = run("prompts", "show", write_export(*chats), "--json")["calls"]
    assert cost["tokens"] == pytest.approx(call["tokens"]["total"], rel=0.05)
    assert run("ingest", write_export(*chats), "--json")["estimate"] == cost
    assert len(model.requests) == 1
    report = run("ingest", write_export(*chats), "--estimate")
    assert "Skipped 1 conversation marked do-not-remember.\nThis takes about 0 model calls" in report


@pytest.mark.usefixtures("with_model")
def test_a_terminal_is_asked_before_many_tokens_are_spent(model, root):
    controller, terminal_end = pytest.importorskip("pty").openpty()
    file = write_export(*(chatgpt(f"t{number}", "I keep bees") for number in range(100)))
    os.write(controller, b"n\n")
    command = [BIN / "qcdoc-mem", "ingest", file, "--data-dir", root]
    environment = os.environ | {"TERM": "dumb"}
    done = subprocess.run(command, stdin=terminal_end, stderr=terminal_end, env=environment, timeout=WAIT_SECONDS)
    output = b""
    while b"nothing was stored" not in output:
        output += os.read(controller, 10_000)
    os.close(controller)
    os.close(terminal_end)
    assert b"about 100 model calls" in output
    assert done.returncode == 1
    assert model.requests == []
    assert not root.exists()


@pytest.mark.usefixtures("with_model")
def test_a_killed_ingest_continues_where_it_stopped(run, model, root):
    def stall_at_the_third(_):
        if len(model.requests) == 2:
            model.gate.clear()
        return {}

    model.reply = stall_at_the_third
    file = write_export(*(chatgpt(f"t{number}", f"Name river {number}.", JAN + number) for number in range(103)))
    with Forked([BIN / "qcdoc-mem", "ingest", file, "--data-dir", root], stderr=subprocess.PIPE) as process:
        eventually(lambda: len(model.requests) == 3)
        process.kill()
        assert b"Extracting, part 1 of 2" in process.stderr.read()
    model.gate.set()
    result = run("ingest", file, "--json")
    assert [receipt["thread_id"] for receipt in result["receipts"]] == [f"t{number}" for number in range(2, 103)]
    assert result["queued"] == 6
    assert len(model.requests) == 104


def test_ingest_and_context_work_without_an_api_key(run):
    receipts = run("ingest", *SAMPLES)
    assert "removed   I live in Porto" in receipts
    assert "built-in rules" in receipts
    context = run("context", "dinner ideas")
    assert all(kept in context for kept in ("vegetarian", "walnuts", "Lisbon", "uv over pip"))
    assert not any(junk in context for junk in ("Porto", "barge", "Pip,", "hills", "without asking"))
    assert "No new messages" in run("ingest", *SAMPLES)


def test_a_model_can_reread_what_the_rules_read(run, model, request):
    transcript = "User: Bees have been my thing for years"
    run("ingest", "-", stdin=transcript)
    request.getfixturevalue("with_model")
    model.reply = {"add": [add("User is into bees", "Bees have been my thing"), add("User owns a yacht", "my yacht")]}
    assert run("ingest", "-", "--json", stdin=transcript)["queued"] == 0
    receipts = run("ingest", "-", "--again", stdin=transcript)
    assert "rejected  User owns a yacht (its quote is in none of the user's messages)" in receipts
    assert "read by the model, 110 tokens" in receipts


@pytest.mark.parametrize("thread_fields", [{}, {"id": 1}])
def test_conversations_that_both_count_their_messages_from_one_are_both_read(run, thread_fields):
    for text in ("I'm vegetarian", "I live in Paris"):
        messages = [user("Hi", id="1"), assistant("Hello!", id="2"), user(text, id="3")]
        assert text in run("ingest", "-", stdin=json.dumps({**thread_fields, "messages": messages}))


def test_a_long_file_is_extracted_in_parts_and_stops_if_all_fail(run, model, request):
    json_lines = "\n".join(json.dumps({"messages": [user(f"Name river {number}")]}) for number in range(105))
    assert len(run("ingest", "-", "--json", "--user", "a", stdin=json_lines)["receipts"]) == 105
    request.getfixturevalue("with_model")
    model.status = 500
    assert "Stopped early" in run("ingest", "-", stdin=json_lines, code=1)
    assert run("status", "--json")["pending"] == 100


def test_one_bad_file_stores_nothing_and_is_named_with_its_line(run, root):
    Path("bad.jsonl").write_text('{"role": "user", "content": "Hi"}\n{"role": "wizard", "content": "Hi"}\n')
    error = run("ingest", SAMPLES[0], "bad.jsonl", code=2)
    assert error.startswith("Error: bad.jsonl, line 2:")
    assert "wizard" in error
    assert error.count("\n") == 1
    assert not root.exists()
    assert "cannot read nowhere.txt" in run("ingest", "nowhere.txt", code=2)


def test_ingest_splits_a_file_that_is_over_the_limits(run, opened):
    messages = [user("ok")] * 10_000 + [user("I keep bees", id="last", timestamp="2026-02-01")]
    Path("long.json").write_text(json.dumps(messages))
    assert run("ingest", "long.json", "--json")["queued"] == 10_001
    (fact,) = opened().get()["facts"]
    assert fact["message_id"] == "last"
    assert fact["created_at"] == "2026-02-01T00:00:00Z"


def test_a_terminal_gets_a_progress_bar(root):
    controller, terminal_end = pytest.importorskip("pty").openpty()
    command = [BIN / "qcdoc-mem", "ingest", *SAMPLES, "--data-dir", root]
    with Forked(command, stdout=subprocess.DEVNULL, stderr=terminal_end, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal_end)
        output = b""
        with open(controller, "rb", buffering=0) as terminal, suppress(OSError):
            while chunk := terminal.read(4096):
                output += chunk
    assert b"Extracting" in output
    assert b"2/2" in output.partition(b"Extracting")[2]


def test_a_receipts_headline_says_what_read_it(run):
    assert ": stored (read by the built-in rules)\n" in run("ingest", "-", stdin="User: I keep bees")
