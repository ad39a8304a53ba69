"""Turning an entry of a rules pattern file into one regular expression, with each `$term` filled in."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

NEVER_MATCHES = "(?!)"
_TERM = re.compile(r"\$([a-z_]+)")
_LAYOUT = re.compile(r"\s+\|\s+")


def expand_terms(
    source: str | Sequence[str] | None, terms: Mapping[str, Any], language: str, within: tuple[str, ...] = ()
) -> str:
    """Return the expression, which is empty for a missing entry. Raises ValueError, naming the language and fault."""

    def term(found: re.Match[str]) -> str:
        if found[1] not in terms or found[1] in within:
            raise ValueError(f"rule patterns for {language!r}: the term {found[0]} is unknown or contains itself")
        return f"(?:{expand_terms(terms[found[1]], terms, language, (*within, found[1]))})"

    patterns = [source] if isinstance(source, str | Mapping) else source or ()
    if not all(isinstance(pattern, str) for pattern in patterns):
        raise ValueError(f"rule patterns for {language!r}: quote any pattern that holds ': ' in {source!r:.120}")
    return _TERM.sub(term, _LAYOUT.sub("|", " | ".join(patterns).strip()))
