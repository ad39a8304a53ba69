"""The dates that a passage states, and whether they follow from a message and its timestamp."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import regex

from qcdoc_mem.gates.evidence.numbers import Number, Value, numbers_in
from qcdoc_mem.gates.evidence.passage import Passage, Word

_DOTTED = regex.compile(r"(\d{1,4})\.(\d{1,2})\.(\d{1,4})")
_YEARS = range(1900, 2200)
_YEAR_DAYS = 366


@dataclass(frozen=True, slots=True)
class Stated:
    """A whole or partial date, and the words that state it."""

    year: int | None
    month: int | None
    day: int | None
    words: tuple[Word, ...]


def dates_in(passage: Passage) -> list[Stated]:
    """Return dates such as `2027-03-05`, `5/3/2027`, `5 March 2027`, `March 2027`, `2027年3月5日` and `2027`.

    Where day and month could be either way round, both readings are returned with the same words.
    """
    numbers = {number.words[0]: number for number in numbers_in(passage)}
    inner = {word for number in numbers.values() for word in number.words[1:]}
    words = [word for word in passage if word not in inner and not word.has("date_filler")]
    values = [_whole(numbers.get(word)) for word in words]
    found: list[Stated] = []
    at = 0
    while at < len(words):
        if values[at] is None and "month" not in words[at].values and not words[at].form[0].isdecimal():
            at += 1
            continue
        ahead = slice(at, at + 6)
        readings = [*_in_digits(words[ahead], values[ahead])] or [*_in_words(words[ahead], values[ahead])]
        found += readings
        at += len(readings[0].words) if readings else 1
    return found


def _whole(number: Number | None) -> int | None:
    whole = [value for value in number.readings if isinstance(value, float) and value.is_integer()] if number else []
    return int(whole[0]) if len(whole) == 1 else None


def _in_digits(words: Sequence[Word], values: Sequence[int | None]) -> Iterator[Stated]:
    if dotted := _DOTTED.fullmatch(words[0].form):
        parts, used = [int(part) for part in dotted.groups()], 1
    else:
        parts = []
        for at, (word, value) in enumerate(zip(words[:3], values, strict=False)):
            if value is None or not word.form.isdecimal() or (at and word.start != words[at - 1].end + 1):
                break
            parts.append(value)
        used = len(parts)
    if len(parts) < 2 or (parts[0] in _YEARS) == (parts[-1] in _YEARS):
        return
    year, *rest = parts if parts[0] in _YEARS else parts[::-1]
    for month, *day in [rest] if parts[0] in _YEARS else [rest, rest[::-1]]:
        if 1 <= month <= 12 and all(1 <= each <= 31 for each in day):
            yield Stated(year, month, day[0] if day else None, tuple(words[:used]))


def _in_words(words: Sequence[Word], values: Sequence[int | None]) -> Iterator[Stated]:
    parts: dict[str, int] = {}
    at = 0
    while at < len(words) and not (at and words[at].opens_sentence):
        word, value = words[at], values[at]
        following = words[at + 1] if at + 1 < len(words) else None
        marked = [part for part in ("year", "month", "day") if following and following.has(f"{part}_mark")]
        if value is not None and marked and _fits(marked[0], value) and (marked[0] != "day" or "month" in parts):
            part, step = marked[0], 2
        elif names_month(word):
            part, value, step = "month", int(word.values["month"]), 1
        elif value in _YEARS and word.form.isdecimal():
            part, step = "year", 1
        elif value is not None and _fits("day", value) and ("month" in parts or (following and names_month(following))):
            part, step = "day", 1
        else:
            break
        if part in parts or value is None:
            break
        parts[part] = value
        at += step
    if parts:
        yield Stated(parts.get("year"), parts.get("month"), parts.get("day"), tuple(words[:at]))


def _fits(part: str, value: int) -> bool:
    return value in {"year": _YEARS, "month": range(1, 13), "day": range(1, 32)}[part]


def names_month(word: Word) -> bool:
    """Tell `May` and `March` from the verbs."""
    return "month" in word.values and not (word.has("vague_month") and (word.text.islower() or word.opens_sentence))


class Calendar:
    """What one message lets a fact say about dates: its own day, and as far from it as its words reach."""

    def __init__(self, message: Passage, today: date) -> None:
        self._today = today
        self._stated = dates_in(message)
        self.states_a_date = bool(self._stated)
        self._weekdays = {word.values["weekday"] for word in message if "weekday" in word.values}
        counts = {number.words[-1]: _whole(number) or 1 for number in numbers_in(message)}
        self._reach_days = 14.0 if self._weekdays else 0.0
        for at, word in enumerate(message.words):
            if "days" in word.values:
                before = message.words[max(at - 3, 0) : at]
                count = max([1, *(counts.get(other, 6 if other.has("several") else 1) for other in before)])
                self._reach_days = max(self._reach_days, word.values["days"] * (min(count, 150) + 1))
        self._ages = {count for count in counts.values() if count < 120}

    def allows(self, stated: Stated, claimed: Sequence[Stated], values: Collection[Value], months: set[int]) -> bool:
        """Tell whether a date is said or can be worked out. `values` and `months` are those that the user gave."""
        year_said = stated.year is None or stated.year in values
        month_said = stated.month is None or stated.month in months or (stated.month in values and not self._stated)
        day_said = stated.day is None or stated.day in values
        if year_said and month_said and day_said:
            return True
        if self._contradicts(stated, claimed):
            return stated.day is not None and self._within(stated, 1)
        if self._within(stated, 1):
            return True
        if month_said and day_said and stated.year is not None:
            distance = abs(stated.year - self._today.year)
            named = stated.month is not None or any(own.month for own in self._stated)
            if (named and distance <= 1) or stated.year % 100 in values or {distance, distance - 1} & self._ages:
                return True
        return self._within(stated, self._reach_days)

    def allows_weekday(self, weekday: float, *, dated: bool) -> bool:
        """Tell whether a weekday that the user did not name can be worked out."""
        if dated:
            return True
        distance = (weekday - self._today.isoweekday()) % 7
        return not self._weekdays and (self._reach_days >= 7 or (self._reach_days > 0 and distance in (0, 1, 6)))

    def _contradicts(self, stated: Stated, claimed: Sequence[Stated]) -> bool:
        """Tell whether the message has a date of its own that the claim has traded for this one."""
        for part in ("year", "month", "day"):
            theirs = {getattr(own, part) for own in self._stated} - {None}
            if theirs and getattr(stated, part) and theirs.isdisjoint(getattr(each, part) for each in claimed):
                return True
        return False

    def _within(self, stated: Stated, days: float) -> bool:
        near = range(self._today.year - 1, self._today.year + 2)
        for year in [stated.year] if stated.year else near:
            if not date.min.year <= year <= date.max.year:
                continue
            first = date(year, stated.month or 1, 1).toordinal() + (stated.day or 1) - 1
            last = first + (0 if stated.day else 30 if stated.month else _YEAR_DAYS - 1)
            if first - days <= self._today.toordinal() <= last + days:
                return True
        return False
