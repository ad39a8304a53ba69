"""The SDK's surface: identity, validation, the secret scanner, and the parts that can be swapped."""

import asyncio
import json

import pytest

from qcdoc_mem.contract import (
    HostHooks,
    MemorySettings,
    build_memory_manager,
    get_memory_manager,
)
from qcdoc_mem.service import MemoryService
from qcdoc_mem.settings import configure_defaults
from qcdoc_mem.storage.files.store import FileStore
from tests.support.common import contents, files_containing, user
from tests.support.refusals import refused

pytestmark = pytest.mark.both_stores


def test_the_process_wide_manager_follows_the_configuration(root, monkeypatch):
    monkeypatch.setenv("QCDOC_MEM_DATA_DIR", str(root))
    defaults = configure_defaults()
    assert get_memory_manager() is get_memory_manager()
    with MemoryService(get_memory_manager(), defaults) as service:
        service.remember("Takes tea without milk", user_id="u1", category="preference")
    with MemoryService(get_memory_manager(), defaults) as service:
        assert service.remember("Likes figs")["created"]
        assert service.search("tea", user_id="u1")["results"][0]["category"] == "preference"


def test_a_manager_works_on_its_own():
    manager = build_memory_manager(MemorySettings(backend_config={"storage_path": "data"}), HostHooks())
    with MemoryService(manager) as service:
        manager.add("t1", [user("I keep bees")], user_id="u1", agent_name="Chef", trace_id="trace")
        service.flush()
        assert "I keep bees" in manager.get_context("u1", agent_name="chef", thread_id="t2")
        assert manager.get_context("u1") == ""
        refused(lambda: manager.get_context("u1", agent_name="../chef"), "agent_name")


def test_a_fact_can_be_saved_listed_edited_and_deleted(opened, history):
    memory = opened()
    ids = [memory.remember(f"Fact {n}", at=f"2026-01-0{n}", confidence=0)["id"] for n in (1, 2, 3)]
    page = memory.get(limit=1, offset=1)
    assert ([fact["id"] for fact in page["facts"]], page["total"], len(page["summaries"])) == ([ids[1]], 3, 6)
    edited = memory.update_fact(ids[0], content="Fact 9", category="Goal")
    assert (edited["content"], edited["category"], edited["created_at"]) == ("Fact 9", "goal", "2026-01-01T00:00:00Z")
    refused(lambda: memory.update_fact(ids[0], content="fact 2."), ids[1])
    deleted = memory.delete_fact(ids[2])
    assert (contents(memory), deleted["commit_id"]) == (["Fact 2", "Fact 9"], history()[0].id)
    assert [(change.before.content, change.after.content) for change in history()[1].facts] == [("Fact 1", "Fact 9")]
    assert json.loads(json.dumps([page, edited, deleted, memory.status()]))


@pytest.mark.parametrize(
    ("method", "arguments", "cause"),
    [
        ("remember", {"content": " \0 "}, "content must not be blank"),
        ("remember", {"content": 5}, "content must be text"),
        ("remember", {"content": "x" * 2001}, "2,000 characters"),
        ("remember", {"content": "x", "category": "mood"}, "unknown category; use one of preference"),
        ("remember", {"content": "x", "confidence": float("nan")}, "from 0 to 1"),
        ("remember", {"content": "x", "confidence": 1.5}, "from 0 to 1"),
        ("remember", {"content": "x", "at": "Tuesday"}, "not a clear date"),
        ("search", {"query": ""}, "query must not be blank"),
        ("search", {"query": "x" * 10_001}, "10,000 characters"),
        ("search", {"query": "x", "limit": 0}, "limit"),
        ("search", {"query": "x", "category": "mood"}, "unknown category"),
        ("context", {"max_tokens": -1}, "max_tokens"),
        ("get", {"user_id": " "}, "user_id must not be blank"),
        ("get", {"user_id": "x" * 513}, "512 characters"),
        ("get", {"agent_name": "a/b"}, "letters, digits"),
        ("get", {"agent_name": "__DEFAULT__"}, "reserved"),
        ("update_fact", {"fact_id": "f"}, "at least one"),
        ("delete_fact", {"fact_id": "../../x"}, "no fact with the id"),
        ("flush", {"timeout_seconds": -1}, "timeout_seconds"),
    ],
)
def test_bad_input_is_an_invalid_request_that_names_the_cause(opened, method, arguments, cause):
    refused(lambda: getattr(opened(), method)(**arguments), cause)


