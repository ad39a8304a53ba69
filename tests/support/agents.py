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
    """Answers with each of `script` in turn (a message, text or an exception), and then with `Hello`."""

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
        return ChatResult(generations=[ChatGeneration(message=AIMessage(reply) if isinstance(reply, str) else reply)])

    def _stream(self, messages, stop=None, run_manager=None, **_):
        reply = self._generate(messages).generations[0].message
        calls = [{"name": c["name"], "args": json.dumps(c["args"]), "id": c["id"]} for c in reply.tool_calls]
        yield ChatGenerationChunk(message=AIMessageChunk(reply.content, tool_call_chunks=calls))

    def system(self, index=-1):
        return "".join(message.text for message in self.requests[index] if message.type == "system")

    def said(self, index=-1):
        return [message.text for message in self.requests[index] if message.type == "human"]

    def blocks(self, index=-1):
        return re.findall(r"(?s)<memory>.*?</memory>", "\n".join(message.text for message in self.requests[index]))


def calling(name, **arguments):
    return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": f"call-{name}"}])


@tool
def weather(city: str) -> str:
    """Look up the weather."""
    return f"I live in {city} and it rains"


def config(user_id="ada", thread_id="t", **more):
    given = {"user_id": user_id, "thread_id": thread_id, **more}
    return {"configurable": {name: value for name, value in given.items() if value is not None}}


HOBBIES = "origami sailing chess pottery archery baking fencing juggling knitting rowing".split()
TOWNS = "Oslo Ghent Porto Turin Leeds Malmo Graz Lyon Cork Split".split()


def import_hobbies(memory, folder, count):
    """Give `ada` many facts. A tenth of them match each hobby, and each town."""
    rows = []
    for number in range(count):
        text = f"User enjoys {HOBBIES[number % 10]} with club {number} in {TOWNS[number // 10 % 10]}"
        rows.append({"id": str(number), "memory": text, "user_id": "ada"})
    path = folder / "hobbies.json"
    path.write_text(json.dumps({"results": rows}))
    memory.import_memory(path)


async def _events(agent, given, config, **options):
    return [event async for event in agent.astream_events(given, config, **options)]


_MODES = ["messages", "updates", "values", "custom"]
WAYS = {
    "invoke": lambda agent, *arguments, **options: agent.invoke(*arguments, **options),
    "ainvoke": lambda agent, *arguments, **options: asyncio.run(agent.ainvoke(*arguments, **options)),
    "stream": lambda agent, *arguments, **options: list(agent.stream(*arguments, stream_mode=_MODES, **options)),
    "astream_events": lambda agent, *arguments, **options: asyncio.run(_events(agent, *arguments, **options)),
}
