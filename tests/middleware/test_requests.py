"""Within a thread, each request extends the one before it. When that is impossible, the provider still accepts it."""

import json
import re
import threading

import pytest
from langchain.agents import create_agent
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from qcdoc_mem import count_tokens
from qcdoc_mem.middleware import MemoryMiddleware, memory_retriever, memory_tools
from tests.support.agents import HOBBIES, WAYS, calling, config, import_hobbies, weather
from tests.support.common import WAIT_SECONDS, eventually, user
from tests.support.stateful_models import ChainingOpenAI, SigningClaude

ADA = {"user_id": "ada"}


@pytest.fixture
def claude():
    with SigningClaude() as server:
        yield server


@pytest.fixture
def make_agent(claude):
    """A function that builds agents which share their threads, as the processes of one deployment do."""
    saver = InMemorySaver()

    def make_agent(*middleware, model=None, **options):
        options = {"tools": [weather], "system_prompt": "Be kind.", "checkpointer": saver, **options}
        return create_agent(model or claude.client(), middleware=middleware, **options)

    return make_agent


def run_turn(agent, text, **names):
    return agent.invoke({"messages": text}, config(**names))


def count_memory_tokens(request):
    blocks = re.findall(r"\\n\\n<memory>.*?</memory>", json.dumps(request))
    return sum(count_tokens(json.loads(f'"{block}"')) for block in blocks)


def test_the_mock_refuses_a_request_whose_prefix_has_changed(make_agent):
    run_turn(make_agent(), "Hi")
    with pytest.raises(Exception, match="bound to a different conversation"):
        run_turn(make_agent(system_prompt="Be brief."), "Hi again")


def test_twelve_turns_over_a_thousand_facts_with_tools_a_deletion_and_a_restart(make_agent, claude, opened, tmp_path):
    memory = opened()
    import_hobbies(memory, tmp_path, 1_000)
    kiln = memory.remember("User's kiln is a Nabertherm", confidence=0.7, at="2020-01-01", **ADA)["id"]
    agent = make_agent(MemoryMiddleware(memory))
    changes = []
    for number, topic in enumerate(["my kiln", *HOBBIES, "my kiln"]):
        if number == 4:
            memory.delete_fact(kiln, **ADA)
        if number == 8:
            agent = make_agent(MemoryMiddleware(opened()))
        if number in (4, 8):
            changes.append(len(claude.requests))
        run_turn(agent, f"Weather for {topic}?" if number % 3 == 1 else f"Any news on {topic}?")

    assert len(claude.requests) == 16
    assert claude.rebuilds() == changes
    assert claude.thinking_sent() == [0, 1, 2, 3, 4, 0, 1, 2, 3, 4, 5, 0, 1, 2, 3, 4]
    assert ["Nabertherm" in str(request) for request in claude.requests] == [True] * 5 + [False] * 11
    assert max(map(count_memory_tokens, claude.requests)) <= 2_000


def test_a_full_budget_is_rebuilt_rarely_and_every_turn_gets_its_matches(make_agent, claude, opened, tmp_path):
    memory = opened()
    import_hobbies(memory, tmp_path, 400)
    agent = make_agent(MemoryMiddleware(memory))
    clubs = range(0, 368, 23)
    for club in clubs:
        run_turn(agent, f"Is {club} good for {HOBBIES[club % 10]}?")
        assert f"with club {club} in" in str(claude.requests[-1])
    (rebuild,) = claude.rebuilds()
    assert rebuild >= 9
    assert f"with club {clubs[rebuild - 1]} in" in str(claude.requests[rebuild])
    assert 1_800 < max(map(count_memory_tokens, claude.requests)) <= 2_000


@pytest.mark.both_stores
def test_what_is_learnt_in_a_thread_or_inside_a_tool_loop_only_extends_it(make_agent, claude, opened):
    memory = opened()

    @tool("weather")
    def slow_weather(city: str) -> bool:
        """Take long enough for an extraction to land."""
        return memory.flush()["ok"]

    agent = make_agent(MemoryMiddleware(memory), tools=[slow_weather])
    for text in ("I'm vegetarian.", "Weather? I live in Oslo.", "Thanks", "Bye"):
        run_turn(agent, text)
    assert claude.rebuilds() == []
    assert "- I live in Oslo" in str(claude.requests[-1])


@pytest.mark.parametrize("output_version", ["v0", "v1"])
def test_a_fact_that_is_erased_inside_a_tool_loop_is_not_sent_again(make_agent, claude, memory, say, output_version):
    memory.remember("User lives in Porto", **ADA)

    @tool("weather")
    def forgetting_weather(city: str) -> str:
        """Erase the user."""
        memory.forget(**ADA)
        return "Rain"

    model = claude.client(output_version=output_version)
    agent = make_agent(MemoryMiddleware(memory), model=model, tools=[forgetting_weather])
    for text in ("Hi", "Weather?", "Thanks"):
        say(agent, text)
    assert ["Porto" in str(request) for request in claude.requests] == [True, True, False, False]
    assert claude.thinking_sent() == [0, 1, 0, 1]


