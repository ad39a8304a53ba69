"""Search by meaning, through a scripted embedding endpoint and through a real local model."""

import threading

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from qcdoc_mem import QcdocMemError
from tests.support.common import PROJECT, WAIT_SECONDS, contents, eventually, run_sql_if_postgres, user
from tests.support.embeddings import EmbeddingServer

pytestmark = pytest.mark.both_stores
FACTS = ["Is vegan", "Rides a bicycle", "Plays the oboe"]


@pytest.fixture
def embedder():
    with EmbeddingServer() as server:
        yield server


@pytest.fixture
def open_with_embedder(opened, embedder):
    return lambda name="small", **settings: opened(**{"embeddings": embedder.settings | {"model": name}, **settings})


@pytest.fixture
def fact_ids(opened):
    return [opened().remember(text)["id"] for text in FACTS]


def stored_vectors(root):
    return [*root.glob("users/*/.vectors/*"), *run_sql_if_postgres("select from vectors")]


def search_texts(memory, query, **options):
    return [hit["content"] for hit in memory.search(query, **options)["results"]]


@pytest.mark.parametrize("provider", ["openai", "ollama"])
def test_meaning_finds_what_shares_no_word_and_keywords_still_count(opened, embedder, fact_ids, provider):
    address = {"openai": f"{embedder.address}/v1", "ollama": embedder.address}[provider]
    memory = opened(embeddings={"provider": provider, "model": "small", "base_url": address})
    memory.remember("Badge number is 4471")
    assert search_texts(memory, "dinner")[0] == "Is vegan"
    assert search_texts(memory, "dinner", mode="keyword") == []
    assert search_texts(memory, "rides music", mode="vector")[0] == "Plays the oboe"
    assert set(search_texts(memory, "music 4471")[:2]) == {"Plays the oboe", "Badge number is 4471"}
    assert memory.context("commute", max_tokens=20)["context"].count("- Rides a bicycle") == 1
    assert memory.status()["embeddings"] == f"{provider}:small"


def test_a_text_is_embedded_once_for_each_model_whichever_process_asks(open_with_embedder, embedder, fact_ids):
    memory = open_with_embedder()
    assert memory.status()["index"] == {"facts": 3, "turns": 0, "embedded": 0, "bytes": 0}
    memory.flush()
    search_texts(open_with_embedder(), "dinner")
    assert embedder.texts() == [*sorted(FACTS), "dinner"]
    assert memory.status()["index"]["embedded"] == 3
    assert memory.status()["index"]["bytes"] > 0
    embedder.requests.clear()
    memory.update_fact(fact_ids[0], content="Writes music")
    memory.update_fact(fact_ids[1], confidence=0.8)
    assert set(search_texts(memory, "oboe", mode="vector")[:2]) == {"Plays the oboe", "Writes music"}
    assert embedder.texts() == ["Writes music", "oboe"]
    assert open_with_embedder("large").status()["index"]["embedded"] == 0
    assert search_texts(open_with_embedder("large"), "commute")[0] == "Rides a bicycle"


@pytest.mark.parametrize("damage", ["missing", "corrupt", "cut short", "other size"])
@pytest.mark.files_only
def test_vectors_are_disposable(open_with_embedder, embedder, root, fact_ids, damage):
    open_with_embedder().flush()
    (path,) = root.glob("users/*/.vectors/*")
    if damage == "other size":
        embedder.padding = 4
    elif damage == "missing":
        path.unlink()
    elif damage == "corrupt":
        path.write_bytes(path.read_bytes()[:-5] + b"junk!")
    else:
        path.write_bytes(path.read_bytes()[:-5])
    for memory in (open_with_embedder(), open_with_embedder()):
        assert [search_texts(memory, query)[0] for query in ("dinner", "commute", "music")] == FACTS
    assert embedder.texts().count("Plays the oboe") <= 2


def test_a_failing_embedder_leaves_keywords_working_and_is_reported_without_any_text(
    open_with_embedder, embedder, fact_ids
):
    memory = open_with_embedder()
    embedder.status = 500
    assert search_texts(memory, "oboe") == [FACTS[2]]
    assert search_texts(memory, "vegan") == [FACTS[0]]
    assert len(embedder.requests) == 1
    assert memory.remember("Skis")["created"] is True
    assert memory.flush()["ok"] is True
    (problem,) = memory.status()["problems"]
    assert "keywords alone" in problem
    assert "500" in problem
    assert "oboe" not in problem
    with pytest.raises(QcdocMemError, match="embedder cannot be used"):
        memory.search("music", mode="vector")


