"""How much of the assistant's replies the model reads, and which replies can never become answers."""

import pytest

from tests.support.common import add, assistant, reasons, user

TIP = "Book a table at Roscioli, which opens at 7."
ANSWER = {"add": [add("Recommended Roscioli, which opens at 7", TIP, category="answer")]}
FILLER = "There is a lot to say about this. "


def long_reply(middle=TIP):
    return assistant(f"{FILLER * 55}{middle} {FILLER * 55}")


def answers(memory):
    return [answer["content"] for answer in memory.get()["answers"]]


def prompts(model):
    return [model.prompt(number) for number in range(len(model.requests))]


@pytest.mark.parametrize("remember_answers", [True, False])
def test_the_middle_of_a_long_reply_is_read_only_for_answers(opened, model, learn, remember_answers):
    memory = opened(model=model.settings, remember_answers=remember_answers)
    learn([user("Where should we eat in Rome?"), long_reply()], into=memory, **ANSWER)
    assert (TIP in model.prompt()) == remember_answers
    assert bool(answers(memory)) == remember_answers


def test_a_worker_with_a_model_reads_the_long_replies_that_another_process_queued(opened, model):
    opened(background_extraction=False).remember_conversation([user("Where should we eat?"), long_reply()])
    assert opened(model=model.settings).flush()["ok"]
    assert TIP in model.prompt()


def test_ten_long_replies_take_two_calls_and_each_is_read_once_beside_its_question(memory, model):
    messages = []
    for number in range(10):
        messages += [user(f"Question {number}?"), long_reply(f"Tip {number}.")]
    memory.remember_conversation(messages)
    assert memory.flush()["ok"]
    assert len(model.requests) == 2
    for number in range(10):
        (prompt,) = [prompt for prompt in prompts(model) if f"Tip {number}." in prompt]
        assert f"Question {number}?" in prompt


def test_a_reply_that_is_repeated_as_a_question_gives_no_second_answer(memory, model):
    messages = [user("Where should we eat?"), assistant(f"{TIP} Do you eat fish?")]
    memory.remember_conversation(messages, thread_id="t")
    memory.flush()
    model.reply = ANSWER
    memory.remember_conversation([*messages, user("Yes")], thread_id="t")
    (receipt,) = memory.flush()["receipts"]
    assert TIP in model.prompt()
    assert reasons(receipt) == ["quote_not_found"]


def test_a_small_model_reads_a_long_reply_in_parts(memory, model):
    def refuse_long_prompts(request):
        if request["messages"][-1]["content"].count(FILLER) > 60:
            return 400, "maximum context length exceeded"
        return ANSWER

    model.reply = refuse_long_prompts
    memory.remember_conversation([user("Where should we eat?"), long_reply()])
    assert memory.flush()["ok"]
    assert answers(memory) == ["Recommended Roscioli, which opens at 7"]


@pytest.mark.parametrize(
    ("said", "calls"),
    [
        ([assistant("Would you like me to suggest a place?"), user("yes please"), assistant("Try Roscioli.")], 1),
        ([long_reply("")], 1),
        ([user("thanks"), assistant("You're welcome, Ana! Let me know if I can help with anything else.")], 0),
        ([user("thanks"), assistant("Any time, and have a great Friday! Happy New Year!")], 0),
        ([user("thanks"), assistant("Have a look at Roscioli. Have a great Friday!")], 1),
    ],
)
def test_a_reply_costs_a_call_only_if_it_has_specifics(learn, model, said, calls):
    learn(said)
    assert len(model.requests) == calls


@pytest.mark.parametrize(
    "submissions",
    [
        [[user("Off the record: where can I take my lover?"), assistant(TIP)]],
        [[user("<private>I have a date.</private> Where should we eat?"), assistant(TIP)]],
        [[user("Forget that I like that restaurant."), assistant(f"I have forgotten this: {TIP}")]],
        [[user("Where can I take my lover?"), assistant(TIP), user("Don't remember that.")]],
        [[user("Where can I take my lover?")], None, [assistant(TIP)], [user("Don't remember that.")]],
        [[user("Where should we eat?"), {"role": "tool", "content": TIP}, assistant("I found 1 place.")]],
        [[user("What do you know?"), assistant(f"I have 1 note. <memory>\n- {TIP}\n</memory>")]],
        [[user("What do you know?"), assistant(f"I have 1 note. <memory>\n- {TIP}")]],
    ],
)
def test_private_replies_tool_output_and_echoed_memory_never_become_answers(memory, model, submissions):
    model.reply = ANSWER
    for messages in submissions:
        if messages is None:
            memory.flush()
        else:
            memory.remember_conversation(messages, thread_id="t")
    assert memory.flush()["ok"]
    assert answers(memory) == []
