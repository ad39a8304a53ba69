"""One memory system under test. `peers.py` runs this file in that system's own environment.

    python systems.py SYSTEM FOLDER seed|first|time|extract ARGUMENT

`seed` stores ARGUMENT facts. `first` searches once for ARGUMENT. `time` times the searches and saves in the folder's
`texts.json`. `extract` extracts from one conversation, with the model at the URL in ARGUMENT.

Each system is used as its quick start shows, on local files, and those that embed use the same local model.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from corpus import CONVERSATION, sentences, write_facts

EMBEDDER = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
USER = "ada"
FACT_WORDS = 13
QUERY_WORDS = 6
SEARCHES = 50
SAVES = 10


def register_embedder() -> None:
    """Tell fastembed about the embedding model, which is not on its own list."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model(EMBEDDER, PoolingType.MEAN, True, ModelSource(hf=EMBEDDER), DIMENSIONS)


class Keywords:
    """qcdoc-mem with keyword search only. The other systems have the same four methods."""

    embeddings: dict[str, str] | None = None

    def __init__(self, folder: Path, url: str) -> None:
        from qcdoc_mem import open_memory

        self.folder = folder
        model = {"model": "scripted", "base_url": url}
        self.memory = open_memory(storage_path=folder, max_facts=20_000, embeddings=self.embeddings, model=model)

    def seed(self, facts: list[str]) -> None:
        write_facts(self.folder, USER, facts)
        self.memory.flush(user_id=USER, timeout_seconds=3_600)
        self.search(facts[0])

    def search(self, query: str) -> list[Any]:
        return self.memory.search(query, limit=10, user_id=USER)["results"]

    def save(self, text: str) -> None:
        self.memory.remember(text, user_id=USER)

    def extract(self) -> None:
        self.memory.remember_conversation(CONVERSATION, user_id=USER)
        self.memory.flush()


class Hybrid(Keywords):
    """qcdoc-mem with keywords and embeddings."""

    embeddings = {"provider": "fastembed", "model": EMBEDDER}  # noqa: RUF012

    def save(self, text: str) -> None:
        """Save a fact and flush. Our save does not wait for its vector as the others do, so the flush computes it."""
        super().save(text)
        self.memory.flush(user_id=USER)


class Mem0:
    """mem0, on a local Qdrant."""

    def __init__(self, folder: Path, url: str) -> None:
        from mem0 import Memory

        register_embedder()
        store = {"path": str(folder / "qdrant"), "on_disk": True, "embedding_model_dims": DIMENSIONS}
        config = {
            "llm": {"provider": "openai", "config": {"model": "scripted", "openai_base_url": url}},
            "embedder": {"provider": "fastembed", "config": {"model": EMBEDDER, "embedding_dims": DIMENSIONS}},
            "vector_store": {"provider": "qdrant", "config": store},
            "history_db_path": str(folder / "history.db"),
        }
        self.memory = Memory.from_config(config)
        self.memory.vector_store._bm25_encoder = False  # Its optional BM25 would download a second model.

    def seed(self, facts: list[str]) -> None:
        for text in facts:
            self.save(text)

    def search(self, query: str) -> list[Any]:
        return self.memory.search(query, top_k=10, filters={"user_id": USER})["results"]

    def save(self, text: str) -> None:
        self.memory.add(text, user_id=USER, infer=False)

    def extract(self) -> None:
        self.memory.add(CONVERSATION, user_id=USER)


class LangMem:
    """LangMem, on LangGraph's SQLite store."""

    def __init__(self, folder: Path, url: str) -> None:
        import sqlite3

        if not hasattr(sqlite3.Connection, "enable_load_extension"):  # sqlite-vec needs it.
            import pysqlite3 as sqlite3

            sys.modules["sqlite3"] = sqlite3
        import langmem
        from fastembed import TextEmbedding
        from langgraph.store.sqlite import SqliteStore

        register_embedder()
        model = TextEmbedding(EMBEDDER)
        index = {"dims": DIMENSIONS, "embed": lambda texts: [vector.tolist() for vector in model.embed(texts)]}
        database = sqlite3.connect(folder / "store.db", check_same_thread=False, isolation_level=None)
        self.url = url
        self.namespace = ("memories", USER)
        self.store = SqliteStore(database, index=index)
        self.store.setup()
        self.search_tool = langmem.create_search_memory_tool(namespace=self.namespace, store=self.store)
        self.save_tool = langmem.create_manage_memory_tool(namespace=self.namespace, store=self.store)

    def seed(self, facts: list[str]) -> None:
        # Facts are written as its extractor writes them, because the extractor cannot read what its tool saves.
        for number, text in enumerate(facts):
            self.store.put(self.namespace, str(number), {"kind": "Memory", "content": {"content": text}})

    def search(self, query: str) -> list[Any]:
        return json.loads(self.search_tool.invoke({"query": query, "limit": 10}))

    def save(self, text: str) -> None:
        self.save_tool.invoke({"content": text})

    def extract(self) -> None:
        from langchain_openai import ChatOpenAI
        from langmem import create_memory_store_manager

        model = ChatOpenAI(model="scripted", base_url=self.url)
        manager = create_memory_store_manager(model, namespace=self.namespace, store=self.store)
        manager.invoke({"messages": CONVERSATION})


SYSTEMS = {"keywords": Keywords, "hybrid": Hybrid, "mem0": Mem0, "langmem": LangMem}


def median_ms(call: Callable[[str], object], inputs: list[str]) -> float:
    """Return the median time that a call takes on these inputs."""
    times = []
    for text in inputs:
        start = time.perf_counter()
        call(text)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def peak_megabytes() -> float:
    """Return this process's peak memory, on Linux. `getrusage` would count the parent's peak too."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def main(name: str, folder: str, job: str, argument: str) -> object:
    """Run one job on one system, and return its figures, if it has any."""
    system = SYSTEMS[name](Path(folder), argument if job == "extract" else "http://127.0.0.1/unused")
    if job == "seed":
        return system.seed(sentences(int(argument), FACT_WORDS, seed=1))
    if job == "extract":
        return system.extract()
    if not system.search(argument):
        raise SystemExit(f"{name} did not find a stored fact")
    if job == "first":
        return None
    queries, texts = json.loads(Path(folder, "texts.json").read_text())  # Making them here would add to the memory.

    def save_and_search(text: str) -> None:
        system.save(text)
        system.search(text[: len(text) // 2])

    return {
        "search ms": median_ms(system.search, queries),
        "save ms": median_ms(system.save, texts[:SAVES]),
        "save+search ms": median_ms(save_and_search, texts[SAVES:]),
        "mb": peak_megabytes(),
    }


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])), flush=True)
