"""One folder, an HTTP server and two SDK processes, 32 clients, a model that fails a third of the time, and kill -9.

    .venv/bin/python -m tests.stress.soak [--kills 100] [--seed 0]

Everything is on loopback. It exits with 1 if an acknowledged write is missing or was applied twice, if a user was
shown another's text, or if `doctor` finds anything.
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
from pathlib import Path

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from qcdoc_mem import QcdocMemError, open_memory
from tests.support.common import BIN, PROJECT, ScriptedModel, add, free_port, user

USERS = "amber birch cedar delta ember fjord grove heron".split()
HTTP_CLIENTS, SDK_THREADS = 24, 4
STATEMENT = re.compile(r"I own locker \d+ in ([a-z]+) hall")
LONGEST_SECONDS = 1_800


class Script:
    """One client's next call, and a log of what it was told. No text is sent twice, so a duplicate is a fault."""

    def __init__(self, name, log):
        self.name, self.random, self.log = name, random.SystemRandom(), os.open(log, os.O_WRONLY | os.O_APPEND)

    def next_call(self):
        text = f"I own locker {self.random.randrange(10**9, 10**10)} in {self.name} hall"
        calls = {
            "remember": {"content": text},
            "remember_conversation": {"messages": [user(text)], "thread_id": f"t{self.random.randrange(3)}"},
            "search": {"query": f"locker {self.random.choice(USERS)} hall"},
            "context": {"query": "hall", "max_tokens": 300},
            "history": {"limit": 3},
            "flush": {"timeout_seconds": 1},
        }
        (operation,) = self.random.choices(list(calls), [3, 3, 2, 1, 1, 0.3])
        return operation, calls[operation], text

    def note(self, operation, text, result):
        foreign = set(STATEMENT.findall(json.dumps(result))) - {self.name}
        kind = "error" if "kind" in result else "leak" if foreign else operation
        os.write(self.log, json.dumps([kind, self.name, result["error"] if kind == "error" else text]).encode() + b"\n")

    def pause(self):
        return self.random.uniform(0.5, 2.5)


def sdk_process(config, log, names):
    memory = open_memory(config=config)

    def work(script):
        while True:
            operation, arguments, text = script.next_call()
            try:
                result = getattr(memory, operation)(**arguments, user_id=script.name)
            except QcdocMemError as error:
                result = {"error": "".join(traceback.format_exception(error)), "kind": error.kind}
            script.note(operation, text, result)
            time.sleep(script.pause())

    for name in names:
        threading.Thread(target=work, args=(Script(name, log),)).start()


async def http_client(address, token, script):
    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http:
        while True:
            with suppress(Exception):  # The server is down, or was killed during the call.
                async with Client(streamable_http_client(address, http_client=http)) as client:
                    while True:
                        operation, arguments, text = script.next_call()
                        answer = await client.call_tool(f"memory_{operation}", arguments)
                        script.note(operation, text, json.loads(answer.content[0].text))
                        await asyncio.sleep(script.pause())
            await asyncio.sleep(script.pause())


def reply(request, calls, dice):
    calls["all"] += 1
    if dice.random() < 1 / 3:
        calls["failed"] += 1
        return dice.choice([(500, "overloaded"), "Sorry, no JSON today.", '{"add": [{"content": "cut'])
    said = request["messages"][-1]["content"].partition("<conversation")[2].partition("</conversation")[0]
    return {"add": [add(found[0], found[0]) for found in STATEMENT.finditer(said)]}


async def storm(commands, clients, kills, dice, watch):
    def start(name):
        return subprocess.Popen(commands[name], cwd=PROJECT, stderr=subprocess.DEVNULL)

    processes, killed = {name: start(name) for name in commands}, Counter()
    tasks = [asyncio.create_task(client) for client in clients]
    try:
        async with asyncio.timeout(LONGEST_SECONDS):
            while killed.total() < kills:
                await asyncio.sleep(dice.uniform(1, 7))
                name = dice.choice(list(processes))
                assert processes[name].poll() is None, f"{name} ended by itself"
                processes[name].kill()
                processes[name].wait()
                processes[name], killed[name] = start(name), killed[name] + 1
                await asyncio.to_thread(watch)
    finally:
        for process in processes.values():
            process.kill()
            process.wait()
        while tasks := [task for task in tasks if task.cancel()]:  # The MCP client may swallow a cancellation.
            await asyncio.wait(tasks, timeout=1)
    return killed


