"""The public contract of a memory backend. `qcdoc_mem.engine` has the built-in implementation."""

from qcdoc_mem.manager.base import MemoryManager
from qcdoc_mem.manager.inputs import Caller, HostHooks, KeywordRanker, SearchOptions

__all__ = ["Caller", "HostHooks", "KeywordRanker", "MemoryManager", "SearchOptions"]
