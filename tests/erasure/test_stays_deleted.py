"""What was deleted, erased or undone does not come back from an old conversation."""

import pytest

from tests.support.common import (
    add,
    assistant,
    contents,
    days_ago,
    files_containing,
    reasons,
    run_sql_if_postgres,
    user,
)

pytestmark = pytest.mark.both_stores

PARROT = "These days I have a parrot called Kiwi."
FACT = add("Has a parrot called Kiwi", "I have a parrot called Kiwi")


def only_fact_id(memory):
    (fact,) = memory.get()["facts"]
    return fact["id"]


def extract(memory, messages, thread_id="t", **options):
    memory.remember_conversation(messages, thread_id=thread_id, **options)
    result = memory.flush()
    assert result["ok"], result
    return result["receipts"]


@pytest.mark.parametrize(
    ("fields", "resend", "hidden_by"),
    [
        ({}, {"again": True}, "commits"),
        ({"timestamp": str(days_ago(3))[:10]}, {"thread_id": "copy"}, "pruning"),
        ({"id": "m1"}, {"thread_id": "fork"}, "pruning"),
    ],
)
def test_a_deleted_fact_stays_deleted_until_it_is_said_anew(opened, model, monkeypatch, fields, resend, hidden_by):
    monkeypatch.setattr("qcdoc_mem.extraction.steps._MAX_RECENT_COMMITS", 1)
    memory = opened(model=model.settings, keep_conversations_days=1)
    said = [user(PARROT, **fields)]
    model.reply = {"add": [FACT]}
    extract(memory, said)
    memory.delete_fact(only_fact_id(memory))
    model.reply = {"add": [add("Keeps bees", "I keep bees")]}
    extract(memory, [user("I keep bees.")])
    if hidden_by == "pruning":
        memory.prune(history_days=0)

    model.reply = {"add": [FACT, add("User owns a parrot", PARROT)]}
    (receipt,) = extract(memory, said, **resend)
    assert reasons(receipt) == ["older_than_stored"] * 2
    assert memory.search("parrot")["results"] == []

    model.reply = {"add": [FACT]}
    extract(memory, [user(PARROT)], thread_id="new")
    assert contents(memory) == ["Has a parrot called Kiwi", "Keeps bees"]


def test_a_deleted_save_is_not_added_by_an_older_conversation_and_other_agents_are_unaffected(memory):
    memory.delete_fact(memory.remember("User has a parrot called Kiwi")["id"])
    memory.prune(history_days=0)
    for agent_name, expected in ((None, []), ("other", ["Has a parrot called Kiwi"])):
        memory.propose([user(PARROT)], {"add": [FACT]}, at=days_ago(3), agent_name=agent_name)
        assert contents(memory, agent_name=agent_name) == expected


def test_undoing_a_deletion_ends_it(memory, model):
    model.reply = {"add": [FACT]}
    extract(memory, [user(PARROT)])
    memory.undo(commit_id=memory.delete_fact(only_fact_id(memory))["commit_id"])
    memory.undo(thread_id="t")
    memory.prune(history_days=0)
    extract(memory, [user(PARROT)], again=True)
    assert contents(memory) == ["Has a parrot called Kiwi"]


@pytest.mark.parametrize("agent_name", [None, "helper"])
def test_forgetting_removes_the_record_of_deleted_facts(memory, root, agent_name):
    fact_id = memory.remember("Has a parrot", agent_name=agent_name)["id"]
    memory.delete_fact(fact_id, agent_name=agent_name)
    memory.forget(agent_name=agent_name)
    assert files_containing(root, fact_id) == []


@pytest.mark.parametrize("agent_name", [None, "helper"])
def test_a_forked_thread_does_not_bring_back_what_was_forgotten(opened, root, agent_name):
    memory = opened(keep_conversations_days=1)
    said = [user("I have a parrot.", id="m1"), assistant("A parrot!")]
    extract(memory, said, agent_name=agent_name)
    memory.forget(agent_name=agent_name)
    extract(memory, said, thread_id="fork", agent_name=agent_name)
    extract(memory, [*said, user("I keep bees.", id="m2")], thread_id="fork", agent_name=agent_name)
    memory.propose(said, {"add": [add("Has a parrot", "I have a parrot")]}, thread_id="host", agent_name=agent_name)
    assert (contents(memory, agent_name=agent_name), files_containing(root, "parrot")) == (["I keep bees"], [])

    extract(memory, [user("I have a parrot.", id="m9")], thread_id="new", agent_name=agent_name)
    assert "I have a parrot" in contents(memory, agent_name=agent_name)


