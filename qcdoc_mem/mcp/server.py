"""Builds the MCP server, with its tools, prompt and resource, and gives all of its errors one shape."""

import asyncio
import json
import logging
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from mcp.server.lowlevel.helper_types import ReadResourceContents
from mcp.server.mcpserver import Context, MCPServer
from mcp.shared.exceptions import MCPError
from mcp.types import INVALID_PARAMS, CallToolResult, InputRequiredResult, TextContent, Tool
from pydantic import AnyUrl, ValidationError

from qcdoc_mem.engine import Backend, as_backend
from qcdoc_mem.errors import MAX_SHOWN_NAME_CHARS, BackendError, InvalidRequestError, QcdocMemError
from qcdoc_mem.manager import MemoryManager
from qcdoc_mem.mcp.access import Access
from qcdoc_mem.mcp.instructions import extraction_prompt, server_instructions
from qcdoc_mem.mcp.registration import add_tools
from qcdoc_mem.mcp.tools import Tools
from qcdoc_mem.models.identity import parse_agent_name
from qcdoc_mem.service.projects import ProjectNames, WorkingRepository
from qcdoc_mem.settings import Defaults
from qcdoc_mem.text.words import clean_text
from qcdoc_mem.version import __version__

logger = logging.getLogger("qcdoc_mem")

_STATUS_URI = "qcdoc-mem://status"
_MAX_REPORTED_ERRORS = 5


def build_server(
    manager: MemoryManager,
    defaults: Defaults,
    *,
    behind_gateway: bool = False,
    count_call: Callable[[str, str, float], None] | None = None,
    folder: Path | None = None,
) -> MCPServer[Any]:
    """Build an MCP server on a manager.

    Args:
        manager: The memory to serve. The caller must still close it.
        defaults: The configuration that the manager was built from.
        behind_gateway: Whether requests come through the `Gateway`, which finds their bearer tokens.
        count_call: Called after each tool call, with the tool's name, the outcome and the seconds taken.
        folder: For a stdio server, the folder in which its client works.
    """
    backend = as_backend(manager)
    instructions = server_instructions(backend)
    repository = None
    if folder is not None:
        repository = WorkingRepository(ProjectNames(manager, defaults, actor="mcp"), folder)
        instructions = repository.instruction + instructions
    server = _Server("qcdoc-mem", instructions=instructions, version=__version__, log_level=None)
    server.repository = repository
    server.access = Access(backend, defaults, behind_gateway=behind_gateway)
    server.count_call = count_call
    add_tools(server, Tools(server.access))

    # This only lists the resource. `_Server.read_resource` answers for it.
    @server.resource(_STATUS_URI, name="status", mime_type="application/json")
    def status() -> str:
        """How memory is set up, how much work is waiting or has failed, and any problems."""
        raise InvalidRequestError("the status is read through a request")

    _add_extraction_prompt(server, backend)
    return server


def _add_extraction_prompt(server: MCPServer[Any], backend: Backend) -> None:
    """Offer the prompt that makes a client's model the extractor, if the backend uses our prompts."""
    if backend.prompt_set(None) is None:
        return
    engine = backend.require_engine("this memory backend has no extraction prompt")

    @server.prompt(name="memory_extract", title="Remember this conversation")
    def extract(agent_name: str | None = None) -> str:
        """Have your own model choose what to remember from this conversation, by the team's instructions."""
        try:
            agent_name = parse_agent_name(agent_name or None)
        except InvalidRequestError as error:
            raise MCPError(INVALID_PARAMS, str(error)) from None
        policy = engine.parts.repository.policy(agent_name)
        return extraction_prompt(engine.prompt_set(agent_name), policy, agent_name)


