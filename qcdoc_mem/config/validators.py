"""Pydantic validators that accept a setting's value in the forms in which people write it."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator


def _lowercase(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _split_words(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _make_absolute(value: object) -> object:
    if isinstance(value, str) and not value.strip():
        raise ValueError("must not be empty")
    if isinstance(value, str | Path):
        return Path(value).expanduser().absolute()
    return value


def _blank_to_none(value: object) -> object:
    if isinstance(value, str):
        return value.strip() or None
    return value


def _refuse_true(value: object) -> object:
    if value is True:
        raise ValueError("must be a number of days")
    return value


LOWERCASE = BeforeValidator(_lowercase)
SPLIT_WORDS = BeforeValidator(_split_words)
ABSOLUTE_PATH = BeforeValidator(_make_absolute)
BLANK_TO_NONE = BeforeValidator(_blank_to_none)

Words = Annotated[tuple[Annotated[str, LOWERCASE], ...], SPLIT_WORDS]
"""A list of words in lower case. It may also be written as one string, such as `Correction, constraint`."""

Days = Annotated[float, BeforeValidator(_refuse_true)]
"""A number of days. `true` is refused, since Pydantic would read it as one day."""
