"""Rendering one record as one line of a context. A line has a date only where that changes what it means."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from qcdoc_mem.index.events import find_event_days
from qcdoc_mem.index.viewpoint import Viewpoint
from qcdoc_mem.models.records import EVENT_CATEGORY, Fact, KeptTurn, SearchRecord
from qcdoc_mem.models.subjects import names_subject
from qcdoc_mem.text.partial_dates import first_day
from qcdoc_mem.text.periods import PeriodParser
from qcdoc_mem.text.tags import escape_for_context
from qcdoc_mem.text.words import one_line

_DATED_CATEGORIES = ("goal", "decision")
_RELATIVE_TIME = re.compile(
    r"(?i)\b(?:today|tonight|tomorrow|yesterday|recently|currently|ago|soon|years? old|"
    r"(?:this|last|next) (?:\w+day|week|weekend|month|year|spring|summer|autumn|fall|winter))\b"
    r"|今[天年]|明[天年]|去年|最近|目前|正在|[上下]个?[周月]|岁"
)
"""Words whose meaning depends on when they were said, as in "Moves house next month" or "Is 34 years old"."""
_SMALL_NUMBER = re.compile(r"(?<!\S)\d{1,2}(?=[.,;]?(?:\s|$))")
_ONE_YEAR_IN_DAYS = (365, 366)


def to_safe_line(text: str) -> str:
    """Put text on one line, and escape any tag in it that could open or close a `<memory>` block."""
    return escape_for_context(one_line(text))


def text_with_subject(fact: Fact) -> str:
    """Return a fact's text, after its subject if the text does not name it."""
    if fact.subject and not names_subject(fact.content, fact.subject):
        return f"{fact.subject}: {fact.content}"
    return fact.content


def mark_outdated_turn(line: str, outdated_facts: Iterable[Fact], viewpoint: Viewpoint) -> str:
    """Add to a kept turn's line that the facts which it states have ended or are disputed."""
    notes = []
    for fact in outdated_facts:
        if viewpoint.has_ended(fact):
            notes.append(f"no longer true: {text_with_subject(fact)}")
        else:
            notes += _describe_dispute(fact)
    text = to_safe_line("; ".join(dict.fromkeys(notes)))
    return f"{line.rstrip()} ({text})\n"


@dataclass(frozen=True, slots=True)
class LineRenderer:
    """Renders the records of one agent."""

    team_defines_event: bool = False
    load_periods: Callable[[], PeriodParser] = lambda: PeriodParser({})
    is_short_lived: Callable[[str], bool] = lambda _: False

    def is_event(self, fact: Fact) -> bool:
        """Tell whether a fact is an event. In a team's own category `event`, only one with a date is."""
        return fact.category == EVENT_CATEGORY and (fact.is_dated_event or not self.team_defines_event)

    def render(self, record: SearchRecord, viewpoint: Viewpoint) -> str:
        """Render a record as a list item that ends in a line break."""
        text = record.content
        if isinstance(record, KeptTurn):
            speaker = record.role.title()
            if record.speaker and record.role == "user":
                speaker = record.speaker
            text = f"{speaker}: {record.content}"
        elif isinstance(record, Fact):
            text = self._render_fact(record, viewpoint)
        return f"- {to_safe_line(text)}\n"

    def _render_fact(self, fact: Fact, viewpoint: Viewpoint) -> str:
        text = text_with_subject(fact)
        if fact.avoid:
            text += f" (avoid: {fact.avoid})"
        if fact.is_answer:
            dates = [f"{fact.created_at.date()}"]
        elif viewpoint.has_ended(fact):
            dates = _describe_past_dates(fact, viewpoint)
        elif self.is_event(fact):
            dates = self._describe_event_dates(fact, viewpoint)
        else:
            dates = self._describe_current_dates(fact, viewpoint)
        for notes in (dates, _describe_dispute(fact)):
            if notes:
                text += f" ({', '.join(notes)})"
        return text

    def _describe_event_dates(self, event: Fact, viewpoint: Viewpoint) -> list[str]:
        if event.valid_from is None:
            return [f"said {event.created_at.date()}"]
        when = _describe_range(event)
        if self._states_date(event.content, event.valid_from) and when == event.valid_from:
            when = ""
        if not _is_plan(event, viewpoint):
            return [when] if when else []
        notes = [f"planned for {when}" if when else "planned"]
        if find_event_days(event).last < viewpoint.day:
            notes.append("not confirmed since")
        return notes

    def _describe_current_dates(self, fact: Fact, viewpoint: Viewpoint) -> list[str]:
        notes = []
        if _is_plan(fact, viewpoint):
            notes.append(f"planned from {fact.valid_from}")
        elif fact.valid_from and not self._states_date(fact.content, fact.valid_from):
            notes.append(f"since {fact.valid_from}")

        # Seen from before its ending was said, a fact has no end, since nobody knew that date.
        if fact.valid_until and (fact.ended_at is None or viewpoint.had_been_said(fact.ended_at)):
            return [*notes, f"until {fact.valid_until}"]
        said_on = _describe_when_said(fact, viewpoint)
        if not said_on:
            return notes
        if notes:
            return [*notes, f"said {said_on}"]
        return [said_on]

    def _states_date(self, text: str, partial_date: str) -> bool:
        """Tell whether a text has a date with its year, in figures or in words."""
        if partial_date in text:
            return True
        if partial_date[:4] not in text:
            return False
        period = self.load_periods().find_period(text, first_day(partial_date))
        if period is None or period.relative_words:
            return False
        days = (period.start.date(), period.last_day)
        return all(day.isoformat().startswith(partial_date) for day in days)


