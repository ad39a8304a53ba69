"""The built-in memory manager, the adapter for other people's managers, and the code that chooses between them."""

from qcdoc_mem.config.plugins import load_class
from qcdoc_mem.engine.adapter import ManagerAdapter
from qcdoc_mem.engine.backend import Backend
from qcdoc_mem.engine.manager import Engine
from qcdoc_mem.manager import HostHooks, MemoryManager
from qcdoc_mem.settings import MemorySettings

__all__ = ["Backend", "Engine", "as_backend", "build_manager"]


def build_manager(settings: MemorySettings, hooks: HostHooks | None, *, background: bool) -> MemoryManager:
    """Build the manager that `manager_class` names, or else the built-in one.

    Without `background`, queued work runs only during a flush, which suits a command that soon exits.
    """
    manager_class = Engine
    if settings.manager_class:
        manager_class = load_class("manager_class", settings.manager_class, "from_config", "get_context", "add")
    manager: MemoryManager = manager_class.from_config(dict(settings.backend_config), hooks or HostHooks())
    # A class with only the three required methods has no `start`.
    if background and isinstance(manager, MemoryManager):
        manager.start()
    return manager


def as_backend(manager: MemoryManager) -> Backend:
    """Return the built-in engine as it is, and any other manager inside the adapter."""
    if isinstance(manager, Engine):
        return manager
    return ManagerAdapter(manager)
