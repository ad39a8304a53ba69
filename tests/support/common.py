"""The scripted model, and small helpers that the tests share."""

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

from qcdoc_mem.settings import DATABASE_VARIABLE, BackendSettings
from qcdoc_mem.storage.opening import open_store
from tests.support.processes import Forked

WAIT_SECONDS = 60
BIN = Path(sys.executable).parent
PROJECT = Path(__file__).resolve().parents[2]


class ScriptedModel(ThreadingHTTPServer):
    """A chat endpoint on loopback that speaks OpenAI's, Anthropic's and Ollama's protocols.

    `reply` is a proposal, raw text, or a function of the request. While `gate` is clear, calls wait.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply, self.status, self.finish_reason, self.error = {}, 200, "stop", "scripted failure"
        self.requests, self.headers, self.reply_headers = [], [], {}
        self.called, self.gate = threading.Event(), threading.Event()
        self.gate.set()
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.settings = {"provider": "openai", "model": "scripted", "base_url": f"{self.address}/v1"}

    def prompt(self, index=-1):
        return self.requests[index]["messages"][-1]["content"]

    def usage(self, request):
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
        reply = self.reply(request) if callable(self.reply) else self.reply
        if isinstance(reply, tuple) or self.status != 200:
            status, message = reply if isinstance(reply, tuple) else (self.status, self.error)
            return status, {"error": {"message": message}}
        text = reply if isinstance(reply, str) else json.dumps(reply)
        message = {"role": "assistant", "content": text}
        if path.split("?")[0].endswith("/messages"):
            tool = "tools" in request and {"type": "tool_use", "id": "t", "name": request["tools"][0]["name"]}
            block = tool | {"input": reply} if tool else {"type": "text", "text": text}
            stop = "max_tokens" if self.finish_reason == "length" else "end_turn"
            details = {"id": "m", "model": "m", "usage": {"input_tokens": 100, "output_tokens": 10}}
            return 200, {**message, **details, "content": [block], "type": "message", "stop_reason": stop}
        if path == "/api/chat":
            counts = {"prompt_eval_count": 100, "eval_count": 10}
            return 200, {"model": "m", "message": message, "done": True, "done_reason": self.finish_reason, **counts}
        if "tools" in request:
            function = {"name": request["tools"][0]["function"]["name"], "arguments": text}
            message |= {"content": None, "tool_calls": [{"id": "t", "type": "function", "function": function}]}
        choice = {"index": 0, "message": message, "finish_reason": self.finish_reason}
        usage = self.usage(request)
        return 200, {"id": "m", "model": "m", "choices": [choice], "usage": usage}


class _Handler(BaseHTTPRequestHandler):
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


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def on_files(*values):
    """A case of a test that runs on both stores, where what sets the case apart does not involve the store."""
    return pytest.param(*values, marks=pytest.mark.files_only)


def user(text, **fields):
    return {"role": "user", "content": text, **fields}


def assistant(text, **fields):
    return {"role": "assistant", "content": text, **fields}


def add(content, quote, **fields):
    labels = {"scope": "user", "durability": "durable", "authority": "descriptive"}
    return {"content": content, "quote": quote, "category": "context", "confidence": 0.9, **labels, **fields}


def remove(fact_id, quote, **fields):
    return {"id": fact_id, "quote": quote, "scope": "user", **fields}


def summary(text, quote, section="personalContext", **fields):
    return {"section": section, "text": text, "quote": quote, "scope": "user", "authority": "descriptive", **fields}


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()


def contents(memory, **who):
    return sorted(fact["content"] for fact in memory.get(**who)["facts"])


def reasons(receipt):
    return [item["reason"] for item in receipt["rejected"]]


def store_settings(root):
    """Name the store under test, for code that does not read the environment."""
    return {"storage_path": root, "database_url": os.environ.get(DATABASE_VARIABLE)}


def new_store(root):
    return open_store(BackendSettings(**store_settings(root)))


def users_of(root):
    with closing(new_store(root)) as store:
        return store.users()


def in_the_database(statement):
    """Run SQL if PostgreSQL is under test."""
    from tests.support.postgres import sql

    return sql(url, statement) if (url := os.environ.get(DATABASE_VARIABLE)) else []


def files_holding(root, text):
    """On PostgreSQL, tables count too, named like the folders that they stand for."""
    from tests.support.postgres import tables_holding

    url = os.environ.get(DATABASE_VARIABLE)
    tables = [Path(f".{name}") for name in tables_holding(url, text)] if url else []
    return tables + [path for path in root.rglob("*") if path.is_file() and text.encode() in path.read_bytes().lower()]


def fact_file(root, fact_id):
    return next(root.rglob(f"{fact_id}.md"))


def eventually(condition):
    deadline = time.monotonic() + WAIT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def python(code, *arguments, **options):
    """Run code in a process that has the slow imports behind it."""
    return Forked([sys.executable, "-c", textwrap.dedent(code), *arguments], **options)


def new_python(code, *arguments, **options):
    """Run code in a new interpreter, for a test of what it imports or of how it exits."""
    return subprocess.Popen([sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)], **options)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(*arguments):
    """Run `qcdoc-mem-mcp` on a free port, and yield its address."""
    with server_process(*arguments) as (address, _):
        yield address


@contextmanager
def server_process(*arguments, **options):

    def listening():
        assert server.poll() is None
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    port = free_port()
    with Forked([BIN / "qcdoc-mem-mcp", "--port", str(port), *arguments], **options) as server:
        try:
            eventually(listening)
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
        try:
            yield eventually(lambda: log.seek(0) or log.readline()).split()[3]
        finally:
            server.terminate()
        assert (server.wait(WAIT_SECONDS), log.seek(0) or log.read().partition("\n")[2]) == (0, "")


async def result_of(client, name, **arguments):
    result = await client.call_tool(f"memory_{name}", arguments)
    written = json.loads(result.content[0].text)
    assert result.structured_content == (None if result.is_error else written)
    assert result.is_error == ("kind" in written)
    return written
