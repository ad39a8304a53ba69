"""Two simple rankings: the order of facts when there is no query, and BM25 for when a store has no keyword index."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from qcdoc_mem.models.records import Fact
from qcdoc_mem.text.times import SECONDS_PER_DAY

_SECONDS_PER_YEAR = 365 * SECONDS_PER_DAY
_CONFIDENCE_PER_YEAR = 0.1
_BM25_K1 = 1.2
_BM25_B = 0.75

Scores = list[tuple[str, float]]
"""Record ids with their scores, the best first."""


def fact_sort_key(fact: Fact) -> tuple[float, str]:
    """Return a sort key that puts confident and recent facts first. A year of age costs as much as 0.1 of confidence.

    Age counts linearly, so the order is the same whenever it is computed.
    """
    recency = _CONFIDENCE_PER_YEAR * fact.last_said_at.timestamp() / _SECONDS_PER_YEAR
    return -(fact.confidence + recency), fact.id


def sort_scores(scores: Iterable[tuple[str, float]]) -> Scores:
    """Sort ids with their scores, the best first. Equal scores are ordered by id, so that every process agrees."""
    return sorted(scores, key=_best_first)


def _best_first(scored_id: tuple[str, float]) -> tuple[float, str]:
    record_id, score = scored_id
    return -score, record_id


def match_in_memory(query_terms: Sequence[str], documents: Mapping[str, Sequence[str]]) -> Scores:
    """Score by BM25 every document that contains one of the query's terms. `documents` has each record's terms."""
    wanted_terms = set(query_terms)
    term_counts_by_id: dict[str, Counter[str]] = {}
    documents_with_term: Counter[str] = Counter()
    for record_id, terms in documents.items():
        matching_terms = [term for term in terms if term in wanted_terms]
        if matching_terms:
            term_counts_by_id[record_id] = Counter(matching_terms)
            documents_with_term.update(set(matching_terms))

    weights = {}
    for term, count in documents_with_term.items():
        weights[term] = math.log(1 + (len(documents) - count + 0.5) / (count + 0.5))
    average_length = sum(map(len, documents.values())) / max(1, len(documents))

    scores = []
    for record_id, term_counts in term_counts_by_id.items():
        damping = _BM25_K1 * (1 - _BM25_B + _BM25_B * len(documents[record_id]) / average_length)
        score = sum(weights[term] * count * (_BM25_K1 + 1) / (count + damping) for term, count in term_counts.items())
        scores.append((record_id, score))
    return sort_scores(scores)
