"""A LangChain agent that remembers across two threads.

    python examples/agent.py [MODEL]

MODEL is a LangChain model name such as `openai:gpt-5-mini`. Without one it needs no key: a stand-in model answers
with what it was told.
"""

import sys
import tempfile
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import SimpleChatModel
from langchain_core.messages import BaseMessage
from langgraph.checkpoint.memory import InMemorySaver

from qcdoc_mem import open_memory
from qcdoc_mem.middleware import MemoryMiddleware


class StandIn(SimpleChatModel):
    """A chat model that answers with its system prompt, to show what memory added to it."""

    @property
    def _llm_type(self) -> str:
        return "stand-in"

    def _call(self, messages: list[BaseMessage], *_: Any, **__: Any) -> str:
        return f"(no model; its instructions were)\n{messages[0].text}"


with tempfile.TemporaryDirectory() as folder, open_memory(storage_path=folder) as memory:
    agent = create_agent(
        sys.argv[1] if len(sys.argv) > 1 else StandIn(),
        system_prompt="You help with meals.",
        middleware=[MemoryMiddleware(memory)],
        checkpointer=InMemorySaver(),
    )
    for thread_id, message in [
        ("monday", "I'm vegetarian and I'm allergic to walnuts."),
        ("friday", "What's for dinner?"),
    ]:
        state = agent.invoke({"messages": message}, {"configurable": {"thread_id": thread_id, "user_id": "alice"}})
        print(f"[{thread_id}] You: {message}\n[{thread_id}] Agent: {state['messages'][-1].text}\n")
        memory.flush()  # Stands in for the days between the two: a quiet thread is extracted after 30 seconds.
