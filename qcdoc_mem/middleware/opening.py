"""Opening memory for the LangChain integrations."""

from weakref import WeakKeyDictionary

from qcdoc_mem.contract import get_memory_manager
from qcdoc_mem.engine import Engine
from qcdoc_mem.middleware.capture import Capture
from qcdoc_mem.service import MemoryService, manager_and_defaults, without_query_audit
from qcdoc_mem.settings import current_defaults

# A graph factory builds new middleware for every run, which would otherwise hand over the whole thread each time.
_captures: WeakKeyDictionary[Engine, dict[str | None, Capture]] = WeakKeyDictionary()


class OpenMemory:
    """An open memory, and the views of it that the integrations use."""

    def __init__(self, memory: MemoryService | None, actor: str, agent_name: str | None) -> None:
        self.memory = memory or MemoryService(get_memory_manager(), current_defaults())
        self.manager, defaults = manager_and_defaults(self.memory)
        self.engine = self.manager if isinstance(self.manager, Engine) else None
        self.acting = MemoryService(self.manager, defaults, actor=actor, by_model=True)
        self.unquoted = without_query_audit(self.acting, actor)
        if self.engine is None:
            self.capture = Capture(overlaps=False)
        else:
            self.capture = _captures.setdefault(self.engine, {}).setdefault(agent_name, Capture(overlaps=True))
        self.has_chosen_default_user = (
            "default_user_id" in defaults.memory.backend_config
            or self.memory.default_user_id != "default"
            or (self.engine is not None and "default_user_id" in self.engine.settings.model_fields_set)
        )
