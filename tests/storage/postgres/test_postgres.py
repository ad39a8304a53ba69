"""What is particular to the PostgreSQL store. What it shares with the file store is under the mark `both_stores`."""

import logging
import subprocess
import threading
import time
from contextlib import suppress

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from qcdoc_mem import QcdocMemError, open_memory
from qcdoc_mem.middleware import MemoryMiddleware
from qcdoc_mem.service import manager_and_defaults
from tests.support.agents import config
from tests.support.common import contents, eventually, free_port, python, user
from tests.support.postgres import Server, find_programs, sql, tables_containing

pytestmark = pytest.mark.usefixtures("on_postgres")
FACTS = [
    "Keeps bees in Ghent",
    "Bakes rye bread",
    "Keeps a bakery's books",
    "喜欢喝绿茶",
    "Runs marathons, running daily",
]


def search_scores(memory, query, **options):
    return [(hit["content"], round(hit["score"], 3)) for hit in memory.search(query, **options)["results"]]


def result_or_none(call):
    """Return what `call` returns, or None if it raises one of our errors."""
    with suppress(QcdocMemError):
        return call()
    return None


def test_several_processes_set_up_one_new_database_at_once(postgres):
    code = """
        import sys
        from qcdoc_mem import open_memory
        import qcdoc_mem.storage.postgres.store
        print(flush=True)
        sys.stdin.readline()
        open_memory(database_url=sys.argv[1], extractor="none").remember(f"Owns stamp {sys.argv[2]}")
    """
    with postgres.database("template0") as url:
        processes = [python(code, url, number, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for number in range(4)]
        assert all(process.stdout.readline() for process in processes)
        for process in processes:
            process.stdin.close()
            process.stdout.close()
        assert [process.wait(60) for process in processes] == [0] * 4
        assert sql(url, "select count(*) from records") == [(4,)]
        assert sql(url, "select count(*) from pg_tables where schemaname = 'public'") == [(0,)]


def test_a_later_migration_is_applied_once_and_an_unknown_one_is_refused(
    opened, database, tmp_path, monkeypatch, request
):
    request.addfinalizer(lambda: sql(database, "drop table if exists more; delete from migrations where name ~ 'more'"))
    opened().remember("Skis")
    with monkeypatch.context() as patch:
        patch.setattr("qcdoc_mem.storage.postgres.migrate._MIGRATIONS_FOLDER", tmp_path)
        for (name,) in sql(database, "select name from migrations where name !~ '^procrastinate'"):
            (tmp_path / name).write_text("never run again")
        (tmp_path / "999_more.sql").write_text("create table more (); select 1 / 0")
        with pytest.raises(QcdocMemError, match="division by zero"):
            opened(extractor="none").get()
        (tmp_path / "999_more.sql").write_text("create table more ()")
        assert contents(opened(extractor="none")) == contents(opened(extractor="none")) == ["Skis"]
    with pytest.raises(QcdocMemError, match="newer qcdoc-mem"):
        opened(extractor="none").remember("Rows")
    assert tables_containing(database, "rows") == []


def test_a_role_that_only_owns_its_database_is_enough(postgres, opened):
    postgres.run("create role modest login")
    postgres.run("create database modest owner modest")
    memory = opened(database_url=postgres.url("modest").replace("//postgres:", "//modest:"))
    memory.remember_conversation([user("I live in Porto.")])
    assert memory.flush()["ok"] is True
    assert contents(memory) == ["I live in Porto"]
    assert "without pgvector" in str(memory.doctor())


def test_read_only_reads_and_neither_writes_nor_sets_anything_up(postgres, opened, database):
    opened().remember("Skis")
    with opened(read_only=True) as reader:
        assert search_scores(reader, "ski")
        assert reader.history()["commits"]
        assert reader.doctor()["ok"]
        assert reader.status()["counts"]
    assert sql(database, "select from audit union all select from uses") == []
    with postgres.database("template0") as url, pytest.raises(QcdocMemError, match="contains no memory"):
        opened(database_url=url, read_only=True).get()


def test_keyword_search_ranks_as_the_file_store_does(opened):
    on_postgres = opened()
    on_files = opened(database_url="")
    for memory in (on_postgres, on_files):
        for text in FACTS:
            memory.remember(text, at="2025-01-01")
    assert on_postgres.status()["backend"] == "postgres"
    assert on_files.status()["backend"] == "files"
    for query in ("keeping bees", "bakery bread", "绿茶", "run"):
        assert search_scores(on_postgres, query) == search_scores(on_files, query) != []


@pytest.mark.parametrize("pgvector", [True, False])
def test_another_process_searches_the_stored_vectors_with_or_without_pgvector(
    opened, database, monkeypatch, request, pgvector
):
    if pgvector and not sql(database, "select from pg_extension where extname = 'vector'"):
        pytest.skip("this PostgreSQL has no pgvector")
    if not pgvector and sql(database, "select from pg_extension where extname = 'vector'"):
        sql(database, "drop extension vector")
        request.addfinalizer(lambda: sql(database, "create extension vector schema public"))
    first = opened(embeddings=DeterministicFakeEmbedding(size=24))
    for text in FACTS:
        first.remember(text)
    expected = search_scores(first, "Bakes rye bread", mode="vector")
    first.close()
    embedded = []
    embed_documents = DeterministicFakeEmbedding.embed_documents

    def record_and_embed(self, texts):
        embedded.extend(texts)
        return embed_documents(self, texts)

    monkeypatch.setattr(DeterministicFakeEmbedding, "embed_documents", record_and_embed)
    if pgvector:
        monkeypatch.delattr("qcdoc_mem.storage.postgres.vectors.VectorTable.read")
    second = opened(embeddings=DeterministicFakeEmbedding(size=24))
    assert search_scores(second, "Bakes rye bread", mode="vector") == expected
    assert expected[0][0] == FACTS[1]
    assert embedded == []
    assert (
        search_scores(opened(embeddings=DeterministicFakeEmbedding(size=8)), FACTS[0], mode="vector")[0][0] == FACTS[0]
    )
    assert sorted(embedded) == sorted(FACTS)
    second.search("gone", mode="vector")
    assert search_scores(second, "Bakes rye bread", mode="vector") == expected


def test_any_user_id_works_and_many_threads_share_a_small_pool(opened):
    memory = opened(database_pool_size=2)
    names = ["a\0b", "'; drop table users; --", "%s", "é" * 512]

    def work(name):
        for number in range(10):
            memory.note("p", "Log", f"Entry {number}", user_id=name)
            memory.remember(f"Owns stamp {number}", user_id=name)

    threads = [threading.Thread(target=work, args=(name,)) for name in names * 2]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    counts = {row["user_id"]: (row["facts"], row["notes"]) for row in memory.status()["counts"]}
    assert counts == dict.fromkeys(names, (10, 10))


def test_a_forked_process_uses_connections_of_its_own(root):
    code = """
        import os
        from qcdoc_mem import open_memory
        memory = open_memory(extractor="none")
        memory.remember("Skis")
        memory.remember("Rows")
        child = os.fork()
        for number in range(30):
            memory.remember(f"Owns stamp {number}", user_id=str(bool(child)))
        assert memory.get(user_id=str(bool(child)))["total"] == 30
        assert not child or os.waitpid(child, 0)[1] == 0
        os._exit(0)
    """
    assert python(code).wait(60) == 0


@pytest.mark.parametrize(
    ("url", "kind"),
    [
        ("postgresql://app:hunter2pw@127.0.0.1:{port}/app", "backend_error"),
        ("postgresql://127.0.0.1:{port}/app?password=hunter2pw", "backend_error"),
        ("host=127.0.0.1 port={port} password=hunter2pw", "backend_error"),
        ("postgresql://app:x@hunter2pw@127.0.0.1:{port}/app", "invalid_request"),
        ("postgresql://app:hunter2pw/x@127.0.0.1:{port}/app", "invalid_request"),
        ("postgresql://app:hunter2pw%zz@127.0.0.1:{port}/app", "invalid_request"),
        ("mysql://app:hunter2pw@127.0.0.1:{port}/app", "invalid_request"),
    ],
)
def test_no_error_or_log_shows_the_password(caplog, url, kind):
    caplog.set_level(logging.DEBUG)
    with pytest.raises(QcdocMemError) as caught, open_memory(database_url=url.format(port=free_port())) as memory:
        memory.status()
    assert caught.value.kind == kind
    assert "hunter2pw" not in f"{caught.value}{caplog.text}"


def test_the_commands_name_the_database_and_point_to_pg_dump(run, database, tmp_path):
    run("remember", "Skis")
    output = run("status") + run("doctor") + str(run("status", "--json"))
    assert database.replace(":hunter2pw", "") in output
    assert "hunter2pw" not in output
    assert "pg_dump" in run("backup", "--output", tmp_path / "all.tgz", code=1)
    assert "1 history entry" in run("prune", "--history", "0")
    assert "Skis" in run("export")
    assert run("history", "--json")["commits"] == []


def test_a_dump_of_the_schema_restores_everything(postgres, opened, database):
    memory = opened(debounce_seconds=3_600)
    memory.remember("Skis")
    memory.remember_conversation([user("I live in Porto.")])
    dump = subprocess.check_output([find_programs() / "pg_dump", "--format=custom", "--schema=qcdoc_mem", database])
    with postgres.database("template0") as url:
        subprocess.run([find_programs() / "pg_restore", "--exit-on-error", "--dbname", url], input=dump, check=True)
        with opened(database_url=url) as restored:
            assert restored.flush()["ok"] is True
            assert sorted(contents(restored)) == ["I live in Porto", "Skis"]


def test_an_evaluation_leaves_the_database_alone(run, database, tmp_path):
    (tmp_path / "cases.yaml").write_text(
        "- {id: one, messages: [{role: user, content: I live in Porto.}], expect: [Porto]}"
    )
    run("eval", tmp_path / "cases.yaml")
    assert sql(database, "select from users") == []


def test_a_damaged_row_is_named_and_cannot_stop_an_erasure(opened, database):
    fact_id = opened().remember("Takes zqxcanary")["id"]
    sql(database, """update records set data = '{"content": "zqxcanary"}'""")
    memory = opened()
    with pytest.raises(QcdocMemError, match="doctor") as caught:
        memory.get()
    (fault,) = (check["detail"] for check in memory.doctor()["checks"] if not check["ok"])
    assert fact_id in fault
    assert "zqxcanary" not in fault + str(caught.value)
    assert memory.forget()["facts"] == 1
    assert tables_containing(database, "zqxcanary") == []


def test_a_damaged_entry_is_parked_and_blocks_nothing(opened, database):
    memory = opened()
    memory.remember_conversation([user("I live in Porto.")], thread_id="one")
    sql(database, "update inbox set data = '{'")
    memory.remember_conversation([user("I keep bees.")], thread_id="two")
    assert memory.flush()["pending"] == 1
    assert contents(memory) == ["I keep bees"]
    assert "damaged" in memory.status()["problems"][0]
    assert memory.discard_parked()["discarded"] == 1


def test_while_the_database_is_down_calls_fail_and_an_agent_goes_on(opened, build, llm):
    with Server() as server, server.database() as url, opened(database_url=url, debounce_seconds=0) as memory:
        memory.remember("Skis")
        agent = build(MemoryMiddleware(memory))
        server.stop()
        for call in (memory.context, memory.status, memory.flush, lambda: memory.remember("Rows")):
            with pytest.raises(QcdocMemError, match="cannot use the database") as caught:
                call()
            assert caught.value.kind == "backend_error"
        agent.invoke({"messages": "I keep bees."}, config())
        assert [message.content for message in llm.requests[0]] == ["Be kind.", "I keep bees."]
        server.start()
        assert eventually(lambda: result_or_none(lambda: contents(memory))) == ["Skis"]
        memory.remember_conversation([user("I live in Porto.")])
        eventually(lambda: "I live in Porto" in contents(memory))


@pytest.mark.slow
def test_a_frozen_database_is_an_error_and_not_a_wait(opened, postgres):
    memory = opened(extractor="none")
    memory.remember("Skis")
    with postgres.frozen():
        for call in (lambda: memory.remember("Rows"), memory.context):
            with pytest.raises(QcdocMemError, match="timeout"):
                call()
    assert eventually(lambda: result_or_none(lambda: contents(memory))) == ["Skis"]


def test_a_server_with_no_connection_to_spare_is_waited_for(opened, postgres):
    postgres.run("create role thrifty login")
    postgres.run("create database thrifty owner thrifty")
    memory = opened(database_url=postgres.url("thrifty").replace("//postgres:", "//thrifty:"), extractor="none")
    memory.remember("Skis")
    postgres.run("alter role thrifty connection limit 1")
    store = manager_and_defaults(memory)[0].store
    connection_taken = threading.Event()

    def keep_the_connection_busy(user_data):
        connection_taken.set()
        time.sleep(1)
        return user_data

    slow = threading.Thread(target=store.rewrite_user, args=("bo", keep_the_connection_busy))
    slow.start()
    connection_taken.wait()
    assert contents(memory) == ["Skis"]
    slow.join()


def test_use_counts_are_kept_for_more_users_than_are_cached(opened, database):
    with opened(extractor="none") as memory:
        for name in map(str, range(300)):
            memory.remember("Skis", user_id=name)
            memory.search("ski", user_id=name)
        memory.forget(user_id="299")
    assert sql(database, "select sum(count) from uses") == [(299,)]
