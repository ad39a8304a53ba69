"""Real processes: killed at every step, racing each other, and out of disk space."""

import errno
import json
import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from qcdoc_mem import QcdocMemError
from qcdoc_mem.storage import disk
from tests.support.common import WAIT_SECONDS, add, contents, fact_file, files_holding, python, summary, user
from tests.support.killing import folders_after_each_kill

MOVED = "I moved to Lisbon. I keep bees."
MOVE = {
    "add": [add("User lives in Lisbon", "I moved to Lisbon", replaces=["f1"]), add("User keeps bees", "I keep bees")],
    "summaries": [summary("Lives in Lisbon.", "I moved to Lisbon")],
}
BEFORE, AFTER = (["User lives in Porto"], ""), (["User keeps bees", "User lives in Lisbon"], "Lives in Lisbon.")

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL")


def state(memory):
    return contents(memory), memory.get()["summaries"]["personalContext"]


@pytest.fixture
def memory(opened, model):
    """Its folder is copied for each step, so it must stay as it is however long that takes."""
    return opened(model=model.settings, background_extraction=False)


@pytest.fixture
def killed_at_each_step(root, model, opened):
    def run(action):
        setup = f"memory = open_memory(storage_path=root, model={model.settings})"
        for folder in folders_after_each_kill(root, action, setup):
            # With background extraction, the first read would finish the work before the test had seen it.
            with opened(storage_path=folder, model=model.settings, background_extraction=False) as survivor:
                yield survivor, folder

    return run


@pytest.fixture
def moving(memory, model):
    model.reply = MOVE
    memory.remember("User lives in Porto")
    memory.remember_conversation([user(MOVED)])


@pytest.mark.usefixtures("moving")
@pytest.mark.slow
def test_an_extraction_killed_at_any_step_is_whole_or_absent_and_then_happens_once(killed_at_each_step):
    outcomes = set()
    for survivor, folder in killed_at_each_step("memory.flush()"):
        found = state(survivor), survivor.status()["pending"]
        assert found in [(BEFORE, 1), (AFTER, 0)]
        outcomes.add(found[1])
        assert survivor.flush()["ok"]
        assert (state(survivor), len(list(folder.glob("users/*/.history/*/*")))) == (AFTER, 2)
        assert [hit["content"] for hit in survivor.search("lives")["results"]] == ["User lives in Lisbon"]
    assert outcomes == {0, 1}


def test_a_submission_killed_at_any_step_is_queued_exactly_once_when_sent_again(memory, killed_at_each_step):
    memory.remember("User lives in Porto")
    for survivor, _ in killed_at_each_step(f"memory.remember_conversation({[user(MOVED)]})"):
        survivor.remember_conversation([user(MOVED)])
        assert survivor.status()["pending"] == 1


@pytest.mark.usefixtures("moving")
def test_an_erasure_killed_at_any_step_is_whole_or_absent(killed_at_each_step):
    for survivor, folder in killed_at_each_step("memory.forget()"):
        assert state(survivor) == BEFORE or not files_holding(folder, "porto") + files_holding(folder, "lisbon")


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
    fact_file(root, fact_id).write_text("Likes cocoa")
    assert contents(opened()) == ["Likes cocoa"]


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


@pytest.mark.usefixtures("moving")
def test_a_process_killed_during_the_model_call_gives_up_its_lease(memory, model, root):
    model.gate.clear()
    with python(FLUSH, root, json.dumps(model.settings)) as child:
        assert model.called.wait(WAIT_SECONDS)
        assert (memory.flush(timeout_seconds=0.3)["ok"], len(model.requests)) == (False, 1)
        child.kill()
    model.gate.set()
    assert memory.flush()["ok"]
    assert state(memory) == AFTER


@pytest.mark.usefixtures("moving")
@pytest.mark.parametrize("status", [200, 500])
def test_forgetting_during_another_process_s_model_call_leaves_no_byte(memory, model, root, status):
    model.status = status
    model.gate.clear()
    with python(FLUSH, root, json.dumps(model.settings)) as child:
        assert model.called.wait(WAIT_SECONDS)
        assert memory.forget()["cancelled"] == 1
        model.gate.set()
    assert (child.returncode, state(memory), list((root / "users").iterdir())) == (0, ([], ""), [])
    assert [path for word in ("porto", "lisbon", "bees") for path in files_holding(root, word)] == []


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
    assert (
        len(contents(memory))
        == len(list(root.rglob("*.md")))
        == len(memory.search("station", limit=200)["results"])
        == 101
    )
    assert json.loads((root / "users/default/memory.json").read_text())["revision"] == 101


def test_threads_share_one_memory(opened):
    memory = opened()

    def work(number):
        who = {"user_id": f"u{number % 2}", "agent_name": f"a{number % 3}"}
        memory.remember(f"Visited station {number}", **who)
        memory.remember_conversation([user("thanks")], thread_id=str(number), **who)
        return f"station {number}\n" in memory.context("station", **who)["context"] and memory.flush()

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(48)))
    assert memory.flush()["ok"]
    assert sum(memory.get(user_id=f"u{u}", agent_name=f"a{a}")["total"] for u in range(2) for a in range(3)) == 48


def test_an_erasure_that_is_killed_at_any_step_is_whole_or_absent(opened, killed_at_each_step):
    said = "I take zqxcanary"
    proposal = {"add": [add("Takes zqxcanary", said)], "summaries": [summary("Takes zqxcanary.", said)]}
    with opened(keep_conversations_days=1, extractor="none") as memory:
        fact_id = memory.propose([user(said)], proposal)["applied"][0]["id"]
        memory.search("takes")
    outcomes = set()
    for memory, folder in killed_at_each_step(f"memory.delete_fact({fact_id!r}, erase=True)"):
        outcomes.add(found := (len(contents(memory)), len(memory.history()["commits"]), state(memory)[1]))
        assert found[0] or files_holding(folder, "zqxcanar") == []
    assert outcomes == {(1, 1, "Takes zqxcanary."), (0, 0, "")}


@pytest.mark.usefixtures("moving")
@pytest.mark.parametrize("writes_left", [0, 3, 6])
def test_a_full_disk_loses_nothing_that_was_acknowledged(memory, monkeypatch, writes_left):
    write, room = disk.write, iter(range(writes_left))

    def filling(path, data, **options):
        if next(room, None) is None:
            write(path, data[:1] if options.get("truncate", True) else b"", **options)
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, data, **options)

    def one_byte_more(descriptor, data, write=os.write):
        write(descriptor, data[:1])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(disk, "write", filling)
        patch.setattr(disk, "os", SimpleNamespace(**{**vars(os), "write": one_byte_more}))
        result = memory.flush()
        assert (result["pending"], "No space left" in result["receipts"][0]["error"]) == (1, True)
        assert "No space left" in memory.status()["problems"][0]
        for refused in (
            lambda: memory.remember("User plays polo"),
            lambda: memory.remember_conversation([user("I ski")]),
            lambda: memory.undo(memory.history()["commits"][0]["id"]),
            lambda: memory.delete_fact(memory.get()["facts"][0]["id"], erase=True),
        ):
            with pytest.raises(QcdocMemError, match="No space left") as raised:
                refused()
            assert raised.value.kind == "backend_error"
        assert (state(memory), len(memory.search("porto")["results"])) == (BEFORE, 1)
    assert memory.flush()["ok"]
    assert (state(memory), memory.status()["problems"]) == (AFTER, [])
