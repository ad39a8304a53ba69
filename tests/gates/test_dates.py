"""Which of two statements is the newer, and what day it was for the user."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.common import add, contents, days_ago, fact_file, reasons, summary, user

MOVED = "I live in Berlin now"


def move_to_berlin(fact_id):
    """Build the additions of a proposal that replaces this fact."""
    return [add("User lives in Berlin", MOVED, replaces=[fact_id])]


def test_a_message_is_dated_in_its_own_zone(memory, learn, model):
    text = "I start at the bakery tomorrow"
    learn(text, at="2026-03-01T18:30-08:00", add=[add("User starts at the bakery on 2 March 2026", text)])
    assert "Date: Sunday 2026-03-01" in model.prompt()
    assert memory.get()["facts"][0]["created_at"] == "2026-03-02T02:30:00Z"


@pytest.mark.parametrize(
    ("edit", "remaining"),
    [({"confidence": 0.8}, "User lives in Berlin"), ({"content": "Lives in Rome"}, "Lives in Rome")],
)
def test_only_an_edit_of_the_text_makes_a_fact_newer(memory, learn, opened, model, edit, remaining):
    fact_id = memory.remember("User lives in Paris", at=days_ago(9))["id"]
    memory.update_fact(fact_id, **edit)
    learn(MOVED, into=opened(model=model.settings), at=days_ago(1), add=move_to_berlin(fact_id))
    assert contents(memory) == [remaining]


def test_a_local_time_given_without_its_zone_does_not_block_updates_for_the_next_hours(memory, learn):
    shanghai_time = (datetime.now(UTC) + timedelta(hours=8)).replace(tzinfo=None)
    fact_id = memory.remember("User lives in Shanghai", at=shanghai_time)["id"]
    learn(MOVED, add=move_to_berlin(fact_id))
    assert contents(memory) == ["User lives in Berlin"]


@pytest.mark.usefixtures("no_rescan_delay")
def test_text_changed_by_hand_is_new_and_loses_its_quote(memory, learn, root):
    receipt = learn("I live in Paris", at=days_ago(9), add=[add("User lives in Paris", "I live in Paris")])
    path = fact_file(root, receipt["applied"][0]["id"])
    path.write_text(path.read_text().replace("User lives in Paris", "User lives in Rome"))
    assert memory.search("Paris")["results"] == []
    assert reasons(learn(MOVED, at=days_ago(1), add=move_to_berlin(path.stem))) == ["older_than_stored"]


def test_the_prompt_marks_facts_that_are_newer_than_the_conversation(memory, learn, model):
    memory.remember("User uses Zed", at=days_ago(1))
    memory.remember("User keeps bees", at=days_ago(9))
    learn("My main editor is Helix", at=days_ago(5))
    assert "[context, newer] User uses Zed" in model.prompt()
    assert "[context] User keeps bees" in model.prompt()


def test_reading_an_old_conversation_again_does_not_make_it_new(opened):
    memory = opened()
    for thread_id, text, again in [
        ("a", "I live in Paris", False),
        ("b", MOVED, False),
        ("a", "I live in Paris", True),
    ]:
        memory.remember_conversation([user(text)], thread_id=thread_id, again=again)
        memory.flush()
    assert contents(memory) == [MOVED]


@pytest.mark.parametrize("said_first", [True, False])
def test_words_said_before_a_deletion_do_not_bring_the_fact_back(memory, learn, said_first):
    fact_id = memory.remember("Lives in Berlin")["id"]
    before_deletion = datetime.now(UTC)
    memory.delete_fact(fact_id)
    decisions = {"add": [add("User lives in Berlin", MOVED)], "summaries": [summary("Lives in Berlin.", MOVED)]}
    if said_first:
        assert reasons(learn(MOVED, at=before_deletion, **decisions)) == ["older_than_stored"] * 2
    else:
        assert reasons(learn(MOVED, **decisions)) == []
