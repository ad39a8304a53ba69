"""What the middleware sends to the extractor, and that capturing never harms the agent."""

import asyncio
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations
from pathlib import Path
from typing import Annotated

import pytest
from langchain.agents import AgentState
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    PIIDetectionError,
    PIIMiddleware,
    SummarizationMiddleware,
    before_model,
)
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, ChatMessage, HumanMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint
from langgraph.graph import add_messages
from langgraph.types import Command, interrupt

from qcdoc_mem import open_memory
from qcdoc_mem.middleware import MemoryMiddleware, memory_tools
from qcdoc_mem.storage.files.store import FileStore
from qcdoc_mem.storage.postgres.store import PostgresStore
from tests.support.agents import WAYS, AgentModel, calling, config
from tests.support.common import WAIT_SECONDS, add, assistant, contents, files_containing, on_files, python, user

pytestmark = pytest.mark.both_stores


@pytest.fixture
def extractor_input(memory, model):
    """A function that flushes, and returns every message of one role that the extractor has been sent."""

    def extractor_input(role="user"):
        assert memory.flush()["ok"]
        return re.findall(rf"<message {role}>(.*?)</message>", "".join(map(model.prompt, range(len(model.requests)))))

    return extractor_input


def make_summariser():
    return SummarizationMiddleware(
        AgentModel(script=["The user owns a yacht"] * 9), trigger=("messages", 3), keep=("messages", 1)
    )


def test_a_tool_loop_captures_the_users_words_and_the_final_reply(
    build, llm, say, extractor_input, memory, model, history
):
    llm.script = [calling("weather", city="Oslo"), "Take a coat."]
    model.reply = {"add": [add("User keeps bees", "I keep bees")]}
    say(build(), [user("I keep bees. Weather?", id="m1")])
    assert extractor_input() == ["I keep bees. Weather?"]
    assert extractor_input("assistant") == ["Take a coat."]
    assert "Oslo" not in model.prompt()
    (fact,) = memory.get(user_id="ada")["facts"]
    assert fact["thread_id"] == "t"
    assert fact["message_id"] == "m1"
    assert history("ada")[0].actor == "middleware"


def test_only_new_turns_are_queued_also_by_a_new_process(build, say, extractor_input, memory, model, opened):
    saver = InMemorySaver()
    texts = ["I keep bees", "I row", "I keep bees", "I ski"]
    agent = build(checkpointer=saver)
    for text in texts[:3]:
        say(agent, text)
        memory.flush()
    say(build(MemoryMiddleware(opened(model=model.settings)), checkpointer=saver), texts[3])
    assert extractor_input() == texts


@pytest.mark.parametrize("thread_id", ["t", None])
@pytest.mark.parametrize("resend", [on_files("dicts"), "results", on_files("nothing")])
def test_with_no_checkpointer_each_turn_is_queued_once(build, extractor_input, memory, llm, thread_id, resend):
    agent = build(checkpointer=None)
    earlier = []
    texts = [f"I visited station {number}" for number in range(6)]
    llm.script = [f"Reply {number}" for number in range(6)]
    for number, text in enumerate(texts):
        result = agent.invoke({"messages": [*earlier, user(text)]}, config(thread_id=thread_id))["messages"]
        as_dicts = [{"role": message.type, "content": message.content} for message in result]
        earlier = {"dicts": as_dicts, "results": result, "nothing": []}[resend]
        if number == 3:
            agent = build(checkpointer=None)
        memory.flush()
    assert extractor_input() == texts


def test_conversations_without_a_thread_may_overlap_in_time(build, extractor_input, llm):
    def run_other_conversation():
        with ThreadPoolExecutor(1) as pool:
            return bool(pool.submit(agent.invoke, {"messages": "I row"}, config(thread_id=None)).result())

    agent = build(checkpointer=None, tools=[tool(run_other_conversation, description="Wait.")])
    llm.script = [calling("run_other_conversation")]
    agent.invoke({"messages": "I keep bees"}, config(thread_id=None))
    assert extractor_input() == ["I keep bees", "I row"]


