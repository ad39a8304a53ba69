"""A scripted chat model for agents, and the four ways of running one."""

import asyncio
import json
import re
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.tools import tool
from pydantic import Field


class AgentModel(BaseChatModel):
    """A chat model that answers with each item of `script` in turn, and then with `Hello`.

    An item is a message, text, or an exception to raise. `requests` records the messages of each call. The methods that
    read a request take its index, and by default read the latest.
    """

    script: list[Any] = Field(default_factory=list)
    requests: list[Any] = Field(default_factory=list)
    tools: list[Any] = Field(default_factory=list)

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **_):
        self.tools = tools
        return self

    def _generate(self, messages, stop=None, run_manager=None, **_):
        self.requests.append(messages)
        reply = self.script.pop(0) if self.script else "Hello"
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, str):
            reply = AIMessage(reply)
        return ChatResult(generations=[ChatGeneration(message=reply)])

    def _stream(self, messages, stop=None, run_manager=None, **_):
        reply = self._generate(messages).generations[0].message
        calls = []
        for call in reply.tool_calls:
            calls.append({"name": call["name"], "args": json.dumps(call["args"]), "id": call["id"]})
        yield ChatGenerationChunk(message=AIMessageChunk(reply.content, tool_call_chunks=calls))

    def system(self, index=-1):
        """Return the system prompt of a request."""
        return "".join(message.text for message in self.requests[index] if message.type == "system")

    def said(self, index=-1):
        """Return the texts of the user's messages in a request."""
        return [message.text for message in self.requests[index] if message.type == "human"]

    def blocks(self, index=-1):
        """Return the `<memory>` blocks in all the messages of a request."""
        return re.findall(r"(?s)<memory>.*?</memory>", "\n".join(message.text for message in self.requests[index]))


def calling(name, **arguments):
    """Build a reply that calls one tool."""
    return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": f"call-{name}"}])


@tool
def weather(city: str) -> str:
    """Look up the weather."""
    return f"I live in {city} and it rains"


def config(user_id="ada", thread_id="t", **more):
    """Build the config of an agent's run. A value of None is left out."""
    configurable = {"user_id": user_id, "thread_id": thread_id, **more}
    return {"configurable": {name: value for name, value in configurable.items() if value is not None}}


HOBBIES = "origami sailing chess pottery archery baking fencing juggling knitting rowing".split()
TOWNS = "Oslo Ghent Porto Turin Leeds Malmo Graz Lyon Cork Split".split()


def import_hobbies(memory, folder, count):
    """Give the user `ada` this many facts. A tenth of them match each hobby, and a tenth each town."""
    rows = []
    for number in range(count):
        text = f"User enjoys {HOBBIES[number % 10]} with club {number} in {TOWNS[number // 10 % 10]}"
        rows.append({"id": str(number), "memory": text, "user_id": "ada"})
    path = folder / "hobbies.json"
    path.write_text(json.dumps({"results": rows}))
    memory.import_memory(path)


def _invoke(agent, *arguments, **options):
    return agent.invoke(*arguments, **options)


def _ainvoke(agent, *arguments, **options):
    return asyncio.run(agent.ainvoke(*arguments, **options))


def _stream(agent, *arguments, **options):
    return list(agent.stream(*arguments, stream_mode=["messages", "updates", "values", "custom"], **options))


def _astream_events(agent, *arguments, **options):
    async def collect():
        return [event async for event in agent.astream_events(*arguments, **options)]

    return asyncio.run(collect())


WAYS = {"invoke": _invoke, "ainvoke": _ainvoke, "stream": _stream, "astream_events": _astream_events}
"""For each method that runs an agent, a function that runs one turn to its end with that method."""
