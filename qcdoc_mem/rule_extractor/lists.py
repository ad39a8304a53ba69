"""Finds what is left of a fact that lists several things, when the user ends one of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from qcdoc_mem.rule_extractor.language import Language, languages_of
from qcdoc_mem.rule_extractor.normalized_fact import normalize_fact


@dataclass(frozen=True, slots=True)
class _Part:
    """One of the things that a fact lists. `start` and `end` are offsets into the fact."""

    start: int
    end: int
    terms: frozenset[str]
    can_be_cut: bool
    """The rest of the list means the same without it."""


def without_ended_item(content: str, ended_terms: frozenset[str], languages: Sequence[Language]) -> str:
    """Return a fact's own words without the one item that has ended, or "" unless a plain list makes that safe.

    Without "vegetarian", "I'm vegetarian and allergic to peanuts" becomes "I'm allergic to peanuts".
    """
    parts = _split_list(content, languages)
    ended_parts = [part for part in parts if part.terms and part.terms <= ended_terms]
    if len(ended_parts) != 1 or not ended_parts[0].can_be_cut:
        return ""
    ended = ended_parts[0]
    position = parts.index(ended)
    # The first item takes the comma or the "and" after it along, and any other takes the one before it.
    if position == 0:
        return content[: ended.start] + content[parts[1].start :]
    return content[: parts[position - 1].end] + content[ended.end :]


def has_other_item(content: str, ended_terms: frozenset[str], languages: Sequence[Language]) -> bool:
    """Tell whether a fact lists something that an ending does not mention."""
    return any(part.terms.isdisjoint(ended_terms) for part in _split_list(content, languages))


def _split_list(content: str, languages: Sequence[Language]) -> list[_Part]:
    """Return the parts of a list in order, or nothing if the text is not one."""
    parts = []
    for language in languages_of(content, languages):
        match = language.lists.fullmatch(content.rstrip("."))
        if match is None:
            continue
        for group in match.re.groupindex:
            for start, end in match.spans(group):
                terms = normalize_fact(content[start:end], languages).content_terms
                parts.append(_Part(start, end, terms, can_be_cut=group == "item"))
        break
    if len(parts) < 2:
        return []
    return sorted(parts, key=lambda part: part.start)
