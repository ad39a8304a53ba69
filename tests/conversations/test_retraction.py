"""Edited messages, withdrawn requests to forget, and messages that are out of order."""

import pytest
from langchain_core.messages import HumanMessage

from qcdoc_mem.middleware import MemoryMiddleware
from tests.support.agents import config
from tests.support.common import assistant, contents, remove, user

OK = assistant("OK.")
SESAME = "I'm allergic to sesame"
FORGET = user("Forget that I'm allergic to sesame.")


def submit(memory, *messages, thread_id="t", flush=True):
    """Submit messages, extract them unless `flush` is false, and return how many were new."""
    queued = memory.remember_conversation(list(messages), thread_id=thread_id)["queued"]
    if flush:
        assert memory.flush()["ok"]
    return queued


@pytest.mark.both_stores
@pytest.mark.parametrize(("ids", "extracted"), [(("1", "2", "m2"), True), (("m1", "a1", "m2"), False)])
def test_an_edit_replaces_the_facts_from_the_old_wording(opened, ids, extracted):
    memory = opened(keep_conversations_days=1, background_extraction=False)
    before = [user("I keep bees.", id=ids[0]), assistant("Nice.", id=ids[1])]
    for nut in ("peanuts", "walnuts", "peanuts", "cashews"):
        edited = user(f"I like jazz. I am allergic to {nut}.", id=ids[2])
        assert submit(memory, *before, edited, flush=False)
        submit(memory, assistant(f"No {nut}, then."), flush=extracted)
    memory.flush()
    assert contents(memory) == ["I am allergic to cashews", "I keep bees", "I like jazz"]
    assert memory.search("peanuts walnuts")["results"] == []


@pytest.mark.both_stores
def test_an_edit_restores_the_fact_that_the_old_wording_replaced(opened):
    memory = opened()
    before = [user("I live in Ghent.", id="m1"), assistant("Nice.", id="a1")]
    submit(memory, *before)
    submit(memory, *before, user("I moved to Lyon.", id="m2"))
    assert contents(memory) == ["I moved to Lyon"]
    submit(memory, *before, user("My sister moved to Lyon, should I visit?", id="m2"))
    assert "I live in Ghent" in contents(memory)
    assert "I moved to Lyon" not in contents(memory)


@pytest.mark.parametrize("reply", [[], [OK], [assistant("OK.", id="2")]])
@pytest.mark.parametrize("sends_whole_transcript", [True, False])
def test_a_reused_id_loses_neither_the_old_words_nor_the_new(opened, reply, sends_whole_transcript):
    memory = opened()
    transcript = []
    for text in ("I keep bees.", "I like jazz.", "I live in Oslo."):
        if not sends_whole_transcript:
            transcript = []
        transcript = [*transcript, user(text, id="1"), *reply]
        assert submit(memory, *transcript)
    assert contents(memory) == ["I keep bees", "I like jazz", "I live in Oslo"]
    assert submit(memory, *transcript) == 0


@pytest.mark.parametrize(
    ("options", "remaining"), [({}, ["walnuts"]), ({"checkpointer": None}, ["peanuts", "walnuts"])]
)
def test_an_agent_retracts_only_when_its_saved_thread_was_edited(build, opened, options, remaining):
    memory = opened()
    agent = build(MemoryMiddleware(memory), **options)
    for nut in ("peanuts", "walnuts"):
        agent.invoke({"messages": [HumanMessage(f"I am allergic to {nut}.", id="m1")]}, config())
        memory.flush()
    allergens = []
    for row in memory.status()["counts"]:
        allergens += [fact.split()[-1] for fact in contents(memory, user_id=row["user_id"])]
    assert allergens == remaining


@pytest.mark.both_stores
@pytest.mark.parametrize(
    ("calls", "withdrawal"),
    [
        ("one", "No wait, don't forget that, keep it."),
        ("one", "Actually no, don't."),
        ("queued", "Wait, no."),
        ("extracted", "Actually, keep the sesame allergy."),
    ],
)
def test_a_request_to_forget_that_is_withdrawn_at_once_removes_nothing(opened, withdrawal, calls):
    memory = opened(background_extraction=False)
    submit(memory, user(f"{SESAME}."), thread_id="first")
    request = user(f"I keep bees. {FORGET['content']}")
    if calls == "one":
        submit(memory, request, OK, user(withdrawal))
    else:
        submit(memory, request, OK, flush=calls == "extracted")
        submit(memory, user(withdrawal))
    assert contents(memory) == ["I keep bees", SESAME]
    assert memory.status()["problems"] == []


@pytest.mark.parametrize("said", ["Don't remember that.", "Don't remember that I'm allergic to sesame."])
def test_withdrawing_a_request_for_privacy_restores_the_facts_that_it_removed(opened, said):
    memory = opened()
    submit(memory, user(f"{SESAME}."))
    submit(memory, OK, user(said))
    assert contents(memory) == []
    submit(memory, assistant("Removed."), user("No wait, keep it."))
    assert contents(memory) == [SESAME]


