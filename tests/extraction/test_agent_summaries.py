"""Each agent has its own summaries, as it has its own facts."""

import io

import pytest

from tests.support.common import add, files_containing, summary, user

pytestmark = pytest.mark.both_stores
TREATED = "Is being treated for depression."


def propose_summary(memory, agent_name, text, quote, **other_lists):
    proposal = {"summaries": [summary(text, quote)], **other_lists}
    receipt = memory.propose([user(quote)], proposal, agent_name=agent_name)
    assert receipt["rejected"] == []
    return receipt


def summary_of(memory, agent_name):
    return memory.get(agent_name=agent_name)["summaries"]["personalContext"]


@pytest.fixture
def summarized(memory):
    """A memory in which two agents and the default agent each have one summary."""
    propose_summary(memory, "wellbeing", TREATED, "I'm being treated for depression")
    propose_summary(memory, "sales", "Drives a red van.", "I drive a red van")
    propose_summary(memory, None, "Keeps bees.", "I keep bees")
    return memory


def test_an_agent_reads_only_its_own(summarized, opened):
    for memory in (summarized, opened()):
        texts = [summary_of(memory, name) for name in ("wellbeing", "sales", None, "other")]
        assert texts == [TREATED, "Drives a red van.", "Keeps bees.", ""]
        assert "depression" not in memory.context(agent_name="sales")["context"] + memory.context()["context"]
        assert "depression" not in str(memory.history(agent_name="sales"))


def test_the_extractor_is_shown_only_the_agents_own(summarized, learn, model):
    learn("I also have a trailer", agent_name="sales")
    assert "red van" in model.prompt()
    assert "depression" not in model.prompt()


def test_undo_reaches_only_the_agents_own(summarized):
    summarized.undo(summarized.history(agent_name="sales")["commits"][0]["id"], agent_name="sales")
    assert [summary_of(summarized, name) for name in ("wellbeing", "sales", None)] == [TREATED, "", "Keeps bees."]


@pytest.mark.parametrize("pruned", [False, True])
def test_deleting_an_agents_fact_leaves_what_was_said_to_no_agent(summarized, pruned):
    if pruned:
        summarized.remember("Keeps bees")
        summarized.prune(history_days=0)
    summarized.delete_fact(summarized.remember("Keeps bees", agent_name="sales")["id"], agent_name="sales")
    assert summary_of(summarized, None) == "Keeps bees."


def test_forgetting_an_agent_takes_its_summaries_and_leaves_the_others(summarized, root):
    summarized.remember("Drives a red van", agent_name="wellbeing")
    summarized.forget(agent_name="wellbeing")
    assert files_containing(root, "depression") == []
    assert [summary_of(summarized, name) for name in ("sales", None)] == ["Drives a red van.", "Keeps bees."]


def test_erasing_a_fact_reaches_every_agents_summaries(memory, root):
    quote = "I take zqxcanary every morning"
    text = "Takes zqxcanary every morning."
    fact_id = propose_summary(memory, "wellbeing", text, quote, add=[add(text, quote)])["applied"][0]["id"]
    propose_summary(memory, "sales", text, quote)
    memory.delete_fact(fact_id, erase=True, agent_name="wellbeing")
    assert files_containing(root, "zqxcanary") == []


@pytest.mark.parametrize("suffix", ["json", "jsonl", "md"])
def test_an_export_keeps_them_apart(summarized, tmp_path, suffix):
    summarized.export(tmp_path / f"all.{suffix}")
    summarized.import_memory(tmp_path / f"all.{suffix}", user_id="copy")
    copies = [summarized.get(user_id="copy", agent_name=name)["summaries"] for name in ("wellbeing", "sales", None)]
    assert [summaries["personalContext"] for summaries in copies] == [TREATED, "Drives a red van.", "Keeps bees."]


def test_one_agents_export_has_no_other_agents_summaries(summarized):
    stream = io.StringIO()
    summarized.export(stream, agent_name="sales")
    assert "red van" in stream.getvalue()
    assert "depression" not in stream.getvalue()
    assert "bees" not in stream.getvalue()
