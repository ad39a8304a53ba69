"""Extraction that is shared between processes on PostgreSQL, and their metrics."""

import asyncio
import os
import random
import signal
import subprocess
from contextlib import ExitStack

import httpx2
import pytest
from mcp import Client
from prometheus_client.parser import text_string_to_metric_families

from tests.stress import cluster
from tests.support.common import (
    BIN,
    WAIT_SECONDS,
    add,
    call_memory_tool,
    contents,
    eventually,
    free_port,
    python,
    serving,
    user,
)
from tests.support.configs import write_config
from tests.support.postgres import sql, tables_containing
from tests.support.processes import Forked

pytestmark = pytest.mark.slow
MESSAGE = "I keep bees"
on_postgres = pytest.mark.usefixtures("on_postgres")


@pytest.fixture
def worker(tmp_path, root, with_model):
    """Start a worker process with the scripted model."""
    with ExitStack() as stack:

        def start(*flags):
            write_config(tmp_path / "worker.yaml", debounce_seconds=0)
            command = [BIN / "qcdoc-mem", "worker", "--config", tmp_path / "worker.yaml", "--data-dir", root, *flags]
            process = stack.enter_context(Forked(command, stderr=subprocess.PIPE, text=True))
            stack.callback(process.kill)
            assert process.stderr.readline().startswith("Extracting with")
            return process

        yield start


def parse_metrics(text):
    """Return the value of each sample, by a tuple of its name and its labels' values."""
    values = {}
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            values[sample.name, *sample.labels.values()] = sample.value
    return values


def has_worker(memory):
    return not any("no worker" in problem for problem in memory.status()["problems"])


@on_postgres
def test_a_job_contains_no_text_or_id_and_a_busy_thread_is_one_job_and_one_call(opened, model, database):
    memory = opened(model=model.settings, background_extraction=False, debounce_seconds=0)
    for text in (MESSAGE, "I keep goats", "I keep hens"):
        memory.remember_conversation([user(text)], thread_id="t", user_id="zqxada")
    assert len(sql(database, "select from procrastinate_jobs")) == 1
    assert has_worker(memory) is False
    assert model.requests == []
    assert tables_containing(database, "bees") == ["inbox"]
    assert tables_containing(database, "zqxada") == ["inbox", "users"]
    opened(model=model.settings, debounce_seconds=0)
    eventually(lambda: not sql(database, "select from procrastinate_jobs union all select from inbox"))
    assert len(model.requests) == 1
    assert "hens" in model.prompt()
    assert MESSAGE in model.prompt()


@on_postgres
def test_a_flush_extracts_by_itself_when_there_is_no_worker(opened):
    memory = opened(background_extraction=False)
    memory.remember_conversation([user("I live in Porto.")])
    assert memory.flush()["ok"] is True
    assert contents(memory) == ["I live in Porto"]


@on_postgres
@pytest.mark.parametrize("settings", [{"background_extraction": False}, {}, {"extractor": "none"}])
def test_a_flush_on_a_node_with_no_model_has_a_worker_run_the_batch_at_once(opened, model, settings):
    model.reply = {"add": [add("Keeps bees", MESSAGE)]}
    queueing = opened(model=model.settings, background_extraction=False, debounce_seconds=3_600)
    queueing.remember_conversation([user(MESSAGE)])
    node = opened(**settings)
    assert node.flush()["pending"] == 1
    opened(model=model.settings, debounce_seconds=3_600)
    observer = opened(background_extraction=False)
    eventually(lambda: not observer.status()["problems"])  # `node` may be a worker too, but one without a model.
    queueing.remember_conversation([user("I row")], thread_id="later")
    result = node.flush()
    assert result["ok"] is True
    assert result["receipts"][-1]["extractor"] == "model"
    assert contents(node) == ["Keeps bees"]


