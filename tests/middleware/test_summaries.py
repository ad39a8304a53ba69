"""A thread keeps a summary that was only extended, and never one that was taken back."""

import json

import pytest

from qcdoc_mem.middleware import MemoryMiddleware
from tests.support.agents import config
from tests.support.common import add, summary

EXTENDED = [
    ("Enjoys origami.", "Enjoys origami and sailing."),
    ("喜欢折纸。", "喜欢折纸、帆船。"),
]
CHANGED = [
    ("Takes insulin before meals.", "Takes insulin after meals."),
    ("Reports to Anna.", "Anna reports to the user."),
    ("Has diabetes.", "Cares for a father who has diabetes."),
    ("Lives in York.", "Lives in New York."),
    ("Живёт в Москве.", "Больше не живёт в Москве."),
    ("Has a dog.", "Has a dog allergy."),
    ("Has a budget of 2.", "Has a budget of 2,000."),
]


@pytest.fixture
def ask(build, llm, memory):
    """A function that runs one more turn of a thread, and returns everything that the model was sent."""
    agent = build(MemoryMiddleware(memory, capture=False))

    def ask():
        agent.invoke({"messages": "Ok"}, config(user_id="default"))
        return [message.text for message in llm.requests[-1]]

    return ask


@pytest.mark.parametrize(("earlier", "later"), EXTENDED + CHANGED)
def test_a_new_sentence_is_always_sent_and_the_old_one_stays_only_if_extended(ask, learn, earlier, later):
    assert learn(earlier, summaries=[summary(earlier, earlier)])["applied"]
    before = ask()
    assert learn(later, summaries=[summary(later, later)])["applied"]
    request = ask()
    is_extended = (earlier, later) in EXTENDED
    assert later in str(request)
    assert (earlier in str(request)) == is_extended
    assert (request[: len(before)] == before) == is_extended


@pytest.mark.both_stores
def test_requests_only_grow_while_a_model_extends_a_summary(ask, learn):
    hobbies = []
    before = []
    for hobby in ("origami", "sailing", "chess"):
        hobbies.append(hobby)
        quote = f"I enjoy {hobby}"
        text = f"Enjoys {', '.join(hobbies)}."
        learn(quote, add=[add(f"Enjoys {hobby}", quote)], summaries=[summary(text, quote)])
        request = ask()
        assert request[: len(before)] == before
        assert text in str(request)
        before = request


@pytest.mark.both_stores
@pytest.mark.usefixtures("no_rescan_delay")
@pytest.mark.parametrize(
    "how", ["delete", "erase", "undo", "model", pytest.param("by hand", marks=pytest.mark.files_only)]
)
def test_an_extended_summary_is_not_sent_once_another_process_takes_it_back(ask, learn, memory, opened, root, how):
    other = opened()
    quote = "I enjoy origami"
    first = learn(quote, summaries=[summary("Enjoys origami.", quote)])
    ask()
    second = learn("I enjoy sailing", summaries=[summary("Enjoys origami, sailing.", "I enjoy sailing")])
    assert "Enjoys origami." in str(ask())

    if how == "delete":
        other.delete_fact(other.remember("Enjoys origami")["id"])
    elif how == "erase":
        other.delete_fact(other.remember("Enjoys origami")["id"], erase=True)
    elif how == "undo":
        other.undo(second["commit_id"])
        other.undo(first["commit_id"])
    elif how == "model":
        learn("I only enjoy sailing", summaries=[summary("Enjoys sailing.", "I only enjoy sailing")])
    else:
        (path,) = root.rglob("memory.json")
        path.write_text(path.read_text().replace("origami, ", ""))
    assert "origami" not in json.dumps(ask())
