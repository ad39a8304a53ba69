"""Undoing endings, disputes and answers, and pruning past facts."""

import pytest

from tests.support.common import add, assistant, contents, days_ago, fact_file, files_containing, remove, summary, user

pytestmark = pytest.mark.both_stores
MOVED = "I moved to Lisbon"
HALF = "I'm not vegetarian anymore"


def say(memory, text, thread_id, **proposal):
    return memory.propose([user(text)], proposal, thread_id=thread_id)


def everything(memory):
    return memory.get(include_past=True)


@pytest.fixture
def memory(opened):
    return opened(keep_conversations_days=1, extractor="none")


@pytest.fixture
def porto(memory):
    """Thread `porto` adds a home. Return its id."""
    proposal = {"add": [add("Lives in Porto", "I live in Porto")]}
    receipt = memory.propose([user("I live in Porto", timestamp=days_ago(90))], proposal, thread_id="porto")
    return receipt["applied"][0]["id"]


def test_each_kind_of_change_is_undone_and_redone_exactly(memory, porto):
    texts = ("Keeps bees", "Has a dog", "Is vegetarian and allergic to peanuts", "Plays the oboe and the cello")
    bees, dog, diet, music = (memory.remember(text, at="2025-01-01")["id"] for text in texts)
    before = everything(memory)
    said = f"{MOVED}. I no longer keep bees. My dog is called Pilot. {HALF}. I gave up the oboe."
    reply = "Try Casa Verde on Elm Street."
    proposal = {
        "add": [
            add("Lives in Lisbon", MOVED, replaces=[porto]),
            add("Has a dog called Pilot", "My dog is called Pilot", replaces=[dog]),
            add("Is allergic to peanuts", HALF, replaces=[diet]),
            add(reply, reply, category="answer"),
        ],
        "remove": [remove(bees, "I no longer keep bees"), remove(music, "I gave up the oboe")],
    }
    memory.propose([user(said), assistant(reply)], proposal, thread_id="news")
    after = everything(memory)
    actions = {change["action"] for change in memory.history()["commits"][0]["changes"]}
    assert (actions, len(after["answers"])) == ({"add", "replace", "refine", "remove", "dispute"}, 1)

    undone = memory.undo(thread_id="news")
    assert (undone["conflicts"], everything(memory)) == ([], before)
    assert (memory.undo(undone["commit_id"])["conflicts"], everything(memory)) == ([], after)


def test_undoing_an_addition_takes_it_out_of_the_past_too(memory, porto):
    say(memory, MOVED, "lisbon", add=[add("Lives in Lisbon", MOVED, replaces=[porto])])
    memory.remember("Is on crutches", at="2024-01-01", valid_until="2024-02")
    assert memory.undo(memory.history()["commits"][0]["id"])["conflicts"] == []
    assert memory.undo(thread_id="porto")["conflicts"] == []
    assert [fact["content"] for fact in everything(memory)["facts"]] == ["Lives in Lisbon"]


@pytest.mark.files_only
def test_undoing_an_edit_keeps_a_later_ending(memory, porto):
    memory.update_fact(porto, confidence=0.75)
    edit = memory.history()["commits"][0]["id"]
    say(memory, MOVED, "lisbon", add=[add("Lives in Lisbon", MOVED, replaces=[porto])])
    assert memory.undo(edit)["conflicts"] == []
    assert (everything(memory)["facts"][-1]["confidence"], contents(memory)) == (0.9, ["Lives in Lisbon"])


@pytest.mark.files_only
def test_no_undo_leaves_two_homes_current(memory, porto):
    lisbon = say(memory, MOVED, "lisbon", add=[add("Lives in Lisbon", MOVED, replaces=[porto])])["applied"][0]["id"]
    undone = memory.undo(thread_id="lisbon")["commit_id"]
    moved = say(memory, "I moved to Braga", "braga", add=[add("Lives in Braga", "I moved to Braga", replaces=[porto])])
    assert {conflict["id"] for conflict in memory.undo(undone)["conflicts"]} == {porto, lisbon}
    memory.update_fact(moved["applied"][0]["id"], content="Lives near Braga")
    assert len(memory.undo(thread_id="braga")["conflicts"]) == 2
    assert [(fact["content"], fact["current"]) for fact in everything(memory)["facts"]] == [
        ("Lives near Braga", True),
        ("Lives in Porto", False),
    ]


