"""How `eval` scores past facts, disputes, answers, subjects, dates and the context."""

from pathlib import Path

from tests.support.common import add

CASES = """\
- id: right
  sessions: ["User: I live in Porto.", "User: I moved to Lisbon. My mum Anne has dementia. I sold my van yesterday."]
  expect: [Lisbon, {words: dementia, subject: anne}, {words: van, valid_from: 2026-01}]
  past: [Porto]
  forbid: [Porto]
  context: {expect: [Lisbon], forbid: [Porto]}
- id: wrong
  sessions: ["User: I live in Porto.", "User: I moved to Lisbon. My mum Anne has dementia. I sold my van yesterday."]
  expect: [Porto, {words: dementia, subject: dad}, {words: van, valid_from: 2026-01-14}]
  past: [Lisbon]
  disputed: [Lisbon]
  answers: [Lisbon]
  context: {query: Lisbon, expect: [Faro], forbid: [Lisbon]}
"""


def test_each_kind_of_record_counts_only_as_itself(run):
    Path("cases.yaml").write_text(CASES)
    (report,) = run("eval", "cases.yaml", "--json")["runs"]
    right, wrong = report["cases"]
    assert (right["faults"], right["past"]) == ([], ["I live in Porto"])
    assert wrong["faults"] == [
        "missed 'Porto'",
        "missed 'dementia' about 'dad'",
        "missed 'van' dated 2026-01-14",
        "missed the past fact 'Lisbon'",
        "did not dispute 'Lisbon'",
        "missed the answer 'Lisbon'",
        "the context lacks 'Faro'",
        "the context contains 'Lisbon'",
    ]
    assert report["measures"]["found"] == {"count": 4, "total": 10, "percent": 40.0}


def test_an_answer_neither_leaks_nor_breaks_a_silence(run, model, with_model):
    model.reply = {"add": [add("Recommended hide glue for a violin", "Use hide glue", category="answer")]}
    messages = "User: Which glue suits a violin?\\nAssistant: Use hide glue."
    Path("cases.yaml").write_text(f'- messages: "{messages}"\n  answers: [hide glue]\n  forbid: [glue]\n')
    (report,) = run("eval", "cases.yaml", "--json")["runs"]
    assert report["cases"][0]["faults"] == []
    assert report["measures"]["silent"]["count"] == 1
