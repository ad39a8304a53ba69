"""Review of disputed facts, and of pending items that memory has moved past while they waited."""

import pytest

from qcdoc_mem import MemoryService, QcdocMemError
from qcdoc_mem.cli.receipts import format_receipts
from qcdoc_mem.service import manager_and_defaults
from tests.support.common import add, assistant, contents, files_containing, remove, summary, user

pytestmark = pytest.mark.both_stores
WHOLE = "Is vegetarian and allergic to peanuts"
HALF = "I'm not vegetarian anymore"


def say(memory, text, day, **proposal):
    return memory.propose([user(text, timestamp=f"{day}T12:00:00Z")], proposal, thread_id=day)


def move(memory, city, day, **fields):
    said = f"I moved to {city}"
    return say(memory, said, day, add=[add(f"Lives in {city}", said, **fields)])


def items(memory):
    return memory.review()["items"]


def timeline(memory, **scope):
    """Return each fact's text, with True if it is current and otherwise its end."""
    facts = memory.get(include_past=True, **scope)["facts"]
    return {fact["content"]: fact["current"] or fact["valid_until"] for fact in facts}


def test_a_dispute_is_listed_for_everyone_and_each_verdict_can_be_undone(opened):
    memory = opened(review_categories="*")
    ada = {"user_id": "ada", "agent_name": "chef"}
    fact_id = memory.remember(WHOLE, at="2025-01-01", **ada)["id"]
    message = user(HALF, timestamp="2025-06-01T23:30:00-05:00")
    receipt = memory.propose([message], {"remove": [remove(fact_id, HALF)]}, **ada)
    (item,) = items(memory)
    review_id = receipt["rejected"][0]["review_id"]
    assert (item["id"], item["kind"], item["content"], item["quote"]) == (review_id, "dispute", WHOLE, HALF)
    assert HALF not in str([memory.get(**ada), memory.history(**ada), memory.context("vegetarian", **ada)])
    for mistake in ({"content": WHOLE}, {"category": "goal"}, {"content": "Card 4111 1111 1111 1111"}):
        with pytest.raises(QcdocMemError):
            memory.approve(review_id, user_id="ada", **mistake)

    for settle, arguments, expected in (
        (memory.approve, {}, {WHOLE: "2025-06-01"}),
        (memory.approve, {"content": "Is allergic to peanuts"}, {WHOLE: "2025-06-01", "Is allergic to peanuts": True}),
        (memory.reject, {}, {WHOLE: True}),
    ):
        settle(review_id, user_id="ada", **arguments)
        assert (timeline(memory, **ada), items(memory)) == (expected, [])
        assert memory.undo(memory.history(**ada)["commits"][0]["id"], **ada)["conflicts"] == []
        assert (timeline(memory, **ada), items(memory)) == ({WHOLE: True}, [item])


@pytest.mark.parametrize("names_the_old_home", [True, False])
@pytest.mark.parametrize("order", [1, -1])
def test_two_moves_give_the_same_timeline_in_either_order(opened, order, names_the_old_home):
    memory = opened(review_categories="*")
    expected = {"Lives in Lisbon": "2025-06-01", "Lives in Madrid": True}
    old_ids = []
    if names_the_old_home:
        old_ids.append(memory.remember("Lives in Porto", at="2025-01-01")["id"])
        expected["Lives in Porto"] = "2025-03-01"
    move(memory, "Lisbon", "2025-03-01", replaces=old_ids)
    move(memory, "Madrid", "2025-06-01", replaces=old_ids)
    for item in items(memory)[::order]:
        result = memory.approve(item["id"])
    assert (timeline(memory), items(memory), result["current"]) == (expected, [], order > 0)


@pytest.mark.files_only
def test_what_was_said_last_decides_whether_a_waiting_fact_is_past(opened):
    memory = opened(review_categories="*")
    porto = memory.remember("Lives in Porto", at="2025-01-01")["id"]
    move(memory, "Lisbon", "2025-03-01", replaces=[porto])
    move(opened(), "Braga", "2025-05-01", replaces=[porto])
    assert [(item["current"], item["replaces"]) for item in items(memory)] == [(False, {})]
    move(memory, "Lisbon", "2025-07-01")
    (item,) = items(memory)
    assert list(item["replaces"].values()) == ["Lives in Braga"]
    memory.approve(item["id"])
    assert timeline(memory) == {"Lives in Porto": "2025-05-01", "Lives in Braga": "2025-07-01", "Lives in Lisbon": True}


@pytest.mark.parametrize(
    ("old", "said", "new", "was_wrong"),
    [
        ("Has a dog", "My dog is called Pilot", "Has a dog called Pilot", False),
        ("Lives in Porto", "I never lived in Porto, I live in Braga", "Lives in Braga", True),
    ],
)
def test_approval_leaves_no_past_fact_of_what_was_refined_or_wrong(opened, old, said, new, was_wrong):
    memory = opened(review_categories="*")
    old_id = memory.remember(old, at="2025-01-01")["id"]
    say(memory, said, "2025-03-01", add=[add(new, said, replaces=[old_id], was_wrong=was_wrong)])
    (item,) = items(memory)
    assert item["replaces"] == {old_id: old}
    memory.approve(item["id"])
    assert timeline(memory) == {new: True}


