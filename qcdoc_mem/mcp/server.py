"""The MCP server: its instructions, its resource, and the one shape that all of its errors have."""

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

from qcdoc_mem.engine import Engine
from qcdoc_mem.errors import BackendError, InvalidRequestError, QcdocMemError
from qcdoc_mem.manager import MemoryManager
from qcdoc_mem.mcp.access import Access
from qcdoc_mem.mcp.instructions import extraction_prompt, instructions
from qcdoc_mem.mcp.tools import Tools
from qcdoc_mem.models.identity import parse_agent_name
from qcdoc_mem.service.projects import ProjectNames, WorkingRepository
from qcdoc_mem.settings import Defaults
from qcdoc_mem.text.words import clean_text
from qcdoc_mem.version import __version__

logger = logging.getLogger("qcdoc_mem")

_STATUS = "qcdoc-mem://status"


class _Server(MCPServer[Any]):
    access: Access
    repository: WorkingRepository | None = None
    count_call: Callable[[str, str, float], None] | None = None

    async def list_tools(self) -> list[Tool]:
        """A client pays for the input schemas in every request, so they are sent with nothing that a model can skip."""
        return [
            tool.model_copy(update={"input_schema": _lean(tool.input_schema)}) for tool in await super().list_tools()
        ]

    async def read_resource(
        self, uri: AnyUrl | str, context: Context[Any, Any] | None = None
    ) -> Iterable[ReadResourceContents] | InputRequiredResult:
        """The function behind a fixed resource is not told who is asking."""
        if str(uri) != _STATUS or context is None:
            return await super().read_resource(uri, context)
        status = await asyncio.to_thread(self.access.status, context)
        return [ReadResourceContents(json.dumps(status, ensure_ascii=False), "application/json")]

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        started, label, outcome = time.perf_counter(), "unknown", "ok"
        try:
            tool = await self._named(name)
            label, hints = tool.name, tool.annotations
            _check_arguments(tool, arguments)
            arguments = self.access.admit(context, name, arguments, writes=not (hints and hints.read_only_hint))
            if self.repository and name == "memory_note":
                await asyncio.to_thread(self.repository.before_note, arguments.get("project"), arguments.get("user_id"))
            return await super().call_tool(name, arguments, context)
        except Exception as error:  # noqa: BLE001 - a tool never raises.
            outcome = (failure := _as_ours(error)).kind
            text = json.dumps({"error": clean_text(str(failure)), "kind": failure.kind}, ensure_ascii=False)
            # No structured content: clients check it against the output schema even in an error.
            return CallToolResult(content=[TextContent(type="text", text=text)], is_error=True)
        finally:
            if self.count_call:
                self.count_call(label, outcome, time.perf_counter() - started)

    async def _named(self, name: str) -> Tool:
        tools = {tool.name: tool for tool in await self.list_tools()}
        if name not in tools:
            raise InvalidRequestError(f"there is no tool {name[:60]!r}; there are {', '.join(tools)}")
        return tools[name]


def _check_arguments(tool: Tool, arguments: dict[str, Any]) -> None:
    """The SDK drops unknown arguments, so a misspelt `user_id` would reach the default user's memory."""
    known = tool.input_schema.get("properties", {})
    if unknown := [key for key in arguments if key not in known]:
        raise InvalidRequestError(f"{tool.name} has no argument {unknown[0][:60]!r}; it takes {', '.join(known)}")


def _lean(schema: dict[str, Any]) -> dict[str, Any]:
    """Drop the titles, which repeat the names, and defaults of null."""
    properties = {
        name: {key: value for key, value in given.items() if key != "title" and value is not None}
        for name, given in schema["properties"].items()
    }
    return {key: value for key, value in schema.items() if key != "title"} | {"properties": properties}


def _as_ours(error: Exception) -> QcdocMemError:
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, QcdocMemError):
            return cause
        if isinstance(cause, ValidationError) and cause.title.endswith("Arguments"):
            faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in cause.errors()[:5])
            return InvalidRequestError("; ".join(faults))
        kind, cause = type(cause).__name__, cause.__cause__
    logger.error("A tool crashed with %s.", kind)
    return BackendError(f"the server failed with {kind}")


def build_server(
    manager: MemoryManager,
    defaults: Defaults,
    *,
    behind_gateway: bool = False,
    count_call: Callable[[str, str, float], None] | None = None,
    folder: Path | None = None,
) -> MCPServer[Any]:
    """Return a server over `manager`, which stays the caller's to close. A token comes from the `Gateway`.

    A stdio server's `folder` is where its client works.
    """
    repository = None
    text = instructions(manager)
    if folder is not None:
        repository = WorkingRepository(ProjectNames(manager, defaults, actor="mcp"), folder)
        text = repository.instruction + text
    server = _Server("qcdoc-mem", instructions=text, version=__version__, log_level=None)
    server.repository = repository
    server.access, server.count_call = Access(manager, defaults, behind_gateway=behind_gateway), count_call
    Tools(server.access).add_to(server)

    @server.resource(_STATUS, name="status", mime_type="application/json")
    def status() -> str:
        """How memory is set up, how much work is waiting or has failed, and any problems."""
        raise InvalidRequestError("the status is read through a request")

    if isinstance(manager, Engine):

        @server.prompt(name="memory_extract", title="Remember this conversation")
        def extract(agent_name: str | None = None) -> str:
            """Have your own model choose what to remember from this conversation, by the team's instructions."""
            try:
                agent = parse_agent_name(agent_name or None)
            except InvalidRequestError as error:
                raise MCPError(INVALID_PARAMS, str(error)) from None
            return extraction_prompt(manager.prompt_set(agent), agent)

    return server
