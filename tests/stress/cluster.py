"""A crash test of a cluster on PostgreSQL: two servers, which clients call in turn, and three workers.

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
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from itertools import cycle
from pathlib import Path
from urllib.request import Request, urlopen

from qcdoc_mem import open_memory
from tests.stress.soak import USERS, Workload, build_report, conversation_in, print_and_exit, propose_statements
from tests.support.common import BIN, ScriptedModel, eventually, server_process, user
from tests.support.postgres import Server, sql, tables_containing
from tests.support.processes import Forked

SERVERS = 2
WORKERS = 3
KILLS_IN_A_ROUND = 2
DOWN_SECONDS = 2
HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json, text/event-stream",
    "MCP-Protocol-Version": "2025-06-18",
}


def call(address, operation, **arguments):
    """Call a tool in one request with no session, which any server behind a load balancer must be able to answer."""
    parameters = {"name": f"memory_{operation}", "arguments": arguments}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": parameters}
    with urlopen(Request(f"{address}/mcp", json.dumps(request).encode(), HEADERS), timeout=60) as response:
        return json.loads(json.load(response)["result"]["content"][0]["text"])


def is_error(result):
    """Return whether a tool's result is an error."""
    return "kind" in result


class SlowModel:
    """Answers model requests after half a second, and knows who is waiting for it.

    Each worker is given a different model name, so a request's model name says which worker sent it.
    """

    def __init__(self):
        self.calls = 0
        self._in_progress = {}

    def __call__(self, request):
        conversation = conversation_in(request)
        self.calls += 1
        call_id = object()
        self._in_progress[call_id] = (request["model"], conversation)
        time.sleep(0.5)
        del self._in_progress[call_id]
        return propose_statements(conversation)

    def callers(self, about=""):
        """Return the workers that are in a call whose conversation contains this text."""
        return [worker for worker, conversation in list(self._in_progress.values()) if about in conversation]


class Cluster:
    """The database, the servers and the workers, and the things that can be done to them. `stack` stops them all."""

    def __init__(self, stack, folder, rng):
        self.stack = stack
        self.rng = rng
        self.counts = Counter()
        self.faults = Counter()
        self.slowest_refusal_seconds = 0

        self.database = stack.enter_context(Server("fsync=on"))
        self.url = self.database.url("ready")
        self.model = SlowModel()
        endpoint = stack.enter_context(ScriptedModel())
        endpoint.reply = self.model
        settings = {
            "database_url": self.url,
            "storage_path": str(folder / "unused"),
            "model": endpoint.settings,
            "debounce_seconds": 0.2,
            "max_facts": 100_000,
            "background_extraction": False,
        }
        self.config = folder / "config.json"
        self.config.write_text(json.dumps({"memory": {"backend_config": settings}}))

        self.servers = []
        for _ in range(SERVERS):
            address, _ = stack.enter_context(server_process("--config", self.config, stderr=subprocess.DEVNULL))
            self.servers.append(address)
        self.workers = {}
        self._workers_started = 0
        for _ in range(WORKERS):
            self.add_worker()

    def check(self, condition, fault):
        """Count a fault unless the condition is true. The report lists the fault either way."""
        self.faults[fault] += 0 if condition else 1

    def add_worker(self):
        """Start a worker with a model name of its own."""
        self._workers_started += 1
        name = f"worker{self._workers_started}"
        command = [BIN / "qcdoc-mem", "worker", "--config", self.config]
        process = Forked(command, env={**os.environ, "QCDOC_MEM_LLM_MODEL": name}, stderr=subprocess.DEVNULL)
        self.workers[name] = self.stack.enter_context(process)
        self.stack.callback(process.kill)

    def kill_a_worker(self):
        """Kill a worker during a model call, and start another."""
        busy_workers = eventually(lambda: [name for name in self.model.callers() if name in self.workers])
        self.workers.pop(self.rng.choice(busy_workers)).kill()
        self.counts["workers killed in a model call"] += 1
        self.add_worker()

    def forget_a_user(self):
        """Have one server store and cache a user's words, and the other erase them while the model has their batch."""
        writer, eraser = self.rng.sample(self.servers, 2)
        user_id = f"gone{self.counts['users forgotten']}"
        messages = [user("I own locker 7 in zqxgone hall")]

        call(writer, "remember", content="Likes zqxgone", user_id=user_id)
        self.check("zqxgone" in str(call(eraser, "get", user_id=user_id)), "a write was not seen by the other node")
        call(writer, "remember_conversation", messages=messages, thread_id="t", user_id=user_id)
        call(writer, "context", user_id=user_id)

        eventually(lambda: self.model.callers("zqxgone"))
        if not is_error(call(eraser, "forget", user_id=user_id)):
            self.counts["users forgotten"] += 1
        call(writer, "remember_conversation", messages=messages, thread_id="t", user_id=user_id)
        self.check(call(writer, "context", user_id=user_id)["context"] == "", "a forgotten user was shown")

    def crash_the_database(self):
        """Stop the database during a model call, check that the servers refuse calls, and wait for them to recover."""
        eventually(self.model.callers)
        self.database.stop()
        restart_at = time.monotonic() + DOWN_SECONDS
        for address in cycle(self.servers):
            started = time.monotonic()
            if started > restart_at:
                break
            self.check(call(address, "context").get("kind") == "backend_error", "no backend_error while it was down")
            self.slowest_refusal_seconds = max(self.slowest_refusal_seconds, time.monotonic() - started)
        self.database.start()
        self.counts["database crashes"] += 1
        eventually(lambda: not any(is_error(call(address, "context")) for address in self.servers))


