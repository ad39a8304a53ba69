"""Which stored facts an extraction prompt shows. The amount does not grow with the store."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import combinations, islice

from qcdoc_mem.gates import merging, staleness
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.records import Fact
from qcdoc_mem.text.words import shorten

SHOWN_CHARS = 400
_BUDGET_TOKENS = 850
_DUE_TOKENS, _MERGE_TOKENS = 200, 150
_TOKENS_AROUND_A_FACT = 12
_MAX_CONSIDERED = 100
_MERGE_POOL = 60


@dataclass(frozen=True, slots=True)
class Shown:
    """A fact in the prompt, and what the model may do with it besides."""

    fact: Fact
    due: bool
    mergeable: bool


def select(
    catalog: ScopeIndex, relevant: Sequence[Fact], now: datetime, policy: Policy, count: Callable[[str], int]
) -> list[Shown]:
    """Return the relevant facts first, then those that are due or open to merging, then the best of the rest."""
    due = staleness.due_facts(catalog.ranked_facts, now, policy)
    crowded = merging.mergeable_categories(catalog.ranked_facts, policy)

    def mergeable(fact: Fact) -> bool:
        return fact.category in crowded and fact.source != "handwritten" and len(fact.content) <= SHOWN_CHARS

    chosen: dict[str, Fact] = {}

    def take(facts: Iterable[Fact], tokens: int) -> int:
        left = tokens
        for fact in islice(facts, _MAX_CONSIDERED):
            cost = count(shorten(fact.content, SHOWN_CHARS)) + _TOKENS_AROUND_A_FACT
            if fact.id not in chosen and cost <= left:
                chosen[fact.id], left = fact, left - cost
        return tokens - left

    alike = _most_alike(catalog, list(islice(filter(mergeable, catalog.ranked_facts), _MERGE_POOL)))
    room = _BUDGET_TOKENS
    room -= take(relevant, room - (_DUE_TOKENS if due else 0) - (_MERGE_TOKENS if alike else 0))
    room -= take(due, _DUE_TOKENS)
    room -= take(alike, _MERGE_TOKENS)
    # A contradiction may share no word with what it contradicts, so spare room is not left empty.
    take([*relevant, *catalog.ranked_facts[:_MAX_CONSIDERED]], room)
    due_ids = {fact.id for fact in due}
    return [Shown(fact, fact.id in due_ids, mergeable(fact)) for fact in chosen.values()]


def _most_alike(catalog: ScopeIndex, facts: Sequence[Fact]) -> list[Fact]:
    """Return the facts that share uncommon words with another of their category, the closest pairs first."""
    terms = {fact.id: set(catalog.search_terms(fact.id)) for fact in facts}
    holders = Counter(term for held in terms.values() for term in held)
    pairs = []
    for first, second in combinations(facts, 2):
        shared = terms[first.id] & terms[second.id] if first.category == second.category else set()
        if (score := sum(1 / holders[term] for term in shared)) >= 0.5:
            pairs.append((-score, first.id, second.id, first, second))
    return [fact for *_, first, second in sorted(pairs) for fact in (first, second)]
