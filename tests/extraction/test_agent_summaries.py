"""Each agent has its own summaries, as it has its own facts."""

import io

import pytest

from tests.support.common import add, files_holding, summary, user

pytestmark = pytest.mark.both_stores
TREATED = "Is being treated for depression."


def tell(memory, agent_name, text, said, **more):
    proposal = {"summaries": [summary(text, said)], **more}
    receipt = memory.propose([user(said)], proposal, agent_name=agent_name)
    assert receipt["rejected"] == []
    return receipt


def summary_of(memory, agent_name):
    return memory.get(agent_name=agent_name)["summaries"]["personalContext"]


@pytest.fixture
def told(memory):
    tell(memory, "wellbeing", TREATED, "I'm being treated for depression")
    tell(memory, "sales", "Drives a red van.", "I drive a red van")
    tell(memory, None, "Keeps bees.", "I keep bees")
    return memory


def test_an_agent_reads_only_its_own(told, opened):
    for memory in (told, opened()):
        found = [summary_of(memory, name) for name in ("wellbeing", "sales", None, "other")]
        assert found == [TREATED, "Drives a red van.", "Keeps bees.", ""]
        assert "depression" not in memory.context(agent_name="sales")["context"] + memory.context()["context"]
        assert "depression" not in str(memory.history(agent_name="sales"))


def test_the_extractor_is_shown_only_the_agents_own(told, learn, model):
    learn("I also have a trailer", agent_name="sales")
    assert "red van" in model.prompt()
    assert "depression" not in model.prompt()


def test_undo_reaches_only_the_agents_own(told):
    told.undo(told.history(agent_name="sales")["commits"][0]["id"], agent_name="sales")
    assert [summary_of(told, name) for name in ("wellbeing", "sales", None)] == [TREATED, "", "Keeps bees."]


@pytest.mark.parametrize("pruned", [False, True])
def test_deleting_an_agents_fact_leaves_what_was_said_to_no_agent(told, pruned):
    if pruned:
        told.remember("Keeps bees")
        told.prune(history_days=0)
    told.delete_fact(told.remember("Keeps bees", agent_name="sales")["id"], agent_name="sales")
    assert summary_of(told, None) == "Keeps bees."


def test_forgetting_an_agent_takes_its_summaries_and_leaves_the_others(told, root):
    told.remember("Drives a red van", agent_name="wellbeing")
    told.forget(agent_name="wellbeing")
    assert files_holding(root, "depression") == []
    assert [summary_of(told, name) for name in ("sales", None)] == ["Drives a red van.", "Keeps bees."]


def test_erasing_a_fact_reaches_every_agents_summaries(memory, root):
    said, text = "I take zqxcanary every morning", "Takes zqxcanary every morning."
    fact_id = tell(memory, "wellbeing", text, said, add=[add(text, said)])["applied"][0]["id"]
    tell(memory, "sales", text, said)
    memory.delete_fact(fact_id, erase=True, agent_name="wellbeing")
    assert files_holding(root, "zqxcanary") == []


@pytest.mark.parametrize("suffix", ["json", "jsonl", "md"])
def test_an_export_keeps_them_apart(told, tmp_path, suffix):
    told.export(tmp_path / f"all.{suffix}")
    told.import_memory(tmp_path / f"all.{suffix}", user_id="copy")
    found = [told.get(user_id="copy", agent_name=name)["summaries"] for name in ("wellbeing", "sales", None)]
    assert [each["personalContext"] for each in found] == [TREATED, "Drives a red van.", "Keeps bees."]


def test_one_agents_export_has_no_other_agents_summaries(told):
    told.export(stream := io.StringIO(), agent_name="sales")
    assert "red van" in stream.getvalue()
    assert "depression" not in stream.getvalue()
    assert "bees" not in stream.getvalue()
