"""Measures of how far apart two spellings are.

rapidfuzz is imported on first use, because reading memory does not need it.
"""

from functools import cache
from typing import Any


@cache
def _load_metrics() -> Any:
    from rapidfuzz import distance

    return distance


def count_typos(first: str, second: str) -> int:
    """Count the insertions, deletions, changes and swaps of neighbouring letters that turn one word into the other."""
    return int(_load_metrics().OSA.distance(first, second))


def common_prefix_length(first: str, second: str) -> int:
    """Count the characters with which both words begin."""
    return int(_load_metrics().Prefix.similarity(first, second))
