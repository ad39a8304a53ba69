"""Finds the dates in a passage, whether they are whole or partial, and written in digits or in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import regex

from qcdoc_mem.gates.evidence.numbers import Number, find_numbers
from qcdoc_mem.gates.evidence.passage import Passage, Word

_DOTTED_DATE = regex.compile(r"(\d{1,4})\.(\d{1,2})\.(\d{1,4})")
_YEARS = range(1900, 2200)
_MONTHS = range(1, 13)
_DAYS = range(1, 32)
_RANGE_BY_FIELD = {"year": _YEARS, "month": _MONTHS, "day": _DAYS}
# The longest date is one such as 2027年3月5日, in which a mark follows each field.
_MAX_DATE_WORDS = 6


@dataclass(frozen=True, slots=True)
class StatedDate:
    """A whole or partial date, and the words that state it."""

    year: int | None
    month: int | None
    day: int | None
    words: tuple[Word, ...]


class _Field(NamedTuple):
    """The year, the month or the day of a date in words."""

    name: str
    value: int
    word_count: int = 1


def find_dates(passage: Passage) -> list[StatedDate]:
    """Return dates such as `2027-03-05`, `5/3/2027`, `5 March 2027`, `March 2027`, `2027年3月5日` and `2027`.

    Where the day and the month could be either way round, both dates are returned, with the same words.
    """
    # A number of several words, such as "twenty first", is represented by its first word.
    numbers_by_first_word = {number.words[0]: number for number in find_numbers(passage)}
    integers: dict[Word, int] = {}
    skipped_words = set(passage.words_with_cue("date_filler"))
    for first_word, number in numbers_by_first_word.items():
        skipped_words.update(number.words[1:])
        integer = to_integer(number)
        if integer is not None:
            integers[first_word] = integer
    words = [word for word in passage if word not in skipped_words]

    dates: list[StatedDate] = []
    index = 0
    while index < len(words):
        word = words[index]
        dates_here = []
        if word in integers or "month" in word.values or word.form[0].isdecimal():
            upcoming_words = words[index : index + _MAX_DATE_WORDS]
            dates_here = _parse_numeric_date(upcoming_words, integers) or _parse_written_date(upcoming_words, integers)
        dates += dates_here
        index += len(dates_here[0].words) if dates_here else 1
    return dates


def parse_iso_date(partial_date: str) -> StatedDate:
    """Return a year, a month or a day that is given as ISO text."""
    fields: list[int | None] = [int(field) for field in partial_date.split("-")]
    year, month, day = [*fields, None, None][:3]
    return StatedDate(year, month, day, ())


def to_integer(number: Number) -> int | None:
    """Return the whole number that a number means, or None unless there is exactly one."""
    integers = [value for value in number.possible_values if isinstance(value, float) and value.is_integer()]
    if len(integers) != 1:
        return None
    return int(integers[0])


def is_month_name(word: Word) -> bool:
    """Tell whether a word names a month. "May" and "March" do so only with a capital letter inside a sentence."""
    if "month" not in word.values:
        return False
    may_be_a_verb = word.has_cue("vague_month") and (word.text.islower() or word.opens_sentence)
    return not may_be_a_verb


def _parse_numeric_date(words: Sequence[Word], integers: dict[Word, int]) -> list[StatedDate]:
    """Return the possible meanings of a date such as `2027-03-05`, `3/2027` or `5.3.2027` at the start of `words`."""
    dotted = _DOTTED_DATE.fullmatch(words[0].form)
    if dotted:
        date_words = tuple(words[:1])
        fields = list(map(int, dotted.groups()))
    else:
        date_words = _take_joined_numbers(words, integers)
        fields = [integers[word] for word in date_words]
    if len(fields) < 2:
        return []

    starts_with_year = fields[0] in _YEARS
    ends_with_year = fields[-1] in _YEARS
    if starts_with_year == ends_with_year:
        return []
    if starts_with_year:
        year = fields[0]
        possible_orders = [fields[1:]]
    else:
        year = fields[-1]
        possible_orders = [list(reversed(fields[:-1])), fields[:-1]]

    dates = []
    for month_and_day in possible_orders:
        month = month_and_day[0]
        day = month_and_day[1] if len(month_and_day) > 1 else None
        if month in _MONTHS and (day is None or day in _DAYS):
            dates.append(StatedDate(year, month, day, date_words))
    return dates


def _take_joined_numbers(words: Sequence[Word], integers: dict[Word, int]) -> tuple[Word, ...]:
    """Return up to three numbers in digits at the start of `words`, with only one character between each two."""
    numbers: list[Word] = []
    for word in words[:3]:
        if word not in integers or not word.form.isdecimal():
            break
        if numbers and word.start != numbers[-1].end + 1:
            break
        numbers.append(word)
    return tuple(numbers)


def _parse_written_date(words: Sequence[Word], integers: dict[Word, int]) -> list[StatedDate]:
    """Return the date, such as `5 March 2027` or `2027年3月`, at the start of `words`, as a list of one or none."""
    fields: dict[str, int] = {}
    index = 0
    while index < len(words):
        word = words[index]
        if index > 0 and word.opens_sentence:
            break
        next_word = words[index + 1] if index + 1 < len(words) else None
        field = _parse_field(word, integers.get(word), next_word, follows_month="month" in fields)
        if field is None or field.name in fields:
            break
        fields[field.name] = field.value
        index += field.word_count
    if not fields:
        return []
    return [StatedDate(fields.get("year"), fields.get("month"), fields.get("day"), tuple(words[:index]))]


def _parse_field(word: Word, integer: int | None, next_word: Word | None, *, follows_month: bool) -> _Field | None:
    """Tell which field of a date a word is, if any. A number is a day only if a month is next to it."""
    marked_name = _get_marked_field(next_word)
    if integer is not None and marked_name is not None:
        is_in_range = integer in _RANGE_BY_FIELD[marked_name]
        if is_in_range and (marked_name != "day" or follows_month):
            return _Field(marked_name, integer, word_count=2)
    if is_month_name(word):
        return _Field("month", int(word.values["month"]))
    if integer is None:
        return None
    if integer in _YEARS and word.form.isdecimal():
        return _Field("year", integer)
    precedes_month = next_word is not None and is_month_name(next_word)
    if integer in _DAYS and (follows_month or precedes_month):
        return _Field("day", integer)
    return None


def _get_marked_field(mark: Word | None) -> str | None:
    """Return the field that a mark such as 年, 月 or 日 gives to the number before it."""
    if mark is not None:
        for name in _RANGE_BY_FIELD:
            if mark.has_cue(f"{name}_mark"):
                return name
    return None
