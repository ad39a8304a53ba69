import gc
import json
import os
from collections import Counter
from contextlib import ExitStack, closing

import pytest
from hypothesis import settings
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from qcdoc_mem import open_memory
from qcdoc_mem.middleware import MemoryMiddleware
from qcdoc_mem.settings import DATABASE_VARIABLE
from tests.support.agents import WAYS, AgentModel, config, weather
from tests.support.commands import run_as_process, run_in_process
from tests.support.common import ScriptedModel, new_store, user
from tests.support.postgres import MISSING, Server, programs

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the developer's config, keys or memory."""
    for name in list(os.environ):
        if name.startswith(
            (
                "QCDOC_MEM_",
                "OPENAI_",
                "ANTHROPIC_",
                "DEEPSEEK_",
                "XDG_",
                "LANGSMITH_",
                "LANGCHAIN_",
                "CLAUDE_",
                "CODEX_",
                "COPILOT_",
            )
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("qcdoc_mem.settings._configured", None)


@pytest.fixture(autouse=True)
def no_certificates(request, tmp_path, monkeypatch):
    """Every new HTTP client would load the system's certificates, though the tests' servers use plain HTTP."""
    if not request.node.get_closest_marker("downloads"):
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))


def pytest_configure():
    gc.set_threshold(50_000)  # The default, 700, spends several seconds of each run on finding no garbage.


def pytest_collection_finish():
    gc.freeze()  # Or each collection would walk through everything that the tests imported.


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_stores"):
        metafunc.parametrize("store_kind", ["files", "postgres"], indirect=True)


def pytest_collection_modifyitems(items):
    def is_moot(item):
        if not hasattr(item, "callspec") or item.callspec.params.get("store_kind") != "postgres":
            return False
        # The asynchronous hooks make the same calls to the store, from a thread.
        return item.get_closest_marker("files_only") or item.callspec.params.get("say") == "ainvoke"

    items[:] = [item for item in items if not is_moot(item)]
    items.sort(key=lambda item: item.get_closest_marker("slow") is None)


def pytest_terminal_summary(terminalreporter):
    reasons = Counter(each.longrepr[2].removeprefix("Skipped: ") for each in terminalreporter.stats.get("skipped", ()))
    for reason, count in reasons.items():
        terminalreporter.write_line(f"Skipped {count}: {reason}.")


@pytest.fixture(scope="session")
def postgres():
    """Naming the programs makes their absence a failure."""
    if programs() is None:
        pytest.skip(MISSING)
    with Server() as server:
        yield server


@pytest.fixture
def database(postgres):
    """An empty database with our schema. Each test process has one, which its tests use in turn."""
    with postgres.reused_database() as url:
        yield url


@pytest.fixture
def on_postgres(database, monkeypatch, tmp_path_factory):
    """The helpers read the variable. Only a named config file wins over the folder that most tests also give."""
    config_file = tmp_path_factory.mktemp("database") / "config.json"
    config_file.write_text(json.dumps({"memory": {"backend_config": {"database_url": database}}}))
    monkeypatch.setenv(DATABASE_VARIABLE, database)
    monkeypatch.setenv("QCDOC_MEM_CONFIG", str(config_file))


@pytest.fixture(autouse=True)
def store_kind(request, isolated, root):
    """On PostgreSQL, the environment points everything there, and no test may leave memory on the local disk."""
    if (kind := getattr(request, "param", "files")) == "postgres":
        request.getfixturevalue("on_postgres")
    yield kind
    assert kind == "files" or {path.name for path in root.glob("*")} <= {"guard-block.txt"}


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
        yield server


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
    def history(user_id="default"):
        with closing(new_store(root)) as store:
            return list(store.history(user_id))

    return history


@pytest.fixture
def no_rescan_delay(monkeypatch):
    monkeypatch.setattr("qcdoc_mem.storage.files.paths.RESCAN_SECONDS", 0)


@pytest.fixture
def llm():
    """The agent's model, as opposed to the extractor's."""
    return AgentModel()


@pytest.fixture
def build(memory, llm):
    """Build a real agent, by default with the middleware and a checkpointer."""

    def build(*middleware, **options):
        options = {"tools": [weather], "system_prompt": "Be kind.", "checkpointer": InMemorySaver(), **options}
        return create_agent(llm, middleware=middleware or [MemoryMiddleware(memory)], **options)

    return build


@pytest.fixture(params=["invoke", "ainvoke"])
def say(request):
    """Run one turn, with the synchronous hooks and with the asynchronous ones. Streaming calls the same hooks."""

    def say(agent, given, context=None, **names):
        given = {"messages": given} if isinstance(given, str | list) else given
        return WAYS[request.param](agent, given, config(**names), context=context)

    return say


@pytest.fixture
def run(root):
    """Run the command, in this process unless told otherwise. Return its output, or for a failing `code` its errors."""

    def run(*arguments, stdin="", code=0, in_process=True, **options):
        start = run_in_process if in_process else run_as_process
        done = start(*arguments, "--data-dir", root, stdin=stdin, **options)
        assert done.returncode == code, done.stderr
        return done.stderr if code else json.loads(done.stdout) if "--json" in arguments else done.stdout

    return run


@pytest.fixture
def with_model(model, monkeypatch):
    for name in ("model", "base_url"):
        monkeypatch.setenv(f"QCDOC_MEM_LLM_{name.upper()}", model.settings[name])
