"""One user's damaged files are reported, lose nothing, and stop nobody else."""

import os
import shutil

import pytest

from qcdoc_mem import QcdocMemError
from qcdoc_mem.storage.keys import hash_ids
from tests.support.common import add, contents, eventually, run_sql_if_postgres, user

BEES = {"add": [add("Keeps bees", "I keep bees")]}


def failed_checks(memory):
    return [check for check in memory.doctor()["checks"] if not check["ok"]]


@pytest.fixture
def queued(opened, model):
    """Memory in which `ada` and `bo` each have a conversation waiting."""
    model.reply = BEES
    memory = opened(model=model.settings, background_extraction=False)
    for name in ("ada", "bo"):
        memory.remember_conversation([user("I keep bees")], user_id=name)
    return memory


def replace_with_a_folder(path):
    path.unlink(missing_ok=True)
    path.parent.mkdir(0o700, exist_ok=True)
    path.mkdir(0o700)


MARKER_DAMAGE = {
    "emptied": lambda path: path.write_bytes(b""),
    "garbled": lambda path: path.write_bytes(b"\xff\0x"),
    "another's": lambda path: path.write_bytes(b"bo"),
    "a folder": replace_with_a_folder,
    "deleted": lambda path: path.unlink(),
    "all deleted": lambda path: shutil.rmtree(path.parent),
}


@pytest.mark.parametrize("damage", MARKER_DAMAGE)
@pytest.mark.parametrize("name", ["ada", "Ada Lovelace/1"])
def test_a_damaged_marker_hides_no_work(opened, root, damage, name):
    memory = opened(background_extraction=False)
    memory.remember_conversation([user("I keep bees")], user_id=name)
    marker = root / ".queue" / hash_ids(name)
    MARKER_DAMAGE[damage](marker)
    assert opened(read_only=True).status()["pending"] == 1
    assert (memory.flush()["ok"], contents(memory, user_id=name)) == (True, ["I keep bees"])
    assert not marker.exists()


@pytest.mark.parametrize("damage", ["emptied", "deleted"])
def test_a_worker_finds_work_whose_marker_is_damaged(queued, opened, model, root, damage):
    MARKER_DAMAGE[damage](root / ".queue" / hash_ids("ada"))
    (root / ".queue" / hash_ids("nobody")).touch()
    opened(model=model.settings, debounce_seconds=0)
    assert eventually(lambda: contents(queued, user_id="ada")) == ["Keeps bees"]
    eventually(lambda: not list((root / ".queue").iterdir()))


def make_unreadable(path):
    """Create a link to itself. No account can read that, whereas root would ignore permissions."""
    path.parent.mkdir(0o700, exist_ok=True)
    os.symlink(path.name, path)


def test_an_unreadable_queue_folder_stops_nothing(queued, opened, model, root):
    shutil.rmtree(root / ".queue")
    make_unreadable(root / ".queue")
    queued.remember_conversation([user("I keep bees")], user_id="cy")
    assert queued.status()["pending"] == 3
    assert [receipt["status"] for receipt in queued.flush(user_id="ada")["receipts"]] == ["stored"]
    opened(model=model.settings, debounce_seconds=0)
    eventually(lambda: queued.status()["pending"] == 0)
    assert (queued.flush()["ok"], contents(queued, user_id="cy")) == (True, ["Keeps bees"])


LOG_ENDINGS = {
    "last byte lost": (lambda data: data[:-1], "whole"),
    "last byte garbled": (lambda data: data[:-1] + b"x", "whole"),
    "blank line zeroed": (lambda data: data[:-2] + bytes(9), "whole"),
    "cut short by a crash": (lambda data: data[:-5], "torn"),
    "hardly begun": (lambda data: data[:7], "torn"),
    "never written out": (lambda data: bytes(len(data)), "torn"),
    "overwritten": (lambda data: b"rubbish\n", "damaged"),
}


@pytest.mark.parametrize("name", LOG_ENDINGS)
def test_the_end_of_the_log_is_read_if_whole_and_reported_unless_a_crash_explains_it(queued, model, root, name):
    change, state = LOG_ENDINGS[name]
    log = root / "users/ada/.inbox/arrivals.log"
    log.write_bytes(change(log.read_bytes()))
    assert queued.status(user_id="ada")["pending"] == (state != "torn")
    queued.remember_conversation([user("I play the oboe")], user_id="ada", thread_id="later")
    assert queued.flush(user_id="ada")["ok"] == (state != "damaged")
    assert ("I keep bees" in str(model.requests), "I play the oboe" in str(model.requests)) == (state == "whole", True)
    assert bool(queued.status(user_id="ada")["problems"]) == (state == "damaged")


def write_rubbish(path):
    path.parent.mkdir(0o700, exist_ok=True)
    path.write_bytes(b"{rubbish")


USER_DAMAGE = [
    (".inbox", make_unreadable),
    (".inbox", write_rubbish),
    (".inbox/arrivals.log", replace_with_a_folder),
    (".journal", make_unreadable),
    (".journal/commit.json", replace_with_a_folder),
    (".journal/commit.json", write_rubbish),
    (".erased/bars.json", write_rubbish),
]


