"""Real processes: killed at every step, racing each other, and out of disk space."""

import errno
import itertools
import json
import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from qcdoc_mem import QcdocMemError
from qcdoc_mem.storage import disk
from tests.support.common import WAIT_SECONDS, add, contents, fact_file, files_containing, python, summary, user
from tests.support.killing import folders_after_each_kill

MOVED = "I moved to Lisbon. I keep bees."
MOVE = {
    "add": [add("User lives in Lisbon", "I moved to Lisbon", replaces=["f1"]), add("User keeps bees", "I keep bees")],
    "summaries": [summary("Lives in Lisbon.", "I moved to Lisbon")],
}
# What `state` returns before the move has been extracted, after it, and once the user has been erased.
BEFORE = (["User lives in Porto"], "")
AFTER = (["User keeps bees", "User lives in Lisbon"], "Lives in Lisbon.")
EMPTY = ([], "")

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL")


def state(memory):
    """Return the texts of the facts, and the summary."""
    return contents(memory), memory.get()["summaries"]["personalContext"]


def files_with_any(folder, *words):
    paths = []
    for word in words:
        paths += files_containing(folder, word)
    return paths


@pytest.fixture
def memory(opened, model):
    """A memory with no background work. Its folder is copied for each step, and must not change meanwhile."""
    return opened(model=model.settings, background_extraction=False)


@pytest.fixture
def killed_at_each_step(root, model, opened):
    """A function that yields a memory and its folder for each step at which an action was killed.

    The last pair is from a run that was not killed.
    """

    def run(action):
        setup = f"memory = open_memory(storage_path=root, model={model.settings})"
        for folder in folders_after_each_kill(root, action, setup):
            # With background extraction, the first read would finish the work before the test had seen it.
            with opened(storage_path=folder, model=model.settings, background_extraction=False) as survivor:
                yield survivor, folder

    return run


@pytest.fixture
def queued_move(memory, model):
    """The user has one fact, and a conversation that will replace it is queued."""
    model.reply = MOVE
    memory.remember("User lives in Porto")
    memory.remember_conversation([user(MOVED)])


@pytest.mark.usefixtures("queued_move")
@pytest.mark.slow
def test_an_extraction_killed_at_any_step_is_whole_or_absent_and_then_happens_once(killed_at_each_step):
    pending_counts = set()
    for survivor, folder in killed_at_each_step("memory.flush()"):
        state_after_kill = state(survivor)
        pending_count = survivor.status()["pending"]
        assert (state_after_kill, pending_count) in [(BEFORE, 1), (AFTER, 0)]
        pending_counts.add(pending_count)
        assert survivor.flush()["ok"]
        assert (state(survivor), len(list(folder.glob("users/*/.history/*/*")))) == (AFTER, 2)
        assert [hit["content"] for hit in survivor.search("lives")["results"]] == ["User lives in Lisbon"]
    assert pending_counts == {0, 1}


def test_a_submission_killed_at_any_step_is_queued_exactly_once_when_sent_again(memory, killed_at_each_step):
    memory.remember("User lives in Porto")
    queued_on_resending = []
    for survivor, _ in killed_at_each_step(f"memory.remember_conversation({[user(MOVED)]})"):
        queued_on_resending.append(survivor.remember_conversation([user(MOVED)])["queued"])
        assert survivor.status()["pending"] == 1
    # The earliest kill loses the submission, and the run that was not killed has stored it.
    assert (queued_on_resending[0], queued_on_resending[-1]) == (1, 0)


@pytest.mark.usefixtures("queued_move")
def test_forgetting_a_user_killed_at_any_step_is_whole_or_absent(killed_at_each_step):
    was_erased = []
    for survivor, folder in killed_at_each_step("memory.forget()"):
        outcome = (state(survivor), survivor.status()["pending"])
        assert outcome in [(BEFORE, 1), (EMPTY, 0)]
        was_erased.append(outcome == (EMPTY, 0))
        if was_erased[-1]:
            assert files_with_any(folder, "porto", "lisbon") == []
        else:
            assert files_containing(folder, "porto")
            assert files_containing(folder, "lisbon")
    # The earliest kill erases nothing, and the run that was not killed erases everything.
    assert (was_erased[0], was_erased[-1]) == (False, True)


