"""Running the gates: the two steps, and properties that hold for any proposal at all."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import count

from hypothesis import given, settings
from hypothesis import strategies as st

from qcdoc_mem import count_tokens
from qcdoc_mem.gates.context import ExtractionInput
from qcdoc_mem.gates.decide import check_proposal, decide
from qcdoc_mem.gates.dedup import DuplicateIndex
from qcdoc_mem.gates.plan_builder import WriteContext
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.secrets.scanner import SecretScanner
from qcdoc_mem.models.erased_hashes import make_erased_hash
from qcdoc_mem.models.proposal import read_proposal
from qcdoc_mem.models.records import Fact, Summary, Turn
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.prompts import PromptSet
from tests.support.common import add, remove, summary

NOW = datetime(2026, 6, 1, tzinfo=UTC)
LONG_AGO = NOW - timedelta(days=200)
MAX_FACTS = 10
STORED_PETS = "bees hens goats ducks geese rabbits pigeons snails ferrets newts".split()
SNAPSHOT = Snapshot(
    {
        pet: Fact(pet, f"User keeps {pet}", "context", 0.8, LONG_AGO, LONG_AGO, source="conversation")
        for pet in STORED_PETS
    },
    summaries={"personalContext": Summary("Keeps bees. Keeps hens.")},
)
GIVEN_UP = ["bees", "hens", "goats"]
USER_SAID = [
    *(f"I no longer keep {pet}" for pet in GIVEN_UP),
    "I keep carp instead of ducks",
    "I keep moths",
    "I keep toads",
    "I still keep geese",
]
TURNS = [Turn("assistant", "You keep lions.", NOW), *(Turn("user", text, NOW) for text in USER_SAID)]


def make_policy():
    prompt_set = PromptSet()
    return Policy(
        prompt_set.lexicon,
        prompt_set.duplicate_rules,
        SecretScanner(),
        prompt_set.analyzer,
        count_tokens,
        max_facts=MAX_FACTS,
    )


def check(data):
    return check_proposal(read_proposal(data), ExtractionInput(TURNS, SNAPSHOT), make_policy(), erased_hashes=())


def plan_for(checked, erased_hashes=()):
    policy = make_policy()
    duplicates = DuplicateIndex(policy.duplicate_rules)
    for fact in SNAPSHOT.facts.values():
        duplicates.add(fact.id, fact.content)
    numbers = count()
    write = WriteContext(
        SNAPSHOT,
        duplicates,
        policy,
        NOW,
        new_id=lambda: f"new{next(numbers)}",
        load_uses=dict,
        load_erased_hashes=lambda: erased_hashes,
    )
    return decide(checked, write, recent_commits=(), find_deletions=lambda _: ())


def test_labels_secrets_and_quotes_are_checked_before_the_lock_and_duplicates_under_it():
    additions = [
        add("User keeps moths", "I keep moths", scope="thread"),
        add("User's password is hunter2-Xy9!", "I keep moths"),
        add("User keeps lions", "You keep lions"),
        add("User keeps geese", "I still keep geese"),
    ]
    checked = check({"add": additions})
    before_the_lock = ["not_about_user", "secret", "quote_not_found"]
    assert [rejection.reason for rejection in checked.rejections.values()] == before_the_lock
    assert [outcome.reason for outcome in plan_for(checked).outcomes] == [*before_the_lock, "duplicate"]


def test_a_quote_that_is_erased_between_the_two_steps_supports_nothing():
    checked = check({"add": [add("User keeps moths", "I keep moths")]})
    assert not plan_for(checked).is_empty
    plan = plan_for(checked, erased_hashes=[make_erased_hash("said", "I keep moths", "salt")])
    assert plan.is_empty
    assert [(outcome.reason, outcome.content) for outcome in plan.outcomes] == [("erased", "")]


# Random choices almost never agree with each other, so each kind of decision is drawn from sound ones as well.
ANY_ID = st.sampled_from([*STORED_PETS, "carp", "moths"])
ANY_QUOTE = st.sampled_from([*USER_SAID, "You keep lions", ""])
ANY_CONTENT = st.sampled_from([f"User keeps {pet}" for pet in ("carp", "moths", "toads", "lions", "geese")])
ANY_CONFIDENCE = st.sampled_from([0.1, 0.7, 0.9, 1])
JUNK = st.recursive(
    st.none() | st.floats() | st.text(max_size=3),
    lambda inner: st.dictionaries(st.sampled_from(["id", "content", "ids"]), inner),
    max_leaves=3,
)
SOUND_ADDITIONS = [
    add("User keeps moths", "I keep moths"),
    add("User keeps toads", "I keep toads"),
    add("User keeps carp", "I keep carp instead of ducks", replaces=["ducks"]),
]


def merge_of(pets):
    return {"ids": pets, "content": f"User keeps {' and '.join(pets)}"}


def list_of(sound, arbitrary):
    return st.lists(st.one_of(st.sampled_from(sound), arbitrary, JUNK), max_size=4)


PROPOSALS = st.fixed_dictionaries(
    {
        "add": list_of(
            SOUND_ADDITIONS,
            st.builds(add, ANY_CONTENT, ANY_QUOTE, replaces=st.lists(ANY_ID, max_size=2), confidence=ANY_CONFIDENCE),
        ),
        "remove": list_of(
            [remove(pet, f"I no longer keep {pet}") for pet in GIVEN_UP], st.builds(remove, ANY_ID, ANY_QUOTE)
        ),
        "reinforce": list_of(
            [{"id": "geese", "quote": "I still keep geese"}], st.fixed_dictionaries({"id": ANY_ID, "quote": ANY_QUOTE})
        ),
        "readjudicate": list_of(
            [{"id": "newts", "verdict": "keep"}],
            st.fixed_dictionaries({"id": ANY_ID, "verdict": st.sampled_from(["keep", "extend", "remove"])}),
        ),
        "merge": list_of([merge_of(["snails", "ferrets"])], st.lists(ANY_ID, max_size=3).map(merge_of)),
        "summaries": list_of([summary("Keeps moths.", "I keep moths")], st.builds(summary, ANY_CONTENT, ANY_QUOTE)),
    }
)


def assert_plan_is_consistent(plan):
    facts_after = plan.apply_to(SNAPSHOT).facts
    texts = [fact.content for fact in facts_after.values()]
    assert len({change.id for change in plan.facts}) == len(plan.facts)
    assert all(change.before == SNAPSHOT.facts.get(change.id) for change in plan.facts)
    assert len(set(texts)) == len(texts) <= MAX_FACTS
    assert "lions" not in str([texts, plan.summaries])
    only_disputes = all(change.action == "dispute" for change in plan.facts) and not any(
        outcome.decision == "summaries" and not outcome.reason for outcome in plan.outcomes
    )
    assert only_disputes == all(outcome.reason for outcome in plan.outcomes)

    added = [change.after for change in plan.facts if change.action == "add"]
    for fact in added:
        assert fact.quote in USER_SAID
        assert fact.content.split()[-1] in fact.quote
        assert fact.confidence >= 0.7
        assert not facts_after.keys() & set(fact.replaces)
    for change in plan.facts:
        if change.action in ("remove", "replace"):
            assert change.id in [*GIVEN_UP, "ducks"]
            assert change.after.ended_at == NOW
        elif change.action == "dispute":
            assert facts_after[change.id].disputed_quote in USER_SAID
        elif change.action == "evict":
            assert added
            assert len(facts_after) == MAX_FACTS
        elif change.action == "merge" and change.after:
            assert not facts_after.keys() & set(change.after.merged_from)
        elif change.action == "merge":
            assert any(change.id in fact.merged_from for fact in facts_after.values())


def test_any_proposal_gives_a_consistent_plan():
    plans_with_action = Counter()

    @settings(max_examples=150)
    @given(PROPOSALS)
    def check_one_proposal(data):
        checked = check(data)
        plan = plan_for(checked)
        assert plan == plan_for(checked)  # The store may run a planner twice.
        assert_plan_is_consistent(plan)
        plans_with_action.update({change.action for change in plan.facts})

    check_one_proposal()
    # The properties say nothing about an action that no example reaches.
    for action in ("add", "replace", "evict", "remove", "reinforce", "readjudicate", "expire", "merge", "dispute"):
        assert plans_with_action[action] >= 3, plans_with_action
