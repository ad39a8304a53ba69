"""When the files that keep text hidden are damaged, the text stays hidden."""

import pytest

from qcdoc_mem import MemoryService, QcdocMemError
from qcdoc_mem.service import manager_and_defaults
from qcdoc_mem.storage.files.store import FileStore
from tests.support.common import add, contents, files_containing, remove, run_sql_if_postgres, user

pytestmark = pytest.mark.usefixtures("no_rescan_delay")
MESSAGE = "I take zqxcanary every morning"
FACT = "Takes zqxcanary every morning"


@pytest.fixture
def memory(opened, model):
    return opened(model=model.settings, keep_conversations_days=30)


@pytest.fixture
def deleted(memory, learn):
    """The id of a deleted fact. Its kept turn is hidden only by the link between the two."""
    fact_id = learn(MESSAGE, add=[add(FACT, MESSAGE)])["applied"][0]["id"]
    memory.delete_fact(fact_id)
    return fact_id


def damage_links(root, data=b"{"):
    """Overwrite every file of turn links, and return their original contents by path."""
    originals = {path: path.read_bytes() for path in root.rglob("*.ties")}
    assert originals
    for path in originals:
        path.write_bytes(data)
    return originals


def is_returned(memory, query="zqxcanary"):
    return query in str([memory.search(query)["results"], memory.context(query)["context"]])


@pytest.mark.parametrize("data", [b"", b"\0" * 64, b'{"ties": [["turn"]], "untied": []}'])
def test_damaged_links_hide_the_earlier_turns_until_they_are_repaired(memory, opened, learn, root, deleted, data):
    learn("I keep bees")
    memory.remember("Likes tea")
    memory.delete_fact(learn("I row", add=[add("Rows", "I row")])["applied"][0]["id"])
    originals = damage_links(root, data)
    fresh = opened(keep_conversations_days=30)
    learn("I play the oboe")
    assert [is_returned(fresh, word) for word in ("zqxcanary", "bees", "oboe", "tea")] == [False, False, True, True]
    assert "prune --turns 0" in fresh.status()["problems"][0]
    for path, original in originals.items():
        path.write_bytes(original)
    assert (is_returned(fresh), is_returned(fresh, "bees")) == (False, True)


@pytest.mark.parametrize("rewrite", ["erase", "prune", "export", "expire"])
def test_a_rewrite_does_not_bring_back_what_damaged_links_hid(memory, opened, root, tmp_path, deleted, rewrite):
    damage_links(root)
    fresh = opened(keep_conversations_days=30)
    if rewrite == "erase":
        fresh.delete_fact(fresh.remember("Likes tea")["id"], erase=True)
    elif rewrite == "prune":
        fresh.prune(history_days=0)
    elif rewrite == "export":
        fresh.export(tmp_path / "export.json")
        root = tmp_path / "copy"
        opened(storage_path=root).import_memory(tmp_path / "export.json")
    else:
        brief = opened(keep_conversations_days=1e-9, extractor="rules")
        brief.remember_conversation([user("Hello there")])
        brief.flush()
    assert not is_returned(opened(storage_path=root, keep_conversations_days=30))


@pytest.mark.parametrize("rewrite", ["erase", "reject"])
def test_damaged_links_can_still_be_repaired_after_a_rewrite(memory, opened, learn, root, rewrite):
    learn("What is the capital of Peru?")
    memory.delete_fact(learn(MESSAGE, add=[add(FACT, MESSAGE)])["applied"][0]["id"])
    message = "The hives have kept me busy since spring"
    learn(message, add=[add("Is an apiarist", message)])
    originals = damage_links(root)
    fresh = opened(keep_conversations_days=30)
    if rewrite == "erase":
        assert ".ties is damaged" in fresh.delete_fact(fresh.remember("Likes tea")["id"], erase=True)["problems"][0]
    else:
        fresh.reject(fresh.review()["items"][0]["id"])
    assert ".ties is damaged" in fresh.status()["problems"][0]
    for path, original in originals.items():
        path.write_bytes(original)
    repaired = opened(keep_conversations_days=30)
    assert (is_returned(repaired, "Peru"), is_returned(repaired), repaired.status()["problems"]) == (True, False, [])


def test_erasure_finds_the_turn_that_a_fact_came_from_without_its_links(memory, opened, learn, root):
    fact_id = learn(f"{MESSAGE}. It tastes awful.", add=[add(FACT, MESSAGE)])["applied"][0]["id"]
    damage_links(root)
    (problem,) = opened(keep_conversations_days=30).delete_fact(fact_id, erase=True)["problems"]
    assert files_containing(root, "awful") == []
    assert ("not searched" in problem, "kept turns themselves were read" in problem) == (False, True)


