"""Endings that are said while a fact waits for review, and words that a reviewer has already rejected."""

from tests.support.common import add, remove, user

WHOLE = "Is vegetarian and allergic to peanuts"
HALF = "I'm not vegetarian anymore"


def test_an_ending_disputes_a_fact_that_waits_for_review(opened):
    memory = opened(review_categories="*")
    later_words = {
        "Is pregnant": "I am not pregnant anymore",
        "Takes sertraline": "I stopped taking sertraline",
        WHOLE: HALF,
        "Drinks coffee": "Where can I buy good coffee?",
        "Has a dog": "My sister no longer has a dog",
    }
    said = "I am pregnant. I take sertraline. I'm vegetarian and allergic to peanuts. I drink coffee. I have a dog"
    additions = [add(content, quote) for content, quote in zip(later_words, said.split(". "), strict=True)]
    memory.propose([user(said)], {"add": additions}, at="2025-01-01")
    memory.propose([user(words) for words in later_words.values()], {}, at="2025-02-01")
    for item in memory.review()["items"]:
        memory.approve(item["id"])
    assert len(memory.get()["facts"]) == len(later_words)
    disputes = {item["content"]: item["quote"] for item in memory.review()["items"]}
    assert disputes == {content: later_words[content] for content in ("Is pregnant", "Takes sertraline", WHOLE)}


def test_a_plan_that_was_called_off_while_it_waited_ends_nothing(opened):
    memory = opened(review_categories="*")
    porto = memory.remember("Lives in Porto", at="2025-01-01")["id"]
    said = "I'm moving to Lisbon in May 2998"
    plan = add("Is moving to Lisbon", said, replaces=[porto], valid_from="2998-05")
    review_id = memory.propose([user(said)], {"add": [plan]}, at="2025-02-01")["rejected"][0]["review_id"]
    memory.propose([user("I'm no longer moving to Lisbon")], {}, at="2025-03-01")
    memory.approve(review_id)
    (dispute,) = memory.review()["items"]
    memory.approve(dispute["id"])
    assert [(fact["id"], fact["valid_until"]) for fact in memory.get()["facts"]] == [(porto, None)]


def test_only_later_words_dispute_a_fact_again_after_a_rejection(opened):
    memory = opened()
    proposal = {"remove": [remove(memory.remember(WHOLE, at="2025-01-01")["id"], HALF)]}
    memory.reject(memory.propose([user(HALF)], proposal, at="2025-03-01")["rejected"][0]["review_id"])
    for day, count in (("2025-03-01", 0), ("2025-03-02", 1)):
        memory.propose([user(HALF)], proposal, at=day, thread_id=day)
        assert len(memory.review()["items"]) == count
