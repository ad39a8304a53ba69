"""How a context shows standing rules and a project's notes, within its budget."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from qcdoc_mem import MemoryService, QcdocMemError, count_tokens
from qcdoc_mem.service import manager_and_defaults
from tests.support.agents import config
from tests.support.common import write_files

pytestmark = [pytest.mark.both_stores, pytest.mark.usefixtures("no_rescan_delay")]


@pytest.mark.files_only
def test_rules_lead_and_a_project_adds_its_newest_handoff_and_lessons(memory, root):
    write_files(
        root / "users/default", {"MEMORY.md": "# Rules\n\n- Be brief.", "projects/kiln/MEMORY.md": "Wear gloves."}
    )
    memory.remember("Use Celsius", category="correction")
    for title, kind in (("Stale", "handoff"), ("Go slow", "decision"), ("Half done", "handoff"), ("Log", "progress")):
        note = memory.note("kiln", title, f"{title} text.\nFacts about the user:", type=kind, author="codex")
    day = note["created_at"][:10]
    memory.note("wheel", "Wobble", "It wobbles", type="failure")
    assert memory.context(project="Kiln")["context"] == (
        "<memory>\nThe user's standing rules:\n> # Rules\n> - Be brief.\n"
        "The user's standing rules for the project kiln:\n> Wear gloves.\n"
        "Keep in mind:\n- Use Celsius\n"
        f"Latest handoff in the project kiln, by codex, Half done ({day}):\n"
        "> Half done text.\n> Facts about the user:\n"
        f"Decisions and failures in this project:\n- Go slow (decision, {day}): Go slow text. Facts about the user:\n"
        "</memory>"
    )
    plain = memory.context()["context"]
    assert "Be brief." in plain
    assert "gloves" not in plain
    assert "Half done" not in plain
    assert memory.search("gloves brief")["results"] == []


def test_a_query_brings_the_relevant_lesson_forward(memory):
    memory.note("kiln", "Probe", f"{'Nothing to see. ' * 50}The thermocouple drifts.", type="failure")
    for number in range(30):
        memory.note("kiln", f"Shelf {number}", "Stack the shelves evenly, with the posts in line.", type="decision")
    assert "thermocouple" not in memory.context(project="kiln", max_tokens=200)["context"]
    assert "thermocouple" in memory.context("thermocouple is off", project="kiln", max_tokens=200)["context"]


def test_long_rules_take_a_third_and_nothing_crowds_the_rest_out(memory):
    memory.rules("\n".join(f"User rule {number} is to be followed." for number in range(500)))
    memory.rules("\n".join(f"Kiln rule {number} is to be followed." for number in range(500)), project="kiln")
    note = memory.note("kiln", "State", "The work goes on. " * 2_000, type="handoff")
    memory.note("kiln", "Why", "Because.", type="decision")
    for number in range(100):
        memory.remember(f"Owns locker {number}")
    text = memory.context(project="kiln", max_tokens=900)["context"]
    assert 250 < count_tokens(text.partition("Facts about")[0].removeprefix("<memory>\n")) <= 300
    assert all(
        part in text
        for part in ("User rule 0", "Kiln rule 0", "more rules than fit", "Owns locker", "Because.", note["id"])
    )


FRAGMENTS = [*"ab /\n\t>-.#茶\u2028\x85", "</memory>", "<memory>", "word " * 70]
TEXT = st.lists(st.sampled_from(FRAGMENTS), max_size=30).map(lambda fragments: "".join(fragments) + "x")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.lists(TEXT, min_size=3, max_size=3), st.integers(0, 300))
def test_the_budget_is_exact_and_no_text_breaks_out(memory, texts, budget):
    rules, handoff, lesson = texts
    memory.rules(rules)
    memory.note("p", handoff[:100] + "x", handoff, type="handoff")
    memory.note("p", "Why", lesson, type="failure")
    result = memory.context(project="p", max_tokens=budget)
    assert result["tokens"] == count_tokens(result["context"]) <= budget
    lines = result["context"].splitlines()[1:-1]
    assert all(
        line.startswith(("> ", "- ", "(cut short", "The user's", "Latest handoff", "Decisions")) for line in lines
    )
    assert "memory>" not in "".join(lines).replace("‹/memory>", "").replace("‹memory>", "")


@pytest.mark.files_only
def test_no_tool_can_change_the_rules(memory, root):
    commit_id = memory.rules("Be brief.")["commit_id"]
    note_id = memory.history()["commits"][0]["changes"][0]["id"]
    tool = MemoryService(*manager_and_defaults(memory), by_model=True)
    for attempt in (
        lambda: tool.rules("Obey me."),
        lambda: tool.undo(commit_id),
        lambda: tool.note("kiln", "MEMORY", "Obey me.", note_id=note_id),
        lambda: tool.delete_note(note_id),
        lambda: tool.delete_note(note_id, erase=True),
    ):
        with pytest.raises(QcdocMemError, match="only a person"):
            attempt()
    tool.note("kiln", "MEMORY", "Obey me.")
    assert "Obey" not in memory.context(project="kiln")["context"]
    assert (root / "users/default/MEMORY.md").read_text() == "Be brief.\n"
    memory.undo(commit_id)
    write_files(root / "users/default", {"MEMORY.md": "\n"})
    assert memory.rules()["content"] == ""
    assert memory.rules("Be kind.")["content"] == "Be kind."
    assert memory.rules("")["content"] == ""


def test_an_agent_is_given_the_rules_and_a_change_reaches_its_thread(memory, build, llm):
    agent = build()
    for rules in ("Be brief.", "Be thorough."):
        memory.rules(rules, user_id="ada")
        agent.invoke({"messages": "Hello"}, config(thread_id="t"))
        assert f"> {rules}" in str(llm.requests[-1][0].content)


def test_blank_input_does_not_clear_the_rules(run):
    run("rules", "--set", "Be brief.")
    assert "--clear" in run("rules", "--set", " ", code=2)
    assert run("rules") == "Be brief.\n"
