"""Decides whether a date in a fact can be worked out from a message and its timestamp.

"I bought a loom yesterday", sent on 14 May 2025, supports "Bought a loom on 2025-05-13" but not "Bought a loom in
2019". We do not resolve such expressions exactly. We only estimate how far from the message's day they can reach.
"""

from collections.abc import Collection, Sequence
from datetime import date

from qcdoc_mem.gates.evidence.dates import StatedDate, find_dates, to_integer
from qcdoc_mem.gates.evidence.numbers import Value, collect_values, find_numbers
from qcdoc_mem.gates.evidence.passage import Passage, Word

_DAYS_IN_WEEK = 7
_MAX_DAYS_IN_MONTH = 31
_MAX_DAYS_IN_YEAR = 366
_WEEKDAY_REACH_DAYS = 14.0
_COUNT_REACH_WORDS = 3
_COUNT_FOR_SEVERAL = 6
_MAX_COUNT = 150
_AGE_LIMIT_YEARS = 120
_SEASON_DAYS = 183
_SEASON_REACH_DAYS = 550.0
"""Said in January, "next summer" can end twenty months on."""
_UNREAD_REACH_DAYS = 732.0
"""In a language without word lists we cannot see "last month" or "next year", so any message may contain them."""


class DateContext:
    """The dates that one message allows a fact to give: its own day, and as far from that as its words reach."""

    def __init__(self, message: Passage, today: date) -> None:
        self._today = today
        self._message_dates = find_dates(message)
        self.states_a_date = bool(self._message_dates)
        self._names_a_weekday = any("weekday" in word.values for word in message)

        counts_by_last_word = {}
        for number in find_numbers(message):
            counts_by_last_word[number.words[-1]] = to_integer(number) or 1
        self._reach_days = _estimate_reach_days(message, counts_by_last_word, self._message_dates)
        if self._names_a_weekday:
            self._reach_days = max(self._reach_days, _WEEKDAY_REACH_DAYS)
        if not message.has_word_lists:
            self._reach_days = _UNREAD_REACH_DAYS
        self._values = collect_values(message)
        self._months = {int(word.values["month"]) for word in message if "month" in word.values}
        self._names_an_age = _names_an_age(message, counts_by_last_word)
        # Any small number may be an age or a number of years, from which a year follows.
        self._possible_ages = {count for count in counts_by_last_word.values() if count < _AGE_LIMIT_YEARS}

    def allows_date(
        self,
        claimed: StatedDate,
        all_claimed: Sequence[StatedDate],
        given_values: Collection[Value],
        given_months: set[int],
    ) -> bool:
        """Tell whether a date in a claim was given by the user or can be worked out.

        `all_claimed` is every date in the claim. `given_values` and `given_months` are the numbers and months that the
        user gave anywhere.
        """
        is_year_given = claimed.year is None or claimed.year in given_values
        is_month_given = self._is_month_given(claimed.month, given_values, given_months)
        is_day_given = claimed.day is None or claimed.day in given_values
        if is_year_given and is_month_given and is_day_given:
            return True

        # A fact may always say when it was stated: "(as of May 2025)". One day either way allows for time zones.
        is_about_today = self._is_within(claimed, days=1)
        if self._replaces_message_date(claimed, all_claimed):
            return claimed.day is not None and is_about_today
        if is_about_today:
            return True
        if is_month_given and is_day_given and self._can_infer_year(claimed, given_values):
            return True
        return self._is_within(claimed, self._reach_days) or (claimed.day is not None and self.can_lead_to(claimed))

    def can_lead_to(self, claimed: StatedDate) -> bool:
        """Tell whether a date with a year, such as the start or the end of a fact, follows from the message alone."""
        year = claimed.year
        if year is None:
            return False
        if self._is_within(claimed, max(self._reach_days, 1)):
            return True
        if any(self._follows_from(stated, claimed) for stated in self._message_dates):
            return True
        if claimed.month is None:
            is_in_a_lifetime = abs(year - self._today.year) < _AGE_LIMIT_YEARS
            return is_in_a_lifetime and (self._names_an_age or self._can_infer_year(claimed, self._values))

        # The date may be in a form that has no year or no month, such as "3/14" or "the 14th".
        is_day_given = claimed.day in self._values
        if claimed.month in self._months or (is_day_given and claimed.month in self._values):
            is_year_known = year in self._values or year % 100 in self._values
            is_near = self._is_within(claimed, _MAX_DAYS_IN_YEAR + self._reach_days)
            return (is_year_known or is_near) and (is_day_given or claimed.day is None)
        return is_day_given and not self._months and self._is_within(claimed, 2 * _MAX_DAYS_IN_MONTH)

    def _follows_from(self, stated: StatedDate, claimed: StatedDate) -> bool:
        """Tell whether a date lies in a stated period, or as far from it as the words reach ("for two weeks")."""
        years = [stated.year] if stated.year else range(self._today.year - 1, self._today.year + 2)
        for year in years:
            if stated.month is None:
                # A season narrows a year down, and so may a month whose name we cannot read.
                return claimed.year == year and (claimed.month is None or self._reach_days > 0)
            first = date(year, stated.month, 1).toordinal() + (stated.day or 1) - 1
            last = first if stated.day else first + _MAX_DAYS_IN_MONTH - 1
            is_same_month = (claimed.year, claimed.month or stated.month) == (year, stated.month)
            if is_same_month and (stated.day is None or claimed.day in (None, stated.day)):
                return True
            claimed_day = date(claimed.year or year, claimed.month or 1, 1).toordinal() + (claimed.day or 1) - 1
            if self._reach_days and first - self._reach_days <= claimed_day <= last + self._reach_days:
                return True
        return False

    def allows_weekday(self, weekday: float) -> bool:
        """Tell whether a weekday that the user did not name can be worked out, as from "yesterday" or "last week"."""
        if self._names_a_weekday or self._reach_days <= 0:
            return False
        if self._reach_days >= _DAYS_IN_WEEK:
            return True
        days_ahead = (weekday - self._today.isoweekday()) % _DAYS_IN_WEEK
        return days_ahead in (0, 1, _DAYS_IN_WEEK - 1)  # Today, tomorrow or yesterday.

    def _is_month_given(self, month: int | None, given_values: Collection[Value], given_months: set[int]) -> bool:
        if month is None or month in given_months:
            return True
        # The number may be part of a date that we did not recognise, such as "5/3".
        return month in given_values and not self.states_a_date

    def _can_infer_year(self, claimed: StatedDate, given_values: Collection[Value]) -> bool:
        """Tell whether the year follows from a month ("next March"), two digits ("in '19") or an age ("I'm 34")."""
        if claimed.year is None:
            return False
        years_away = abs(claimed.year - self._today.year)
        has_month = claimed.month is not None or any(stated.month for stated in self._message_dates)
        if has_month and years_away <= 1:
            return True
        if claimed.year % 100 in given_values:
            return True
        return years_away in self._possible_ages or years_away - 1 in self._possible_ages

    def _replaces_message_date(self, claimed: StatedDate, all_claimed: Sequence[StatedDate]) -> bool:
        """Catch "born on 5 March" against "born on 3 March", where the message's own year, month or day is gone."""
        for field in ("year", "month", "day"):
            in_message = _collect_field(self._message_dates, field)
            if in_message and getattr(claimed, field) and in_message.isdisjoint(_collect_field(all_claimed, field)):
                return True
        return False

    def _is_within(self, claimed: StatedDate, days: float) -> bool:
        """Tell whether any day that a date covers is at most `days` from the day of the message."""
        if claimed.day:
            length_days = 1
        elif claimed.month:
            length_days = _MAX_DAYS_IN_MONTH
        else:
            length_days = _MAX_DAYS_IN_YEAR

        this_year = self._today.year
        years = [claimed.year] if claimed.year else [this_year - 1, this_year, this_year + 1]
        for year in years:
            if not date.min.year <= year <= date.max.year:
                continue
            # The day is added separately, because a claim may give one that its month does not have.
            first_day = date(year, claimed.month or 1, 1).toordinal() + (claimed.day or 1) - 1
            last_day = first_day + length_days - 1
            if first_day - days <= self._today.toordinal() <= last_day + days:
                return True
        return False


