"""Checking a caller's arguments. Each error names the argument and never repeats its text."""

import math
from datetime import datetime

from qcdoc_mem.core.text import clean
from qcdoc_mem.core.times import read_local_time
from qcdoc_mem.errors import InvalidRequestError

_LARGEST_WHOLE = 2**31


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


def moment(value: object, name: str) -> datetime | None:
    """Return a time, or None for None."""
    try:
        return None if value is None else read_local_time(value)
    except ValueError as error:
        raise InvalidRequestError(f"{name}: {error}") from None