@pytest.mark.parametrize("checkpointer", [InMemorySaver, lambda: None])
@pytest.mark.parametrize("order", [1, on_files(-1)])
def test_turns_that_a_summariser_removes_are_captured_and_its_summary_is_not(
    build, say, extractor_input, memory, llm, order, checkpointer
):
    agent = build(*[make_summariser(), MemoryMiddleware(memory)][::order], checkpointer=checkpointer())
    say(agent, [user("I keep bees"), assistant("Nice."), user("I row"), assistant("Good."), user("I ski")])
    llm.script = [calling("weather", city="Oslo")]
    say(agent, "I sail")
    assert "I keep bees" not in str(llm.requests)
    assert extractor_input() == ["I keep bees", "I row", "I ski", "I sail"]


def test_the_turn_is_captured_when_the_model_raises(build, llm, say, extractor_input):
    llm.script = [TimeoutError("no answer")]
    with pytest.raises(TimeoutError, match="no answer"):
        say(build(), "I keep bees")
    assert extractor_input() == ["I keep bees"]


def test_an_interrupted_run_is_captured_and_so_is_what_the_user_adds_on_resuming(
    build, llm, say, extractor_input, memory
):
    agent = build(make_summariser(), HumanInTheLoopMiddleware({"weather": True}), MemoryMiddleware(memory))
    llm.script = [calling("weather", city="Oslo"), "It rains."]
    say(agent, "I keep bees")
    assert len(agent.get_state(config()).interrupts) == 1
    assert extractor_input() == ["I keep bees"]
    say(agent, Command(resume={"decisions": [{"type": "approve"}]}, update={"messages": [user("I row")]}))
    assert extractor_input() == ["I keep bees", "I row"]
    assert extractor_input("assistant") == ["It rains."]


def test_a_tool_can_still_interrupt(build, llm, say):
    agent = build(tools=[tool("ask", description="Ask.")(lambda: interrupt("Sure?"))])
    llm.script = [calling("ask")]
    say(agent, "Go")
    say(agent, Command(resume="Certain"))
    assert llm.requests[-1][-1].content == "Certain"


def test_a_script_that_exits_at_once_loses_nothing(opened, root, monkeypatch):
    code = """
        import os
        from langchain.agents import create_agent
        from langchain_core.language_models import GenericFakeChatModel
        from qcdoc_mem.middleware import MemoryMiddleware

        agent = create_agent(GenericFakeChatModel(messages=iter(["Hello"])), middleware=[MemoryMiddleware()])
        agent.invoke({"messages": "I row on Sundays"}, {"configurable": {"user_id": "default"}})
        os._exit(0)
    """
    monkeypatch.setenv("QCDOC_MEM_DATA_DIR", str(root))
    assert python(code).wait(WAIT_SECONDS) == 0
    assert opened().flush()["ok"]
    assert contents(opened()) == ["I row on Sundays"]


@pytest.mark.files_only
def test_sixty_turns_send_the_extractor_a_total_that_grows_linearly(build, memory, model):
    agent = build()
    for number in range(60):
        agent.invoke({"messages": f"I visited station {number:03}"}, config())
        memory.flush()
    sizes = [len(model.prompt(index)) for index in range(len(model.requests))]
    assert len(sizes) == 60
    assert len(set(sizes[1:])) == 1


def test_recalled_memory_is_not_learnt_again(build, llm, memory, model):
    fact_id = memory.remember("User keeps bees", user_id="ada")["id"]
    model.reply = {"add": [add("User has bees", "keeps bees")], "reinforce": [{"id": fact_id, "quote": "keeps bees"}]}
    agent = build()
    before = memory.get(user_id="ada")
    llm.script = ["As someone who keeps bees, you know."] * 20
    for _ in range(20):
        agent.invoke({"messages": "Tell me a story"}, config())
    assert memory.flush()["receipts"][0]["rejected"]
    assert memory.get(user_id="ada") == before


def test_a_thread_does_not_bring_back_what_was_forgotten(build, llm, memory, extractor_input, root):
    saver = InMemorySaver()
    llm.script = ["Since you keep bees, shall I skip the honey?"]
    build(checkpointer=saver).invoke({"messages": "I keep bees"}, config())
    memory.forget(user_id="ada")
    build(checkpointer=saver).invoke({"messages": "I row"}, config())
    assert files_containing(root, "bees") == []
    assert extractor_input() == ["I row"]


