"""Erasure reaches front matter, notes' titles, the facts that one replaced, and what a restore set aside."""

import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from qcdoc_mem import MemoryService
from qcdoc_mem.service import manager_and_defaults
from qcdoc_mem.storage import disk
from qcdoc_mem.text.words import split_words
from tests.support.common import add, contents, files_containing, reasons, remove, user, write_files

pytestmark = pytest.mark.usefixtures("no_rescan_delay")
FACT = "Was diagnosed with sarcoidosis"


@pytest.fixture
def memory(opened):
    return opened()


def files_with_word(folder, word="sarcoid"):
    return files_containing(folder, word) + list(folder.rglob(f"*{word}*"))


def propose(memory, said, **decisions):
    receipt = memory.propose([user(said)], decisions)
    assert receipt["status"] == "stored", receipt
    return receipt


def test_unknown_keys_that_reveal_a_fact_are_removed_and_the_others_stay(memory, root):
    header = "source:\n  type: manual\n  why: sarcoidosis\n  app: obsidian\n# since the sarcoidosis\n"
    header += "reason: Was diagnosed with sarcoidosis\nmood: calm\n"
    files = {
        "agents/__default__/facts/walks.md": f"---\n{header}---\nWalks daily",
        "projects/diary/week.md": f"---\ntitle: Week\nsummary: {FACT}\nmood: calm\n---\nRested.",
    }
    write_files(root / "users/default", files)
    memory.update_fact("walks", confidence=0.5)
    memory.delete_fact(memory.remember(FACT)["id"], erase=True)
    assert (files_with_word(root), contents(memory), memory.status()["problems"]) == ([], ["Walks daily"], [])
    walks, week = ((root / "users/default" / name).read_text() for name in files)
    assert "  app: obsidian\n" in walks
    assert "mood: calm" in walks
    assert "mood: calm" in week


@pytest.mark.both_stores
@pytest.mark.parametrize("title", [FACT, "Ada was diagnosed with sarcoidosis at the Leeds clinic last spring"])
def test_a_note_loses_a_title_that_states_the_fact_and_keeps_its_text_and_history(memory, opened, root, title):
    first = memory.note("diary", title, "Bad week", tags=["health", FACT.lower()])
    memory.note("diary", title, "Better week", note_id=first["id"])
    retitled = memory.note("diary", title, "Another week")
    memory.note("diary", "Plans", "Another week", note_id=retitled["id"])
    MemoryService(*manager_and_defaults(opened(review_categories="*")), by_model=True).note("diary", title, "Waits")
    result = memory.delete_fact(memory.remember(FACT)["id"], erase=True)
    assert files_with_word(root) == []
    plans, untitled = memory.notes()["notes"]
    assert (plans["title"], untitled["title"], untitled["tags"]) == ("Plans", "Untitled", ["health"])
    assert result["shortened_notes"] == sorted([plans["id"], untitled["id"]])
    assert memory.undo(memory.history(untitled["id"])["commits"][0]["id"])["conflicts"] == []
    memory.approve(memory.review()["items"][0]["id"])
    assert {note["content"] for note in memory.notes()["notes"]} == {"Bad week", "Another week", "Waits"}


@pytest.mark.both_stores
def test_an_edit_of_a_note_that_waits_for_review_loses_the_fact(memory, opened, root):
    note_id = memory.note("diary", "Week", "Rested.")["id"]
    tool = MemoryService(*manager_and_defaults(opened(review_categories="*")), by_model=True)
    review_id = tool.note("diary", "Week", f"{FACT}. Went for a walk.", note_id=note_id)["review_id"]
    memory.delete_fact(memory.remember(FACT)["id"], erase=True)
    assert files_with_word(root) == []
    memory.approve(review_id)
    assert [note["content"] for note in memory.notes()["notes"]] == ["Went for a walk."]


