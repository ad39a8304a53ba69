"""The name on a message tells people apart, unless it is only a framework's word for the user."""

from datetime import UTC, datetime

from langchain_core.messages import HumanMessage

from qcdoc_mem.middleware.messages import to_turn
from tests.support.common import user


def test_only_a_persons_name_reaches_the_extractor(learn, model):
    names = ["Ana", "user_2", "User", "user-input", "user_proxy"]
    learn([user(f"I keep {number} bees.", name=name) for number, name in enumerate(names)])
    assert [name for name in names if f'name="{name}"' in model.prompt()] == ["Ana", "user_2"]


def test_an_unreadable_timestamp_does_not_cost_a_message_its_speaker():
    message = HumanMessage("I keep bees.", name="Ana", additional_kwargs={"timestamp": "soon"})
    assert to_turn(message, datetime.now(UTC), has_stable_ids=True).name == "Ana"