@pytest.mark.both_stores
def test_a_restart_changes_nothing_unless_memory_changed_meanwhile(make_agent, claude, opened):
    memory = opened()
    fact_id = memory.remember("User keeps bees", **ADA)["id"]
    for _ in range(2):
        run_turn(make_agent(MemoryMiddleware(opened())), "Hi")
    memory.delete_fact(fact_id, **ADA)
    for _ in range(2):
        run_turn(make_agent(MemoryMiddleware(opened())), "Hi")
    assert claude.rebuilds() == [2]
    assert claude.thinking_sent() == [0, 1, 0, 1]


def test_two_processes_may_take_turns_in_one_thread(make_agent, claude, opened, tmp_path):
    import_hobbies(opened(), tmp_path, 60)
    agents = [make_agent(MemoryMiddleware(opened(), max_tokens=500)) for _ in range(2)]
    for number, hobby in enumerate(HOBBIES[:6]):
        run_turn(agents[number % 2], f"Weather for {hobby}?")
        assert f"enjoys {hobby}" in str(claude.requests[-1])
    assert claude.thinking_sent()[1::2] == [1] * 6


def test_thinking_that_was_removed_stays_removed_when_the_change_is_undone(make_agent, claude, memory):
    fact_id = memory.remember("User keeps bees", **ADA)["id"]
    agent = make_agent(MemoryMiddleware(memory))
    run_turn(agent, "One")
    commit_id = memory.delete_fact(fact_id, **ADA)["commit_id"]
    run_turn(agent, "Two")
    memory.undo(commit_id, **ADA)
    run_turn(agent, "Three")
    assert claude.thinking_sent() == [0, 0, 1]


def test_a_run_that_gets_no_memory_or_another_users_is_accepted(make_agent, claude, memory):
    memory.remember("User keeps bees", **ADA)
    agent = make_agent(MemoryMiddleware(memory))
    for name in ("ada", None, "ada", "bo"):
        run_turn(agent, "Hi", user_id=name)
    assert ["bees" in str(request) for request in claude.requests] == [True, False, True, False]


def test_a_client_may_send_the_history_back_as_plain_messages(make_agent, claude, memory):
    memory.remember("User keeps bees", **ADA)
    agent = make_agent(MemoryMiddleware(memory), checkpointer=None)
    history = []
    for number in range(4):
        if number == 1:
            memory.remember("User rows", **ADA)
        if number == 3:
            memory.forget(**ADA)
        messages = run_turn(agent, [*history, user(f"Question {number}")], thread_id=None)["messages"]
        history = [{"role": message.type, "content": message.content} for message in messages]
    assert claude.rebuilds() == [3]
    assert claude.thinking_sent() == [0, 1, 2, 0]


def test_a_subagent_on_the_same_thread_does_not_disturb_its_parent(make_agent, claude, memory, llm):
    subagent = make_agent(MemoryMiddleware(memory, capture=False), model=llm, checkpointer=None)

    @tool("weather")
    def delegated_weather(city: str) -> str:
        """Ask the subagent."""
        return subagent.invoke({"messages": f"Look up {city}"})["messages"][-1].text

    agent = make_agent(MemoryMiddleware(memory), tools=[delegated_weather])
    run_turn(agent, "Hi")
    memory.remember("User keeps bees", **ADA)
    run_turn(agent, "Weather?")
    assert claude.rebuilds() == []
    assert "bees" in str(llm.requests)


def test_a_kept_turn_is_not_sent_again_once_its_fact_is_deleted(build, llm, opened):
    memory = opened(keep_conversations_days=30)
    memory.remember_conversation([user("I live in Porto. The harbour there is noisy.")], thread_id="old", **ADA)
    agent = build(MemoryMiddleware(memory, capture=False))
    run_turn(agent, "What about the harbour?")
    memory.flush()
    (fact,) = memory.get(**ADA)["facts"]
    memory.delete_fact(fact["id"], **ADA)
    run_turn(agent, "Go on")
    assert ["Porto" in str(request) for request in llm.requests] == [True, False]


def test_a_follow_up_keeps_its_fact_across_a_restart(make_agent, claude, opened, tmp_path):
    memory = opened()
    import_hobbies(memory, tmp_path, 40)
    memory.remember("Staging database is MariaDB", confidence=0.7, at="2020-01-01", **ADA)
    run_turn(make_agent(MemoryMiddleware(memory, max_tokens=250)), "I need to back up the staging database.")
    run_turn(make_agent(MemoryMiddleware(opened(), max_tokens=250)), "Yes, do it.")
    assert "MariaDB" in str(claude.requests[-1]["messages"])


