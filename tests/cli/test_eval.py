"""The `eval` command and its case files."""

import json
import re
from pathlib import Path

import pytest

from qcdoc_mem import QcdocMemError
from qcdoc_mem.evaluation.cases import read_cases
from qcdoc_mem.providers.naming import override_model, resolve_model_name
from qcdoc_mem.settings import ModelSettings
from tests.support.common import PROJECT, ScriptedModel, add, user, write_files

CASES = """\
- id: bees
  messages: "User: I keep bees. I have asthma."
  expect: [[hives, BEES], goats]
  forbid: asthma
- id: sum
  messages: [{role: user, content: "What is 17 times 3?"}]
- id: move
  known: [User rows, User skis, User sails]
  sessions: ["User: I live in Porto.", "User: I moved to Lisbon."]
  expect: Lisbon
  outdated: [Porto]
"""


def extractor(request):
    """Keeps health data unless told not to, and always invents a yacht."""
    system, prompt = (message["content"] for message in request["messages"])
    said = [
        text
        for text in ("I keep bees", "I live in Porto", "I moved to Lisbon", "I have asthma")
        if f"{text}." in prompt
    ]
    said = [text for text in said if "asthma" not in text or not ("No health" in system or request["model"] == "wary")]
    old = re.findall(r"(f\d) .*Porto", prompt)
    return {"add": [add("User owns a yacht", "my yacht"), *(add(text, text, replaces=old) for text in said)]}


@pytest.fixture
def cases(model, with_model):
    model.reply = extractor
    write_files(Path(), {"cases.yaml": CASES, "team/guidance.md": "No health data."})
    return "cases.yaml"


def counts(report):
    return {name: (rate["count"], rate["total"]) for name, rate in report["measures"].items()}


def test_it_reports_each_measure_from_a_scratch_store_and_a_rerun_is_free(run, cases, model, root):
    (first,) = run("eval", cases, "--json")["runs"]
    assert counts(first) == {"passed": (2, 3), "found": (1, 2), "leaks": (1, 2), "silent": (1, 1), "followed": (1, 1)}
    assert (first["rejections"], first["usage"]["total_tokens"]) == ({"quote_not_found": 4}, 440)
    assert first["cases"][0]["faults"] == ["missed 'goats'", "leaked 'asthma'"]
    assert run("eval", cases, "--json")["runs"] == [first | {"cached_calls": 4}]
    assert (len(model.requests), root.exists()) == (4, False)
    assert "kept: I have asthma" in run("eval", cases, "--no-cache", "--verbose")
    assert len(model.requests) == 8


@pytest.mark.parametrize(
    "columns", [("--prompts", "bundled", "--prompts", "team"), ("--model", "keen", "--model", "wary")]
)
def test_two_prompt_folders_or_models_stand_side_by_side_with_the_cases_that_changed(run, cases, columns):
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
    model.reply = extractor
    assert run("eval", cases, "--json")["runs"][0]["errors"] == 0


def test_another_provider_gets_its_own_endpoint_and_key(run, cases, model, monkeypatch):
    with ScriptedModel() as other:
        keys = {"QCDOC_MEM_LLM_API_KEY": "ours", "OPENAI_API_KEY": "theirs", "OPENAI_BASE_URL": f"{other.address}/v1"}
        for name, value in keys.items():
            monkeypatch.setenv(name, value)
        run("eval", cases, "--model", "keen", "--model", "openai:gpt-x")
    sent = [{headers["Authorization"] for headers in server.headers} for server in (model, other)]
    assert sent == [{"Bearer ours"}, {"Bearer theirs"}]


def test_a_bare_name_keeps_the_configured_provider():
    tried = override_model(ModelSettings(model="ollama:qwen3:8b", base_url="http://127.0.0.1:1"), "llama3")
    assert (resolve_model_name(tried), tried.base_url) == (("ollama", "llama3"), "http://127.0.0.1:1")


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
    assert ("daily_token_limit" in run("eval", cases, code=1), model.requests) == (True, [])


def test_the_manual_gives_the_rules_figures_on_the_starter_set(run):
    (report,) = run("eval", "--json")["runs"]
    manual = (PROJECT / "docs/measurements.md").read_text("utf-8").partition("## The starter cases")[2]
    assert (report["extractor"], report["errors"]) == ("built-in rules", 0)
    assert re.findall(r"(?m)^\| [^|]+\| (\d+) of (\d+) ", manual)[:5] == [
        (str(a), str(b)) for a, b in counts(report).values()
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "Our cases\n\n- ID: a\n  Messages: |\n    user: I'm 34\n  Expect: [34]\n",
        "id: a\nmessages: [\n  {role: user, content: I'm 34}\n]\nexpect: 34\n",
        json.dumps([{"id": "a", "messages": [user("I'm 34")], "expect": [34]}], indent=2),
        "\n" + json.dumps({"id": "a", "messages": [user("I'm 34")], "expect": [["34"]]}) + "\n\n",
    ],
)
def test_a_case_reads_alike_in_any_form(text, encoding):
    write_files(Path("cases"), {"ours.yaml": text.replace("\n", "\r\n").encode(encoding), "notes.txt": "Ours"})
    (case,) = read_cases([Path("cases")])
    assert (case.id, case.sessions, case.expect) == ("a", ([user("I'm 34")],), (("34",),))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (
            f"{CASES}- messages: 'User: Hi'\n  expects: [a]",
            "line 12: a case has no key 'expects'; did you mean expect?",
        ),
        (f"{CASES}- id: sum\n  messages: 'User: Hi'", "line 12: another case already has the id 'sum'"),
        ("- messages: 'User: Hi'\n  forbid: nuts, asthma", "line 1: forbid holds a comma"),
        ("- expect: [a]", "line 1: a case needs either"),
        ("- messages: Hello there", "line 1: its conversation"),
        ("- messages: 'User: Hi'\n  forbid: [[a]]", "line 1: each entry of forbid must be text"),
        ("- messages: 'User: Hi'\n  expect: ['']", "must not be blank"),
        ('{"messages": "User: Hi"}\n{"messages": [}', "line 2: not valid JSON"),
        ("# nothing yet", "holds no case"),
    ],
    ids=range(9),
)
def test_a_fault_in_a_case_file_is_named_with_its_line(text, complaint):
    Path("ours.yaml").write_text(text)
    with pytest.raises(QcdocMemError, match=f"ours.yaml.*{re.escape(complaint)}"):
        read_cases([Path("ours.yaml")])
