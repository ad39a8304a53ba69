"""Find the names, numbers and dates that a claim has and its sources lack."""

from collections.abc import Sequence

from qcdoc_mem.gates.evidence.dates import Calendar, Stated, dates_in, names_month
from qcdoc_mem.gates.evidence.names import KnownNames
from qcdoc_mem.gates.evidence.numbers import Value, numbers_in, unknown_numbers, values_in
from qcdoc_mem.gates.evidence.passage import Passage, Word


class Details:
    """The names, numbers and dates that one source gives."""

    def __init__(self, source: Passage) -> None:
        self.source = source
        self.names = KnownNames(source)
        dates = dates_in(source)
        self.values: set[Value] = values_in(source) | {float(each.year) for each in dates if each.year}
        self.months = {each.month for each in dates if each.month}
        self.months |= {int(word.values["month"]) for word in source if "month" in word.values}
        self.weekdays = {word.values["weekday"] for word in source if "weekday" in word.values}
        if self.weekdays:
            self.values.add(float(len(self.weekdays)))  # "Mondays and Fridays" is twice a week.


def foreign_details(
    claim: Passage, sources: Sequence[Details], calendars: Sequence[Calendar] = (), quoted: Passage | None = None
) -> list[Word]:
    """Return a word from each detail of `claim` that no source gives and no calendar derives.

    With `quoted`, a 1 may stand for "a" or "every", unless the claim has dropped a number of that passage for it.
    """
    values = set().union(*(source.values for source in sources))
    months = set().union(*(source.months for source in sources))
    weekdays = set().union(*(source.weekdays for source in sources))
    if quoted is not None and not unknown_numbers(numbers_in(quoted), values_in(claim)):
        values.add(1.0)

    dates = dates_in(claim)
    allowed = {
        stated.words
        for stated in dates
        if _is_said(stated, values, months) or any(each.allows(stated, dates, values, months) for each in calendars)
    }
    in_dates = {word for stated in dates for word in stated.words}
    foreign = [stated.words[0] for stated in dates if stated.words not in allowed]

    numbers = [number for number in numbers_in(claim) if in_dates.isdisjoint(number.words)]
    if not all(source.source.listed for source in sources) and not any(isinstance(v, str) or v > 1 for v in values):
        numbers = []  # The user may have spelt them out in words that we cannot read.
    foreign += (number.words[0] for number in unknown_numbers(numbers, values))

    dated = any(stated.day for stated in dates)
    for word in claim:
        weekday = word.values.get("weekday")
        if weekday and weekday not in weekdays and not any(c.allows_weekday(weekday, dated=dated) for c in calendars):
            foreign.append(word)

    missing = [source.names.missing(claim) for source in sources]
    nowhere = [word for word in missing[0] if all(word in others for others in missing[1:])] if missing else []
    return foreign + [word for word in nowhere if not names_month(word)]


def _is_said(stated: Stated, values: set[Value], months: set[int]) -> bool:
    month_said = stated.month is None or stated.month in months
    return month_said and all(part is None or part in values for part in (stated.year, stated.day))
