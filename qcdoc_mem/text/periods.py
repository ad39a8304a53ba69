"""Finds the period of time that a query names, such as "in May 2023", "yesterday", "three weeks ago" or 上个月."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from typing import Any, NamedTuple

import regex
from dateutil.relativedelta import relativedelta

from qcdoc_mem.text.pattern_terms import NEVER_MATCHES
from qcdoc_mem.text.words import fold, split_words

_LATIN_WORD = re.compile("[a-z]+")
_UNITS_SMALLEST_FIRST = ("day", "week", "month", "year")
_ONE_DAY = timedelta(days=1)


class Period(NamedTuple):
    """The time from `start` until just before `end`, on anyone's own clock. Compare it with a `wall_clock_time`."""

    start: datetime
    end: datetime
    words: str
    """The query's words for the period."""
    relative_words: str
    """The same words if they would mean another time in a stored text, as "yesterday" does, or else empty."""
    is_over: bool
    """Whether the period ended before today."""
    upcoming: "Period | None" = None
    """The next such period, if the words may also mean that one, as "in May" may when they are about a plan."""

    @property
    def last_day(self) -> date:
        """The last day that is in the period."""
        return self.end.date() - _ONE_DAY


def wall_clock_time(moment: datetime) -> datetime:
    """Return what the speaker's own clock showed at a moment, labelled as UTC like the ends of a `Period`."""
    if moment.tzinfo is UTC:
        return moment
    return moment.replace(tzinfo=UTC)


class _DayRange(NamedTuple):
    """The days from `start` until the day before `end`."""

    start: date
    end: date


class PeriodParser:
    """Reads periods with the `periods` patterns and the `calendar` words of `prompts/patterns/search`.

    `en.yaml` in that folder explains the groups that a pattern may have.
    """

    def __init__(self, patterns: Mapping[str, Mapping[str, Any]]) -> None:
        # For each kind of calendar word, such as "month", the value of each word: {"month": {"may": "5"}}.
        self._calendar: dict[str, dict[str, str]] = {}
        self._pattern_sources: list[str] = []
        for language in patterns.values():
            self._add_calendar_words(language.get("calendar", {}))
            self._pattern_sources.extend(language.get("periods", ()))

        # A query with no digit and none of these cues cannot name a period, so the patterns are not needed for it.
        self._spaced_cues: set[str] = set()
        self._unspaced_cues: set[str] = set()
        for kind, words in self._calendar.items():
            if kind != "count":
                for word in words:
                    self._add_cue(word.replace("_", " "))

    def _add_calendar_words(self, calendar: Mapping[str, Mapping[str, str]]) -> None:
        for kind, words_by_value in calendar.items():
            values_by_word = self._calendar.setdefault(kind, {})
            for value, words in words_by_value.items():
                for word in words.split():
                    values_by_word[word] = value

    def _add_cue(self, phrase: str) -> None:
        last_word = phrase.split(" ")[-1]
        self._spaced_cues.add(last_word)
        if not phrase.isascii():
            self._unspaced_cues.add(phrase)

    @cached_property
    def patterns(self) -> list[regex.Pattern[str]]:
        """The compiled patterns. They are compiled on first use, because that is slow and few queries need them."""
        return [self._compile(source) for source in self._pattern_sources]

    def find_period(self, query: str, today: date) -> Period | None:
        """Return the period that the first matching pattern gives, or None.

        A date without a year means the latest such date that has begun, and has the next one as `upcoming`.
        """
        text = fold(query)
        if not self._may_name_a_period(text):
            return None
        for pattern in self.patterns:
            match = pattern.search(text)
            if match:
                # An impossible date, such as 31 February, is left to the next pattern.
                with suppress(ValueError, OverflowError, KeyError):
                    return self._build_period(match, text, today)
        return None

    def _may_name_a_period(self, text: str) -> bool:
        if not self._spaced_cues.isdisjoint(_LATIN_WORD.findall(text)):
            return True
        return any(cue in text for cue in self._unspaced_cues) or any(map(str.isdigit, text))

    def _compile(self, source: str) -> regex.Pattern[str]:
        expanded = regex.sub(r"\$([a-z]+)", self._expand_calendar_reference, source)
        return regex.compile(rf"(?<![a-z\d])(?:{expanded})(?![a-z\d])")

    def _expand_calendar_reference(self, reference: regex.Match[str]) -> str:
        """Turn `$month` into a group of that name which matches any word for a month, trying the longest first."""
        kind = reference[1]
        words = sorted(self._calendar.get(kind, [NEVER_MATCHES]), key=len, reverse=True)
        alternatives = "|".join(regex.escape(word).replace("_", " ") for word in words)
        return f"(?P<{kind}>{alternatives})"

    def _build_period(self, match: regex.Match[str], text: str, today: date) -> Period:
        parts: dict[str, str] = {}
        for kind, word in match.groupdict().items():
            if word:
                values_by_word = self._calendar.get(kind, {})
                parts[kind] = values_by_word.get(word.replace(" ", "_"), word)

        days = _resolve_days(parts, today)
        relative_words = ""
        is_relative = "recent" in parts or "unit" in parts
        # A plan with no date can only be found by its words, so "next month" is still looked for in the text.
        if is_relative and days.start <= today and split_words(text) != split_words(match[0]):
            relative_words = match[0]
        period = _to_period(days, today, match[0], relative_words)
        if is_relative or "year" in parts or "last" in parts:
            return period

        cycle = _duration(1, "week" if "weekday" in parts else "year")
        upcoming = _to_period(_DayRange(days.start + cycle, days.end + cycle), today, match[0])
        if "next" in parts:
            return upcoming
        if period.is_over:
            return period._replace(upcoming=upcoming)
        return period


