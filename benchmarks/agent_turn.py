"""Time one turn of an agent whose model answers at once, with and without the middleware.

    .venv/bin/python benchmarks/agent_turn.py

The agents take each turn in rotation, so that the machine's slow moments fall on all alike. Compare only the ratios.
"""

import itertools
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from corpus import sentences, write_facts
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langgraph.checkpoint.memory import InMemorySaver

from qcdoc_mem import MemoryService, open_memory
from qcdoc_mem.middleware import MemoryMiddleware

THREADS = 15
TURNS_PER_THREAD = 20


def build_agent(*middleware: MemoryMiddleware) -> Any:
    """Build a checkpointed agent whose model answers at once."""
    model = GenericFakeChatModel(messages=itertools.cycle(sentences(50, 30, seed=3)))
    return create_agent(model, system_prompt="Be kind.", middleware=middleware, checkpointer=InMemorySaver())


def median_turn_ms(memory: MemoryService, agents: dict[str, Any]) -> dict[str, float]:
    """Put the same questions to every agent, and return each one's median time for a turn."""
    times: dict[str, list[float]] = {name: [] for name in agents}
    for number, question in enumerate(sentences(THREADS * TURNS_PER_THREAD, 6, seed=2)):
        if number % TURNS_PER_THREAD == 0:
            memory.flush()  # As the debounce would, between conversations.
        for name, agent in agents.items():
            config = {"configurable": {"user_id": "ada", "thread_id": f"{name} {number // TURNS_PER_THREAD}"}}
            start = time.perf_counter()
            agent.invoke({"messages": question}, config)
            times[name].append(1000 * (time.perf_counter() - start))
    return {name: statistics.median(turn_times) for name, turn_times in times.items()}


def main() -> None:
    print(f"{'facts':>6}  {'middleware':<14} {'bare ms':>8} {'added ms':>9} {'added / bare':>13}")
    for size in (100, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            write_facts(Path(folder), "ada", sentences(size, 7, seed=1))
            with open_memory(storage_path=folder, extractor="rules") as memory:
                agents = {
                    "bare": build_agent(),
                    "whole": build_agent(MemoryMiddleware(memory)),
                    "recall only": build_agent(MemoryMiddleware(memory, capture=False)),
                    "both off": build_agent(MemoryMiddleware(memory, capture=False, recall=False)),
                }
                medians = median_turn_ms(memory, agents)
        bare = medians.pop("bare")
        for name, median in medians.items():
            added = median - bare
            print(f"{size:>6}  {name:<14} {bare:>8.2f} {added:>9.2f} {added / bare:>13.2f}")


if __name__ == "__main__":
    main()
