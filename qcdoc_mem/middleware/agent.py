"""The middleware for LangChain's `create_agent`."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import ToolMessage
from langgraph.runtime import Runtime
from langgraph.types import Command

from qcdoc_mem.middleware.client import MemoryClient, parse_max_tokens
from qcdoc_mem.middleware.messages import add_memory
from qcdoc_mem.middleware.replies import ReplyStamper
from qcdoc_mem.middleware.runs import UserId
from qcdoc_mem.middleware.tools import build_tools
from qcdoc_mem.models.recall import RecallResult
from qcdoc_mem.service import MemoryService

_ToolResult = ToolMessage | Command[Any]


class MemoryMiddleware(AgentMiddleware[AgentState[Any], Any]):
    """Adds memory to each model call of an agent, and learns from each turn.

    One instance serves any number of users at once. If memory fails during a run, the failure is logged and the agent
    carries on. When the `mode` setting is `tool`, the middleware also gives the agent the tools of `memory_tools`.

    Args:
        memory: What `open_memory` returned. The default is the process-wide memory for the current configuration.
        user_id: Whose memory to use: an id, or a function that finds one in the runtime. Without it, the user is the
            server's authenticated one, else `user_id` in the context, else `user_id` in `configurable`, else a
            configured `default_user_id`. A run with no user neither reads nor writes.
        agent_name: Which agent's facts to use. The default is the facts that belong to no named agent.
        max_tokens: The ceiling on all the memory in one request. The default is the `max_injection_tokens` setting.
        recall: Whether to add memory to model calls.
        capture: Whether to queue the conversation for extraction.

    Raises:
        QcdocMemError: An argument or a setting is wrong.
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
        self._max_tokens = parse_max_tokens(max_tokens)
        self._should_recall = recall
        self._should_capture = capture
        self._client = MemoryClient(memory, user_id, agent_name, actor="middleware")
        self.tools = build_tools(self._client) if self._client.mode == "tool" else []

    @property
    def memory(self) -> MemoryService:
        """The memory in use, for a `flush` or any other call."""
        return self._client.memory.service

    @property
    def name(self) -> str:
        """The name by which an agent knows this middleware, such as `qcdoc_mem.MemoryMiddleware[coach]`.

        It is not the bare class name, because deepagents would then replace its own `MemoryMiddleware` with this one.
        An agent refuses two middleware with the same name, so `agent_name` is left out when their tools would clash.
        """
        name = f"qcdoc_mem.{type(self).__name__}"
        if self._client.agent_name and not self.tools:
            return f"{name}[{self._client.agent_name}]"
        return name

    def before_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        """Keep the run's input until the model call, since a summariser may remove part of it before then.

        Args:
            state: The agent's state, which is not changed.
            runtime: The run's runtime, which may name its user.
        """
        if self._should_capture:
            self._client.keep_original_input(state, runtime, starts_run=True)

    async def abefore_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        """Run `before_agent` on a worker thread.

        Args:
            state: The agent's state, which is not changed.
            runtime: The run's runtime, which may name its user.
        """
        await asyncio.to_thread(self.before_agent, state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        """Queue the new input for extraction, and call the model with memory added to a copy of the request.

        The memory never enters the agent's state, and so never enters a checkpoint.

        Args:
            request: The request for the model.
            handler: Calls the model. Whatever it raises is passed on.

        Returns:
            The model's response. A reply with thinking blocks or a response id also carries a hash of the memory that
            it was given, in its `response_metadata`.
        """
        request, stamper = self._prepare_request(request)
        return _stamp_response(handler(request), stamper)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        """Do what `wrap_model_call` does, reading and writing memory on a worker thread.

        Args:
            request: The request for the model.
            handler: Calls the model. Whatever it raises is passed on.

        Returns:
            The model's response, as `wrap_model_call` returns it.
        """
        request, stamper = await asyncio.to_thread(self._prepare_request, request)
        return _stamp_response(await handler(request), stamper)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolResult]
    ) -> _ToolResult:
        """Keep what the user added on resuming an interrupted run, which does not pass `before_agent` again.

        Args:
            request: The tool call, which is not changed.
            handler: Runs the tool. Whatever it raises is passed on.

        Returns:
            What `handler` returned.
        """
        if self._should_capture:
            self._client.keep_original_input(request.state, None, starts_run=False)
        return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_ToolResult]]
    ) -> _ToolResult:
        """Do what `wrap_tool_call` does, with memory's part on a worker thread.

        Args:
            request: The tool call, which is not changed.
            handler: Runs the tool. Whatever it raises is passed on.

        Returns:
            What `handler` returned.
        """
        if self._should_capture:
            await asyncio.to_thread(self._client.keep_original_input, request.state, None, starts_run=False)
        return await handler(request)

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        """Queue the run's final reply for extraction.

        Args:
            state: The agent's state, which is not changed.
            runtime: The run's runtime, which may name its user.
        """
        if self._should_capture:
            self._client.capture_reply(state, runtime)

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        """Run `after_agent` on a worker thread.

        Args:
            state: The agent's state, which is not changed.
            runtime: The run's runtime, which may name its user.
        """
        await asyncio.to_thread(self.after_agent, state, runtime)

    def _prepare_request(self, request: ModelRequest[Any]) -> tuple[ModelRequest[Any], ReplyStamper]:
        """Capture the input. Return the request with memory added, and the stamper for the model's reply."""
        if self._should_capture:
            self._client.capture(request.state, request.runtime, starts_run=False)
        recalled = RecallResult()
        if self._should_recall:
            state = {"messages": request.messages}
            recalled = self._client.recall(state, request.runtime, self._max_tokens, resends_blocks=True)
        stamper = ReplyStamper(self.name, recalled)
        messages = stamper.unbind_stale_replies(request.messages)
        system_message, messages = add_memory(request.system_message, messages, recalled)
        return request.override(system_message=system_message, messages=messages), stamper


def _stamp_response(response: ModelResponse[Any], stamper: ReplyStamper) -> ModelResponse[Any]:
    if not isinstance(response, ModelResponse):  # A subclass may pass a handler of its own.
        return response
    return replace(response, result=[stamper.stamp(message) for message in response.result])
