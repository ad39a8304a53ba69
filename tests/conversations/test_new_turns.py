"""Which turns of a submission count as new."""

from itertools import cycle

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from tests.support.common import assistant, user


def exchanges(count, start=0):
    """Return `count` numbered questions, each followed by its answer."""
    messages = []
    for number in range(start, start + count):
        messages += [user(f"Question number {number}?"), assistant(f"Answer number {number}.")]
    return messages


def submit(memory, messages, **options):
    """Submit messages, and return how many of them were new."""
    return memory.remember_conversation(messages, **options)["queued"]


@pytest.mark.parametrize("thread_id", ["t", None])
def test_a_growing_transcript_is_extracted_once_also_after_a_restart(opened, model, thread_id):
    memory = opened(model=model.settings)
    for count in range(1, 21):
        assert submit(memory, exchanges(count), thread_id=thread_id) == 2
        memory.flush()
    assert sum(model.prompt(n).count("Question number") for n in range(20)) == 20
    memory.close()
    memory = opened(model=model.settings)
    assert submit(memory, exchanges(20), thread_id=thread_id) == 0
    assert memory.flush()["receipts"] == []
    assert len(model.requests) == 20
    assert submit(memory, exchanges(20), thread_id=thread_id, again=True) == 40


def test_new_turns_alone_and_the_whole_transcript_can_be_mixed(memory):
    assert [submit(memory, exchanges(1, n), thread_id="t") for n in range(3)] == [2, 2, 2]
    assert submit(memory, exchanges(4), thread_id="t") == 2


@pytest.mark.parametrize("own_summary", [[], [user("Summary of the talk so far")]])
def test_a_thread_whose_start_was_summarised_away_is_recognised(memory, own_summary):
    submit(memory, exchanges(6), thread_id="t")
    assert submit(memory, own_summary + exchanges(3, 4), thread_id="t") == 2 + len(own_summary)


def test_an_edited_turn_and_what_follows_it_are_new(memory):
    submit(memory, exchanges(3), thread_id="t")
    assert submit(memory, [*exchanges(2), user("Another question?")], thread_id="t") == 1


def test_conversations_without_a_thread_may_interleave(memory):
    sizes = []
    for count in (1, 2):
        for start in (0, 100):
            sizes.append(submit(memory, exchanges(count, start)))
    assert sizes == [2, 2, 2, 2]


@pytest.mark.parametrize("reply", [[], [assistant("Noted.")]])
def test_words_said_again_later_are_new(memory, reply):
    towns = ["Paris", "Rome", "Paris"]
    for town in towns:
        assert submit(memory, [user(f"I live in {town}"), *reply], thread_id="t")


def test_a_message_is_known_by_the_callers_id(memory):
    assert submit(memory, [user("yes", id=1), user("b", id=2)], thread_id="t") == 2
    assert submit(memory, [user("b", id=2), user("yes", id=1), user("yes", id=3)], thread_id="t") == 1
    assert [submit(memory, [user(text, id=1)]) for text in ("one talk", "another talk")] == [1, 1]


def test_threads_users_and_agents_each_count_a_message_as_new(memory):
    options = [{}, {"thread_id": "t"}, {"user_id": "bo"}, {"agent_name": "chef"}]
    assert [submit(memory, [user("I keep bees")], **option) for option in options] == [1, 1, 1, 1]


def test_a_new_answer_comes_with_the_question_that_was_seen_before(memory, model):
    said = [user("Convert this recipe"), assistant("Shall I always use metric units?")]
    for messages in (said, [*said, user("Yes, always")]):
        memory.remember_conversation(messages, thread_id="t")
        memory.flush()
    assert "metric units?" in model.prompt()
    assert "recipe" not in model.prompt()


def test_langchain_messages_that_are_built_again_are_not_new_even_after_an_erasure(opened):
    memory = opened()

    def send(*texts):
        classes = cycle([HumanMessage, AIMessage])
        messages = [message_class(text) for message_class, text in zip(classes, texts, strict=False)]
        return memory.remember_conversation(messages, thread_id="t")["queued"]

    opening = "I keep bees", "Nice."
    assert [send(*opening), send(*opening), send(*opening, "I row", "Good.")] == [2, 0, 2]
    memory.forget()
    assert send(*opening, "I row", "Good.") == 0
    assert memory.flush()["receipts"] == []
