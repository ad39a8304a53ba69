"""A process that never flushes still learns: as it exits, or else before the next one recalls."""

import subprocess
import sys
import threading
import time

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from qcdoc_mem.extraction import short_runs
from qcdoc_mem.extraction.flush import Flusher
from qcdoc_mem.extraction.short_runs import _close_all, _finish_all
from tests.support.common import WAIT_SECONDS, add, contents, eventually, new_python, python, user

pytestmark = pytest.mark.both_stores
BEES = {"add": [add("Keeps bees", "I keep bees")]}
READS = {
    "context": lambda memory: memory.context(user_id="ada"),
    "search": lambda memory: memory.search("bees", user_id="ada"),
    "get": lambda memory: memory.get(user_id="ada"),
}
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


@pytest.fixture
def waits(monkeypatch):
    """The users and the time allowed, for each wait of a read or an exit."""
    recorded_waits = []
    drain = Flusher.drain

    def record_and_drain(self, entry_ids, seconds):
        recorded_waits.append((list(entry_ids), seconds))
        return drain(self, entry_ids, seconds)

    monkeypatch.setattr(Flusher, "drain", record_and_drain)
    return recorded_waits


def leave_queued(opened, model, *names):
    with opened(model=model.settings) as earlier:
        for name in names:
            earlier.remember_conversation([user("I keep bees")], user_id=name)


@pytest.mark.skipif((3, 12) <= sys.version_info < (3, 12, 3), reason="this Python starts no thread at exit")
def test_a_script_extracts_its_conversation_as_it_exits(opened, root):
    with python(SCRIPT, root, WAIT_SECONDS, "", stderr=subprocess.PIPE, text=True) as script:
        assert (script.stderr.read(), script.wait(WAIT_SECONDS)) == ("", 0)
    assert contents(opened(read_only=True)) == ["I keep bees"]


@pytest.mark.files_only
@pytest.mark.usefixtures("with_model")
def test_a_model_that_hangs_does_not_delay_the_exit_and_loses_nothing(opened, model, root):
    model.reply = BEES
    model.gate.clear()
    with python(SCRIPT, root, 0.2, "calling", stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as script:
        assert model.called.wait(WAIT_SECONDS / 3)
        _, errors = script.communicate("\n", WAIT_SECONDS / 2)
    assert ("stay queued for the next process" in errors, script.returncode) == (True, 0)
    model.gate.set()
    memory = opened()
    status = memory.status()
    assert (status["failed"], "ended before the model had answered" in str(status["problems"])) == (1, True)
    assert (memory.flush()["ok"], contents(memory)) == (True, ["Keeps bees"])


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


@pytest.mark.parametrize("read", READS)
def test_the_first_read_waits_for_what_an_earlier_process_left_and_for_nothing_else(opened, model, read):
    model.reply = BEES
    with opened(model=model.settings) as first:
        for name in ("ada", "bo"):
            first.remember_conversation([user("I keep bees")], user_id=name)
        assert ("Keeps bees" in str(READS[read](first)), model.requests) == (False, [])
    second = opened(model=model.settings)
    assert "Keeps bees" in str(READS[read](second))
    assert (len(model.requests), second.status()["pending"]) == (1, 1)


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


@pytest.mark.parametrize("ending", ["exit", "close"])
def test_a_call_that_outlasts_a_read_is_recorded_and_delays_no_later_run(opened, model, monkeypatch, waits, ending):
    monkeypatch.setattr(short_runs, "CATCH_UP_SECONDS", 0.1)
    monkeypatch.setattr(short_runs, "_RECORDING_SECONDS", WAIT_SECONDS)
    monkeypatch.setattr("qcdoc_mem.extraction.worker._CLOSE_SECONDS", 0)
    model.reply = BEES
    model.gate.clear()
    with opened(model=model.settings, debounce_seconds=0, background_extraction=False) as first:
        first.remember_conversation([user("I keep bees")], user_id="ada")
    with opened(model=model.settings, debounce_seconds=0) as second:
        assert model.called.wait(WAIT_SECONDS)
        second.context(user_id="ada")
        second.context(user_id="ada")
        if ending == "exit":
            _finish_all()
            _close_all()
    assert len(waits) == 1
    third = opened(model=model.settings)
    status = third.status()
    assert (status["failed"], status["usage"]["calls"], len(model.requests)) == (1, 1, 1)
    assert "run `qcdoc-mem flush`" in str(status["problems"])
    monkeypatch.setattr("qcdoc_mem.extraction.batch_scheduler.POLL_SECONDS", 3_600)  # Its retry now counts as due.
    assert (contents(third, user_id="ada"), len(waits)) == ([], 1)
    model.gate.set()
    assert (third.flush()["ok"], contents(third, user_id="ada")) == (True, ["Keeps bees"])


@pytest.mark.files_only
def test_only_time_spent_waiting_counts_against_the_allowance(opened, model, monkeypatch):
    model.reply = BEES
    leave_queued(opened, model, "ada", "bo")
    memory = opened(model=model.settings)
    assert contents(memory, user_id="ada") == ["Keeps bees"]
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + short_runs.CATCH_UP_SECONDS + 1)
    assert contents(memory, user_id="bo") == ["Keeps bees"]


