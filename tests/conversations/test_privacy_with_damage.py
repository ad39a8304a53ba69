"""While the record of erased text is damaged, no submission is half applied and requests for privacy are obeyed."""

from contextlib import contextmanager

import pytest

from qcdoc_mem.errors import BackendError
from tests.support.common import assistant, contents, run_sql_if_postgres, user

pytestmark = pytest.mark.both_stores
OPENING = [user("Hi", id="u0"), assistant("Hello.", id="a0")]
OSLO = [*OPENING, user("I live in Oslo.", id="u1")]
BERGEN = [*OPENING, user("I live in Bergen.", id="u1")]
BEES = user("I keep bees.")


@pytest.fixture
def memory(opened):
    memory = opened(keep_conversations_days=1, background_extraction=False)
    memory.delete_fact(memory.remember("Likes jazz")["id"], erase=True)
    memory.remember_conversation(OSLO, thread_id="t")
    memory.flush()
    return memory


@contextmanager
def damaged_erased_hashes(root):
    """Make the record of erased text unreadable, in whichever store the test uses, and repair it afterwards."""
    originals = {path: path.read_bytes() for path in root.rglob("bars.json")}
    for path in originals:
        path.write_text("{")
    run_sql_if_postgres("update qcdoc_mem.bars set data = json_build_object('x', data)")
    yield
    for path, original in originals.items():
        path.write_bytes(original)
    run_sql_if_postgres("update qcdoc_mem.bars set data = data -> 'x'")


@pytest.mark.parametrize(
    ("calls", "remaining"),
    [
        ([BERGEN], ["I live in Bergen"]),
        ([[user("Don't remember this conversation.")], [BEES]], []),
        ([[user("Don't remember that."), assistant("OK."), BEES]], ["I keep bees"]),
        (
            [[user("I have asthma.")], [BEES, user("Don't remember that I have asthma.")]],
            ["I keep bees", "I live in Oslo"],
        ),
    ],
)
def test_a_submission_that_takes_something_back_is_applied_in_full(memory, root, calls, remaining):
    with damaged_erased_hashes(root):
        for messages in calls:
            memory.remember_conversation(messages, thread_id="t")
    assert memory.flush()["ok"]
    assert contents(memory) == remaining
    assert bool(memory.search("Oslo")["results"]) == ("I live in Oslo" in remaining)


def test_a_refused_edit_removes_nothing(memory, opened, root):
    keeper = opened(extractor="none", keep_conversations_days=1)
    with damaged_erased_hashes(root), pytest.raises(BackendError):
        keeper.remember_conversation(BERGEN, thread_id="t")
    assert contents(memory) == ["I live in Oslo"]


def test_the_requests_in_a_refused_submission_are_obeyed(memory, root):
    said = [user("Don't remember that."), BEES, user("Let's go off the record.")]
    with damaged_erased_hashes(root), pytest.raises(BackendError):
        memory.propose(said, {}, thread_id="t")
    memory.remember_conversation([user("I have asthma.")], thread_id="t")
    memory.flush()
    assert contents(memory) == []


def test_an_import_is_refused(memory, root, tmp_path):
    fact_id = memory.remember("Plays the oboe")["id"]
    memory.export(tmp_path / "export.json")
    memory.delete_fact(fact_id, erase=True)
    with damaged_erased_hashes(root), pytest.raises(BackendError):
        memory.import_memory(tmp_path / "export.json")
    assert contents(memory) == ["I live in Oslo"]
