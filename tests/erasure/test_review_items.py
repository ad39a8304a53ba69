"""Removing the words of a review item that was rejected, reworded or dropped."""

import io
import json
from datetime import timedelta

import pytest

from qcdoc_mem import MemoryService, QcdocMemError
from qcdoc_mem.service import manager_and_defaults
from tests.support.common import add, assistant, contents, files_containing, reasons, summary, user

pytestmark = pytest.mark.both_stores
SAID = "I am allergic to walnuts"
ALLERGY = add("Is allergic to walnuts", SAID, category="constraint")
HIVES = "The hives have kept me busy since spring"


@pytest.fixture
def memory(opened, model):
    return opened(model=model.settings, review_categories=["constraint"], keep_conversations_days=1)


def only_review_id(memory):
    (item,) = memory.review()["items"]
    return item["id"]


def search_turns(memory, query):
    return [hit["content"] for hit in memory.search(query, kinds="turn")["results"]]


@pytest.mark.parametrize("verdict", ["reject", "reword"])
def test_a_verdict_removes_the_models_words_and_the_turns_that_were_hidden(memory, learn, root, verdict):
    learn("I play the oboe")
    learn([user(SAID), assistant("Noted: no walnuts.")], add=[ALLERGY])
    memory.search("walnuts")
    review_id = only_review_id(memory)
    if verdict == "reject":
        memory.reject(review_id)
    else:
        memory.approve(review_id, content="Has a food allergy")
    assert files_containing(root, "walnut") == []
    assert search_turns(memory, "oboe") == ["I play the oboe"]
    assert memory.delete_fact(review_id, erase=True)["erased"] == [review_id]
    assert contents(memory) == ([] if verdict == "reject" else ["Has a food allergy"])


@pytest.mark.parametrize("verdict", ["reject", "reword"])
def test_what_the_user_really_said_stays_until_the_item_is_erased(memory, learn, root, verdict):
    proposal = {"add": [add("Is an apiarist", HIVES)]}
    learn(f"{HIVES}. I play the oboe.", **proposal)
    erased_id = only_review_id(memory)
    if verdict == "reject":
        memory.reject(erased_id)
    else:
        erased_id = memory.approve(erased_id, content="Keeps bees")["id"]
    assert files_containing(root, "apiarist") == []
    assert "hives" in str(memory.search("hives"))
    memory.delete_fact(erased_id, erase=True)
    assert files_containing(root, "hives") == []
    assert reasons(memory.propose([user(HIVES)], proposal, thread_id="t0")) == ["erased"]


def erase_after_verdict(memory, verdict, said, reply, proposed):
    """Surround an item with other mentions, give the verdict and erase it. Return what stays and what is blocked."""
    who = {"user_id": verdict}
    word = proposed["content"].split()[-1]
    aside = [user(f"Is {word} hereditary? I play the oboe.")]
    chat = [user(f"{said} My flight is on Monday."), assistant(f"{reply} Safe travels.")]
    memory.propose(aside, {}, thread_id="aside", **who)
    memory.remember(proposed["content"], agent_name="coach", **who)
    memory.delete_fact(memory.remember(proposed["content"], **who)["id"], **who)
    memory.note("diary", proposed["content"], f"{proposed['content']}. Slept well.", **who)
    erased_id = memory.propose(chat, {"add": [proposed]}, thread_id="chat", **who)["rejected"][0]["review_id"]
    memory.search(word, **who)
    if verdict == "reject":
        memory.reject(erased_id, **who)
    elif verdict == "reword":
        erased_id = memory.approve(erased_id, content="Sees a doctor", **who)["id"]
    result = memory.delete_fact(erased_id, erase=True, **who)

    stream = io.StringIO()
    memory.export(stream, format="jsonl", **who)
    records = [json.loads(line) for line in stream.getvalue().splitlines()]
    records = [record for record in records if "digest" not in record]
    remaining = [(record.get("kind"), record.get("title"), record.get("content")) for record in records]
    similar = [text["content"] for text in result["similar"]]
    queries = [read["query"] for read in memory.audit(**who)["entries"] if read["query"]]
    again = [reasons(memory.propose(chat, {"add": [proposed]}, thread_id=name, **who)) for name in ("chat", "fork")]
    return remaining, similar, queries, again


@pytest.mark.parametrize(
    ("said", "reply", "content", "category", "days"),
    [
        ("I have gout.", "Sorry about the gout.", "User has gout", "constraint", 0),
        ("I have sarcoidosis.", "Noted.", "User has sarcoidosis", "constraint", 1),
        ("I don't have herpes.", "Good, no herpes then.", "User has herpes", "context", 1),
    ],
)
def test_a_verdict_changes_nothing_about_what_erasure_leaves_and_blocks(opened, said, reply, content, category, days):
    memory = opened(review_categories=["constraint"], keep_conversations_days=days)
    proposed = add(content, said, category=category)
    without_verdict = erase_after_verdict(memory, "none", said, reply, proposed)
    assert (without_verdict[-1], reply in str(without_verdict[0])) == ([["erased"], ["erased"]], reply == "Noted.")
    assert erase_after_verdict(memory, "reject", said, reply, proposed) == without_verdict
    assert erase_after_verdict(memory, "reword", said, reply, proposed) == without_verdict


def test_a_rare_word_that_is_said_after_the_verdict_is_erased_too(memory, learn, root):
    learn("I have sarcoidosis", add=[add("Has sarcoidosis", "I have sarcoidosis", category="constraint")])
    review_id = only_review_id(memory)
    memory.reject(review_id)
    learn("What helps with sarcoidosis? I play the oboe.")
    with pytest.raises(QcdocMemError, match="no fact with the id"):
        memory.delete_fact(review_id, erase=True, agent_name="coach")
    memory.delete_fact(review_id, erase=True)
    assert (files_containing(root, "sarcoid"), search_turns(memory, "oboe")) == ([], ["I play the oboe."])


