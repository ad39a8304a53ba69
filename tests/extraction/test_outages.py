"""Parked work resumes when the model answers, a hopeless batch stops, and a clock that steps back stalls nothing."""

import time
from contextlib import closing

import pytest

from qcdoc_mem.models.queue_schedule import MAX_ATTEMPTS, RESUME_DELAYS_SECONDS, stall_delay_seconds
from qcdoc_mem.models.records import Scope
from qcdoc_mem.storage import queue_entries
from qcdoc_mem.storage.protocols.queue import Submission
from tests.support.common import add, contents, eventually, new_store, run_sql_if_postgres, user

pytestmark = pytest.mark.both_stores
BEES = {"add": [add("Keeps bees", "I keep bees")]}
DAY = 86_400


@pytest.fixture
def no_waiting(monkeypatch):
    monkeypatch.setattr("qcdoc_mem.models.queue_schedule._FIRST_RETRY_SECONDS", 0)
    monkeypatch.setattr("qcdoc_mem.models.queue_schedule.RESUME_DELAYS_SECONDS", (0,) * len(RESUME_DELAYS_SECONDS))
    monkeypatch.setattr("qcdoc_mem.extraction.outage._INTERVALS_SECONDS", (0.01,))


@pytest.fixture
def clock(monkeypatch):
    """Move the wall clock, by setting `clock["offset"]` to a number of seconds."""
    state = {"offset": 0}
    real_ns = time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: real_ns() + state["offset"] * 10**9)
    monkeypatch.setattr(time, "time", lambda: time.time_ns() / 1e9)
    return state


def inbox(root):
    with closing(new_store(root)) as store:
        return store.inbox("default")


def calls_with(model, text):
    return [request for request in model.requests if text in request["messages"][-1]["content"]]


def probes(model):
    return calls_with(model, "the word OK")


@pytest.mark.usefixtures("no_waiting")
def test_parked_work_outlasts_a_long_outage_and_then_resumes(opened, model):
    model.status = 503
    model.reply = BEES
    memory = opened(model=model.settings, debounce_seconds=0)
    memory.remember_conversation([user("I keep bees")])
    eventually(lambda: len(probes(model)) > len(RESUME_DELAYS_SECONDS))
    assert len(calls_with(model, "I keep bees")) == MAX_ATTEMPTS
    assert "will be retried when the model answers" in memory.status()["problems"][0]
    assert len(str(probes(model)[0])) < 400
    model.status = 200
    assert eventually(lambda: contents(memory)) == ["Keeps bees"]
    assert (memory.status()["pending"], memory.status()["problems"]) == (0, [])


def test_a_later_process_resumes_what_format_1_parked_however_often_it_was_flushed(opened, model, root):
    model.status = 503
    model.reply = BEES
    with opened(model=model.settings, background_extraction=False) as first:
        first.remember_conversation([user("I keep bees")])
        first.flush()
    (entry,) = inbox(root)
    old_id = "-".join([*entry.id.split("-")[:4], "40", str(int(time.time()) + 2_160), "0a1b2c3d.json"])
    for path in root.rglob(entry.id):
        path.rename(path.with_name(old_id))
    run_sql_if_postgres(f"update inbox set id = '{old_id}', attempts = 40")
    run_sql_if_postgres("delete from procrastinate_jobs")
    model.status = 200
    later = opened(model=model.settings)
    assert eventually(lambda: contents(later)) == ["Keeps bees"]


def test_flushing_through_an_outage_uses_up_no_automatic_tries(opened, model, root):
    model.status = 503
    memory = opened(model=model.settings, background_extraction=False)
    memory.remember_conversation([user("I keep bees")])
    for _ in range(MAX_ATTEMPTS + len(RESUME_DELAYS_SECONDS)):
        memory.flush()
    assert [(entry.parked, entry.resume_count) for entry in inbox(root)] == [(True, 0)]
    assert probes(model) == []


@pytest.mark.usefixtures("no_waiting")
@pytest.mark.parametrize("failure", ["Only prose.", (500, "the model crashed")])
def test_a_batch_that_can_never_succeed_stops_and_blocks_nothing(opened, model, failure):
    model.reply = lambda request: failure if "poison" in str(request) else BEES
    memory = opened(model=model.settings, debounce_seconds=0)
    memory.remember_conversation([user("I brew poison")], thread_id="t")
    eventually(lambda: "until the next flush" in str(memory.status()["problems"]))
    memory.remember_conversation([user("I keep bees")], thread_id="t")
    assert eventually(lambda: contents(memory)) == ["Keeps bees"]
    assert len(calls_with(model, "poison")) == MAX_ATTEMPTS + len(RESUME_DELAYS_SECONDS)
    assert len(probes(model)) <= len(RESUME_DELAYS_SECONDS)
    model.reply = {}
    assert memory.flush()["ok"]


@pytest.mark.files_only
def test_a_result_that_can_never_be_written_is_paid_for_under_twenty_times_a_year():
    assert sum(stall_delay_seconds(failures) for failures in range(1, 20)) > 365 * DAY


@pytest.mark.files_only
def test_an_erasure_keeps_an_entrys_schedule():
    entry_id = "01798000000000000000-0123456789abcdef-14-m-6-1798002160-1798000000-2-0a1b2c3d.json"
    content = queue_entries.EntryContent(Submission(Scope("ada"), None, "sdk"), ())
    (entry,) = queue_entries.parse_ids([queue_entries.rebuild_after_erasure(entry_id, content, ())[0]])
    assert (entry.attempts, entry.failed_at, entry.resume_count) == (6, 1_798_000_000, 2)


@pytest.mark.parametrize("failures", [0, 1, MAX_ATTEMPTS])
def test_work_from_before_the_clock_stepped_back_is_not_stalled(opened, model, clock, failures):
    model.status = 503
    model.reply = BEES
    clock["offset"] = 30 * DAY
    with opened(model=model.settings, background_extraction=False) as first:
        first.remember_conversation([user("I keep bees")], thread_id="t")
        for _ in range(failures):
            first.flush()
    run_sql_if_postgres("update procrastinate_jobs set scheduled_at = now() + interval '30 days'")
    clock["offset"] = 0
    model.status = 200
    memory = opened(model=model.settings, debounce_seconds=0)
    assert eventually(lambda: contents(memory)) == ["Keeps bees"]


def test_a_pause_ends_on_time_although_the_clock_steps_back(opened, model, clock):
    replies = iter([(429, "Slow down"), BEES])
    model.reply = lambda _: next(replies)
    model.reply_headers = {"retry-after-ms": "300"}
    clock["offset"] = DAY
    memory = opened(model=model.settings, background_extraction=False)
    memory.remember_conversation([user("I keep bees")])
    assert not memory.flush()["ok"]
    clock["offset"] = 0
    assert (memory.flush()["ok"], contents(memory)) == (True, ["Keeps bees"])
