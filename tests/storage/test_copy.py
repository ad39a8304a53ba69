"""Copying a whole store from files to PostgreSQL and back."""

import io
from contextlib import closing

import pytest
from psycopg.conninfo import make_conninfo

from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.copying import copy_store
from qcdoc_mem.storage.opening import open_store
from tests.support.common import add, contents, files_holding, remove, summary, user, write_files
from tests.support.postgres import sql, tables_holding

SAID, ERASED = "I keep bees", [user("I take zqxcanary every morning")]
SETTINGS = {"keep_conversations_days": 30, "background_extraction": False}


@pytest.fixture
def filled(opened, root, model):
    """A folder with some of everything."""
    model.reply = {
        "add": [add("Keeps bees", SAID), add("Owns a yacht", SAID)],
        "summaries": [summary("Keeps bees.", SAID)],
    }
    with opened(model=model.settings, **SETTINGS) as memory:
        for name in ("default", "Bo/é\0", "gone"):
            memory.remember_conversation([user(SAID)], thread_id="t", user_id=name)
        memory.flush()
        memory.forget(user_id="gone")
        receipt = memory.propose(ERASED, {"add": [add("Takes zqxcanary every morning", ERASED[0]["content"])]})
        memory.delete_fact(receipt["applied"][0]["id"], erase=True)
        tea, said = memory.remember("Likes tea", agent_name="chef")["id"], "Please forget that I like tea"
        memory.propose([user(said)], {"remove": [remove(tea, said)]}, agent_name="chef")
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
    model.status, model.reply = 200, {}


def everything(memory):
    memory.export(stream := io.StringIO(), format="markdown")
    status = {key: memory.status()[key] for key in ("pending", "failed", "problems", "usage_by_day")}
    return stream.getvalue(), status, memory.list_tokens(), memory.audit(), memory.review()


@pytest.mark.usefixtures("filled")
def test_the_sdk_copies_too(opened, tmp_path):
    memory = opened(extractor="none")
    result = memory.copy(target=tmp_path / "twin")
    assert (result["verified"], result["copied"], result["target"]) == (True, 3, str(tmp_path / "twin"))
    third = opened(storage_path=tmp_path / "third", extractor="none")
    assert third.copy(source=tmp_path / "twin")["verified"]
    assert contents(third) == contents(memory) == ["Keeps bees"]


@pytest.mark.usefixtures("filled")
def test_a_store_goes_there_and_back_whole(run, opened, database, tmp_path, model):
    before = everything(opened(read_only=True, extractor="none"))
    there = run("copy", "--to", database, "--json")
    assert there.pop("target").startswith("postgresql://")
    assert there == {"copied": 3, "present": 0, "facts": 3, "notes": 3, "queued": 2, "verified": True, "problems": []}
    assert "Already there: 3 users" in run("copy", "--to", database)
    shown = run("copy", "--from", database, "--to", tmp_path / "back")
    assert ("Verified" in shown, tables_holding(database, "zqxcanary")) == (True, [])
    for place in ({"database_url": database}, {"storage_path": tmp_path / "back"}):
        assert everything(opened(read_only=True, extractor="none", **place)) == before
        memory = opened(model=model.settings, **SETTINGS, **place)
        assert memory.remember_conversation([user(SAID)], thread_id="t", user_id="gone")["queued"] == 0
        memory.remember_conversation(ERASED, thread_id="new")
        assert (memory.flush()["ok"], "oboe" in str(model.requests), "zqxcanary" in str(model.requests)) == (
            True,
            True,
            False,
        )
    assert files_holding(tmp_path / "back", "zqxcanary") == []


def test_it_changes_nothing_that_is_there_and_names_what_it_left(run, opened, database, root):
    for name in ("ada", "bo"):
        opened().remember("Skis", user_id=name)
    write_files(root / "users/ada/agents/__default__/facts", {"torn.md": "---\n["})
    (there := opened(database_url=database)).remember("Rows", user_id="bo")
    assert "not exact: 2 problems" in run("copy", "--to", database, code=1)
    assert (contents(there, user_id="ada"), contents(there, user_id="bo")) == (["Skis"], ["Rows"])


def test_verification_notices_a_loss(opened, database, root, monkeypatch):
    opened(**SETTINGS).remember_conversation([user(SAID)])
    monkeypatch.setattr("qcdoc_mem.storage.postgres.inbox.Inbox.add", lambda *_: None)
    monkeypatch.setattr("qcdoc_mem.storage.postgres.hash_records.add", lambda *_: None)
    settings = BackendSettings(storage_path=root), BackendSettings(database_url=database)
    with closing(open_store(settings[0])) as source, closing(open_store(settings[1])) as target:
        result = copy_store(source, target, "there", source.users(), lambda: None)
    assert (result["verified"], "differs in queue" in result["problems"][0], len(result["problems"])) == (
        False,
        True,
        2,
    )


def test_it_needs_two_different_places_that_exist(run, database, tmp_path):
    assert "both ends" in run("copy", code=2)
    assert "no data directory" in run("copy", "--from", tmp_path / "none", "--to", database, code=2)


def test_it_brings_back_no_erased_user_or_revoked_token_and_names_those_that_are_left(run, opened, database, root):
    with opened() as memory:
        memory.remember("Takes zqxcanary", user_id="ada")
        memory.create_token(all_users=True, name="old")
    run("copy", "--to", make_conninfo(database, connect_timeout=9))
    there = opened(database_url=database)
    there.forget(user_id="ada")
    there.revoke_token("old")
    assert "2 problems" in run("copy", "--to", database, code=1)
    assert (tables_holding(database, "zqxcanary"), there.list_tokens()["tokens"]) == ([], [])
    assert "2 problems" in run("copy", "--from", database, "--to", root, code=1)


def test_a_wrong_source_database_is_left_alone(run, postgres):
    with postgres.database("template0") as url:
        assert "holds no memory" in run("copy", "--from", url, code=1)
        assert sql(url, "select from pg_namespace where nspname = 'qcdoc_mem'") == []
