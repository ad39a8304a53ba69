"""Compiles a section of the pattern files, in all its languages, into one regular expression."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from qcdoc_mem.text.pattern_terms import NEVER_MATCHES

Patterns = Mapping[str, Mapping[str, Any]]
"""The contents of one kind of pattern file, by language and then by section."""


def section_entries(patterns: Patterns, section: str) -> list[str]:
    """Return the entries of a section in every language that has it."""
    entries: list[str] = []
    for sections in patterns.values():
        entries.extend(sections.get(section, ()))
    return entries


def compile_any_of(expressions: Iterable[str], flags: int = 0) -> re.Pattern[str]:
    """Return a pattern that matches wherever one of the expressions does. If there are none, it matches nothing."""
    alternatives = [f"(?:{expression})" for expression in expressions]
    return re.compile("|".join(alternatives) or NEVER_MATCHES, flags)
