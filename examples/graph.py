"""A hand-built LangGraph graph with the ready-made recall and capture nodes. It needs no key."""

import tempfile

from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

from qcdoc_mem import open_memory
from qcdoc_mem.middleware import MemoryState, capture_node, recall_node


def answer(state: MemoryState) -> dict[str, list[AIMessage]]:
    """Stand in for a model, and say how many facts were recalled."""
    # With a model: model.invoke([SystemMessage(f"Be kind.\n\n{state['memory']}"), *state["messages"]])
    facts = [line for line in state["memory"].splitlines() if line.startswith("- ")]
    return {"messages": [AIMessage(f"Things I know about you: {len(facts)}.")]}


with tempfile.TemporaryDirectory() as folder, open_memory(storage_path=folder) as memory:
    capture = capture_node(memory)
    builder = StateGraph(MemoryState).add_edge(START, "capture_input")
    builder.add_sequence([("capture_input", capture), recall_node(memory), answer, ("capture_reply", capture)])
    graph = builder.compile(checkpointer=InMemorySaver())

    for thread_id, message in [("monday", "I keep bees."), ("friday", "Hello again")]:
        state = graph.invoke({"messages": message}, {"configurable": {"thread_id": thread_id, "user_id": "alice"}})
        print(f"[{thread_id}] You: {message}\n[{thread_id}] Graph: {state['messages'][-1].text}\n{state['memory']}")
        memory.flush()
