"""Erasing one fact, at once or a week after the user asked to have it forgotten."""

import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest

from qcdoc_mem import MemoryService, QcdocMemError
from qcdoc_mem.service import manager_and_defaults
from tests.support.common import (
    WAIT_SECONDS,
    add,
    assistant,
    contents,
    eventually,
    fact_file,
    files_containing,
    reasons,
    remove,
    run_sql_if_postgres,
    summary,
    user,
    write_files,
)

pytestmark = pytest.mark.both_stores
SAID = "I take zqxcanary every morning"
FACT = "Takes zqxcanary every morning"
CHAT = [user(f"{SAID}. I keep bees."), assistant("Noted, zqxcanary it is. Bees are fun.")]
PROPOSAL = {
    "add": [add(FACT, SAID), add("Keeps bees", f"{SAID}. I keep bees")],
    "summaries": [summary("Takes zqxcanary every morning. Keeps bees.", SAID)],
}


@pytest.fixture
def memory(opened, model):
    return opened(model=model.settings, keep_conversations_days=30)


@pytest.fixture
def fact_id(memory, learn):
    """Extract FACT from CHAT, along with another fact and a summary, and return its id."""
    return learn(CHAT, **PROPOSAL)["applied"][0]["id"]


def as_a_tool(memory):
    return MemoryService(*manager_and_defaults(memory), by_model=True)


def test_an_erased_fact_is_in_no_file_and_the_rest_stays(memory, opened, root, fact_id, store_kind):
    other = opened()
    memory.update_fact(fact_id, content="Takes zqxcanary every evening")
    memory.remember_conversation([user("zqxcanary makes me sleepy. I play the oboe.")], thread_id="waiting")
    assert other.search("zqxcanary")["results"]
    folders = set()
    for path in files_containing(root, "zqxcanari") + files_containing(root, "zqxcanary"):
        folders.update(path.parts)
    record_folders = {".index", ".turns"} if store_kind == "files" else {".records"}
    assert {".history", ".inbox", *record_folders} <= folders
    result = memory.delete_fact(fact_id, erase=True)
    assert (result["commit_id"], result["erased"], result["similar"]) == (None, [fact_id], [])
    assert "backups" in result["caveat"]
    assert other.search("zqxcanary")["results"] == memory.search("zqxcanary")["results"] == []
    other.close()
    memory.audit()
    assert files_containing(root, "zqxcanar") == []
    assert (contents(memory), memory.get()["summaries"]["personalContext"]) == (["Keeps bees"], "Keeps bees.")
    assert memory.get()["facts"][0]["quote"] == "I keep bees."
    assert memory.search("oboe")["results"][0]["content"] == "I play the oboe."
    assert memory.status()["pending"] == 1
    memory.undo(thread_id="t0")
    assert contents(memory) == []


@pytest.mark.parametrize("thread_id", ["t0", "another", None])
def test_the_same_turns_do_not_bring_it_back_but_a_save_and_new_words_do(
    memory, model, root, learn, fact_id, thread_id
):
    memory.delete_fact(fact_id, erase=True)
    memory.remember_conversation(CHAT, thread_id=thread_id, again=True)
    assert reasons(memory.flush()["receipts"][0])[0] == "erased"
    assert "zqxcanary" not in model.prompt()
    assert reasons(memory.propose(CHAT, PROPOSAL, thread_id=thread_id))[0] == "erased"
    assert (contents(memory), files_containing(root, "zqxcanar")) == (["Keeps bees"], [])
    again = memory.remember(FACT)
    assert again["created"]
    memory.delete_fact(again["id"])
    said = "These days I am on zqxcanary, every morning"
    assert learn(said, add=[add(FACT, said)])["status"] == "stored"


def test_a_bare_answer_is_blocked_only_where_it_was_said(memory, learn):
    metric = [assistant("Shall I always use metric units?"), user("Yes, always.")]
    proposal = {"add": [add("Always wants metric units", "Yes, always")]}
    memory.delete_fact(learn(metric, **proposal)["applied"][0]["id"], erase=True)
    assert reasons(memory.propose(metric, proposal, thread_id="t0")) == ["erased"]
    french = [assistant("Shall I always answer in French?"), user("Yes, always.")]
    assert learn(french, add=[add("Always wants answers in French", "Yes, always")])["status"] == "stored"


