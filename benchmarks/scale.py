"""Measure what should stay flat as a store gains users, facts and notes. Linux only.

.venv/bin/python benchmarks/scale.py
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from corpus import sentences, write_facts
from systems import FACT_WORDS, QUERY_WORDS, peak_megabytes

from qcdoc_mem import MemoryService, open_memory

QUERIES = sentences(300, QUERY_WORDS, seed=2)


def time_call(call: Callable[..., object], *arguments: object, **options: str) -> float:
    """Return how many seconds a call takes."""
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def compare(small: Callable[[str], object], large: Callable[[str], object], queries: list[str]) -> tuple[float, float]:
    """Run both calls in turn on each query. Return the ratio of their median times, and the large one's in seconds."""
    small_times = []
    large_times = []
    for query in queries:
        small_times.append(time_call(small, query))
        large_times.append(time_call(large, query))
    large_median = statistics.median(large_times)
    return large_median / statistics.median(small_times), large_median


def peak_memory_over_many_users(root: Path) -> None:
    """Compare the peak memory after serving 10,000 users with that after 1,000."""
    for number in range(10_000):
        write_facts(root / "many", f"u{number}", sentences(10, FACT_WORDS, seed=number))
    peaks = {}
    with open_memory(storage_path=root / "many") as memory:
        for number in range(10_000):
            memory.context(QUERIES[number % len(QUERIES)], user_id=f"u{number}")
            peaks[number + 1] = peak_megabytes()
    print(f"peak memory after 10,000 users / after 1,000: {peaks[10_000] / peaks[1_000]:.2f} ({peaks[10_000]:.0f} MB)")


def search_among_other_users(root: Path) -> None:
    """Compare one user's searches among 1,000 other users with the same searches alone."""
    for name in ("alone", "crowd"):
        write_facts(root / name, "ada", sentences(1_000, FACT_WORDS, seed=1))
    with open_memory(storage_path=root / "alone") as alone, open_memory(storage_path=root / "crowd") as crowd:
        for number in range(1_000):
            write_facts(root / "crowd", f"u{number}", sentences(20, FACT_WORDS, seed=number))
            crowd.search(QUERIES[0], user_id=f"u{number}")
        ratio, _ = compare(partial(alone.search, user_id="ada"), partial(crowd.search, user_id="ada"), QUERIES)
    print(f"search among 1,000 other users / alone: {ratio:.2f}")


def first_searches(root: Path) -> None:
    """Time the first search of a large memory, with and without a stored index, and the first after a pause."""
    write_facts(root / "large", "ada", sentences(10_000, FACT_WORDS, seed=1))
    with open_memory(storage_path=root / "large") as memory:
        never_opened = time_call(memory.search, QUERIES[0], user_id="ada")
    with open_memory(storage_path=root / "large") as memory:
        reopened = time_call(memory.search, QUERIES[0], user_id="ada")
    ratio = reopened / never_opened
    print(f"first search of 10,000 facts, opened again / never opened: {ratio:.2f} ({reopened:.2f} s)")

    after_pause = []
    at_once = []
    with open_memory(storage_path=root / "large") as memory:
        for query in QUERIES[:12]:
            time.sleep(2.5)
            after_pause.append(time_call(memory.search, query, user_id="ada"))
            at_once.append(time_call(memory.search, query, user_id="ada"))
    paused = statistics.median(after_pause)
    ratio = paused / statistics.median(at_once)
    print(f"search of 10,000 facts after a pause / again at once: {ratio:.2f} ({1000 * paused:.1f} ms)")


def write_notes(root: Path, count: int) -> None:
    """Write notes of three sections and 120 words, of every type, in ten projects."""
    lines = iter(sentences(4 * count, 40, seed=3))
    for number in range(count):
        folder = root / f"users/default/projects/p{number // 5 % 10}"
        folder.mkdir(parents=True, exist_ok=True)
        kind = ("decision", "progress", "failure", "handoff", "note")[number % 5]
        title = next(lines)[:40]
        body = "".join(f"## Part {part}\n\n{next(lines)}.\n\n" for part in range(3))
        (folder / f"2026-01-01-n{number}.md").write_text(f"---\ntype: {kind}\n---\n# {title}\n\n{body}", "utf-8")


def note_jobs(memory: MemoryService, folder: Path) -> dict[str, Callable[[str], object]]:
    """Return the calls to time on a memory of notes, each of which takes a query."""

    def note_and_search(query: str) -> None:
        memory.note("p1", query, query)
        memory.search(query)

    def run_handoff(_query: str) -> None:
        command = Path(sys.executable).with_name("qcdoc-mem")
        subprocess.run([command, "handoff", "p1", "--data-dir", folder], check=True, capture_output=True)

    return {
        "search": memory.search,
        "search in one project": partial(memory.search, project="p1"),
        "context of a project": partial(memory.context, project="p1"),
        "new note, then search": note_and_search,
        "handoff in a new process": run_handoff,
    }


def calls_on_many_notes(root: Path) -> None:
    """Compare calls on 5,000 notes with the same calls on 100."""
    few = root / "few notes"
    many = root / "many notes"
    write_notes(few, 100)
    write_notes(many, 5_000)
    with open_memory(storage_path=few) as small, open_memory(storage_path=many) as large:
        small_jobs = note_jobs(small, few)
        large_jobs = note_jobs(large, many)
        for name in small_jobs:
            repeats = 11 if "process" in name else 50
            ratio, seconds = compare(small_jobs[name], large_jobs[name], QUERIES[:repeats])
            print(f"{name}, 5,000 notes / 100: {ratio:.2f} ({1000 * seconds:.1f} ms)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for benchmark in (peak_memory_over_many_users, search_among_other_users, first_searches, calls_on_many_notes):
            benchmark(Path(folder))