@on_postgres
def test_a_workers_failure_and_its_token_limit_reach_the_flush(opened, model):
    node = opened(model=model.settings, background_extraction=False, debounce_seconds=3_600, daily_token_limit=10)
    node.remember_conversation([user(MESSAGE)])
    model.status = 500
    with opened(model=model.settings, debounce_seconds=3_600):
        eventually(lambda: has_worker(node))
        result = node.flush()
        assert result["pending"] == 1
        assert "scripted failure" in result["receipts"][-1]["error"]
    opened(model=model.settings, debounce_seconds=3_600, daily_token_limit=10)
    eventually(lambda: has_worker(node))
    assert node.flush()["receipts"][-1]["status"] == "waiting"


@on_postgres
def test_a_failed_batch_is_retried_before_its_thread_goes_on(opened, model, monkeypatch):
    monkeypatch.setattr("qcdoc_mem.extraction.retry.retry_delay_seconds", lambda _: 2)
    replies = iter([(500, "overloaded"), {}, {}])
    model.reply = lambda _: next(replies)
    memory = opened(model=model.settings, debounce_seconds=0)
    opened(model=model.settings, debounce_seconds=0)  # A second worker must not take the later message either.
    memory.remember_conversation([user(MESSAGE)], thread_id="t")
    assert model.called.wait(WAIT_SECONDS)
    memory.remember_conversation([user("I keep goats")], thread_id="t")
    eventually(lambda: not memory.status()["pending"])
    assert ["goats" in model.prompt(number) for number in range(len(model.requests))] == [False, False, True]


@on_postgres
def test_another_worker_finishes_what_a_killed_one_began(opened, model, worker, database):
    model.reply = {"add": [add("Keeps bees", MESSAGE)]}
    model.gate.clear()
    node = opened(background_extraction=False, debounce_seconds=0)
    node.remember_conversation([user(MESSAGE)])
    first = worker()
    assert model.called.wait(WAIT_SECONDS)
    assert sql(database, "select from pg_stat_activity where state = 'idle in transaction' and query ~ 'inbox'") == []
    second = worker()
    first.kill()
    eventually(lambda: len(model.requests) == 2)
    model.gate.set()
    assert eventually(lambda: contents(node)) == ["Keeps bees"]
    sql(database, "update procrastinate_workers set last_heartbeat = now() - interval '1 hour'")
    eventually(lambda: not sql(database, "select from procrastinate_jobs"))
    second.terminate()
    assert second.wait(WAIT_SECONDS) == 0
    assert len(node.history()["commits"]) == 1


@pytest.mark.both_stores
def test_a_worker_counts_extractions_gates_and_tokens(opened, model, worker):
    model.reply = {"add": [add("Keeps bees", MESSAGE), add("Owns a yacht", "I own a yacht")]}
    opened(background_extraction=False, debounce_seconds=0).remember_conversation([user(MESSAGE)], user_id="zqxada")
    port = free_port()
    worker("--metrics-port", str(port))

    def metrics_after_a_commit():
        text = httpx2.get(f"http://127.0.0.1:{port}/metrics").text
        return text if "stored" in text else None

    text = eventually(metrics_after_a_commit)
    values = parse_metrics(text)
    assert values["qcdoc_mem_extractions_total", "model", "stored"] == 1
    assert values["qcdoc_mem_queue_depth",] == 0
    assert values["qcdoc_mem_tokens_total", "input"] == 100
    assert values["qcdoc_mem_decisions_total", "add", "applied"] == 1
    assert sum(value for (name, *_), value in values.items() if name == "qcdoc_mem_decisions_total") == 2
    assert not any(word in text for word in ("bees", "yacht", "zqxada"))


