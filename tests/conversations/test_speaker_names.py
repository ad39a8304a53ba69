"""The name on a message tells people apart, unless it is only a framework's word for the user."""

from datetime import UTC, datetime

from langchain_core.messages import HumanMessage

from qcdoc_mem.middleware.messages import to_turn
from tests.support.common import add, contents, user


def test_only_a_persons_name_reaches_the_extractor(learn, model):
    names = ["Ana", "user_2", "User", "user-input", "user_proxy"]
    learn([user(f"I keep {number} bees.", name=name) for number, name in enumerate(names)])
    assert [name for name in names if f'name="{name}"' in model.prompt()] == ["Ana", "user_2"]


def test_an_unreadable_timestamp_does_not_cost_a_message_its_speaker():
    message = HumanMessage("I keep bees.", name="Ana", additional_kwargs={"timestamp": "soon"})
    assert to_turn(message, datetime.now(UTC), has_stable_ids=True).name == "Ana"


def test_a_group_chat_is_known_as_one_however_it_arrives(opened, extracted):
    memory = opened()
    chat = [user("I row.", name="Mira"), user("I ski.", name="MIRA"), user("I run.", name="Jon"), user("I swim.")]
    for message in chat:
        memory.remember_conversation([message], thread_id="one by one")
        memory.flush()
    memory.propose([user("I sing.", name="Jon")], {}, thread_id="one by one")
    assert [turn.among_others for turn in extracted] == [False, False, True, True, True]

    extracted.clear()
    for messages in (chat[1:3], [user("I sing.", name="Jon"), user("I paint.", name="user")]):
        memory.remember_conversation(messages)
        memory.flush()
    assert [turn.among_others for turn in extracted] == [True, True, False, False]


def test_one_speakers_request_for_privacy_leaves_anothers_fact(opened):
    memory = opened()
    chat = [user("I have asthma, sadly.", name="Ana"), user("I have asthma too.", name="Bea")]
    proposal = {"add": [add(f"{message['name']} has asthma", message["content"]) for message in chat]}
    memory.propose(chat, proposal, thread_id="t")
    assert len(contents(memory)) == 2
    memory.remember_conversation([user("Don't remember that I have asthma.", name="Ana")], thread_id="t")
    assert [fact["subject"] for fact in memory.get()["facts"]] == ["Bea"]
