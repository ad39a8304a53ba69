"""What should stay flat as a store grows: other users, memory over many users, and opening a large scope. Linux only.

.venv/bin/python benchmarks/scale.py
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from corpus import sentences, write_facts
from systems import FACT_WORDS, QUERY_WORDS, peak_megabytes

from qcdoc_mem import open_memory

QUERIES = sentences(300, QUERY_WORDS, seed=2)


def seconds(call: Callable[..., object], *arguments: str, **options: str) -> float:
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def many_users(root: Path) -> None:
    for number in range(10_000):
        write_facts(root / "many", f"u{number}", sentences(10, FACT_WORDS, seed=number))
    peaks = {}
    with open_memory(storage_path=root / "many") as memory:
        for number in range(10_000):
            memory.context(QUERIES[number % len(QUERIES)], user_id=f"u{number}")
            peaks[number + 1] = peak_megabytes()
    print(f"peak memory after 10,000 users / after 1,000: {peaks[10_000] / peaks[1_000]:.2f} ({peaks[10_000]:.0f} MB)")


def other_users(root: Path) -> None:
    for name in ("alone", "crowd"):
        write_facts(root / name, "ada", sentences(1_000, FACT_WORDS, seed=1))
    with open_memory(storage_path=root / "alone") as alone, open_memory(storage_path=root / "crowd") as crowd:
        for number in range(1_000):
            write_facts(root / "crowd", f"u{number}", sentences(20, FACT_WORDS, seed=number))
            crowd.search(QUERIES[0], user_id=f"u{number}")
        times = [[seconds(each.search, query, user_id="ada") for each in (alone, crowd)] for query in QUERIES]
    without, among = map(statistics.median, zip(*times, strict=True))
    print(f"search among 1,000 other users / alone: {among / without:.2f}")


def opening(root: Path) -> None:
    write_facts(root / "large", "ada", sentences(10_000, FACT_WORDS, seed=1))
    taken = []
    for _ in range(2):
        with open_memory(storage_path=root / "large") as memory:
            taken.append(seconds(memory.search, QUERIES[0], user_id="ada"))
    print(f"first search of 10,000 facts, opened again / never opened: {taken[1] / taken[0]:.2f} ({taken[1]:.2f} s)")
    with open_memory(storage_path=root / "large") as memory:
        pairs = []
        for query in QUERIES[:12]:
            time.sleep(2.5)
            pairs.append([seconds(memory.search, query, user_id="ada") for _ in range(2)])
    paused, looped = map(statistics.median, zip(*pairs, strict=True))
    print(f"search of 10,000 facts after a pause / again at once: {paused / looped:.2f} ({1000 * paused:.1f} ms)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for benchmark in (many_users, other_users, opening):
            benchmark(Path(folder))