def _collect_field(dates: Sequence[StatedDate], field: str) -> set[int]:
    """Return the years, the months or the days that these dates have."""
    return {getattr(stated, field) for stated in dates} - {None}


def _estimate_reach_days(message: Passage, counts_by_last_word: dict[Word, int], dates: Sequence[StatedDate]) -> float:
    """Return how many days away a message's time expressions can point. "Three weeks ago" reaches four weeks."""
    reach_days = 0.0
    for index, word in enumerate(message.words):
        if "days" not in word.values or any(word in stated.words for stated in dates):
            continue  # The 年 of 2027年 is part of a date, and no stretch of time.
        count = 1
        for earlier_word in message.words[max(index - _COUNT_REACH_WORDS, 0) : index]:
            if earlier_word in counts_by_last_word:
                count = max(count, counts_by_last_word[earlier_word])
            elif earlier_word.has_cue("several"):
                count = max(count, _COUNT_FOR_SEVERAL)
        reach_days = max(reach_days, word.values["days"] * (min(count, _MAX_COUNT) + 1))
        if word.values["days"] == _SEASON_DAYS:
            reach_days = max(reach_days, _SEASON_REACH_DAYS)
    return reach_days


def _names_an_age(message: Passage, counts_by_last_word: dict[Word, int]) -> bool:
    """Catch "since I was 12". The year follows from the user's age, which the extractor may know from memory."""
    for clause in message.clauses:
        for word in clause:
            if counts_by_last_word.get(word, _AGE_LIMIT_YEARS) >= _AGE_LIMIT_YEARS:
                continue
            is_bare = clause.has_cue("self") and not clause.content_words
            if is_bare or "age" in clause.topics:
                return True
    return False
