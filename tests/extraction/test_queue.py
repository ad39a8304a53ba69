"""The durable queue: debouncing, failures, flushing and closing."""

import re
import threading
import time
from datetime import timedelta

import pytest
from filelock import FileLock

from qcdoc_mem import QcdocMemError
from qcdoc_mem.contract import HostHooks
from qcdoc_mem.models.queue_schedule import QueueEntry, group_into_batches, retry_delay_seconds
from qcdoc_mem.storage.files.paths import hash_ids
from tests.support.common import WAIT_SECONDS, add, assistant, contents, eventually, files_containing, user

pytestmark = pytest.mark.both_stores
NOW = 1_000
GEOMETRY = {"add": [add("User teaches geometry", "I teach geometry")]}


def entry(received_at, thread_key="a", **fields):
    return QueueEntry(
        id=f"{received_at:05}", thread_key=thread_key, received_at=received_at, tokens=10, for_model=True, **fields
    )


def test_a_thread_is_due_when_quiet_or_after_the_maximum_wait():
    entries = [entry(0), entry(5, "b"), entry(20)]
    assert [batch.due_at for batch in group_into_batches(entries, 100, 30, NOW)] == [50, 35]
    assert group_into_batches([entry(at) for at in range(0, 1000, 20)], 10_000, 30, NOW)[0].due_at == 300


def test_failed_work_backs_off_runs_alone_and_is_then_parked():
    assert [retry_delay_seconds(attempts) for attempts in (1, 2, 3)] == [10, 60, 360]
    entries = [entry(0, attempts=1, retry_at=70), entry(1, attempts=4, retry_at=80), entry(2)]
    assert [batch.due_at for batch in group_into_batches(entries, 100, 30, NOW)] == [70, 10, 70]


def test_a_thread_waits_for_its_own_retry_and_for_no_other():
    entries = [entry(0, attempts=4, retry_at=900), entry(1, "b", attempts=1, retry_at=70), entry(2), entry(3, "b")]
    assert [batch.due_at for batch in group_into_batches(entries, 100, 30, NOW)] == [10, 70, 32, 70]


def test_submissions_to_one_thread_share_a_model_call(memory, model):
    for text in ("I teach geometry", "I keep bees"):
        memory.remember_conversation([user(text)], thread_id="t")
    assert (memory.status()["pending"], model.requests) == (2, [])
    assert len(memory.flush()["receipts"]) == len(model.requests) == 1


def test_work_runs_in_the_background_and_the_next_flush_reports_it(opened, model):
    model.reply = GEOMETRY
    receipts = []
    memory = opened(model=model.settings, debounce_seconds=0, hooks=HostHooks(on_receipt=receipts.append))
    memory.remember_conversation([user("I teach geometry")])
    eventually(lambda: receipts)
    assert contents(memory) == ["User teaches geometry"]
    assert memory.flush()["receipts"] == receipts
    assert memory.flush()["receipts"] == []


def test_a_failure_is_retried_in_the_background_and_then_parked(opened, model, monkeypatch):
    monkeypatch.setattr("qcdoc_mem.models.queue_schedule._FIRST_RETRY_SECONDS", 0)
    model.status = 429
    memory = opened(model=model.settings, debounce_seconds=0)
    memory.remember_conversation([user("I teach geometry")])
    eventually(lambda: "parked" in str(memory.status()["problems"]))
    assert len(model.requests) == 4


def test_failures_are_shown_kept_and_stored_once_after_recovery(memory, model, caplog):
    memory.remember_conversation([user("I teach geometry")])
    for http_status, reply, cause in [
        (500, "", "I teach geometry is bad"),
        (200, "Nothing to add.", "no JSON proposal"),
    ]:
        model.status = http_status
        model.reply = reply
        model.error = cause
        result = memory.flush()
        assert (result["ok"], result["pending"], [receipt["status"] for receipt in result["receipts"]]) == (
            False,
            1,
            ["failed"],
        )
        assert cause in result["receipts"][0]["error"]
        status = memory.status()
        assert (status["pending"], status["failed"]) == (1, 1)
        assert cause in status["problems"][0]
    model.reply = GEOMETRY
    assert memory.flush()["ok"]
    assert (contents(memory), len(model.requests)) == (["User teaches geometry"], 3)
    assert (memory.status()["problems"], memory.status()["usage"]["total_tokens"]) == ([], 220)
    assert "geometry" not in caplog.text


