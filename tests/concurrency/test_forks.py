"""Memory that was opened before a fork, as under gunicorn's preload or Celery's prefork pool."""

import gc
import os
import subprocess

import pytest

from tests.support.common import WAIT_SECONDS, add, contents, new_python, python

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
]
CAPTURE_OUTPUT = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
PRELUDE = """
    import os, signal, sys, threading, time, warnings
    from qcdoc_mem import open_memory
    from qcdoc_mem.storage.files import scope_cache

    warnings.filterwarnings("ignore", "This process", DeprecationWarning)
    scope_cache.WATCHED_FROM_FACTS = 1
    memory = open_memory(storage_path=sys.argv[1], debounce_seconds=0)

    def submit_conversation(name):
        memory.remember_conversation([{"role": "user", "content": "I keep bees"}], user_id=name)

    def wait_until_extracted(name):
        while not memory.search("bees", user_id=name)["results"]:
            time.sleep(0.02)

    def fork():
        child_pid = os.fork()
        if child_pid == 0:
            signal.alarm(50)  # A child that hangs must not outlive the test.
        return child_pid
"""


def test_children_work_whatever_the_parent_was_doing_and_leave_it_unharmed(opened, root):
    """The first fork comes while the parent is importing LangGraph, and later ones while its threads hold locks."""
    script = """
    def keep_writing():
        while not done.is_set():
            memory.remember(f"Owns stamp {time.time_ns()}", user_id="busy")
            memory.search("stamp", user_id="busy")

    submit_conversation("parent")
    while "langgraph" not in sys.modules:
        time.sleep(0.01)
    done = threading.Event()
    writer = threading.Thread(target=keep_writing, daemon=True)  # Otherwise a failure below would hang.
    for number in range(3):
        child_pid = fork()
        if child_pid == 0:
            memory.remember(f"Met child {number}", user_id="busy")
            submit_conversation(f"child{number}")
            assert memory.flush(user_id=f"child{number}")["ok"]
            if number == 1:
                memory.close()
            sys.exit()
        assert os.waitpid(child_pid, 0)[1] == 0
        if number == 0:
            writer.start()
            time.sleep(0.2)
    child_pid = fork()
    if child_pid == 0:
        memory.close()
        os._exit(0)
    assert os.waitpid(child_pid, 0)[1] == 0
    done.set()
    writer.join()
    submit_conversation("afterwards")
    wait_until_extracted("afterwards")
    assert len(memory.search("child", user_id="busy")["results"]) == 3
    assert memory.doctor()["ok"]
    """
    with new_python(PRELUDE + script, root, **CAPTURE_OUTPUT) as process:
        assert process.communicate(timeout=2 * WAIT_SECONDS) == ("", "")
        assert process.returncode == 0
    memory = opened(read_only=True)
    for name in ("parent", "child0", "child1", "child2", "afterwards"):
        assert contents(memory, user_id=name) == ["I keep bees"]


@pytest.mark.both_stores
@pytest.mark.usefixtures("with_model")
def test_a_child_extracts_in_the_background_and_takes_over_from_a_parent_that_dies_in_a_call(model, root):
    script = """
    submit_conversation("parent")
    input()
    if fork():
        os.kill(os.getpid(), signal.SIGKILL)
    submit_conversation("child")
    wait_until_extracted("child")
    wait_until_extracted("parent")
    print("extracted")
    """
    model.reply = {"add": [add("Keeps bees", "I keep bees")]}
    model.gate.clear()
    with python(PRELUDE + script, root, stdin=subprocess.PIPE, **CAPTURE_OUTPUT) as process:
        assert model.called.wait(WAIT_SECONDS)
        print(file=process.stdin, flush=True)
        process.wait(WAIT_SECONDS)
        model.gate.set()
        assert process.communicate(timeout=WAIT_SECONDS) == ("extracted\n", "")
    assert {headers["Connection"] for headers in model.headers} == {"close"}


def test_a_fork_does_not_wait_for_a_hosts_hook_and_the_child_is_not_stuck_behind_it(root):
    script = """
    from qcdoc_mem.concurrency import forks
    from qcdoc_mem.manager import HostHooks
    from qcdoc_mem.prompts import PromptSet

    def slow_hook(receipt):
        if os.getpid() == parent:
            # Python 3.11 holds this lock while it computes the property.
            with getattr(PromptSet.system_prompt, "lock", threading.Lock()):
                entered.set()
                threading.Event().wait()

    forks._LONGEST_DELAY_SECONDS = 3_600
    parent = os.getpid()
    entered = threading.Event()
    memory.close()
    memory = open_memory(storage_path=sys.argv[1], debounce_seconds=0, hooks=HostHooks(on_receipt=slow_hook))
    submit_conversation("parent")
    entered.wait()
    child_pid = fork()
    if child_pid == 0:
        os._exit(0 if PromptSet().system_prompt else 1)
    assert os.waitpid(child_pid, 0)[1] == 0
    """
    with python(PRELUDE + script, root, **CAPTURE_OUTPUT) as process:
        assert process.communicate(timeout=WAIT_SECONDS) == ("", "")
        assert process.returncode == 0


@pytest.mark.both_stores
@pytest.mark.parametrize("step", ["sync_index", "rank"])
def test_a_fork_waits_until_no_thread_is_using_the_search_index(root, step):
    """SQLite has process-wide locks. A child that inherits one that is held hangs on its first search."""
    script = """
    from qcdoc_mem.storage import fts

    def slow_step(*arguments):
        entered.set()
        forked.wait(0.3)
        result = real_step(*arguments)
        finished.set()
        return result

    entered = threading.Event()
    finished = threading.Event()
    forked = threading.Event()
    memory.remember("Keeps bees")
    real_step = getattr(fts, sys.argv[2])
    setattr(fts, sys.argv[2], slow_step)
    search_thread = threading.Thread(target=memory.search, args=["bees"])
    search_thread.start()
    entered.wait()
    child_pid = fork()
    if child_pid == 0:
        setattr(fts, sys.argv[2], real_step)
        os._exit(0 if finished.is_set() and memory.search("bees")["results"] else 1)
    forked.set()
    assert os.waitpid(child_pid, 0)[1] == 0
    search_thread.join()
    """
    with python(PRELUDE + script, root, step, **CAPTURE_OUTPUT) as process:
        assert process.communicate(timeout=WAIT_SECONDS) == ("", "")
        assert process.returncode == 0


def test_a_search_leaves_no_open_index_to_the_garbage_collector(opened):
    """Closing one waits for a fork. If the collector waited, the child would inherit a collection that never ends."""
    memory = opened(background_extraction=False)
    memory.remember("Keeps bees")
    assert memory.search("bees")["results"]
    gc.disable()
    try:
        before = len(os.listdir("/dev/fd"))
        for _ in range(30):
            memory.search("bees")
        assert len(os.listdir("/dev/fd")) < before + 15
    finally:
        gc.enable()