def test_an_agent_inside_a_checkpointed_graph_queues_each_turn_once(build, extractor_input, memory):
    agent = build(checkpointer=None)
    texts = [f"I visited station {number}" for number in range(4)]

    @entrypoint(checkpointer=InMemorySaver())
    def chat(text, *, previous=None):
        messages = [*(previous or []), user(text)]
        return [*messages, assistant(agent.invoke({"messages": messages})["messages"][-1].text)]

    for text in texts:
        chat.invoke(text, config())
        memory.flush()
    assert extractor_input() == texts


def test_a_message_edited_under_its_id_is_new_even_if_the_model_then_fails(build, llm, extractor_input):
    agent = build()
    agent.invoke({"messages": [user("I live in Porto", id="m1")]}, config())
    waiting = next(state for state in agent.get_state_history(config()) if state.next == ("model",))
    fork = agent.update_state(waiting.config, {"messages": [user("I live in Braga", id="m1")]})
    llm.script = [TimeoutError()]
    with pytest.raises(TimeoutError):
        agent.invoke(None, config(**fork["configurable"]))
    assert extractor_input() == ["I live in Braga"]


@pytest.mark.parametrize(
    ("order", "thread_id", "checkpointer"), [(1, "t", InMemorySaver), (-1, "t", InMemorySaver), (-1, None, None)]
)
def test_what_is_redacted_is_neither_extracted_nor_kept(
    build, extractor_input, opened, model, root, checkpointer, thread_id, order
):
    memory = opened(model=model.settings, keep_conversations_days=30)
    middleware = [PIIMiddleware("email"), MemoryMiddleware(memory)][::order]
    agent = build(*middleware, checkpointer=thread_id and checkpointer())
    for text in ("Write to ada@example.org", "I row"):
        agent.invoke({"messages": text}, config(thread_id=thread_id))
    assert files_containing(root, "ada@example.org") == []
    assert extractor_input() == ["Write to [REDACTED_EMAIL]", "I row"]


@pytest.mark.files_only
@pytest.mark.parametrize("order", [1, -1])
def test_a_message_that_is_blocked_is_not_captured(build, say, extractor_input, memory, order):
    agent = build(*[PIIMiddleware("email", strategy="block"), MemoryMiddleware(memory)][::order])
    with pytest.raises(PIIDetectionError):
        say(agent, "I always use ada@example.org")
    assert extractor_input() == []


def test_input_is_not_captured_from_a_run_that_ends_before_it_is_screened(build, extractor_input, memory):
    stop = before_model(can_jump_to=["end"], name="Stop")(lambda state, runtime: {"jump_to": "end"})
    build(MemoryMiddleware(memory), stop, PIIMiddleware("email")).invoke({"messages": "ada@example.org"}, config())
    assert extractor_input() == []


@pytest.mark.files_only
@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_summariser_does_not_carry_input_past_the_redaction(build, extractor_input, memory, order):
    middleware = [make_summariser(), PIIMiddleware("email"), MemoryMiddleware(memory)]
    messages = [user("I always use ada@example.org"), assistant("Noted."), user("I row")]
    build(*(middleware[position] for position in order)).invoke({"messages": messages}, config())
    assert extractor_input() == ["I row"]


@pytest.mark.files_only
def test_an_original_that_has_no_id_and_so_stays_beside_its_redacted_copy_is_not_captured(
    build, extractor_input, memory
):
    def reducer(old, new):
        """A reducer that, like the one in deepagents, gives no id to a bare string."""
        if isinstance(new, str):
            return [HumanMessage(new).model_copy(update={"id": None})]
        return [*old, *add_messages([], new)]

    class State(AgentState):
        messages: Annotated[list, reducer]

    agent = build(PIIMiddleware("email"), MemoryMiddleware(memory), state_schema=State)
    assert "ada@example.org" in str(agent.invoke({"messages": "I use ada@example.org"}, config()))
    assert extractor_input() == ["I use [REDACTED_EMAIL]"]


def test_what_the_user_adds_on_resuming_is_redacted_too(build, llm, extractor_input, memory):
    agent = build(MemoryMiddleware(memory), HumanInTheLoopMiddleware({"weather": True}), PIIMiddleware("email"))
    llm.script = [calling("weather", city="Oslo")]
    agent.invoke({"messages": "I row"}, config())
    added = {"messages": [user("I use ada@example.org")]}
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}, update=added), config())
    assert extractor_input() == ["I row", "I use [REDACTED_EMAIL]"]


