"""The dates and the subject of a proposed fact."""

import pytest

from tests.support.common import add, contents, reasons, remove, user

REGATTA = "I sailed in the regatta yesterday"


def sailed(day, **fields):
    return add("Sailed in the regatta", REGATTA, category="event", valid_from=day, **fields)


@pytest.mark.both_stores
def test_the_same_event_on_another_date_is_another_event_and_replaces_nothing(memory):
    first = memory.propose([user(REGATTA)], {"add": [sailed("2024-06-02")]}, at="2024-06-03")["applied"][0]["id"]
    memory.propose([user(REGATTA)], {"add": [sailed("2025-06-01", replaces=[first])]}, at="2025-06-02")
    assert reasons(memory.propose([user(REGATTA)], {"add": [sailed("2025-06")]}, at="2025-06-02")) == ["duplicate"]
    facts = memory.get()["facts"]
    assert [(fact["valid_from"], fact["disputed_by"]) for fact in facts] == [("2025-06-01", None), ("2024-06-02", None)]


@pytest.mark.parametrize(
    "dates", [{"valid_from": "last June"}, {"valid_from": "2025-02-30"}, {"valid_from": "2025", "valid_until": "2024"}]
)
def test_a_wrong_date_or_range_is_malformed(memory, dates):
    addition = add("Keeps newts", "I keep newts", **dates)
    assert reasons(memory.propose([user("I keep newts")], {"add": [addition]})) == ["malformed"]


def test_dates_that_the_user_did_not_give_neither_date_nor_end_a_fact(memory):
    addition = add("Keeps newts", "I keep newts", valid_from="2011", valid_until="2025-09")
    memory.propose([user("I keep newts")], {"add": [addition]}, at="2025-06-02")
    (fact,) = memory.get()["facts"]
    assert (fact["valid_from"], fact["valid_until"], fact["valid_days"]) == (None, None, 120)


def test_events_are_never_due_and_take_no_room(opened, model, learn):
    memory = opened(model=model.settings, max_facts=10, staleness_min_candidates=1)
    for number in range(10):
        memory.remember(f"Owns stamp number {number}")
    learn(REGATTA, into=memory, at="2020-06-03", add=[sailed("2020-06-02", durability="temporary")])
    assert len(contents(memory)) == 11
    assert reasons(learn("Was the regatta fun?", into=memory, readjudicate=[{"id": "f1", "verdict": "remove"}])) == [
        "not_due"
    ]


def test_with_events_off_none_is_asked_for_or_stored(opened, model, learn):
    memory = opened(model=model.settings, remember_events=False)
    assert reasons(learn(REGATTA, into=memory, at="2024-06-03", add=[sailed("2024-06-02")])) == ["not_durable"]
    assert "Do not keep events" in model.prompt()


def test_a_plan_that_is_called_off_is_past(memory):
    said = "I'm flying to Cusco on 9 October"
    plan = add("Plans to fly to Cusco on 2025-10-09", said, category="event", valid_from="2025-10-09")
    plan_id = memory.propose([user(said)], {"add": [plan]}, at="2025-06-02")["applied"][0]["id"]
    assert len(contents(memory)) == 1
    said = "I'm no longer flying to Cusco"
    memory.propose([user(said)], {"remove": [remove(plan_id, said)]}, at="2025-08-01")
    assert [(fact["current"], fact["valid_from"]) for fact in memory.get(include_past=True)["facts"]] == [
        (False, "2025-10-09")
    ]


def test_one_persons_fact_is_not_replaced_by_or_merged_with_anothers(opened):
    memory = opened(consolidation_min_facts=2)
    aunt_id = memory.remember("Aunt lives in Turku", subject="aunt", at="2025-01-05")["id"]
    said = "My cousin moved to Tartu"
    receipt = memory.propose(
        [user(said)], {"add": [add("Cousin lives in Tartu", said, subject="cousin", replaces=[aunt_id])]}
    )
    assert [(fact["subject"], fact["disputed_by"]) for fact in memory.get()["facts"]] == [
        ("cousin", None),
        ("aunt", None),
    ]
    assert reasons(receipt) == ["not_contradicted"]
    niece_id = memory.remember("Niece lives in Turku", subject="niece")["id"]
    merge = {"ids": [aunt_id, niece_id], "content": "Aunt and niece live in Turku"}
    assert reasons(memory.propose([user("Hello there")], {"merge": [merge]})) == ["not_mergeable"]


