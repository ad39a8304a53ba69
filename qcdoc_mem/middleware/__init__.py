"""Memory for LangChain and LangGraph: middleware for `create_agent`, tools, graph nodes and a retriever.

All of them work through a `MemoryClient`, which finds the user of the current run and calls the service.
"""

from qcdoc_mem.middleware.agent import MemoryMiddleware
from qcdoc_mem.middleware.nodes import MemoryState, capture_node, recall_node
from qcdoc_mem.middleware.retriever import memory_retriever
from qcdoc_mem.middleware.tools import memory_tools

__all__ = ["MemoryMiddleware", "MemoryState", "capture_node", "memory_retriever", "memory_tools", "recall_node"]
