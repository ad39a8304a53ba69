"""Other people's managers, behind the adapter."""

import asyncio

import pytest

from qcdoc_mem import MemoryService, count_tokens
from qcdoc_mem.contract import MemoryManager
from qcdoc_mem.mcp.server import build_server
from qcdoc_mem.service import manager_and_defaults
from tests.support.common import user
from tests.support.refusals import refused


class Plain:
    """Has the three required methods, and does not inherit from `MemoryManager`."""

    @classmethod
    def from_config(cls, backend_config, hooks):
        manager = cls()
        manager.lines = [backend_config["greeting"]]
        return manager

    def get_context(self, user_id, *, agent_name, thread_id):
        return "\n".join(self.lines)

    def add(self, thread_id, messages, *, user_id, agent_name, trace_id):
        self.lines += [f"{user_id}: {message['content']}" for message in messages]


class Inheriting(Plain, MemoryManager):
    pass


@pytest.mark.both_stores
@pytest.mark.parametrize("name", ["Plain", "Inheriting"])
def test_another_manager_needs_only_three_methods(opened, name):
    memory = opened(manager_class=f"{__name__}.{name}", greeting="Hello")
    assert memory.remember_conversation([user("I ski")])["queued"] == 1
    assert memory.context()["context"] == "Hello\ndefault: I ski"
    assert count_tokens(memory.context(max_tokens=3)["context"]) == 2
    assert memory.status()["backend"] == name
    refused(lambda: memory.search("ski"), "does not support search", "unsupported")
    refused(lambda: memory.remember_conversation([{}]), "KeyError", "backend_error")


@pytest.mark.parametrize("name", ["Plain", "Inheriting"])
def test_what_only_the_engine_offers_is_unsupported(opened, name):
    memory = opened(manager_class=f"{__name__}.{name}", greeting="Hello")
    for call in (memory.notes, memory.rules, memory.review, memory.audit, memory.doctor, memory.list_tokens):
        refused(call, "this memory backend does not support", "unsupported")


def test_a_method_that_a_manager_overrides_is_called_even_for_a_model():
    class Flushing(Inheriting):
        def flush(self, user_id, timeout_seconds):
            return {"ok": True, "pending": 0, "receipts": [{"user_id": user_id}]}

    assert MemoryService(Flushing(), by_model=True).flush(user_id="ada")["receipts"] == [{"user_id": "ada"}]


def test_the_mcp_server_offers_another_manager_no_extraction_prompt(opened):
    memory = opened(manager_class=f"{__name__}.Plain", greeting="Hello")
    server = build_server(*manager_and_defaults(memory))
    assert asyncio.run(server.list_prompts()) == []
    assert "Call memory_remember_conversation after" in server.instructions
