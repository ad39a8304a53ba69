"""Acknowledgements that cost no model call, and signals that add a hint to the prompt."""

import pytest

from tests.support.common import assistant, user


@pytest.mark.parametrize(
    ("said", "calls"),
    [
        ([user("thanks, ok"), assistant("You're welcome."), user("👍"), user("好的，谢谢")], 0),
        ([assistant("Done. Anything else?"), user("No, thanks")], 0),
        ([assistant("I have no question.")], 0),
        ([assistant("Are you left-handed?"), user("Yes")], 1),
        ([assistant("Would you like me to always use metric units?"), user("ok")], 1),
        ([user("ok I'm vegan")], 1),
    ],
)
def test_bare_acknowledgements_cost_no_model_call(learn, model, said, calls):
    assert learn(said)["status"] == "nothing"
    assert len(model.requests) == calls


@pytest.mark.parametrize(
    ("said", "hint"),
    [
        ("That's wrong, use tabs", "correcting"),
        ("不对，应该用制表符", "correcting"),
        ("As I said, tabs", "confirming"),
        ("没错，用制表符", "confirming"),
        ("I prefer tabs", "a preference"),
        ("我比较喜欢制表符", "a preference"),
        ("Call me Ali", "who they are"),
        ("我叫小李", "who they are"),
        ("My goal is a marathon", "a goal"),
        ("我打算跑马拉松", "a goal"),
        ("We've decided on tabs", "a decision"),
        ("我们决定用制表符", "a decision"),
    ],
)
def test_a_signal_adds_its_hint(learn, model, said, hint):
    learn(said)
    assert hint in model.prompt().rpartition("</conversation>")[2]


def test_a_message_without_a_signal_adds_no_hint(learn, model):
    learn([user("List the planets"), assistant("That's wrong. I prefer moons.")])
    assert model.prompt().rpartition("</conversation>")[2].strip() == ""
