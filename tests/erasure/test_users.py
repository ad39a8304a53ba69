"""Erasing a whole user, or one of their agents."""

import pytest

from tests.support.common import add, contents, files_containing, summary, user, users_of, write_files

pytestmark = pytest.mark.both_stores
SAID = "I keep zqxcanary bees"


@pytest.fixture
def fill_memory(memory, learn):
    """Return a function that puts one word in facts, a summary, a receipt, the index, history and the queue."""

    def fill(agent_name=None):
        who = {"agent_name": agent_name}
        ids = [memory.remember(f"User breeds {name}", **who)["id"] for name in "zqxcanary b c d e f g h".split()]
        learn(
            f"{SAID}. I live in Porto.",
            add=[add("User keeps zqxcanary bees", SAID), add("User sells zqxcanary wax", "invented")],
            summaries=[summary("Keeps zqxcanary bees. Lives in Porto.", SAID)],
            merge=[{"ids": ids[:2], "content": "User breeds zqxcanary and b"}],
            **who,
        )
        assert len(memory.search("zqxcanary", **who)["results"]) == 2
        memory.remember_conversation([user("More about zqxcanary")], thread_id="waiting", **who)

    return fill


def test_forgetting_a_user_leaves_none_of_their_text(memory, opened, root, fill_memory):
    memory.remember("Likes tea", user_id="bo")
    memory.remember("Dislikes zqxcanary", agent_name="chef")
    fill_memory()
    elsewhere = opened()
    assert elsewhere.search("zqxcanary")["results"]
    folders = list(root.glob("users/default/agents/__default__/facts"))
    for folder in folders:
        (folder / "broken.md").write_text("---\n[zqxcanary")
    assert memory.forget() == {"facts": 9 + len(folders), "notes": 0, "commits": 10, "cancelled": 1}
    assert (elsewhere.context("zqxcanary")["context"], elsewhere.search("zqxcanary")["results"]) == ("", [])
    elsewhere.close()
    assert files_containing(root, "zqxcanary") == []
    assert users_of(root) == ["bo"]
    assert contents(memory, user_id="bo") == ["Likes tea"]


def test_a_thread_that_is_sent_again_does_not_bring_it_all_back(opened):
    memory = opened()
    said = [user("I keep bees")]
    memory.remember_conversation(said, thread_id="t")
    memory.flush()
    memory.forget()
    assert memory.remember_conversation([*said, user("I play the oboe")], thread_id="t")["queued"] == 1
    memory.flush()
    assert contents(memory) == ["I play the oboe"]
    assert memory.remember("I keep bees")["created"]


def test_forgetting_an_agent_leaves_the_other_agents_and_the_rest_of_the_summaries(memory, root, fill_memory):
    fill_memory("keeper")
    text = "Keeps zqxcanary bees. Lives in Porto. Plays polo."
    said = "I keep zqxcanary bees. I live in Porto. I play polo."
    proposal = {"add": [add("User plays polo", "I play polo")], "summaries": [summary(text, said)]}
    memory.flush()
    assert memory.propose([user(said)], proposal)["rejected"] == []
    memory.remember_conversation([user("Again zqxcanary")], agent_name="keeper")
    memory.remember_conversation([user("I ski")])
    assert memory.forget(agent_name="Keeper") == {"facts": 8, "notes": 0, "commits": 9, "cancelled": 1}
    assert files_containing(root, "zqxcanary") == []
    assert memory.get()["summaries"]["personalContext"] == "Lives in Porto. Plays polo."
    assert contents(memory) == ["User plays polo"]
    assert contents(memory, agent_name="keeper") == []
    assert memory.status()["pending"] == 1


@pytest.mark.files_only
def test_forgetting_the_default_user_spares_other_files_in_the_data_directory(opened, root):
    (root / "agents/planner").mkdir(parents=True)
    (root / "agents/planner/main.py").write_text("print()")
    opened().forget()
    assert (root / "agents/planner/main.py").exists()


@pytest.mark.files_only
def test_forgetting_a_user_who_has_two_folders_removes_both(opened, root):
    memory = opened()
    memory.remember("Keeps zqxcanary bees", user_id="Ada")
    write_files(root / "users/Ada", {"agents/__default__/facts/wax.md": "Sells zqxcanary wax"})
    assert len(list(root.glob("users/*"))) == 2
    assert memory.forget(user_id="Ada")["facts"] == 2
    assert files_containing(root, "zqxcanary") == []


@pytest.mark.files_only
def test_forgetting_an_agent_removes_a_commit_that_is_too_damaged_to_name_its_agent(opened, root):
    memory = opened()
    memory.remember("Keeps zqxcanary bees", agent_name="keeper")
    (commit_file,) = root.glob("users/default/.history/*/*.json")
    commit_file.write_bytes(commit_file.read_bytes()[:-3])
    assert "zqxcanary" in commit_file.read_text()
    memory.forget(agent_name="keeper")
    assert files_containing(root, "zqxcanary") == []


@pytest.mark.files_only
def test_forgetting_an_agent_with_nothing_stored_removes_what_a_dead_process_had_staged(opened, root):
    memory = opened()
    write_files(root / "users/default", {".journal/0a1b2c3d-0": "Keeps zqxcanary bees"})
    memory.forget(agent_name="keeper")
    assert files_containing(root, "zqxcanary") == []