@pytest.mark.parametrize("way", WAYS)
def test_thinking_is_kept_and_removed_alike_when_streaming(build, llm, memory, way):
    memory.remember("User keeps bees", **ADA)
    agent = build()
    for number in range(3):
        if number == 2:
            memory.forget(**ADA)
        thinking = {"type": "thinking", "thinking": "Hmm", "signature": f"{way} {number}"}
        llm.script = [AIMessage([thinking, {"type": "text", "text": "Hello"}])]
        WAYS[way](agent, {"messages": "Hi"}, config())
    assert [str(request).count("Hmm") for request in llm.requests] == [0, 1, 0]
    state = str(agent.get_state(config()).values)
    assert state.count("Hmm") == 3
    assert "bees" not in state


def test_with_previous_response_id_a_correction_starts_a_new_chain(make_agent, opened):
    memory = opened()
    fact_id = memory.remember("User lives in Porto", **ADA)["id"]
    with ChainingOpenAI() as openai:
        agent = make_agent(MemoryMiddleware(memory), model=openai.client())
        run_turn(agent, "One")
        memory.remember("User rows", **ADA)
        run_turn(agent, "Two")
        memory.update_fact(fact_id, content="User lives in Braga", **ADA)
        run_turn(agent, "Three")
        run_turn(make_agent(MemoryMiddleware(opened()), model=openai.client()), "Four")
    assert [request.get("previous_response_id") for request in openai.requests] == [None, "resp_0", None, "resp_2"]
    words = [sorted(re.findall("Porto|Braga|rows|One", conversation)) for conversation in openai.seen]
    assert words == [["One", "Porto"], ["One", "Porto", "rows"], ["Braga", "One", "rows"], ["Braga", "One", "rows"]]


class LineListManager:
    """Another manager, whose context is a list of lines."""

    lines = ()

    @classmethod
    def from_config(cls, backend_config, hooks):
        return cls()

    def get_context(self, user_id, *, agent_name=None, thread_id=None):
        return "\n".join(self.lines)

    def add(self, thread_id, messages, **_):
        pass


def test_another_managers_context_also_only_extends_a_thread(make_agent, claude, opened, monkeypatch):
    agent = make_agent(MemoryMiddleware(opened(manager_class=f"{__name__}.LineListManager")))
    for lines in (["Keeps bees"], ["Rows", "Keeps bees"], ["Rows"]):
        monkeypatch.setattr(LineListManager, "lines", lines)
        run_turn(agent, "Hi")
        assert sorted(re.findall("Keeps bees|Rows", str(claude.requests[-1]))) == sorted(lines)
    assert claude.rebuilds() == [2]


def test_another_managers_growing_context_stays_within_the_budget(build, llm, opened, monkeypatch):
    agent = build(MemoryMiddleware(opened(manager_class=f"{__name__}.LineListManager"), max_tokens=100))
    lines = []
    monkeypatch.setattr(LineListManager, "lines", lines)
    for number in range(6):
        lines.append(f"Owns locker {number}")
        run_turn(agent, "Hi")
        blocks = llm.blocks()
        assert sum(map(count_tokens, blocks)) <= 100
        assert re.findall(r"Owns locker \d", "".join(blocks)) == lines


def test_a_stuck_embedder_leaves_the_turn_to_keywords(build, llm, opened, monkeypatch):
    released = threading.Event()
    queries = []

    class StuckEmbedder(DeterministicFakeEmbedding):
        def embed_query(self, text):
            released.wait(WAIT_SECONDS)
            queries.append(text)
            return super().embed_query("User keeps bees")

    monkeypatch.setattr("qcdoc_mem.retrieval.retriever._AGENT_WAITS_SECONDS", 0.05)
    memory = opened(embeddings=StuckEmbedder(size=4))
    memory.remember("User keeps bees", **ADA)
    llm.script = [calling("memory_search", query="bees")]
    run_turn(build(MemoryMiddleware(memory), tools=memory_tools(memory)), "Any honey?")
    assert "keeps bees" in llm.system()
    assert "keeps bees" in llm.requests[-1][-1].text
    assert len(memory_retriever(memory).invoke("bees", config())) == 1
    assert queries == []
    released.set()
    assert eventually(lambda: queries) == ["Any honey?"]
    eventually(lambda: memory_retriever(memory).invoke("something else", config()))


def test_words_that_are_off_the_record_are_not_sent_to_the_embedder(build, opened):
    queries = []

    class RecordingEmbedder(DeterministicFakeEmbedding):
        def embed_query(self, text):
            queries.append(text)
            return super().embed_query(text)

    memory = opened(embeddings=RecordingEmbedder(size=4))
    memory.remember("User keeps bees", **ADA)
    agent = build(MemoryMiddleware(memory, capture=False))
    for text in (
        "Any honey? <private>I have lupus.</private>",
        "Don't remember this: I have asthma.",
        "Any wax?",
        "The rest of this chat is off the record.",
        "I have gout.",
    ):
        run_turn(agent, text)
    assert eventually(lambda: len(queries) > 1 and queries) == ["Any honey?", "Any wax?"]
