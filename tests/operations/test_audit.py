"""The audit log records who read what, but not the text that they were given."""

import pytest

from qcdoc_mem import QcdocMemError
from qcdoc_mem.middleware import memory_retriever
from tests.support.common import days_ago, eventually, files_containing, new_python, users_of

pytestmark = pytest.mark.both_stores


@pytest.fixture
def memory(opened):
    memory = opened()
    for name in ("default", "bo"):
        memory.remember("Drinks jasmine tea", user_id=name)
    return memory


def audit_rows(memory, **filters):
    return [
        (entry["actor"], entry["operation"], entry["outcome"], entry["query"])
        for entry in memory.audit(**filters)["entries"]
    ]


def test_each_read_is_recorded_with_its_outcome_and_none_of_what_it_returned(memory, root):
    memory.search("tea")
    memory.search("oboe", user_id="bo", agent_name="chef")
    with pytest.raises(QcdocMemError):
        memory.search("tea", mode="vector")
    memory.context()
    memory.get()
    memory.history()
    assert audit_rows(memory)[::-1] == [
        ("sdk", "search", "ok", "tea"),
        ("sdk", "search", "empty", "oboe"),
        ("sdk", "search", "error", "tea"),
        ("sdk", "context", "ok", None),
        ("sdk", "get", "ok", None),
        ("sdk", "history", "ok", None),
    ]
    assert not [path for path in files_containing(root, "jasmine") if ".audit" in path.parts]
    for filters in ({"user_id": "bo"}, {"agent_name": "chef"}, {"outcome": "empty"}, {"query": "OBO"}):
        assert audit_rows(memory, **filters) == [("sdk", "search", "empty", "oboe")]
    assert (len(audit_rows(memory, operation="search", limit=2)), len(audit_rows(memory, since=days_ago(1)))) == (2, 6)
    assert (
        audit_rows(memory, actor="cli")
        == audit_rows(memory, until=days_ago(1))
        == audit_rows(memory, project="x")
        == []
    )


def test_a_query_is_short_and_redacted_even_with_the_guard_off(opened, memory):
    unguarded = opened(guard=False)
    unguarded.search("pay with 4111 1111 1111 1111 " + "please " * 500)
    ((*_, query),) = audit_rows(unguarded)
    assert len(query) <= 80
    assert "4111" not in query
    assert query.startswith("pay with")


def test_a_users_own_message_is_never_the_query(memory, build):
    config = {"configurable": {"thread_id": "t", "user_id": "default"}}
    build().invoke({"messages": "Which tea do I drink?"}, config)
    memory_retriever(memory).invoke("Which tea do I drink?", config)
    assert audit_rows(memory) == [("retriever", "search", "ok", None), ("middleware", "context", "ok", None)]


def test_entries_reach_the_disk_by_themselves_and_at_exit(memory, root):
    memory.search("first")
    assert eventually(lambda: files_containing(root, "first"))
    code = "import sys, qcdoc_mem; (memory := qcdoc_mem.open_memory(storage_path=sys.argv[1])).search('second')"
    assert new_python(code, root).wait(60) == 0
    assert audit_rows(memory)[0][3] == "second"


def test_the_log_is_bounded(memory, root, monkeypatch):
    monkeypatch.setattr("qcdoc_mem.storage.files.records.audit._MAX_BYTES", 1_000)
    monkeypatch.setattr("qcdoc_mem.storage.postgres.user_tables.MAX_AUDIT_ENTRIES", 20)
    for number in range(100):
        memory.search(f"query {number}")
        memory.audit()
    kept = audit_rows(memory, limit=1_000)
    assert (kept[0][3], 8 < len(kept) < 30) == ("query 99", True)


def test_the_log_is_erased_with_the_user_even_from_another_process_and_never_creates_one(memory, opened, root):
    other = opened()
    memory.search("zqxcanary")
    memory.audit()
    other.search("zqxcanary")
    memory.forget()
    memory.search("zqxcanary", user_id="nobody")
    memory.remember("Starts afresh")
    other.close()
    memory.close()
    assert files_containing(root, "zqxcanary") == []
    assert users_of(root) == ["bo", "default"]


@pytest.mark.files_only
def test_a_read_succeeds_when_its_entry_cannot_be_written(memory, root):
    (root / "users/default/.audit").write_text("in the way")
    assert memory.search("tea")["results"]
    assert audit_rows(memory) == []


def test_the_command_filters(run, memory):
    run("search", "tea", "--user", "bo")
    first_row = run("audit", "--caller", "cli", "--outcome", "ok").splitlines()[1]
    assert first_row.split()[2:] == ["bo", "cli", "search", "ok", "tea"]
    assert run("audit", "--operation", "get") == "No reads match.\n"