def test_recovery_keeps_an_edit_made_after_the_crash(opened, root):
    fact_id = opened().remember("Likes tea")["id"]
    code = """
        import os, sys
        from qcdoc_mem import open_memory
        replace = os.replace
        os.replace = lambda old, new: os._exit(9) if str(new).endswith(".md") else replace(old, new)
        open_memory(storage_path=sys.argv[1]).update_fact(sys.argv[2], content="Likes coffee")
    """
    assert python(code, root, fact_id).wait(WAIT_SECONDS) == 9
    journal = root / "users/default/.journal/commit.json"
    assert journal.exists()
    fact_file(root, fact_id).write_text("Likes cocoa")
    memory = opened()
    assert contents(memory) == ["Likes cocoa"]
    # Recovery has run: the journal is gone, and the rest of the commit is in place.
    assert not journal.exists()
    assert len(memory.history()["commits"]) == 2


def die_during_commit(root, action):
    """Run an action in a process that dies after the moment of its commit, before it changes any fact's file."""
    code = f"""
        import os, sys
        from qcdoc_mem import open_memory
        memory = open_memory(storage_path=sys.argv[1])
        replace = os.replace

        def replace_and_die_once_committed(old, new):
            replace(old, new)
            if str(new).endswith("commit.json"):
                os._exit(9)

        os.replace = replace_and_die_once_committed
        {action}
    """
    assert python(code, root).wait(WAIT_SECONDS) == 9


def test_recovery_does_not_delete_a_file_that_was_edited_after_the_crash(opened, root):
    fact_id = opened().remember("Likes tea")["id"]
    die_during_commit(root, f"memory.delete_fact({fact_id!r})")
    fact_file(root, fact_id).write_text("Likes cocoa")
    memory = opened()
    assert contents(memory) == ["Likes cocoa"]
    assert len(memory.history()["commits"]) == 2


def test_an_erasure_first_finishes_the_commit_that_a_dead_process_left(opened, root):
    memory = opened(background_extraction=False)
    fact_id = memory.remember("Takes zqxcanary")["id"]
    die_during_commit(root, "memory.remember('Keeps bees')")
    memory.delete_fact(fact_id, erase=True)
    assert contents(memory) == ["Keeps bees"]
    assert files_containing(root, "zqxcanary") == []


def test_an_acknowledged_conversation_outlives_its_process(opened, root):
    code = """
        import os, sys
        from qcdoc_mem import open_memory
        open_memory(storage_path=sys.argv[1]).remember_conversation([{"role": "user", "content": "I row on Sundays"}])
        os._exit(0)
    """
    assert python(code, root).wait(WAIT_SECONDS) == 0
    memory = opened()
    assert memory.flush()["ok"]
    assert contents(memory) == ["I row on Sundays"]


FLUSH = """
    import json, sys
    from qcdoc_mem import open_memory
    open_memory(storage_path=sys.argv[1], model=json.loads(sys.argv[2])).flush()
"""


@pytest.mark.usefixtures("queued_move")
def test_a_process_killed_during_the_model_call_gives_up_its_lease(memory, model, root):
    model.gate.clear()
    with python(FLUSH, root, json.dumps(model.settings)) as child:
        assert model.called.wait(WAIT_SECONDS)
        assert (memory.flush(timeout_seconds=0.3)["ok"], len(model.requests)) == (False, 1)
        child.kill()
    model.gate.set()
    assert memory.flush()["ok"]
    assert state(memory) == AFTER


@pytest.mark.usefixtures("queued_move")
@pytest.mark.parametrize("status", [200, 500])
def test_forgetting_during_the_model_call_of_another_process_leaves_no_text(memory, model, root, status):
    model.status = status
    model.gate.clear()
    with python(FLUSH, root, json.dumps(model.settings)) as child:
        assert model.called.wait(WAIT_SECONDS)
        assert memory.forget()["cancelled"] == 1
        model.gate.set()
    assert (child.returncode, state(memory), list((root / "users").iterdir())) == (0, EMPTY, [])
    assert files_with_any(root, "porto", "lisbon", "bees") == []


