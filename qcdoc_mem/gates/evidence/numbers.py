"""Finds the numbers in a passage, whether they are written in digits or in words."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import regex

from qcdoc_mem.gates.evidence.passage import Passage, Word

_DIGITS = regex.compile(r"\d+(?:[.,:]\d+)*")
_GROUPED_THOUSANDS = regex.compile(r"\d{1,3}(?:[.,]\d{3})+")
_DECADE = regex.compile(r"(\d0)s")
# `w` is how 万, ten thousand, is typed in Latin letters.
_MULTIPLIER_BY_SUFFIX = {"k": 1e3, "w": 1e4, "m": 1e6}
# A float cannot tell longer runs of digits apart, so those are compared as text.
_MAX_FLOAT_DIGITS = 15

Value = float | str
"""The value of a number. It is text if a float would confuse it with another, as with the version `3.10`."""


@dataclass(frozen=True, slots=True)
class Number:
    """One number, and the words that spell it."""

    possible_values: frozenset[Value]
    """What it may mean: `1,500` is 1500 or 1.5, and `2pm` is 2 or 14."""
    words: tuple[Word, ...]
    is_definite: bool = True
    """False for words such as "one", "first" and "a couple", which often count nothing."""


def find_numbers(passage: Passage) -> list[Number]:
    """Return the numbers in a passage. A clock time gives its hour and its minutes. `N2` and `ec2` are names."""
    numbers: list[Number] = []
    words = passage.words
    start = 0
    while start < len(words):
        end = start + 1
        if _is_numeric(words[start]):
            while end < len(words) and _continues_number(words[end - 1], words[end]):
                end += 1
            next_word = words[end] if end < len(words) else None
            numbers += _parse_number(words[start:end], next_word)
        start = end
    return numbers


def collect_values(passage: Passage) -> set[Value]:
    """Return every value that a text based on `passage` may use, including implied ones such as 2 for "twins"."""
    values: set[Value] = set()
    for number in find_numbers(passage):
        values.update(number.possible_values)
    for word in passage:
        for kind in ("number", "implies", "also_implies"):
            if kind in word.values:
                values.add(word.values[kind])
        decade = _DECADE.fullmatch(word.form)
        if decade:  # "the 90s"
            values.add(1900 + float(decade[1]))
            values.add(2000 + float(decade[1]))
        if not word.form.isalpha():
            values.update(map(_to_value, regex.findall(r"\d+", word.form)))
    return values


def select_unknown_numbers(numbers: Sequence[Number], known_values: Collection[Value]) -> list[Number]:
    """Return the definite numbers that cannot mean any of the known values."""
    return [number for number in numbers if number.is_definite and number.possible_values.isdisjoint(known_values)]


def _is_numeric(word: Word) -> bool:
    return word.form[0].isdecimal() or "number" in word.values


def _continues_number(previous: Word, word: Word) -> bool:
    """Tell whether a word belongs to the number before it, as in "twenty six", "two hundred" and 20万."""
    if "number" not in word.values or word.follows_pause or word.opens_sentence or word.has_cue("vague_number"):
        return False
    value = word.values["number"]
    if value >= 100 or (word.is_character and previous.is_character):
        return True
    previous_value = previous.values.get("number")
    if previous_value is None or previous_value < 20 or previous_value % 10 != 0:
        return False
    # A much smaller number can follow a round one: "twenty six" or "hundred twenty", but not "thirty twenty".
    return value < previous_value / 2


def _parse_number(words: Sequence[Word], next_word: Word | None) -> Iterator[Number]:
    first_word = words[0]
    is_clock_time = next_word is not None and next_word.has_cue("clock")
    if len(words) == 1 and first_word.form[0].isdecimal():
        yield from _parse_digits(first_word, is_clock_time)
        return
    value = _add_up(words)
    possible_values = _possible_hours(value) if is_clock_time else frozenset({value})
    yield Number(possible_values, tuple(words), _is_definite(words, value, next_word))


def _is_definite(words: Sequence[Word], value: float, next_word: Word | None) -> bool:
    """Tell whether a number in words really counts something."""
    if value == 1 or (len(words) == 1 and words[0].has_cue("vague_number")):
        return False
    if not words[0].is_character:
        return True
    # Chinese numerals are also parts of ordinary words and names, so they count only before a unit.
    return next_word is not None and (next_word.has_cue("measure", "clock") or "days" in next_word.values)


def _parse_digits(word: Word, is_clock_time: bool) -> Iterator[Number]:
    """Yield the numbers in a word that starts with a digit, such as `40k`, `1,500` or `2:30pm`."""
    for match in _DIGITS.finditer(word.form):
        digits = match[0]
        suffix = word.form[match.end() :]
        if suffix in ("am", "pm") or regex.fullmatch(r"h\d*", suffix):
            is_clock_time = True
        if is_clock_time or ":" in digits:
            separators = "[:.]" if is_clock_time else ":"
            yield from _parse_clock_time(regex.split(separators, digits), word)
        else:
            yield Number(_possible_amounts(digits, suffix), (word,))


def _parse_clock_time(parts: Sequence[str], word: Word) -> Iterator[Number]:
    """Yield the hour, and then the minutes and seconds unless they are zero."""
    yield Number(_possible_hours(_to_value(parts[0])), (word,))
    for part in parts[1:]:
        if part.strip("0"):
            yield Number(frozenset({_to_value(part)}), (word,))


def _possible_hours(hour: Value) -> frozenset[Value]:
    """Return an hour on both the 12-hour and the 24-hour clock."""
    if isinstance(hour, str) or hour > 24:
        return frozenset({hour})
    twelve_hours_later = (hour + 12) % 24 or 24.0
    on_twelve_hour_clock = hour % 12 or 12.0
    return frozenset({hour, twelve_hours_later, on_twelve_hour_clock})


def _possible_amounts(digits: str, suffix: str) -> frozenset[Value]:
    """Return what digits may mean, since a comma or a point can mark decimals or thousands."""
    amounts = {_to_value(digits.replace(",", "."))}
    if _GROUPED_THOUSANDS.fullmatch(digits):
        if digits.endswith("000"):  # Nobody writes 40 as "40,000".
            amounts.clear()
        amounts.add(_to_value(regex.sub("[.,]", "", digits)))
    if suffix in _MULTIPLIER_BY_SUFFIX:
        for amount in list(amounts):
            if isinstance(amount, float):
                amounts.add(amount * _MULTIPLIER_BY_SUFFIX[suffix])
    return frozenset(amounts)


def _to_value(digits: str) -> Value:
    """Return digits as a float, unless that would confuse them with others: `3.10` is not `3.1`."""
    if len(digits) > _MAX_FLOAT_DIGITS or not regex.fullmatch(r"\d+(?:\.\d*[1-9]|\.0+)?", digits):
        return digits
    return float(digits)


def _add_up(words: Sequence[Word]) -> float:
    """Return the value of a number in words. A multiplier such as "thousand" scales the smaller values before it."""
    # A number may be spelt with one word for each digit, and a float keeps no more digits than this.
    words = words[:_MAX_FLOAT_DIGITS]
    values = [_word_value(word) for word in words]
    if len(values) > 2 and max(values) < 10:
        # The number is spelt digit by digit, as years are in Chinese.
        return float("".join(str(int(value)) for value in values))

    addends: list[float] = []
    for word, value in zip(words, values, strict=True):
        is_multiplier = value >= 100 or (value == 10 and word.is_character)
        if is_multiplier:
            count = 0.0
            while addends and addends[-1] < value:
                count += addends.pop()
            value *= count or 1
        addends.append(value)
    return sum(addends)


def _word_value(word: Word) -> float:
    """Return the value of a number word, or of the digits that a word starts with."""
    if "number" in word.values:
        return word.values["number"]
    leading_digits = regex.match(r"\d{1,15}(?:\.\d{1,15})?", word.form)
    if not leading_digits:
        return 0.0
    return float(leading_digits[0])
