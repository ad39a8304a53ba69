"""Checking a caller's arguments. Each error names the argument and never repeats its text."""

import math
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from qcdoc_mem.core.proposal import DECISIONS
from qcdoc_mem.core.reply import UnusableReplyError, find_proposal
from qcdoc_mem.core.text import clean
from qcdoc_mem.core.times import read_local_time
from qcdoc_mem.errors import InvalidRequestError

_LARGEST_WHOLE = 2**31
_MAX_PROPOSAL_CHARS = 1_000_000


def text(value: object, name: str, limit: int) -> str:
    """Return cleaned, non-blank text of at most `limit` characters."""
    if not isinstance(value, str):
        raise InvalidRequestError(f"{name} must be text, not {type(value).__name__}")
    if len(value.strip()) > limit:
        raise InvalidRequestError(f"{name} may have {limit:,} characters, not {len(value):,}")
    if not (cleaned := clean(value)):
        raise InvalidRequestError(f"{name} must not be blank")
    return cleaned


def whole(value: object, name: str, minimum: int) -> int:
    """Return a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, int) or value < minimum:
        raise InvalidRequestError(f"{name} must be a whole number of {minimum} or more")
    return min(value, _LARGEST_WHOLE)


def number(value: object, name: str, maximum: float = math.inf) -> float:
    """Return a number from 0 to `maximum`."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= maximum:
        raise InvalidRequestError(
            f"{name} must be a number {'of 0 or more' if math.isinf(maximum) else f'from 0 to {maximum}'}"
        )
    return float(value)


def proposal(value: object) -> dict[str, Any]:
    """Return a proposal's lists by name. An item is not looked at: the gates reject a bad one alone."""
    if isinstance(value, str) and len(value) <= _MAX_PROPOSAL_CHARS:
        try:
            value = find_proposal(value)
        except UnusableReplyError as error:
            raise InvalidRequestError(str(error).replace("the model's reply", "the proposal's text")) from None
    if isinstance(value, str) or len(repr(value)) > _MAX_PROPOSAL_CHARS:
        raise InvalidRequestError(f"proposal may have {_MAX_PROPOSAL_CHARS:,} characters")
    if not isinstance(value, Mapping):
        raise InvalidRequestError(f'proposal must be an object such as {{"add": [...]}}, not {type(value).__name__}')
    lists = {str(name).lower(): items for name, items in value.items()}
    if unknown := [name for name in lists if name not in DECISIONS]:
        raise InvalidRequestError(f"a proposal has no list {unknown[0][:20]!r}; it has {', '.join(DECISIONS)}")
    return lists


def moment(value: object, name: str) -> datetime | None:
    """Return a time, or None for None."""
    try:
        return None if value is None else read_local_time(value)
    except ValueError as error:
        raise InvalidRequestError(f"{name}: {error}") from None