def test_four_processes_write_one_user(opened, root):
    code = """
        import sys
        from qcdoc_mem import open_memory
        with open_memory(storage_path=sys.argv[1]) as memory:
            for n in range(25):
                saved = memory.remember(f"Visited station {sys.argv[2]}{n:02}")
                assert memory.search(f"{sys.argv[2]}{n:02}")["results"][0]["id"] == saved["id"]
                memory.remember("Visited the shared station")
    """
    children = [python(code, root, number) for number in range(1, 5)]
    assert [child.wait(2 * WAIT_SECONDS) for child in children] == [0] * 4
    memory = opened()
    assert len(contents(memory)) == 101
    assert len(list(root.rglob("*.md"))) == 101
    assert len(memory.search("station", limit=200)["results"]) == 101
    assert json.loads((root / "users/default/memory.json").read_text())["revision"] == 101


def test_threads_share_one_memory(opened):
    memory = opened()

    def work(number):
        caller = {"user_id": f"u{number % 2}", "agent_name": f"a{number % 3}"}
        memory.remember(f"Visited station {number}", **caller)
        assert memory.remember_conversation([user("thanks")], thread_id=str(number), **caller)["queued"] == 1
        assert f"station {number}\n" in memory.context("station", **caller)["context"]
        memory.flush()  # Other threads go on queueing, so only the last flush can be expected to leave nothing.

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(48)))
    assert memory.flush()["ok"]
    for user_id in ("u0", "u1"):
        for agent_name in ("a0", "a1", "a2"):
            assert memory.get(user_id=user_id, agent_name=agent_name)["total"] == 8


def test_erasing_a_fact_killed_at_any_step_is_whole_or_absent(opened, killed_at_each_step):
    message = "I take zqxcanary"
    proposal = {"add": [add("Takes zqxcanary", message)], "summaries": [summary("Takes zqxcanary.", message)]}
    with opened(keep_conversations_days=1, extractor="none") as memory:
        fact_id = memory.propose([user(message)], proposal)["applied"][0]["id"]
        memory.search("takes")
    outcomes = set()
    for memory, folder in killed_at_each_step(f"memory.delete_fact({fact_id!r}, erase=True)"):
        facts, summary_text = state(memory)
        outcomes.add((len(facts), len(memory.history()["commits"]), summary_text))
        assert bool(files_containing(folder, "zqxcanar")) == bool(facts)
    assert outcomes == {(1, 1, "Takes zqxcanary."), (0, 0, "")}


@pytest.mark.usefixtures("queued_move")
@pytest.mark.parametrize("writes_left", [0, 3, 6])
def test_a_full_disk_loses_nothing_that_was_acknowledged(memory, monkeypatch, writes_left):
    write = disk.write
    write_numbers = itertools.count()

    def write_until_full(path, data, **options):
        if next(write_numbers) >= writes_left:
            write(path, data[:1] if options.get("truncate", True) else b"", **options)
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, data, **options)

    def write_one_byte_and_fail(descriptor, data, write=os.write):
        write(descriptor, data[:1])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(disk, "write", write_until_full)
        patch.setattr(disk, "os", SimpleNamespace(**{**vars(os), "write": write_one_byte_and_fail}))
        result = memory.flush()
        assert (result["pending"], "No space left" in result["receipts"][0]["error"]) == (1, True)
        assert "No space left" in memory.status()["problems"][0]
        for operation in (
            lambda: memory.remember("User plays polo"),
            lambda: memory.remember_conversation([user("I ski")]),
            lambda: memory.undo(memory.history()["commits"][0]["id"]),
            lambda: memory.delete_fact(memory.get()["facts"][0]["id"], erase=True),
        ):
            with pytest.raises(QcdocMemError, match="No space left") as raised:
                operation()
            assert raised.value.kind == "backend_error"
        assert (state(memory), len(memory.search("porto")["results"])) == (BEFORE, 1)
    assert memory.flush()["ok"]
    assert (state(memory), memory.status()["problems"]) == (AFTER, [])
