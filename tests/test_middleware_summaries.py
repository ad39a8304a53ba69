"""A thread keeps a summary that was only reworded, and never one that was taken back."""

import json

import pytest

from qcdoc_mem.core.evidence import still_said
from qcdoc_mem.middleware import MemoryMiddleware
from qcdoc_mem.playbook import Playbook
from tests.agents import config
from tests.support import add, summary

REWORDED = [
    ("Enjoys origami.", "Enjoys origami, sailing."),
    ("Enjoys origami.", "The user likes sailing and origami."),
    ("Enjoys origami and sailing.", "Enjoys origami, sailing, chess and pottery."),
    ("Lives in Delft.", "User lives in Delft with two children."),
    ("Works as a nurse in Leeds.", "Is a nurse in Leeds, on night shifts."),
    ("Is planning a migration of the database.", "Plans to migrate the database before June."),
    ("Keeps bees and rows.", "Keeps bees. Rows on Sundays."),
    ("Does not eat pork.", "Doesn't eat pork or shellfish."),
    ("Enjoys origami.", "Enjoys origami, but does not like chess."),
    ("Has 2 cats.", "Has two cats and a dog."),
    ("喜欢折纸。", "喜欢折纸和帆船。"),
]
TAKEN_BACK = [
    ("Lives in Delft.", "Lives in Leiden."),
    ("Lives in Delft.", "Lives in Leiden and works in Delft."),
    ("Lives in Delft.", "Moved from Delft to Leiden."),
    ("Lives in Delft and works in Leiden.", "Lives in Leiden and works in Delft."),
    ("Works at Acme.", "No longer works at Acme."),
    ("Works at Acme.", "Used to work at Acme."),
    ("Works at Acme.", "Worked at Acme until May."),
    ("Works at Acme.", "Works at Acme's rival, having left Acme."),
    (
        "Is a senior backend engineer on the payments team at Acme.",
        "Is a backend engineer on the payments team at Acme.",
    ),
    ("Enjoys origami and sailing.", "Enjoys sailing."),
    ("Enjoys origami.", "Dislikes origami."),
    ("Likes tea.", "Sells tea."),
    ("Does not eat pork.", "Eats pork."),
    ("Prefers tea to coffee.", "Prefers coffee to tea."),
    ("Has 2 cats.", "Has 3 cats."),
    ("Has 2 cats.", "Has 3 cats and 2 dogs."),
    ("Is allergic to nuts.", "Their son is allergic to nuts."),
    ("Keeps bees.", ""),
    ("Is vegetarian.", "Was vegetarian."),
    ("Lives in Delft.", "Lived in Delft."),
    ("喜欢折纸。", "不喜欢折纸。"),
]


@pytest.mark.parametrize(("earlier", "later"), REWORDED + TAKEN_BACK)
def test_a_rewording_is_told_from_a_correction(earlier, later):
    assert bool(still_said([earlier], later, Playbook().lexicon)) == ((earlier, later) in REWORDED)


@pytest.fixture
def ask(build, llm, memory):
    """Run one more turn of a thread, and return all that the model was sent."""
    agent = build(MemoryMiddleware(memory, capture=False))

    def ask():
        agent.invoke({"messages": "Ok"}, config(user_id="default"))
        return [message.text for message in llm.requests[-1]]

    return ask


@pytest.mark.both_stores
def test_requests_only_grow_while_a_model_extends_a_summary(ask, learn):
    hobbies = []
    before = []
    for hobby in ("origami", "sailing", "chess"):
        hobbies.append(hobby)
        said = f"I enjoy {hobby}"
        text = f"Enjoys {', '.join(hobbies)}."
        learn(said, add=[add(f"Enjoys {hobby}", said)], summaries=[summary(text, said)])
        request = ask()
        assert request[: len(before)] == before
        assert text in str(request)
        before = request

    assert learn(said, summaries=[summary("Likes chess, origami, sailing.", said)])["applied"]
    request = ask()
    assert request[: len(before)] == before
    assert "Likes chess" not in str(request)


@pytest.mark.both_stores
@pytest.mark.usefixtures("no_rescan_delay")
@pytest.mark.parametrize(
    "how", ["delete", "erase", "undo", "model", pytest.param("by hand", marks=pytest.mark.files_only)]
)
def test_a_reworded_summary_is_not_sent_once_another_process_takes_it_back(ask, learn, memory, opened, root, how):
    other = opened()
    said = "I enjoy origami"
    first = learn(said, summaries=[summary("Enjoys origami.", said)])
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


@pytest.mark.both_stores
def test_after_any_deletion_only_the_stored_wording_is_sent(ask, learn, memory):
    learn("I enjoy origami", summaries=[summary("Enjoys origami.", "I enjoy origami")])
    ask()
    learn("I enjoy sailing", summaries=[summary("Enjoys origami, sailing.", "I enjoy sailing")])
    fact_id = memory.remember("Folds paper cranes")["id"]
    memory.context()
    memory.delete_fact(fact_id)
    assert "Enjoys origami." not in str(ask())
