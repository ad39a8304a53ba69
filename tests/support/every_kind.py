"""Fills a memory with one of every kind of fact, for the tests that move or keep stored data."""

from tests.support.common import add, assistant, user

MOVED_AT = "2025-03-01T23:30:00-08:00"
"""Late in the speaker's day, when it is already the next day in UTC."""
CURRENT = [
    "Ana is a vet",
    "Drinks oolong",
    "Is teetotal and allergic to shellfish",
    "Lives in Tartu",
    "Plays the viola",
]
EVENTS = ["Flies to Osaka", "Ran a marathon", "Ran a marathon"]
PAST = ["Lives in Turku", "Walks on crutches"]
ANSWER = "Recommended loom: the Norvik 200"
DISPUTE = "I had a glass of wine last night"


def store_every_kind(memory, **scope):
    """Store current facts, events, a plan, a replaced, a lapsed and a disputed fact, and an answer."""

    def save(content, **fields):
        return memory.remember(content, at="2025-01-05", **fields, **scope)["id"]

    def propose(messages, at, **proposal):
        return memory.propose(messages, proposal, at=at, thread_id=f"thread-{at[:10]}", **scope)

    save("Ana is a vet", subject="Ana", valid_from="2019")
    save("Walks on crutches", valid_from="2025-01", valid_until="2025-02")
    save("Plays the viola", valid_until="2999")
    save("Ran a marathon", category="event", valid_from="2023-04-16")
    save("Ran a marathon", category="event", valid_from="2024-04-21")
    save("Flies to Osaka", category="event", valid_from="2998-05-01", valid_until="2998-05-09")

    first_words = "I live in Turku. I'm teetotal and allergic to shellfish. I drink oolong."
    additions = [
        add("Lives in Turku", "I live in Turku"),
        add("Is teetotal and allergic to shellfish", "I'm teetotal and allergic to shellfish"),
        add("Drinks oolong", "I drink oolong"),
    ]
    receipt = propose([user(first_words, name="Kai")], "2025-01-06T09:00:00+02:00", add=additions)
    turku_id, teetotal_id, _ = (item["id"] for item in receipt["applied"])
    propose([user("I moved to Tartu")], MOVED_AT, add=[add("Lives in Tartu", "I moved to Tartu", replaces=[turku_id])])
    propose(
        [user(DISPUTE)], "2025-04-01T00:30:00+09:00", remove=[{"id": teetotal_id, "quote": DISPUTE, "scope": "user"}]
    )
    talk = [user("Which loom should I get?"), assistant("I recommend the Norvik 200 loom.")]
    propose(talk, "2025-05-01T10:00:00Z", add=[add(ANSWER, "I recommend the Norvik 200 loom", category="answer")])


def leave_a_replacement_for_review(memory, **scope):
    """With every category under review, propose a fact that replaces "Drinks oolong", which is disputed meanwhile."""
    (oolong_id,) = (fact["id"] for fact in memory.get(**scope)["facts"] if fact["content"] == "Drinks oolong")
    words = "I drink rooibos now instead of oolong"
    proposal = {"add": [add("Drinks rooibos", words, replaces=[oolong_id])]}
    receipt = memory.propose([user(words)], proposal, at="2025-06-01T10:00:00Z", thread_id="tea", **scope)
    assert receipt["rejected"][0]["reason"] == "awaiting_review"
