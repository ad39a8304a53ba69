"""The fixtures that every test can use, and the hooks that arrange a run.

Most tests need only `memory` and `learn`. A test marked `both_stores` runs on files and again on PostgreSQL. Helpers
that are not fixtures are in `tests/support`.
"""

import gc
import itertools
import json
import os
from collections import Counter
from contextlib import ExitStack, closing

import pytest
from hypothesis import settings
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from qcdoc_mem import open_memory
from qcdoc_mem.config.environment import DATABASE_VARIABLE
from qcdoc_mem.middleware import MemoryMiddleware
from tests.support.agents import WAYS, AgentModel, config, weather
from tests.support.commands import run_as_process, run_in_process
from tests.support.common import ScriptedModel, new_store, user
from tests.support.postgres import MISSING, Server, find_programs

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")

HIDDEN_VARIABLE_PREFIXES = (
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


# Isolation from the developer's machine


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Hide the developer's config, keys and memory from the test, and run it in a temporary folder."""
    for name in list(os.environ):
        if name.startswith(HIDDEN_VARIABLE_PREFIXES):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("qcdoc_mem.settings._configured", None)


@pytest.fixture(autouse=True)
def no_certificates(request, tmp_path, monkeypatch):
    """Keep each new HTTP client from loading the system's certificates. The tests' servers use plain HTTP."""
    if not request.node.get_closest_marker("downloads"):
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))


# Hooks


def pytest_configure():
    gc.set_threshold(50_000)  # With the default of 700, each run spends several seconds finding no garbage.


def pytest_collection_finish():
    gc.freeze()  # Otherwise each garbage collection would walk through everything that the tests imported.


def pytest_generate_tests(metafunc):
    """Run each test that is marked `both_stores` once on each store."""
    if metafunc.definition.get_closest_marker("both_stores"):
        metafunc.parametrize("store_kind", ["files", "postgres"], indirect=True)


def pytest_collection_modifyitems(items):
    """Drop the PostgreSQL cases that would show nothing new, and start the slow tests first."""
    items[:] = [item for item in items if not _is_redundant_on_postgres(item)]
    items.sort(key=lambda item: item.get_closest_marker("slow") is None)


def _is_redundant_on_postgres(item):
    if not hasattr(item, "callspec") or item.callspec.params.get("store_kind") != "postgres":
        return False
    if item.get_closest_marker("files_only"):
        return True
    # The asynchronous hooks make the same calls to the store as the synchronous ones, from a thread.
    return item.callspec.params.get("say") == "ainvoke"


def pytest_terminal_summary(terminalreporter):
    """Say how many tests were skipped for each reason."""
    reasons = Counter()
    for report in terminalreporter.stats.get("skipped", ()):
        _file, _line, reason = report.longrepr
        reasons[reason.removeprefix("Skipped: ")] += 1
    for reason, count in reasons.items():
        terminalreporter.write_line(f"Skipped {count}: {reason}.")


# The store under test


@pytest.fixture(scope="session")
def postgres():
    """A PostgreSQL server for this test process.

    The test is skipped if PostgreSQL is not installed, but fails if QCDOC_TEST_POSTGRES names a folder without it.
    """
    if find_programs() is None:
        pytest.skip(MISSING)
    with Server() as server:
        yield server


@pytest.fixture
def database(postgres):
    """The URL of an empty database with our schema. Each test process has one, which its tests use in turn."""
    with postgres.reused_database() as url:
        yield url


@pytest.fixture
def on_postgres(database, monkeypatch, tmp_path_factory):
    """Point everything that the test opens or starts at the test database.

    The helpers read the environment variable. The product needs a config file too, because the data directory that
    most tests also pass takes precedence over the variable.
    """
    config_file = tmp_path_factory.mktemp("database") / "config.json"
    config_file.write_text(json.dumps({"memory": {"backend_config": {"database_url": database}}}))
    monkeypatch.setenv(DATABASE_VARIABLE, database)
    monkeypatch.setenv("QCDOC_MEM_CONFIG", str(config_file))