def test_strict_scope_needs_a_user(opened):
    memory = opened(strict_user_scope=True)
    for call in (memory.get, memory.forget, lambda: memory.remember_conversation([user("I ski")])):
        refused(call, "user_id is required")
    assert memory.remember("Skis", user_id="ada")["created"]


def test_read_only_memory_reads_and_writes_nothing(opened, root):
    fact_id = opened().remember("Likes tea")["id"]
    before = sorted(root.rglob("*"))
    with opened(read_only=True) as memory:
        assert memory.search("tea")["results"]
        for call in (lambda: memory.remember("x"), lambda: memory.delete_fact(fact_id), memory.forget, memory.flush):
            refused(call, "read-only")
    assert sorted(root.rglob("*")) == before


def test_a_save_with_a_secret_is_refused_by_kind(opened, root):
    memory = opened()
    secret = "hunter" + "2x9!"
    fact_id = memory.remember("I use a password manager")["id"]
    assert secret not in refused(lambda: memory.remember(f"My password is {secret}"), "password")
    refused(lambda: memory.update_fact(fact_id, content=f"My password is {secret}"), "password")
    assert not files_containing(root, secret)
    assert opened(guard=False).remember(f"My password is {secret}")["created"]


def test_a_team_can_block_more_kinds_of_secret(opened, root):
    assert opened().remember("Mail ada@example.org about PRJ-1234")["created"]
    root.mkdir(exist_ok=True)
    (root / "guard-block.txt").write_bytes("# ours\r\nPRJ-\\d+\r\n".encode("utf-16"))
    memory = opened(guard_kinds=["email"])
    refused(lambda: memory.remember("Works on PRJ-77"), "secret")
    refused(lambda: memory.remember("Mail bo@example.org"), "mail")
    (root / "guard-block.txt").write_text("fine\n(")
    refused(opened, "guard-block.txt.*line 2")


def test_the_async_methods_do_what_the_sync_methods_do(opened):
    async def run(memory):
        await memory.aremember("Likes tea")
        await memory.aremember_conversation([user("I keep bees")])
        assert (await memory.aflush())["ok"]
        return await memory.acontext("tea"), await memory.asearch("bees")

    memory = opened()
    assert asyncio.run(run(memory)) == (memory.context("tea"), memory.search("bees"))
    assert contents(memory) == ["I keep bees", "Likes tea"]


class NamedStore(FileStore):
    name = "ours"


class Shortest:
    def rank(self, query, documents):
        return [("invented", 9), *((key, 1 / len(text)) for key, text in documents.items())]


@pytest.mark.files_only
def test_the_store_and_the_ranker_can_be_swapped(opened):
    memory = opened(storage_class=f"{__name__}:NamedStore", retrieval_adapter=f"{__name__}.Shortest")
    for text in ("Likes long walks", "Skis"):
        memory.remember(text)
    assert [hit["content"] for hit in memory.search("walks")["results"]] == ["Skis", "Likes long walks"]
    assert memory.status()["backend"] == "ours"
    refused(lambda: opened(storage_class="no.such.Store"), "storage_class: cannot import")
    refused(lambda: opened(manager_class=f"{__name__}.Shortest"), "lacks add, from_config, get_context")


def test_a_save_a_search_and_a_listing_have_their_defaults(opened):
    memory = opened()
    for n in range(52):
        memory.remember(f"Visited station {n}")
    facts = memory.get()["facts"]
    assert (len(facts), {(fact["category"], fact["confidence"]) for fact in facts}) == (52, {("context", 1.0)})
    assert len(memory.search("station")["results"]) == 10


