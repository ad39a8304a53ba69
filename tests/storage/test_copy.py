"""Copying a whole store from files to PostgreSQL and back."""

import io
from contextlib import closing

import pytest
from psycopg.conninfo import make_conninfo

from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.copying import copy_store
from qcdoc_mem.storage.opening import open_store
from tests.support.common import add, contents, files_containing, remove, summary, user, write_files
from tests.support.postgres import sql, tables_containing

MESSAGE = "I keep bees"
ERASED_CONVERSATION = [user("I take zqxcanary every morning")]
SETTINGS = {"keep_conversations_days": 30, "background_extraction": False}


@pytest.fixture
def filled_store(opened, root, model):
    """Fill the data directory with some of every kind of stored data."""
    model.reply = {
        "add": [add("Keeps bees", MESSAGE), add("Owns a yacht", MESSAGE)],
        "summaries": [summary("Keeps bees.", MESSAGE)],
    }
    with opened(model=model.settings, **SETTINGS) as memory:
        for name in ("default", "Bo/é\0", "gone"):
            memory.remember_conversation([user(MESSAGE)], thread_id="t", user_id=name)
        memory.flush()
        memory.forget(user_id="gone")
        receipt = memory.propose(
            ERASED_CONVERSATION, {"add": [add("Takes zqxcanary every morning", ERASED_CONVERSATION[0]["content"])]}
        )
        memory.delete_fact(receipt["applied"][0]["id"], erase=True)
        tea_id = memory.remember("Likes tea", agent_name="chef")["id"]
        request = "Please forget that I like tea"
        memory.propose([user(request)], {"remove": [remove(tea_id, request)]}, agent_name="chef")
        memory.note("Kiln", "Glaze", "# Why\n\n咖啡", type="decision", tags=["a b"])
        memory.rules("Be brief.")
        write_files(root / "users/cy", {"agents/__default__/facts/my own.md": "---\nmood: calm\n# why\n---\nSails"})
        write_files(root / "users/cy", {"projects/p/sub/by hand.md": "---\nllm: codex\n---\n# Title\nText"})
        memory.search("bees", user_id="Bo/é\0")
        memory.create_token(user_id="cy", name="laptop")
        model.status = 500
        memory.remember_conversation([user("I play chess")], thread_id="failed")
        memory.flush()
        memory.remember_conversation([user("I play the oboe")], thread_id="waiting")
    model.status = 200
    model.reply = {}


def read_everything(memory):
    stream = io.StringIO()
    memory.export(stream, format="markdown")
    status = {key: memory.status()[key] for key in ("pending", "failed", "problems", "usage_by_day")}
    return stream.getvalue(), status, memory.list_tokens(), memory.audit(), memory.review()


@pytest.mark.usefixtures("filled_store")
def test_the_sdk_copies_too(opened, tmp_path):
    memory = opened(extractor="none")
    result = memory.copy(target=tmp_path / "second")
    assert result["verified"] is True
    assert result["copied"] == 3
    assert result["target"] == str(tmp_path / "second")
    third = opened(storage_path=tmp_path / "third", extractor="none")
    assert third.copy(source=tmp_path / "second")["verified"]
    assert contents(third) == contents(memory) == ["Keeps bees"]


@pytest.mark.usefixtures("filled_store")
def test_a_store_is_unchanged_by_a_copy_to_postgres_and_back(run, opened, database, tmp_path, model):
    before = read_everything(opened(read_only=True, extractor="none"))
    result = run("copy", "--to", database, "--json")
    assert result.pop("target").startswith("postgresql://")
    assert result == {"copied": 3, "present": 0, "facts": 3, "notes": 3, "queued": 2, "verified": True, "problems": []}
    assert "Already there: 3 users" in run("copy", "--to", database)
    output = run("copy", "--from", database, "--to", tmp_path / "back")
    assert "Verified" in output
    assert tables_containing(database, "zqxcanary") == []
    for location in ({"database_url": database}, {"storage_path": tmp_path / "back"}):
        assert read_everything(opened(read_only=True, extractor="none", **location)) == before
        memory = opened(model=model.settings, **SETTINGS, **location)
        assert memory.remember_conversation([user(MESSAGE)], thread_id="t", user_id="gone")["queued"] == 0
        memory.remember_conversation(ERASED_CONVERSATION, thread_id="new")
        assert memory.flush()["ok"] is True
        assert "oboe" in str(model.requests)
        assert "zqxcanary" not in str(model.requests)
    assert files_containing(tmp_path / "back", "zqxcanary") == []


def test_a_copy_changes_nothing_in_the_target_and_reports_what_it_left_out(run, opened, database, root):
    for name in ("ada", "bo"):
        opened().remember("Skis", user_id=name)
    write_files(root / "users/ada/agents/__default__/facts", {"torn.md": "---\n["})
    target = opened(database_url=database)
    target.remember("Rows", user_id="bo")
    assert "not exact: 2 problems" in run("copy", "--to", database, code=1)
    assert contents(target, user_id="ada") == ["Skis"]
    assert contents(target, user_id="bo") == ["Rows"]


def test_verification_notices_a_loss(opened, database, root, monkeypatch):
    opened(**SETTINGS).remember_conversation([user(MESSAGE)])
    monkeypatch.setattr("qcdoc_mem.storage.postgres.inbox.Inbox.add_entries", lambda *_, **__: None)
    monkeypatch.setattr("qcdoc_mem.storage.postgres.hash_records.add_missing", lambda *_: None)
    source_settings = BackendSettings(storage_path=root)
    target_settings = BackendSettings(database_url=database)
    with closing(open_store(source_settings)) as source, closing(open_store(target_settings)) as target:
        result = copy_store(source, target, "there", source.users(), lambda: None)
    assert result["verified"] is False
    assert "differs in queue" in result["problems"][0]
    assert len(result["problems"]) == 2


def test_a_copy_needs_two_different_locations_that_exist(run, database, tmp_path):
    assert "both ends" in run("copy", code=2)
    assert "no data directory" in run("copy", "--from", tmp_path / "none", "--to", database, code=2)


def test_a_copy_brings_back_no_erased_user_or_revoked_token_and_reports_both(run, opened, database, root):
    with opened() as memory:
        memory.remember("Takes zqxcanary", user_id="ada")
        memory.create_token(all_users=True, name="old")
    run("copy", "--to", make_conninfo(database, connect_timeout=9))
    target = opened(database_url=database)
    target.forget(user_id="ada")
    target.revoke_token("old")
    assert "2 problems" in run("copy", "--to", database, code=1)
    assert tables_containing(database, "zqxcanary") == []
    assert target.list_tokens()["tokens"] == []
    assert "2 problems" in run("copy", "--from", database, "--to", root, code=1)


def test_a_wrong_source_database_is_left_alone(run, postgres):
    with postgres.database("template0") as url:
        assert "contains no memory" in run("copy", "--from", url, code=1)
        assert sql(url, "select from pg_namespace where nspname = 'qcdoc_mem'") == []
