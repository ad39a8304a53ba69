"""How far apart two spellings are. rapidfuzz loads on first use, since reading memory does not need it."""

from functools import cache
from typing import Any


@cache
def _metrics() -> Any:
    from rapidfuzz import distance

    return distance


def count_typos(one: str, other: str) -> int:
    """Count the insertions, deletions, changes and swaps of neighbours that turn one word into the other."""
    return int(_metrics().OSA.distance(one, other))


def common_prefix_length(one: str, other: str) -> int:
    """Count the characters with which both words begin."""
    return int(_metrics().Prefix.similarity(one, other))
