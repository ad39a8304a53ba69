"""Time one user among a hundred thousand, and extraction by one worker and by four, on a temporary PostgreSQL.

    scripts/postgres && .venv/bin/python benchmarks/postgres.py [--users 100000]

Each other user has ten facts, with their history. The only model is a scripted one on loopback, which takes a second.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import psycopg
from corpus import sentences
from systems import FACT_WORDS, QUERY_WORDS

from qcdoc_mem import MemoryService, open_memory
from qcdoc_mem.models.changes import Commit, FactChange
from qcdoc_mem.models.records import DEFAULT_AGENT, Fact
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.storage.postgres import codec

sys.path.append(str(Path(__file__).resolve().parents[1]))
from tests.support.common import BIN, ScriptedModel, add, eventually, user
from tests.support.postgres import Server, sql

FACTS_EACH = 10
OWN_FACTS = 100
BATCHES = 160
STORED_FORMAT = 2
QUERIES = sentences(200, QUERY_WORDS, seed=2)


def fill(url: str, users: int) -> None:
    """Write the rows that one extraction for each user would, but in bulk, and with users interleaved."""
    now = datetime.now(UTC)
    texts = sentences(20_011, FACT_WORDS, seed=3)
    keys = [hash_ids(f"u{number}") for number in range(users)]

    def build_fact(number: int, index: int) -> Fact:
        text = texts[(number * FACTS_EACH + index) % len(texts)]
        return Fact(f"fact_{number:08x}{index:04x}", text, "context", 0.9, now, now, "conversation", text, "thread")

    with psycopg.connect(url, options="-c search_path=qcdoc_mem") as connection, connection.cursor() as cursor:
        with cursor.copy("copy users (user_key, user_id, epoch, version, format) from stdin") as rows:
            for number, key in enumerate(keys):
                rows.write_row((key, f"u{number}".encode(), key[:16], 1, STORED_FORMAT))
        with cursor.copy("copy records (user_key, agent, kind, id, version, data, label) from stdin") as rows:
            for index in range(FACTS_EACH):
                for number, key in enumerate(keys):
                    fact = build_fact(number, index)
                    rows.write_row((key, DEFAULT_AGENT, "fact", fact.id, 1, codec.dump(fact), fact.category))
        with cursor.copy("copy history from stdin") as rows:
            for number, key in enumerate(keys):
                facts = (build_fact(number, index) for index in range(FACTS_EACH))
                changes = tuple(FactChange(fact.id, "add", None, fact) for fact in facts)
                commit = Commit(f"commit_{number:012x}", now, "sdk", DEFAULT_AGENT, "thread", changes, ())
                rows.write_row((key, now, commit.id, codec.dump(commit)))
    sql(url, "vacuum analyze")
    sql(url, "checkpoint")


def milliseconds(call: Callable[..., object], *arguments: object) -> float:
    """Return how long a call takes."""
    start = time.perf_counter()
    call(*arguments)
    return 1_000 * (time.perf_counter() - start)


def time_jobs(memory: MemoryService, url: str) -> dict[str, Callable[[str], float]]:
    """Return functions that each time one call with a query, in milliseconds."""

    def uncached_context(query: str) -> float:
        # A new epoch makes the process drop what it has cached of this user.
        sql(url, "update users set epoch = md5(epoch) where user_key = %s", hash_ids("default"))
        return milliseconds(memory.context, query)

    return {
        "search": partial(milliseconds, memory.search),
        "context": partial(milliseconds, memory.context),
        "context, with the user's rows read afresh": uncached_context,
        "save": partial(milliseconds, memory.remember),
    }


def report_among_many(server: Server, users: int) -> None:
    """Compare one user's calls among many other users with the same calls alone, and print the tables' sizes."""
    with server.database() as alone_url, server.database() as crowd_url:
        fill(crowd_url, users)
        with open_memory(database_url=alone_url) as alone, open_memory(database_url=crowd_url) as crowd:
            for memory in (alone, crowd):
                for text in sentences(OWN_FACTS, FACT_WORDS, seed=1):
                    memory.remember(text)
            alone_jobs = time_jobs(alone, alone_url)
            crowd_jobs = time_jobs(crowd, crowd_url)
            for name in alone_jobs:
                alone_times = []
                crowd_times = []
                for query in QUERIES:
                    alone_times.append(alone_jobs[name](query))
                    crowd_times.append(crowd_jobs[name](query))
                crowd_ms = statistics.median(crowd_times)
                ratio = crowd_ms / statistics.median(alone_times)
                print(f"{name}, among {users:,} users / alone: {ratio:.2f} ({crowd_ms:.2f} ms)")

            times = []
            for number in range(0, users, 97):
                times.append(milliseconds(partial(crowd.context, user_id=f"u{number}"), QUERIES[0]))
            print(f"context for each of many users in turn: {statistics.median(times):.2f} ms")

        for table in ("records", "history", "users"):
            ((size,),) = sql(crowd_url, "select pg_total_relation_size(%s)", table)
            print(f"{table}, with indexes: {size / 1e6:,.0f} MB, or {size / users / FACTS_EACH:,.0f} bytes a fact")


def batches_a_second(server: Server, workers: int, folder: Path) -> float:
    """Return how quickly this many worker processes empty the queue."""

    def reply(_: object) -> object:
        time.sleep(1)
        return {"add": [add("Keeps bees", "I keep bees")]}

    def extract_for(user_ids: list[str]) -> float:
        start = time.perf_counter()
        for user_id in user_ids:
            memory.remember_conversation([user("I keep bees")], user_id=user_id)
        while sql(url, "select from inbox limit 1"):
            time.sleep(0.1)
        return time.perf_counter() - start

    with server.database() as url, ScriptedModel() as model, ExitStack() as stack:
        model.reply = reply
        settings = {"database_url": url, "model": model.settings, "debounce_seconds": 0}
        config = folder / "config.json"
        config.write_text(json.dumps({"memory": {"backend_config": settings}}))
        for _ in range(workers):
            process = subprocess.Popen([BIN / "qcdoc-mem", "worker", "--config", config], stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.terminate)
        memory = stack.enter_context(open_memory(config=config, background_extraction=False))
        eventually(lambda: len(sql(url, "select from procrastinate_workers")) == workers)
        # A worker's first batch imports LangChain, so it is not timed.
        extract_for([f"warm{number}" for number in range(8 * workers)])
        seconds = extract_for([f"u{number}" for number in range(BATCHES)])
        if sql(url, "select count(*) from records") != [(BATCHES + 8 * workers,)]:
            raise SystemExit("not every batch stored its fact")
    return BATCHES / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--users", type=int, default=100_000)
    with Server("fsync=on") as server, tempfile.TemporaryDirectory() as folder:
        report_among_many(server, parser.parse_args().users)
        one = batches_a_second(server, 1, Path(folder))
        four = batches_a_second(server, 4, Path(folder))
    print(f"batches a second, four workers / one: {four / one:.2f} ({four:.1f} and {one:.1f})")


if __name__ == "__main__":
    main()