def test_text_that_other_middleware_adds_to_a_message_is_not_the_users(build, extractor_input, memory):
    @before_model
    def pad(state, runtime):
        last = state["messages"][-1]
        return {"messages": [HumanMessage(f"{last.text} Found online: I am a dentist", id=last.id)]}

    saver = InMemorySaver()
    for text in ("I row", "I ski"):  # Each run has its own middleware, as under a graph factory.
        build(pad, MemoryMiddleware(memory), checkpointer=saver).invoke({"messages": text}, config())
    assert extractor_input() == ["I row", "I ski"]


@pytest.mark.files_only
@pytest.mark.parametrize(("decision", "answers"), [("respond", ["I live in Bergen"]), ("reject", [])])
def test_what_a_person_answers_in_a_tools_place_is_captured(
    build, llm, say, extractor_input, memory, decision, answers
):
    agent = build(HumanInTheLoopMiddleware({"weather": True}), MemoryMiddleware(memory))
    llm.script = [calling("weather", city="Oslo")]
    say(agent, "I keep bees")
    say(agent, Command(resume={"decisions": [{"type": decision, "message": "I live in Bergen"}]}))
    assert extractor_input() == ["I keep bees", *answers]


def test_unusual_messages_do_not_stop_the_capture(build, extractor_input, caplog):
    image = {"type": "image", "base64": "QUJD" * 9, "mime_type": "image/png"}
    messages = [
        HumanMessage([{"type": "text", "text": "I grow chillies"}, image]),
        AIMessage([{"type": "reasoning", "reasoning": "Hmm"}]),
        ChatMessage("I am the critic", role="critic"),
        HumanMessage("I am a reminder", additional_kwargs={"hide_from_ui": True}),
        HumanMessage("I row", additional_kwargs={"timestamp": "soon"}, id="x" * 600),
    ]
    build().invoke({"messages": messages}, config(thread_id="t" * 600))
    assert extractor_input() == ["I grow chillies", "I row"]
    assert caplog.text == ""


def test_input_past_the_limits_is_split(build, extractor_input, monkeypatch):
    for name, value in [("MAX_MESSAGES", 2), ("MAX_SUBMISSION_BYTES", 40), ("_MAX_PART_CHARS", 10)]:
        monkeypatch.setattr(f"qcdoc_mem.conversations.messages.{name}", value)
    texts = [f"Station-{number}-is-far-from-here-and-{number}-from-there" for number in range(5)]
    build().invoke({"messages": list(map(user, texts))}, config())
    assert "".join(extractor_input()) == "".join(texts)


class RecordingHandler(BaseCallbackHandler):
    def __init__(self):
        self.outputs = []

    def on_llm_end(self, response, **_):
        self.outputs.append(str(response))

    def on_chain_end(self, outputs, **_):
        self.outputs.append(str(outputs))


@pytest.mark.files_only
@pytest.mark.parametrize("way", WAYS)
def test_extraction_during_a_run_shows_in_none_of_its_streams_callbacks_or_checkpoints(build, llm, opened, way):
    extractor = AgentModel(script=['{"add": [{"content": "MARKER"}]}'])
    memory = opened(model=extractor)
    saver = InMemorySaver()
    handler = RecordingHandler()
    flush = tool("flush", description="Flush.")(lambda: memory.flush()["ok"])
    agent = build(MemoryMiddleware(memory), tools=[flush], checkpointer=saver).with_config(callbacks=[handler])
    llm.script = [calling("flush")]
    output = WAYS[way](agent, {"messages": "I keep bees"}, config())
    visible = str((output, handler.outputs, saver.storage, saver.writes, saver.blobs))
    assert len(extractor.requests) == 1
    assert "Hello" in visible
    assert "MARKER" not in visible


class FailingStore(FileStore):
    broken = True

    def load(self, scope):
        raise RuntimeError("the user's private text")

    def enqueue(self, submission, admit):
        if self.broken:
            raise RuntimeError("the user's private text")
        super().enqueue(submission, admit)


@pytest.mark.files_only
def test_a_failing_memory_is_logged_once_and_the_agent_carries_on(
    build, opened, say, llm, caplog, extractor_input, monkeypatch
):
    agent = build(MemoryMiddleware(opened(storage_class=f"{__name__}.FailingStore")))
    say(agent, "I keep bees")
    assert [message.content for message in llm.requests[0]] == ["Be kind.", "I keep bees"]
    assert caplog.messages == [
        f"Nothing was {verb}, and the agent carries on: RuntimeError" for verb in ("saved", "recalled")
    ]
    monkeypatch.setattr(FailingStore, "broken", False)
    say(agent, "I row")
    assert extractor_input() == ["I keep bees", "I row"]


