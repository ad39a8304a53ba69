"""The words of a review item that was rejected, reworded or dropped."""

from datetime import timedelta

import pytest

from qcdoc_mem import MemoryService, QcdocMemError
from qcdoc_mem.service import parts_of
from tests.support import add, assistant, contents, files_holding, reasons, summary, user

pytestmark = pytest.mark.both_stores
SAID = "I am allergic to walnuts"
ALLERGY = add("Is allergic to walnuts", SAID, category="constraint")
HIVES = "The hives have kept me busy since spring"


@pytest.fixture
def memory(opened, model):
    return opened(model=model.settings, review_categories=["constraint"], keep_conversations_days=1)


def only_item(memory):
    (item,) = memory.review()["items"]
    return item["id"]


def turns(memory, query):
    return [hit["content"] for hit in memory.search(query, kinds="turn")["results"]]


@pytest.mark.parametrize("verdict", ["reject", "reword"])
def test_a_verdict_takes_the_models_words_and_the_turns_that_were_held_back(memory, learn, root, verdict):
    learn("I play the oboe")
    learn([user(SAID), assistant("Noted: no walnuts.")], add=[ALLERGY])
    memory.search("walnuts")
    review_id = only_item(memory)
    if verdict == "reject":
        memory.reject(review_id)
    else:
        memory.approve(review_id, content="Has a food allergy")
    assert files_holding(root, "walnut") == []
    assert turns(memory, "oboe") == ["I play the oboe"]
    assert memory.delete_fact(review_id, erase=True)["erased"] == [review_id]
    assert contents(memory) == ([] if verdict == "reject" else ["Has a food allergy"])


@pytest.mark.parametrize("verdict", ["reject", "reword"])
def test_what_the_user_really_said_stays_until_the_item_is_erased(memory, learn, root, verdict):
    proposal = {"add": [add("Is an apiarist", HIVES)]}
    learn(f"{HIVES}. I play the oboe.", **proposal)
    erased = only_item(memory)
    if verdict == "reject":
        memory.reject(erased)
    else:
        erased = memory.approve(erased, content="Keeps bees")["id"]
    assert files_holding(root, "apiarist") == []
    assert "hives" in str(memory.search("hives"))
    memory.delete_fact(erased, erase=True)
    assert files_holding(root, "hives") == []
    assert reasons(memory.propose([user(HIVES)], proposal, thread_id="t0")) == ["erased"]


def test_approving_an_item_from_the_same_sentence_does_not_serve_the_rejected_one(memory, learn, root):
    said = f"{SAID} and I can't eat gluten"
    learn(said, add=[{**ALLERGY, "quote": said}, add("Can't eat gluten", said, category="constraint")])
    ids = {item["content"]: item["id"] for item in memory.review()["items"]}
    memory.reject(ids["Is allergic to walnuts"])
    memory.approve(ids["Can't eat gluten"])
    assert (contents(memory), files_holding(root, "walnut")) == (["Can't eat gluten"], [])


def test_a_rejection_does_not_stop_the_same_words_from_teaching_the_right_fact(memory, learn):
    learn(HIVES, add=[add("Is an apiarist", HIVES)])
    memory.reject(only_item(memory))
    assert learn(HIVES, add=[add("Has been busy with the hives since spring", HIVES)])["status"] == "stored"


def test_deleting_an_approved_fact_that_was_in_doubt_hides_its_turn(memory, learn):
    learn(HIVES, add=[add("Is an apiarist", HIVES)])
    memory.delete_fact(memory.approve(only_item(memory))["id"])
    assert turns(memory, "hives") == []


def test_an_item_that_an_undo_dropped_can_be_erased(memory, learn, root):
    learn([user(SAID), assistant("Walnuts are out, then.")], add=[ALLERGY])
    review_id = only_item(memory)
    memory.undo(thread_id="t0")
    memory.delete_fact(review_id, erase=True)
    assert files_holding(root, "walnut") == []


@pytest.mark.parametrize("rejected", [False, True])
def test_a_tools_edit_and_a_summary_can_be_erased_and_the_stored_fact_stays(opened, root, rejected):
    memory = opened(review_categories="*")
    stored = memory.remember("Can't eat gluten")["id"]
    MemoryService(*parts_of(memory), by_model=True).update_fact(stored, content="Can't eat walnuts")
    memory.propose([user("I keep bees")], {"summaries": [summary("Keeps bees.", "I keep bees")]})
    for item in memory.review()["items"]:
        if rejected:
            memory.reject(item["id"])
        memory.delete_fact(item["id"], erase=True)
    assert files_holding(root, "walnut") == files_holding(root, "keeps bees") == []
    assert (contents(memory), memory.review()["items"]) == (["Can't eat gluten"], [])


def test_the_list_has_a_limit_of_its_own(memory, monkeypatch):
    monkeypatch.setattr("qcdoc_mem.core.held.MAX_AWAITING_REVIEW", 1)
    tool = MemoryService(*parts_of(memory), by_model=True)
    tool.remember("Can't eat rye", category="constraint")
    with pytest.raises(QcdocMemError, match="already wait"):
        tool.remember("Can't eat figs", category="constraint")


def test_a_waiting_fact_that_the_user_asks_to_forget_is_hidden_and_an_undo_lets_it_wait_again(memory, learn):
    learn(SAID, add=[ALLERGY])
    receipt = learn("Please forget that I am allergic to walnuts")
    tool = MemoryService(*parts_of(memory), by_model=True)
    assert "walnut" not in str([tool.history(), tool.search("walnuts")["results"], memory.review()])
    memory.undo(receipt["commit_id"])
    assert (contents(memory), memory.review()["items"][0]["content"]) == ([], "Is allergic to walnuts")


def test_after_the_week_such_a_fact_is_erased(memory, learn, root, monkeypatch):
    for module in ("core.lineage", "storage.files.store", "storage.postgres.store"):
        monkeypatch.setattr(f"qcdoc_mem.{module}.UNDOABLE_FOR", timedelta())
    learn(SAID, add=[ALLERGY])
    learn("Please forget that I am allergic to walnuts")
    assert files_holding(root, "walnut") == []
