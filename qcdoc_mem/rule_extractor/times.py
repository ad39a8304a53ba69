"""Finds the day, month or year of which a clause speaks, with the patterns that search uses for a query."""

from dataclasses import dataclass
from datetime import date, timedelta

import regex

from qcdoc_mem.rule_extractor.language import Language
from qcdoc_mem.text.partial_dates import first_day, last_day
from qcdoc_mem.text.periods import PeriodParser

_MAX_DISTANCE_WITH_NO_YEAR = timedelta(days=300)
"""Nobody says "on 3 May" of a day that is almost a year away, so such a date has been misread."""


@dataclass(frozen=True, slots=True)
class StatedTime:
    """The one time that a clause names."""

    date: str
    """It is in the form of `Fact.valid_from`."""
    is_relative: bool
    """The words would mean another time on another day, as "yesterday" and "on Friday" would."""
    other_words: str
    """The clause without the words for the time."""


def find_stated_time(
    text: str, said_on: date, language: Language, periods: PeriodParser, *, is_plan: bool = False
) -> StatedTime | None:
    """Return the time that a clause names, or None if it names none, several, or a vague one.

    The time of a plan must not be over on the day that it was said, and any other must have begun.
    """
    if periods.find_period(text, said_on) is None:
        return None
    match = _find_only_time(text, periods)
    if match is None or language.inexact_time.match(text, match.start()):
        return None
    parts = {kind for kind, words in match.groupdict().items() if words}
    is_relative = parts.isdisjoint(("year", "month"))
    stated = _resolve(match[0], parts, said_on, periods, is_plan=is_plan)
    if stated is None:
        return None
    distance = last_day(stated) - said_on if is_plan else said_on - first_day(stated)
    has_no_year = "month" in parts and "year" not in parts
    if distance < timedelta(0) or (has_no_year and distance > _MAX_DISTANCE_WITH_NO_YEAR):
        return None
    before = language.time_lead_in.sub("", text[: match.start()])
    other_words = before.rstrip(", ") + text[match.end() :]
    return StatedTime(stated, is_relative, other_words.strip(", "))


def _find_only_time(text: str, periods: PeriodParser) -> regex.Match[str] | None:
    """Return the match of the first pattern that has one, unless the text also names a time somewhere else."""
    lower_case = text.lower()
    if len(lower_case) != len(text):
        return None  # An offset into one would not be an offset into the other.
    matches: list[regex.Match[str]] = []
    for pattern in periods.patterns:
        matches += pattern.finditer(lower_case)
    if not matches:
        return None
    first = matches[0]
    if any(other.end() <= first.start() or first.end() <= other.start() for other in matches):
        return None
    return first


def _resolve(words: str, parts: set[str], said_on: date, periods: PeriodParser, *, is_plan: bool) -> str | None:
    """Return the shortest day, month or year in which some words lie, such as the month for "last week".

    A plan needs its exact date, or else it would seem to have begun already.
    """
    period = periods.find_period(words, said_on)
    if period is None:
        return None
    if is_plan and period.upcoming:
        period = period.upcoming
    start = period.start.date()
    end = period.last_day
    if "weekday" in parts and start.weekday() == said_on.weekday():
        # Said on a Friday, "on Friday" may be today or a week away.
        start = said_on - timedelta(weeks=1)
        end = said_on
    for stated in (start.isoformat(), start.isoformat()[:7], start.isoformat()[:4]):
        if (first_day(stated), last_day(stated)) == (start, end) or (not is_plan and end <= last_day(stated)):
            return stated
    return None