class _Server(MCPServer[Any]):
    """The SDK's server, with our access checks, smaller schemas and JSON errors."""

    access: Access
    repository: WorkingRepository | None = None
    count_call: Callable[[str, str, float], None] | None = None

    async def list_tools(self) -> list[Tool]:
        """List the tools with compact input schemas, because a client pays for those in every request to its model."""
        tools = await super().list_tools()
        return [tool.model_copy(update={"input_schema": _compact_schema(tool.input_schema)}) for tool in tools]

    async def read_resource(
        self, uri: AnyUrl | str, context: Context[Any, Any] | None = None
    ) -> Iterable[ReadResourceContents] | InputRequiredResult:
        """Answer for the status here, because the SDK does not tell a fixed resource's function who is asking."""
        if str(uri) != _STATUS_URI or context is None:
            return await super().read_resource(uri, context)
        status = await asyncio.to_thread(self.access.status, context)
        return [ReadResourceContents(json.dumps(status, ensure_ascii=False), "application/json")]

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        """Check and run a tool call. Any failure is returned as `{"error": ..., "kind": ...}`."""
        started_at = time.perf_counter()
        metric_label = "unknown"  # A name that a client made up must not become a label.
        outcome = "ok"
        try:
            tool = await self._find_tool(name)
            metric_label = tool.name
            _refuse_unknown_arguments(tool, arguments)
            only_reads = tool.annotations is not None and tool.annotations.read_only_hint
            arguments = self.access.authorize(context, name, arguments, writes=not only_reads)
            if self.repository and name == "memory_note":
                claim = self.repository.claim_before_note
                await asyncio.to_thread(claim, arguments.get("project"), arguments.get("user_id"))
            return await super().call_tool(name, arguments, context)
        except Exception as error:  # noqa: BLE001 - a tool never raises.
            failure = _to_memory_error(error)
            outcome = failure.kind
            text = json.dumps({"error": clean_text(str(failure)), "kind": failure.kind}, ensure_ascii=False)
            # There is no structured content, because clients check it against the output schema even in an error.
            return CallToolResult(content=[TextContent(type="text", text=text)], is_error=True)
        finally:
            if self.count_call:
                self.count_call(metric_label, outcome, time.perf_counter() - started_at)

    async def _find_tool(self, name: str) -> Tool:
        tools = {tool.name: tool for tool in await self.list_tools()}
        if name not in tools:
            raise InvalidRequestError(f"there is no tool {name[:MAX_SHOWN_NAME_CHARS]!r}; there are {', '.join(tools)}")
        return tools[name]


def _refuse_unknown_arguments(tool: Tool, arguments: dict[str, Any]) -> None:
    """Raise for an unknown argument. The SDK would drop it, so a misspelt `user_id` would reach the default user."""
    known = tool.input_schema.get("properties", {})
    for name in arguments:
        if name not in known:
            raise InvalidRequestError(
                f"{tool.name} has no argument {name[:MAX_SHOWN_NAME_CHARS]!r}; it takes {', '.join(known)}"
            )


def _compact_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """Return a schema without its titles, which only repeat the names, and without defaults of null."""
    properties = {}
    for name, keywords in schema["properties"].items():
        properties[name] = {key: value for key, value in keywords.items() if key != "title" and value is not None}
    compact = {**schema, "properties": properties}
    compact.pop("title", None)
    return compact


def _to_memory_error(error: Exception) -> QcdocMemError:
    """Find our own error, or a validation error, among the causes of what the SDK raised."""
    cause: BaseException | None = error
    innermost: BaseException = error
    while cause is not None:
        if isinstance(cause, QcdocMemError):
            return cause
        if isinstance(cause, ValidationError) and cause.title.endswith("Arguments"):
            return InvalidRequestError(_describe_invalid_arguments(cause))
        innermost = cause
        cause = cause.__cause__
    error_name = type(innermost).__name__
    logger.error("A tool crashed with %s.", error_name)
    return BackendError(f"the server failed with {error_name}")


def _describe_invalid_arguments(error: ValidationError) -> str:
    descriptions = []
    for problem in error.errors()[:_MAX_REPORTED_ERRORS]:
        location = ".".join(map(str, problem["loc"]))
        descriptions.append(f"{location}: {problem['msg']}")
    return "; ".join(descriptions)
