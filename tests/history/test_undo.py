"""History, and undoing a commit or a conversation."""

import pytest

from qcdoc_mem import QcdocMemError
from tests.support.common import add, contents, fact_file, remove, summary, user

pytestmark = pytest.mark.both_stores
HELIX = "My main editor is Helix"
ZED = "I dropped Helix; I use Zed now."


def applied_id(receipt, position=0):
    return receipt["applied"][position]["id"]


def personal_summary(memory):
    return memory.get()["summaries"]["personalContext"]


@pytest.fixture
def switched_editor(learn):
    """Thread t0 adds Helix. Thread t1 replaces it with Zed, and adds bees. Return the ids of those three facts."""
    helix = applied_id(
        learn(HELIX, add=[add("Main editor is Helix", HELIX)], summaries=[summary("Uses Helix.", HELIX)])
    )
    receipt = learn(
        f"{ZED} I keep bees.",
        add=[add("Uses Zed", ZED, replaces=[helix]), add("Keeps bees", "I keep bees")],
        summaries=[summary("Uses Zed.", ZED)],
    )
    return helix, applied_id(receipt), applied_id(receipt, 2)


@pytest.fixture
def merged(memory, learn):
    ids = [memory.remember(f"Plays the {name}")["id"] for name in "oboe flute harp lute tuba viola organ banjo".split()]
    receipt = learn("I tidy up a lot", merge=[{"ids": ids[:2], "content": "Plays the oboe and the flute"}])
    return receipt["commit_id"], applied_id(receipt)


def test_history_says_why_a_fact_exists_and_what_it_replaced(memory, switched_editor):
    helix, zed, _ = switched_editor
    (commit,) = memory.history(zed)["commits"]
    changes = {change["id"]: change for change in commit["changes"]}
    assert (commit["thread_id"], commit["actor"], changes[zed]["before"]) == ("t1", "sdk", None)
    assert (changes[zed]["after"]["quote"], changes[zed]["after"]["replaces"]) == (ZED, [helix])
    assert changes[helix]["before"]["content"] == changes[helix]["after"]["content"] == "Main editor is Helix"
    assert (changes[helix]["before"]["current"], changes[helix]["after"]["current"]) == (True, False)
    assert changes["personalContext"]["before"] == {"content": "Uses Helix."}
    assert [entry["thread_id"] for entry in memory.history(helix)["commits"]] == ["t1", "t0"]
    assert [entry["thread_id"] for entry in memory.history(thread_id="t0")["commits"]] == ["t0"]
    assert len(memory.history(limit=1)["commits"]) == 1
    assert memory.history(agent_name="other") == memory.history(user_id="bo") == {"commits": []}


@pytest.mark.files_only
def test_undoing_a_conversation_restores_what_it_replaced_and_keeps_a_hand_edit(memory, root, switched_editor):
    *_, bees = switched_editor
    path = fact_file(root, bees)
    path.write_text(path.read_text().replace("\nKeeps bees", "\nKeeps wasps"))
    result = memory.undo(thread_id="t1")
    assert (contents(memory), personal_summary(memory)) == (["Keeps wasps", "Main editor is Helix"], "Uses Helix.")
    assert [(conflict["id"], conflict["content"]) for conflict in result["conflicts"]] == [(bees, "Keeps wasps")]


def test_an_undo_is_a_commit_that_can_be_undone_and_a_second_one_changes_nothing(memory, switched_editor):
    before = contents(memory), personal_summary(memory)
    (last,) = memory.history(limit=1)["commits"]
    undone = memory.undo(last["id"])
    assert memory.history()["commits"][0]["undoes"] == [last["id"]]
    assert (
        memory.undo(last["id"]) == memory.undo(thread_id="t1") == {"commit_id": None, "conflicts": [], "cancelled": 0}
    )
    assert memory.undo(undone["commit_id"])["conflicts"] == []
    assert (contents(memory), personal_summary(memory)) == before


def test_an_old_value_does_not_come_back_beside_its_latest_replacement(memory, learn, switched_editor):
    helix, zed, _ = switched_editor
    said = "I dropped Zed; I use Vim now"
    learn(said, add=[add("Uses Vim", said, replaces=[zed])])
    result = memory.undo(thread_id="t1")
    assert (contents(memory), "Helix" in personal_summary(memory)) == (["Uses Vim"], False)
    assert helix in [conflict["id"] for conflict in result["conflicts"]]


def test_an_old_value_comes_back_once_the_wrong_one_has_been_deleted(memory, switched_editor):
    memory.delete_fact(switched_editor[1])
    assert memory.undo(thread_id="t1")["conflicts"] == []
    assert contents(memory) == ["Main editor is Helix"]


def test_undo_restores_merged_facts_unless_the_merged_one_was_edited(memory, merged):
    commit_id, fact_id = merged
    memory.update_fact(fact_id, content="Plays the oboe and the piccolo")
    edit = memory.history()["commits"][0]
    assert len(memory.undo(commit_id)["conflicts"]) == 3
    memory.undo(edit["id"])
    assert memory.undo(commit_id)["conflicts"] == []
    assert len(contents(memory)) == 8
    assert "Plays the oboe and the flute" not in contents(memory)


