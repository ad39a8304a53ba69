"""Decisions that memory has overtaken, or that overlap with another decision of the same proposal."""

from tests.support.common import add, contents, days_ago, reasons, remove, summary, user

FRUITS = "apples pears plums figs dates limes lemons melons grapes mangoes cherries".split()


def test_a_fact_edited_during_the_call_is_only_disputed(memory, model):
    fact_id = memory.remember("User lives in Porto")["id"]

    def edit_then_answer(_):
        memory.update_fact(fact_id, confidence=0.8)
        return {"add": [add("User lives in Lisbon", "I moved to Lisbon", replaces=["f1"])]}

    model.reply = edit_then_answer
    memory.remember_conversation([user("I moved to Lisbon")])
    assert reasons(memory.flush()["receipts"][0]) == ["changed_meanwhile"]
    disputed = {fact["content"]: fact["disputed_by"] is not None for fact in memory.get()["facts"]}
    assert disputed == {"User lives in Porto": True, "User lives in Lisbon": False}


def test_one_addition_may_not_replace_more_than_ten_facts(memory, learn):
    ids = [memory.remember(f"User grows {fruit}")["id"] for fruit in FRUITS]
    said = " ".join(f"I no longer grow {fruit}." for fruit in FRUITS) + " I keep bees now."
    assert reasons(learn(said, add=[add("User keeps bees", said, replaces=ids)])) == ["too_many"]
    assert contents(memory) == ["User grows cherries", "User keeps bees"]
    assert [fact["disputed_by"] is not None for fact in memory.get()["facts"]] == [False, True]


def test_removing_a_fact_that_the_proposal_also_replaces_is_reported_once(memory, learn, history):
    old_id = memory.remember("User lives in Porto")["id"]
    said = "I moved to Lisbon"
    receipt = learn(said, add=[add("User lives in Lisbon", said, replaces=[old_id])], remove=[remove(old_id, said)])
    assert [item["decision"] for item in receipt["applied"]] == ["add", "remove"]
    assert receipt["rejected"] == []
    assert [change.action for change in history()[0].facts] == ["add", "replace"]


def test_an_older_conversation_neither_removes_nor_confirms_a_newer_fact(memory, learn):
    bees = memory.remember("User keeps bees", at=days_ago(5))["id"]
    oboe = memory.remember("User plays the oboe", at=days_ago(5))["id"]
    before = memory.get()
    receipt = learn(
        "I no longer keep bees. I still play the oboe.",
        at=days_ago(50),
        remove=[remove(bees, "I no longer keep bees")],
        reinforce=[{"id": oboe, "quote": "I still play the oboe"}],
    )
    assert reasons(receipt) == ["older_than_stored", "older_than_stored"]
    assert memory.get() == before


def test_an_older_conversation_does_not_rewrite_a_newer_summary(memory, learn):
    learn("I live in Lisbon", at=days_ago(5), summaries=[summary("Lives in Lisbon.", "I live in Lisbon")])
    receipt = learn("I live in Porto", at=days_ago(50), summaries=[summary("Lives in Porto.", "I live in Porto")])
    assert reasons(receipt) == ["older_than_stored"]
    assert memory.get()["summaries"]["personalContext"] == "Lives in Lisbon."


def test_an_unchanged_summary_is_a_duplicate(learn):
    edit = summary("Keeps bees.", "I keep bees")
    learn("I keep bees", summaries=[edit])
    assert reasons(learn("I keep bees", summaries=[edit])) == ["duplicate"]


def test_a_summary_that_states_only_an_unapproved_fact_does_not_clear_the_stored_one(opened, model, learn):
    memory = opened(model=model.settings, review_categories=["constraint"])
    learn("I keep bees", into=memory, summaries=[summary("Keeps bees.", "I keep bees")])
    said = "I am allergic to peanuts"
    receipt = learn(
        said,
        into=memory,
        add=[add("User is allergic to peanuts", said, category="constraint")],
        summaries=[summary("Is allergic to peanuts.", said)],
    )
    assert reasons(receipt) == ["awaiting_review", "awaiting_review"]
    assert memory.get()["summaries"]["personalContext"] == "Keeps bees."


def test_a_merge_may_not_duplicate_another_fact(memory, learn):
    ids = [memory.remember(f"User grows {fruit}")["id"] for fruit in FRUITS]
    duplicate_id = memory.remember("User grows apples and pears")["id"]
    receipt = learn("Please list the planets", merge=[{"ids": ids[:2], "content": "User grows apples and pears"}])
    assert [(item["reason"], item["id"]) for item in receipt["rejected"]] == [("duplicate", duplicate_id)]
