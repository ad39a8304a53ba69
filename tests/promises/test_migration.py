"""The migration from format 1, in which all of a user's agents shared one set of summaries.

The release of format 1 wrote the folder `shared-summaries`. The user `solo` has one agent, `chef`. The user `pair` has
two: `sales`, and `wellbeing`, which wrote a summary and nothing else.
"""

import errno
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import psycopg
import pytest

from qcdoc_mem import QcdocMemError
from qcdoc_mem.storage import disk
from tests.promises import stored
from tests.promises.helpers import expected_of, known_keys, load_dump, records_of
from tests.support.common import contents, eventually, files_containing, remove, user
from tests.support.killing import folders_after_each_kill
from tests.support.postgres import sql

SHARED = stored.HERE / "shared-summaries"
FORMAT_1 = stored.HERE / "format-1"
# The summaries that each user and agent has after the migration.
EXPECTED = {
    ("solo", "chef"): ["Cooks for a living."],
    ("solo", None): [],
    ("solo", "sales"): [],
    ("pair", None): ["Drives a red van.", "Is being treated for depression."],
    ("pair", "sales"): [],
    ("pair", "wellbeing"): [],
}


def summaries(memory):
    """Return the summaries of each user and agent in `EXPECTED`."""
    texts = {}
    for user_id, agent_name in EXPECTED:
        sections = memory.get(user_id=user_id, agent_name=agent_name)["summaries"]
        texts[user_id, agent_name] = [text for text in sections.values() if text]
    return texts


def format_of(root):
    """Return the format that a data directory records."""
    return json.loads((root / "format.json").read_text())


def files_in(root):
    """Return the bytes of every file in a data directory, apart from the locks."""
    files = (path for path in root.rglob("*") if path.is_file() and ".locks" not in path.parts)
    return {path: path.read_bytes() for path in files}


@pytest.fixture
def old_folder(root):
    """A data directory in format 1."""
    return shutil.copytree(SHARED / "data", root)


@pytest.fixture
def old_database(postgres):
    """The URL of a database in format 1."""
    with postgres.database("template0") as url:
        load_dump(url, (SHARED / "database.sql").read_text("utf-8"))
        yield url


@pytest.fixture(params=["files", "postgres"])
def location(request):
    """The settings that open the old folder, and in a second run the old database."""
    if request.param == "files":
        return {"storage_path": request.getfixturevalue("old_folder")}
    return {"database_url": request.getfixturevalue("old_database")}


def test_the_only_agent_gets_the_summaries_and_otherwise_no_agent_does(location, opened):
    memory = opened(**location)
    assert summaries(memory) == EXPECTED
    memory.remember("Sells boats", user_id="solo", agent_name="sales")
    assert summaries(opened(**location)) == EXPECTED
    memory.undo(
        memory.history(user_id="solo", agent_name="chef")["commits"][-1]["id"], user_id="solo", agent_name="chef"
    )
    assert summaries(memory)["solo", "chef"] == []


def test_forgetting_an_agent_takes_its_sentences_out_of_what_was_shared(location, opened, root):
    memory = opened(**location)
    memory.forget(user_id="pair", agent_name="sales")
    assert summaries(memory)["pair", None] == ["Is being treated for depression."]
    assert files_containing(root, "red van") == []


@pytest.mark.parametrize("way", ["delete", "forget that", "undo"])
def test_retiring_an_agents_fact_takes_its_sentence_out_of_what_was_shared(location, opened, way):
    memory = opened(**location)
    sales = {"user_id": "pair", "agent_name": "sales"}
    fact_id = memory.get(**sales)["facts"][0]["id"]
    request = "Please forget that I drive a red van"
    if way == "delete":
        memory.delete_fact(fact_id, **sales)
    elif way == "undo":
        memory.undo(memory.history(**sales)["commits"][0]["id"], **sales)
    else:
        memory.propose([user(request)], {"remove": [remove(fact_id, request)]}, **sales)
    assert summaries(memory)["pair", None] == ["Is being treated for depression."]


def test_undoing_an_agents_summary_takes_it_out_of_what_was_shared(location, opened):
    memory = opened(**location)
    wellbeing = {"user_id": "pair", "agent_name": "wellbeing"}
    memory.undo(memory.history(**wellbeing)["commits"][0]["id"], **wellbeing)
    assert summaries(memory)["pair", None] == ["Drives a red van."]


def test_a_reader_sees_the_same_before_and_after_another_process_migrates(location, opened, no_rescan_delay):
    reader = opened(**location, read_only=True)
    assert summaries(reader) == EXPECTED
    opened(**location).remember("Sells boats", user_id="solo", agent_name="sales")
    assert summaries(reader) == EXPECTED
    assert contents(reader, user_id="solo", agent_name="sales") == ["Sells boats"]


def test_processes_that_start_together_migrate_once(location, opened):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: summaries(opened(**location)), range(4)))
    assert results == [EXPECTED] * 4


def test_a_read_only_folder_is_read_whole_and_left_as_it_is(root, opened):
    shutil.copytree(FORMAT_1 / "data", root)
    before = files_in(root)
    expected = records_of(FORMAT_1, is_migrated=False)
    with opened(read_only=True, **stored.SETTINGS) as memory:
        assert known_keys(stored.read_records(memory), expected) == expected
    assert files_in(root) == before