def test_a_parked_batch_blocks_no_other_and_can_be_discarded(memory, model, root):
    model.reply = lambda request: "No." if "poison" in str(request) else GEOMETRY
    memory.remember_conversation([user("I brew poison")], thread_id="t")
    for _ in range(3):
        memory.flush()
    assert memory.discard_parked()["discarded"] == 0
    assert memory.discard_parked(user_id="default")["discarded"] == 0
    memory.remember_conversation([user("I teach geometry")], thread_id="t")
    assert [receipt["status"] for receipt in memory.flush()["receipts"]] == ["failed", "stored"]
    assert memory.discard_parked()["discarded"] == 1
    assert memory.flush()["ok"]
    assert not files_containing(root, "poison")


def test_a_truncated_reply_is_never_applied(memory, model):
    old = memory.remember("User teaches algebra")["id"]
    model.finish_reason = "length"
    model.reply = (
        f'{{"remove": [{{"id": "{old}", "quote": "I no longer teach algebra", "scope": "user"}}], "add": [{{"con'
    )
    memory.remember_conversation([user("I no longer teach algebra")])
    result = memory.flush()
    assert (result["pending"], contents(memory)) == (1, ["User teaches algebra"])
    assert "truncated" in result["receipts"][0]["error"]


@pytest.mark.parametrize("too_much", ['{"add": [{"content": "Us', (400, "This exceeds the context size")])
def test_a_batch_that_is_too_much_for_the_model_is_split_within_the_flush(memory, model, too_much):
    pets = ["bees", "goats", "hens"]

    def answer(request):
        prompt = request["messages"][-1]["content"]
        if prompt.count("<message user>") > 1:
            return too_much
        return {"add": [add(f"User keeps {pet}", f"I keep {pet}") for pet in pets if f"I keep {pet}" in prompt]}

    model.reply = answer
    messages = []
    for pet in pets:
        messages += [user(f"I keep {pet}"), assistant("Nice.")]
    memory.remember_conversation(messages)
    result = memory.flush()
    assert result["ok"]
    applied = []
    for receipt in result["receipts"]:
        applied += [item["content"] for item in receipt["applied"]]
    assert applied == [f"User keeps {pet}" for pet in pets]


def test_splitting_stops_when_the_smallest_chunk_fails_too(memory, model):
    model.finish_reason = "length"
    memory.remember_conversation([user(f"I visited station {number}") for number in range(64)])
    assert memory.flush()["pending"] == 7
    assert len(model.requests) == 13


def test_a_model_that_overruns_on_one_message_is_next_given_a_bounded_schema(memory, model):
    model.finish_reason = "length"
    memory.remember_conversation([user("I teach geometry")])
    for _ in range(2):
        memory.flush()
    schemas = (request["response_format"]["json_schema"]["schema"] for request in model.requests)
    assert [schema["properties"]["add"].get("maxItems") for schema in schemas] == [None, 4]


@pytest.mark.files_only
def test_flush_does_not_wait_for_a_lock_past_its_timeout(memory, root):
    memory.remember_conversation([user("I teach geometry")])
    with FileLock(root / ".locks" / f"{hash_ids('default')}.lock"):
        assert memory.flush(timeout_seconds=0.1) == {"ok": False, "pending": 1, "receipts": []}
    assert memory.flush()["ok"]


@pytest.mark.files_only
def test_one_users_damaged_journal_stops_nobody_else(memory, model, root):
    model.reply = GEOMETRY
    for name in "ab":
        memory.remember_conversation([user("I teach geometry")], user_id=name)
    (root / "users/a/.journal").mkdir()
    (root / "users/a/.journal/commit.json").touch()
    assert {receipt["user_id"]: receipt["status"] for receipt in memory.flush()["receipts"]} == {
        "a": "failed",
        "b": "stored",
    }
    assert "commit.json is damaged" in memory.status()["problems"][-1]
    assert memory.forget(user_id="a")["cancelled"] == 1


def test_flush_has_a_hard_timeout_and_then_waits_for_running_work(memory, opened, model):
    model.reply = GEOMETRY
    model.gate.clear()
    memory.remember_conversation([user("I teach geometry")])
    assert memory.flush(timeout_seconds=0.2) == {"ok": False, "pending": 1, "receipts": []}
    assert model.called.wait(WAIT_SECONDS)
    threading.Timer(0.3, model.gate.set).start()
    result = opened(model=model.settings).flush()
    assert (result["ok"], result["receipts"][0]["status"], len(model.requests)) == (True, "stored", 1)


