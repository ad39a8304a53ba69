"""What every store must do, tested through the port alone."""

from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from qcdoc_mem.extraction.job import make_receipt
from qcdoc_mem.models.changes import FactChange, PendingItem, Plan, SummaryChange
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact, KeptTurn, Scope, Summary, Turn, TurnLink
from qcdoc_mem.models.token_usage import DailyUsage
from qcdoc_mem.results.facts import make_usage
from qcdoc_mem.storage.port import ClaimLostError, Completion, QueueUpdate, Submission
from tests.support.common import new_store

pytestmark = pytest.mark.both_stores
NOW = datetime.now(UTC)
ADA = Scope("ada")
FACT = Fact("fact_1", "Keeps bees", "behavior", 0.9, NOW, NOW)
ADDITION = Plan((FactChange(FACT.id, "add", None, FACT),), (SummaryChange("topOfMind", None, Summary("Bees.", NOW)),))


@pytest.fixture
def connect(root):
    """Each call opens the same storage afresh, as another process would."""
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(new_store(root)))


@pytest.fixture
def store(connect):
    return connect()


@pytest.fixture
def claim(store):
    submission = Submission(ADA, "t", "test")
    store.enqueue(
        submission, lambda seen: QueueUpdate(replace(seen, ids=("m1",)), [(Turn("user", "I keep bees", NOW),)])
    )
    lease = store.try_lease("ada")
    yield store.claim("ada", lease, store.inbox("ada"))
    lease.release()


def settling(claim):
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
    assert (commit.id, commit.actor, commit.facts, commit.summaries) == (
        commit_id,
        "test",
        ADDITION.facts,
        ADDITION.summaries,
    )


def test_a_snapshot_never_changes_and_is_reused_until_memory_does(store):
    before = store.load(ADA)
    assert store.load(ADA) is before
    store.update(ADA, lambda _: ADDITION, actor="test")
    assert (before.facts, store.load(ADA).ids_changed_since(before)) == ({}, {FACT.id})


def test_a_planner_sees_fresh_state_and_an_empty_plan_is_no_commit(store, connect):
    store.load(ADA)
    connect().update(ADA, lambda _: ADDITION, actor="test")
    seen = []
    assert store.update(ADA, lambda snapshot: seen.append(snapshot) or Plan(), actor="test")[1] is None
    assert (list(seen[-1].facts), len(list(store.history("ada")))) == ([FACT.id], 1)


def test_facts_and_summaries_belong_to_one_user_and_one_agent(store):
    store.update(ADA, lambda _: ADDITION, actor="test")
    chef, other = store.load(Scope("ada", "chef")), store.load(Scope("bo"))
    assert (chef.facts, chef.summaries, other.summaries) == ({}, {}, {})
    assert store.load(ADA).summaries["topOfMind"].text == "Bees."


def test_settling_empties_the_inbox_and_keeps_the_receipt_in_one_step(store, connect, claim):
    assert (store.queued_users(), list(store.history("ada"))) == (["ada"], [])
    _, commit_id = store.update(ADA, lambda _: ADDITION, actor="test", completion=settling(claim))
    assert (connect().inbox("ada"), store.queued_users()) == ([], [])
    assert [receipt["commit_id"] for receipt in connect().receipts("ada", NOW)] == [commit_id]
    with pytest.raises(ClaimLostError):
        store.update(ADA, lambda _: Plan(), actor="test", completion=settling(claim))


def test_a_lease_is_exclusive_and_its_claim_ends_with_it(store, connect, claim):
    assert connect().try_lease("ada") is None
    claim.lease.release()
    connect().try_lease("ada").release()
    with pytest.raises(ClaimLostError):
        store.update(ADA, lambda _: ADDITION, actor="test", completion=settling(claim))
    assert (store.load(ADA).facts, len(store.inbox("ada"))) == ({}, 1)