class GatedEmbedder(DeterministicFakeEmbedding):
    """It answers a query only once it is released."""

    asked: threading.Event
    released: threading.Event
    model_config = {"arbitrary_types_allowed": True}  # noqa: RUF012

    def embed_query(self, text):
        self.asked.set()
        self.released.wait(WAIT_SECONDS)
        return super().embed_query(text)


@pytest.mark.files_only
@pytest.mark.parametrize("waiter", ["flush", "exit"])
def test_extraction_waits_for_a_slow_embedder_until_an_exit_waits_for_it(opened, model, monkeypatch, waiter):
    monkeypatch.setattr("qcdoc_mem.retrieval.retriever._AGENT_WAITS_SECONDS", 0.01)
    embedder = GatedEmbedder(size=4, asked=threading.Event(), released=threading.Event())
    model.reply = BEES
    memory = opened(model=model.settings, embeddings=embedder, debounce_seconds=0)
    memory.remember("Plays the oboe")
    memory.remember_conversation([user("I keep bees")])
    assert embedder.asked.wait(WAIT_SECONDS)
    try:
        if waiter == "flush":
            memory.flush(timeout_seconds=0.3)
            assert model.requests == []
        else:
            _finish_all()
            assert "Keeps bees" in contents(memory)
    finally:
        embedder.released.set()
    assert (memory.flush()["ok"], sorted(contents(memory))) == (True, ["Keeps bees", "Plays the oboe"])


def test_a_call_that_got_only_the_end_of_a_wait_is_waited_for_by_the_next_run(opened, model, monkeypatch):
    monkeypatch.setattr(short_runs, "_RECORDING_SECONDS", WAIT_SECONDS)
    monkeypatch.setattr("qcdoc_mem.extraction.worker._CLOSE_SECONDS", 0)
    model.reply = BEES
    model.gate.clear()
    leave_queued(opened, model, "ada")
    drain = Flusher.drain

    def run_out_as_the_call_begins(self, entry_ids, _seconds):
        eventually(lambda: drain(self, entry_ids, 0.05) or model.called.is_set())
        return False

    with monkeypatch.context() as patch, opened(model=model.settings) as second:
        patch.setattr(Flusher, "drain", run_out_as_the_call_begins)
        assert contents(second, user_id="ada") == []
    model.gate.set()
    assert contents(opened(model=model.settings), user_id="ada") == ["Keeps bees"]


@pytest.mark.files_only
@pytest.mark.usefixtures("with_model")
def test_a_flush_in_the_hosts_exit_hook_gets_the_reply_that_exit_gave_up_on(model, root):
    code = """
        import atexit, sys
        from qcdoc_mem import open_memory
        from qcdoc_mem.extraction import short_runs

        def flush():
            print("flushing", flush=True)
            print([receipt["status"] for receipt in memory.flush()["receipts"]])

        short_runs.EXIT_SECONDS = 0.1
        memory = open_memory(storage_path=sys.argv[1], debounce_seconds=0)
        atexit.register(flush)
        memory.remember_conversation([{"role": "user", "content": "I keep bees"}])
        input()
    """
    model.reply = BEES
    model.gate.clear()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with new_python(code, root, **pipes, text=True) as script:
        assert model.called.wait(WAIT_SECONDS)
        print(file=script.stdin, flush=True)
        assert script.stdout.readline() == "flushing\n"
        model.gate.set()
        assert script.communicate(timeout=WAIT_SECONDS) == ("['stored']\n", "")
    assert len(model.requests) == 1


@pytest.mark.files_only
def test_exit_does_not_crash_while_background_work_is_loading():
    code = """
        import threading, time
        from typing import Annotated
        from pydantic import AfterValidator, TypeAdapter
        from qcdoc_mem.concurrency import forks
        from qcdoc_mem.extraction import short_runs
        from qcdoc_mem.concurrency.threads import background_thread

        native = TypeAdapter(Annotated[float, AfterValidator(time.sleep)])
        began = threading.Event()

        def work():
            with forks.importing():
                began.set()
                for _ in range(200):
                    native.validate_python(0.001)
            while True:
                native.validate_python(0.001)

        background_thread("extraction", work).start()
        began.wait()
    """
    with new_python(code) as script:
        assert script.wait(WAIT_SECONDS) == 0
