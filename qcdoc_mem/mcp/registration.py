"""The `@tool` decorator, and the code that adds the decorated methods to a server."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeVar

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

_Method = TypeVar("_Method", bound=Callable[..., Any])


class Effect(Enum):
    """What a tool does to memory. Clients get it as hints, and a read-only token may call only the tools that read."""

    READS = auto()
    ADDS = auto()
    CHANGES = auto()
    """It may change or delete what is stored."""


@dataclass(frozen=True, slots=True)
class _Declaration:
    title: str
    effect: Effect


def tool(title: str, effect: Effect) -> Callable[[_Method], _Method]:
    """Mark a method as the tool `memory_<method's name>`. Its docstring becomes the tool's description."""

    def mark(method: _Method) -> _Method:
        vars(method)["tool_declaration"] = _Declaration(title, effect)
        return method

    return mark


def add_tools(server: MCPServer[Any], tools: object) -> None:
    """Add each marked method of `tools` to the server, in the order in which they are written."""
    for name, member in vars(type(tools)).items():
        declaration: _Declaration | None = getattr(member, "tool_declaration", None)
        if declaration is None:
            continue
        annotations = ToolAnnotations(
            title=declaration.title,
            read_only_hint=declaration.effect is Effect.READS,
            destructive_hint=declaration.effect is Effect.CHANGES,
            idempotent_hint=True,
            open_world_hint=False,
        )
        server.add_tool(
            getattr(tools, name),
            name=f"memory_{name}",
            title=declaration.title,
            description=" ".join(inspect.cleandoc(member.__doc__ or "").split()),
            annotations=annotations,
        )
