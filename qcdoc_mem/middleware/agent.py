"""The middleware for `create_agent`."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import ToolMessage
from langgraph.runtime import Runtime
from langgraph.types import Command

from qcdoc_mem.middleware.link import Link, read_budget
from qcdoc_mem.middleware.messages import with_memory
from qcdoc_mem.middleware.replies import ReplyStamps
from qcdoc_mem.middleware.runs import UserId
from qcdoc_mem.middleware.tools import tools_for
from qcdoc_mem.retrieval.recall import RecallResult
from qcdoc_mem.service import MemoryService

_ToolResult = ToolMessage | Command[Any]


class MemoryMiddleware(AgentMiddleware[AgentState[Any], Any]):
    """Recalls before each model call and learns from each turn. One instance serves any number of users at once.

    `memory` defaults to the process-wide one. `user_id` is a string or a function of the runtime; without it the user
    is the server's authenticated one, else `user_id` in the context, else in `configurable`, else a configured
    `default_user_id`. A run with no user neither reads nor writes. `max_tokens` bounds all the memory in a request.
    A failure of memory is logged, and the agent carries on.
    """

    def __init__(
        self,
        memory: MemoryService | None = None,
        *,
        user_id: UserId = None,
        agent_name: str | None = None,
        max_tokens: int | None = None,
        recall: bool = True,
        capture: bool = True,
    ) -> None:
        self._max_tokens, self._recalls, self._captures = read_budget(max_tokens), recall, capture
        self._link = Link(memory, user_id, agent_name, "middleware")
        self.tools = tools_for(self._link) if self._link.mode == "tool" else []

    @property
    def memory(self) -> MemoryService:
        """The memory in use, for a `flush` or any other call."""
        return self._link.opened().memory

    @property
    def name(self) -> str:
        """The name differs from the class's, because deepagents would replace its own `MemoryMiddleware` with this one.

        An agent refuses two middleware with one name, which is right when their tools would clash.
        """
        name = f"qcdoc_mem.{type(self).__name__}"
        if self._link.agent_name and not self.tools:
            return f"{name}[{self._link.agent_name}]"
        return name

    def before_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        """Hold the input until the model call, since a summariser may remove part of it on the way."""
        if self._captures:
            self._link.hold(state, runtime, starts_run=True)

    async def abefore_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        await asyncio.to_thread(self.before_agent, state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        """Capture the input, and add memory to the request. The state, and so the checkpoint, never contains it."""
        request, stamps = self._prepared(request)
        return _stamped(handler(request), stamps)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        request, stamps = await asyncio.to_thread(self._prepared, request)
        return _stamped(await handler(request), stamps)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolResult]
    ) -> _ToolResult:
        """Hold what the user added on resuming an interrupted run, which does not pass `before_agent` again."""
        if self._captures:
            self._link.hold(request.state, None, starts_run=False)
        return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_ToolResult]]
    ) -> _ToolResult:
        if self._captures:
            await asyncio.to_thread(self._link.hold, request.state, None, starts_run=False)
        return await handler(request)

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        """Capture the final reply."""
        if self._captures:
            self._link.capture_reply(state, runtime)

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        await asyncio.to_thread(self.after_agent, state, runtime)

    def _prepared(self, request: ModelRequest[Any]) -> tuple[ModelRequest[Any], ReplyStamps]:
        if self._captures:
            self._link.capture(request.state, request.runtime, starts_run=False)
        recalled = RecallResult()
        if self._recalls:
            state = {"messages": request.messages}
            recalled = self._link.recall(state, request.runtime, self._max_tokens, keeps_turns=True)
        stamps = ReplyStamps(self.name, recalled)
        system, messages = with_memory(request.system_message, stamps.without_stale_ties(request.messages), recalled)
        return request.override(system_message=system, messages=messages), stamps


def _stamped(response: ModelResponse[Any], stamps: ReplyStamps) -> ModelResponse[Any]:
    if not isinstance(response, ModelResponse):  # A subclass may pass a handler of its own.
        return response
    return replace(response, result=[stamps.stamped(message) for message in response.result])
