"""Reads the parts of an evaluation case that say what memory should contain, and what a context should."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.records import MAX_FACT_CHARS
from qcdoc_mem.parsing import yaml_text
from qcdoc_mem.service import arguments
from qcdoc_mem.text.partial_dates import parse_partial_date
from qcdoc_mem.text.suggestions import find_similar_name

_FACT_KEYS = ("words", "subject", "valid_from")
_CONTEXT_KEYS = ("query", "expect", "forbid")
_WORD_LIST_KEYS = ("expect", "current", "forbid", "outdated", "past", "disputed", "answers", "words", "subject")
_SEPARATING_COMMA = re.compile(r", |[，、]")
_MAX_QUOTED_KEY_CHARS = 40


@dataclass(frozen=True, slots=True)
class ExpectedFact:
    """Something that should be stored."""

    words: tuple[str, ...]
    """Its text must contain one of these."""
    subjects: tuple[str, ...] = ()
    """If there are any, its subject must contain one of these."""
    valid_from: str = ""
    """If it is given, the fact's `valid_from` must be this date, or lie within it."""


@dataclass(frozen=True, slots=True)
class ExpectedContext:
    """What the context should contain after the last conversation."""

    query: str | None
    expect: tuple[tuple[str, ...], ...]
    """The context must contain one word of each entry."""
    forbid: tuple[str, ...]


def parse_expected_facts(value: object, key: str) -> tuple[ExpectedFact, ...]:
    """Read a list in which each entry is a word, a list of alternatives, or a mapping that has them as `words`."""
    expected = []
    for entry in as_list(value):
        if not isinstance(entry, Mapping):
            expected.append(ExpectedFact(_parse_alternatives(entry, key)))
            continue
        fields = read_fields(entry, _FACT_KEYS, f"an entry of {key}")
        words = _parse_alternatives(fields.get("words"), "words")
        subjects = parse_texts(fields.get("subject"), "subject")
        expected.append(ExpectedFact(words, subjects, _parse_date(fields.get("valid_from"))))
    return tuple(expected)


def parse_expected_context(value: object) -> ExpectedContext | None:
    """Read a case's `context`, if it has one."""
    if value is None:
        return None
    fields = read_fields(value, _CONTEXT_KEYS, "context") if isinstance(value, Mapping) else {}
    expect = tuple(_parse_alternatives(entry, "expect") for entry in as_list(fields.get("expect")))
    forbid = parse_texts(fields.get("forbid"), "forbid")
    if not expect and not forbid:
        raise InvalidRequestError("context needs `expect:` or `forbid:`, and may have a `query:`")
    query = fields.get("query")
    if query is not None:
        query = arguments.parse_text(query, "query", MAX_FACT_CHARS)
    return ExpectedContext(query, expect, forbid)


def read_fields(value: Mapping[Any, Any], known_keys: Sequence[str], owner: str) -> dict[str, Any]:
    """Return the fields that are not blank, by lower-case key. `owner` names the mapping in an error."""
    fields = {}
    for key, field_value in value.items():
        if field_value not in (None, ""):
            fields[str(key).strip().lower()] = field_value

    for key, field_value in fields.items():
        if key not in known_keys:
            similar_key = find_similar_name(key, known_keys)
            hint = f"did you mean {similar_key}?" if similar_key else f"the keys are {', '.join(known_keys)}"
            raise InvalidRequestError(f"{owner} has no key {key[:_MAX_QUOTED_KEY_CHARS]!r}; {hint}")
        if key in _WORD_LIST_KEYS and isinstance(field_value, str) and _SEPARATING_COMMA.search(field_value):
            raise InvalidRequestError(f'{key} contains a comma; write [a, b] for several entries, or ["a, b"] for one')
    return fields


def as_list(value: object) -> list[Any]:
    """Return a value that may be missing, single or a list as a list."""
    if value is None:
        return []
    if isinstance(value, list):
        return value
    return [value]


def parse_texts(value: object, key: str) -> tuple[str, ...]:
    """Return one text or a list of them as a tuple. Numbers count as text."""
    texts = []
    for item in as_list(value):
        text = str(item) if isinstance(item, int | float) else item
        # This only checks the text. A space at either end is kept, since it stops a word from matching inside another.
        arguments.parse_text(text, f"each entry of {key}", MAX_FACT_CHARS)
        if text.startswith(("“", "‘")):
            text = yaml_text.strip_curly_quotes(text)
        texts.append(text)
    return tuple(texts)


def _parse_alternatives(value: object, key: str) -> tuple[str, ...]:
    return parse_texts(value or [""], key)  # An empty entry is refused as a blank text.


def _parse_date(value: object) -> str:
    if value is None:
        return ""
    try:
        return parse_partial_date(value)
    except ValueError as error:
        raise InvalidRequestError(f"valid_from: {error}") from None