def test_an_older_export_does_not_bring_back_a_note_under_the_name_that_erasure_took_away(memory, root, tmp_path):
    memory.note("diary", FACT, "Bad week")
    memory.export(tmp_path / "export.json")
    memory.delete_fact(memory.remember(FACT)["id"], erase=True)
    memory.import_memory(tmp_path / "export.json")
    assert files_with_word(root) == []
    assert [note["title"] for note in memory.notes()["notes"]] == ["Untitled"]


@pytest.mark.both_stores
def test_a_title_that_only_names_the_topic_stays(memory):
    notes = [memory.note("shop", title, "Reboot") for title in ("Kubernetes", "Kubernetes upgrade plan")]
    memory.delete_fact(memory.remember("Works with Kubernetes")["id"], erase=True)
    assert memory.notes()["notes"] == notes[::-1]


@pytest.mark.both_stores
def test_a_title_that_only_shares_common_words_stays_and_is_listed(memory):
    notes = [memory.note("shop", title, "For the wheel") for title in ("Use Python 3.12", "Why we use Python")]
    deleted = memory.note("shop", "Use Python 3.9", "An old decision")
    memory.delete_note(deleted["id"])
    stating = memory.note("shop", "Ada uses Python", "Since May")
    result = memory.delete_fact(memory.remember("User uses Python")["id"], erase=True)
    untitled, *others = memory.notes()["notes"]
    assert (untitled["title"], untitled["content"], others) == ("Untitled", stating["content"], notes[::-1])
    assert {similar["id"] for similar in result["similar"]} == {note["id"] for note in (*notes, deleted)}


@pytest.mark.both_stores
@pytest.mark.parametrize(
    ("fact", "title"),
    [
        ("User is gay", "User is gay, keep private"),
        ("Uses Python", "CI uses Python 3.12"),
        ("User has depression", "Has depression since 2020"),
        ("The user is pregnant.", "Ada is pregnant, due in May, and has told nobody"),
    ],
)
def test_a_title_with_the_exact_words_of_a_short_fact_is_removed_with_its_file_name(memory, root, fact, title):
    memory.note("diary", title, "Ask first")
    result = memory.delete_fact(memory.remember(fact)["id"], erase=True)
    (note,) = memory.notes()["notes"]
    assert (note["title"], note["content"], result["similar"]) == ("Untitled", "Ask first", [])
    assert files_with_word(root, split_words(fact)[-1]) == []


def test_a_fact_of_one_word_does_not_remove_every_title_with_that_word(memory):
    note = memory.note("shop", "Vegetarian menu filter", "Ships in May")
    memory.delete_fact(memory.remember("Vegetarian")["id"], erase=True)
    assert memory.notes()["notes"] == [note]


def propose_move(memory, old_id, city, *, paired=False):
    said = f"I moved to {city}"
    new = add(f"Lives in {city}", said, replaces=[] if paired else [old_id])
    if paired:
        said = f"I no longer live in Porto, I moved to {city}"
        return propose(memory, said, add=[{**new, "quote": said}], remove=[remove(old_id, said)])
    return propose(memory, said, add=[new])


@pytest.mark.both_stores
@pytest.mark.parametrize("paired", [False, True])
def test_forgetting_a_fact_hides_what_it_replaced_and_then_erases_that_too(memory, root, monkeypatch, paired):
    tool = MemoryService(*manager_and_defaults(memory), by_model=True)
    fact_id = memory.remember("Lives in Porto", at="2025-01-01")["id"]
    fact_id = propose_move(memory, fact_id, "Lisbon", paired=paired)["applied"][0]["id"]
    fact_id = propose_move(memory, fact_id, "Madrid")["applied"][0]["id"]
    said = "Please forget that I live in Madrid"
    forgetting = propose(memory, said, remove=[remove(fact_id, said)])
    assert tool.history()["commits"] == []
    memory.undo(forgetting["commit_id"])
    assert (contents(memory), "Porto" in str(tool.history())) == (["Lives in Madrid"], True)
    for module in ("history.lineage", "storage.files.store", "storage.postgres.store"):
        monkeypatch.setattr(f"qcdoc_mem.{module}.FORGET_GRACE_PERIOD", timedelta())
    propose(memory, said, remove=[remove(fact_id, said)])
    for marker in root.glob(".forgetting/*"):
        marker.write_text(marker.read_text().replace('"due": "2', '"due": "1'))
    memory.flush()
    assert [files_with_word(root, city) for city in ("porto", "lisbon", "madrid")] == [[], [], []]


