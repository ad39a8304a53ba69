"""Explicit saves and edits with dates and subjects, and the arguments that read the past."""

from datetime import date, datetime, timedelta
from functools import partial

import pytest

from qcdoc_mem import MemoryService
from qcdoc_mem.service import manager_and_defaults
from tests.support.common import add, assistant, contents, days_ago, remove, user
from tests.support.refusals import refused


@pytest.fixture
def memory(opened):
    return opened()


def stored(memory, fact_id, *keys):
    """Return some keys of a current or a past fact."""
    (fact,) = [fact for fact in memory.get(include_past=True)["facts"] if fact["id"] == fact_id]
    return tuple(fact[key] for key in keys)


def as_model(memory):
    return MemoryService(*manager_and_defaults(memory), by_model=True)


def ended_fact(memory):
    fact_id = memory.remember("Keeps bees", at="2019-05-01")["id"]
    words = "I no longer keep bees"
    memory.propose([user(words)], {"remove": [remove(fact_id, words)]}, at="2021-06-01")
    assert stored(memory, fact_id, "current", "valid_until") == (False, "2021-06-01")
    return fact_id


def disputed_fact(memory):
    fact_id = memory.remember("Is vegetarian and allergic to peanuts", at=days_ago(9))["id"]
    words = "I'm not vegetarian anymore"
    memory.propose([user(words)], {"remove": [remove(fact_id, words)]}, at=days_ago(5))
    assert stored(memory, fact_id, "disputed_by") != (None,)
    return fact_id


def test_a_wrong_argument_is_refused_by_its_name(memory):
    fact_id = memory.remember("Rents a flat", valid_from="2020-03", valid_until="2999")["id"]
    save = partial(memory.remember, "Owns a boat")
    edit = partial(memory.update_fact, fact_id)
    far_ahead = days_ago(-32)
    for call, cause in [
        (partial(save, valid_from="2026-02-30"), "valid_from: .* not in the calendar"),
        (partial(save, valid_until="next week"), "valid_until: .* not a date"),
        (partial(save, valid_from=True), "valid_from"),
        (partial(save, valid_from="2026-03", valid_until="2026-02-28"), "valid_until .* before valid_from"),
        (partial(edit, valid_until="2019"), "valid_until .* before valid_from"),
        (partial(edit, valid_from="3000"), "valid_from .* after valid_until"),
        (partial(save, subject="x" * 101), "subject may have 100"),
        (partial(save, subject=7), "subject must be text"),
        (partial(save, subject="4111 1111 1111 1111"), "secret"),
        (partial(edit, subject="4111 1111 1111 1111"), "secret"),
        (partial(save, category="answer"), "unknown category"),
        (partial(edit, category="answer"), "unknown category"),
        (partial(save, at=far_ahead), "^at .* 31 days"),
        (partial(memory.remember_conversation, [user("I ski")], at=far_ahead), "^at .* 31 days"),
        (partial(memory.propose, [user("I ski")], {}, at=far_ahead), "^at .* 31 days"),
        (partial(memory.search, "flat", as_of="yesterday"), "^as_of"),
        (partial(memory.context, as_of="2026-13"), "^as_of"),
        (partial(memory.context, as_of="9999"), "^as_of"),
    ]:
        refused(call, cause)
    assert len(memory.history()["commits"]) == 1
    assert save(at=days_ago(-30))["created"]


@pytest.mark.both_stores
def test_dates_and_subjects_are_stored_and_cleared(opened):
    memory = opened(remember_events=False)
    details = {"subject": " Aunt\nMay ", "valid_from": date(2024, 3, 14), "valid_until": "2024-03"}
    fact_id = memory.remember("Toured Peru", category="event", **details)["id"]
    keys = ("subject", "valid_from", "valid_until", "current")
    assert stored(opened(), fact_id, *keys) == ("Aunt May", "2024-03-14", "2024-03", True)
    assert memory.get(subject="AUNT MAY")["total"] == 1
    memory.update_fact(fact_id, subject="", valid_from="", valid_until="")
    assert stored(opened(), fact_id, *keys) == (None, None, None, True)
    assert memory.update_fact(fact_id, subject="User")["subject"] is None


