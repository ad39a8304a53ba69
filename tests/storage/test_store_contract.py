"""What every store must do, tested through the `Store` protocol alone."""

from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from qcdoc_mem.extraction.receipts import make_receipt
from qcdoc_mem.models.changes import FactChange, PendingItem, Plan, SummaryChange
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact, KeptTurn, Scope, Summary, Turn, TurnLink
from qcdoc_mem.models.token_usage import DailyUsage
from qcdoc_mem.results.facts import make_usage
from qcdoc_mem.storage.files import paths
from qcdoc_mem.storage.protocols.queue import ClaimLostError, Completion, QueueUpdate, Submission
from tests.support.common import new_store

pytestmark = pytest.mark.both_stores
NOW = datetime.now(UTC)
ADA = Scope("ada")
FACT = Fact("fact_1", "Keeps bees", "behavior", 0.9, NOW, NOW)
ADDITION = Plan((FactChange(FACT.id, "add", None, FACT),), (SummaryChange("topOfMind", None, Summary("Bees.", NOW)),))


@pytest.fixture
def connect(root):
    """A function that opens the same storage afresh on each call, as another process would."""
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(new_store(root)))


@pytest.fixture
def store(connect):
    return connect()


@pytest.fixture
def claim(store):
    """One queued message of Ada's, claimed under her lease."""
    chunk = (Turn("user", "I keep bees", NOW),)
    store.enqueue(Submission(ADA, "t", "test"), lambda state: QueueUpdate(replace(state, ids=("m1",)), [chunk]))
    lease = store.try_lease("ada")
    yield store.claim("ada", lease, store.inbox("ada"))
    lease.release()


def completion_of(claim):
    return Completion(
        claim,
        lambda plan, commit_id: make_receipt(claim.submission, "model", make_usage(), commit_id=commit_id),
    )


def test_a_commit_is_seen_by_the_next_read_elsewhere_and_is_in_history(store, connect):
    other = connect()
    assert other.load(ADA).facts == {}
    _, commit_id = store.update(ADA, lambda _: ADDITION, actor="test")
    assert other.load(ADA).facts == {FACT.id: FACT}
    (commit,) = other.history("ada")
    assert commit.id == commit_id
    assert commit.actor == "test"
    assert commit.facts == ADDITION.facts
    assert commit.summaries == ADDITION.summaries


def test_a_commit_of_only_a_summary_is_seen_by_the_next_read_elsewhere(store, connect, monkeypatch):
    monkeypatch.setattr(paths, "RESCAN_SECONDS", 3600)  # A scan for hand edits would find the summary too.
    store.update(ADA, lambda _: Plan(facts=ADDITION.facts), actor="test")
    other = connect()
    assert other.load(ADA).summaries == {}
    store.update(ADA, lambda _: Plan(summaries=ADDITION.summaries), actor="test")
    assert other.load(ADA).summaries["topOfMind"].text == "Bees."


def test_a_snapshot_never_changes_and_is_reused_until_memory_does(store):
    before = store.load(ADA)
    assert store.load(ADA) is before
    store.update(ADA, lambda _: ADDITION, actor="test")
    assert before.facts == {}
    assert store.load(ADA).ids_changed_since(before) == {FACT.id}


def test_a_planner_sees_fresh_state_and_an_empty_plan_is_no_commit(store, connect):
    store.load(ADA)
    connect().update(ADA, lambda _: ADDITION, actor="test")
    snapshots = []

    def plan_nothing(snapshot):
        snapshots.append(snapshot)
        return Plan()

    _, commit_id = store.update(ADA, plan_nothing, actor="test")
    assert commit_id is None
    assert list(snapshots[-1].facts) == [FACT.id]
    assert len(list(store.history("ada"))) == 1


def test_facts_and_summaries_belong_to_one_user_and_one_agent(store):
    store.update(ADA, lambda _: ADDITION, actor="test")
    other_agent = store.load(Scope("ada", "chef"))
    other_user = store.load(Scope("bo"))
    assert other_agent.facts == {}
    assert other_agent.summaries == {}
    assert other_user.summaries == {}
    assert store.load(ADA).summaries["topOfMind"].text == "Bees."


def test_completing_an_extraction_empties_the_inbox_and_keeps_the_receipt_in_one_step(store, connect, claim):
    assert store.queued_users() == ["ada"]
    assert list(store.history("ada")) == []
    _, commit_id = store.update(ADA, lambda _: ADDITION, actor="test", completion=completion_of(claim))
    assert connect().inbox("ada") == []
    assert store.queued_users() == []
    assert [receipt["commit_id"] for receipt in connect().receipts("ada", NOW)] == [commit_id]
    with pytest.raises(ClaimLostError):
        store.update(ADA, lambda _: Plan(), actor="test", completion=completion_of(claim))


def test_a_completion_that_fails_leaves_the_batch_queued_and_stores_nothing(store, connect, claim):
    def fail_to_build_receipt(plan, commit_id):
        raise RuntimeError("no receipt")

    with pytest.raises(RuntimeError, match="no receipt"):
        store.update(ADA, lambda _: ADDITION, actor="test", completion=Completion(claim, fail_to_build_receipt))
    other = connect()
    assert len(other.inbox("ada")) == 1
    assert other.load(ADA).facts == {}
    assert list(other.history("ada")) == []
    store.update(ADA, lambda _: ADDITION, actor="test", completion=completion_of(claim))
    assert other.load(ADA).facts == {FACT.id: FACT}


