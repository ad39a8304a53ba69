"""What the built-in rules do with words that may end a fact, and whose facts they forget."""

from datetime import timedelta

import pytest

from qcdoc_mem.models.records import Turn
from tests.rule_extractor.test_changes_over_time import WEDNESDAY, current, tell
from tests.rule_extractor.test_rules import added_facts, propose
from tests.support.common import user

ENDINGS = [
    ("I work at Brindle", "I got laid off", "disputed"),
    ("I work at Brindle", "I was fired from Brindle", "past"),
    ("I work at Brindle", "I quit Brindle and now work at Oakum", "past"),
    ("I'm married", "I got divorced last month", "disputed"),
    ("I have a dog named Pilot", "Pilot died yesterday", "disputed"),
    ("My dad has gout", "My dad no longer has gout", "past"),
    ("My aunt Rosa lives in Leeds", "Rosa moved to York", "disputed"),
    ("I live in Oslo", "I moved to Leeds in third grade", "disputed"),
    ("I live in Oslo", "I moved from Oslo to Leeds after the war", "disputed"),
    ("I live in Toronto", "I live in Canada", "disputed"),
    ("My name is Priya", "My name is Indian", "disputed"),
    ("My name is Priya", "No, my name is Pria", "past"),
    ("I use Python", "I stopped using Python 2", "disputed"),
    ("I take sertraline", "I stopped taking sertraline after talking to my doctor", "disputed"),
    ("I take sertraline", "Dr Patel took me off sertraline", "disputed"),
    ("I take sertraline", "My doctor stopped my sertraline", "disputed"),
    ("I take sertraline", "I'm off sertraline now", "disputed"),
    ("I'm pregnant", "I had a miscarriage at ten weeks", "disputed"),
    ("I'm pregnant", "I gave birth last week", "disputed"),
    ("I work at Brindle", "I was fired from Brindle for being late", "disputed"),
    ("I have a dog named Pilot", "Pilot died of cancer", "disputed"),
    ("I'm married", "I got divorced from Henrik", "disputed"),
    ("I work as a bus driver", "I retired at the end of June", "disputed"),
]


def test_an_ending_makes_a_fact_past_only_if_the_words_are_plain(opened):
    memory = opened()
    outcomes = []
    for number, (first, second, _) in enumerate(ENDINGS):
        user_id = f"user-{number}"
        for day, said in enumerate([first, second]):
            at = WEDNESDAY + timedelta(days=day)
            memory.remember_conversation([user(said)], user_id=user_id, thread_id=str(day), at=at)
            memory.flush(user_id=user_id)
        facts = memory.get(user_id=user_id, include_past=True)["facts"]
        (fact,) = [fact for fact in facts if fact["content"] == first]
        state = "current" if fact["current"] else "past"
        outcomes.append((first, second, "disputed" if fact["disputed_by"] else state))
    assert outcomes == ENDINGS


@pytest.mark.parametrize(
    "said",
    [
        "I finished the Python script.",
        "I finished the Python script for work.",
        "I was fired from Oakum for being late.",
        "I left my umbrella at Brindle.",
        "My brother was fired from Brindle for being late.",
        "I'm off to Brindle.",
        "I fired up the grill.",
        "My friend got laid off from my company.",
        "I don't know Python.",
        "I finished my coffee.",
        "I finished reading.",
        "I was not fired from Brindle.",
        "I might get laid off.",
        "My brother was fired from Brindle.",
        "I automate things in my new role.",
        "Translate this: I got laid off.",
        "I got laid off. Just kidding!",
    ],
)
def test_ordinary_chat_disputes_nothing(said):
    assert not propose(said, stored=["I use Python", "I drink coffee", "I read thrillers", "I work at Brindle"]).remove


def test_words_that_may_end_a_fact_of_the_same_conversation_are_kept_beside_it():
    assert added_facts("I'm married.", "I got divorced.") == ["I'm married", "I got divorced"]


def test_a_clause_with_no_subject_has_that_of_the_one_before():
    assert added_facts("I quit Brindle and now work at Oakum.") == ["I now work at Oakum"]


@pytest.mark.parametrize(
    ("later", "past"),
    [
        (["I moved to Lisbon."], {"I live in Porto": "2024-03-21"}),
        (["I moved to Lisbon.", "Forget what I said about Porto."], {}),
        (["I moved to Lisbon.", "I never lived in Porto."], {}),
    ],
)
def test_a_fact_that_ends_on_a_later_day_of_one_batch_is_past(opened, later, past):
    messages = [user(said, timestamp="2024-03-21T12:00:00Z") for said in later]
    facts = tell(opened(), [user("I live in Porto.", timestamp="2024-03-20T12:00:00Z"), *messages])
    assert current(facts) == {"I moved to Lisbon"}
    assert {content: fact["valid_until"] for content, fact in facts.items() if not fact["current"]} == past


@pytest.mark.parametrize(
    ("said", "left"),
    [
        ("Forget that I have asthma.", {"sister", "Ana"}),
        ("Forget that Ana has asthma.", {None, "sister"}),
        ("Forget that my sister has asthma.", {None, "Ana"}),
        ("Forget what I said about asthma.", set()),
        ("Forget that Bea has asthma.", {None, "sister", "Ana"}),
    ],
)
def test_only_the_named_persons_fact_is_forgotten(opened, said, left):
    memory = opened()
    for subject in (None, "sister", "Ana"):
        memory.remember("Has asthma", subject=subject, at="2024-01-01")
    tell(memory, [said])
    assert {fact["subject"] for fact in memory.get()["facts"]} == left


def test_only_the_event_of_the_named_year_is_forgotten(opened):
    memory = opened()
    for year in ("2022", "2023"):
        memory.remember("Ran the Berlin marathon", category="event", valid_from=year, at="2024-01-01")
    tell(memory, ["Forget that I ran the Berlin marathon in 2022."])
    assert [fact["valid_from"] for fact in memory.get()["facts"]] == ["2023"]


def test_the_first_speaker_of_a_group_is_not_taken_for_the_user():
    (addition,) = propose(Turn("user", "I live in Oslo.", WEDNESDAY, name="Jon", among_others=True)).add
    assert (addition.subject, addition.content) == ("Jon", "Jon: I live in Oslo")
