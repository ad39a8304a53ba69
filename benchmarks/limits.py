"""Check that input past each limit is refused under a memory cap, and time input of ten times the size. Linux only.

.venv/bin/python benchmarks/limits.py
"""

import resource
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

from corpus import sentences

from qcdoc_mem import MemoryService, QcdocMemError, open_memory

CAP_MEGABYTES = 512
SEEDS = count()
JOBS = (
    "save, by length",
    "search, by length",
    "queue, by messages",
    "queue, by length",
    "propose, by additions",
    "extract, by messages",
    "erase, by facts",
    "export, by facts",
)


def time_call(call: Callable[[], object]) -> float:
    """Return how many seconds a call takes."""
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def user_message(text: str) -> dict[str, str]:
    return {"role": "user", "content": text}


def time_refusal(call: Callable[[], object]) -> str:
    """Check that a call is refused as invalid, and return a line with the time that took and the message."""
    start = time.perf_counter()
    try:
        call()
    except QcdocMemError as error:
        if error.kind == "invalid_request":
            return f"{1000 * (time.perf_counter() - start):7.1f} ms  {error}"
        raise
    raise SystemExit("input past a limit was accepted")


def report_refusals(memory: MemoryService) -> None:
    """Print how quickly input past each limit is refused."""
    huge = "bees and honey " * 3_000_000
    for number in range(10):  # Each message of this size is a batch of its own.
        memory.remember_conversation(
            [user_message(f"{number} {index} {'x' * 1_900}") for index in range(1_000)], user_id="full"
        )
    calls = {
        "fact, 45 MB": partial(memory.remember, huge),
        "query, 45 MB": partial(memory.search, huge),
        "user id, 45 MB": partial(memory.get, user_id=huge),
        "proposal, 45 MB": partial(memory.propose, [], huge),
        "submission, 45 MB": partial(memory.remember_conversation, [user_message(huge)]),
        "submission, a million messages": partial(memory.remember_conversation, [user_message("Hi")] * 1_000_000),
        "one batch too many": partial(memory.remember_conversation, [user_message("One more")], user_id="full"),
    }
    for name, call in calls.items():
        print(f"{name:<34}{time_refusal(call)}")


def prepare_job(memory: MemoryService, folder: Path, name: str, scale: int) -> Callable[[], object]:
    """Set up a new user, and return the named call with input of `scale` times the usual size."""
    seed = next(SEEDS)
    user_id = f"u{seed}"
    lines = [f"I like {sentence}." for sentence in sentences(100 * scale, 8, seed=seed)]
    messages = [user_message(line) for line in lines]
    fact_id = memory.remember("Likes tea", user_id=user_id)["id"]
    if name in ("erase, by facts", "export, by facts"):
        for line in lines[: 30 * scale]:
            memory.remember(line, user_id=user_id)
    labels = {"confidence": 0.9, "scope": "user", "durability": "durable", "authority": "descriptive"}
    proposal = {"add": [{"content": line, "quote": line, **labels} for line in lines[: 5 * scale]]}

    def extract(user_id: str) -> None:
        memory.remember_conversation(messages[: 10 * scale], user_id=user_id)
        memory.flush(user_id=user_id)

    calls = {
        "save, by length": partial(memory.remember, " ".join(lines)[: 200 * scale]),
        "search, by length": partial(memory.search, " ".join(lines)[: 1_000 * scale]),
        "queue, by messages": partial(memory.remember_conversation, messages),
        "queue, by length": partial(memory.remember_conversation, [user_message(" ".join(lines * 10))]),
        "propose, by additions": partial(memory.propose, messages[: 5 * scale], proposal),
        "extract, by messages": extract,
        "erase, by facts": partial(memory.delete_fact, fact_id, erase=True),
        "export, by facts": partial(memory.export, folder / "export.json"),
    }
    return partial(calls[name], user_id=user_id)


def report_growth(memory: MemoryService, folder: Path) -> None:
    """Print how much longer each job takes with ten times the input."""

    def median_seconds(name: str, scale: int) -> float:
        return statistics.median(time_call(prepare_job(memory, folder, name, scale)) for _ in range(5))

    for name in JOBS:
        usual = median_seconds(name, scale=1)
        large = median_seconds(name, scale=10)
        print(f"{name:<34}{large / usual:7.1f} times as long")


def main() -> None:
    cap_bytes = CAP_MEGABYTES * 2**20
    resource.setrlimit(resource.RLIMIT_DATA, (cap_bytes, cap_bytes))
    with tempfile.TemporaryDirectory() as name:
        with open_memory(storage_path=Path(name) / "a", debounce_seconds=3_600, max_batch_tokens=500) as memory:
            report_refusals(memory)
        with open_memory(storage_path=Path(name) / "b", debounce_seconds=3_600, extractor="rules") as memory:
            report_growth(memory, Path(name))


if __name__ == "__main__":
    main()
