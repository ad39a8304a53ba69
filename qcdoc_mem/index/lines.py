"""Rendering one record as one line of a context. A line has a date only where that changes what it means."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from qcdoc_mem.index.events import find_event_days
from qcdoc_mem.index.viewpoint import Viewpoint
from qcdoc_mem.models.records import Fact, KeptTurn, SearchRecord, is_event
from qcdoc_mem.models.subjects import names_subject
from qcdoc_mem.text.partial_dates import first_day, last_day
from qcdoc_mem.text.periods import PeriodParser
from qcdoc_mem.text.tags import escape_for_context
from qcdoc_mem.text.words import one_line

_DATED_CATEGORIES = ("goal", "decision")
_RELATIVE_TIME = re.compile(
    r"(?i)\b(?:today|tonight|tomorrow|yesterday|recently|currently|ago|soon|years? old|until|"
    r"for (?:\w+ ){1,3}(?:days?|weeks?|months?)|"
    r"(?:this|last|next) (?:\w+day|week|weekend|month|year|spring|summer|autumn|fall|winter))\b"
    r"|今[天年]|明[天年]|去年|最近|目前|正在|[上下]个?[周月]|岁"
)
"""Words whose meaning depends on when they were said, as in "Moves house next month" or "Is 34 years old"."""
_SMALL_NUMBER = re.compile(r"(?<!\S)\d{1,2}(?=[.,;]?(?:\s|$))")
_ONE_YEAR_IN_DAYS = (365, 366)
_LEADING_MY = re.compile(r"(?i)^my ")
"""In a system prompt, "my sister" would be the assistant's."""


def to_safe_line(text: str) -> str:
    """Put text on one line, and escape any tag in it that could open or close a `<memory>` block."""
    return escape_for_context(one_line(text))


def text_with_subject(fact: Fact) -> str:
    """Return a fact's text, after its subject if the text does not name it."""
    if fact.subject and not names_subject(fact.content, fact.subject):
        return f"{_LEADING_MY.sub('', fact.subject)}: {fact.content}"
    return fact.content


def describe_outdated_fact(fact: Fact, remainders: Sequence[Fact], viewpoint: Viewpoint) -> str:
    """Say, for the line of a kept turn that states a fact, that the fact has ended or is disputed."""
    if not viewpoint.has_ended(fact):
        return _describe_dispute(fact)
    if remainders:
        return f"only part of this has ended; {describe_remainders(remainders, viewpoint)}"
    return f"no longer true: {text_with_subject(fact)}"


def describe_remainders(remainders: Sequence[Fact], viewpoint: Viewpoint) -> str:
    """Say which parts of an ended fact still hold."""
    texts = []
    for part in remainders:
        text = text_with_subject(part)
        if viewpoint.is_disputed(part):
            text += f" ({_describe_dispute(part)})"
        texts.append(text)
    return f"still true: {'; '.join(texts)}"