def test_erasing_a_short_fact_spares_what_only_shares_its_word(memory, learn):
    nurse = "I work as a nurse at a dog rescue"
    receipt = learn(
        f"I have a dog. {nurse}.",
        add=[
            add("Has a dog", "I have a dog"),
            add("Works as a nurse at a dog rescue", nurse),
            add("Daughter Ines is allergic to dog hair", nurse),
        ],
        summaries=[summary("Has a dog. Works as a nurse at a dog rescue.", nurse)],
    )
    walks = memory.delete_fact(memory.remember("Walks the neighbour's dog on Sundays")["id"])
    result = memory.delete_fact(receipt["applied"][0]["id"], erase=True)
    assert result["similar"] == [
        {"id": "personalContext", "agent_name": None, "content": "Works as a nurse at a dog rescue."}
    ]
    assert (memory.get()["facts"][0]["quote"], len(memory.review()["items"])) == (f"{nurse}.", 1)
    assert memory.undo(walks["commit_id"])["commit_id"]
    assert learn("I have a dog allergy", add=[add("Has a dog allergy", "I have a dog allergy")])["status"] == "stored"
    assert reasons(learn("I have a dog and I row", add=[add("Has a dog", "I have a dog")])) == ["erased"]


def test_erasing_a_fact_keeps_a_summary_and_a_turn_that_have_only_part_of_a_name_in_it(memory, learn):
    said = "I like York."
    learn(said, summaries=[summary("Likes York.", said)])
    memory.delete_fact(memory.remember("Likes New York bagels")["id"], erase=True)
    assert contents(memory) == []
    assert memory.get()["summaries"]["personalContext"] == "Likes York."
    assert len(memory.search("York", kinds=["turn"])["results"]) == 1


def test_a_privacy_request_keeps_a_fact_that_has_only_part_of_a_name_in_it(memory):
    memory.remember("Uses York")
    memory.remember_conversation([user("Don't remember that I have a dog in New York.")], thread_id="t")
    assert contents(memory) == ["Uses York"]


def test_a_summary_sentence_that_came_with_the_fact_is_erased_whatever_its_words(memory, learn, root):
    said = "I was diagnosed with diabetes, which I manage. I live in Leeds."
    receipt = learn(
        said,
        add=[add("Was diagnosed with diabetes", said)],
        summaries=[summary("Manages diabetes. Lives in Leeds.", said)],
    )
    memory.delete_fact(receipt["applied"][0]["id"], erase=True)
    assert (memory.get()["summaries"]["personalContext"], files_containing(root, "diabet")) == ("Lives in Leeds.", [])


def test_a_stale_proposal_puts_nothing_erased_in_its_receipt_or_in_review(memory, root, fact_id):
    memory.delete_fact(fact_id, erase=True)
    stale = {"add": [add(FACT, "I row")], "summaries": [summary(f"{FACT}. Rows.", "I row")]}
    assert len(memory.propose([user("I row")], stale)["rejected"]) == 2
    assert files_containing(root, "zqxcanar") == []


@pytest.mark.files_only
def test_erasure_removes_a_damaged_turn_and_names_an_editors_copy(memory, root, fact_id):
    with next(root.rglob(".turns/*/*.jsonl")).open("a") as file:
        file.write("more zqxcanary\n")
    assert not memory.doctor()["ok"]
    copy = fact_file(root, fact_id).with_suffix(".md~")
    copy.write_text(FACT)
    assert copy.name in memory.delete_fact(fact_id, erase=True)["problems"][0]
    assert files_containing(root, "zqxcanar") == [copy]


def test_erasure_through_a_merge_loses_nothing_else_silently(memory, learn):
    ids = [memory.remember(f"Plays the {name}")["id"] for name in "oboe flute harp lute tuba viola organ banjo".split()]
    receipt = learn("I tidy up", merge=[{"ids": ids[:2], "content": "Plays the oboe and the flute"}])
    memory.undo(receipt["commit_id"])
    assert memory.delete_fact(receipt["applied"][0]["id"], erase=True)["erased"] == [receipt["applied"][0]["id"]]
    assert len(contents(memory)) == 8
    merged = learn("I tidy up", merge=[{"ids": ids[:2], "content": "Plays the oboe and the flute"}])["applied"][0]
    memory.update_fact(merged["id"], content="Plays the oboe and the flute, and is allergic to nickel")
    assert "nickel" in memory.delete_fact(ids[0], erase=True)["problems"][0]