@pytest.mark.both_stores
def test_erasing_a_replacement_that_was_undone_spares_the_restored_fact_and_its_history(memory):
    porto = memory.remember("Lives in Porto", at="2025-01-01")["id"]
    lisbon = propose_move(memory, porto, "Lisbon")["applied"][0]["id"]
    mistake = propose_move(memory, lisbon, "Madrid")
    memory.undo(mistake["commit_id"])
    madrid = mistake["applied"][0]["id"]
    assert memory.delete_fact(madrid, erase=True)["erased"] == [madrid]
    assert (contents(memory), "Porto" in str(memory.history())) == (["Lives in Lisbon"], True)


@pytest.mark.both_stores
def test_what_an_erased_fact_replaced_can_be_said_anew_but_not_by_its_old_message(memory):
    def say(thread_id):
        proposal = {"add": [add("Lives in Valencia", "I live in Valencia")]}
        return memory.propose([user("I live in Valencia")], proposal, thread_id=thread_id)

    mistake = propose_move(memory, say("first")["applied"][0]["id"], "Rotterdam")
    memory.delete_fact(mistake["applied"][0]["id"], erase=True)
    assert "Valencia" not in str(memory.history())
    assert reasons(say("first")) == ["erased"]
    assert say("later")["applied"][0]["content"] == "Lives in Valencia"


@pytest.mark.both_stores
@pytest.mark.parametrize(
    ("old", "said", "new", "is_replacement"),
    [
        (
            "User's sister lives in Ghent",
            "My sister no longer lives in Ghent. My sister has lupus.",
            "User's sister has lupus",
            False,
        ),
        ("User prefers tabs", "I no longer prefer tabs. I prefer spaces.", "User prefers spaces", True),
        ("Works at Zalando as a tester", "I no longer work at Zalando. I work at Klarna.", "Works at Klarna", True),
        (
            "User takes sertraline",
            "I stopped taking sertraline. I take bupropion 150mg.",
            "User takes bupropion 150mg",
            True,
        ),
        ("Is dating Anna", "I am no longer dating Anna. I am dating Maria Lopez.", "Is dating Maria Lopez", True),
        ("Drives a red Volvo", "I no longer drive a red Volvo. I drive a Tesla.", "Drives a Tesla", True),
        (
            "Parents live in Ghent",
            "My parents no longer live in Ghent. My parents have lupus.",
            "Parents have lupus",
            False,
        ),
        ("User's dog eats kibble", "My dog no longer eats kibble. My dog has fleas.", "User's dog has fleas", False),
        ("Ada plays chess", "Ada no longer plays chess. Ada takes bupropion.", "Ada takes bupropion", False),
    ],
)
def test_a_removal_beside_an_addition_is_erased_with_it_only_if_it_was_replaced(memory, old, said, new, is_replacement):
    old_id = memory.remember(old, at="2025-01-01")["id"]
    removal_quote, addition_quote = said.split(". ")
    propose(memory, said, add=[add(new, addition_quote)], remove=[remove(old_id, removal_quote)])
    (fact,) = memory.get()["facts"]
    assert (old_id in memory.delete_fact(fact["id"], erase=True)["erased"]) == is_replacement


def back_up_and_restore(memory, tmp_path, later=lambda: None):
    """Back up, do something more, and restore. Return the folder that was set aside."""
    (tmp_path / "backups").mkdir(exist_ok=True)
    memory.backup(tmp_path / "backups/b.tgz")
    later()
    return Path(memory.restore(tmp_path / "backups/b.tgz")["replaced"])


