"""When the files that keep text hidden are damaged, the text stays hidden."""

import pytest

from qcdoc_mem import MemoryService, QcdocMemError
from qcdoc_mem.service import manager_and_defaults
from tests.support.common import add, contents, files_holding, in_the_database, remove, user

pytestmark = pytest.mark.usefixtures("no_rescan_delay")
SAID = "I take zqxcanary every morning"
FACT = "Takes zqxcanary every morning"


@pytest.fixture
def memory(opened, model):
    return opened(model=model.settings, keep_conversations_days=30)


@pytest.fixture
def deleted(memory, learn):
    """The id of a fact whose kept turn only its ties hide."""
    fact_id = learn(SAID, add=[add(FACT, SAID)])["applied"][0]["id"]
    memory.delete_fact(fact_id)
    return fact_id


def damage_ties(root, data=b"{"):
    originals = {path: path.read_bytes() for path in root.rglob("*.ties")}
    assert originals
    for path in originals:
        path.write_bytes(data)
    return originals


def served(memory, query="zqxcanary"):
    return query in str([memory.search(query)["results"], memory.context(query)["context"]])


@pytest.mark.parametrize("data", [b"", b"\0" * 64, b'{"ties": [["turn"]], "untied": []}'])
def test_damaged_ties_hide_the_earlier_turns_until_they_are_mended(memory, opened, learn, root, deleted, data):
    learn("I keep bees")
    memory.remember("Likes tea")
    memory.delete_fact(learn("I row", add=[add("Rows", "I row")])["applied"][0]["id"])
    originals = damage_ties(root, data)
    fresh = opened(keep_conversations_days=30)
    learn("I play the oboe")
    assert [served(fresh, word) for word in ("zqxcanary", "bees", "oboe", "tea")] == [False, False, True, True]
    assert "prune --turns 0" in fresh.status()["problems"][0]
    for path, original in originals.items():
        path.write_bytes(original)
    assert (served(fresh), served(fresh, "bees")) == (False, True)


@pytest.mark.parametrize("rewrite", ["erase", "prune", "export", "expire"])
def test_a_rewrite_does_not_bring_back_what_damaged_ties_hid(memory, opened, root, tmp_path, deleted, rewrite):
    damage_ties(root)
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
    assert not served(opened(storage_path=root, keep_conversations_days=30))


@pytest.mark.parametrize("rewrite", ["erase", "reject"])
def test_damaged_ties_can_still_be_mended_after_a_rewrite(memory, opened, learn, root, rewrite):
    learn("What is the capital of Peru?")
    memory.delete_fact(learn(SAID, add=[add(FACT, SAID)])["applied"][0]["id"])
    said = "The hives have kept me busy since spring"
    learn(said, add=[add("Is an apiarist", said)])
    originals = damage_ties(root)
    fresh = opened(keep_conversations_days=30)
    if rewrite == "erase":
        assert ".ties is damaged" in fresh.delete_fact(fresh.remember("Likes tea")["id"], erase=True)["problems"][0]
    else:
        fresh.reject(fresh.review()["items"][0]["id"])
    assert ".ties is damaged" in fresh.status()["problems"][0]
    for path, original in originals.items():
        path.write_bytes(original)
    mended = opened(keep_conversations_days=30)
    assert (served(mended, "Peru"), served(mended), mended.status()["problems"]) == (True, False, [])


def test_erasure_finds_the_turn_that_taught_a_fact_without_its_ties(memory, opened, learn, root):
    fact_id = learn(f"{SAID}. It tastes awful.", add=[add(FACT, SAID)])["applied"][0]["id"]
    damage_ties(root)
    (problem,) = opened(keep_conversations_days=30).delete_fact(fact_id, erase=True)["problems"]
    assert files_holding(root, "awful") == []
    assert ("not searched" in problem, "kept turns themselves were read" in problem) == (False, True)


@pytest.mark.parametrize("target", ["folder", "database"])
def test_a_user_with_damaged_bars_is_not_copied_until_they_are_mended(memory, opened, root, tmp_path, request, target):
    place = str(tmp_path / "new") if target == "folder" else request.getfixturevalue("database")
    memory.remember("Likes tea", user_id="bo")
    memory.remember("Plays the oboe")
    memory.delete_fact(memory.propose([user(SAID)], {"add": [add(FACT, SAID)]})["applied"][0]["id"], erase=True)
    bars = root / "users/default/.erased/bars.json"
    original = bars.read_bytes()
    bars.write_bytes(original[:-9])
    result = memory.copy(target=place)
    (problem,) = result["problems"]
    assert (result["copied"], result["verified"], "'default' was not copied" in problem) == (1, False, True)
    bars.write_bytes(original)
    assert memory.copy(target=place)["verified"]
    there = opened(**{"storage_path" if target == "folder" else "database_url": place})
    there.propose([user(SAID)], {"add": [add(FACT, SAID)]})
    assert contents(there) == ["Plays the oboe"]


def test_dropping_the_kept_turns_mends_damaged_ties(opened, root, deleted):
    damage_ties(root)
    fresh = opened()
    fresh.prune(turn_days=0)
    assert list(root.rglob("*.ties")) == []


def test_damaged_bars_stop_an_import_and_outlast_an_erasure(memory, root, tmp_path):
    first, second = (memory.remember(text)["id"] for text in (FACT, "Plays the oboe"))
    memory.export(tmp_path / "export.json")
    memory.delete_fact(first, erase=True)
    bars = root / "users/default/.erased/bars.json"
    original = bars.read_bytes()
    bars.write_bytes(original[:-9])
    assert "bars.json is damaged" in memory.delete_fact(second, erase=True)["problems"][0]
    with pytest.raises(QcdocMemError, match=r"bars\.json is damaged"):
        memory.import_memory(tmp_path / "export.json")
    bars.write_bytes(original)
    memory.import_memory(tmp_path / "export.json")
    assert (contents(memory), files_holding(root, "oboe")) == ([], [])


def test_a_damaged_marker_neither_shows_nor_spares_what_is_to_be_forgotten(memory, opened, root):
    fact_id = memory.remember(FACT, at="2025-01-01")["id"]
    said = "Please forget that I take zqxcanary"
    memory.propose([user(said)], {"remove": [remove(fact_id, said)]})
    (marker,) = root.glob(".forgetting/*")
    original = marker.read_text()
    marker.write_text("")
    assert MemoryService(*manager_and_defaults(opened(read_only=True)), by_model=True).history()["commits"] == []
    opened()
    assert (marker.read_text(), FACT in str(memory.history())) == (original, True)


@pytest.mark.parametrize("store_kind", ["postgres"], indirect=True)
def test_a_damaged_tie_in_the_database_stops_the_read(memory, opened, deleted, store_kind):
    in_the_database("update records set data = '{}' where kind = 'tie'")
    fresh = opened(keep_conversations_days=30)
    with pytest.raises(QcdocMemError):
        fresh.search("zqxcanary")
