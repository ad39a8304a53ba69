"""The examples run."""

import re
import sys

from tests.support.common import PROJECT, add, serving
from tests.support.processes import run_forked


def run_example(name, *arguments, stdin="", code=0):
    """Run a script in `examples/`, check its exit code, and return its output."""
    process = run_forked([sys.executable, PROJECT / "examples" / name, *arguments], stdin=stdin)
    assert process.returncode == code, process.stderr
    return process.stdout


def test_the_sdk_example():
    assert "- I'm vegetarian\n" in run_example("sdk.py")


def test_the_chat_loop_remembers_between_runs(model, monkeypatch):
    assert "<memory>" not in run_example("chat_loop.py", stdin="I keep bees.\n")
    monkeypatch.setenv("OPENAI_BASE_URL", model.settings["base_url"])
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    model.reply = "A hive tool."
    assert "Assistant: A hive tool." in run_example("chat_loop.py", "openai:scripted", stdin="Suggest a gift for me\n")
    assert "I keep bees" in model.requests[0]["messages"][0]["content"]


def test_the_agent_example_remembers_across_threads():
    monday, friday = run_example("agent.py").split("[friday] You")
    assert "<memory>" not in monday
    assert "- I'm allergic to walnuts" in friday


def test_the_graph_example():
    assert re.findall(r"about you: (\d)", run_example("graph.py")) == ["0", "1"]


def test_the_team_prompts_example(run):
    team = PROJECT / "examples/team-prompts"
    assert "changing categories.yaml, guidance.md." in run("prompts", "check", team)
    assert "- travel: " in run("prompts", "show", "--prompts", team)
    page = run("eval", "--prompts", "bundled", "--prompts", team)
    assert re.search(r"Cases that leaked +33% \(1/3\) +33% \(1/3\)", page)


def test_the_tenants_example():
    north, south, refusal, _, left = run_example("tenants.py").splitlines()
    assert north.endswith("['I play the oboe']")
    assert south.endswith("['I play squash']")
    assert refusal.startswith("invalid_request")
    assert re.findall(r": (\d)", left) == ["0", "1"]


def test_the_mcp_client_example(root):
    with serving("--data-dir", root) as address:
        assert "- I row on Sundays" in run_example("mcp_http_client.py", f"{address}/mcp")


def test_the_real_model_example(model, monkeypatch):
    assert "QCDOC_MEM_LLM_MODEL" in run_example("real_model.py", code=1)
    monkeypatch.setenv("QCDOC_MEM_LLM_MODEL", "scripted")
    monkeypatch.setenv("QCDOC_MEM_LLM_BASE_URL", model.settings["base_url"])
    model.reply = {"add": [add("User has been nursing for ten years", "Ten years of nursing")]}
    assert "add: User has been nursing for ten years" in run_example("real_model.py")
