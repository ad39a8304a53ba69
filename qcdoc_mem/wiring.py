"""Building the manager that the settings name."""

from qcdoc_mem.config.plugins import load_class
from qcdoc_mem.engine import Engine
from qcdoc_mem.manager import HostHooks, MemoryManager
from qcdoc_mem.settings import MemorySettings


def build_manager(settings: MemorySettings, hooks: HostHooks | None, *, background: bool) -> MemoryManager:
    """Without `background`, queued work runs only for a flush, which suits a command that soon exits."""
    named = settings.manager_class
    kind = load_class("manager_class", named, "from_config", "get_context", "add") if named else Engine
    manager: MemoryManager = kind.from_config(dict(settings.backend_config), hooks or HostHooks())
    if background and isinstance(manager, MemoryManager):
        manager.start()
    return manager
