"""Counting tokens by day, and the daily limit."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from qcdoc_mem.models.token_usage import DailyUsage
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.files.store import FileStore
from tests.support.common import WAIT_SECONDS, on_files, python, user

pytestmark = pytest.mark.both_stores
LIMIT = 10_000  # About five calls.
FLUSH = """
    import json, sys
    from qcdoc_mem import open_memory
    open_memory(storage_path=sys.argv[1], model=json.loads(sys.argv[2]), daily_token_limit=int(sys.argv[3])).flush()
"""


@pytest.fixture
def open_limited(opened, model):
    """Return a function that opens a memory with a daily limit. The model adds up its bill in `model.billed`."""

    def bill(request):
        prompt = len(json.dumps(request)) // 4
        reply = min(request.get("max_tokens", 9_999), model.reply_tokens)
        model.billed += prompt + reply
        return {"prompt_tokens": prompt, "completion_tokens": reply, "total_tokens": prompt + reply}

    model.usage = bill
    model.billed = 0
    model.reply_tokens = 20
    return lambda limit=LIMIT: opened(model=model.settings, daily_token_limit=limit)


def queue(memory, count):
    for number in range(count):
        memory.remember_conversation([user(f"I visited station {number}")], user_id=f"u{number}")


def test_the_limit_holds_across_a_restart_while_the_rest_waits_and_reads_go_on(open_limited, model):
    memory = open_limited()
    queue(memory, 50)
    result = memory.flush()
    calls = len(model.requests)
    assert 4 <= calls <= 5
    assert model.billed <= LIMIT
    assert (result["ok"], result["pending"]) == (False, 50 - calls)
    assert [receipt["status"] for receipt in result["receipts"]] == ["nothing"] * calls + ["waiting"] * (50 - calls)
    memory.close()

    memory = open_limited()
    status = memory.status()
    assert (status["usage"]["total_tokens"], status["failed"], status["daily_token_limit"]) == (model.billed, 0, LIMIT)
    assert "paused by the daily_token_limit of 10,000" in status["problems"][0]
    assert (memory.flush()["pending"], len(model.requests)) == (50 - calls, calls)
    memory.remember("User keeps bees")
    assert "bees" in memory.context()["context"]
    assert open_limited(10**6).flush()["ok"]
    assert memory.status()["problems"] == []


def test_a_model_that_writes_all_it_may_cannot_pass_the_limit(open_limited, model):
    memory = open_limited()
    model.reply_tokens = 10**6
    queue(memory, 9)
    memory.flush()
    assert LIMIT * 0.7 < model.billed <= LIMIT


def test_a_reply_that_the_limit_cut_short_waits_and_its_batch_is_not_split(open_limited, model):
    memory = open_limited(3_500)
    model.finish_reason = "length"
    memory.remember_conversation([user(f"I visited station {number}") for number in range(4)])
    result = memory.flush()
    assert ([receipt["status"] for receipt in result["receipts"]], result["pending"]) == (["waiting"], 1)
    assert (len(model.requests), "until the limit is raised" in memory.status()["problems"][0]) == (1, True)


def test_our_cap_on_the_reply_gives_way_to_a_small_context(open_limited, model):
    model.reply = lambda request: (400, "maximum context length is 4096") if request["max_tokens"] > 2_000 else {}
    memory = open_limited(10**6)
    queue(memory, 1)
    assert [receipt["status"] for receipt in memory.flush()["receipts"]] == ["nothing"]


def test_processes_share_the_limit(open_limited, model, root):
    with open_limited() as memory:
        queue(memory, 30)
    children = [python(FLUSH, root, json.dumps(model.settings), LIMIT) for _ in range(3)]
    assert [child.wait(2 * WAIT_SECONDS) for child in children] == [0] * 3
    assert 0 < model.billed <= LIMIT


def test_a_call_whose_process_is_killed_still_counts(open_limited, model, root):
    queue(open_limited(), 1)
    model.gate.clear()
    with python(FLUSH, root, json.dumps(model.settings), 4_000, stderr=subprocess.DEVNULL) as child:
        assert model.called.wait(WAIT_SECONDS)
        child.kill()
    assert [receipt["status"] for receipt in open_limited(4_000).flush()["receipts"]] == ["waiting"]


@pytest.mark.parametrize("trouble", ["errors", on_files("prose"), on_files("no usage")])
def test_the_limit_holds_for_a_model_that_fails_or_reports_nothing(open_limited, model, trouble):
    model.reply = {}
    if trouble == "errors":
        model.status = 500
    elif trouble == "prose":
        model.reply = "prose"
    else:
        model.usage = lambda _: None
    queue(open_limited(), 50)
    for _ in range(3):
        open_limited().flush()
    assert 4 <= len(model.requests) <= 6


@pytest.mark.files_only
def test_a_long_reply_counts_towards_the_limit_when_the_model_reports_nothing(open_limited, model):
    model.usage = lambda _: None
    model.reply = "word " * 2_000
    memory = open_limited(4_500)  # This has room for two prompts, but not for the reply as well.
    queue(memory, 2)
    memory.flush()
    assert len(model.requests) == 1
    assert "paused by the daily_token_limit" in str(memory.status()["problems"])


@pytest.mark.files_only
def test_status_shows_each_day_and_an_earlier_one_does_not_count(open_limited, root, run):
    yesterday = datetime.now(UTC) - timedelta(days=1)
    FileStore(BackendSettings(storage_path=root)).update_daily_usage(
        yesterday, lambda _: DailyUsage(7, LIMIT, 5, refused=9)
    )
    memory = open_limited()
    queue(memory, 1)
    assert memory.flush()["ok"]
    assert [usage["calls"] for usage in memory.status()["usage_by_day"].values()] == [1, 7]
    assert f"{yesterday.date()} 7 model calls, 10,005 tokens" in run("status")


def test_the_limit_does_not_hold_back_the_rules(opened):
    memory = opened(daily_token_limit=0)
    queue(memory, 1)
    assert memory.flush()["ok"]