def test_pruning_history_removes_old_past_facts_with_their_commits(memory, porto, root, run):
    proposal = {"add": [add("Lives in Lisbon", MOVED, replaces=[porto])]}
    memory.propose([user(MOVED, timestamp=days_ago(60))], proposal, thread_id="lisbon")
    memory.remember("Is on crutches", at="2024-01-01", valid_until="2024-02")
    memory.remember("Ran a marathon", category="event", valid_from="2020", valid_until="2020")
    assert memory.search("crutches", include_past=True)["results"]

    assert memory.prune(history_days=30)["past_facts"] == 0
    ending, *_ = memory.history(thread_id="lisbon")["commits"]
    undone = memory.undo(ending["id"])
    assert (undone["conflicts"], contents(memory)) == ([], ["Lives in Porto", "Ran a marathon"])
    memory.undo(undone["commit_id"])

    assert "2 past facts" in run("prune", "--history", "0", "--dry-run")
    assert memory.prune(history_days=0, audit_days=0)["past_facts"] == 2
    assert {fact["content"] for fact in everything(memory)["facts"]} == {"Lives in Lisbon", "Ran a marathon"}
    assert memory.search("Porto crutches", include_past=True)["results"] == []
    assert files_containing(root, "crutch") == []


@pytest.mark.files_only
def test_pruning_a_fact_that_was_ended_by_hand_takes_it_out_of_the_summaries(memory, root, no_rescan_delay):
    said = "I am on crutches"
    proposal = {"add": [add("Is on crutches", said)], "summaries": [summary("Is on crutches.", said)]}
    path = fact_file(root, memory.propose([user(said)], proposal, at="2025-01-01")["applied"][0]["id"])
    path.write_text(path.read_text().replace("status: active", "validUntil: 2025-02"))
    assert (memory.prune(history_days=0)["past_facts"], memory.context()["context"]) == (1, "")


@pytest.mark.files_only
def test_undoing_an_ending_keeps_a_later_edit(memory, porto):
    say(memory, MOVED, "lisbon", add=[add("Lives in Lisbon", MOVED, replaces=[porto])])
    memory.update_fact(porto, content="Lives in Oporto", valid_until=days_ago(5)[:10])
    assert memory.undo(thread_id="lisbon")["conflicts"] == []
    assert [(fact["content"], fact["valid_until"]) for fact in memory.get()["facts"]] == [("Lives in Oporto", None)]


@pytest.mark.files_only
@pytest.mark.parametrize(("first", "second"), [("diet", "cello"), ("cello", "diet")])
def test_undoing_a_dispute_takes_back_its_own_words_and_no_others(memory, first, second):
    fact_id = memory.remember("Is vegetarian, plays the cello and keeps bees", at="2025-01-01")["id"]
    words = {"diet": HALF, "cello": "I gave up the cello"}
    for thread_id, said in words.items():
        say(memory, said, thread_id, remove=[remove(fact_id, said)])
    memory.update_fact(fact_id, category="constraint")
    assert memory.undo(thread_id=first)["conflicts"] == []
    assert memory.get()["facts"][0]["disputed_by"]["quote"] == words[second]
    assert memory.undo(thread_id=second)["conflicts"] == []
    assert [(fact["disputed_by"], fact["category"]) for fact in memory.get()["facts"]] == [(None, "constraint")]


@pytest.mark.files_only
def test_undoing_a_conversation_removes_the_part_that_was_kept_of_its_fact(memory):
    said = "I'm vegetarian and allergic to peanuts"
    fact_id = say(memory, said, "whole", add=[add("Is vegetarian and allergic to peanuts", said)])["applied"][0]["id"]
    review_id = say(memory, HALF, "half", remove=[remove(fact_id, HALF)])["rejected"][0]["review_id"]
    memory.approve(review_id, content="Is allergic to peanuts")
    before = everything(memory)
    undone = memory.undo(thread_id="whole")
    assert (undone["conflicts"], everything(memory)["facts"]) == ([], [])
    assert (memory.undo(undone["commit_id"])["conflicts"], everything(memory)) == ([], before)


@pytest.mark.files_only
def test_undoing_the_cancellation_of_a_plan_gives_the_old_fact_its_end_again(memory, porto):
    said = "I'm moving to Lisbon in May 2998"
    plan = add("Is moving to Lisbon", said, replaces=[porto], valid_from="2998-05")
    plan_id = say(memory, said, "plan", add=[plan])["applied"][0]["id"]
    before = everything(memory)
    said = "I'm no longer moving to Lisbon"
    say(memory, said, "off", remove=[remove(plan_id, said)])
    assert [fact["valid_until"] for fact in memory.get()["facts"]] == [None]
    after = everything(memory)
    undone = memory.undo(thread_id="off")
    assert (undone["conflicts"], everything(memory)) == ([], before)
    assert (memory.undo(undone["commit_id"])["conflicts"], everything(memory)) == ([], after)


@pytest.mark.files_only
def test_undoing_a_request_to_forget_a_disputes_words_puts_only_those_back(memory):
    fact_id = memory.remember("Takes sertraline", at="2025-01-01")["id"]
    said = "I overdosed on it last week"
    say(memory, said, "news", remove=[remove(fact_id, said)])
    before = (everything(memory), memory.review())
    say(memory, "Please forget that I overdosed", "request")
    assert "overdosed" not in str(everything(memory))
    assert memory.undo(thread_id="request")["conflicts"] == []
    assert (everything(memory), memory.review()) == before