def test_each_result_is_json_with_its_promised_keys(opened):
    def check(result, keys):
        assert (json.loads(json.dumps(result)), set(keys.split()) - result.keys()) == (result, set())
        return result

    memory = opened()
    fact = "id content category confidence created_at updated_at confirmations source quote thread_id message_id"
    receipt = "status user_id thread_id extractor commit_id applied rejected error usage"
    saved = check(memory.remember("Likes tea"), "id created")
    check(memory.update_fact(saved["id"], confidence=0.8), fact)
    check(memory.remember_conversation([user("I keep bees")]), "queued extractor")
    check(check(memory.flush(), "ok pending receipts")["receipts"][0], receipt)
    check(memory.propose([user("I row")], {}), receipt)
    check(memory.context(), "context tokens omitted")
    check(check(memory.search("bees"), "results")["results"][0], f"{fact} kind score")
    check(check(memory.get(), "summaries facts total")["facts"][0], fact)
    check(memory.status(), "backend mode storage_path llm_configured extractor pending failed problems usage")
    note = check(memory.note("kiln", "Plan", "Fire it"), "id")
    check(memory.notes(), "notes projects")
    check(memory.delete_note(note["id"]), "id commit_id")
    deleted = check(memory.delete_fact(saved["id"]), "id commit_id")
    commit = check(check(memory.history(), "commits")["commits"][0], "id at actor thread_id changes")
    check(commit["changes"][0], "before after")
    check(memory.undo(deleted["commit_id"]), "commit_id conflicts")


def test_the_categories_and_summary_sections_have_fixed_names(opened):
    memory = opened()
    categories = "preference knowledge context behavior goal correction identity constraint decision other".split()
    for name in categories:
        memory.remember(f"A lasting {name}", category=name)
    stored = opened().get()
    assert {fact["content"]: fact["category"] for fact in stored["facts"]} == {f"A lasting {c}": c for c in categories}
    assert list(stored["summaries"]) == (
        "workContext personalContext topOfMind recentMonths earlierContext longTermBackground".split()
    )


def test_text_may_reach_its_limit_and_not_pass_it(opened):
    memory = opened()
    longest = "茶" * 2_000
    fact_id = memory.remember(longest)["id"]
    assert memory.search(longest * 5)["results"][0]["id"] == fact_id
    assert longest in memory.context(longest * 5, max_tokens=9_000)["context"]
    refused(lambda: memory.update_fact(fact_id, content=longest + "茶"), "2,000 characters")
    refused(lambda: memory.context(longest * 5 + "茶"), "10,000 characters")


def test_strict_scope_covers_every_operation_on_one_users_memory(opened):
    memory = opened(strict_user_scope=True)
    messages = [user("I ski")]
    for call in (
        memory.context,
        memory.history,
        memory.notes,
        lambda: memory.search("ski"),
        lambda: memory.remember("Skis"),
        lambda: memory.propose(messages, {}),
        lambda: memory.update_fact("f", content="Skis"),
        lambda: memory.delete_fact("f"),
        lambda: memory.undo(thread_id="t"),
        lambda: memory.note("kiln", "Plan", "Fire it"),
        lambda: memory.delete_note("n"),
    ):
        refused(call, "user_id is required")


def test_an_agents_name_may_contain_digits_hyphens_and_underscores_in_any_case(opened):
    opened().remember("Likes tea", agent_name="Sous-Chef_2")
    assert [contents(opened(), agent_name=name) for name in ("sous-chef_2", "sous_chef_2")] == [["Likes tea"], []]


def test_what_a_team_blocks_is_redacted_from_conversations_too(opened, root, model):
    root.mkdir(exist_ok=True)
    (root / "guard-block.txt").write_text("PRJ-\\d+\n")
    memory = opened(model=model.settings, guard_kinds=["email", "phone"])
    memory.remember_conversation([user("I lead PRJ-77, so write to ada@example.org or call +44 20 7946 0018 first")])
    for text in ("prj-77", "ada@example", "7946 0018"):
        assert files_containing(root, text) == []
    memory.flush()
    assert "I lead [redacted], so write to [redacted] or call [redacted] first" in model.prompt()