@pytest.mark.parametrize("verdict", ["reject", "reword"])
def test_a_verdict_makes_the_rest_of_a_hidden_message_searchable(memory, learn, root, verdict):
    learn(f"{SAID}. My flight to Osaka is on Monday.", add=[ALLERGY])
    if verdict == "reject":
        memory.reject(only_review_id(memory))
    else:
        memory.approve(only_review_id(memory), content="Has a food allergy")
    assert (search_turns(memory, "Osaka"), files_containing(root, "walnut")) == (
        ["My flight to Osaka is on Monday."],
        [],
    )


@pytest.mark.files_only
@pytest.mark.parametrize("rejected", ["before the backup", "only there", "after the restore"])
def test_erasing_a_rejected_item_reaches_the_folder_that_a_restore_set_aside(memory, learn, tmp_path, rejected):
    backup = tmp_path / "b.tgz"
    learn("I play the oboe")
    if rejected == "only there":
        memory.backup(backup)
    learn(HIVES, add=[add("Is an apiarist", HIVES)])
    review_id = only_review_id(memory)
    if rejected != "after the restore":
        memory.reject(review_id)
    if rejected != "only there":
        memory.backup(backup)
    memory.restore(backup)
    if rejected == "after the restore":
        memory.reject(review_id)
    assert memory.delete_fact(review_id, erase=True)["problems"] == []
    assert files_containing(tmp_path, "hives") == []


def test_an_export_from_before_the_erasure_does_not_bring_the_sentence_back(memory, learn, root, tmp_path):
    learn(HIVES, add=[add("Is an apiarist", HIVES)])
    review_id = only_review_id(memory)
    memory.reject(review_id)
    memory.export(tmp_path / "export.json")
    memory.delete_fact(review_id, erase=True)
    memory.import_memory(tmp_path / "export.json")
    assert files_containing(root, "hives") == []


def test_approving_an_item_from_the_same_sentence_does_not_reveal_the_rejected_one(memory, learn, root):
    said = f"{SAID} and I can't eat gluten"
    learn(said, add=[{**ALLERGY, "quote": said}, add("Can't eat gluten", said, category="constraint")])
    ids = {item["content"]: item["id"] for item in memory.review()["items"]}
    memory.reject(ids["Is allergic to walnuts"])
    memory.approve(ids["Can't eat gluten"])
    assert (contents(memory), files_containing(root, "walnut")) == (["Can't eat gluten"], [])


def test_the_right_fact_can_still_be_extracted_from_the_words_of_a_rejected_one(memory, learn):
    learn(HIVES, add=[add("Is an apiarist", HIVES)])
    memory.reject(only_review_id(memory))
    assert learn(HIVES, add=[add("Has been busy with the hives since spring", HIVES)])["status"] == "stored"


def test_deleting_an_approved_fact_that_the_evidence_gate_had_rejected_hides_its_turn(memory, learn):
    learn(HIVES, add=[add("Is an apiarist", HIVES)])
    memory.delete_fact(memory.approve(only_review_id(memory))["id"])
    assert search_turns(memory, "hives") == []


def test_an_item_that_an_undo_dropped_can_be_erased(memory, learn, root):
    learn([user(SAID), assistant("Walnuts are out, then.")], add=[ALLERGY])
    review_id = only_review_id(memory)
    memory.undo(thread_id="t0")
    memory.delete_fact(review_id, erase=True)
    assert files_containing(root, "walnut") == []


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
    assert files_containing(root, "walnut") == files_containing(root, "keeps bees") == []
    assert (contents(memory), memory.review()["items"]) == (["Can't eat gluten"], [])


def test_the_review_queue_has_a_limit_of_its_own(memory, monkeypatch):
    monkeypatch.setattr("qcdoc_mem.gates.review_queue.MAX_AWAITING_REVIEW", 1)
    tool = MemoryService(*manager_and_defaults(memory), by_model=True)
    tool.remember("Can't eat rye", category="constraint")
    with pytest.raises(QcdocMemError, match="already wait"):
        tool.remember("Can't eat figs", category="constraint")


def test_a_pending_fact_that_the_user_asks_to_forget_is_hidden_and_an_undo_lets_it_wait_again(memory, learn):
    learn(SAID, add=[ALLERGY])
    receipt = learn("Please forget that I am allergic to walnuts")
    tool = MemoryService(*manager_and_defaults(memory), by_model=True)
    assert "walnut" not in str([tool.history(), tool.search("walnuts")["results"], memory.review()])
    memory.undo(receipt["commit_id"])
    assert (contents(memory), memory.review()["items"][0]["content"]) == ([], "Is allergic to walnuts")


def test_a_remark_that_only_sounds_like_a_request_erases_no_pending_fact(memory, learn):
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
def test_a_plain_request_to_forget_covers_a_pending_fact(memory, learn, asked):
    learn(SAID, add=[ALLERGY])
    learn(f"I told you I am allergic to walnuts. {asked}")
    assert memory.review()["items"] == []


def test_after_the_week_such_a_fact_is_erased(memory, learn, root, monkeypatch):
    for module in ("history.lineage", "storage.files.store", "storage.postgres.store"):
        monkeypatch.setattr(f"qcdoc_mem.{module}.FORGET_GRACE_PERIOD", timedelta())
    learn(SAID, add=[ALLERGY])
    learn("Please forget that I am allergic to walnuts")
    assert files_containing(root, "walnut") == []
