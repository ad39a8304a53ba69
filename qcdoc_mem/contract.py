"""The public names for building a memory manager, and for writing one."""

import os
from typing import Any

from qcdoc_mem.concurrency.forks import ForkSafeLock
from qcdoc_mem.concurrency.threads import run_off_event_loop
from qcdoc_mem.engine import build_manager
from qcdoc_mem.manager import Caller, HostHooks, KeywordRanker, MemoryManager, SearchOptions
from qcdoc_mem.service import MemoryService
from qcdoc_mem.settings import MemorySettings, current_defaults, read_defaults

__all__ = [
    "Caller",
    "HostHooks",
    "KeywordRanker",
    "MemoryManager",
    "MemorySettings",
    "SearchOptions",
    "build_memory_manager",
    "extraction_graph",
    "get_memory_manager",
    "open_memory",
]

_shared: tuple[MemorySettings, MemoryManager] | None = None
_sharing = ForkSafeLock()


def open_memory(
    *, config: str | os.PathLike[str] | None = None, hooks: HostHooks | None = None, **settings: Any
) -> MemoryService:
    """Open memory. Keywords are backend settings, and win over the environment and the config file.

    `model` takes a mapping of settings or a LangChain chat model. Close the result, or use it in a `with` block.
    Raises QcdocMemError for a setting that is wrong or unknown.
    """

    def open_service() -> MemoryService:
        defaults = read_defaults(config, settings)
        return MemoryService(build_memory_manager(defaults.memory, hooks), defaults)

    return run_off_event_loop(open_service)


def build_memory_manager(settings: MemorySettings, hooks: HostHooks | None = None) -> MemoryManager:
    """Build and start a manager from `settings` alone; neither the config file nor the environment is merged in."""
    return build_manager(settings, hooks, background=True)


def get_memory_manager() -> MemoryManager:
    """Return the process-wide manager for the current configuration. If it was closed, a new one is built."""
    global _shared
    with _sharing:
        settings = current_defaults().memory
        if _shared is None or _shared[0] != settings or getattr(_shared[1], "closed", False):
            _shared = settings, build_memory_manager(settings)
        return _shared[1]


def extraction_graph() -> Any:
    """Return the compiled LangGraph workflow, to inspect or draw: `extraction_graph().get_graph().draw_mermaid()`."""
    from qcdoc_mem.extraction.graph import build_workflow

    return build_workflow()