def _is_plan(fact: Fact, viewpoint: Viewpoint) -> bool:
    """Tell whether a fact is a plan, or still was one then."""
    if fact.is_plan:
        return True
    return not viewpoint.is_present and fact.valid_from is not None and first_day(fact.valid_from) > viewpoint.day


def _describe_when_said(fact: Fact, viewpoint: Viewpoint) -> str:
    """Return when a current fact was said, if it may have passed since then. Return "" for most facts.

    A passing state has its day. A year is the usual `valid_days` of a lasting fact such as a job, so that marks a
    passing state only beside a small number, such as an age. A lasting fact that has outlived its days has its year.
    """
    if fact.category in _DATED_CATEGORIES or _RELATIVE_TIME.search(fact.content):
        return fact.created_at.date().isoformat()
    if fact.valid_days is None:
        return ""
    said_on = fact.last_said_at.date()
    if not viewpoint.had_been_said(fact.last_said_at):
        said_on = fact.created_at.date()
    if fact.valid_days < min(_ONE_YEAR_IN_DAYS):
        return said_on.isoformat()
    if fact.valid_days in _ONE_YEAR_IN_DAYS and _SMALL_NUMBER.search(fact.content):
        return said_on.isoformat()
    if (viewpoint.day - said_on).days > fact.valid_days:
        return str(said_on.year)
    return ""


def _describe_range(event: Fact) -> str:
    if event.valid_until in (None, event.valid_from):
        return f"{event.valid_from}"
    return f"{event.valid_from} to {event.valid_until}"


def _describe_past_dates(fact: Fact, viewpoint: Viewpoint) -> list[str]:
    if fact.is_dated_event and fact.ended_at:
        if fact.is_plan:
            return [f"was planned for {_describe_range(fact)}", f"plan ended {fact.ended_at.date()}"]
        return [_describe_range(fact), f"ended {fact.ended_at.date()}"]

    start = f"said {fact.created_at.date()}"
    if fact.is_plan:
        start = f"was planned from {fact.valid_from}"
    elif fact.valid_from:
        start = f"began {fact.valid_from}"
    end = fact.valid_until
    if fact.ended_at and (end is None or first_day(end) > max(viewpoint.day, fact.ended_at.date())):
        end = fact.ended_at.date().isoformat()
    return [start, f"ended {end}"]


def _describe_dispute(fact: Fact) -> list[str]:
    if fact.disputed_at is None:
        return []
    if not fact.shown_disputed_quote:
        return [f"possibly outdated since {fact.disputed_at.date()}"]
    return [f'possibly outdated by these words of {fact.disputed_at.date()}: "{fact.shown_disputed_quote}"']