def test_users_are_extracted_concurrently_up_to_a_limit(opened, model):
    memory = opened(model=model.settings, max_concurrent_extractions=3)
    model.gate.clear()
    for name in "abcde":
        memory.remember_conversation([user("I teach geometry")], user_id=name)
    eventually(lambda: memory.flush(timeout_seconds=0.3) and len(model.requests) >= 3)
    memory.flush(timeout_seconds=0.3)
    assert len(model.requests) == 3
    model.gate.set()
    assert memory.flush()["ok"]
    assert len(model.requests) == 5


def test_flushing_one_user_leaves_the_others_waiting(memory):
    for name in "ab":
        memory.remember_conversation([user("I teach geometry")], user_id=name)
    assert [receipt["user_id"] for receipt in memory.flush(user_id="a")["receipts"]] == ["a"]
    assert (memory.status(user_id="a")["pending"], memory.status()["pending"]) == (0, 1)


def test_closing_abandons_a_model_call_and_leaves_the_work_queued(opened, model):
    model.reply = GEOMETRY
    model.gate.clear()
    memory = opened(model=model.settings, debounce_seconds=0)
    memory.remember_conversation([user("I teach geometry")])
    assert model.called.wait(WAIT_SECONDS)
    memory.close()
    with pytest.raises(QcdocMemError, match="closed"):
        memory.remember("Too late")
    model.gate.set()
    eventually(lambda: not any(thread.name == "qcdoc-mem extraction" for thread in threading.enumerate()))
    reader = opened(read_only=True)
    status = reader.status()
    assert (contents(reader), status["pending"], status["failed"]) == ([], 1, 1)
    assert contents(opened(model=model.settings)) == ["User teaches geometry"]


@pytest.mark.files_only
def test_a_process_with_no_model_leaves_a_models_work_alone(memory, opened):
    memory.remember_conversation([user("I teach geometry")], user_id="a")
    keyless = opened(debounce_seconds=0)
    keyless.remember_conversation([user("I teach geometry")], user_id="b")
    eventually(lambda: contents(keyless, user_id="b"))
    result = keyless.flush()
    assert (result["pending"], "queued for a model" in result["receipts"][-1]["error"]) == (1, True)
    assert "queued for a model" in keyless.status(user_id="a")["problems"][0]
    assert opened(extractor="rules").flush()["ok"]
    assert contents(keyless, user_id="a") == ["I teach geometry"]


@pytest.mark.parametrize("failed_before", [False, True])
@pytest.mark.files_only
def test_a_damaged_entry_is_reported_and_blocks_nothing(memory, model, root, failed_before):
    memory.remember_conversation([user("I keep bees")], thread_id="t")
    if failed_before:
        model.reply = "prose"
        memory.flush()
    model.reply = GEOMETRY
    memory.remember_conversation([user("I teach geometry")], thread_id="t")
    (path,) = files_containing(root, "bees")
    path.write_bytes(path.read_bytes().replace(b"bees", b'"'))
    for _ in range(2):
        result = memory.flush()
        assert (result["pending"], sum("damaged" in (receipt["error"] or "") for receipt in result["receipts"])) == (
            1,
            1,
        )
    assert contents(memory) == ["User teaches geometry"]
    assert "damaged" in memory.status()["problems"][0]
    assert (memory.discard_parked()["discarded"], memory.flush()["ok"]) == (1, True)


@pytest.mark.files_only
def test_a_submission_that_was_cut_short_is_absent_and_spoils_no_other(memory, model, root):
    for text in ("I keep bees", "I teach geometry"):
        memory.remember_conversation([user(text)], thread_id="t")
    (path,) = files_containing(root, "geometry")
    path.write_bytes(path.read_bytes()[:-20])
    assert memory.remember_conversation([user("I teach geometry")], thread_id="t")["queued"] == 1
    assert (memory.flush()["ok"], memory.status()["problems"]) == (True, [])
    assert (model.prompt().count("I keep bees"), model.prompt().count("I teach geometry")) == (1, 1)