def test_a_forked_thread_does_not_bring_back_an_erased_answer(opened):
    memory = opened()
    said = [assistant("Shall I always use metric units?", id="a1"), user("Yes, always.", id="m1")]
    extract(memory, said)
    memory.delete_fact(only_fact_id(memory), erase=True)
    extract(memory, said, thread_id="fork")
    assert contents(memory) == []


@pytest.mark.parametrize(("extractor", "extracted"), [("rules", False), ("rules", True), ("none", False)])
def test_an_undone_thread_leaves_search_until_it_is_read_again(opened, extractor, extracted):
    memory = opened(keep_conversations_days=1, extractor=extractor, background_extraction=False)
    said = [user("I keep bees."), user("What do parrots eat?"), assistant("Parrots eat seeds.")]
    memory.remember_conversation(said, thread_id="t")
    memory.remember_conversation([user("Do parrots talk?")], thread_id="other")
    if extracted:
        memory.flush()
    memory.undo(thread_id="t")
    assert [hit["content"] for hit in opened().search("parrots")["results"]] == ["Do parrots talk?"]
    memory.remember_conversation(said, thread_id="t", again=True)
    assert "Parrots eat seeds." in [hit["content"] for hit in memory.search("parrots")["results"]]


def test_nothing_is_learnt_or_lost_while_the_record_of_erased_text_is_damaged(opened, model, root, store_kind):
    memory = opened(model=model.settings, keep_conversations_days=1, background_extraction=False)
    memory.propose([user(PARROT)], {"add": [FACT]})
    memory.delete_fact(only_fact_id(memory), erase=True)
    if store_kind == "files":
        path = next(root.rglob("bars.json"))
        intact_bytes = path.read_bytes()
        path.write_bytes(intact_bytes[:-9])
    run_sql_if_postgres("update qcdoc_mem.bars set data = json_build_object('x', data)")

    model.reply = {"add": [FACT, add("Keeps bees", "I keep bees")]}
    assert memory.remember_conversation([user(PARROT), user("I keep bees.")], thread_id="t")["queued"] == 2
    assert not memory.flush()["ok"]
    assert model.requests == memory.search("parrot")["results"] == []
    assert "bars" in str(memory.status()["problems"])

    if store_kind == "files":
        path.write_bytes(intact_bytes)
    run_sql_if_postgres("update qcdoc_mem.bars set data = data -> 'x'")
    assert memory.flush()["ok"]
    assert contents(memory) == ["Keeps bees"]
    assert "I keep bees." in [hit["content"] for hit in memory.search("bees")["results"]]
    assert "parrot" not in model.prompt()
    assert files_containing(root, "parrot") == []


def test_an_explicit_save_is_never_due_even_after_a_merge(opened):
    memory = opened(consolidation_min_facts=3, staleness_min_candidates=1)
    ids = [memory.remember(text, at=days_ago(900))["id"] for text in ("Speaks Welsh", "Speaks Dutch", "Has a twin")]
    said = [user("I like jazz.")]
    memory.propose(said, {"merge": [{"ids": ids[:2], "content": "Speaks Welsh and Dutch", "category": "context"}]})
    verdicts = [{"id": fact["id"], "verdict": "remove"} for fact in memory.get()["facts"]]
    assert reasons(memory.propose(said, {"readjudicate": verdicts})) == ["not_due"] * 2
    assert contents(memory) == ["Has a twin", "Speaks Welsh and Dutch"]


def test_a_fork_with_no_ids_or_dates_does_not_bring_a_deleted_fact_back(opened):
    memory = opened()
    opening = [user("I live in Ghent."), assistant("OK.")]
    memory.remember_conversation(opening, thread_id="a")
    memory.flush()
    memory.delete_fact(memory.get()["facts"][0]["id"])
    memory.remember_conversation([*opening, user("I keep bees.")], thread_id="b")
    memory.flush()
    assert contents(memory) == ["I keep bees"]
