"""Puts the dates and the dispute of a fact's result into words, for the commands and the retriever.

Another manager's results lack these keys, and so do notes and most turns. There is then nothing to say.
"""

from collections.abc import Iterable
from datetime import date, datetime, timedelta

from qcdoc_mem.clock import local_today
from qcdoc_mem.results.facts import FactResult, SearchHit
from qcdoc_mem.text.partial_dates import first_day, last_day
from qcdoc_mem.text.words import one_line


def describe_dates(
    fact: FactResult | SearchHit, others: Iterable[FactResult | SearchHit] = (), held_on: date | None = None
) -> str:
    """Say whether a fact is past or only planned, and what its dates are. Return "" for a current one with none.

    Args:
        fact: A fact, or a turn.
        others: The results that it came with, which have any part of it that still holds.
        held_on: A day on which it is known to have been true, for a search as of that day.
    """
    parts = []
    remainders = []
    if fact.get("current") is False:
        if fact.get("kind") == "turn":
            return "some or all of this is no longer true"
        remainders = [other["content"] for other in others if _is_remainder_of(other, fact)]
        if held_on:
            parts.append(f"true as of {held_on}")
        else:
            parts.append("only part of this has ended" if remainders else "no longer true")
    if _is_plan(fact):
        parts.append("expected to have begun" if _should_have_begun(fact, held_on or local_today()) else "planned")
    if period := _describe_period(fact):
        parts.append(period)
    if remainders and not held_on:
        parts.append(f"still true: {'; '.join(remainders)}")
    return ", ".join(parts)


def find_day_held(hit: SearchHit, as_of: date | datetime | None, *, include_past: bool) -> date | None:
    """Return the day of a search's `as_of`, unless the fact that it found may have ended by then."""
    day = as_of.date() if isinstance(as_of, datetime) else as_of
    if day is None or not include_past:
        return day
    end = hit.get("valid_until")
    if end and hit.get("category") != "event" and first_day(end) > day:
        return day
    return None


def describe_dispute(fact: FactResult | SearchHit, as_of: date | datetime | None = None) -> str:
    """Say which later words may have ended a fact, and when. Return "" if none had been said by `as_of`."""
    dispute = fact.get("disputed_by")
    if not dispute:
        return ""
    said_at = datetime.fromisoformat(dispute["at"]).astimezone()
    day = said_at.date()
    if as_of and as_of < (said_at if isinstance(as_of, datetime) else day):
        return ""
    if not dispute["quote"]:
        return f"possibly outdated since {day}"
    quote = one_line(dispute["quote"])
    return f'possibly outdated: on {day} the user said "{quote}"'


def _is_remainder_of(part: FactResult | SearchHit, whole: FactResult | SearchHit) -> bool:
    if not part.get("current") or whole["id"] not in part.get("replaces", ()):
        return False
    return part["created_at"] == whole["created_at"] and part.get("quote") in (None, whole.get("quote"))


def _should_have_begun(plan: FactResult | SearchHit, day: date) -> bool:
    """Tell whether a plan is for something lasting, such as a job, whose start has come."""
    start = plan.get("valid_from")
    if not start or plan.get("category") == "event" or plan.get("current") is False:
        return False
    return last_day(start) <= day


def _describe_period(fact: FactResult | SearchHit) -> str:
    start = fact.get("valid_from")
    end = fact.get("valid_until")
    if not start:
        return f"until {end}" if end else ""
    if end and end != start:
        return f"{start} to {end}"
    if end or fact.get("category") == "event":
        return start
    return f"from {start}"


def _is_plan(fact: FactResult | SearchHit) -> bool:
    """Tell whether a fact was last said before it was to begin."""
    start = fact.get("valid_from")
    if not start:
        return False
    last_said_at = max(fact.get("updated_at") or fact["created_at"], fact.get("confirmed_at") or "")
    # A result's times are in UTC, and the speaker's own day may have been the next one.
    latest_day_said = datetime.fromisoformat(last_said_at).date() + timedelta(days=1)
    return first_day(start) > min(latest_day_said, local_today())
