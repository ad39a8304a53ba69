"""Turns an entry of a `rules` pattern file into one regular expression.

An entry is a pattern or a list of alternatives. `$name` stands for the entry of that name in the file's `terms`.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

NEVER_MATCHES = "(?!)"
"""A regular expression that matches no text."""

_TERM_REFERENCE = re.compile(r"\$([a-z_]+)")
# White space around a `|` is only there to make the file readable.
_SPACED_ALTERNATION = re.compile(r"\s+\|\s+")


def expand_terms(
    source: str | Sequence[str] | None,
    terms: Mapping[str, Any],
    language: str,
    enclosing_terms: tuple[str, ...] = (),
) -> str:
    """Return the entry as one regular expression, with each `$term` filled in. A missing entry gives an empty string.

    With the term `pet: cat | dog`, the entry `my $pet` becomes `my (?:cat|dog)`. `enclosing_terms` are the terms that
    are being expanded around this entry. Raises ValueError, which names the language and the problem.
    """

    def expand_reference(reference: re.Match[str]) -> str:
        name = reference[1]
        if name not in terms or name in enclosing_terms:
            raise ValueError(f"rule patterns for {language!r}: the term {reference[0]} is unknown or contains itself")
        expression = expand_terms(terms[name], terms, language, (*enclosing_terms, name))
        return f"(?:{expression})"

    # YAML reads an unquoted pattern that contains ": " as a mapping.
    patterns = [source] if isinstance(source, str | Mapping) else source
    if not patterns:
        return ""
    for pattern in patterns:
        if not isinstance(pattern, str):
            raise ValueError(f"rule patterns for {language!r}: quote any pattern that contains ': ' in {source!r:.120}")
    alternatives = _SPACED_ALTERNATION.sub("|", " | ".join(patterns).strip())
    return _TERM_REFERENCE.sub(expand_reference, alternatives)
