"""The numbers that a passage gives, in digits or in words."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import regex

from qcdoc_mem.gates.evidence.passage import Passage, Word

_DIGITS = regex.compile(r"\d+(?:[.,:]\d+)*")
_GROUPED = regex.compile(r"\d{1,3}(?:[.,]\d{3})+")
_DECADE = regex.compile(r"(\d0)s")
_SUFFIXES = {"k": 1e3, "w": 1e4, "m": 1e6}
_LONGEST = 15
"""A float cannot tell longer runs of digits apart, so they are compared as text."""

Value = float | str


@dataclass(frozen=True, slots=True)
class Number:
    """One number, and the words that spell it."""

    readings: frozenset[Value]
    """What it may mean: `1,500` is 1500 or 1.5, and `2pm` is 2 or 14."""
    words: tuple[Word, ...]
    firm: bool = True
    """False for words such as `one`, `first` and `a couple`, which often count nothing."""


def numbers_in(passage: Passage) -> list[Number]:
    """Return the numbers of a passage. A clock time gives its hour and its minutes; `N2` and `ec2` are names."""
    found: list[Number] = []
    words, at = passage.words, 0
    while at < len(words):
        end = at + 1
        if _is_numeric(words[at]):
            while end < len(words) and _continues(words[end - 1], words[end]):
                end += 1
            found += _read(words[at:end], words[end] if end < len(words) else None)
        at = end
    return found


def values_in(passage: Passage) -> set[Value]:
    """Return every value that a text based on `passage` may use."""
    values = {value for number in numbers_in(passage) for value in number.readings}
    for word in passage:
        values.update(word.values[kind] for kind in ("number", "implies", "also_implies") if kind in word.values)
        if decade := _DECADE.fullmatch(word.form):
            values.update(century + float(decade[1]) for century in (1900, 2000))
        if not word.form.isalpha():
            values.update(_value(run) for run in regex.findall(r"\d+", word.form))
    return values


def unknown_numbers(numbers: Sequence[Number], values: Collection[Value]) -> list[Number]:
    """Return the firm numbers that are none of `values`."""
    return [number for number in numbers if number.firm and not any(value in values for value in number.readings)]


def _is_numeric(word: Word) -> bool:
    return word.form[0].isdecimal() or "number" in word.values


def _continues(previous: Word, word: Word) -> bool:
    """Tell whether a word goes on with a number: `twenty six`, `two hundred`, `20万`."""
    if "number" not in word.values or word.after_pause or word.opens_sentence or word.has("vague_number"):
        return False
    before, value = previous.values.get("number"), word.values["number"]
    if value >= 100 or (word.is_character and previous.is_character):
        return True
    return before is not None and before >= 20 and before % 10 == 0 and value < before and value < max(before / 2, 10)


def _read(words: Sequence[Word], following: Word | None) -> Iterator[Number]:
    first = words[0]
    clock = following is not None and following.has("clock")
    if first.form[0].isdecimal() and len(words) == 1:
        yield from _read_digits(first, clock)
        return
    value = _total(words)
    firm = value != 1 and not (len(words) == 1 and first.has("vague_number"))
    if first.is_character:  # These characters are also parts of ordinary words and names.
        firm = firm and following is not None and (following.has("measure", "clock") or "days" in following.values)
    yield Number(frozenset(_hours(value) if clock else {value}), tuple(words), firm)


def _read_digits(word: Word, clock: bool) -> Iterator[Number]:
    for found in _DIGITS.finditer(word.form):
        digits, suffix = found[0], word.form[found.end() :]
        clock = clock or suffix in ("am", "pm") or regex.fullmatch(r"h\d*", suffix) is not None
        parts = regex.split("[:.]" if clock else ":", digits)
        if len(parts) > 1 or clock:
            hour = _value(parts[0])
            yield Number(frozenset(_hours(hour) if isinstance(hour, float) else {hour}), (word,))
            yield from (Number(frozenset({_value(part)}), (word,)) for part in parts[1:] if part.strip("0"))
            continue
        readings = {_value(digits.replace(",", "."))}
        if _GROUPED.fullmatch(digits):
            whole = _value(regex.sub("[.,]", "", digits))
            readings = {whole} if digits.endswith("000") else {whole, *readings}
        if suffix in _SUFFIXES:
            readings |= {value * _SUFFIXES[suffix] for value in readings if isinstance(value, float)}
        yield Number(frozenset(readings), (word,))


def _value(digits: str) -> Value:
    """Return digits as a float, unless that would confuse them with others: `3.10` is not `3.1`."""
    if len(digits) > _LONGEST or not regex.fullmatch(r"\d+(?:\.\d*[1-9]|\.0+)?", digits):
        return digits
    return float(digits)


def _hours(hour: float) -> set[Value]:
    return {hour, (hour + 12) % 24 or 24.0, hour % 12 or 12.0} if hour <= 24 else {hour}


def _total(words: Sequence[Word]) -> float:
    """Add up number words: a multiplier scales the smaller values before it."""
    values = [word.values.get("number", _leading_value(word)) for word in words[:_LONGEST]]
    if len(values) > 2 and all(value < 10 for value in values):  # Digit by digit, as years are in Chinese.
        return float("".join(str(int(value)) for value in values))
    stack: list[float] = []
    for word, value in zip(words, values, strict=False):
        if value >= 100 or (value == 10 and word.is_character):
            smaller = 0.0
            while stack and stack[-1] < value:
                smaller += stack.pop()
            value *= smaller or 1
        stack.append(value)
    return sum(stack)


def _leading_value(word: Word) -> float:
    found = regex.match(r"\d{1,15}(?:\.\d{1,15})?", word.form)
    return float(found[0]) if found else 0.0
