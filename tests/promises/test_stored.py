"""This version opens everything that an earlier release stored, and loses none of it."""

import json
import shutil
from datetime import datetime, timedelta

import pytest

from qcdoc_mem.storage.files.paths import FORMAT_VERSION
from tests.promises import stored
from tests.promises.helpers import expected_of, known_keys, load_dump, records_of
from tests.support.common import PROJECT, add, contents, user

RELEASES = sorted(stored.HERE.glob("format-*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
ADA = {"user_id": "ada"}


@pytest.fixture(params=["files", "postgres"])
def old_memory(request, release, root, opened, monkeypatch):
    """The release's memory, opened by this version, and what that release read from it."""
    monkeypatch.setattr("qcdoc_mem.models.retention.RECEIPT_RETENTION", timedelta(days=36_500))
    settings = {**stored.SETTINGS, "extractor": "rules"}
    if request.param == "files":
        shutil.copytree(release / "data", root)
        yield opened(**settings), expected_of(release) | {"records": records_of(release)}
        return
    with request.getfixturevalue("postgres").database("template0") as url:
        load_dump(url, (release / "database.sql").read_text("utf-8"))
        with opened(database_url=url, **settings) as memory:
            yield memory, expected_of(release, "postgres") | {"records": records_of(release, "postgres")}


@each_release
def test_all_of_it_reads_as_it_did(old_memory):
    memory, expected = old_memory
    actual = stored.read_everything(memory, datetime.fromisoformat(expected["made_at"]))
    assert known_keys(actual, expected) == {"upkeep": expected["upkeep"], "records": expected["records"]}
    checks = memory.doctor(fix=True)["checks"]
    assert [check for check in checks if check["remedy"] and check["name"] != "permissions"] == []
    assert memory.search("花生", user_id=stored.USERS[1])["results"][0]["content"] == "对花生过敏"
    assert "Next: the lids." in memory.context(project="kiln", **ADA)["context"]


@each_release
def test_its_queue_history_review_and_tokens_still_work(old_memory):
    memory, expected = old_memory
    assert memory.undo(thread_id="dropped", **ADA)["cancelled"] == 1
    assert memory.flush(**ADA)["ok"]
    assert memory.undo(thread_id="june", **ADA)["conflicts"] == []
    memory.approve(memory.review(**ADA)["items"][0]["id"], **ADA)
    kept = set(contents(memory, **ADA)) - {"Sails on Sundays"}
    assert kept == {"I play the oboe", "I'm vegetarian", "Keeps bees", "Lives in Porto", "Owns a yacht"}
    assert memory.revoke_token(expected["token"])["name"] == "laptop"


@each_release
def test_what_it_had_seen_erased_or_withheld_does_not_come_back(old_memory):
    memory, _ = old_memory
    assert memory.remember_conversation(stored.MOVED, thread_id="january", **ADA)["queued"] == 0
    assert memory.remember_conversation([user("I own a canoe")], thread_id="t", user_id="gone")["queued"] == 0
    receipt = memory.propose([user(stored.ERASED)], {"add": [add("Takes zqxcanary", stored.ERASED)]}, **ADA)
    assert (receipt["applied"], contents(memory, user_id="cy")) == ([], [])
    assert stored.manager_of(memory).shares_thread("cy", "shared", joining=False)
    assert [hit for hit in memory.search("Porto", kinds=["fact"], **ADA)["results"] if "Porto" in hit["content"]] == []


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda folder: folder.name)
def test_a_private_thread_stays_private_and_a_deleted_fact_stays_deleted(old_memory):
    memory, _ = old_memory
    assert memory.remember_conversation([user("I have asthma")], thread_id="private", user_id="eve")["queued"] == 0
    receipt = memory.propose(stored.ROWS, {"add": [add("Rows", "I row on Sundays")]}, thread_id="fork", user_id="eve")
    assert [item["reason"] for item in receipt["rejected"]] == ["older_than_stored"]


@each_release
@pytest.mark.both_stores
@pytest.mark.parametrize("name", ["export.json", "export.jsonl", "export.md"])
def test_its_exports_import_whole(release, opened, name):
    memory = opened(**stored.SETTINGS)
    expected = records_of(release)
    assert memory.import_memory(release / name)["skipped"] == []
    assert known_keys(stored.read_records(memory), expected) == expected


@each_release
def test_a_commit_that_a_crash_cut_short_is_finished(release, root, opened):
    shutil.copytree(release / "data", root)
    assert list(root.glob("users/dee/**/*.md")) == []
    assert contents(opened(**stored.SETTINGS), user_id="dee") == ["Was saved just before a crash"]


@each_release
def test_its_backup_restores_whole(release, opened):
    memory = opened(**stored.SETTINGS)
    expected = records_of(release)
    memory.restore(release / "backup.tar.gz")
    assert known_keys(stored.read_records(memory), expected) == expected


def test_todays_format_has_a_fixture():
    latest = max(RELEASES, key=lambda folder: int(folder.name.removeprefix("format-")))
    dump = (latest / "database.sql").read_text("utf-8")
    migrations = PROJECT.glob("qcdoc_mem/**/migrations/*.sql")
    assert FORMAT_VERSION in json.loads((latest / "data/format.json").read_text("utf-8")).values()
    assert [path.name for path in migrations if path.name not in dump] == []
