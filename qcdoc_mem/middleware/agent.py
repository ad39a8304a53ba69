"""The middleware for `create_agent`."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import ToolMessage
from langgraph.runtime import Runtime
from langgraph.types import Command

from qcdoc_mem.middleware.capture import Moment
from qcdoc_mem.middleware.link import Link, read_budget
from qcdoc_mem.middleware.messages import extended, with_profile
from qcdoc_mem.middleware.runs import UserId
from qcdoc_mem.middleware.tools import tools_for
from qcdoc_mem.service import MemoryService

_ToolResult = ToolMessage | Command[Any]


class MemoryMiddleware(AgentMiddleware[AgentState[Any], Any]):
    """Recalls before each model call and learns from each turn. One instance serves any number of users at once.

    `memory` defaults to the process-wide one. `user_id` is a string or a function of the runtime; without it the user
    is the server's authenticated one, else `user_id` in the context, else in `configurable`, else the default user.
    `max_tokens` bounds all that is added to a request. A failure of memory is logged, and the agent carries on.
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
        return self._link.memory

    @property
    def name(self) -> str:
        """An agent refuses two middleware with one name, which is right when their tools would clash."""
        return type(self).__name__ + (f"[{self._link.agent_name}]" if self._link.agent_name and not self.tools else "")

    def before_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        """Capture the input now: a summariser may remove it, and a failing model skips `after_agent`."""
        self._capture(state, runtime, "input")

    async def abefore_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        await asyncio.to_thread(self._capture, state, runtime, "input")

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        """Add memory to this one request. The state, and so the checkpoint, never holds it."""
        return handler(self._prepared(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(await asyncio.to_thread(self._prepared, request))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolResult]
    ) -> _ToolResult:
        """Capture what the user added on resuming an interrupted run, which does not pass `before_agent` again."""
        self._capture(request.state, None)
        return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_ToolResult]]
    ) -> _ToolResult:
        await asyncio.to_thread(self._capture, request.state, None)
        return await handler(request)

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        """Capture the final reply."""
        self._capture(state, runtime)

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        await asyncio.to_thread(self._capture, state, runtime)

    def _capture(self, state: AgentState[Any], runtime: Runtime[Any] | None, moment: Moment = "later") -> None:
        if self._captures:
            self._link.capture(state, runtime, moment)

    def _prepared(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        self._capture(request.state, request.runtime)
        if not self._recalls:
            return request
        recalled, latest = self._link.recall({"messages": request.messages}, request.runtime, self._max_tokens)
        system, messages = request.system_message, list(request.messages)
        if recalled.turn and latest is not None:
            messages[latest] = extended(messages[latest], recalled.turn)
        if recalled.profile:
            system, messages = with_profile(system, messages, recalled.profile)
        return request.override(system_message=system, messages=messages)
