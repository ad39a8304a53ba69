"""Properties of the decision core, for any proposal at all."""

from datetime import UTC, datetime, timedelta
from itertools import count

from hypothesis import given, settings
from hypothesis import strategies as st

from qcdoc_mem import count_tokens
from qcdoc_mem.gates.decide import ExtractionInput, decide
from qcdoc_mem.gates.dedup import DuplicateIndex
from qcdoc_mem.gates.plan_builder import WriteContext
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.secrets.scanner import SecretScanner
from qcdoc_mem.models.proposal import DECISIONS, read_proposal
from qcdoc_mem.models.records import Fact, Snapshot, Summary, Turn
from qcdoc_mem.prompts import PromptSet
from tests.support.common import add, remove, summary

NOW = datetime(2026, 6, 1, tzinfo=UTC)
THEN = NOW - timedelta(days=200)
PETS = "bees hens goats ducks geese rabbits pigeons snails ferrets newts carp moths".split()
SNAPSHOT = Snapshot(
    {pet: Fact(pet, f"User keeps {pet}", "context", 0.8, THEN, THEN) for pet in PETS[:10]},
    {"personalContext": Summary("Keeps bees. Keeps hens.")},
)
SAID = [f"I no longer keep {pet}" for pet in PETS[:3]] + [
    "I keep carp instead of ducks",
    "I keep moths",
    "I still keep geese",
]
TURNS = [Turn("assistant", "You keep lions.", NOW), *(Turn("user", text, NOW) for text in SAID)]

IDS = st.sampled_from(PETS)
QUOTES = st.sampled_from([*SAID, "You keep lions", ""])
CONTENTS = st.sampled_from([f"User keeps {pet}" for pet in ("carp", "moths", "lions", "geese")])
JUNK = st.recursive(
    st.none() | st.floats() | st.text(max_size=3),
    lambda inner: st.dictionaries(st.sampled_from(["id", "content", "ids"]), inner),
    max_leaves=3,
)
ITEMS = {
    "add": st.builds(
        add, CONTENTS, QUOTES, replaces=st.lists(IDS, max_size=2), confidence=st.sampled_from([0.1, 0.9, 1])
    ),
    "remove": st.builds(remove, IDS, QUOTES),
    "reinforce": st.fixed_dictionaries({"id": IDS, "quote": QUOTES}),
    "readjudicate": st.fixed_dictionaries({"id": IDS, "verdict": st.sampled_from(["keep", "extend", "remove"])}),
    "merge": st.lists(IDS, max_size=3).map(lambda ids: {"ids": ids, "content": f"User keeps {' and '.join(ids)}"}),
    "summaries": st.builds(summary, CONTENTS, QUOTES),
}
PROPOSALS = st.fixed_dictionaries(
    {name: st.lists(st.one_of(*[ITEMS[name]] * 5, JUNK), max_size=4) for name in DECISIONS}
)


def plan_for(data, snapshot=SNAPSHOT):
    policy = Policy(
        PromptSet().lexicon,
        PromptSet().duplicate_rules,
        SecretScanner(),
        PromptSet().analyzer,
        count_tokens,
        max_facts=10,
    )
    duplicates, numbers = DuplicateIndex(policy.duplicate_rules), count()
    for fact in snapshot.facts.values():
        duplicates.add(fact.id, fact.content)
    situation = WriteContext(snapshot, duplicates, policy, NOW, lambda: f"new{next(numbers)}", dict)
    return decide(read_proposal(data), ExtractionInput(TURNS, snapshot), situation)


@settings(max_examples=150)
@given(PROPOSALS)
def test_any_proposal_gives_a_consistent_plan(data):
    plan = plan_for(data)
    after = SNAPSHOT.with_changes({change.id: change.after for change in plan.facts}, {}).facts
    texts = [fact.content for fact in after.values()]
    assert plan == plan_for(data)
    assert len({change.id for change in plan.facts}) == len(plan.facts)
    assert all(change.before == SNAPSHOT.facts.get(change.id) for change in plan.facts)
    assert len(set(texts)) == len(texts) <= 10
    assert "lions" not in str([texts, plan.summaries])
    assert plan.is_empty == all(outcome.reason for outcome in plan.outcomes)

    for change in plan.facts:
        if change.before is None and change.action == "add":
            assert change.after.quote in SAID
            assert change.after.confidence >= 0.7
            assert not after.keys() & set(change.after.replaces)
        elif change.before is None:
            assert not after.keys() & set(change.after.merged_from)
        elif change.action in ("remove", "replace"):
            assert change.id in PETS[:4] or (change.action == "replace" and "instead" in str(data))
        elif change.action == "merge":
            assert any(change.id in fact.merged_from for fact in after.values())