def test_as_of_takes_a_day_a_month_a_year_or_a_time(memory):
    memory.remember("Keeps bees", at="2020-12-31T12:00:00Z")

    def is_found(as_of):
        found = bool(memory.search("bees", as_of=as_of)["results"])
        assert found == ("bees" in memory.context("bees", as_of=as_of)["context"])
        return found

    for as_of in ("2020", "2020-12", "2020-12-31", date(2020, 12, 31), "2020-12-31T12:30Z", ""):
        assert is_found(as_of), as_of
    for as_of in ("2019", "2020-11", date(2020, 12, 30), datetime.fromisoformat("2020-12-31T12:30+02:00")):
        assert not is_found(as_of), as_of


def test_at_keeps_its_offset_so_the_day_is_the_speakers(memory):
    memory.remember("Keeps bees", at="2020-12-31T23:00:00-08:00")
    assert memory.search("bees", as_of="2020-12-31")["results"][0]["created_at"] == "2021-01-01T07:00:00Z"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"category": "event", "valid_from": "2024"}, {"category": "event", "valid_from": "2025"}),
        ({"subject": "Ana"}, {"subject": "Bo"}),
        ({"subject": "Cy"}, {}),
        ({"valid_until": "2020"}, {}),
        ({}, {"valid_until": "2020"}),
        ({"valid_from": "2990", "valid_until": "2991"}, {"valid_from": "2995"}),
    ],
)
def test_the_same_words_about_another_time_or_subject_are_another_fact(memory, first, second):
    ids = [memory.remember("Rows with Ana and Bo", **details)["id"] for details in (first, second)]
    assert ids[0] != ids[1]
    for details, fact_id in zip((first, second), ids, strict=True):
        again = memory.remember("Rows with Ana and Bo", **details)
        assert (again["id"], again["created"], again["commit_id"]) == (fact_id, False, None)


def test_saving_a_fact_again_gives_it_the_callers_dates_and_subject(memory):
    save = partial(memory.remember, "Ana rents a flat")
    fact_id = save(valid_from="2018", at="2019-01-01")["id"]
    result = save(subject="Ana", valid_from="2017-05", valid_until="2999", at="2020-01-01")
    assert (result["id"], result["created"]) == (fact_id, False)
    assert stored(memory, fact_id, "subject", "valid_from", "valid_until") == ("Ana", "2017-05", "2999")
    assert save(valid_from="2017")["commit_id"] is None
    refused(partial(save, valid_until="2998", at="2019-06-01"), "newer than `at`")

    ending = save(valid_until="2021")
    assert stored(memory, ending["id"], "id", "current") == (fact_id, False)
    memory.undo(ending["commit_id"])
    assert stored(memory, fact_id, "current", "valid_until") == (True, "2999")


def test_the_words_of_a_past_fact_are_current_again_unless_they_were_said_before_it_ended(memory):
    fact_id = ended_fact(memory)
    assert (memory.remember("Keeps bees", at="2020-01-01")["id"], contents(memory)) == (fact_id, [])
    assert memory.remember("Keeps bees")["created"]
    assert (contents(memory), stored(memory, fact_id, "current")) == (["Keeps bees"], (False,))
    refused(partial(memory.update_fact, fact_id, valid_until=""), "already says this")


@pytest.mark.both_stores
def test_a_past_fact_stays_past_until_its_end_is_cleared_or_still_to_come(memory):
    fact_id = ended_fact(memory)
    today = datetime.now().astimezone().date()
    for edit in ({"content": "Keeps wasps"}, {"valid_from": "2010"}, {"valid_until": "2020"}, {"valid_until": today}):
        assert memory.update_fact(fact_id, **edit)["current"] is False
    for end in ("", today + timedelta(days=2)):
        assert memory.update_fact(fact_id, valid_until=end)["current"] is True
        assert contents(memory) == ["Keeps wasps"]
        memory.undo(memory.history(limit=1)["commits"][0]["id"])
        assert contents(memory) == []
    memory.delete_fact(fact_id)
    assert memory.get(include_past=True)["total"] == 0


