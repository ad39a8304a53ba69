"""The words of a review item that was rejected, reworded or dropped."""

import io
import json
from datetime import timedelta

import pytest

from qcdoc_mem import MemoryService, QcdocMemError
from qcdoc_mem.service import manager_and_defaults
from tests.support.common import add, assistant, contents, files_holding, reasons, summary, user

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


def erased_after(memory, verdict, said, reply, proposed):
    """Surround an item with other mentions, give the verdict and erase it. Return what is left, and what is barred."""
    who = {"user_id": verdict}
    word = proposed["content"].split()[-1]
    aside = [user(f"Is {word} hereditary? I play the oboe.")]
    chat = [user(f"{said} My flight is on Monday."), assistant(f"{reply} Safe travels.")]
    memory.propose(aside, {}, thread_id="aside", **who)
    memory.remember(proposed["content"], agent_name="coach", **who)
    memory.delete_fact(memory.remember(proposed["content"], **who)["id"], **who)
    memory.note("diary", proposed["content"], f"{proposed['content']}. Slept well.", **who)
    erased = memory.propose(chat, {"add": [proposed]}, thread_id="chat", **who)["rejected"][0]["review_id"]
    memory.search(word, **who)
    if verdict == "reject":
        memory.reject(erased, **who)
    elif verdict == "reword":
        erased = memory.approve(erased, content="Sees a doctor", **who)["id"]
    result = memory.delete_fact(erased, erase=True, **who)

    memory.export(stream := io.StringIO(), format="jsonl", **who)
    records = [json.loads(line) for line in stream.getvalue().splitlines()]
    left = [(each.get("kind"), each.get("title"), each.get("content")) for each in records if "digest" not in each]
    similar = [each["content"] for each in result["similar"]]
    queries = [read["query"] for read in memory.audit(**who)["entries"] if read["query"]]
    again = [reasons(memory.propose(chat, {"add": [proposed]}, thread_id=name, **who)) for name in ("chat", "fork")]
    return left, similar, queries, again


@pytest.mark.parametrize(
    ("said", "reply", "content", "category", "days"),
    [
        ("I have gout.", "Sorry about the gout.", "User has gout", "constraint", 0),
        ("I have sarcoidosis.", "Noted.", "User has sarcoidosis", "constraint", 1),
        ("I don't have herpes.", "Good, no herpes then.", "User has herpes", "context", 1),
    ],
)
def test_a_verdict_changes_nothing_about_what_erasure_leaves_and_bars(opened, said, reply, content, category, days):
    memory = opened(review_categories=["constraint"], keep_conversations_days=days)
    proposed = add(content, said, category=category)
    alone = erased_after(memory, "none", said, reply, proposed)
    assert (alone[-1], reply in str(alone[0])) == ([["erased"], ["erased"]], reply == "Noted.")
    assert erased_after(memory, "reject", said, reply, proposed) == alone
    assert erased_after(memory, "reword", said, reply, proposed) == alone


def test_a_rare_word_that_is_said_after_the_verdict_is_erased_too(memory, learn, root):
    learn("I have sarcoidosis", add=[add("Has sarcoidosis", "I have sarcoidosis", category="constraint")])
    memory.reject(review_id := only_item(memory))
    learn("What helps with sarcoidosis? I play the oboe.")
    with pytest.raises(QcdocMemError, match="no fact with the id"):
        memory.delete_fact(review_id, erase=True, agent_name="coach")
    memory.delete_fact(review_id, erase=True)
    assert (files_holding(root, "sarcoid"), turns(memory, "oboe")) == ([], ["I play the oboe."])


@pytest.mark.parametrize("verdict", ["reject", "reword"])
def test_a_verdict_serves_the_rest_of_a_message_that_was_held_back(memory, learn, root, verdict):
    learn(f"{SAID}. My flight to Osaka is on Monday.", add=[ALLERGY])
    if verdict == "reject":
        memory.reject(only_item(memory))
    else:
        memory.approve(only_item(memory), content="Has a food allergy")
    assert (turns(memory, "Osaka"), files_holding(root, "walnut")) == (["My flight to Osaka is on Monday."], [])