def test_requeued_pieces_keep_their_order_and_their_schedule(store, claim):
    pieces = [(Turn("user", text, NOW),) for text in "abc"]
    store.requeue(
        claim,
        pieces,
        attempts=2,
        retry_at=99,
        receipt=make_receipt(claim.submission, "model", make_usage(), error="no"),
    )
    entries = store.inbox("ada")
    assert {(entry.attempts, entry.retry_at) for entry in entries} == {(2, 99)}
    assert [store.claim("ada", claim.lease, [entry]).turns for entry in entries] == pieces


def test_erasure_fences_running_work_and_keeps_only_the_fingerprints(store, connect, claim):
    store.update(ADA, lambda _: ADDITION, actor="test")
    assert connect().erase_user("ada") == {"facts": 1, "notes": 0, "commits": 1, "cancelled": 1}
    with pytest.raises(ClaimLostError):
        store.update(ADA, lambda _: ADDITION, actor="test", completion=settling(claim))
    assert (store.load(ADA).facts, store.load(ADA).summaries, list(store.history("ada"))) == ({}, {}, [])
    kept = []
    store.enqueue(claim.submission, lambda seen: QueueUpdate(kept.append(seen) or seen, []))
    assert kept[0].ids == ("m1",)


def test_usage_adds_up_across_connections(store, connect):
    for connection in (store, connect()):
        connection.update_daily_usage(NOW, lambda day: day.with_settlement(0, DailyUsage(1, 10, 5)))
    assert store.daily_usage(NOW, 9) == {NOW.date(): DailyUsage(2, 20, 10)}


def test_turns_ties_and_vectors_are_shared_and_expire_together(store, connect):
    old, new = (
        KeptTurn(name, name, "user", None, "t", None, NOW, NOW, NOW + timedelta(days=days))
        for name, days in (("old", 0), ("new", 1))
    )
    keys = {name: name.encode().ljust(16) for name in ("old", "new", "unknown")}
    store.enqueue(Submission(ADA, "t", "test"), lambda seen: QueueUpdate(seen, (), [old, new]))
    store.update(ADA, lambda _: replace(ADDITION, links=(TurnLink("new", FACT.id, "x"),)), actor="test")
    store.add_vectors(ADA, "m", dict.fromkeys(keys.items(), b"1234"))
    assert list(connect().read_vectors(ADA, "m", keys.values())) == [keys["old"], keys["new"]]
    assert (connect().read_vectors(ADA, "other", keys.values()), store.queued_users()) == ({}, [])
    connect().expire_turns(None)
    assert (store.load(ADA).turns, store.load(ADA).links) == ({"new": new}, {"new": (TurnLink("new", FACT.id, "x"),)})
    assert store.read_vectors(ADA, "m", keys.values()) == {keys["new"]: b"1234"}


def test_a_rewrite_is_seen_elsewhere_and_an_erasing_one_takes_the_claim_away(store, connect, claim):
    other = connect()
    store.update(ADA, lambda _: ADDITION, actor="test")
    assert (other.users(), other.load(ADA).facts) == (["ada"], {FACT.id: FACT})
    whole = store.load_user_data("ada")
    store.rewrite_user("ada", lambda dossier: replace(dossier, agents={}, commits=()), erasing=True)
    assert (other.load(ADA).facts, list(other.history("ada")), len(other.inbox("ada"))) == ({}, [], 1)
    with pytest.raises(ClaimLostError):
        store.update(ADA, lambda _: Plan(), actor="test", completion=settling(claim))
    store.rewrite_user("ada", lambda _: whole)
    assert replace(other.load_user_data("ada"), queued={}) == replace(whole, queued={})


def test_what_waits_for_review_is_kept_apart_from_the_snapshot_and_history(store, connect):
    held = PendingItem("review_1", NOW, "test", Reason.AWAITING_REVIEW, fact=FACT)
    assert store.update(ADA, lambda _: Plan(pending_items=(held,)), actor="test")[1] is None
    assert (connect().pending_items(ADA), connect().load(ADA).facts, store.agents("ada")) == (
        [held],
        {},
        [ADA.agent_name],
    )
    store.update(ADA, lambda _: Plan(resolved_review_ids=(held.id,)), actor="test")
    assert connect().pending_items(ADA) == []
