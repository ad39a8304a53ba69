"""Loaded once by the fork server of `tests.support.processes`, so that the processes forked from it start quickly."""

import gc
import pkgutil
from importlib import import_module

import qcdoc_mem
from qcdoc_mem.extraction.loading import load_workflow
from qcdoc_mem.parsing.decoding import decode_text
from qcdoc_mem.prompts import PromptSet
from qcdoc_mem.web.rendering import templates

gc.set_threshold(50_000)
LIBRARIES = ("httpcore2", "langchain.agents", "langchain_openai", "openai.resources.chat.chat", "uvicorn")
for name in (*LIBRARIES, "tests.support.processes"):
    import_module(name)
for module in pkgutil.walk_packages(qcdoc_mem.__path__, "qcdoc_mem."):
    if module.name != "qcdoc_mem.__main__":
        import_module(module.name)

qcdoc_mem.count_tokens("warm " * 3_000)  # A short text would not load tiktoken's tables.
decode_text("Café".encode())  # ASCII would not load chardet's models.
load_workflow()
prompt_set = PromptSet()
COMPILED_ON_FIRST_USE = (
    "fact_patterns",
    "analyzer",
    "duplicate_rules",
    "lexicon",
    "periods",
    "privacy_rules",
    "project_classifier",
    "signal_detector",
    "version",
)
for name in COMPILED_ON_FIRST_USE:
    getattr(prompt_set, name)
prompt_set.rule_extractor.propose([], [])
for name in templates().list_templates(extensions=["html"]):
    templates().get_template(name)
gc.freeze()
