"""Ordering facts: by standing when there is no query, and by BM25 in memory when there is no index."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from qcdoc_mem.models.records import Fact

_SECONDS_PER_YEAR = 365 * 86_400
_CONFIDENCE_PER_YEAR = 0.1
_K1, _B = 1.2, 0.75

Scores = list[tuple[str, float]]
"""Fact ids with their scores, the best first."""


def fact_sort_key(fact: Fact) -> tuple[float, str]:
    """Return a sort key, the best first, in which a year of age weighs like 0.1 of confidence.

    Age counts linearly, so the order is the same whenever it is computed.
    """
    return -(fact.confidence + _CONFIDENCE_PER_YEAR * fact.as_of.timestamp() / _SECONDS_PER_YEAR), fact.id


def match_in_memory(query: Sequence[str], documents: Mapping[str, Sequence[str]]) -> Scores:
    """Score every document that has one of the query's terms."""
    wanted = set(query)
    hits = {key: Counter(term for term in terms if term in wanted) for key, terms in documents.items()}
    holders = Counter(term for counts in hits.values() for term in counts)
    weight = {term: math.log(1 + (len(documents) - count + 0.5) / (count + 0.5)) for term, count in holders.items()}
    average = sum(map(len, documents.values())) / max(1, len(documents))

    def score(key: str) -> float:
        damping = _K1 * (1 - _B + _B * len(documents[key]) / average)
        return sum(weight[term] * count * (_K1 + 1) / (count + damping) for term, count in hits[key].items())

    return sorted(((key, score(key)) for key, counts in hits.items() if counts), key=lambda hit: (-hit[1], hit[0]))