def _to_period(days: _DayRange, today: date, words: str, relative_words: str = "") -> Period:
    start = datetime.combine(days.start, time(), UTC)
    end = datetime.combine(days.end, time(), UTC)
    return Period(start, end, words, relative_words, is_over=days.end <= today)


def _resolve_days(parts: Mapping[str, str], today: date) -> _DayRange:
    """Return the days that the values of a pattern's groups stand for."""
    if "weekday" in parts:
        # "On Monday" is the last Monday before today, so it is between one and seven days ago.
        days_ago = (today.isoweekday() - int(parts["weekday"]) - 1) % 7 + 1
        day = today - timedelta(days=days_ago)
        return _DayRange(day, day + _ONE_DAY)
    if "recent" in parts:
        # The value of "last week" is "1 week", and that of "next week" is "-1 week".
        count, unit = parts["recent"].split()
        return _count_back(today, int(count), unit, until_today="past" in parts)
    if "unit" in parts:
        return _count_back(today, int(parts.get("count", 1)), parts["unit"], until_today="past" in parts)
    return _resolve_date(parts, today)


def _count_back(today: date, count: int, unit: str, *, until_today: bool) -> _DayRange:
    """Return the calendar week of "two weeks ago", or with `until_today` all the days of "the past two weeks"."""
    earlier_day = today - _duration(count, unit)
    if until_today:
        return _DayRange(earlier_day, today + _ONE_DAY)
    start = _start_of(unit, earlier_day)
    return _DayRange(start, start + _duration(1, unit))


def _resolve_date(parts: Mapping[str, str], today: date) -> _DayRange:
    """Return the day, month or year of a date such as "5 May", "May 2023" or "2023"."""
    smallest_unit = next(unit for unit in _UNITS_SMALLEST_FIRST if unit in parts)
    start = date(int(parts.get("year", today.year)), int(parts.get("month", 1)), int(parts.get("day", 1)))
    if "year" not in parts and start > today:
        start -= _duration(1, "year")
    return _DayRange(start, start + _duration(1, smallest_unit))


def _duration(count: int, unit: str) -> relativedelta:
    if unit == "day":
        return relativedelta(days=count)
    if unit == "week":
        return relativedelta(weeks=count)
    if unit == "month":
        return relativedelta(months=count)
    if unit == "year":
        return relativedelta(years=count)
    return relativedelta()


def _start_of(unit: str, day: date) -> date:
    """Return the first day of the week, month or year that contains `day`. A week starts on Monday."""
    if unit == "week":
        return day - timedelta(days=day.weekday())
    if unit == "month":
        return day.replace(day=1)
    if unit == "year":
        return day.replace(month=1, day=1)
    return day
