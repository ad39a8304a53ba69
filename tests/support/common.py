"""The helpers that tests of every subject share.

In order: the scripted extraction model, builders of messages and proposals, readers of results, access to the store
under test, small tools, and ways to start processes and servers.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import textwrap
import threading
import time
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from qcdoc_mem.config.environment import DATABASE_VARIABLE
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.opening import open_store
from tests.support.processes import Forked

WAIT_SECONDS = 60
"""The longest that a test waits for anything. It is generous because the machine may be busy."""
BIN = Path(sys.executable).parent
"""The folder with the installed commands."""
PROJECT = Path(__file__).resolve().parents[2]
"""The root of the repository."""


# The scripted extraction model


class ScriptedModel(ThreadingHTTPServer):
    """A chat endpoint on loopback that speaks OpenAI's, Anthropic's and Ollama's protocols.

    Attributes:
        settings: The `model` setting that makes a memory call this endpoint.
        reply: What to answer: a proposal, raw text, a `(status, message)` error, or a function that takes the request
            and returns one of those.
        status: Anything but 200 makes every call fail with that status, and with `error` as the message.
        finish_reason: "stop", or "length" for a reply that was cut off.
        reply_headers: Extra headers for every response.
        requests: The body of each request so far. `headers` has their headers.
        called: An event that is set when a request arrives.
        gate: An event that calls wait for. Clear it to pause a call, and set it to let the call finish.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply = {}
        self.status = 200
        self.finish_reason = "stop"
        self.error = "scripted failure"
        self.requests = []
        self.headers = []
        self.reply_headers = {}
        self.called = threading.Event()
        self.gate = threading.Event()
        self.gate.set()
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.settings = {"provider": "openai", "model": "scripted", "base_url": f"{self.address}/v1"}

    def prompt(self, index=-1):
        """Return the last message of a request, by default of the latest one."""
        return self.requests[index]["messages"][-1]["content"]

    def usage(self, request):
        """Return the token counts to report in OpenAI's protocol."""
        return {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}

    def __enter__(self):
        self._stopping = False
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.gate.set()
        self._stopping = True
        socket.create_connection(self.server_address).close()  # This wakes the thread, so that it need not poll.
        self._thread.join()
        self.server_close()

    def _serve(self):
        while not self._stopping:
            self.handle_request()

    def answer(self, path, request):
        """Return the HTTP status and the body of the response, in the protocol that `path` belongs to."""
        reply = self.reply(request) if callable(self.reply) else self.reply
        if isinstance(reply, tuple):
            status, message = reply
            return status, {"error": {"message": message}}
        if self.status != 200:
            return self.status, {"error": {"message": self.error}}

        text = reply if isinstance(reply, str) else json.dumps(reply)
        if path.split("?")[0].endswith("/messages"):
            return 200, self._anthropic_body(request, reply, text)
        if path == "/api/chat":
            return 200, self._ollama_body(text)
        return 200, self._openai_body(request, text)

    def _anthropic_body(self, request, reply, text):
        if "tools" in request:
            block = {"type": "tool_use", "id": "t", "name": request["tools"][0]["name"], "input": reply}
        else:
            block = {"type": "text", "text": text}
        return {
            "id": "m",
            "type": "message",
            "model": "m",
            "role": "assistant",
            "content": [block],
            "stop_reason": "max_tokens" if self.finish_reason == "length" else "end_turn",
            "usage": {"input_tokens": 100, "output_tokens": 10},
        }

    def _ollama_body(self, text):
        return {
            "model": "m",
            "message": {"role": "assistant", "content": text},
            "done": True,
            "done_reason": self.finish_reason,
            "prompt_eval_count": 100,
            "eval_count": 10,
        }

    def _openai_body(self, request, text):
        message = {"role": "assistant", "content": text}
        if "tools" in request:
            function = {"name": request["tools"][0]["function"]["name"], "arguments": text}
            message["content"] = None
            message["tool_calls"] = [{"id": "t", "type": "function", "function": function}]
        choice = {"index": 0, "message": message, "finish_reason": self.finish_reason}
        return {"id": "m", "model": "m", "choices": [choice], "usage": self.usage(request)}


class _Handler(BaseHTTPRequestHandler):
    """Records each request, and sends the model's answer."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.headers.append(self.headers)
        self.server.called.set()
        self.server.gate.wait(WAIT_SECONDS)
        status, body = self.server.answer(self.path, request)
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            for name, value in self.server.reply_headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


# Messages and the items of a proposal


def user(text, **fields):
    """Build a user's message."""
    return {"role": "user", "content": text, **fields}


def assistant(text, **fields):
    """Build an assistant's message."""
    return {"role": "assistant", "content": text, **fields}


def add(content, quote, **fields):
    """Build a proposal's addition, with labels and a confidence that pass the gates."""
    labels = {"scope": "user", "durability": "durable", "authority": "descriptive"}
    return {"content": content, "quote": quote, "category": "context", "confidence": 0.9, **labels, **fields}


