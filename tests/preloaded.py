"""What the server behind `tests.processes` loads once, so that the processes forked from it need not."""

import gc
from importlib import import_module

from qcdoc_mem import count_tokens
from qcdoc_mem.playbook import Playbook

_MODULES = (
    "langchain.agents",
    "langchain_openai",
    "openai.resources.chat",
    "uvicorn",
    "qcdoc_mem.cli.main",
    "qcdoc_mem.engine",
    "qcdoc_mem.extraction.graph",
    "qcdoc_mem.mcp.main",
    "qcdoc_mem.mcp.server",
    "qcdoc_mem.middleware",
    "qcdoc_mem.providers.chat",
    "qcdoc_mem.storage.files.store",
    "qcdoc_mem.storage.postgres.runner",
    "qcdoc_mem.storage.postgres.store",
    "qcdoc_mem.web.app",
    "tests.processes",
)

for name in _MODULES:
    import_module(name)
count_tokens("warm")
for name in ("analyzer", "periods", "duplicate_rules", "lexicon", "signals"):
    getattr(Playbook(), name)
gc.freeze()
