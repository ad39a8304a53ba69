"""The review queue: what a model wrote is not returned by any read until a person approves it."""

import json

import pytest

from qcdoc_mem import MemoryService, QcdocMemError
from qcdoc_mem.middleware import memory_tools
from qcdoc_mem.service import manager_and_defaults
from tests.support.common import add, assistant, contents, files_containing, reasons, remove, summary, user

pytestmark = pytest.mark.both_stores
SAID = "I am allergic to walnuts"
ALLERGY = add("Is allergic to walnuts", SAID, category="constraint")


@pytest.fixture
def memory(opened, model):
    return opened(model=model.settings, review_categories=["constraint"], keep_conversations_days=1)


@pytest.fixture
def tool(memory):
    return MemoryService(*manager_and_defaults(memory), actor="client", by_model=True)


def pending_items(memory, **who):
    return memory.review(**who)["items"]


def test_a_pending_fact_is_returned_nowhere_until_it_is_approved(memory, learn):
    receipt = learn(
        [user(f"{SAID}. I keep bees."), assistant("Noted: no walnuts.")],
        add=[ALLERGY, add("Keeps bees", f"{SAID}. I keep bees")],
        summaries=[summary("Is allergic to walnuts. Keeps bees.", SAID)],
    )
    (item,) = pending_items(memory)
    assert (reasons(receipt), receipt["rejected"][0]["review_id"]) == (["awaiting_review"], item["id"])
    assert (item["content"], item["quote"], item["thread_id"]) == ("Is allergic to walnuts", f"{SAID}.", "t0")
    assert "walnut" not in str([memory.get(), memory.search("walnuts"), memory.context("walnuts"), memory.history()])
    assert memory.status()["counts"][0]["review"] == 1
    approved = memory.approve(item["id"])
    assert [hit["id"] for hit in memory.search("walnuts", kinds="fact")["results"]] == [approved["id"]]
    assert (pending_items(memory), len(memory.search("walnuts", kinds="turn")["results"])) == ([], 2)
    memory.undo(thread_id="t0")
    assert contents(memory) == []


def test_a_person_edits_or_rejects_and_a_repeat_waits_once(memory, learn):
    for _ in range(2):
        learn(
            f"{SAID}. I can't eat gluten.",
            add=[ALLERGY, add("Can't eat gluten", "I can't eat gluten", category="constraint")],
        )
    ids = {item["content"]: item["id"] for item in pending_items(memory)}
    assert len(pending_items(memory)) == 2
    with pytest.raises(QcdocMemError, match="secret"):
        memory.approve(ids["Can't eat gluten"], content="Card 4111 1111 1111 1111")
    memory.approve(ids["Can't eat gluten"], content="Has coeliac disease", category="identity")
    memory.reject(ids["Is allergic to walnuts"])
    assert [(fact["content"], fact["category"], fact["quote"]) for fact in memory.get()["facts"]] == [
        ("Has coeliac disease", "identity", None)
    ]
    with pytest.raises(QcdocMemError, match="waits for review"):
        memory.approve(ids["Is allergic to walnuts"])


@pytest.mark.parametrize("paired", [False, True])
def test_the_old_fact_stays_until_its_replacement_is_approved(memory, learn, paired):
    old = memory.remember("Can't eat gluten", at="2025-01-01")["id"]
    said = "I can eat gluten now, but not dairy"
    new = add("Can eat gluten but not dairy", said, category="constraint", replaces=[] if paired else [old])
    receipt = learn(said, add=[new], remove=[remove(old, said)] if paired else [])
    (item,) = pending_items(memory)
    assert (set(reasons(receipt)), item["replaces"]) == ({"awaiting_review"}, {old: "Can't eat gluten"})
    assert contents(memory) == ["Can't eat gluten"]
    memory.approve(item["id"])
    assert contents(memory) == ["Can eat gluten but not dairy"]


def test_a_tools_save_and_edit_wait_and_a_persons_do_not(memory, tool):
    fact_id = memory.remember("Can't eat gluten", category="constraint")["id"]
    other_id = tool.remember("Likes tea")["id"]
    saved = tool.remember("Is allergic to walnuts", category="constraint")
    edited = tool.update_fact(fact_id, content="Can't eat rye", category="other")
    moved = tool.update_fact(other_id, category="constraint")
    assert (saved["created"], edited["content"], moved["category"]) == (False, "Can't eat gluten", "context")
    assert [(item["kind"], item["actor"]) for item in pending_items(memory)] == [
        ("fact", "client"),
        ("edit", "client"),
        ("edit", "client"),
    ]
    assert memory.approve(saved["review_id"])["id"] == saved["id"]
    memory.approve(edited["review_id"])
    assert contents(memory) == ["Can't eat rye", "Is allergic to walnuts", "Likes tea"]


def test_an_edit_that_waited_does_not_overwrite_a_later_one(memory, tool):
    fact_id = memory.remember("Can't eat gluten", category="constraint")["id"]
    review_id = tool.update_fact(fact_id, confidence=0.5)["review_id"]
    memory.update_fact(fact_id, content="Can't eat gluten or dairy")
    with pytest.raises(QcdocMemError, match="edited since"):
        memory.approve(review_id)


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_replacements_that_wait_the_later_one_wins(opened, order):
    memory = opened(review_categories="*")
    old = memory.remember("Lives in Porto", at="2025-01-01")["id"]
    for city in ("Lisbon", "Madrid"):
        memory.propose(
            [user(f"I moved to {city}")], {"add": [add(f"Lives in {city}", f"I moved to {city}", replaces=[old])]}
        )
    first, second = pending_items(memory)[::order]
    memory.approve(first["id"])
    memory.approve(second["id"])
    assert contents(memory) == ["Lives in Madrid"]


