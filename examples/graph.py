"""A hand-built LangGraph graph with the ready-made recall and capture nodes. It needs no key."""

import tempfile

from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

from qcdoc_mem import open_memory
from qcdoc_mem.middleware import MemoryState, capture_node, recall_node


def answer(state: MemoryState) -> dict[str, list[AIMessage]]:
    # With a model: model.invoke([SystemMessage(f"Be kind.\n\n{state['memory']}"), *state["messages"]])
    known = sum(line.startswith("- ") for line in state["memory"].splitlines())
    return {"messages": [AIMessage(f"Things I know about you: {known}.")]}


with tempfile.TemporaryDirectory() as folder, open_memory(storage_path=folder) as memory:
    capture = capture_node(memory)
    builder = StateGraph(MemoryState).add_edge(START, "capture_input")
    builder.add_sequence([("capture_input", capture), recall_node(memory), answer, ("capture_reply", capture)])
    graph = builder.compile(checkpointer=InMemorySaver())

    for thread_id, said in [("monday", "I keep bees."), ("friday", "Hello again")]:
        state = graph.invoke({"messages": said}, {"configurable": {"thread_id": thread_id, "user_id": "alice"}})
        print(f"[{thread_id}] You: {said}\n[{thread_id}] Graph: {state['messages'][-1].text}\n{state['memory']}")
        memory.flush()