@pytest.mark.files_only
@pytest.mark.parametrize("rejected", ["before the backup", "only there", "after the restore"])
def test_erasing_a_rejected_item_reaches_the_folder_that_a_restore_set_aside(memory, learn, tmp_path, rejected):
    backup = tmp_path / "b.tgz"
    learn("I play the oboe")
    if rejected == "only there":
        memory.backup(backup)
    learn(HIVES, add=[add("Is an apiarist", HIVES)])
    review_id = only_item(memory)
    if rejected != "after the restore":
        memory.reject(review_id)
    if rejected != "only there":
        memory.backup(backup)
    memory.restore(backup)
    if rejected == "after the restore":
        memory.reject(review_id)
    assert memory.delete_fact(review_id, erase=True)["problems"] == []
    assert files_holding(tmp_path, "hives") == []


def test_an_export_from_before_the_erasure_does_not_bring_the_sentence_back(memory, learn, root, tmp_path):
    learn(HIVES, add=[add("Is an apiarist", HIVES)])
    memory.reject(review_id := only_item(memory))
    memory.export(tmp_path / "export.json")
    memory.delete_fact(review_id, erase=True)
    memory.import_memory(tmp_path / "export.json")
    assert files_holding(root, "hives") == []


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
    MemoryService(*manager_and_defaults(memory), by_model=True).update_fact(stored, content="Can't eat walnuts")
    memory.propose([user("I keep bees")], {"summaries": [summary("Keeps bees.", "I keep bees")]})
    for item in memory.review()["items"]:
        if rejected:
            memory.reject(item["id"])
        memory.delete_fact(item["id"], erase=True)
    assert files_holding(root, "walnut") == files_holding(root, "keeps bees") == []
    assert (contents(memory), memory.review()["items"]) == (["Can't eat gluten"], [])


def test_the_list_has_a_limit_of_its_own(memory, monkeypatch):
    monkeypatch.setattr("qcdoc_mem.gates.review_queue.MAX_AWAITING_REVIEW", 1)
    tool = MemoryService(*manager_and_defaults(memory), by_model=True)
    tool.remember("Can't eat rye", category="constraint")
    with pytest.raises(QcdocMemError, match="already wait"):
        tool.remember("Can't eat figs", category="constraint")


def test_a_waiting_fact_that_the_user_asks_to_forget_is_hidden_and_an_undo_lets_it_wait_again(memory, learn):
    learn(SAID, add=[ALLERGY])
    receipt = learn("Please forget that I am allergic to walnuts")
    tool = MemoryService(*manager_and_defaults(memory), by_model=True)
    assert "walnut" not in str([tool.history(), tool.search("walnuts")["results"], memory.review()])
    memory.undo(receipt["commit_id"])
    assert (contents(memory), memory.review()["items"][0]["content"]) == ([], "Is allergic to walnuts")


def test_a_remark_that_only_sounds_like_a_request_erases_no_waiting_fact(memory, learn):
    learn(SAID, add=[ALLERGY])
    assert learn("It's easy to get lost and forget that. Walnuts are in season.")["commit_id"] is None
    assert learn("Give me a cake without walnuts. Forget the frosting.")["commit_id"] is None
    assert learn("I am allergic to walnuts. Did you forget?")["commit_id"] is None
    assert learn("I am allergic to walnuts. You forget that every time.")["commit_id"] is None
    assert learn("Restaurants forget about walnut allergies.")["commit_id"] is None
    assert learn("Forget the walnuts, use pecans.")["commit_id"] is None
    assert learn("Give me a cake without walnuts. Forget it.")["commit_id"] is None
    assert [item["content"] for item in memory.review()["items"]] == ["Is allergic to walnuts"]
    assert learn("I told you I am allergic to walnuts. Please forget that.")["commit_id"]
    assert memory.review()["items"] == []


@pytest.mark.files_only
@pytest.mark.parametrize(
    "asked",
    [
        "Actually, forget that.",
        "Forget that, thanks.",
        "Erase that from your memory.",
        "OK, forget that.",
        "I want you to forget that.",
        "Please forget the walnut allergy.",
    ],
)
def test_a_plain_request_to_forget_covers_a_waiting_fact(memory, learn, asked):
    learn(SAID, add=[ALLERGY])
    learn(f"I told you I am allergic to walnuts. {asked}")
    assert memory.review()["items"] == []


def test_after_the_week_such_a_fact_is_erased(memory, learn, root, monkeypatch):
    for module in ("history.lineage", "storage.files.store", "storage.postgres.store"):
        monkeypatch.setattr(f"qcdoc_mem.{module}.FORGET_GRACE_PERIOD", timedelta())
    learn(SAID, add=[ALLERGY])
    learn("Please forget that I am allergic to walnuts")
    assert files_holding(root, "walnut") == []