def test_two_replacements_from_one_message_do_not_replace_each_other(opened):
    memory = opened(review_categories="*")
    old = memory.remember("Works at Globex", at="2025-01-01")["id"]
    additions = [
        add("Works at Initech", "I moved to Initech", replaces=[old]),
        add("Works at Oakum", "I now work at Oakum", replaces=[old]),
    ]
    memory.propose([user("I moved to Initech. I now work at Oakum.")], {"add": additions})
    items = pending_items(memory)
    assert [list(item["replaces"]) for item in items] == [[old], [old]]
    for item in items:
        memory.approve(item["id"])
    assert contents(memory) == ["Works at Initech", "Works at Oakum"]


def test_a_request_to_forget_reaches_what_waits(memory, learn):
    learn(
        f"{SAID}. I can't eat gluten.",
        add=[ALLERGY, add("Can't eat gluten", "I can't eat gluten", category="constraint")],
    )
    learn("Please forget that I am allergic to walnuts")
    assert [item["content"] for item in pending_items(memory)] == ["Can't eat gluten"]


def test_writes_by_an_agents_tools_need_review_too(memory):
    remember = next(
        agent_tool
        for agent_tool in memory_tools(memory, user_id="ada", agent_name="chef")
        if "remember" in agent_tool.name
    )
    saved = json.loads(remember.invoke({"content": "Is allergic to walnuts", "category": "constraint"}))
    assert [(item["user_id"], item["agent_name"]) for item in pending_items(memory)] == [("ada", "chef")]
    assert pending_items(memory, user_id="bo") == []
    memory.approve(saved["review_id"], user_id="ada")
    assert contents(memory, user_id="ada", agent_name="chef") == ["Is allergic to walnuts"]


def test_a_star_covers_summaries_too_and_a_full_queue_refuses_rather_than_drops(opened):
    memory = opened(review_categories="*", max_facts=10)
    receipt = memory.propose([user("I keep bees")], {"summaries": [summary("Keeps bees.", "I keep bees")]})
    assert (reasons(receipt), memory.context()["context"]) == (["awaiting_review"], "")
    tool = MemoryService(*manager_and_defaults(memory), by_model=True)
    for number in range(9):
        tool.remember(f"Owns locker {number}")
    with pytest.raises(QcdocMemError, match="already wait"):
        tool.remember("Likes tea")
    memory.approve(receipt["rejected"][0]["review_id"])
    assert "Keeps bees." in memory.context()["context"]


def test_an_unsupported_fact_waits_in_a_bounded_queue_and_an_invented_quote_does_not(opened):
    memory = opened()
    said = "The hives have kept me busy since spring"
    receipt = memory.propose([user(said)], {"add": [add("Is an apiarist", said), add("Owns a yacht", "my yacht")]})
    (item,) = pending_items(memory)
    assert (reasons(receipt), item["reason"]) == (["unsupported", "quote_not_found"], "unsupported")
    memory.approve(item["id"])
    for start in (0, 30):
        memory.propose([user(said)], {"add": [add(f"Owns locker {n}", said) for n in range(start, start + 30)]})
    assert len(pending_items(memory)) == 50
    assert {f"Owns locker {n}" for n in range(30, 60)} <= {item["content"] for item in pending_items(memory)}
    assert contents(memory) == ["Is an apiarist"]


def test_a_dry_run_adds_nothing_to_the_queue(memory):
    assert reasons(memory.propose([user(SAID)], {"add": [ALLERGY]}, dry_run=True)) == ["awaiting_review"]
    assert pending_items(memory) == []


@pytest.mark.parametrize("way", ["user", "agent", "fact"])
def test_erasure_reaches_what_waits(memory, learn, root, way):
    learn(SAID, add=[ALLERGY], agent_name="chef")
    if way == "fact":
        memory.delete_fact(pending_items(memory)[0]["id"], erase=True, agent_name="chef")
    else:
        memory.forget(agent_name="chef" if way == "agent" else None)
    assert files_containing(root, "walnut") == []


def test_undoing_a_thread_drops_what_it_left_waiting(memory, learn):
    learn(SAID, add=[ALLERGY])
    memory.undo(thread_id="t0")
    assert pending_items(memory) == []


def test_a_misspelt_category_stops_start_up(opened):
    with pytest.raises(QcdocMemError, match="review_categories: there is no category 'helth'"):
        opened(review_categories=["helth"])


def test_the_command_lists_and_decides_for_any_user(run, memory, tool):
    ids = [
        tool.remember(f"Can't eat {food}", category="constraint", user_id="ada")["review_id"]
        for food in ("rye", "figs", "eel")
    ]
    assert all(review_id in run("review") for review_id in ids)
    run("review", "approve", ids[0])
    run("review", "edit", ids[1], "Can't eat dates")
    run("review", "reject", ids[2])
    assert "review edit ID TEXT" in run("review", "edit", ids[1], code=2)
    assert (contents(memory, user_id="ada"), run("review")) == (
        ["Can't eat dates", "Can't eat rye"],
        "Nothing is waiting for review.\n",
    )
