"""`ingest` on chat histories, as a real process."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.common import BIN, WAIT_SECONDS, eventually
from tests.support.histories import JAN, JUN, chatgpt, entry, lines
from tests.support.processes import Forked


def export(*chats, name="conversations.json"):
    Path(name).write_text(json.dumps(chats))
    return name


def test_histories_are_read_oldest_first_with_their_dates_and_only_once(run):
    files = [
        export(chatgpt("new", "I live in Lisbon", JUN), chatgpt("secret", "I keep bees", is_do_not_remember=True)),
        export(chatgpt("old", "I live in Porto", JAN), name="older.json"),
    ]
    result = run("ingest", *files, "--json")
    assert [receipt["thread_id"] for receipt in result["receipts"]] == ["old", "new"]
    assert (result["conversations"], result["user_messages"], result["skipped"]) == (2, 2, {"do_not_remember": 1})
    (fact,) = run("show", "--json")["facts"]
    assert (fact["content"], fact["created_at"][:10], fact["message_id"]) == ("I live in Lisbon", "2024-06-01", "u")
    again = run("ingest", *files, "--json")
    assert (again["queued"], again["receipts"], run("show", "--json")["facts"]) == (0, [], [fact])


def test_a_log_that_grew_gives_only_its_new_messages(run):
    log = lines(entry("1", None, "I keep bees"))
    assert run("ingest", "-", "--json", stdin=log)["queued"] == 1
    assert run("ingest", "-", "--json", stdin=log + lines(entry("2", "1", "I live in Oslo")))["queued"] == 1


def test_an_export_that_is_cut_off_stores_nothing(run, root):
    error = run("ingest", "-", stdin=json.dumps([chatgpt("a", "I row"), chatgpt("b", "I ski")])[:-9], code=2)
    assert ("cut off" in error, root.exists()) == (True, False)


@pytest.mark.usefixtures("with_model")
def test_the_estimate_spends_nothing_and_counts_only_what_is_new(run, model, root):
    chats = [chatgpt("a", "I keep bees"), chatgpt("b", "Thanks"), chatgpt("c", "I ski", is_do_not_remember=True)]
    cost = run("ingest", export(*chats), "--estimate", "--json")["estimate"]
    assert (cost["calls"], model.requests, root.exists()) == (1, [], False)
    (call,) = run("prompts", "show", export(*chats), "--json")["calls"]
    assert cost["tokens"] == pytest.approx(call["tokens"]["total"], rel=0.05)
    assert run("ingest", export(*chats), "--json")["estimate"] == cost
    assert len(model.requests) == 1
    report = run("ingest", export(*chats), "--estimate")
    assert "Skipped 1 conversation marked do-not-remember.\nThis takes about 0 model calls" in report


@pytest.mark.usefixtures("with_model")
def test_a_terminal_is_asked_before_many_tokens_are_spent(model, root):
    ours, theirs = pytest.importorskip("pty").openpty()
    file = export(*(chatgpt(f"t{number}", "I keep bees") for number in range(100)))
    os.write(ours, b"n\n")
    command, quiet = [BIN / "qcdoc-mem", "ingest", file, "--data-dir", root], os.environ | {"TERM": "dumb"}
    done = subprocess.run(command, stdin=theirs, stderr=theirs, env=quiet, timeout=WAIT_SECONDS)
    shown = b""
    while b"nothing was stored" not in shown:
        shown += os.read(ours, 10_000)
    os.close(ours), os.close(theirs)
    assert b"about 100 model calls" in shown
    assert (done.returncode, model.requests, root.exists()) == (1, [], False)


@pytest.mark.usefixtures("with_model")
def test_a_killed_ingest_carries_on_where_it_stopped(run, model, root):
    def stall_at_the_third(_):
        if len(model.requests) == 2:
            model.gate.clear()
        return {}

    model.reply = stall_at_the_third
    file = export(*(chatgpt(f"t{number}", f"Name river {number}.", JAN + number) for number in range(103)))
    with Forked([BIN / "qcdoc-mem", "ingest", file, "--data-dir", root], stderr=subprocess.PIPE) as process:
        eventually(lambda: len(model.requests) == 3)
        process.kill()
        assert b"Extracting, part 1 of 2" in process.stderr.read()
    model.gate.set()
    result = run("ingest", file, "--json")
    assert [receipt["thread_id"] for receipt in result["receipts"]] == [f"t{number}" for number in range(2, 103)]
    assert (result["queued"], len(model.requests)) == (6, 104)
