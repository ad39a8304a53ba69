"""A secret that is already stored stays stored, and is redacted on every way out."""

import asyncio
import json

import pytest
from mcp import Client

from qcdoc_mem import MemoryService, QcdocMemError
from qcdoc_mem.gates.secrets.scanner import SecretScanner
from qcdoc_mem.mcp.server import build_server
from qcdoc_mem.middleware import MemoryMiddleware
from qcdoc_mem.service import manager_and_defaults
from tests.support.common import add, contents, summary, user, write_files
from tests.support.embeddings import EmbeddingServer
from tests.support.web import PATHS, in_process, post

SSN = "123-45-6789"
IBAN = "DE89370400440532013000"
SAID = f"I bank with Nordbank under {IBAN}."
HAND_WRITTEN = "---\nid: wifi\n---\nThe wifi password is zq7Xv9canary at home\n"


def leaks(value):
    return [secret for secret in (SSN, IBAN, "zq7Xv9") if secret in str(value)]


@pytest.fixture
def unguarded(opened):
    """Return memory as it would be after a release whose secret scanner recognised neither number."""
    memory = opened(guard=False, keep_conversations_days=30, review_categories=["goal"])
    memory.remember(f"SSN is {SSN}")
    memory.delete_fact(memory.remember(f"Old account was {IBAN}")["id"])
    goal = f"I want to close {IBAN}."
    proposal = {
        "add": [add("Banks with Nordbank", SAID), add(f"Wants to close {IBAN}", goal, category="goal")],
        "summaries": [summary(f"Banks with Nordbank under {IBAN}.", SAID)],
    }
    receipt = memory.propose([user(SAID), user(goal)], proposal, thread_id="t")
    assert len(receipt["applied"]) == 2
    return memory


@pytest.fixture
def guarded(unguarded, opened, model):
    return opened(model=model.settings, keep_conversations_days=30)


@pytest.mark.both_stores
def test_every_result_is_redacted(unguarded, guarded):
    reads = [
        lambda memory: memory.context(),
        lambda memory: memory.context("Nordbank"),
        lambda memory: memory.search("SSN Nordbank"),
        lambda memory: memory.search("Nordbank", kinds=["turn"]),
        lambda memory: memory.get(),
        lambda memory: memory.history(),
        lambda memory: memory.review(),
        lambda memory: memory.update_fact(memory.search("SSN")["results"][0]["id"], confidence=0.9),
    ]
    for read in reads:
        assert leaks(read(unguarded))
        assert (leaks(read(guarded)), "[redacted]" in str(read(guarded))) == ([], True)


@pytest.mark.both_stores
def test_no_model_or_embedder_is_sent_one(guarded, opened, model, llm, build):
    agent = build(MemoryMiddleware(guarded))
    agent.invoke(
        {"messages": "Which SSN and bank do I have?"}, {"configurable": {"user_id": "default", "thread_id": "a"}}
    )
    guarded.flush()
    with EmbeddingServer() as embedder:
        opened(embeddings=embedder.settings, extractor="none").search("bank")
    for sent in (llm.requests, model.requests, embedder.requests):
        assert (leaks(sent), "SSN is [redacted]" in str(sent)) == ([], True)


def test_no_tool_returns_one(guarded):
    async def call_the_tools():
        async with Client(build_server(*manager_and_defaults(guarded))) as client:
            calls = {"memory_context": {}, "memory_get": {}, "memory_history": {}, "memory_search": {"query": "SSN"}}
            return [await client.call_tool(name, arguments) for name, arguments in calls.items()]

    for result in asyncio.run(call_the_tools()):
        assert (leaks(result), "SSN is [redacted]" in str(result)) == ([], True)


def test_no_web_page_shows_one_and_a_fact_can_still_be_edited_there(unguarded, guarded):
    (fact,) = guarded.search("SSN")["results"]
    with in_process(guarded) as site:
        pages = {path: site.get(path).text for path in (*PATHS, "/context?budget=12", f"/activity?record={fact['id']}")}
        post(site, "edit", id=fact["id"], was_content=fact["content"], content="Has an SSN")
    assert [path for path, page in pages.items() if leaks(page)] == []
    assert fact["content"] in pages["/context?budget=12"]
    assert "Has an SSN" in contents(unguarded)


def test_a_read_scans_only_what_it_returns(opened, root, monkeypatch):
    facts = {f"{number}.md": f"Owns hive number {number}" for number in range(300)}
    write_files(root / "users/default/agents/__default__/facts", facts)
    memory = opened()
    scanned = []
    monkeypatch.setattr(SecretScanner, "redact", lambda _, text: scanned.append(text) or text)
    memory.get(limit=5)
    memory.search("hive", limit=5)
    memory.context(max_tokens=100)
    assert 10 <= sum("Owns hive" in text for text in scanned) < 100


def test_an_edit_does_not_overwrite_a_hand_written_secret_unasked(opened, root):
    path = write_files(root / "users/default/agents/__default__/facts", {"wifi.md": HAND_WRITTEN}) / "wifi.md"
    memory = opened()
    (fact,) = memory.get()["facts"]
    assert fact["content"] == "The wifi password is [redacted] at home"
    assert memory.update_fact(fact["id"], content=fact["content"], category="other")["category"] == "other"
    with pytest.raises(QcdocMemError, match="would overwrite"):
        memory.update_fact(fact["id"], content=fact["content"].replace("home", "work"))
    assert "zq7Xv9canary at home" in path.read_text()
    memory.update_fact(fact["id"], content="Has wifi at home")
    assert (leaks(path.read_text()), leaks(memory.history())) == ([], [])


def test_a_model_is_not_shown_the_start_of_a_secret_where_a_note_is_cut(opened):
    opened(guard=False).note("shop", f"Account {IBAN}", f"{'x ' * 240}{IBAN}")
    for_a_model = MemoryService(*manager_and_defaults(opened()), by_model=True)
    assert IBAN[:12] not in str([for_a_model.history(), for_a_model.notes(), for_a_model.search("account")])


@pytest.mark.both_stores
def test_an_older_export_imports_whole(unguarded, opened, root, tmp_path):
    unguarded.note("shop", "Bank", f"Pay into {IBAN} for project falcon.")
    unguarded.export(tmp_path / "before.jsonl")
    unguarded.forget()
    write_files(root, {"guard-block.txt": "Project Falcon"})
    assert opened().import_memory(tmp_path / "before.jsonl")["skipped"] == []
    unguarded.export(tmp_path / "after.jsonl")
    assert (tmp_path / "after.jsonl").read_text() == (tmp_path / "before.jsonl").read_text()


def test_a_hand_written_fact_comes_back_from_an_export(opened, root, tmp_path):
    write_files(root / "users/default/agents/__default__/facts", {"wifi.md": HAND_WRITTEN})
    opened().export(tmp_path / "all.json")
    other = opened(storage_path=tmp_path / "other")
    assert other.import_memory(tmp_path / "all.json")["skipped"] == []
    assert contents(other) == ["The wifi password is [redacted] at home"]


def test_another_programs_memories_are_scanned_for_every_kind_of_secret(opened, tmp_path):
    (tmp_path / "mem0.json").write_text(json.dumps({"results": [{"id": "1", "memory": f"SSN is {SSN}"}]}))
    (skipped,) = opened().import_memory(tmp_path / "mem0.json")["skipped"]
    assert "social security number" in skipped["reason"]
