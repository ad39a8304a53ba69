"""Long-term memory for AI agents.

Start with `open_memory`, which returns a `MemoryService`. The public names are those that `docs/extending.md` lists.
They are here and in `contract`, `middleware`, `results`, `service` and `settings`. Everything else is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from qcdoc_mem.errors import QcdocMemError
from qcdoc_mem.version import __version__

__all__ = ["MemoryService", "QcdocMemError", "__version__", "count_tokens", "open_memory"]

if TYPE_CHECKING:
    from qcdoc_mem.contract import open_memory
    from qcdoc_mem.providers.tokens import count_tokens
    from qcdoc_mem.service import MemoryService
else:
    _MODULE_BY_NAME = {"MemoryService": "service", "count_tokens": "providers.tokens", "open_memory": "contract"}

    def __getattr__(name: str) -> object:
        """Import a public name on first use, so that a command can decide what it imports, and when."""
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = import_module(f"{__name__}.{_MODULE_BY_NAME[name]}")
        return getattr(module, name)

    def __dir__() -> list[str]:
        return __all__