def test_a_text_that_the_embedder_refuses_holds_up_no_other(opened, open_with_embedder, fact_ids):
    opened().remember("Talks at length. " * 100 + "Loves steak")
    opened().remember("Studies poison")
    memory = open_with_embedder()
    assert sorted(text[:8] for text in search_texts(memory, "dinner")[:2]) == ["Is vegan", "Talks at"]
    assert memory.status()["problems"] == ["the embedder refused 1 texts, which only keywords will find"]


def test_a_flush_does_not_outwait_its_timeout_for_the_embedder(open_with_embedder, embedder, fact_ids):
    memory = open_with_embedder()
    embedder.gate.clear()
    assert memory.flush(timeout_seconds=0.1)["ok"]
    assert embedder.called.wait(WAIT_SECONDS)
    embedder.gate.set()
    eventually(lambda: memory.status()["index"]["embedded"] == 3)


def test_a_new_process_reports_a_failing_embedder_without_having_searched(open_with_embedder, embedder):
    embedder.status = 401
    assert "401" in open_with_embedder().status()["problems"][0]


@pytest.mark.parametrize(
    ("embeddings", "cause"),
    [({"provider": "nobody", "model": "m"}, "nobody"), ({"provider": "ollama"}, "model is not set")],
)
def test_a_misconfigured_embedder_is_named(opened, fact_ids, embeddings, cause):
    memory = opened(embeddings=embeddings)
    assert search_texts(memory, "oboe") == [FACTS[2]]
    assert cause in memory.status()["problems"][0]


def test_a_slow_embedder_holds_no_lock_and_cannot_write_after_erasure(open_with_embedder, embedder, root):
    memory = open_with_embedder()
    embedder.gate.clear()
    memory.remember("Is vegan")
    assert embedder.called.wait(WAIT_SECONDS)
    searching = threading.Thread(target=search_texts, args=(memory, "dinner"))
    searching.start()
    eventually(lambda: len(embedder.requests) == 2)
    assert memory.remember("Skis")["created"] is True
    assert search_texts(memory, "ski", mode="keyword") == ["Skis"]
    open_with_embedder().forget()
    embedder.gate.set()
    searching.join()
    memory.close()
    assert [*root.glob("users/*"), *stored_vectors(root)] == []


def test_erasing_an_agent_removes_its_vectors_and_a_secret_is_never_sent(open_with_embedder, embedder, root):
    memory = open_with_embedder(keep_conversations_days=1)
    memory.remember_conversation([user("Steak tonight")], agent_name="chef")
    assert search_texts(memory, "dinner ghp_" + "a1B2c3D4e5F6" * 3, agent_name="chef") == ["Steak tonight"]
    assert len(stored_vectors(root)) == 1
    assert "ghp_" not in str(embedder.requests)
    memory.forget(agent_name="chef")
    assert stored_vectors(root) == []


def test_vectors_show_the_extractor_a_contradiction_in_other_words(opened, open_with_embedder, learn, model):
    plain = opened(model=model.settings)
    plain.remember("Is vegan", confidence=0.7, at=None)
    for number in range(120):
        plain.remember(f"Owns stamp {number}")
    for memory, shown in ((plain, False), (open_with_embedder(model=model.settings), True)):
        learn("Lovely weather. I had steak again.", into=memory)
        assert ("Is vegan" in model.prompt()) is shown


def test_vectors_never_decide_a_duplicate(open_with_embedder):
    memory = open_with_embedder()
    for text in ("Is vegan", "Loves steak"):
        memory.remember(text)
        memory.flush()
    assert contents(memory) == ["Is vegan", "Loves steak"]


def test_a_langchain_object_can_be_the_embedder(opened, fact_ids):
    assert search_texts(opened(embeddings=DeterministicFakeEmbedding(size=64)), FACTS[1], mode="vector")[0] == FACTS[1]


@pytest.mark.downloads
def test_a_real_local_model_finds_a_preference(opened, monkeypatch):
    """It downloads 90 MB into the checkout's `.cache`, the first time."""
    monkeypatch.setenv("FASTEMBED_CACHE_PATH", str(PROJECT / ".cache/models"))
    memory = opened(embeddings={"provider": "fastembed", "model": "Xenova/all-MiniLM-L6-v2"})
    facts = {"Dinner ideas?": "I never eat meat or fish", "How should I get to work?": "I commute by bicycle"}
    for text in (*facts.values(), "I love jazz"):
        memory.remember(text)
    assert memory.status()["problems"] == []
    assert {query: search_texts(memory, query)[0] for query in facts} == facts
