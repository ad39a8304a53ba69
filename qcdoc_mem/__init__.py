"""Long-term memory for AI agents.

Public are the names here, and those that `contract`, `middleware`, `service` and `settings` list in `__all__`, with the
result types in `results`. Every other module is private.
"""

from qcdoc_mem.contract import open_memory
from qcdoc_mem.errors import QcdocMemError
from qcdoc_mem.providers.tokens import count_tokens
from qcdoc_mem.service import MemoryService
from qcdoc_mem.version import __version__

__all__ = ["MemoryService", "QcdocMemError", "__version__", "count_tokens", "open_memory"]
