"""Puts the dates and the dispute of a fact's result into words, for the commands and the retriever.

Another manager's results lack these keys, and so do turns and notes. There is then nothing to say.
"""

from datetime import datetime, timedelta

from qcdoc_mem.clock import local_today
from qcdoc_mem.results.facts import FactResult, SearchHit
from qcdoc_mem.text.partial_dates import first_day
from qcdoc_mem.text.words import one_line


def describe_dates(fact: FactResult | SearchHit) -> str:
    """Say whether a fact is past or only planned, and what its dates are. Return "" for a current one with none."""
    parts = []
    if fact.get("current") is False:
        parts.append("no longer true")
    if _is_plan(fact):
        parts.append("planned")
    if period := _describe_period(fact):
        parts.append(period)
    return ", ".join(parts)


def describe_dispute(fact: FactResult | SearchHit) -> str:
    """Say which later words may have ended a fact, and when they were said. Return "" if there are none."""
    dispute = fact.get("disputed_by")
    if not dispute:
        return ""
    day = datetime.fromisoformat(dispute["at"]).astimezone().date()
    if not dispute["quote"]:
        return f"possibly outdated since {day}"
    quote = one_line(dispute["quote"])
    return f'possibly outdated: on {day} the user said "{quote}"'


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