def test_erasure_works_in_a_script_without_spaces(opened, root):
    memory = opened(keep_conversations_days=1)
    chat = [user("我对花生过敏。我住在成都。")]
    memory.remember_conversation(chat, thread_id="a")
    memory.flush()
    memory.delete_fact(memory.search("花生", kinds=["fact"])["results"][0]["id"], erase=True)
    memory.remember_conversation(chat, thread_id="b")
    memory.flush()
    memory.close()
    assert (len(contents(memory)), files_containing(root, "花生")) == (1, [])


@pytest.mark.parametrize("target", ["source", "merged"])
def test_erasure_follows_a_merge_both_ways(memory, learn, root, target):
    ids = [
        memory.remember(f"Plays the {name}")["id"]
        for name in "zqxcanary flute harp lute tuba viola organ banjo".split()
    ]
    merged = learn("I tidy up", merge=[{"ids": ids[:2], "content": "Plays the zqxcanary and the flute"}])["applied"][0]
    result = memory.delete_fact(ids[0] if target == "source" else merged["id"], erase=True)
    assert files_containing(root, "zqxcanar") == []
    assert result["restored"] == (ids[1:2] if target == "source" else [])
    assert ("Plays the flute" in contents(memory)) == bool(files_containing(root, "flute")) == (target == "source")


def test_erasure_reaches_the_quote_of_another_fact_that_was_deleted(memory, root, fact_id):
    (other_id,) = (fact["id"] for fact in memory.get()["facts"] if fact["id"] != fact_id)
    deleted = memory.delete_fact(other_id)
    memory.delete_fact(fact_id, erase=True)
    assert files_containing(root, "zqxcanar") == []
    memory.undo(deleted["commit_id"])
    assert contents(memory) == ["Keeps bees"]


def test_a_deleted_fact_can_be_erased_and_then_cannot_be_brought_back(memory, root, fact_id):
    deleted = memory.delete_fact(fact_id)
    memory.delete_fact(fact_id, erase=True)
    assert files_containing(root, "zqxcanar") == []
    for attempt in (lambda: memory.undo(deleted["commit_id"]), lambda: memory.delete_fact(fact_id, erase=True)):
        with pytest.raises(QcdocMemError, match=r"no commit|no fact"):
            attempt()


@pytest.mark.files_only
def test_the_result_names_what_may_say_the_same_and_what_could_not_be_searched(memory, root, fact_id):
    duplicate_id = memory.remember(FACT, agent_name="nurse")["id"]
    memory.remember(FACT, user_id="bo")
    write_files(fact_file(root, fact_id).parent, {"torn.md": "---\nquote: ["})
    result = memory.delete_fact(fact_id, erase=True)
    assert result["similar"] == [{"id": duplicate_id, "agent_name": "nurse", "content": FACT}]
    assert "torn.md" in result["problems"][0]
    assert contents(memory, agent_name="nurse") == contents(memory, user_id="bo") == [FACT]


@pytest.mark.files_only
def test_a_broken_summary_file_stops_an_erasure_before_anything_changes(memory, root, fact_id):
    (root / "users/default/memory.json").write_text('{"user": "Takes zqxcanary')
    with pytest.raises(QcdocMemError, match=r"memory\.json is broken"):
        memory.delete_fact(fact_id, erase=True)
    assert FACT in contents(memory)


def test_an_extraction_that_is_running_cannot_bring_the_text_back(memory, opened, model, root, fact_id):
    model.called.clear()
    model.gate.clear()
    model.reply = lambda request: {"summaries": [summary(f"{FACT}. Rows.", "I row")]} if FACT in str(request) else {}
    memory.remember_conversation([user("I row")], thread_id="later")
    flush = threading.Thread(target=memory.flush)
    flush.start()
    assert model.called.wait(WAIT_SECONDS)
    opened(extractor="none").delete_fact(fact_id, erase=True)
    model.gate.set()
    flush.join(WAIT_SECONDS)
    assert eventually(lambda: memory.flush()["ok"])
    assert files_containing(root, "zqxcanar") == []


