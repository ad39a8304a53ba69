"""Importing all that extraction needs at once, while no fork can interrupt it and leave a module half imported."""

from contextlib import suppress
from functools import cache
from importlib import import_module

from qcdoc_mem.concurrency import forks

_IMPORTED_ON_FIRST_USE = (
    "chardet",
    "langchain_core.messages.block_translators.langchain_v0",
    "langchain_core.tools.simple",
    "langchain_core.tracers.context",
    "langchain_core.tracers.stdout",
    "qcdoc_mem.gates.secrets.account_numbers",
    "qcdoc_mem.gates.secrets.credentials",
    "rapidfuzz",
    "tiktoken",
)


@cache
def load_workflow() -> None:
    """Import the workflow, and the modules that a batch would otherwise import halfway through."""
    with forks.importing():
        from qcdoc_mem.extraction import graph

        graph.build_workflow()
        for name in _IMPORTED_ON_FIRST_USE:
            with suppress(ModuleNotFoundError):  # Another version of the library may not have it.
                import_module(name)
