import os
import threading
from contextlib import ExitStack

import pytest
from hypothesis import settings

from qcdoc_mem import open_memory
from qcdoc_mem.contract import FileStore
from qcdoc_mem.settings import BackendSettings
from tests.support import ScriptedModel, user

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the developer's config, keys or memory."""
    for name in list(os.environ):
        if name.startswith(("QCDOC_MEM_", "OPENAI_", "ANTHROPIC_", "LANGSMITH_", "LANGCHAIN_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def root(tmp_path):
    return tmp_path / "memory"


@pytest.fixture
def opened(root):
    """Open the test's data directory, as often as wanted."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(open_memory(**{"storage_path": root, **options}))


@pytest.fixture
def model():
    with ScriptedModel() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.gate.set()
        server.shutdown()


@pytest.fixture
def memory(opened, model):
    return opened(model=model.settings)


@pytest.fixture
def learn(memory, model):
    """Hand over one conversation, have the model answer with these decisions, and return the receipt."""
    threads = iter(range(10_000))

    def learn(said, *, into=memory, at=None, agent_name=None, **decisions):
        model.reply = decisions
        messages = [user(said)] if isinstance(said, str) else said
        into.remember_conversation(messages, thread_id=f"t{next(threads)}", at=at, agent_name=agent_name)
        result = into.flush()
        assert result["ok"], result
        (receipt,) = result["receipts"]
        return receipt

    return learn


@pytest.fixture
def history(root):
    return lambda user_id="default": FileStore(BackendSettings(storage_path=root)).history(user_id)


@pytest.fixture
def no_rescan_delay(monkeypatch):
    monkeypatch.setattr("qcdoc_mem.storage.files.store.RESCAN_SECONDS", 0)