@pytest.mark.parametrize("subject", ["", "user", "The user"])
def test_the_only_named_speaker_is_the_user(memory, subject):
    memory.propose([user("I keep newts", name="Noor")], {"add": [add("Keeps newts", "I keep newts", subject=subject)]})
    assert memory.get()["facts"][0]["subject"] is None


def test_a_second_speaker_is_not_the_user_and_replaces_nothing_of_the_first(memory):
    first = memory.propose([user("I live in Turku", name="Noor")], {"add": [add("Lives in Turku", "I live in Turku")]})
    addition = add("Lives in Tartu", "I moved to Tartu", replaces=[first["applied"][0]["id"]])
    memory.propose([user("I moved to Tartu", name="Ilya")], {"add": [addition]})
    facts = {fact["content"]: (fact["subject"], fact["disputed_by"]) for fact in memory.get()["facts"]}
    assert facts == {"Lives in Turku": ("Noor", None), "Lives in Tartu": ("Ilya", None)}


def test_two_speakers_who_say_the_same_words_each_keep_their_own_message(memory):
    said = "I live in Turku"
    talk = [user(said, name="Noor", id="n"), user(said, name="Ilya", id="i")]
    memory.propose(talk, {"add": [add("Lives in Turku", said, subject=name) for name in ("Noor", "Ilya")]})
    assert {fact["subject"]: fact["message_id"] for fact in memory.get()["facts"]} == {"Noor": "n", "Ilya": "i"}


def test_what_has_happened_is_not_ended_by_later_news(memory):
    event_id = memory.remember("Bought a Fiat", category="event", valid_from="2024-05-01")["id"]
    memory.propose([user("I sold the Fiat")], {"remove": [remove(event_id, "I sold the Fiat")]})
    assert [(fact["current"], fact["disputed_by"]) for fact in memory.get()["facts"]] == [(True, None)]


def test_an_event_with_no_date_is_not_the_same_as_a_later_one(memory):
    for year in (2023, 2024):
        memory.propose([user(REGATTA)], {"add": [sailed("")]}, at=f"{year}-06-03")
    memory.propose([user(REGATTA)], {"add": [sailed("2025-06-01")]}, at="2025-06-02")
    assert len(contents(memory)) == 3


@pytest.mark.parametrize(
    ("stored", "subject", "is_replaced"),
    [("Sister Ana works at Globex", "my sister", True), ("Ana's husband works at Globex", "Ana's husband", False)],
)
def test_a_name_stands_for_a_relation_but_not_for_that_persons_relative(memory, stored, subject, is_replaced):
    old_id = memory.remember(stored, subject=subject, at="2025-01-05")["id"]
    said = "Ana left Globex and works at Initech now"
    memory.propose([user(said)], {"add": [add("Ana works at Initech", said, subject="Ana", replaces=[old_id])]})
    assert (stored not in contents(memory)) == is_replaced


def test_another_account_of_the_same_day_disputes_an_event(memory):
    event_id = memory.remember("Bought a bike for 400 euros", category="event", valid_from="2025-05-01")["id"]
    said = "The bike on 1 May 2025 was 450 euros"
    event = add("Bought a bike for 450 euros", said, category="event", valid_from="2025-05-01", replaces=[event_id])
    memory.propose([user(said)], {"add": [event]})
    assert [item["content"] for item in memory.review()["items"]] == ["Bought a bike for 400 euros"]


@pytest.mark.parametrize(
    ("stored", "said", "subject"),
    [("mum", "My mother moved to York", "mother"), ("Ana", "My sister Ana moved to York", "sister")],
)
def test_another_word_for_a_subject_disputes_its_fact(memory, stored, said, subject):
    old_id = memory.remember("Lives in Leeds", subject=stored, at="2025-01-05")["id"]
    memory.propose([user(said)], {"add": [add("Lives in York", said, subject=subject, replaces=[old_id])]})
    assert [item["content"] for item in memory.review()["items"]] == ["Lives in Leeds"]
