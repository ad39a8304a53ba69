"""The public names for opening memory, for building a manager, and for writing a manager of your own."""

import os
from dataclasses import dataclass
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


@dataclass(frozen=True, slots=True)
class _SharedManager:
    """The process-wide manager, and the settings that it was built from."""

    settings: MemorySettings
    manager: MemoryManager


_shared: _SharedManager | None = None
_shared_lock = ForkSafeLock()


def open_memory(
    *, config: str | os.PathLike[str] | None = None, hooks: HostHooks | None = None, **settings: Any
) -> MemoryService:
    """Open memory, and start its background work.

    Args:
        config: The config file to read. Leave it out to look for one in the usual places.
        hooks: A model, callbacks and a receipt handler that the application lends to memory.
        **settings: Backend settings, which override the environment and the config file. `model` takes a mapping of
            settings or a LangChain chat model.

    Returns:
        The service. Close it when you are done, or use it in a `with` block.

    Raises:
        QcdocMemError: A setting is wrong or unknown.
    """

    def open_service() -> MemoryService:
        defaults = read_defaults(config, settings)
        return MemoryService(build_memory_manager(defaults.memory, hooks), defaults)

    return run_off_event_loop(open_service)


def build_memory_manager(settings: MemorySettings, hooks: HostHooks | None = None) -> MemoryManager:
    """Build and start a manager from `settings` alone, without the config file or the environment's settings.

    Args:
        settings: Which manager to build, and its backend settings.
        hooks: A model, callbacks and a receipt handler that the application lends to memory.

    Returns:
        The manager, which the caller must close.

    Raises:
        QcdocMemError: A setting is wrong or unknown.
    """
    return build_manager(settings, hooks, background=True)


def get_memory_manager() -> MemoryManager:
    """Return the manager that the whole process shares.

    Returns:
        The manager for the current configuration. A new one is built if the configuration has changed, or if the last
        one was closed.

    Raises:
        QcdocMemError: A setting is wrong or unknown.
    """
    global _shared
    with _shared_lock:
        settings = current_defaults().memory
        if _shared is None or _shared.settings != settings or getattr(_shared.manager, "closed", False):
            _shared = _SharedManager(settings, build_memory_manager(settings))
        return _shared.manager


def extraction_graph() -> Any:
    """Return the extraction workflow, to inspect or to draw.

    Returns:
        The compiled LangGraph graph. `extraction_graph().get_graph().draw_mermaid()` draws it.
    """
    from qcdoc_mem.extraction.graph import build_workflow

    return build_workflow()
