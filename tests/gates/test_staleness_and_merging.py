"""The review of stale facts, merging, and eviction from a full store."""

import pytest

from tests.support.common import add, contents, days_ago, reasons, user

pytestmark = pytest.mark.both_stores
TASK = "Please list the planets"
ANIMALS = "bees hens goats ducks geese rabbits pigeons snails ferrets newts carp moths".split()


def save_facts(memory, animals, **options):
    """Save a fact about each animal explicitly, and return the ids."""
    return [memory.remember(f"User keeps {animal}", **options)["id"] for animal in animals]


def extract_facts(memory, animals, at):
    """Add a fact about each animal from a conversation, and return the ids. An explicit save is never due."""
    messages = [user(f"I keep {animal}") for animal in animals]
    additions = [add(f"User keeps {animal}", f"I keep {animal}") for animal in animals]
    return [item["id"] for item in memory.propose(messages, {"add": additions}, at=at)["applied"]]


def verdicts(ids, verdict, **fields):
    """Build the same verdict on each of these facts."""
    return [{"id": fact_id, "verdict": verdict, **fields} for fact_id in ids]


def test_due_facts_are_offered_and_each_verdict_works(memory, learn, model):
    kept, extended, expired = extract_facts(memory, ANIMALS[:3], at=days_ago(91))
    decisions = (
        verdicts([kept], "keep") + verdicts([extended], "extend", valid_days=99_999) + verdicts([expired], "remove")
    )
    receipt = learn(TASK, readjudicate=decisions)
    assert model.prompt().count("due, said") == 3
    assert [item["verdict"] for item in receipt["applied"]] == ["keep", "extend", "remove"]
    assert {fact["id"]: fact["valid_days"] for fact in memory.get()["facts"]} == {kept: None, extended: 3650}

    extract_facts(memory, ANIMALS[3:6], at=days_ago(91))
    assert reasons(learn(TASK, readjudicate=verdicts([kept, extended], "remove"))) == ["not_due"] * 2


def test_review_starts_at_three_due_facts(memory, learn, model):
    ids = extract_facts(memory, ANIMALS[:2], at=days_ago(91)) + extract_facts(memory, ANIMALS[2:4], at=days_ago(89))
    assert reasons(learn(TASK, readjudicate=verdicts(ids, "remove"))) == ["not_due"] * 4
    assert "due" not in model.prompt()


def test_a_facts_own_window_and_its_confirmation_decide_when_it_is_due(memory, learn):
    extract_facts(memory, ANIMALS[:3], at=days_ago(200))
    (confirmed,) = extract_facts(memory, ["newts"], at=days_ago(200))
    learn(
        "I still keep newts. I play chess. I play polo.",
        at=days_ago(20),
        reinforce=[{"id": confirmed, "quote": "I still keep newts"}],
        add=[
            add("User plays chess", "I play chess", valid_days=10),
            add("User plays polo", "I play polo", valid_days=30),
        ],
    )
    ids = [fact["id"] for fact in memory.get()["facts"]]
    learn(TASK, readjudicate=verdicts(ids, "remove"))
    assert contents(memory) == ["User keeps newts", "User plays polo"]


@pytest.mark.files_only
def test_some_facts_are_never_due(memory, learn, root, no_rescan_delay):
    extract_facts(memory, ANIMALS[:3], at=days_ago(999))
    categories = ("correction", "identity", "constraint")
    ids = [memory.remember(f"A lasting {name}", category=name, at=days_ago(999))["id"] for name in categories]
    (root / "users/default/agents/__default__/facts/mine.md").write_text("---\ncreatedAt: 2001-01-01\n---\nLikes figs")
    assert reasons(learn(TASK, readjudicate=verdicts([*ids, "mine"], "remove"))) == ["not_due"] * 4


def test_review_removes_at_most_ten_facts(memory, learn):
    ids = extract_facts(memory, ANIMALS, at=days_ago(100))
    assert reasons(learn(TASK, readjudicate=verdicts(ids, "remove"))) == ["too_many"] * 2


def test_review_and_merging_can_be_switched_off(opened, model, learn):
    memory = opened(model=model.settings, staleness_review_enabled=False, consolidation_enabled=False)
    ids = extract_facts(memory, ANIMALS, at=days_ago(100))
    merge = [{"ids": ids[:2], "content": "User keeps bees and hens"}]
    receipt = learn(TASK, into=memory, readjudicate=verdicts(ids[2:3], "remove"), merge=merge)
    assert reasons(receipt) == ["not_due", "not_mergeable"]


def test_a_merge_inherits_from_its_sources(memory, learn, model):
    save_facts(memory, ANIMALS[:6])
    learn(
        "I play chess", at=days_ago(20), add=[add("User plays chess", "I play chess", valid_days=50, confidence=0.95)]
    )
    learn("I play polo", at=days_ago(10), add=[add("User plays polo", "I play polo", valid_days=300, confidence=0.8)])
    sources = [fact for fact in memory.get()["facts"] if "plays" in fact["content"]]
    sources.sort(key=lambda fact: fact["content"])
    ids = [fact["id"] for fact in sources]
    receipt = learn(TASK, merge=[{"ids": ids, "content": "User plays chess and polo", "category": "context"}])
    assert "mergeable] User plays polo" in model.prompt()
    (merged,) = (fact for fact in memory.get()["facts"] if "plays" in fact["content"])
    assert receipt["applied"] == [{"decision": "merge", "content": "User plays chess and polo", "id": merged["id"]}]
    assert (merged["confidence"], merged["created_at"], merged["merged_from"]) == (0.95, sources[1]["created_at"], ids)
    assert merged["quote"] == "I play chess\nI play polo"
    assert merged["valid_days"] in (39, 40)