def soak(folder, kills, dice):
    root, log, config, port = folder / "memory", folder / "log", folder / "config.json", free_port()
    log.touch()
    calls, receipts = Counter(), {}

    def watch():
        """Only the latest receipts are kept, so they are gathered along the way."""
        for path in root.glob("users/*/.receipts/*.json"):
            with suppress(FileNotFoundError):
                receipts[path.name] = receipts.get(path.name) or json.loads(path.read_bytes())

    with ScriptedModel() as model:
        model.reply = lambda request: reply(request, calls, dice)
        settings = {"storage_path": str(root), "model": model.settings, "debounce_seconds": 0.5, "max_facts": 100_000}
        config.write_text(json.dumps({"memory": {"backend_config": settings}}))
        with open_memory(config=config) as memory:
            tokens = {name: memory.create_token(user_id=name)["token"] for name in USERS}
        sdk = [sys.executable, "-m", "tests.stress.soak", "--sdk", config, log]
        commands = {
            "server": [BIN / "qcdoc-mem-mcp", "--auth", "--port", str(port), "--config", config],
            "sdk 1": [*sdk, *USERS[:SDK_THREADS]],
            "sdk 2": [*sdk, *USERS[SDK_THREADS:]],
        }
        names = [USERS[number % len(USERS)] for number in range(HTTP_CLIENTS)]
        clients = [http_client(f"http://127.0.0.1:{port}/mcp", tokens[name], Script(name, log)) for name in names]
        killed = asyncio.run(storm(commands, clients, kills, dice, watch))
        with open_memory(config=config) as memory:
            drained = any(watch() or memory.flush()["ok"] for _ in range(50))
            watch()
            model.reply = {}
            return verdict(memory, log, receipts.values(), drained) | {
                "kills": dict(killed),
                "model calls": dict(calls),
            }


def verdict(memory, log, receipts, drained):
    told = [json.loads(line) for line in log.read_text().splitlines()]
    stored = Counter((name, fact["content"]) for name in USERS for fact in memory.get(user_id=name)["facts"])
    commits = (commit for name in USERS for commit in memory.history(user_id=name, limit=10**9)["commits"])
    changes = Counter(change["after"]["content"] for commit in commits for change in commit["changes"])
    acknowledged = [(name, text) for kind, name, text in told if kind.startswith("remember")]
    faults = {
        "lost": sum(write not in stored for write in acknowledged),
        "stored twice, or not once in history": sum(
            times != 1 or changes[text] != 1 for (_, text), times in stored.items()
        ),
        "extracted twice": sum(item["reason"] == "duplicate" for receipt in receipts for item in receipt["rejected"]),
        "in another user's memory": sum(STATEMENT.findall(text) != [name] for name, text in stored),
        "shown to another user": sum(kind == "leak" for kind, _, _ in told),
        "errors": sorted({text for kind, _, text in told if kind == "error"}),
        "left queued": int(not drained),
        "doctor": [check["detail"] for check in memory.doctor()["checks"] if not check["ok"]],
        "nothing was acknowledged": int(not acknowledged),
    }
    return {"calls": dict(Counter(kind for kind, _, _ in told)), "facts": len(stored), "faults": faults}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sdk", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    logging.disable()
    if options.sdk:
        return sdk_process(*options.sdk[:2], options.sdk[2:])
    with tempfile.TemporaryDirectory() as folder:
        report = soak(Path(folder), options.kills, random.Random(options.seed))
    print(json.dumps(report, indent=2))
    return sys.exit(any(report["faults"].values()))


if __name__ == "__main__":
    main()
