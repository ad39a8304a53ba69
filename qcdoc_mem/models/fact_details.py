"""The subject and the dates that a caller gives when it saves or edits a fact."""

from dataclasses import dataclass, replace
from datetime import date

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.records import Fact
from qcdoc_mem.text.partial_dates import ends_before_start, first_day


@dataclass(frozen=True, slots=True)
class FactDetails:
    """New values for the fields of `Fact` that have these names. None leaves a field as it is, and "" clears it."""

    subject: str | None = None
    valid_from: str | None = None
    valid_until: str | None = None


NO_DETAILS = FactDetails()


def apply_details(fact: Fact, details: FactDetails, today: date) -> Fact:
    """Return a fact with a caller's subject and dates.

    A fact that was ended is current again if its end is cleared, or is moved to a period that is still to come. Any
    other end only corrects when it ended.

    Raises:
        InvalidRequestError: The fact would end before it begins.
    """
    changed = replace(
        fact,
        subject=_new_value(fact.subject, details.subject),
        valid_from=_new_value(fact.valid_from, details.valid_from),
        valid_until=_new_value(fact.valid_until, details.valid_until),
    )
    start = changed.valid_from
    end = changed.valid_until
    if ends_before_start(start, end):
        if details.valid_until:
            raise InvalidRequestError(f"valid_until ({end}) must not be before valid_from ({start})")
        if details.valid_from:
            raise InvalidRequestError(f"valid_from ({start}) must not be after valid_until ({end})")

    has_later_end = end is not None and end != fact.valid_until and first_day(end) > today
    if details.valid_until == "" or has_later_end:
        return replace(changed, ended_at=None)
    return changed


def details_changed(stored: Fact, edited: Fact) -> FactDetails:
    """Return the details with which `apply_details` gives a stored fact the subject and dates of an edited copy."""
    valid_until = _difference(stored.valid_until, edited.valid_until)
    if stored.ended_at and edited.ended_at is None and edited.valid_until is None:
        valid_until = ""  # A plan that was called off may have no end to clear.
    return FactDetails(
        subject=_difference(stored.subject, edited.subject),
        valid_from=_difference(stored.valid_from, edited.valid_from),
        valid_until=valid_until,
    )


def _new_value(stored: str | None, given: str | None) -> str | None:
    if given is None:
        return stored
    return given or None


def _difference(stored: str | None, edited: str | None) -> str | None:
    if edited == stored:
        return None
    return edited or ""
