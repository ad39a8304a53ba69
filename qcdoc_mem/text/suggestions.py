"""Finding the known name that a misspelt one was probably meant to be, for "did you mean" messages."""

from collections.abc import Iterable


def find_similar_name(name: str, known_names: Iterable[str], *, min_similarity: float = 0.6) -> str | None:
    """Return the known name that is most like `name`, or None if none reaches `min_similarity`, from 0 to 1."""
    import difflib  # Only mistakes need it, so it stays out of start-up.

    matches = difflib.get_close_matches(name, known_names, n=1, cutoff=min_similarity)
    return matches[0] if matches else None


def find_nearest_name(name: str, known_names: Iterable[str]) -> str:
    """Return the known name that is most like `name`, however little that is. There must be at least one."""
    return find_similar_name(name, known_names, min_similarity=0) or ""