@pytest.mark.both_stores
def test_a_server_counts_calls_and_shows_its_metrics_only_to_a_token_for_everyone(opened, root):
    async def use(address):
        async with Client(f"{address}/mcp") as client:
            await call_memory_tool(client, "remember_conversation", messages=[user(MESSAGE)])
            await call_memory_tool(client, "remember", content=" ")
            await call_memory_tool(client, "zqxtool")

    with serving("--data-dir", root) as address:
        asyncio.run(use(address))
        text = httpx2.get(f"{address}/metrics").text
    values = parse_metrics(text)
    assert values["qcdoc_mem_calls_total", "invalid_request", "memory_remember"] == 1
    assert values["qcdoc_mem_call_seconds_count", "memory_remember_conversation"] == 1
    assert values["qcdoc_mem_queue_depth",] == 1
    assert values["qcdoc_mem_queue_age_seconds",] > 0
    assert "zqx" not in text
    adas_token = opened().create_token(user_id="ada")["token"]
    token_for_everyone = opened().create_token(all_users=True)["token"]
    authorizations = ["Bearer", f"Bearer {adas_token}", f"Bearer {token_for_everyone}"]
    with serving("--data-dir", root, "--auth") as address:
        responses = [httpx2.get(f"{address}/metrics", headers={"Authorization": header}) for header in authorizations]
    assert [response.status_code for response in responses] == [401, 403, 200]


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [("QCDOC_MEM_READONLY", "1", "read-only"), ("QCDOC_MEM_LLM_MODEL", "openai:gpt-5-mini", "misconfigured")],
)
def test_a_worker_that_could_do_nothing_does_not_start(run, monkeypatch, variable, value, words):
    monkeypatch.setenv(variable, value)
    assert words in run("worker", code=2)


@pytest.mark.usefixtures("postgres")
def test_a_cluster_loses_and_repeats_nothing_through_kills_and_a_database_crash(tmp_path):
    report = cluster.run(tmp_path, 1, random.Random(0))
    assert {name: fault for name, fault in report["faults"].items() if fault} == {}


@on_postgres
def test_a_node_whose_key_is_refused_leaves_the_jobs_to_others(opened, model, database):
    model.reply = lambda request: (401, "bad key") if request["model"] == "refused" else {}
    node = opened(model=model.settings, background_extraction=False, debounce_seconds=0)
    node.remember_conversation([user(MESSAGE)])
    opened(model={**model.settings, "model": "refused"}, debounce_seconds=0)
    eventually(lambda: node.status()["failed"] and not has_worker(node))
    for name in "abcdef":
        node.remember_conversation([user(MESSAGE)], user_id=name)
    assert sql(database, "select from procrastinate_workers") == []
    opened(model=model.settings, debounce_seconds=0)
    eventually(lambda: node.status()["pending"] <= 1)
    assert [request["model"] for request in model.requests].count("refused") == 1


@on_postgres
def test_a_stopped_worker_loses_its_user_and_cannot_commit_later(opened, model, database):
    code = """
        import sys
        from qcdoc_mem import open_memory
        from qcdoc_mem.storage.postgres import leases
        leases.IDLE_SECONDS = 2
        open_memory(background_extraction=False).flush()
    """
    model.reply = {"add": [add("Keeps bees", MESSAGE)]}
    model.gate.clear()
    opened(background_extraction=False, debounce_seconds=0).remember_conversation([user(MESSAGE)])
    model_variables = {f"QCDOC_MEM_LLM_{key.upper()}": value for key, value in model.settings.items()}
    with python(code, env={**os.environ, **model_variables}) as first:
        assert model.called.wait(WAIT_SECONDS)
        first.send_signal(signal.SIGSTOP)
        try:
            model.gate.set()
            memory = opened(model=model.settings, debounce_seconds=0)
            assert eventually(lambda: contents(memory)) == ["Keeps bees"]
        finally:
            first.send_signal(signal.SIGCONT)
    assert sql(database, "select count(*) from receipts") == [(1,)]


@on_postgres
def test_a_failure_in_the_store_is_shown_on_every_node(opened, model, database):
    node = opened(model=model.settings, background_extraction=False)
    node.remember("Skis", agent_name="coach")
    node.remember_conversation([user(MESSAGE)], agent_name="coach")
    sql(database, "update records set data = '{}'")
    opened(model=model.settings)
    eventually(lambda: has_worker(node))
    assert "damaged" in node.flush()["receipts"][-1]["error"]
    assert "damaged" in node.status()["problems"][0]