@pytest.mark.parametrize(
    "said",
    [
        [FORGET, OK, user("No wait, don't forget that, keep it.")],
        [user("Forget that I'm allergic to sesame. Hmm. Scratch that.")],
        [user("Forget that I'm allergic to sesame - no, keep it!")],
    ],
)
def test_neither_a_model_nor_a_host_can_act_on_a_withdrawn_request(memory, model, said):
    fact_id = memory.remember(SESAME)["id"]
    model.reply = {"remove": [remove(fact_id, "Forget that I'm allergic to sesame")]}
    submit(memory, user("I keep bees."), *said)
    memory.propose(said, model.reply)
    assert contents(memory) == [SESAME]


@pytest.mark.parametrize(
    "after",
    [
        [user("Don't forget that I keep bees.")],
        [user("Keep it short.")],
        [user("No.")],
        [user("Actually, keep my address.")],
        [user("What is the time?"), OK, user("Never mind.")],
    ],
)
def test_other_words_do_not_withdraw_a_request_to_forget(opened, after):
    memory = opened()
    submit(memory, user(f"{SESAME}."), thread_id="first")
    submit(memory, FORGET, OK, *after)
    assert SESAME not in contents(memory)


@pytest.mark.parametrize("calls", ["same message", "one", "queued", "extracted"])
def test_a_withdrawal_that_names_one_request_leaves_the_other(opened, calls):
    memory = opened(background_extraction=False)
    submit(memory, user(f"{SESAME}. I live in Oslo."), thread_id="first")
    requests = f"Forget that I live in Oslo. {FORGET['content']}"
    withdrawal = "Actually, keep the sesame allergy."
    if calls == "same message":
        submit(memory, user(f"{requests} {withdrawal}"))
    elif calls == "one":
        submit(memory, user(requests), OK, user(withdrawal))
    else:
        submit(memory, user(requests), OK, flush=calls == "extracted")
        submit(memory, user(withdrawal))
    assert contents(memory) == [SESAME]


@pytest.mark.parametrize("opening", [[assistant("Hello.", id="greeting")], [user("Hi", id="0"), OK]])
def test_a_numbered_message_after_the_same_opening_is_not_an_edit(opened, opening):
    memory = opened()
    for text in ("I keep bees.", "I like jazz."):
        submit(memory, *opening, user(text, id="1"))
    assert contents(memory) == ["I keep bees", "I like jazz"]


def test_a_numbered_message_is_edited_if_a_later_one_is_unchanged(opened):
    memory = opened()
    for text in ("I keep bees.", "I like jazz."):
        submit(memory, user(text, id="1"), OK, user("I live in Oslo.", id="3"))
    assert contents(memory) == ["I like jazz", "I live in Oslo"]


def test_an_agent_whose_client_numbers_every_message_1_keeps_every_fact(build, opened):
    memory = opened()
    agent = build(MemoryMiddleware(memory))
    for text in ("I keep bees.", "I like jazz.", "I live in Oslo."):
        agent.invoke({"messages": [HumanMessage(text, id="1")]}, config())
        memory.flush()
    assert contents(memory, user_id="ada") == ["I keep bees", "I like jazz", "I live in Oslo"]


@pytest.mark.both_stores
@pytest.mark.parametrize("erase", [False, True])
def test_the_same_number_with_the_same_text_is_the_same_message(opened, erase):
    memory = opened()
    said = user("I live in Oslo.", id="1")
    submit(memory, said)
    if erase:
        memory.forget()
    else:
        memory.delete_fact(memory.get()["facts"][0]["id"])
    submit(memory, said, OK, thread_id="fork")
    assert contents(memory) == []
    submit(memory, user("I live in Oslo now.", id="2"), thread_id="next week")
    submit(memory, user("I keep bees.", id="1"), thread_id="next month")
    assert len(contents(memory)) == 2


def dated(message, day):
    return {**message, "timestamp": f"2026-01-0{day}T10:00:00Z"}


GHENT = user("I live in Ghent.")
OFFER = assistant("Shall I always use metric units?")
YES = user("Yes, always.")
LYON = user("I moved to Lyon.")


@pytest.mark.parametrize(
    "rows",
    [
        [dated(LYON, 5), dated(OK, 4), dated(YES, 3), dated(OFFER, 2), dated(GHENT, 1)],
        [dated(LYON, 5), OK, dated(YES, 3), OFFER, dated(GHENT, 1)],
        [dated(LYON, 3), dated(OK, 3), dated(YES, 2), dated(OK, 2), dated(GHENT, 1), dated(OFFER, 1)],
        [dated(OK, 3), dated(LYON, 3), dated(OK, 2), dated(YES, 2), dated(OFFER, 1), dated(GHENT, 1)],
    ],
)
def test_messages_listed_newest_first_are_read_oldest_first(opened, rows):
    memory = opened()
    submit(memory, *rows)
    assert contents(memory) == ["Always use metric units", "I moved to Lyon"]
