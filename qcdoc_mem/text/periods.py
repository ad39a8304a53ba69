"""The stretch of time that a query names: "in May 2023", "yesterday", "three weeks ago", 上个月."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from typing import Any, NamedTuple

import regex
from dateutil.relativedelta import relativedelta

from qcdoc_mem.text.words import fold, split_words


class Period(NamedTuple):
    """From `start` until just before `end`."""

    start: datetime
    end: datetime
    relative_words: str
    """The query's words for it, if they would mean another time in a stored text, as "yesterday" does."""
    is_over: bool


_LETTERS = re.compile("[a-z]+")
_UNITS = ("day", "week", "month", "year")


class PeriodParser:
    """The `periods` patterns and the `calendar` words of `prompts/patterns/search`. `en.yaml` names their groups."""

    def __init__(self, patterns: Mapping[str, Mapping[str, Any]]) -> None:
        self._words: dict[str, dict[str, str]] = {}
        for language in patterns.values():
            for kind, table in language.get("calendar", {}).items():
                self._words.setdefault(kind, {}).update(
                    (word, value) for value, listed in table.items() for word in listed.split()
                )
        self._sources = [each for language in patterns.values() for each in language.get("periods", ())]
        cues = {word.replace("_", " ") for kind, table in self._words.items() if kind != "count" for word in table}
        self._spaced_cues = {cue.rpartition(" ")[2] for cue in cues}
        self._unspaced_cues = [cue for cue in cues if not cue.isascii()]

    @cached_property
    def patterns(self) -> list[regex.Pattern[str]]:
        """Compiling them is slow, and few queries need it."""
        return list(map(self._compile, self._sources))

    def find_period(self, query: str, today: date) -> Period | None:
        """Return the period of the first pattern that matches. A date with no year is the last one that has begun."""
        text = fold(query)
        cued = not self._spaced_cues.isdisjoint(_LETTERS.findall(text)) or any(
            cue in text for cue in self._unspaced_cues
        )
        for pattern in self.patterns if cued or any(map(str.isdigit, text)) else ():
            if found := pattern.search(text):
                with suppress(ValueError, OverflowError, KeyError):
                    groups = {key: value for key, value in found.groupdict().items() if value}
                    start, end = (datetime.combine(day, time(), UTC) for day in self._read(groups, today))
                    is_relative = groups.keys() & {"recent", "unit"} and split_words(text) != split_words(found[0])
                    return Period(start, end, found[0] if is_relative else "", end.date() <= today)
        return None

    def _compile(self, source: str) -> regex.Pattern[str]:
        def listed(found: regex.Match[str]) -> str:
            forms = sorted(self._words.get(found[1], ["(?!)"]), key=len, reverse=True)
            return f"(?P<{found[1]}>{'|'.join(regex.escape(word).replace('_', ' ') for word in forms)})"

        expanded = regex.sub(r"\$([a-z]+)", listed, source)
        return regex.compile(rf"(?<![a-z\d])(?:{expanded})(?![a-z\d])")

    def _read(self, groups: Mapping[str, str], today: date) -> tuple[date, date]:
        parts = {kind: self._words.get(kind, {}).get(word.replace(" ", "_"), word) for kind, word in groups.items()}
        if "weekday" in parts:
            day = today - timedelta(days=(today.isoweekday() - int(parts["weekday"]) - 1) % 7 + 1)
            return day, day + timedelta(days=1)
        if "recent" in parts:
            parts["count"], parts["unit"] = parts["recent"].split()
        if "unit" in parts:
            unit, count = parts["unit"], int(parts.get("count", 1))
            if "past" in parts:
                return today - _length(unit, count), today + timedelta(days=1)
            first = _start_of(unit, today - _length(unit, count))
            return first, first + _length(unit, 1)
        unit = next(unit for unit in _UNITS if unit in parts)
        first = date(int(parts.get("year", today.year)), int(parts.get("month", 1)), int(parts.get("day", 1)))
        first = first - _length("year", 1) if "year" not in parts and first > today else first
        return first, first + _length(unit, 1)


def _length(unit: str, count: int) -> relativedelta:
    days, weeks, months, years = (count * (unit == each) for each in _UNITS)
    return relativedelta(days=days, weeks=weeks, months=months, years=years)


def _start_of(unit: str, day: date) -> date:
    return {
        "week": day - timedelta(days=day.weekday()),
        "month": day.replace(day=1),
        "year": day.replace(month=1, day=1),
    }.get(unit, day)