@pytest.mark.parametrize(
    ("edit", "is_settled"),
    [
        ({"content": "Is allergic to peanuts"}, True),
        ({"valid_until": "2999"}, True),
        ({"content": "Is vegetarian and allergic to peanuts", "category": "constraint", "valid_from": "2001"}, False),
    ],
)
def test_new_text_or_a_new_end_settles_a_dispute(memory, edit, is_settled):
    assert (memory.update_fact(disputed_fact(memory), **edit)["disputed_by"] is None) == is_settled


def test_saving_a_disputed_fact_again_settles_it_unless_that_was_said_first(memory):
    fact_id = disputed_fact(memory)
    assert memory.remember("Is vegetarian and allergic to peanuts", at=days_ago(7))["commit_id"] is None
    assert memory.remember("Is vegetarian and allergic to peanuts")["id"] == fact_id
    assert stored(memory, fact_id, "disputed_by") == (None,)


def test_an_answer_can_be_reworded_and_deleted_but_stays_an_answer(memory):
    reply = "I recommend the Osprey Talon 22 backpack."
    proposal = {"add": [add("Recommended the Osprey Talon 22 backpack", reply, category="answer")]}
    (applied,) = memory.propose([user("Which backpack?"), assistant(reply)], proposal)["applied"]
    memory.update_fact(applied["id"], content="Recommended the Talon 22", category="answer")
    for edit in ({"category": "preference"}, {"subject": "Ana"}, {"valid_until": "2020"}):
        refused(partial(memory.update_fact, applied["id"], **edit), "the assistant said")
    (hit,) = memory.search("Talon", kinds=["answer"])["results"]
    assert (hit["kind"], hit["content"], contents(memory)) == ("answer", "Recommended the Talon 22", [])
    memory.delete_fact(applied["id"])
    assert memory.get()["answers"] == []


def test_a_models_dates_and_subjects_wait_for_review(opened):
    memory = opened(review_categories=["*"])
    model = as_model(memory)
    fact_id = memory.remember("Keeps bees", valid_until="2020")["id"]
    keys = ("current", "subject", "valid_from", "valid_until")

    waiting = model.update_fact(fact_id, subject="Ana", valid_from="2015", valid_until="")
    assert tuple(waiting[key] for key in keys) == (False, None, None, "2020")
    memory.approve(waiting["review_id"])
    assert stored(memory, fact_id, *keys) == (True, "Ana", "2015", None)

    waiting = model.remember("Keeps bees", subject="Ana", valid_until="2999")
    assert (waiting["id"], waiting["created"], stored(memory, fact_id, "valid_until")) == (fact_id, False, (None,))
    memory.approve(waiting["review_id"])
    assert stored(memory, fact_id, *keys) == (True, "Ana", "2015", "2999")

    for year in ("2024", "2025"):
        model.remember("Ran a marathon", category="event", valid_from=year)
    assert len(memory.review()["items"]) == 2


def test_a_model_settles_a_dispute_in_a_reviewed_category_only_once_that_is_approved(opened):
    memory = opened(review_categories=["*"])
    fact_id = disputed_fact(memory)
    waiting = as_model(memory).remember("Is vegetarian and allergic to peanuts")
    assert stored(memory, fact_id, "disputed_by") != (None,)
    memory.approve(waiting["review_id"])
    assert stored(memory, fact_id, "disputed_by", "current") == (None, True)


def test_a_model_cannot_settle_a_dispute_whose_words_it_may_not_see(opened):
    memory = opened(review_categories=["identity"])
    fact_id = memory.remember("Lives in Porto", at=days_ago(9))["id"]
    addition = add("Lives in Lisbon", "I moved to Lisbon", category="identity", replaces=[fact_id])
    memory.propose([user("I moved to Lisbon")], {"add": [addition]}, at=days_ago(5))
    model = as_model(memory)
    model.remember("Lives in Porto", valid_from="2015")
    edited = model.update_fact(fact_id, content="Lives in central Porto")
    assert (edited["valid_from"], edited["disputed_by"]["quote"]) == ("2015", None)