@pytest.mark.parametrize("verdict", ["approve", "reject"])
def test_a_doubtful_ending_outlasts_the_verdict_on_the_new_fact(opened, root, verdict):
    memory = opened(review_categories="*")
    sesame = memory.remember("Is allergic to sesame", at="2025-01-01")["id"]
    said = "I'm allergic to kiwi"
    say(memory, said, "2025-03-01", add=[add("Is allergic to kiwi", said, replaces=[sesame])])
    dispute, kiwi = items(memory)
    assert (dispute["kind"], kiwi["replaces"]) == ("dispute", {})
    getattr(memory, verdict)(kiwi["id"])
    assert [item["id"] for item in items(memory)] == [dispute["id"]]
    words = memory.get()["facts"][-1]["disputed_by"]["quote"]
    if verdict == "approve":
        assert words == said
    else:
        assert (words, files_containing(root, "kiwi")) == (None, [])


@pytest.mark.files_only
def test_a_remainder_stays_current_and_does_not_end_the_whole_fact(opened):
    memory = opened(review_categories="*")
    whole = memory.remember(WHOLE, at="2025-01-01")["id"]
    say(memory, HALF, "2025-03-01", add=[add("Is allergic to peanuts", HALF, replaces=[whole])])
    (part,) = [item for item in items(memory) if item["kind"] == "fact"]
    assert part["replaces"] == {}
    memory.approve(part["id"])
    assert timeline(memory) == {WHOLE: True, "Is allergic to peanuts": True}
    (dispute,) = items(memory)
    ended = memory.approve(dispute["id"])
    assert timeline(memory) == {WHOLE: "2025-03-01", "Is allergic to peanuts": True}
    assert memory.undo(ended["commit_id"])["conflicts"] == []


def test_events_subjects_and_answers_go_through_the_queue_whole(opened):
    memory = opened(review_categories="*")
    tool = MemoryService(*manager_and_defaults(memory), by_model=True)
    for subject, year in (("Ana", "2023"), ("Ana", "2024"), ("Ana", "2024"), ("Kai", "2024")):
        tool.remember("Ran a marathon", category="event", subject=subject, valid_from=year)
    reply = "Try Casa Verde on Elm Street."
    memory.propose([user("Where should I eat?"), assistant(reply)], {"add": [add(reply, reply, category="answer")]})
    expected = [("Ana", "2023"), ("Ana", "2024"), ("Kai", "2024")]
    *events, answer = items(memory)
    assert (sorted((item["subject"], item["valid_from"]) for item in events), answer["kind"]) == (expected, "answer")
    with pytest.raises(QcdocMemError, match="assistant"):
        memory.approve(answer["id"], category="preference")
    for item in items(memory):
        memory.approve(item["id"])
    stored = memory.get()
    assert sorted((fact["subject"], fact["valid_from"]) for fact in stored["facts"]) == expected
    assert [fact["content"] for fact in stored["answers"]] == [reply]


@pytest.mark.files_only
def test_a_waiting_edit_carries_its_dates_and_does_not_revive_a_fact_that_ended_since(opened):
    memory = opened(review_categories="*")
    tool = MemoryService(*manager_and_defaults(memory), by_model=True)
    bees, oboe = (memory.remember(text, at="2025-01-01")["id"] for text in ("Keeps bees", "Plays the oboe"))
    memory.approve(tool.update_fact(oboe, subject="Ana", valid_until="2024")["review_id"])
    review_id = tool.update_fact(bees, confidence=0.8)["review_id"]
    say(memory, "I no longer keep bees", "2025-03-01", remove=[remove(bees, "I no longer keep bees")])
    with pytest.raises(QcdocMemError, match="ended"):
        memory.approve(review_id)
    assert timeline(memory, subject="Ana") == {"Plays the oboe": "2024"}
    assert contents(memory) == []


@pytest.mark.files_only
def test_a_waiting_summary_states_no_ended_fact_and_overwrites_no_newer_summary(opened):
    memory = opened(review_categories="*")
    bees = memory.remember("Keeps bees", at="2025-01-01")["id"]
    say(memory, "I row", "2025-02-01", summaries=[summary("Rows.", "I row")])
    said = "I keep bees and I play the oboe"
    say(memory, said, "2025-03-01", summaries=[summary("Keeps bees. Plays the oboe.", said)])
    say(memory, "I no longer keep bees", "2025-04-01", remove=[remove(bees, "I no longer keep bees")])
    older, newer = items(memory)
    memory.approve(newer["id"])
    with pytest.raises(QcdocMemError, match="newer summary"):
        memory.approve(older["id"])
    assert memory.get()["summaries"]["personalContext"] == "Plays the oboe."


@pytest.mark.files_only
def test_the_commands_show_a_dispute_and_settle_it(run, opened):
    memory = opened()
    whole = memory.remember(WHOLE, at="2025-01-01", valid_from="2019")["id"]
    receipt = say(memory, HALF, "2025-03-01", remove=[remove(whole, HALF)])
    printed = format_receipts([receipt])
    assert ("kept, and marked as possibly outdated" in printed, "rejected" in printed) == (True, False)
    assert all(text in run("review") for text in (f'disputed by "{HALF}"', "from 2019"))
    assert "is now past" in run("review", "edit", items(memory)[0]["id"], "Is allergic to peanuts")
    shown = run("history", whole)
    assert all(text in shown for text in (f"ended     {WHOLE}", "true until 2025-03-01", f'since 2025-03-01: "{HALF}"'))
