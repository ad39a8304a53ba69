"""Checking a caller's arguments. Each error names the argument and never repeats its text."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.text.times import parse_local_time
from qcdoc_mem.text.words import clean_text, one_line

_TIME_OF_DAY = re.compile(r"\d[:T]\d|\d{9}")
_LARGEST_WHOLE = 2**31
MAX_PROPOSAL_CHARS = 1_000_000


def parse_text(value: object, name: str, limit: int) -> str:
    """Return cleaned, non-blank text of at most `limit` characters."""
    if not isinstance(value, str):
        raise InvalidRequestError(f"{name} must be text, not {type(value).__name__}")
    if len(value.strip()) > limit:
        raise InvalidRequestError(f"{name} may have {limit:,} characters, not {len(value):,}")
    if not (cleaned := clean_text(value)):
        raise InvalidRequestError(f"{name} must not be blank")
    return cleaned


def parse_int(value: object, name: str, minimum: int) -> int:
    """Return a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, int) or value < minimum:
        raise InvalidRequestError(f"{name} must be a whole number of {minimum} or more")
    return min(value, _LARGEST_WHOLE)


def parse_number(value: object, name: str, maximum: float = math.inf) -> float:
    """Return a number from 0 to `maximum`."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= maximum:
        raise InvalidRequestError(
            f"{name} must be a number {'of 0 or more' if math.isinf(maximum) else f'from 0 to {maximum}'}"
        )
    return float(value)


def parse_choice(value: object, name: str, known: Sequence[str]) -> str:
    """Return one of the `known` words, in whatever case it was given."""
    if not isinstance(value, str) or (word := value.strip().lower()) not in known:
        raise InvalidRequestError(f"{name} must be one of {', '.join(known)}")
    return word


def parse_choices(value: object, name: str, known: Sequence[str]) -> frozenset[str] | None:
    """Return some of the `known` words, from a list or from text with commas; None if none was given."""
    given = value.replace(",", " ").split() if isinstance(value, str) else value
    if given is not None and not isinstance(given, list | tuple | set | frozenset):
        raise InvalidRequestError(f"{name} must be a list, not {type(value).__name__}")
    return frozenset(parse_choice(each, f"each of {name}", known) for each in given or ()) or None


def parse_labels(value: object, name: str, most: int, limit: int) -> tuple[str, ...]:
    """Return distinct short texts, from a list or from text with commas."""
    given = value.split(",") if isinstance(value, str) else value
    if not isinstance(given, list | tuple) or len(given) > most:
        raise InvalidRequestError(f"{name} must be a list of at most {most}")
    kept = (each for each in given if not isinstance(each, str) or each.strip())
    return tuple(dict.fromkeys(one_line(parse_text(each, f"each of {name}", limit)) for each in kept))


def parse_proposal(value: object) -> dict[str, Any]:
    """Return a proposal's lists by name. An item is not looked at: the gates reject a bad one alone."""
    from qcdoc_mem.extraction.reply import UnusableReplyError, find_proposal
    from qcdoc_mem.models.proposal import DECISIONS

    if isinstance(value, str) and len(value) <= MAX_PROPOSAL_CHARS:
        try:
            value = find_proposal(value)
        except UnusableReplyError as error:
            raise InvalidRequestError(str(error).replace("the model's reply", "the proposal's text")) from None
    if isinstance(value, str) or len(repr(value)) > MAX_PROPOSAL_CHARS:
        raise InvalidRequestError(f"proposal may have {MAX_PROPOSAL_CHARS:,} characters")
    if not isinstance(value, Mapping):
        raise InvalidRequestError(f'proposal must be an object such as {{"add": [...]}}, not {type(value).__name__}')
    lists = {str(name).lower(): items for name, items in value.items()}
    if unknown := [name for name in lists if name not in DECISIONS]:
        raise InvalidRequestError(f"a proposal has no list {unknown[0][:20]!r}; it has {', '.join(DECISIONS)}")
    return lists


def parse_time(value: object, name: str) -> datetime | None:
    """Return a time, or None for None."""
    try:
        return None if value is None else parse_local_time(value)
    except ValueError as error:
        raise InvalidRequestError(f"{name}: {error}") from None


def parse_period(since: object, until: object) -> tuple[datetime | None, datetime | None]:
    """Return the first and last moments that count. An `until` with no time of day means the end of that day."""
    first, last = parse_time(since or None, "since"), parse_time(until or None, "until")
    if last and last.time() == time() and isinstance(until, str | date) and not _TIME_OF_DAY.search(str(until)):
        last += timedelta(days=1, microseconds=-1)
    if first and last and first > last:
        raise InvalidRequestError("since must not be later than until")
    return first, last


def parse_path(value: object, name: str) -> Path:
    """Return an absolute path."""
    if not isinstance(value, str | os.PathLike) or not str(value).strip() or "\0" in str(value):
        raise InvalidRequestError(f"{name} must be a file's path")
    return Path(value).expanduser().absolute()
