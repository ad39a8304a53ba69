"""Compares the details of two texts, which are their names, numbers and dates.

A detail of a claim is *foreign* if no source gives it and it cannot be worked out from a message's timestamp. "Norvik"
is foreign in "Works as a welder at Norvik" if the user only said "I'm a welder".
"""

from collections.abc import Sequence

from qcdoc_mem.gates.evidence.date_context import DateContext
from qcdoc_mem.gates.evidence.dates import StatedDate, find_dates, is_month_name
from qcdoc_mem.gates.evidence.names import KnownNames
from qcdoc_mem.gates.evidence.numbers import Value, collect_values, find_numbers, select_unknown_numbers
from qcdoc_mem.gates.evidence.passage import Passage, Word, coverage
from qcdoc_mem.gates.evidence.reversal import swaps_in_opposite, swaps_in_rival


class Details:
    """The names, numbers and dates that one passage gives."""

    def __init__(self, passage: Passage) -> None:
        self.passage = passage
        self.names = KnownNames(passage)
        self.values: set[Value] = collect_values(passage)
        self.months: set[int] = set()
        self.weekdays: set[float] = set()
        for stated in find_dates(passage):
            if stated.year:
                self.values.add(float(stated.year))
            if stated.month:
                self.months.add(stated.month)
        for word in passage:
            if "month" in word.values:
                self.months.add(int(word.values["month"]))
            if "weekday" in word.values:
                self.weekdays.add(word.values["weekday"])
        if self.weekdays:
            self.values.add(float(len(self.weekdays)))  # "Mondays and Fridays" is twice a week.


def find_foreign_details(
    claim: Passage,
    sources: Sequence[Details],
    date_contexts: Sequence[DateContext] = (),
    quoted_words: Passage | None = None,
) -> list[Word]:
    """Return one word from each detail of `claim` that no source gives and no date context allows.

    If `quoted_words` is given, a 1 in the claim may stand for "a" or "every", unless the claim has dropped one of the
    quoted numbers, as "Has 1 goat" does for "I have three goats".
    """
    values: set[Value] = set()
    months: set[int] = set()
    weekdays: set[float] = set()
    for source in sources:
        values |= source.values
        months |= source.months
        weekdays |= source.weekdays
    if quoted_words is not None and not select_unknown_numbers(find_numbers(quoted_words), collect_values(claim)):
        values.add(1.0)

    dates = find_dates(claim)
    foreign_words = _find_foreign_dates(dates, values, months, date_contexts)
    if _can_compare_numbers(sources, values):
        foreign_words += _find_foreign_numbers(claim, dates, values)
    foreign_words += _find_foreign_weekdays(claim, dates, weekdays, date_contexts)
    foreign_words += _find_foreign_names(claim, sources)
    return foreign_words


def has_details_missing_from(claim: Passage, source: Passage) -> bool:
    """Tell whether `claim` has a name, a number or a date that `source` does not give."""
    return bool(find_foreign_details(claim, [Details(source)]))


def _find_foreign_dates(
    dates: Sequence[StatedDate], values: set[Value], months: set[int], date_contexts: Sequence[DateContext]
) -> list[Word]:
    # The words `5/3/2027` give two dates, and it is enough that one of them is allowed.
    allowed_wordings = set()
    for stated in dates:
        is_given = _is_date_given(stated, values, months)
        if is_given or any(context.allows_date(stated, dates, values, months) for context in date_contexts):
            allowed_wordings.add(stated.words)
    return [stated.words[0] for stated in dates if stated.words not in allowed_wordings]


def _is_date_given(stated: StatedDate, values: set[Value], months: set[int]) -> bool:
    is_year_given = stated.year is None or stated.year in values
    is_month_given = stated.month is None or stated.month in months
    is_day_given = stated.day is None or stated.day in values
    return is_year_given and is_month_given and is_day_given


def _can_compare_numbers(sources: Sequence[Details], values: set[Value]) -> bool:
    """Tell whether we would have seen the user's numbers. They may be spelt out in a language that has no lists."""
    if all(source.passage.has_word_lists for source in sources):
        return True
    return any(isinstance(value, str) or value > 1 for value in values)


def _find_foreign_numbers(claim: Passage, dates: Sequence[StatedDate], values: set[Value]) -> list[Word]:
    date_words: set[Word] = set()
    for stated in dates:
        date_words.update(stated.words)
    foreign_words = []
    for number in select_unknown_numbers(find_numbers(claim), values):
        if date_words.isdisjoint(number.words):
            foreign_words.append(number.words[0])
    return foreign_words


def _find_foreign_weekdays(
    claim: Passage, dates: Sequence[StatedDate], weekdays: set[float], date_contexts: Sequence[DateContext]
) -> list[Word]:
    # A weekday follows from a full date, which is checked by itself.
    if date_contexts and any(stated.day for stated in dates):
        return []
    foreign_words = []
    for word in claim:
        weekday = word.values.get("weekday")
        if not weekday or weekday in weekdays:
            continue
        if not any(context.allows_weekday(weekday) for context in date_contexts):
            foreign_words.append(word)
    return foreign_words


def _find_foreign_names(claim: Passage, sources: Sequence[Details]) -> list[Word]:
    if not sources:
        return []
    unknown_words = sources[0].names.find_unknown(claim)
    for source in sources[1:]:
        unknown_to_source = source.names.find_unknown(claim)
        unknown_words = [word for word in unknown_words if word in unknown_to_source]
    return [word for word in unknown_words if not is_month_name(word)]


def differs_in_detail(first: Passage, second: Passage) -> bool:
    """Tell whether `second` has another number, date, name or rival word in the place of one that `first` has.

    "Runs billing on port 8081" differs from "Runs billing on port 8082", but not from "Runs billing".
    """
    if swaps_in_rival(first, second, known=second) or swaps_in_opposite(first, second, known=second):
        return True
    only_in_first = find_foreign_details(first, [Details(second)])
    only_in_second = find_foreign_details(second, [Details(first)])
    for first_detail in only_in_first:
        for second_detail in only_in_second:
            if _classify_detail(first_detail) != _classify_detail(second_detail):
                continue
            # One takes the place of the other only if their clauses have something else in common.
            first_clause = first.clauses_containing([first_detail])
            second_clause = second.clauses_containing([second_detail])
            if coverage(first_clause.content_words, second_clause) > 0:
                return True
    return False


def _classify_detail(word: Word) -> str:
    if word.form[0].isdigit():
        return "number"
    for kind in ("number", "weekday", "month"):
        if kind in word.values:
            return kind
    return "name"