def run_client(servers, workload, stop):
    """Call the servers in turn until `stop` is set."""
    for address in cycle(servers):
        operation, arguments, text = workload.next_call()
        result = call(address, operation, **arguments, user_id=workload.user_id)
        workload.log_result(operation, text, result)
        if stop.wait(workload.pause_seconds() / 2):
            return


def run_rounds(cluster, rounds, log):
    """Disrupt the cluster while a client for each user keeps calling it."""
    stop = threading.Event()
    clients = []
    for user_id in USERS:
        clients.append(threading.Thread(target=run_client, args=(cluster.servers, Workload(user_id, log), stop)))
    try:
        for thread in clients:
            thread.start()
        for _ in range(rounds):
            for _ in range(KILLS_IN_A_ROUND):
                cluster.kill_a_worker()
            cluster.forget_a_user()
            cluster.crash_the_database()
        for thread in clients:
            cluster.check(thread.is_alive(), "a client got no answer")
    finally:
        stop.set()
        for thread in clients:
            thread.join()


def run(folder, rounds, rng):
    """Run the test in an empty folder, and return its report."""
    log = folder / "log"
    log.touch()
    with ExitStack() as stack:
        cluster = Cluster(stack, folder, rng)
        run_rounds(cluster, rounds, log)
        drained = False
        with suppress(AssertionError):  # There is no flush, so the workers must recover the work themselves.
            drained = eventually(lambda: not sql(cluster.url, "select from inbox"))
        for worker in cluster.workers.values():
            cluster.check(worker.poll() is None, "a worker ended by itself")
        receipts = [receipt for (receipt,) in sql(cluster.url, "select data from receipts")]
        with open_memory(config=cluster.config) as memory:
            report = build_report(memory, log, receipts, drained)
        faults = report["faults"] | cluster.faults
        faults["errors"] = [error for error in faults["errors"] if not error.startswith("cannot use the database")]
        faults["a forgotten user's text is in"] = tables_containing(cluster.url, "zqxgone")
        faults["kept on the local disk"] = (folder / "unused").exists()
    return {
        **report,
        "faults": faults,
        **cluster.counts,
        "model calls": cluster.model.calls,
        "slowest refusal, s": round(cluster.slowest_refusal_seconds, 2),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.disable()
    with tempfile.TemporaryDirectory() as folder:
        report = run(Path(folder), options.rounds, random.Random(options.seed))
    print_and_exit(report)


if __name__ == "__main__":
    main()