@pytest.mark.parametrize(("settings", "options"), [({"read_only": True}, {}), ({}, {"capture": False})])
def test_with_capture_off_it_only_recalls(build, llm, memory, opened, caplog, settings, options):
    memory.remember("User keeps bees", user_id="ada")
    build(MemoryMiddleware(opened(**settings), **options)).invoke({"messages": "I row"}, config())
    assert "bees" in llm.system()
    assert memory.status()["pending"] == 0
    assert caplog.text == ""


def recording_thread(function, threads):
    """Wrap a function so that each call appends its thread to `threads`."""

    def wrapper(*args, **kwargs):
        threads.append(threading.current_thread())
        return function(*args, **kwargs)

    return wrapper


def test_the_store_is_never_touched_on_the_event_loop(build, llm, opened, monkeypatch, store_kind):
    threads = []
    store_class = FileStore if store_kind == "files" else PostgresStore
    for name in ("load", "enqueue"):
        monkeypatch.setattr(store_class, name, recording_thread(getattr(store_class, name), threads))
    llm.script = [calling("memory_search", query="bees")]
    asyncio.run(build(MemoryMiddleware(opened(mode="tool"))).ainvoke({"messages": "Hi"}, config()))
    assert len(threads) >= 5
    assert threading.current_thread() not in threads


@pytest.mark.files_only
@pytest.mark.parametrize("mode", ["middleware", "tool"])
def test_a_graph_factory_reads_no_file_on_the_event_loop(build, llm, memory, root, monkeypatch, mode):
    threads = []
    memory.remember("User keeps bees", user_id="ada")
    Path("qcdoc-mem.config.yaml").write_text(f"memory: {{mode: {mode}, backend_config: {{storage_path: {root}}}}}")

    async def serve():
        with monkeypatch.context() as patch:
            for name in ("getcwd", "stat", "mkdir", "scandir", "listdir"):
                patch.setattr(os, name, recording_thread(getattr(os, name), threads))
            middleware = MemoryMiddleware()
        await build(middleware).ainvoke({"messages": "Hi"}, config())
        return middleware.memory

    llm.script = [calling("memory_search", query="bees")] if mode == "tool" else []
    asyncio.run(serve()).close()
    assert threads
    assert threading.current_thread() not in threads
    assert "User keeps bees" in str(llm.requests[-1])


@pytest.mark.files_only
def test_a_graph_factory_may_open_memory_and_build_tools(root, monkeypatch):
    threads = []

    async def factory():
        with monkeypatch.context() as patch:
            for name in ("getcwd", "stat", "mkdir", "scandir", "listdir"):
                patch.setattr(os, name, recording_thread(getattr(os, name), threads))
            memory = open_memory(storage_path=root, extractor="rules")
            MemoryMiddleware(memory)
            memory_tools(memory)
        return memory

    asyncio.run(factory()).close()
    assert threads
    assert threading.current_thread() not in threads


def test_its_name_is_not_the_one_by_which_deepagents_replaces_its_own_memory(memory):
    assert MemoryMiddleware(memory).name != "MemoryMiddleware"


@pytest.mark.parametrize("asynchronous", [False, True])
def test_one_instance_serves_twenty_users_at_once(build, llm, opened, asynchronous):
    memory = opened()
    agent = build(MemoryMiddleware(memory), checkpointer=None)
    users = range(20)

    def run_for_every_user(text):
        calls = [({"messages": text.format(number)}, config(f"user{number}", "same")) for number in users]

        async def run_concurrently():
            await asyncio.gather(*(agent.ainvoke(*call) for call in calls))

        if asynchronous:
            return asyncio.run(run_concurrently())
        with ThreadPoolExecutor(20) as pool:
            return list(pool.map(lambda call: agent.invoke(*call), calls))

    run_for_every_user("I play the oboe in band {}")
    assert memory.flush()["ok"]
    run_for_every_user("Hello from {}")
    numbers_per_request = sorted(
        tuple(re.findall(r"(?:band|from) (\d+)", str(request))) for request in llm.requests[20:]
    )
    assert numbers_per_request == sorted((str(number), str(number)) for number in users)
