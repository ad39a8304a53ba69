"""Two servers behind a round-robin balancer and three workers on PostgreSQL, with kill -9 and database crashes.

    .venv/bin/python -m tests.stress.cluster [--rounds 10] [--seed 0]

In each round, workers are killed during model calls, a user is forgotten while their batch is with the model, and the
database is stopped without a checkpoint. Everything is on loopback. It exits with 1 on any fault.
"""

import argparse
import json
import logging
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from itertools import cycle
from pathlib import Path
from urllib.request import Request, urlopen

from qcdoc_mem import open_memory
from tests.stress.soak import STATEMENT, USERS, Script, verdict
from tests.support.common import BIN, ScriptedModel, add, eventually, server_process, user
from tests.support.postgres import Server, sql, tables_holding
from tests.support.processes import Forked

KILLS_IN_A_ROUND, DOWN_SECONDS = 2, 2
HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json, text/event-stream",
    "MCP-Protocol-Version": "2025-06-18",
}


def call(address, operation, **arguments):
    """One bare request, with no session, as any server behind a balancer may be sent."""
    parameters = {"name": f"memory_{operation}", "arguments": arguments}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": parameters}
    with urlopen(Request(f"{address}/mcp", json.dumps(request).encode(), HEADERS), timeout=60) as answer:
        return json.loads(json.load(answer)["result"]["content"][0]["text"])


class Model:
    """Each worker gives the model a name of its own, so that it is known who is in a call."""

    def __init__(self):
        self.in_call, self.calls = {}, 0

    def __call__(self, request):
        said = request["messages"][-1]["content"].partition("<conversation")[2].partition("</conversation")[0]
        self.calls += 1
        self.in_call[key := object()] = request["model"], said
        time.sleep(0.5)
        del self.in_call[key]
        return {"add": [add(found[0], found[0]) for found in STATEMENT.finditer(said)]}

    def callers(self, about=""):
        return [name for name, said in list(self.in_call.values()) if about in said]


class Cluster:
    def __init__(self, stack, folder, dice):
        self.stack, self.dice, self.config, self.model = stack, dice, folder / "config.json", Model()
        self.database, scripted = stack.enter_context(Server("fsync=on")), stack.enter_context(ScriptedModel())
        scripted.reply, self.url, self.started = self.model, self.database.url("ready"), 0
        settings = {"database_url": self.url, "storage_path": str(folder / "unused"), "model": scripted.settings}
        settings |= {"debounce_seconds": 0.2, "max_facts": 100_000, "background_extraction": False}
        self.config.write_text(json.dumps({"memory": {"backend_config": settings}}))
        quiet = {"stderr": subprocess.DEVNULL}
        self.servers = [stack.enter_context(server_process("--config", self.config, **quiet))[0] for _ in range(2)]
        self.workers, self.counts, self.faults, self.slowest = {}, Counter(), Counter(), 0
        for _ in range(3):
            self.add_worker()

    def add_worker(self):
        self.started += 1
        named = {**os.environ, "QCDOC_MEM_LLM_MODEL": (name := f"worker{self.started}")}
        process = Forked([BIN / "qcdoc-mem", "worker", "--config", self.config], env=named, stderr=subprocess.DEVNULL)
        self.workers[name] = self.stack.enter_context(process)
        self.stack.callback(process.kill)

    def kill_a_worker(self):
        name = self.dice.choice(eventually(lambda: [each for each in self.model.callers() if each in self.workers]))
        self.workers.pop(name).kill()
        self.counts["workers killed in a model call"] += 1
        self.add_worker()

    def forget_a_user(self):
        """One node takes their words, and has them cached. The other erases them."""
        one, other = self.dice.sample(self.servers, 2)
        name, text = f"gone{self.counts['users forgotten']}", "I own locker 7 in zqxgone hall"
        call(one, "remember", content="Likes zqxgone", user_id=name)
        self.faults["a write was not seen by the other node"] += "zqxgone" not in str(call(other, "get", user_id=name))
        call(one, "remember_conversation", messages=[user(text)], thread_id="t", user_id=name)
        call(one, "context", user_id=name)
        eventually(lambda: self.model.callers("zqxgone"))
        self.counts["users forgotten"] += "kind" not in call(other, "forget", user_id=name)
        call(one, "remember_conversation", messages=[user(text)], thread_id="t", user_id=name)
        self.faults["a forgotten user was shown"] += call(one, "context", user_id=name)["context"] != ""

    def crash_the_database(self):
        eventually(self.model.callers)
        self.database.stop()
        until = time.monotonic() + DOWN_SECONDS
        for address in cycle(self.servers):
            if (started := time.monotonic()) > until:
                break
            self.faults["no backend_error while it was down"] += call(address, "context").get("kind") != "backend_error"
            self.slowest = max(self.slowest, time.monotonic() - started)
        self.database.start()
        self.counts["database crashes"] += 1
        eventually(lambda: all("kind" not in call(address, "context") for address in self.servers))


def client(servers, script, stop):
    for address in cycle(servers):
        operation, arguments, text = script.next_call()
        script.note(operation, text, call(address, operation, **arguments, user_id=script.name))
        if stop.wait(script.pause() / 2):
            return


def run(folder, rounds, dice):
    (log := folder / "log").touch()
    with ExitStack() as stack:
        cluster, stop = Cluster(stack, folder, dice), threading.Event()
        clients = [threading.Thread(target=client, args=(cluster.servers, Script(name, log), stop)) for name in USERS]
        try:
            for thread in clients:
                thread.start()
            for _ in range(rounds):
                for _ in range(KILLS_IN_A_ROUND):
                    cluster.kill_a_worker()
                cluster.forget_a_user()
                cluster.crash_the_database()
            cluster.faults["a client got no answer"] = sum(not thread.is_alive() for thread in clients)
        finally:
            stop.set()
            for thread in clients:
                thread.join()
        drained = False
        with suppress(AssertionError):  # With no flush, so that it is the workers who recover the work.
            drained = eventually(lambda: not sql(cluster.url, "select from inbox"))
        cluster.faults["a worker ended by itself"] = sum(each.poll() is not None for each in cluster.workers.values())
        receipts = [receipt for (receipt,) in sql(cluster.url, "select data from receipts")]
        with open_memory(config=cluster.config) as memory:
            report = verdict(memory, log, receipts, drained)
        faults = report["faults"] | cluster.faults
        faults["errors"] = [each for each in faults["errors"] if not each.startswith("cannot use the database")]
        faults["a forgotten user's text is in"] = tables_holding(cluster.url, "zqxgone")
        faults["kept on the local disk"] = (folder / "unused").exists()
    figures = {**cluster.counts, "model calls": cluster.model.calls, "slowest refusal, s": round(cluster.slowest, 2)}
    return {**report, "faults": faults, **figures}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.disable()
    with tempfile.TemporaryDirectory() as folder:
        report = run(Path(folder), options.rounds, random.Random(options.seed))
    print(json.dumps(report, indent=2))
    sys.exit(any(report["faults"].values()))


if __name__ == "__main__":
    main()
