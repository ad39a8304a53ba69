"""A process that never flushes still learns: as it exits, or else before the next one recalls."""

import subprocess
import sys

import pytest

from qcdoc_mem.extraction.short_runs import _finish_all
from tests.support import WAIT_SECONDS, add, contents, new_python, user

pytestmark = pytest.mark.both_stores
BEES = {"add": [add("Keeps bees", "I keep bees")]}
SCRIPT = """
    import sys
    from qcdoc_mem import open_memory
    from qcdoc_mem.extraction import short_runs

    short_runs.EXIT_SECONDS = float(sys.argv[2])
    memory = open_memory(storage_path=sys.argv[1], debounce_seconds=0 if sys.argv[3] == "calling" else 30)
    memory.remember_conversation([{"role": "user", "content": "I keep bees"}])
    if sys.argv[3] == "calling":
        input()
"""


@pytest.mark.skipif((3, 12) <= sys.version_info < (3, 12, 3), reason="this Python starts no thread at exit")
def test_a_script_extracts_its_conversation_as_it_exits(opened, root):
    with new_python(SCRIPT, root, WAIT_SECONDS, "", stderr=subprocess.PIPE, text=True) as script:
        assert (script.stderr.read(), script.wait(WAIT_SECONDS)) == ("", 0)
    assert contents(opened(read_only=True)) == ["I keep bees"]


@pytest.mark.files_only
@pytest.mark.usefixtures("with_model")
def test_a_model_that_hangs_does_not_hold_the_exit_and_loses_nothing(opened, model, root):
    model.reply = BEES
    model.gate.clear()
    with new_python(SCRIPT, root, 0.2, "calling", stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as script:
        assert model.called.wait(WAIT_SECONDS / 3)
        _, errors = script.communicate("\n", WAIT_SECONDS / 2)
    assert ("stay queued for the next process" in errors, script.returncode) == (True, 0)
    model.gate.set()
    assert "Keeps bees" in opened().context()["context"]


def test_exit_leaves_alone_what_was_closed_flushed_or_left_to_workers(opened, model):
    model.status = 503
    with opened(model=model.settings) as closed:
        closed.remember_conversation([user("I keep bees")], user_id="ada")
    opened(model=model.settings, background_extraction=False).remember_conversation([user("I row")], user_id="bo")
    flushed = opened(model=model.settings)
    flushed.remember_conversation([user("I ski")], user_id="cy")
    flushed.flush(user_id="cy")
    _finish_all()
    assert len(model.requests) == 1


def test_the_first_context_waits_for_what_an_earlier_process_left_and_for_nothing_else(opened, model):
    model.reply = BEES
    with opened(model=model.settings) as first:
        for name in ("ada", "bo"):
            first.remember_conversation([user("I keep bees")], user_id=name)
        assert (first.context(user_id="ada")["context"], model.requests) == ("", [])
    second = opened(model=model.settings)
    assert "Keeps bees" in second.context(user_id="ada")["context"]
    assert (len(model.requests), second.status()["pending"]) == (1, 1)
    assert [receipt["status"] for receipt in second.flush(user_id="ada")["receipts"]] == ["stored"]


def test_all_users_share_one_bounded_wait_for_a_model_that_hangs(opened, model, monkeypatch):
    monkeypatch.setattr("qcdoc_mem.extraction.short_runs.CATCH_UP_SECONDS", 0.2)
    model.gate.clear()
    with opened(model=model.settings) as first:
        for name in ("ada", "bo"):
            first.remember("Plays the oboe", user_id=name)
            first.remember_conversation([user("I keep bees")], user_id=name)
    second = opened(model=model.settings)
    assert "oboe" in second.context(user_id="ada")["context"]
    assert model.called.wait(WAIT_SECONDS)
    assert "oboe" in second.context(user_id="bo")["context"]
    model.gate.set()
    assert (second.flush(user_id="ada")["ok"], len(model.requests)) == (True, 1)