@pytest.fixture
def forget_commit_id(learn, fact_id):
    learn("The zqxcanary makes me sleepy")
    said = "Please forget that I take zqxcanary"
    receipt = learn(said, remove=[remove(fact_id, said)])
    assert receipt["status"] == "stored"
    return receipt["commit_id"]


@pytest.fixture
def a_week_later(monkeypatch):
    for module in ("history.lineage", "storage.files.store", "storage.postgres.store"):
        monkeypatch.setattr(f"qcdoc_mem.{module}.FORGET_GRACE_PERIOD", timedelta())


def test_what_the_user_asked_to_forget_is_hidden_from_tools_and_a_person_can_undo_it(memory, fact_id, forget_commit_id):
    tool = as_a_tool(memory)
    seen = [tool.get(), tool.search("zqxcanary bees"), tool.context("zqxcanary"), tool.history(), tool.history(fact_id)]
    assert "zqxcanary" not in str(seen)
    assert "Keeps bees" in str(tool.history())
    with pytest.raises(QcdocMemError, match="no commit"):
        tool.undo(forget_commit_id)
    assert FACT in str(memory.history(fact_id))
    memory.undo(forget_commit_id)
    assert FACT in contents(memory)
    assert FACT in str(tool.history())


def test_a_tools_receipt_does_not_repeat_what_is_to_be_forgotten(memory, fact_id):
    said = "Please forget that I take zqxcanary"
    receipt = as_a_tool(memory).propose([user(said)], {"remove": [remove(fact_id, said)]})
    assert receipt["applied"] == [{"decision": "remove", "content": "", "id": fact_id}]


def test_it_is_not_erased_within_the_week_even_by_pruning(memory, opened, forget_commit_id):
    opened().prune(history_days=0)
    assert memory.undo(forget_commit_id)["commit_id"]


def test_each_forgotten_fact_has_a_week_of_its_own(opened, root, history, monkeypatch):
    memory = opened()
    for thing in ("zqxcanary", "quiverol"):
        fact_id = memory.remember(f"Takes {thing}", at="2025-01-01")["id"]
        said = f"Please forget that I take {thing}"
        memory.propose([user(said)], {"remove": [remove(fact_id, said)]})
    last_commit = history()[0]
    just_before_due = last_commit.at + timedelta(days=7) - timedelta(microseconds=1)
    monkeypatch.setattr("qcdoc_mem.operations.erase.datetime", SimpleNamespace(now=lambda _: just_before_due))
    memory.doctor()  # This runs the erasures that are due.
    assert files_containing(root, "zqxcanar") == []
    memory.undo(last_commit.id)
    assert contents(memory) == ["Takes quiverol"]


@pytest.mark.usefixtures("a_week_later")
def test_after_the_week_it_is_erased(memory, root, forget_commit_id):
    assert files_containing(root, "zqxcanar") == []
    awaited = [*root.glob(".forgetting/*"), *run_sql_if_postgres("select from users where erasure_due is not null")]
    assert (contents(memory), awaited) == (["Keeps bees"], [])


@pytest.mark.files_only
def test_the_next_process_erases_what_fell_due_unless_it_was_undone_or_said_again(memory, opened, root, request):
    said = "Please forget that I take zqxcanary"
    ids = {}
    for name in ("ada", "bo", "cy"):
        ids[name] = memory.propose(CHAT, PROPOSAL, user_id=name)["applied"][0]["id"]
        receipt = memory.propose([user(said)], {"remove": [remove(ids[name], said)]}, user_id=name)
    memory.undo(receipt["commit_id"], user_id="cy")
    memory.propose([user(SAID)], {"add": [add(FACT, SAID)]}, user_id="bo")
    request.getfixturevalue("a_week_later")
    for marker in (root / ".forgetting").iterdir():
        marker.write_text(marker.read_text().replace('"due": "2', '"due": "1'))
    opened()
    assert {path.relative_to(root).parts[1] for path in files_containing(root, "zqxcanar")} == {"bo", "cy"}
    assert memory.history(ids["bo"], user_id="bo")["commits"] == []
    assert memory.search("zqxcanary", user_id="bo")["results"][0]["quote"] == SAID
    assert list((root / ".forgetting").iterdir()) == []


def test_the_command_erases_and_says_what_it_cannot_promise(run, root, fact_id):
    assert "other words" in run("delete", fact_id, "--erase")
    assert files_containing(root, "zqxcanar") == []
