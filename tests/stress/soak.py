"""A soak test of the file store, in which processes are killed at random while clients keep writing.

    .venv/bin/python -m tests.stress.soak [--kills 100] [--seed 0]

An HTTP server and two SDK processes share one folder, and serve 32 clients. The model fails a third of the time.
Everything is on loopback. The test exits with 1 if an acknowledged write is missing or was applied twice, if a user
was shown another's text, or if `doctor` finds anything.
"""

import argparse
import asyncio
import json
import logging
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from qcdoc_mem import QcdocMemError, open_memory
from tests.support.common import BIN, PROJECT, ScriptedModel, add, free_port, reasons, user

USERS = "amber birch cedar delta ember fjord grove heron".split()
HTTP_CLIENTS = 24
SDK_THREADS = 4
STATEMENT = re.compile(r"I own locker \d+ in ([a-z]+) hall")
"""Every text that a client sends. The hall is named after the user, so that a leak shows."""
TIME_LIMIT_SECONDS = 1_800
MAX_FLUSHES = 50
OPERATION_WEIGHTS = {"remember": 3, "remember_conversation": 3, "search": 2, "context": 1, "history": 1, "flush": 0.3}


@dataclass
class LogEntry:
    """The outcome of one call. `kind` is the operation's name if all went well, and otherwise "error" or "leak"."""

    kind: str
    user_id: str
    text: str
    """The statement that was made for the call, or the error's message."""


class Workload:
    """Chooses one client's calls, and logs their results. No text is sent twice, so a duplicate is a fault."""

    def __init__(self, user_id, log):
        self.user_id = user_id
        self._rng = random.SystemRandom()
        self._log = os.open(log, os.O_WRONLY | os.O_APPEND)

    def next_call(self):
        """Return an operation, its arguments, and the statement that it stores if it is a write."""
        text = f"I own locker {self._rng.randrange(10**9, 10**10)} in {self.user_id} hall"
        arguments = {
            "remember": {"content": text},
            "remember_conversation": {"messages": [user(text)], "thread_id": f"t{self._rng.randrange(3)}"},
            "search": {"query": f"locker {self._rng.choice(USERS)} hall"},
            "context": {"query": "hall", "max_tokens": 300},
            "history": {"limit": 3},
            "flush": {"timeout_seconds": 1},
        }
        (operation,) = self._rng.choices(list(OPERATION_WEIGHTS), list(OPERATION_WEIGHTS.values()))
        return operation, arguments[operation], text

    def log_result(self, operation, text, result):
        """Append the outcome to the log that all clients share, in one write, so that a kill cannot tear it."""
        other_users = set(STATEMENT.findall(json.dumps(result))) - {self.user_id}
        if "kind" in result:
            entry = LogEntry("error", self.user_id, result["error"])
        elif other_users:
            entry = LogEntry("leak", self.user_id, text)
        else:
            entry = LogEntry(operation, self.user_id, text)
        os.write(self._log, json.dumps(asdict(entry)).encode() + b"\n")

    def pause_seconds(self):
        """Return how long to wait before the next call."""
        return self._rng.uniform(0.5, 2.5)


def run_sdk_clients(config, log, user_ids):
    """Start a thread for each user that calls the SDK until the process is killed."""
    memory = open_memory(config=config)

    def work(workload):
        while True:
            operation, arguments, text = workload.next_call()
            try:
                result = getattr(memory, operation)(**arguments, user_id=workload.user_id)
            except QcdocMemError as error:
                result = {"error": "".join(traceback.format_exception(error)), "kind": error.kind}
            workload.log_result(operation, text, result)
            time.sleep(workload.pause_seconds())

    for user_id in user_ids:
        threading.Thread(target=work, args=(Workload(user_id, log),)).start()


async def run_http_client(address, token, workload):
    """Call the server until cancelled, and connect again whenever it is killed."""
    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http:
        while True:
            with suppress(Exception):  # The server is down, or was killed during the call.
                async with Client(streamable_http_client(address, http_client=http)) as client:
                    while True:
                        operation, arguments, text = workload.next_call()
                        answer = await client.call_tool(f"memory_{operation}", arguments)
                        workload.log_result(operation, text, json.loads(answer.content[0].text))
                        await asyncio.sleep(workload.pause_seconds())
            await asyncio.sleep(workload.pause_seconds())


def conversation_in(request):
    """Return the part of a model request that has the conversation."""
    prompt = request["messages"][-1]["content"]
    return prompt.partition("<conversation")[2].partition("</conversation")[0]


def propose_statements(conversation):
    """Build the proposal that adds every statement in a conversation."""
    return {"add": [add(match[0], match[0]) for match in STATEMENT.finditer(conversation)]}


def unreliable_reply(request, calls, rng):
    """Answer a model request, or a third of the time fail with an error, prose or cut-off JSON."""
    calls["all"] += 1
    if rng.random() < 1 / 3:
        calls["failed"] += 1
        return rng.choice([(500, "overloaded"), "Sorry, no JSON today.", '{"add": [{"content": "cut'])
    return propose_statements(conversation_in(request))


