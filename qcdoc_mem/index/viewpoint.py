"""The time from which memory is read: the present, or the `as_of` of a search or a context."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from qcdoc_mem.models.records import Fact, SearchRecord
from qcdoc_mem.text.partial_dates import first_day

RecordGroup = Literal["current", "past", "answer"]
"""Past facts and answers are matched and shown apart from the rest. Kept turns and notes count as current."""


@dataclass(frozen=True, slots=True)
class Viewpoint:
    """Decides what was known at one time, and what had ended by then."""

    day: date
    moment: datetime | None = None
    """The time within the day. With none, the whole day counts."""
    is_present: bool = True

    @classmethod
    def at(cls, as_of: date | datetime | None, today: date) -> "Viewpoint":
        """Return the viewpoint for an `as_of`. Today's date means the same as none."""
        if isinstance(as_of, datetime):
            return cls(as_of.date(), as_of, is_present=False)
        if as_of is None or as_of == today:
            return cls(today)
        return cls(as_of, is_present=False)

    def had_been_said(self, said_at: datetime) -> bool:
        """Tell whether words had been said by then. Against a whole day, they count by the speaker's own day."""
        if self.is_present:
            return True
        if self.moment:
            return said_at <= self.moment
        return said_at.date() <= self.day

    def includes(self, record: SearchRecord) -> bool:
        """Tell whether a record had been said by then, or is a fact that had begun. It may also have ended."""
        if self.had_been_said(record.created_at):
            return True
        if not isinstance(record, Fact) or record.is_answer:
            return False
        if record.valid_from and first_day(record.valid_from) <= self.day:
            return True
        return self.has_reached_end_of(record)

    def has_reached_end_of(self, fact: Fact) -> bool:
        """Tell whether the day, month or year in which a fact ends had begun."""
        return fact.valid_until is not None and first_day(fact.valid_until) <= self.day

    def is_disputed(self, fact: Fact) -> bool:
        """Tell whether words that dispute a fact had been said by then."""
        return fact.disputed_at is not None and self.had_been_said(fact.disputed_at)

    def has_ended(self, fact: Fact) -> bool:
        """Tell whether a fact's ending had been said by then, or its `valid_until` had gone by."""
        if fact.ended_at is None or not self.had_been_said(fact.ended_at):
            return fact.has_lapsed(self.day)
        if self.is_present or fact.is_dated_event or fact.valid_until is None:
            return True
        return self.has_reached_end_of(fact)  # A change may be announced before it takes effect.

    def group_of(self, record: SearchRecord) -> RecordGroup:
        """Return the group that a record was in then."""
        if not isinstance(record, Fact):
            return "current"
        if record.is_answer:
            return "answer"
        if self.has_ended(record):
            return "past"
        return "current"
