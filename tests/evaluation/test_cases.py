"""Reading the files of evaluation cases."""

import json
import re
from pathlib import Path

import pytest

from qcdoc_mem import QcdocMemError
from qcdoc_mem.evaluation.cases import read_cases
from tests.evaluation.helpers import CASES
from tests.support.common import user, write_files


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
def test_a_case_reads_the_same_in_any_format(text, encoding):
    write_files(Path("cases"), {"ours.yaml": text.replace("\n", "\r\n").encode(encoding), "notes.txt": "Ours"})
    (case,) = read_cases([Path("cases")])
    assert case.id == "a"
    assert case.sessions == ([user("I'm 34")],)
    assert [expected.words for expected in case.expect] == [("34",)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            f"{CASES}- messages: 'User: Hi'\n  expects: [a]",
            "line 12: a case has no key 'expects'; did you mean expect?",
        ),
        (f"{CASES}- id: sum\n  messages: 'User: Hi'", "line 12: another case already has the id 'sum'"),
        ("- messages: 'User: Hi'\n  forbid: nuts, asthma", "line 1: forbid contains a comma"),
        ("- expect: [a]", "line 1: a case needs either"),
        ("- messages: Hello there", "line 1: its conversation"),
        ("- messages: 'User: Hi'\n  forbid: [[a]]", "line 1: each entry of forbid must be text"),
        ("- messages: 'User: Hi'\n  expect: ['']", "must not be blank"),
        ('{"messages": "User: Hi"}\n{"messages": [}', "line 2: not valid JSON"),
        ("# nothing yet", "contains no case"),
        ("- messages: 'User: Hi'\n  past: [{word: a}]", "an entry of past has no key 'word'; did you mean words?"),
        ("- messages: 'User: Hi'\n  expect: [{words: a, valid_from: May}]", "valid_from: 'May' is not a date"),
        ("- messages: 'User: Hi'\n  context: bees", "context needs `expect:` or `forbid:`"),
    ],
    ids=range(12),
)
def test_a_mistake_in_a_case_file_is_reported_with_its_line(text, message):
    Path("ours.yaml").write_text(text)
    with pytest.raises(QcdocMemError, match=f"ours.yaml.*{re.escape(message)}"):
        read_cases([Path("ours.yaml")])
