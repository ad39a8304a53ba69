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

THREADS, TURNS = 15, 20


def agent_with(*middleware: MemoryMiddleware) -> Any:
    model = GenericFakeChatModel(messages=itertools.cycle(sentences(50, 30, seed=3)))
    return create_agent(model, system_prompt="Be kind.", middleware=middleware, checkpointer=InMemorySaver())


def medians_ms(memory: MemoryService, agents: dict[str, Any]) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in agents}
    for number, question in enumerate(sentences(THREADS * TURNS, 6, seed=2)):
        if not number % TURNS:
            memory.flush()  # As the debounce would, between conversations.
        for name, agent in agents.items():
            config = {"configurable": {"user_id": "ada", "thread_id": f"{name} {number // TURNS}"}}
            start = time.perf_counter()
            agent.invoke({"messages": question}, config)
            times[name].append(1000 * (time.perf_counter() - start))
    return {name: statistics.median(taken) for name, taken in times.items()}


def main() -> None:
    print(f"{'facts':>6}  {'middleware':<14} {'bare ms':>8} {'added ms':>9} {'added / bare':>13}")
    for size in (100, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            write_facts(Path(folder), "ada", sentences(size, 7, seed=1))
            with open_memory(storage_path=folder, extractor="rules") as memory:
                agents = {
                    "bare": agent_with(),
                    "whole": agent_with(MemoryMiddleware(memory)),
                    "recall only": agent_with(MemoryMiddleware(memory, capture=False)),
                    "both off": agent_with(MemoryMiddleware(memory, capture=False, recall=False)),
                }
                medians = medians_ms(memory, agents)
        bare = medians.pop("bare")
        for name, taken in medians.items():
            print(f"{size:>6}  {name:<14} {bare:>8.2f} {taken - bare:>9.2f} {(taken - bare) / bare:>13.2f}")


if __name__ == "__main__":
    main()