@dataclass(frozen=True, slots=True)
class LineRenderer:
    """Renders the records of one agent."""

    team_defines_event: bool = False
    load_periods: Callable[[], PeriodParser] = lambda: PeriodParser({})
    is_short_lived: Callable[[str], bool] = lambda _: False

    def is_event(self, fact: Fact) -> bool:
        """Tell whether a fact is an event."""
        return is_event(fact.category, fact.valid_from, team_defines_event=self.team_defines_event)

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
            notes = [f"{fact.created_at.date()}"]
        elif viewpoint.has_ended(fact):
            notes = self._describe_past_dates(fact, viewpoint)
        elif self.is_event(fact):
            notes = self._describe_event_dates(fact, viewpoint)
        else:
            notes = self._describe_current_dates(fact, viewpoint)
        if any(notes):
            text += f" ({', '.join(filter(None, notes))})"
        if viewpoint.is_disputed(fact):
            text += f" ({_describe_dispute(fact)})"
        return text

    def _describe_event_dates(self, event: Fact, viewpoint: Viewpoint) -> list[str]:
        if event.valid_from is None:
            return [self._mention_date(event, "said", event.created_at.date().isoformat())]
        when = self._mention_range(event)
        if not _is_plan(event, viewpoint):
            return [when]
        notes = [f"planned for {when}" if when else "planned"]
        if find_event_days(event).last < viewpoint.day:
            notes.append("not confirmed since")
        return notes

    def _describe_current_dates(self, fact: Fact, viewpoint: Viewpoint) -> list[str]:
        start = self._describe_start(fact, viewpoint)
        # Seen from before its ending was said, a fact has no end, unless it is so near that its successor is shown.
        is_end_known = fact.ended_at is None or viewpoint.had_been_said(fact.ended_at)
        if fact.valid_until and (is_end_known or viewpoint.has_reached_end_of(fact)):
            return [start, self._mention_date(fact, "until", fact.valid_until)]
        said_on = self._describe_when_said(fact, viewpoint)
        if start:
            return [start, self._mention_date(fact, "said", said_on)]
        return [self._mention_date(fact, "", said_on)]

    def _describe_start(self, fact: Fact, viewpoint: Viewpoint) -> str:
        if fact.valid_from is None or not _is_plan(fact, viewpoint):
            return self._mention_date(fact, "since", fact.valid_from)
        if last_day(fact.valid_from) <= viewpoint.day:
            return f"expected to have begun {self._mention_date(fact, '', fact.valid_from)}".rstrip()
        return f"planned {self._mention_date(fact, 'from', fact.valid_from)}".rstrip()

    def _describe_past_dates(self, fact: Fact, viewpoint: Viewpoint) -> list[str]:
        if fact.is_dated_event and fact.ended_at:
            when = self._mention_range(fact)
            if fact.is_plan:
                return [f"was planned for {when}" if when else "", f"plan ended {fact.ended_at.date()}"]
            return [when, f"ended {fact.ended_at.date()}"]

        if fact.is_plan:
            start = self._mention_date(fact, "was planned from", fact.valid_from)
        elif fact.valid_from or fact.has_lapsed(fact.created_at.date()):
            start = self._mention_date(fact, "began", fact.valid_from)
        else:
            start = self._mention_date(fact, "said", fact.created_at.date().isoformat())
        end = fact.valid_until
        if fact.ended_at and (end is None or first_day(end) > max(viewpoint.day, fact.ended_at.date())):
            end = fact.ended_at.date().isoformat()
        return [start, f"ended {end}"]

    def _describe_when_said(self, fact: Fact, viewpoint: Viewpoint) -> str:
        """Return when a current fact was said, if it may have passed since then. Return "" for most facts.

        A passing state has its day. A year is the usual `valid_days` of a lasting fact such as a job, so that marks a
        passing state only beside a small number, such as an age. A lasting fact that outlives its days has its year.
        """
        if fact.category in _DATED_CATEGORIES or _RELATIVE_TIME.search(fact.content):
            return fact.created_at.date().isoformat()
        said_on = fact.last_said_at.date()
        if not viewpoint.had_been_said(fact.last_said_at):
            said_on = fact.created_at.date()
        if fact.valid_days is None:
            return said_on.isoformat() if self.is_short_lived(fact.content) else ""
        if fact.valid_days < min(_ONE_YEAR_IN_DAYS):
            return said_on.isoformat()
        if fact.valid_days in _ONE_YEAR_IN_DAYS and _SMALL_NUMBER.search(fact.content):
            return said_on.isoformat()
        if (viewpoint.day - said_on).days > fact.valid_days:
            return str(said_on.year)
        return ""

    def _mention_date(self, fact: Fact, label: str, partial_date: str | None) -> str:
        """Return a date after its label, or "" if there is no date or the fact's text has it."""
        if not partial_date or self._states_date(fact.content, partial_date):
            return ""
        return f"{label} {partial_date}".lstrip()

    def _mention_range(self, event: Fact) -> str:
        """Return when an event takes place, or "" if its text has all of that."""
        dates = dict.fromkeys(filter(None, (event.valid_from, event.valid_until)))
        if all(self._states_date(event.content, partial_date) for partial_date in dates):
            return ""
        return " to ".join(dates)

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


def _describe_dispute(fact: Fact) -> str:
    day = fact.disputed_at and fact.disputed_at.date()
    if not fact.shown_disputed_quote:
        return f"possibly outdated since {day}"
    return f'possibly outdated by these words of {day}: "{fact.shown_disputed_quote}"'