async def kill_at_random(commands, clients, kills, rng, after_kill):
    """Run the commands and the clients, and kill and restart processes. Return how often each was killed."""

    def start(name):
        return subprocess.Popen(commands[name], cwd=PROJECT, stderr=subprocess.DEVNULL)

    processes = {name: start(name) for name in commands}
    killed = Counter()
    tasks = [asyncio.create_task(client) for client in clients]
    try:
        async with asyncio.timeout(TIME_LIMIT_SECONDS):
            while killed.total() < kills:
                await asyncio.sleep(rng.uniform(1, 7))
                name = rng.choice(list(processes))
                assert processes[name].poll() is None, f"{name} ended by itself"
                processes[name].kill()
                processes[name].wait()
                processes[name] = start(name)
                killed[name] += 1
                await asyncio.to_thread(after_kill)
    finally:
        for process in processes.values():
            process.kill()
            process.wait()
        await cancel_all(tasks)
    return killed


async def cancel_all(tasks):
    """Cancel tasks again and again until they end, because the MCP client may swallow a cancellation."""
    while not all(task.done() for task in tasks):
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=1)


def soak(folder, kills, rng):
    """Run the test in an empty folder, and return its report."""
    root = folder / "memory"
    log = folder / "log"
    config = folder / "config.json"
    port = free_port()
    log.touch()
    calls = Counter()
    receipts = {}

    def collect_receipts():
        """Read the new receipts. The store keeps only the latest, so they must be collected along the way."""
        for path in root.glob("users/*/.receipts/*.json"):
            with suppress(FileNotFoundError):
                if path.name not in receipts:
                    receipts[path.name] = json.loads(path.read_bytes())

    with ScriptedModel() as model:
        model.reply = lambda request: unreliable_reply(request, calls, rng)
        settings = {"storage_path": str(root), "model": model.settings, "debounce_seconds": 0.5, "max_facts": 100_000}
        config.write_text(json.dumps({"memory": {"backend_config": settings}}))
        with open_memory(config=config) as memory:
            tokens = {user_id: memory.create_token(user_id=user_id)["token"] for user_id in USERS}
        sdk = [sys.executable, "-m", "tests.stress.soak", "--sdk", config, log]
        commands = {
            "server": [BIN / "qcdoc-mem-mcp", "--auth", "--port", str(port), "--config", config],
            "sdk 1": [*sdk, *USERS[:SDK_THREADS]],
            "sdk 2": [*sdk, *USERS[SDK_THREADS:]],
        }
        clients = []
        for number in range(HTTP_CLIENTS):
            user_id = USERS[number % len(USERS)]
            clients.append(run_http_client(f"http://127.0.0.1:{port}/mcp", tokens[user_id], Workload(user_id, log)))
        killed = asyncio.run(kill_at_random(commands, clients, kills, rng, collect_receipts))
        with open_memory(config=config) as memory:
            drained = False
            for _ in range(MAX_FLUSHES):
                collect_receipts()
                if memory.flush()["ok"]:
                    drained = True
                    break
            collect_receipts()
            model.reply = {}
            report = build_report(memory, log, receipts.values(), drained)
    return {**report, "kills": dict(killed), "model calls": dict(calls)}


def build_report(memory, log, receipts, drained):
    """Compare what the clients were told with what is stored. In a good run, every value in "faults" is 0 or empty."""
    entries = [LogEntry(**json.loads(line)) for line in log.read_text().splitlines()]
    calls = Counter(entry.kind for entry in entries)
    acknowledged = [(entry.user_id, entry.text) for entry in entries if entry.kind.startswith("remember")]

    times_stored = Counter()
    times_in_history = Counter()
    for user_id in USERS:
        for fact in memory.get(user_id=user_id)["facts"]:
            times_stored[user_id, fact["content"]] += 1
        for commit in memory.history(user_id=user_id, limit=10**9)["commits"]:
            for change in commit["changes"]:
                times_in_history[change["after"]["content"]] += 1

    repeated = 0
    misplaced = 0
    for (user_id, text), times in times_stored.items():
        if times != 1 or times_in_history[text] != 1:
            repeated += 1
        if STATEMENT.findall(text) != [user_id]:
            misplaced += 1

    rejections = Counter()
    for receipt in receipts:
        rejections.update(reasons(receipt))

    faults = {
        "lost": len([write for write in acknowledged if write not in times_stored]),
        "stored twice, or not once in history": repeated,
        "extracted twice": rejections["duplicate"],
        "in another user's memory": misplaced,
        "shown to another user": calls["leak"],
        "errors": sorted({entry.text for entry in entries if entry.kind == "error"}),
        "left queued": 0 if drained else 1,
        "doctor": [check["detail"] for check in memory.doctor()["checks"] if not check["ok"]],
        "nothing was acknowledged": 0 if acknowledged else 1,
    }
    return {"calls": dict(calls), "facts": len(times_stored), "faults": faults}


def print_and_exit(report):
    """Print a report, and exit with 1 if it has any fault."""
    print(json.dumps(report, indent=2))
    sys.exit(1 if any(report["faults"].values()) else 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sdk", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    logging.disable()
    if options.sdk:
        config, log, *user_ids = options.sdk
        run_sdk_clients(config, log, user_ids)
        return
    with tempfile.TemporaryDirectory() as folder:
        report = soak(Path(folder), options.kills, random.Random(options.seed))
    print_and_exit(report)


if __name__ == "__main__":
    main()