def test_many_submissions_keep_their_order_and_are_not_queued_twice(memory, model):
    messages = [user(f"Station {number:03} " + "is far away. " * 100) for number in range(100)]
    for end in range(1, 101):
        assert memory.remember_conversation(messages[:end][-5:], thread_id="t")["queued"] == 1
    assert memory.flush()["ok"]
    sent = "".join(map(model.prompt, range(len(model.requests))))
    assert re.findall(r"Station (\d+)", sent) == [f"{number:03}" for number in range(100)]


def test_the_number_of_queued_batches_is_limited(memory, monkeypatch):
    monkeypatch.setattr("qcdoc_mem.storage.queue_entries.MAX_QUEUED_ENTRIES", 2)
    for text in ("one", "two"):
        memory.remember_conversation([user(text)])
    with pytest.raises(QcdocMemError, match="limit of 2 queued batches"):
        memory.remember_conversation([user("three")])
    memory.flush()
    assert memory.remember_conversation([user("three")])["queued"] == 1


@pytest.mark.files_only
def test_receipts_are_bounded_and_expire(memory, learn, root, monkeypatch):
    monkeypatch.setattr("qcdoc_mem.models.retention.MAX_RECEIPTS", 3)
    learn("List the planets")
    folder = root / "users/default/.receipts"
    old = folder / f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime(time.time() - 31 * 86_400))}-receipt_0.json"
    old.write_text("{}")
    learn("List the planets")
    assert not old.exists()
    for _ in range(3):
        learn("List the planets")
    assert len(list(folder.iterdir())) == 3


def test_a_failing_receipt_hook_loses_nothing(opened, model):
    model.reply = GEOMETRY
    memory = opened(model=model.settings, hooks=HostHooks(on_receipt=lambda _: 1 / 0))
    memory.remember_conversation([user("I teach geometry")])
    assert [receipt["status"] for receipt in memory.flush()["receipts"]] == ["stored"]


def test_each_user_agent_and_thread_has_a_model_call_of_its_own(memory, model):
    places = [{}, {"thread_id": "u"}, {"agent_name": "chef"}, {"user_id": "bo"}]
    for place in places:
        memory.remember_conversation([user("I teach geometry")], **{"thread_id": "t", **place})
    receipts = memory.flush()["receipts"]
    assert len({(receipt["user_id"], receipt["agent_name"], receipt["thread_id"]) for receipt in receipts}) == len(
        places
    )
    assert [model.prompt(n).count("I teach geometry") for n in range(len(model.requests))] == [1] * len(places)


def test_work_belongs_to_whoever_submitted_it_and_not_to_the_process_that_extracts(opened):
    with opened(default_user_id="ada") as first:
        first.remember_conversation([user("I keep bees")], agent_name="chef")
    second = opened(default_user_id="bo")
    assert second.flush()["ok"]
    assert [contents(second, user_id=name, agent_name="chef") for name in ("ada", "bo")] == [["I keep bees"], []]


def test_no_log_contains_what_was_said_saved_or_sought(memory, model, caplog):
    caplog.set_level("DEBUG", "qcdoc_mem")
    memory.remember_conversation([user("I teach geometry")])
    for reply in ((400, "geometry is not allowed"), "Only prose about geometry", GEOMETRY):
        model.reply = reply
        memory.flush()
    memory.note("school", "geometry", "More geometry")
    memory.context("geometry")
    (fact,) = memory.search("geometry", kinds=["fact"])["results"]
    memory.update_fact(fact["id"], content="User studies geometry")
    memory.delete_fact(fact["id"], erase=True)
    memory.forget()
    assert "geometry" not in caplog.text


@pytest.mark.both_stores
@pytest.mark.parametrize("trigger", ["flush", "prune", "staying open"])
def test_an_idle_users_old_receipts_are_deleted(memory, opened, learn, root, monkeypatch, trigger):
    learn("I keep bees", add=[add("Owns a zqxyacht", "I own one")])
    assert (memory.flush()["ok"], bool(files_containing(root, "zqxyacht"))) == (True, True)
    monkeypatch.setattr("qcdoc_mem.models.retention.RECEIPT_RETENTION", timedelta(0))
    monkeypatch.setattr("qcdoc_mem.retrieval.expiry._POLL_SECONDS", 0.05 if trigger == "staying open" else 3_600)
    if trigger == "flush":
        memory.flush()
    elif trigger == "prune":
        memory.prune(audit_days=9)
    else:
        opened()
    assert eventually(lambda: not files_containing(root, "zqxyacht"))