@pytest.fixture(params=USER_DAMAGE, ids=[f"{name} {damage.__name__}" for name, damage in USER_DAMAGE])
def damaged(request, queued, root, tmp_path):
    """Damage one of ada's files, and return its name and a function that restores the original."""
    name, damage = request.param
    path = root / "users/ada" / name
    if path.exists():
        path.rename(tmp_path / "original")
    damage(path)

    def repair():
        if os.path.isdir(path):
            path.rmdir()
        else:
            path.unlink()
        if (tmp_path / "original").exists():
            (tmp_path / "original").rename(path)

    return name, repair


def test_a_damaged_user_is_reported_keeps_their_work_and_stops_nobody_else(queued, damaged, model):
    name, repair = damaged
    result = queued.flush()
    statuses = {receipt["user_id"]: receipt["status"] for receipt in result["receipts"]}
    assert (result["ok"], statuses, len(model.requests)) == (False, {"ada": "failed", "bo": "stored"}, 1)
    assert (queued.flush(user_id="ada")["ok"], queued.flush(user_id="bo")["ok"]) == (False, True)
    for status in (queued.status(), queued.status(user_id="ada")):
        assert f"ada/{name}" in str(status["problems"])
    assert queued.status(user_id="bo")["problems"] == []
    assert [row["user_id"] for row in queued.status()["counts"]] == ["bo"]
    assert f"ada/{name}" in str(failed_checks(queued))
    assert queued.discard_parked()["discarded"] == 0
    repair()
    assert (queued.flush()["ok"], contents(queued, user_id="ada")) == (True, ["Keeps bees"])
    assert (queued.status()["problems"], failed_checks(queued)) == ([], [])


@pytest.mark.both_stores
def test_work_that_damage_blocked_resumes_by_itself_once_that_is_repaired(opened, model, root, store_kind, monkeypatch):
    monkeypatch.setattr("qcdoc_mem.models.queue_schedule._FIRST_RETRY_SECONDS", 0.05)
    model.reply = BEES
    with opened(model=model.settings, background_extraction=False, debounce_seconds=0) as first:
        first.delete_fact(first.remember("Plays the oboe")["id"], erase=True)
        first.remember_conversation([user("I keep bees")])
    hashes_file = root / "users/default/.erased/bars.json"
    if store_kind == "files":
        write_rubbish(hashes_file)
    run_sql_if_postgres("update bars set data = '7'")
    assert "damaged" in opened(read_only=True).status()["problems"][-1]
    memory = opened(model=model.settings, debounce_seconds=0)
    eventually(lambda: "extraction for 'default' failed" in str(memory.status()["problems"]))
    assert (memory.status()["pending"], memory.status()["failed"], model.requests) == (1, 0, [])
    hashes_file.unlink(missing_ok=True)
    run_sql_if_postgres("delete from bars")
    assert eventually(lambda: contents(memory)) == ["Keeps bees"]


@pytest.mark.both_stores
def test_damaged_turn_links_show_in_status(opened, root):
    memory = opened(keep_conversations_days=30)
    memory.remember_conversation([user("I keep bees")])
    memory.flush()
    for path in root.rglob("*.ties"):
        path.write_bytes(b"rubbish\n")
    run_sql_if_postgres("update records set data = '7' where kind = 'tie'")
    assert "damaged" in str(memory.status()["problems"])


def test_a_lease_that_cannot_be_taken_stops_nobody_else(queued, root):
    replace_with_a_folder(root / ".locks" / f"{hash_ids('ada')}.lease")
    statuses = {receipt["user_id"]: receipt["status"] for receipt in queued.flush()["receipts"]}
    assert statuses == {"ada": "failed", "bo": "stored"}


def test_a_backup_reports_a_damaged_user_and_keeps_everyone_elses_work(queued, damaged, opened, model, tmp_path):
    name, _ = damaged
    assert f"ada/{name}" in str(queued.backup(tmp_path / "backup.tgz")["problems"])
    restored = opened(storage_path=tmp_path / "restored", model=model.settings, background_extraction=False)
    restored.restore(tmp_path / "backup.tgz")
    assert (restored.flush(user_id="bo")["ok"], contents(restored, user_id="bo")) == (True, ["Keeps bees"])
    if not name.startswith(".inbox"):
        assert restored.status(user_id="ada")["pending"] == 1


def test_a_backup_keeps_what_a_damaged_journal_had_staged(queued, opened, root, tmp_path):
    write_rubbish(root / "users/ada/.journal/commit.json")
    (root / "users/ada/.journal/0a1b2c3d-0").write_text("Plays the oboe")
    queued.backup(tmp_path / "backup.tgz")
    opened(storage_path=tmp_path / "restored", background_extraction=False).restore(tmp_path / "backup.tgz")
    assert (tmp_path / "restored/users/ada/.journal/0a1b2c3d-0").read_text() == "Plays the oboe"


def test_a_read_that_failed_halfway_hides_no_fact_after_the_repair(opened, root):
    opened().remember("Plays the oboe")
    make_unreadable(root / "users/default/.turns")
    memory = opened()
    with pytest.raises(QcdocMemError, match="cannot use the data directory"):
        memory.get()
    (root / "users/default/.turns").unlink()
    assert contents(memory) == ["Plays the oboe"]