@pytest.mark.parametrize("target", ["folder", "database"])
def test_a_user_with_damaged_erased_hashes_is_not_copied_until_they_are_repaired(
    memory, opened, root, tmp_path, request, target
):
    location = str(tmp_path / "new") if target == "folder" else request.getfixturevalue("database")
    memory.remember("Likes tea", user_id="bo")
    memory.remember("Plays the oboe")
    memory.delete_fact(memory.propose([user(MESSAGE)], {"add": [add(FACT, MESSAGE)]})["applied"][0]["id"], erase=True)
    hashes_file = root / "users/default/.erased/bars.json"
    original = hashes_file.read_bytes()
    hashes_file.write_bytes(original[:-9])
    result = memory.copy(target=location)
    (problem,) = result["problems"]
    assert (result["copied"], result["verified"], "'default' was not copied" in problem) == (1, False, True)
    hashes_file.write_bytes(original)
    assert memory.copy(target=location)["verified"]
    copy = opened(**{"storage_path" if target == "folder" else "database_url": location})
    copy.propose([user(MESSAGE)], {"add": [add(FACT, MESSAGE)]})
    assert contents(copy) == ["Plays the oboe"]


def test_dropping_the_kept_turns_clears_damaged_links(opened, root, deleted):
    damage_links(root)
    fresh = opened()
    fresh.prune(turn_days=0)
    assert list(root.rglob("*.ties")) == []


def test_damaged_erased_hashes_stop_an_import_and_outlast_an_erasure(memory, root, tmp_path):
    first, second = (memory.remember(text)["id"] for text in (FACT, "Plays the oboe"))
    memory.export(tmp_path / "export.json")
    memory.delete_fact(first, erase=True)
    hashes_file = root / "users/default/.erased/bars.json"
    original = hashes_file.read_bytes()
    hashes_file.write_bytes(original[:-9])
    assert "bars.json is damaged" in memory.delete_fact(second, erase=True)["problems"][0]
    with pytest.raises(QcdocMemError, match=r"bars\.json is damaged"):
        memory.import_memory(tmp_path / "export.json")
    hashes_file.write_bytes(original)
    memory.import_memory(tmp_path / "export.json")
    assert (contents(memory), files_containing(root, "oboe")) == ([], [])


def test_a_turn_that_damage_delayed_is_not_kept_if_its_user_is_erased_at_the_last_moment(opened, root, monkeypatch):
    memory = opened(keep_conversations_days=30, background_extraction=False)
    memory.delete_fact(memory.remember("Plays the oboe")["id"], erase=True)
    hashes_file = root / "users/default/.erased/bars.json"
    original = hashes_file.read_bytes()
    hashes_file.write_bytes(original[:-9])
    memory.remember_conversation([user(MESSAGE)], thread_id="t")
    hashes_file.write_bytes(original)
    enqueue = FileStore.enqueue
    erasures = []

    def erase_user_and_enqueue(store, submission, admit):
        erasures.append(store.erase_user("default"))
        enqueue(store, submission, admit)

    monkeypatch.setattr(FileStore, "enqueue", erase_user_and_enqueue)
    memory.flush()
    assert [erasure["cancelled"] for erasure in erasures] == [1]
    assert files_containing(root, "zqxcanary") == []


def test_a_damaged_marker_neither_shows_nor_spares_what_is_to_be_forgotten(memory, opened, root):
    fact_id = memory.remember(FACT, at="2025-01-01")["id"]
    message = "Please forget that I take zqxcanary"
    memory.propose([user(message)], {"remove": [remove(fact_id, message)]})
    (marker,) = root.glob(".forgetting/*")
    original = marker.read_text()
    marker.write_text("")
    assert MemoryService(*manager_and_defaults(opened(read_only=True)), by_model=True).history()["commits"] == []
    opened()
    assert (marker.read_text(), FACT in str(memory.history())) == (original, True)


@pytest.mark.parametrize("store_kind", ["postgres"], indirect=True)
def test_a_damaged_turn_link_in_the_database_stops_the_read(memory, opened, deleted, store_kind):
    run_sql_if_postgres("update records set data = '{}' where kind = 'tie'")
    fresh = opened(keep_conversations_days=30)
    with pytest.raises(QcdocMemError):
        fresh.search("zqxcanary")
