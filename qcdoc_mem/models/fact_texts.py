"""Reading and changing all of a fact's text, whichever fields it is in.

Erasure, redaction, the secret check, undo and import use this module instead of listing the fields. The text fields are
worked out from the annotations on `Fact`, so a new field is covered as soon as it is declared.

Erasing a fact removes all its fields, cleans every text field of the other facts, and removes the audit's queries for
its words (`erasure/fact_queries.py`). In other text, such as turns, notes and summaries, it looks only for the fact's
`content`, `quote` and `disputed_quote`, and only those leave hashes. The other fields need not reveal it: `subject`
only names someone, and `extra` may say `app: obsidian`. Looking for their words would delete unrelated text for good.
"""

from collections.abc import Callable, Container
from dataclasses import fields, replace
from datetime import date, datetime
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from qcdoc_mem.models.records import Fact, Identifier, YamlText

ChangeText = Callable[[str], str]
_TextValue = str | tuple[str, ...] | None

_TEXT_TYPES = (str, str | None, tuple[str, ...], YamlText)
_TYPES_WITHOUT_TEXT = (Identifier, bool, int, float, date, datetime, NoneType, Ellipsis)


def find_text_fields(record_type: type[Any]) -> tuple[str, ...]:
    """Return the names of a dataclass's text fields, in the order in which they are declared.

    Raises:
        TypeError: A field has a type in which text could hide from this module, such as a dict or another dataclass.
    """
    names = []
    for field in fields(record_type):
        if field.type in _TEXT_TYPES:
            names.append(field.name)
        elif not _is_free_of_text(field.type):
            raise TypeError(
                f"{record_type.__name__}.{field.name} may contain text that erasure cannot reach. Declare text as "
                "`str`, `str | None` or `tuple[str, ...]`, and an id or a label as `Identifier`"
            )
    return tuple(names)


def _is_free_of_text(annotation: object) -> bool:
    origin = get_origin(annotation)
    if origin in (tuple, Union, UnionType):
        return all(_is_free_of_text(argument) for argument in get_args(annotation))
    return origin is Literal or annotation in _TYPES_WITHOUT_TEXT


FACT_TEXT_FIELDS = find_text_fields(Fact)
_YAML_FIELDS = frozenset(field.name for field in fields(Fact) if field.type == YamlText)


def fact_texts(fact: Fact, *, changed_from: Fact | None = None, skip: Container[str] = ()) -> list[str]:
    """Return every text in a fact, except in the fields named in `skip` and those that equal `changed_from`'s."""
    texts: list[str] = []
    for name in FACT_TEXT_FIELDS:
        value: _TextValue = getattr(fact, name)
        if not value or name in skip or (changed_from and value == getattr(changed_from, name)):
            continue
        if isinstance(value, str):
            texts.append(value)
        else:
            texts.extend(value)
    return texts


def map_fact_texts(
    fact: Fact, change: ChangeText, *, change_yaml: ChangeText | None = None, skip: Container[str] = ()
) -> Fact:
    """Return a fact with `change` applied to each of its texts, or the same object if none of them changes.

    Args:
        fact: The fact to change.
        change: Returns the new form of a text. It is not called for an empty field.
        change_yaml: Takes the place of `change` for a `YamlText` field. Without it, such a field is left as it is.
        skip: The names of fields to leave as they are.
    """
    new_values: dict[str, Any] = {}
    for name in FACT_TEXT_FIELDS:
        value: _TextValue = getattr(fact, name)
        change_field = change_yaml if name in _YAML_FIELDS else change
        if not value or name in skip or change_field is None:
            continue
        new_value = _map_value(value, change_field)
        if new_value != value:
            new_values[name] = new_value
    if not new_values:
        return fact
    return replace(fact, **new_values)


def _map_value(value: str | tuple[str, ...], change: ChangeText) -> _TextValue:
    """Apply `change` to a text, or to each text of a tuple. A tuple loses the texts that become empty."""
    if isinstance(value, str):
        return change(value)
    return tuple(text for text in map(change, value) if text)
