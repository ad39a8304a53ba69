"""Choosing the stored facts that an extraction prompt shows. They fit a fixed budget, however large memory is."""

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

MAX_SHOWN_CHARS = 400
"""A longer fact is shown shortened."""
_BUDGET_TOKENS = 850
_DUE_FACTS_TOKENS = 200
_SIMILAR_FACTS_TOKENS = 150
_PAST_AND_ANSWERS_TOKENS = 150
_OVERHEAD_TOKENS_PER_FACT = 12
"""A fact's alias and labels."""
_TOKENS_PER_DATE = 8
_MAX_SHOWN_ANSWER_CHARS = 120
_MAX_CANDIDATES = 100
_MAX_MERGE_CANDIDATES = 60
_MIN_SIMILARITY = 0.5
"""Two facts reach this by sharing one term that no other candidate has."""


@dataclass(frozen=True, slots=True)
class ShownFact:
    """A fact in the prompt, and whether the model is invited to re-adjudicate or merge it."""

    fact: Fact
    is_due: bool
    is_mergeable: bool
    is_past: bool = False


def select_shown_facts(
    index: ScopeIndex, relevant: Sequence[Fact], others: Sequence[Fact], at: datetime, policy: Policy
) -> list[ShownFact]:
    """Return the relevant facts first, then those that are due or could be merged, then the best of the rest.

    Args:
        index: The scope's index.
        relevant: The current facts that match the conversation, the best first.
        others: The past facts and answers that match it. The user may say that one was wrong, or ask to forget it.
        at: The time as of which facts are due.
        policy: The agent's settings.
    """
    due = staleness.facts_to_readjudicate(index.ranked_facts, at, policy)
    mergeable_categories = merging.mergeable_categories(index.ranked_facts, policy)
    merge_candidates = (fact for fact in index.ranked_facts if _is_mergeable(fact, mergeable_categories, policy))
    similar = _find_similar_facts(index, list(islice(merge_candidates, _MAX_MERGE_CANDIDATES)))

    reserved_tokens = 0
    if due:
        reserved_tokens += _DUE_FACTS_TOKENS
    if similar:
        reserved_tokens += _SIMILAR_FACTS_TOKENS
    if others:
        reserved_tokens += _PAST_AND_ANSWERS_TOKENS
    selection = _Selection(policy.count_tokens)
    selection.add(relevant, _BUDGET_TOKENS - reserved_tokens)
    selection.add(due, _DUE_FACTS_TOKENS)
    selection.add(similar, _SIMILAR_FACTS_TOKENS)
    selection.add(others, _PAST_AND_ANSWERS_TOKENS)
    # A contradiction may share no word with what it contradicts, so the rest of the budget is filled too.
    selection.add([*relevant, *index.ranked_facts[:_MAX_CANDIDATES]], _BUDGET_TOKENS - selection.used_tokens)

    due_ids = {fact.id for fact in due}
    shown_facts = []
    for fact in selection.facts.values():
        is_mergeable = fact.id in index.snapshot.facts and _is_mergeable(fact, mergeable_categories, policy)
        shown_facts.append(ShownFact(fact, fact.id in due_ids, is_mergeable, is_past=fact.id in index.snapshot.past))
    return shown_facts


class _Selection:
    """The facts that have been chosen so far, in order, and what they cost."""

    def __init__(self, count_tokens: Callable[[str], int]) -> None:
        self._count_tokens = count_tokens
        self.facts: dict[str, Fact] = {}
        self.used_tokens = 0

    def add(self, candidates: Iterable[Fact], budget_tokens: int) -> None:
        """Add each candidate that is new and that fits in what is left of `budget_tokens`."""
        for fact in islice(candidates, _MAX_CANDIDATES):
            if fact.id in self.facts:
                continue
            tokens = self._estimate_tokens(fact)
            if tokens <= budget_tokens:
                self.facts[fact.id] = fact
                self.used_tokens += tokens
                budget_tokens -= tokens

    def _estimate_tokens(self, fact: Fact) -> int:
        texts = [shorten(fact.content, max_shown_chars(fact)), fact.subject or "", fact.shown_disputed_quote]
        dates = [date for date in (fact.valid_from, fact.valid_until, fact.disputed_at) if date]
        return self._count_tokens(" ".join(texts).strip()) + _OVERHEAD_TOKENS_PER_FACT + _TOKENS_PER_DATE * len(dates)


def max_shown_chars(fact: Fact) -> int:
    """Return how much of a record's text is shown. The start of an answer is enough to tell which one it is."""
    return _MAX_SHOWN_ANSWER_CHARS if fact.is_answer else MAX_SHOWN_CHARS


def _is_mergeable(fact: Fact, mergeable_categories: set[str], policy: Policy) -> bool:
    """Tell whether a fact may be merged. One that is shown shortened may not, since the merge would lose its end."""
    if not merging.is_open_to_merging(fact, policy) or len(fact.content) > MAX_SHOWN_CHARS:
        return False
    return fact.category in mergeable_categories


def _find_similar_facts(index: ScopeIndex, facts: Sequence[Fact]) -> list[Fact]:
    """Return the facts that share uncommon terms with another of their category, the most similar pairs first."""
    terms_by_id = {fact.id: set(index.search_terms(fact.id)) for fact in facts}
    fact_counts: Counter[str] = Counter()
    for terms in terms_by_id.values():
        fact_counts.update(terms)

    similarities = {}
    for first, second in combinations(facts, 2):
        if first.category != second.category:
            continue
        shared_terms = terms_by_id[first.id] & terms_by_id[second.id]
        similarity = sum(1 / fact_counts[term] for term in shared_terms)
        if similarity >= _MIN_SIMILARITY:
            similarities[first.id, second.id] = similarity

    facts_by_id = {fact.id: fact for fact in facts}
    similar = []
    for first_id, second_id in sorted(similarities, key=lambda pair: (-similarities[pair], pair)):
        similar += [facts_by_id[first_id], facts_by_id[second_id]]
    return similar
