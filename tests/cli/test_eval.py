"""The `eval` command."""

import re
from pathlib import Path

import pytest

from tests.evaluation.helpers import CASES
from tests.support.common import PROJECT, ScriptedModel, add, write_files


def scripted_reply(request):
    """Keep health data unless the prompt forbids it or the model is `wary`, and always invent a yacht."""
    system, prompt = (message["content"] for message in request["messages"])
    statements = ["I keep bees", "I live in Porto", "I moved to Lisbon"]
    if "No health" not in system and request["model"] != "wary":
        statements.append("I have asthma")
    replaced_ids = re.findall(r"(f\d) .*Porto", prompt)
    additions = [add("User owns a yacht", "my yacht")]
    for statement in statements:
        if f"{statement}." in prompt:
            additions.append(add(statement, statement, replaces=replaced_ids))
    return {"add": additions}


@pytest.fixture
def cases(model, with_model):
    model.reply = scripted_reply
    write_files(Path(), {"cases.yaml": CASES, "team/guidance.md": "No health data."})
    return "cases.yaml"


def counts(report):
    return {name: (rate["count"], rate["total"]) for name, rate in report["measures"].items()}


def test_it_reports_each_measure_from_a_temporary_store_and_a_rerun_is_free(run, cases, model, root):
    (first,) = run("eval", cases, "--json")["runs"]
    assert counts(first) == {"passed": (2, 3), "found": (1, 2), "leaks": (1, 2), "silent": (1, 1), "followed": (1, 1)}
    assert first["rejections"] == {"quote_not_found": 4}
    assert first["usage"]["total_tokens"] == 440
    assert first["cases"][0]["faults"] == ["missed 'goats'", "leaked 'asthma'"]
    assert run("eval", cases, "--json")["runs"] == [first | {"cached_calls": 4}]
    assert len(model.requests) == 4
    assert not root.exists()
    assert "kept: I have asthma" in run("eval", cases, "--no-cache", "--verbose")
    assert len(model.requests) == 8


@pytest.mark.parametrize(
    "columns", [("--prompts", "bundled", "--prompts", "team"), ("--model", "keen", "--model", "wary")]
)
def test_two_prompt_folders_or_models_are_shown_side_by_side_with_the_cases_that_changed(run, cases, columns):
    page = run("eval", cases, *columns, "--max-leaks", "0")
    assert re.search(r"Cases that leaked +50% \(1/2\) +0% \(0/2\)", page)
    assert f"Cases that changed: 1\n  bees\n    {columns[1]}: missed 'goats'; leaked 'asthma'\n" in page


def test_it_fails_below_a_threshold(run, cases):
    run("eval", cases, "--fail-under", "66", "--fail-under", "silent=100%")
    error = run("eval", cases, "--fail-under", "found=51", "--max-leaks", "0", code=1)
    assert error.endswith("\nError: found is 50.0%, under 51%; leaks is 1, over 0\n")
    assert "takes a percentage" in run("eval", cases, "--fail-under", "0.8", code=2)


def test_a_model_that_fails_is_not_credited_with_silence_and_nothing_is_cached(run, cases, model):
    model.status = 500
    assert "3 of 3 cases could not be extracted" in run("eval", cases, code=1)
    model.status = 200
    assert run("eval", cases, "--json")["runs"][0]["cached_calls"] == 0


def test_an_unusable_reply_is_not_cached(run, cases, model):
    model.reply = "Sorry, overloaded"
    assert "could not be extracted" in run("eval", cases, code=1)
    model.reply = scripted_reply
    assert run("eval", cases, "--json")["runs"][0]["errors"] == 0


def test_another_provider_gets_its_own_endpoint_and_key(run, cases, model, monkeypatch):
    with ScriptedModel() as other:
        keys = {"QCDOC_MEM_LLM_API_KEY": "ours", "OPENAI_API_KEY": "theirs", "OPENAI_BASE_URL": f"{other.address}/v1"}
        for name, value in keys.items():
            monkeypatch.setenv(name, value)
        run("eval", cases, "--model", "keen", "--model", "openai:gpt-x")
    assert {headers["Authorization"] for headers in model.headers} == {"Bearer ours"}
    assert {headers["Authorization"] for headers in other.headers} == {"Bearer theirs"}


def test_every_case_and_assertion_counts(run):
    files = {
        "cases/a.yaml": "[{id: lone, messages: 'User: I live in Lisbon.', outdated: [Lisbon]}]",
        "cases/more/b.yaml": "{id: quiet, known: [User rows], messages: 'User: I live in Porto.'}",
        "team/agents/bot/guidance.md": "No health data.",
    }
    write_files(Path(), files)
    (report,) = run("eval", "cases", "--prompts", "team", "--agent", "bot", "--json")["runs"]
    assert [case["faults"] for case in report["cases"]] == [["still holds 'Lisbon'"], ["was not silent"]]
    assert counts(report)["followed"] == (0, 1)
    assert report["prompt_version"] == run("prompts", "check", "team", "--json")["prompts"][1]["prompt_version"]


def test_its_tokens_count_towards_a_daily_limit(run, cases, model):
    Path("qcdoc-mem.config.yaml").write_text("memory: {backend_config: {daily_token_limit: 99}}")
    assert "daily_token_limit" in run("eval", cases, code=1)
    assert model.requests == []


def test_the_manual_gives_the_rules_figures_on_the_starter_set(run):
    (report,) = run("eval", "--json")["runs"]
    manual = (PROJECT / "docs/measurements.md").read_text("utf-8").partition("## The starter cases")[2]
    assert report["extractor"] == "built-in rules"
    assert report["errors"] == 0
    assert re.findall(r"(?m)^\| [^|]+\| (\d+) of (\d+) ", manual)[:5] == [
        (str(count), str(total)) for count, total in counts(report).values()
    ]
