"""One user among a hundred thousand, and extraction by one worker and by four, on a PostgreSQL of its own.

    scripts/postgres && .venv/bin/python benchmarks/postgres.py [--users 100000]

The crowd has ten facts each, with their history. The only model is a scripted one on loopback, which takes a second.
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

FACTS_EACH, OWN_FACTS, BATCHES = 10, 100, 160
QUERIES = sentences(200, QUERY_WORDS, seed=2)


def fill(url: str, users: int) -> None:
    """Write the rows that one extraction for each user would, but in bulk, and with users interleaved."""
    now, texts = datetime.now(UTC), sentences(20_011, FACT_WORDS, seed=3)
    keys = [hash_ids(f"u{number}") for number in range(users)]

    def fact(number: int, at: int) -> Fact:
        text = texts[(number * FACTS_EACH + at) % len(texts)]
        return Fact(f"fact_{number:08x}{at:04x}", text, "context", 0.9, now, now, "conversation", text, "thread")

    with psycopg.connect(url, options="-c search_path=qcdoc_mem") as connection, connection.cursor() as cursor:
        with cursor.copy("copy users (user_key, user_id, epoch, version) from stdin") as rows:
            for number, key in enumerate(keys):
                rows.write_row((key, f"u{number}".encode(), key[:16], 1))
        with cursor.copy("copy records (user_key, agent, kind, id, version, data, label) from stdin") as rows:
            for at in range(FACTS_EACH):
                for number, key in enumerate(keys):
                    each = fact(number, at)
                    rows.write_row((key, DEFAULT_AGENT, "fact", each.id, 1, codec.dump(each), each.category))
        with cursor.copy("copy history from stdin") as rows:
            for number, key in enumerate(keys):
                facts = (fact(number, at) for at in range(FACTS_EACH))
                changes = tuple(FactChange(each.id, "add", None, each) for each in facts)
                commit = Commit(f"commit_{number:012x}", now, "sdk", DEFAULT_AGENT, "thread", changes, ())
                rows.write_row((key, now, commit.id, codec.dump(commit)))
    sql(url, "vacuum analyze")
    sql(url, "checkpoint")


def milliseconds(call: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    call(*arguments)
    return 1_000 * (time.perf_counter() - start)


def among_many(server: Server, users: int) -> None:
    def uncached(memory: MemoryService, url: str, query: str) -> float:
        sql(url, "update users set epoch = md5(epoch) where user_key = %s", hash_ids("default"))
        return milliseconds(memory.context, query)

    jobs = {
        "search": lambda memory, _, query: milliseconds(memory.search, query),
        "context": lambda memory, _, query: milliseconds(memory.context, query),
        "context, with the user's rows read afresh": uncached,
        "save": lambda memory, _, query: milliseconds(memory.remember, query),
    }
    with server.database() as alone, server.database() as crowd, ExitStack() as stack:
        fill(crowd, users)
        sides = [(stack.enter_context(open_memory(database_url=url)), url) for url in (alone, crowd)]
        for memory, _ in sides:
            for text in sentences(OWN_FACTS, FACT_WORDS, seed=1):
                memory.remember(text)
        for name, job in jobs.items():
            times = [[job(*side, query) for side in sides] for query in QUERIES]
            before, after = map(statistics.median, zip(*times, strict=True))
            print(f"{name}, among {users:,} users / alone: {after / before:.2f} ({after:.2f} ms)")
        taken = [
            milliseconds(lambda n=n: sides[1][0].context(QUERIES[0], user_id=f"u{n}")) for n in range(0, users, 97)
        ]
        print(f"context for each of many users in turn: {statistics.median(taken):.2f} ms")
        for table in ("records", "history", "users"):
            ((size,),) = sql(crowd, "select pg_total_relation_size(%s)", table)
            print(f"{table}, with indexes: {size / 1e6:,.0f} MB, or {size / users / FACTS_EACH:,.0f} bytes a fact")


def batches_a_second(server: Server, workers: int, folder: Path) -> float:
    def reply(_: object) -> object:
        time.sleep(1)
        return {"add": [add("Keeps bees", "I keep bees")]}

    def run(names: list[str]) -> float:
        start = time.perf_counter()
        for name in names:
            memory.remember_conversation([user("I keep bees")], user_id=name)
        while sql(url, "select from inbox limit 1"):
            time.sleep(0.1)
        return time.perf_counter() - start

    with server.database() as url, ScriptedModel() as model, ExitStack() as stack:
        model.reply = reply
        settings = {"database_url": url, "model": model.settings, "debounce_seconds": 0}
        (config := folder / "config.json").write_text(json.dumps({"memory": {"backend_config": settings}}))
        for _ in range(workers):
            process = subprocess.Popen([BIN / "qcdoc-mem", "worker", "--config", config], stderr=subprocess.DEVNULL)
            stack.callback(stack.enter_context(process).terminate)
        memory = stack.enter_context(open_memory(config=config, background_extraction=False))
        eventually(lambda: len(sql(url, "select from procrastinate_workers")) == workers)
        run([f"warm{number}" for number in range(8 * workers)])  # A worker's first batch imports LangChain.
        taken = run([f"u{number}" for number in range(BATCHES)])
        if sql(url, "select count(*) from records") != [(BATCHES + 8 * workers,)]:
            raise SystemExit("not every batch stored its fact")
    return BATCHES / taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--users", type=int, default=100_000)
    with Server("fsync=on") as server, tempfile.TemporaryDirectory() as folder:
        among_many(server, parser.parse_args().users)
        one, four = (batches_a_second(server, workers, Path(folder)) for workers in (1, 4))
    print(f"batches a second, four workers / one: {four / one:.2f} ({four:.1f} and {one:.1f})")


if __name__ == "__main__":
    main()