@pytest.mark.parametrize("kept", ["in both", "only there", "under another id"])
def test_erasing_a_fact_reaches_the_folder_that_a_restore_set_aside(memory, opened, root, tmp_path, kept):
    memory.remember("Likes tea")
    ids = [memory.remember(FACT)["id"]] if kept == "in both" else []
    aside = back_up_and_restore(memory, tmp_path, lambda: ids.extend([memory.remember(FACT)["id"]]))
    fact_id = memory.remember(FACT)["id"] if kept == "under another id" else ids[0]
    assert memory.delete_fact(fact_id, erase=True)["problems"] == []
    assert files_with_word(root) == files_with_word(aside) == []
    assert contents(opened(storage_path=aside)) == contents(memory) == ["Likes tea"]


def test_erasing_a_note_reaches_it_too_even_beside_the_backup(memory, root, tmp_path, monkeypatch):
    note = memory.note("diary", "Week", FACT)
    make_folder = disk.make_folder

    def refuse_beside_the_data(folder):
        if folder.parent == root.parent and "before-restore" in folder.name:
            raise PermissionError
        make_folder(folder)

    monkeypatch.setattr(disk, "make_folder", refuse_beside_the_data)
    aside = back_up_and_restore(memory, tmp_path)
    assert (aside.parent.name, bool(files_with_word(aside))) == ("backups", True)
    memory.delete_note(note["id"], erase=True)
    assert files_with_word(root) == files_with_word(aside) == []


def test_a_copy_of_the_data_directory_leaves_the_originals_folder_alone(memory, opened, root, tmp_path):
    fact_id = memory.remember(FACT)["id"]
    aside = back_up_and_restore(memory, tmp_path)
    opened(storage_path=shutil.copytree(root, tmp_path / "copy")).delete_fact(fact_id, erase=True)
    assert contents(opened(storage_path=aside)) == [FACT]


def test_a_folder_that_cannot_be_cleaned_is_named_and_stops_nothing(memory, root, tmp_path):
    fact_id = memory.remember(FACT)["id"]
    aside = back_up_and_restore(memory, tmp_path)
    (aside / "format.json").write_text("{")
    (problem,) = memory.delete_fact(fact_id, erase=True)["problems"]
    assert (str(aside) in problem, files_with_word(root)) == (True, [])


@pytest.mark.parametrize("agent_name", [None, "nurse"])
def test_forgetting_a_user_or_an_agent_reaches_it_and_spares_the_others(memory, opened, tmp_path, agent_name):
    memory.remember("Likes tea", user_id="bo")
    aside = back_up_and_restore(memory, tmp_path, lambda: memory.remember(FACT, agent_name="nurse"))
    memory.forget(agent_name=agent_name)
    assert (files_with_word(aside), contents(opened(storage_path=aside), user_id="bo")) == ([], ["Likes tea"])


@pytest.mark.parametrize("asked", ["before the restore", "after it"])
def test_what_the_user_asked_to_forget_is_erased_there_after_the_week(memory, opened, tmp_path, monkeypatch, asked):
    for module in ("history.lineage", "storage.files.store"):
        monkeypatch.setattr(f"qcdoc_mem.{module}.FORGET_GRACE_PERIOD", timedelta())

    def ask():
        said = "Please forget that I was diagnosed with sarcoidosis"
        propose(memory, said, remove=[remove(memory.remember(FACT, at="2025-01-01")["id"], said)])

    if asked == "before the restore":
        memory.remember("Likes tea")
        aside = back_up_and_restore(memory, tmp_path, ask)
    else:
        memory.remember(FACT, at="2025-01-01")
        aside = back_up_and_restore(memory, tmp_path)
        ask()
    assert files_with_word(aside)
    opened()
    assert files_with_word(aside) == []