def test_a_lease_is_exclusive_and_its_claim_ends_with_it(store, connect, claim):
    assert connect().try_lease("ada") is None
    claim.lease.release()
    connect().try_lease("ada").release()
    with pytest.raises(ClaimLostError):
        store.update(ADA, lambda _: ADDITION, actor="test", completion=completion_of(claim))
    assert store.load(ADA).facts == {}
    assert len(store.inbox("ada")) == 1


def test_a_claim_is_lost_when_only_one_of_its_entries_is_gone(store, claim):
    chunk = (Turn("user", "I row", NOW),)
    store.enqueue(claim.submission, lambda state: QueueUpdate(state, [chunk]))
    claim_of_both = store.claim("ada", claim.lease, store.inbox("ada"))
    store.update(ADA, lambda _: Plan(), actor="test", completion=completion_of(claim))
    with pytest.raises(ClaimLostError):
        store.update(ADA, lambda _: ADDITION, actor="test", completion=completion_of(claim_of_both))
    assert store.load(ADA).facts == {}
    assert len(store.inbox("ada")) == 1


def test_requeued_chunks_keep_their_order_and_their_schedule(store, claim):
    chunks = [(Turn("user", text, NOW),) for text in "abc"]
    store.requeue(
        claim,
        chunks,
        attempts=2,
        retry_at=99,
        receipt=make_receipt(claim.submission, "model", make_usage(), error="no"),
    )
    entries = store.inbox("ada")
    assert {(entry.attempts, entry.retry_at) for entry in entries} == {(2, 99)}
    assert [store.claim("ada", claim.lease, [entry]).turns for entry in entries] == chunks


def test_erasure_stops_running_work_from_committing_and_keeps_only_the_fingerprints(store, connect, claim):
    store.update(ADA, lambda _: ADDITION, actor="test")
    assert connect().erase_user("ada") == {"facts": 1, "notes": 0, "commits": 1, "cancelled": 1}
    with pytest.raises(ClaimLostError):
        store.update(ADA, lambda _: ADDITION, actor="test", completion=completion_of(claim))
    assert store.load(ADA).facts == {}
    assert store.load(ADA).summaries == {}
    assert list(store.history("ada")) == []
    thread_states = []

    def admit_nothing(state):
        thread_states.append(state)
        return QueueUpdate(state, [])

    store.enqueue(claim.submission, admit_nothing)
    assert thread_states[0].ids == ("m1",)


def test_usage_adds_up_across_connections(store, connect):
    for connection in (store, connect()):
        connection.update_daily_usage(NOW, lambda day: day.with_settlement(0, DailyUsage(1, 10, 5)))
    assert store.daily_usage(NOW, 9) == {NOW.date(): DailyUsage(2, 20, 10)}


def test_turns_links_and_vectors_are_shared_and_expire_together(store, connect):
    old = KeptTurn("old", "old", "user", None, "t", None, NOW, NOW, expires_at=NOW)
    new = KeptTurn("new", "new", "user", None, "t", None, NOW, NOW, expires_at=NOW + timedelta(days=1))
    text_hashes = {name: name.encode().ljust(16) for name in ("old", "new", "unknown")}
    store.enqueue(Submission(ADA, "t", "test"), lambda state: QueueUpdate(state, (), [old, new]))
    store.update(ADA, lambda _: replace(ADDITION, links=(TurnLink("new", FACT.id, "x"),)), actor="test")
    store.add_vectors(ADA, "m", dict.fromkeys(text_hashes.items(), b"1234"))
    assert list(connect().read_vectors(ADA, "m", text_hashes.values())) == [text_hashes["old"], text_hashes["new"]]
    assert connect().read_vectors(ADA, "other", text_hashes.values()) == {}
    assert store.queued_users() == []
    connect().expire_turns(None)
    assert store.load(ADA).turns == {"new": new}
    assert store.load(ADA).links == {"new": (TurnLink("new", FACT.id, "x"),)}
    assert store.read_vectors(ADA, "m", text_hashes.values()) == {text_hashes["new"]: b"1234"}


def test_a_rewrite_is_seen_elsewhere_and_an_erasing_one_takes_the_claim_away(store, connect, claim):
    other = connect()
    store.update(ADA, lambda _: ADDITION, actor="test")
    assert other.users() == ["ada"]
    assert other.load(ADA).facts == {FACT.id: FACT}
    original = store.load_user_data("ada")
    store.rewrite_user("ada", lambda user_data: replace(user_data, agents={}, commits=()), erasing=True)
    assert other.load(ADA).facts == {}
    assert list(other.history("ada")) == []
    assert len(other.inbox("ada")) == 1
    with pytest.raises(ClaimLostError):
        store.update(ADA, lambda _: Plan(), actor="test", completion=completion_of(claim))
    store.rewrite_user("ada", lambda _: original)
    assert replace(other.load_user_data("ada"), queued={}) == replace(original, queued={})


def test_what_waits_for_review_is_kept_apart_from_the_snapshot_and_history(store, connect):
    item = PendingItem("review_1", NOW, "test", Reason.AWAITING_REVIEW, fact=FACT)
    assert store.update(ADA, lambda _: Plan(pending_items=(item,)), actor="test")[1] is None
    assert connect().pending_items(ADA) == [item]
    assert connect().load(ADA).facts == {}
    assert store.agents("ada") == [ADA.agent_name]
    store.update(ADA, lambda _: Plan(resolved_review_ids=(item.id,)), actor="test")
    assert connect().pending_items(ADA) == []