def test_a_read_only_database_is_read_whole_and_left_as_it_is(postgres, opened):
    expected = records_of(FORMAT_1, "postgres", is_migrated=False)
    with postgres.database("template0") as url:
        load_dump(url, (FORMAT_1 / "database.sql").read_text("utf-8"))
        with opened(database_url=url, read_only=True, **stored.SETTINGS) as memory:
            assert known_keys(stored.read_records(memory), expected) == expected
        assert sql(url, "select name from migrations where name !~ '^procrastinate'") == [("001_memory.sql",)]


@pytest.mark.both_stores
@pytest.mark.parametrize("name", ["export.json", "data"])
def test_an_import_follows_the_same_rule(opened, name):
    memory = opened()
    assert memory.import_memory(SHARED / name)["skipped"] == []
    assert summaries(memory) == EXPECTED


def test_a_backup_is_migrated_as_it_is_restored(opened, root):
    memory = opened()
    memory.remember("Likes tea")
    memory.restore(SHARED / "backup.tar.gz")
    assert (summaries(memory), format_of(root)) == (EXPECTED, {"qcdoc-mem": 2})


def test_a_folder_that_records_no_format_is_migrated_too(old_folder, opened):
    (old_folder / "format.json").unlink()
    assert (summaries(opened()), format_of(old_folder)) == (EXPECTED, {"qcdoc-mem": 2})


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL")
def test_a_migration_killed_at_any_step_loses_nothing(root, opened, monkeypatch):
    monkeypatch.setattr("qcdoc_mem.models.retention.RECEIPT_RETENTION", timedelta(days=36_500))
    shutil.copytree(FORMAT_1 / "data", root)
    shutil.copytree(SHARED / "data/users", root / "users", dirs_exist_ok=True)
    expected = {"upkeep": expected_of(FORMAT_1)["upkeep"], "records": records_of(FORMAT_1)}
    formats = []
    made_at = datetime.fromisoformat(expected_of(FORMAT_1)["made_at"])
    for folder in folders_after_each_kill(root, "open_memory(storage_path=root, background_extraction=False)"):
        formats.append(format_of(folder))
        with opened(storage_path=folder, read_only=True, **stored.SETTINGS) as reader:
            assert summaries(reader) == EXPECTED
        with opened(storage_path=folder, **stored.SETTINGS) as memory:
            actual = stored.read_everything(memory, made_at)
            assert known_keys(actual, expected) == expected
            assert summaries(memory) == EXPECTED
            assert contents(memory, user_id="dee") == ["Was saved just before a crash"]
        assert format_of(folder) == {"qcdoc-mem": 2}
    assert formats[0] == {"qcdoc-mem": 1}
    assert {"qcdoc-mem": 2, "migrating_from": 1} in formats


def test_a_migration_whose_connection_is_cut_changes_nothing(old_database, opened):
    with ThreadPoolExecutor(1) as pool, psycopg.connect(old_database) as blocker:
        blocker.execute("lock table qcdoc_mem.migrations in share mode")  # The migration's last statement waits for it.
        first = pool.submit(lambda: opened(database_url=old_database, background_extraction=False).get(user_id="solo"))
        cut_migration = "select pg_terminate_backend(pid) from pg_stat_activity where query ~ '^insert into migrations'"
        # Cut each attempt to migrate short, until the call gives up.
        eventually(lambda: not sql(old_database, cut_migration) and first.done())
        with pytest.raises(QcdocMemError, match="cannot use the database"):
            first.result()
    assert sql(old_database, "select distinct agent from records where kind = 'summary'") == [("",)]
    assert summaries(opened(database_url=old_database)) == EXPECTED


def test_a_process_of_format_1_that_still_runs_cannot_write_to_the_database(old_database, opened):
    opened(database_url=old_database).get(user_id="solo")
    format_1_write = """
        insert into users select user_key, user_id, epoch, version from users
        on conflict (user_key) do update set version = users.version + 1
    """
    with pytest.raises(psycopg.errors.CheckViolation, match="needs_a_newer_qcdoc_mem"):
        sql(old_database, format_1_write)


@pytest.mark.parametrize("damaged", ["users/pair/.journal/commit.json", "users/pair/memory.json"])
def test_one_users_damaged_file_stops_nobody_else(old_folder, opened, damaged):
    (old_folder / damaged).parent.mkdir(exist_ok=True)
    (old_folder / damaged).write_text("{")
    assert opened().get(user_id="solo", agent_name="chef")["summaries"]["personalContext"] == "Cooks for a living."
    assert (format_of(old_folder), (old_folder / damaged).read_text()) == ({"qcdoc-mem": 2}, "{")


def test_on_a_full_disk_the_folder_is_read_as_it_is_and_takes_no_write(old_folder, opened, monkeypatch):
    def fail_as_full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(disk, "write_atomically", fail_as_full)
        memory = opened()
    assert summaries(memory) == EXPECTED
    with pytest.raises(QcdocMemError, match="still in format 1, so nothing was written"):
        memory.remember("Likes tea")
    assert memory.forget(user_id="pair")["facts"] == 1
    assert format_of(old_folder) == {"qcdoc-mem": 1}
