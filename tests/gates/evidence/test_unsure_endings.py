"""Words that look like an ending, a refinement or a restatement, and are something else."""

import pytest

from tests.support.common import add, remove, user


def find(memory, fact_id):
    return next(fact for fact in memory.get(include_past=True)["facts"] if fact["id"] == fact_id)


def end(memory, content, said, successor=None, **fields):
    fact_id = memory.remember(content, at="2025-01-05")["id"]
    if successor:
        proposal = {"add": [add(successor, said, replaces=[fact_id]) | fields]}
    else:
        proposal = {"remove": [remove(fact_id, said) | fields]}
    memory.propose([user(said)], proposal, at="2025-08-01")
    return find(memory, fact_id)


@pytest.mark.parametrize(
    ("content", "said", "successor"),
    [
        ("Owns a canoe", "I varnished the canoe.", None),
        ("Takes apixaban", "I ran out of apixaban.", None),
        ("Takes allopurinol for gout", "I stopped taking allopurinol.", None),
        ("Is a Hindu vegetarian", "I'm not vegetarian anymore.", None),
        ("Is a Chilean citizen living in Turku", "I moved to Tartu.", "Lives in Tartu"),
        ("Has a harp", "My dad gave the harp away.", None),
        ("Volunteers at the library", "The library is closed on Friday.", None),
        ("用户每周二打网球", "今天下雨，不去打网球了", None),
    ],
)
def test_words_that_may_leave_something_true_only_dispute(memory, content, said, successor):
    fact = end(memory, content, said, successor)
    assert fact["current"]
    assert fact["disputed_by"]


@pytest.mark.parametrize(
    ("content", "said", "successor", "was_wrong"),
    [
        ("Lives in Dakota", "I moved to North Dakota.", "Lives in North Dakota", False),
        ("Is a manager", "I was demoted to assistant manager.", "Is an assistant manager", False),
        ("Works as a welder", "I retired at the start of March.", None, False),
        ("Is vegan", "I've gone pescatarian since April.", "Is pescatarian", False),
        ("Works at Brindle", "I no longer work at Brindle.", None, True),
        ("Lives in Turku", "I live in Tartu now.", "Lives in Tartu", True),
    ],
)
def test_a_change_leaves_a_past_fact(memory, content, said, successor, was_wrong):
    assert not end(memory, content, said, successor, was_wrong=was_wrong)["current"]


@pytest.mark.parametrize(
    ("content", "said", "is_settled"),
    [
        ("Works at Brindle", "I worked at Brindle for six years.", False),
        ("Has a dog named Pilot", "I miss my dog Pilot.", False),
        ("Is pregnant", "People keep assuming I am pregnant.", False),
        ("Works at Brindle", "Don't worry, I still work at Brindle as a welder.", True),
    ],
)
def test_only_words_about_the_present_settle_a_dispute(memory, content, said, is_settled):
    fact_id = end(memory, content, "That chapter has come to a sad close.")["id"]
    assert find(memory, fact_id)["disputed_by"]
    memory.propose([user(said)], {"reinforce": [{"id": fact_id, "quote": said}]}, at="2025-09-01")
    assert bool(find(memory, fact_id)["disputed_by"]) != is_settled