@pytest.mark.parametrize(
    ("picks", "content", "reason"),
    [
        ([0], "User keeps bees", "not_mergeable"),
        (range(9), "User keeps " + ", ".join(ANIMALS[:9]), "not_mergeable"),
        ([0, 0], "User keeps bees", "conflict"),
        ([0, "gone"], "User keeps bees", "unknown_fact"),
        ([0, 1], "User keeps bees", "lossy_merge"),
        ([0, 1], "User keeps bees and 12 hens", "lossy_merge"),
        ([0, 1], "User keeps bees and no hens", "lossy_merge"),
    ],
)
def test_a_rejected_merge_changes_nothing(memory, learn, picks, content, reason):
    ids = dict(enumerate(save_facts(memory, ANIMALS)))
    before = memory.get()
    receipt = learn(TASK, merge=[{"ids": [ids.get(pick, pick) for pick in picks], "content": content}])
    assert (reasons(receipt), memory.get()) == ([reason], before)


@pytest.mark.parametrize(("count", "category"), [(7, "context"), (8, "correction")])
def test_merging_needs_a_crowded_category_that_is_not_corrections(memory, learn, count, category):
    ids = save_facts(memory, ANIMALS[:count], category=category)
    assert reasons(learn(TASK, merge=[{"ids": ids[:2], "content": "User keeps bees and hens"}])) == ["not_mergeable"]


def test_a_proposal_has_three_merges_and_uses_each_source_once(memory, learn):
    ids = save_facts(memory, ANIMALS)
    pairs = [(0, 1), (1, 2), (3, 4), (5, 6), (7, 8)]
    merges = [{"ids": [ids[a], ids[b]], "content": f"User keeps {ANIMALS[a]} and {ANIMALS[b]}"} for a, b in pairs]
    assert reasons(learn(TASK, merge=merges)) == ["conflict", "too_many"]
    assert len(contents(memory)) == len(ANIMALS) - 3


def test_the_weakest_fact_is_evicted_reported_and_kept_in_history(opened, history):
    memory = opened(max_facts=10)
    save_facts(memory, ANIMALS[:9])
    (weak,) = save_facts(memory, ["newts"], confidence=0.5)
    saved = memory.remember("User keeps moths", confidence=0.1)
    assert saved["evicted"] == [{"id": weak, "content": "User keeps newts"}]
    assert "User keeps moths" in contents(memory)
    assert history()[0].facts[1].before.content == "User keeps newts"


def test_freshness_and_use_by_search_count_also_after_a_restart(opened):
    memory = opened(max_facts=10)
    save_facts(memory, ANIMALS[:8])
    save_facts(memory, ["newts"], at=days_ago(400))
    save_facts(memory, ["carp"], at=days_ago(300))
    memory.search("newts")
    memory.close()
    assert opened(max_facts=10).remember("User keeps moths")["evicted"][0]["content"] == "User keeps carp"


def test_a_tenth_of_the_slots_is_reserved_for_corrections(opened):
    memory = opened(max_facts=10)
    save_facts(memory, ["wasps"], category="correction", confidence=0.2)
    save_facts(memory, ["mice"], category="correction", confidence=0.1)
    save_facts(memory, ANIMALS)
    corrections = [fact["content"] for fact in memory.get()["facts"] if fact["category"] == "correction"]
    assert corrections == ["User keeps wasps"]


def test_a_write_never_evicts_more_than_it_adds(opened):
    save_facts(opened(), ANIMALS)
    memory = opened(max_facts=10)
    assert len(memory.remember("User plays polo")["evicted"]) == 1
    assert len(contents(memory)) == len(ANIMALS)


def test_in_a_full_store_a_weak_addition_is_rejected_but_not_a_correction_or_replacement(opened, model, learn):
    memory = opened(model=model.settings, max_facts=10)
    save_facts(memory, ANIMALS[:9])
    old = memory.remember("User lives in Porto")["id"]
    assert reasons(learn("I play polo", into=memory, add=[add("User plays polo", "I play polo")])) == ["capacity"]
    receipt = learn(
        "I moved to Lisbon", into=memory, add=[add("User lives in Lisbon", "I moved to Lisbon", replaces=[old])]
    )
    assert [item["decision"] for item in receipt["applied"]] == ["add", "remove"]
    receipt = learn(
        "I use fish", into=memory, add=[add("User uses fish", "I use fish", category="correction", confidence=0.7)]
    )
    assert [item["decision"] for item in receipt["applied"]] == ["add", "evict"]


def test_a_team_chooses_when_review_starts(opened):
    memory = opened(staleness_age_days=10, staleness_min_candidates=1)
    ids = extract_facts(memory, ["bees"], at=days_ago(11)) + extract_facts(memory, ["hens"], at=days_ago(9))
    receipt = memory.propose([user(TASK)], {"readjudicate": verdicts(ids, "remove")})
    assert (reasons(receipt), contents(memory)) == (["not_due"], ["User keeps hens"])


@pytest.mark.parametrize(("settings", "count"), [({}, 8), ({"consolidation_min_facts": 2}, 2)])
def test_a_category_that_is_just_crowded_enough_can_be_merged_whole(opened, settings, count):
    memory = opened(**settings)
    text = f"User keeps {', '.join(ANIMALS[:count])}"
    memory.propose([user(TASK)], {"merge": [{"ids": save_facts(memory, ANIMALS[:count]), "content": text}]})
    assert contents(memory) == [text]


def test_the_cap_is_for_each_user_and_agent(opened):
    memory = opened(max_facts=10)
    scopes = [{}, {"agent_name": "chef"}, {"user_id": "bo"}]
    for scope in scopes:
        save_facts(memory, ANIMALS[:11], **scope)
    assert [memory.get(**scope)["total"] for scope in scopes] == [10, 10, 10]