@pytest.fixture(autouse=True)
def store_kind(request, isolated, root):
    """The store under test: "files" or "postgres". On PostgreSQL, a test must leave no memory on the local disk."""
    kind = getattr(request, "param", "files")
    if kind == "postgres":
        request.getfixturevalue("on_postgres")
    yield kind
    if kind == "postgres":
        assert {path.name for path in root.glob("*")} <= {"guard-block.txt"}


@pytest.fixture
def root(tmp_path):
    """The path of the test's data directory, which does not exist yet."""
    return tmp_path / "memory"


# Memory and its extraction model


@pytest.fixture
def opened(root):
    """A function that opens the test's memory with the given settings. All that it opens is closed after the test."""
    with ExitStack() as stack:

        def open_with(**options):
            options.setdefault("storage_path", root)
            return stack.enter_context(open_memory(**options))

        yield open_with


@pytest.fixture
def model():
    """The extraction model, a scripted server on loopback. Set `model.reply` to what it should propose."""
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def memory(opened, model):
    """An empty memory that extracts with `model`."""
    return opened(model=model.settings)


@pytest.fixture
def learn(memory, model):
    """A function that extracts one conversation, with `model` proposing the given decisions, and returns the receipt.

    The conversation is a list of messages, or the text of one user message. Each call starts a new thread. Example:

        receipt = learn("I keep bees", add=[add("User keeps bees", "I keep bees")])
    """
    thread_numbers = itertools.count()

    def learn(conversation, *, into=memory, at=None, agent_name=None, **decisions):
        model.reply = decisions
        messages = [user(conversation)] if isinstance(conversation, str) else conversation
        into.remember_conversation(messages, thread_id=f"t{next(thread_numbers)}", at=at, agent_name=agent_name)
        result = into.flush()
        assert result["ok"], result
        (receipt,) = result["receipts"]
        return receipt

    return learn


@pytest.fixture
def history(root):
    """A function that returns a user's commits as the store has them, newest first."""

    def history(user_id="default"):
        with closing(new_store(root)) as store:
            return list(store.history(user_id))

    return history


@pytest.fixture
def no_rescan_delay(monkeypatch):
    """Make the file store notice at once the files that a test edits by hand."""
    monkeypatch.setattr("qcdoc_mem.storage.files.paths.RESCAN_SECONDS", 0)


# Agents


@pytest.fixture
def llm():
    """The agent's scripted chat model. The extractor's is `model`."""
    return AgentModel()


@pytest.fixture
def build(memory, llm):
    """A function that builds a real agent on `llm`, by default with the memory middleware and a checkpointer."""

    def build(*middleware, **options):
        options = {"tools": [weather], "system_prompt": "Be kind.", "checkpointer": InMemorySaver(), **options}
        return create_agent(llm, middleware=middleware or [MemoryMiddleware(memory)], **options)

    return build


@pytest.fixture(params=["invoke", "ainvoke"])
def say(request):
    """A function that runs one turn of an agent, given text, messages or any other input that the agent takes.

    A test that uses it runs twice, with the synchronous hooks and with the asynchronous ones. Streaming calls the same
    hooks.
    """

    def say(agent, agent_input, context=None, **configurable):
        if isinstance(agent_input, str | list):
            agent_input = {"messages": agent_input}
        return WAYS[request.param](agent, agent_input, config(**configurable), context=context)

    return say


# Commands


@pytest.fixture
def run(root):
    """A function that runs `qcdoc-mem` on the test's data directory and checks that it exits with `code`.

    It returns the output, parsed if `--json` was given. If `code` is not 0, it returns standard error instead.
    """

    def run(*arguments, stdin="", code=0, in_process=True, **options):
        run_command = run_in_process if in_process else run_as_process
        process = run_command(*arguments, "--data-dir", root, stdin=stdin, **options)
        assert process.returncode == code, process.stderr
        if code != 0:
            return process.stderr
        if "--json" in arguments:
            return json.loads(process.stdout)
        return process.stdout

    return run


@pytest.fixture
def with_model(model, monkeypatch):
    """Name `model` in the environment, so that commands extract with it."""
    for name in ("model", "base_url"):
        monkeypatch.setenv(f"QCDOC_MEM_LLM_{name.upper()}", model.settings[name])