def remove(fact_id, quote, **fields):
    """Build a proposal's removal."""
    return {"id": fact_id, "quote": quote, "scope": "user", **fields}


def summary(text, quote, section="personalContext", **fields):
    """Build a proposal's rewrite of one summary."""
    return {"section": section, "text": text, "quote": quote, "scope": "user", "authority": "descriptive", **fields}


def days_ago(days):
    """Return the time so many days ago, in ISO format."""
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()


# Reading results


def contents(memory, **scope):
    """Return the sorted texts of the facts of one user and agent."""
    return sorted(fact["content"] for fact in memory.get(**scope)["facts"])


def reasons(receipt):
    """Return the reason for each rejected item of a receipt."""
    return [item["reason"] for item in receipt["rejected"]]


# The store under test, which is files or PostgreSQL


def store_settings(root):
    """Return the settings that name the store under test, for code that does not read the environment."""
    return {"storage_path": root, "database_url": os.environ.get(DATABASE_VARIABLE)}


def new_store(root):
    """Open the store under test directly. The caller closes it."""
    return open_store(BackendSettings(**store_settings(root)))


def users_of(root):
    """Return the users that the store under test has."""
    with closing(new_store(root)) as store:
        return store.users()


def run_sql_if_postgres(statement):
    """Run SQL and return its rows if PostgreSQL is under test. On files, do nothing and return no rows."""
    from tests.support.postgres import sql  # That module imports this one.

    url = os.environ.get(DATABASE_VARIABLE)
    if not url:
        return []
    return sql(url, statement)


def files_containing(root, text):
    """Return the files under `root` that contain this text, in any case.

    On PostgreSQL the tables are searched too. Each is named like the folder that it stands for, such as `.history`.
    """
    from tests.support.postgres import tables_containing  # That module imports this one.

    paths = []
    if url := os.environ.get(DATABASE_VARIABLE):
        paths = [Path(f".{table}") for table in tables_containing(url, text)]
    for path in root.rglob("*"):
        if path.is_file() and text.encode().lower() in path.read_bytes().lower():
            paths.append(path)
    return paths


def fact_file(root, fact_id):
    """Return the path of a fact's Markdown file."""
    return next(root.rglob(f"{fact_id}.md"))


# Small tools


def write_files(folder, files):
    """Write `{relative path: text or bytes}` under a folder, and return the folder."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def on_files(*values):
    """Mark one case of a `both_stores` test to run on files only, because what it varies does not involve the store."""
    return pytest.param(*values, marks=pytest.mark.files_only)


def eventually(condition):
    """Call `condition` until it returns something true, and return that. Fail after `WAIT_SECONDS`."""
    deadline = time.monotonic() + WAIT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


# Processes and servers


def python(code, *arguments, **options):
    """Start a process that runs this code. It starts quickly, because the slow imports are already done."""
    return Forked([sys.executable, "-c", textwrap.dedent(code), *arguments], **options)


def new_python(code, *arguments, **options):
    """Start a new interpreter that runs this code, for a test of what it imports or of how it exits."""
    return subprocess.Popen([sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)], **options)


def free_port():
    """Return a port on loopback that nothing listens on."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(*arguments):
    """Run `qcdoc-mem-mcp` on a free port, and yield its address."""
    with server_process(*arguments) as (address, _):
        yield address


@contextmanager
def server_process(*arguments, **options):
    """Run `qcdoc-mem-mcp` on a free port, and yield its address and its process."""

    def is_listening():
        assert server.poll() is None
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    port = free_port()
    with Forked([BIN / "qcdoc-mem-mcp", "--port", str(port), *arguments], **options) as server:
        try:
            eventually(is_listening)
            yield f"http://127.0.0.1:{port}", server
        finally:
            server.terminate()


@contextmanager
def web_page(*arguments):
    """Run `qcdoc-mem web` on a free port, and yield its address. It must end cleanly, having logged nothing else."""
    with (
        tempfile.TemporaryFile("a+") as log,
        Forked([BIN / "qcdoc-mem", "web", "--port", "0", *arguments], stderr=log) as server,
    ):

        def first_line():
            log.seek(0)
            return log.readline()

        try:
            yield eventually(first_line).split()[3]  # The line begins "Memory is at ADDRESS".
        finally:
            server.terminate()
        assert server.wait(WAIT_SECONDS) == 0
        log.seek(0)
        _, _, later_lines = log.read().partition("\n")
        assert later_lines == ""


async def call_memory_tool(client, name, **arguments):
    """Call the MCP tool `memory_<name>`, check that the parts of its result agree, and return the result's JSON."""
    result = await client.call_tool(f"memory_{name}", arguments)
    body = json.loads(result.content[0].text)
    assert result.structured_content == (None if result.is_error else body)
    assert result.is_error == ("kind" in body)
    return body