def test_undoing_a_fact_that_lives_on_in_a_merge_is_a_conflict(memory, merged):
    first = memory.history(limit=100)["commits"][-1]
    assert [conflict["content"] for conflict in memory.undo(first["id"])["conflicts"]] == ["Plays the oboe"]


def test_undo_restores_an_evicted_fact_and_its_turn_is_hidden_when_it_is_deleted(opened):
    memory = opened(max_facts=10, keep_conversations_days=1, extractor="none")
    said = "I keep bees"
    bees = applied_id(memory.propose([user(said)], {"add": [add("Keeps bees", said, confidence=0.7)]}, thread_id="t"))
    for number in range(10):
        saved = memory.remember(f"Owns locker {number}")
    assert saved["evicted"][0]["id"] == bees
    memory.undo(memory.history()["commits"][0]["id"])
    assert {hit["kind"] for hit in memory.search("bees")["results"]} == {"fact", "turn"}
    assert "Owns locker 9" not in contents(memory)
    deleted = memory.delete_fact(bees)
    assert memory.search("bees")["results"] == []
    memory.undo(deleted["commit_id"])
    memory.update_fact(bees, content="Keeps wasps")
    memory.undo(memory.history()["commits"][0]["id"])
    assert {hit["kind"] for hit in memory.search("bees")["results"]} == {"fact", "turn"}


def test_undo_makes_no_duplicate(memory):
    deleted = memory.delete_fact(memory.remember("Likes tea")["id"])
    memory.remember("likes tea.")
    assert "says the same" in memory.undo(deleted["commit_id"])["conflicts"][0]["reason"]
    assert contents(memory) == ["likes tea."]


def test_a_restored_summary_does_not_bring_back_a_fact_deleted_since(memory, learn):
    said = "I keep bees. I play the oboe."
    bees = applied_id(
        learn(said, add=[add("Keeps bees", said)], summaries=[summary("Keeps bees. Plays the oboe.", said)])
    )
    learn("I row on Sundays", summaries=[summary("Rows on Sundays.", "I row on Sundays")])
    memory.delete_fact(bees)
    memory.undo(thread_id="t1")
    assert personal_summary(memory) == "Plays the oboe."


def test_a_removal_and_a_confirmation_are_undone(memory, learn):
    bees, oboe = (memory.remember(text, at="2025-01-01")["id"] for text in ("Keeps bees", "Plays the oboe"))
    before = memory.get()
    learn(
        "I no longer keep bees. I still play the oboe.",
        remove=[remove(bees, "I no longer keep bees")],
        reinforce=[{"id": oboe, "quote": "I still play the oboe"}],
    )
    assert [fact["confirmations"] for fact in memory.get()["facts"]] == [1]
    memory.undo(thread_id="t0")
    assert memory.get() == before


def test_an_undone_thread_is_not_learnt_back_unless_it_is_read_again_on_purpose(opened):
    memory = opened()
    messages = [user("I keep bees.")]
    proposal = {"add": [add("Keeps bees", "I keep bees")]}
    memory.propose(messages, proposal, thread_id="t")
    memory.undo(thread_id="t")
    assert memory.propose(messages, proposal, thread_id="t")["status"] == "nothing"
    memory.remember_conversation(messages, thread_id="t", again=True)
    assert memory.flush()["receipts"][-1]["status"] == "stored"


def test_undoing_a_thread_drops_its_queued_turns_and_names_its_commits_under_other_agents(memory, learn):
    learn("I keep bees", add=[add("Keeps bees", "I keep bees")], agent_name="chef")
    for thread_id in ("t0", "other"):
        memory.remember_conversation([user("I am vegetarian")], thread_id=thread_id)
    result = memory.undo(thread_id="t0")
    assert (result["cancelled"], result["conflicts"][0]["reason"]) == (1, "it is under the agent 'chef'")
    assert [receipt["thread_id"] for receipt in memory.flush()["receipts"]] == ["other"]


def test_undo_names_what_is_wrong(memory):
    memory.remember("Likes tea", agent_name="chef")
    commit_id = memory.history(agent_name="chef")["commits"][0]["id"]
    for arguments, message in (
        ({}, "either"),
        ({"commit_id": "a", "thread_id": "b"}, "either"),
        ({"thread_id": "none"}, "no commit"),
        ({"commit_id": commit_id}, "under the agent 'chef'"),
        ({"commit_id": commit_id, "agent_name": "chef", "user_id": "bo"}, "no commit"),
    ):
        with pytest.raises(QcdocMemError, match=message) as caught:
            memory.undo(**arguments)
        assert caught.value.kind == "invalid_request"


def test_the_commands_show_history_and_undo(run, switched_editor):
    shown = run("history", switched_editor[1])
    assert all(text in shown for text in ("in thread t1", "replaced  Main editor is Helix", f'"{ZED}"'))
    assert "Undone" in run("undo", "--thread", "t1")
    assert "restored  Main editor is Helix" in run("history", "--limit", "1")
