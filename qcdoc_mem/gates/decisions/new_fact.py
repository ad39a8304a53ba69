"""Building the fact that an addition proposes, with its dates and its subject."""

from dataclasses import replace
from datetime import datetime

from qcdoc_mem.gates import staleness
from qcdoc_mem.gates.context import MAX_QUOTE_CHARS, LockedContext
from qcdoc_mem.gates.evidence import Quote
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.models.fact_texts import map_fact_texts
from qcdoc_mem.models.lifecycle import end_fact
from qcdoc_mem.models.proposal import Addition
from qcdoc_mem.models.records import MAX_SUBJECT_CHARS, Fact
from qcdoc_mem.models.subjects import means_the_user, opens_with_name
from qcdoc_mem.text.extra_keys import remove_entries
from qcdoc_mem.text.partial_dates import last_day
from qcdoc_mem.text.words import one_line, shorten

_MAX_AVOID_CHARS = 300
_FIELDS_CHECKED_FOR_SECRETS = ("content", "quote", "avoid")
"""A gate checks the content, the quote is from a redacted message, and `_mistake_to_avoid` checks `avoid`."""


def build_fact(addition: Addition, quote: Quote, context: LockedContext) -> Fact:
    """Return the new fact, dated by the message that it quotes. It has no id yet, and replaces nothing yet."""
    said_at = quote.turn.at
    fact = Fact(
        id="",
        content=addition.content,
        category=choose_category(addition, context.policy),
        confidence=addition.confidence,
        created_at=said_at,
        updated_at=said_at,
        source="conversation",
        quote=shorten(quote.text, MAX_QUOTE_CHARS),
        thread_id=context.extraction.thread_id,
        message_id=quote.turn.id,
        avoid=_mistake_to_avoid(addition, context),
        valid_days=staleness.capped_days(addition.valid_days, staleness.MAX_NEW_DAYS),
        subject=_choose_subject(addition, quote, context),
        speaker=quote.turn.name or None,
    )
    fact = _with_dates(fact, addition, quote, context)
    if addition.end_quote and (ending := context.transcript.find_quote(addition.end_quote)):
        fact = end_fact(fact, max(ending.turn.at, said_at))
    return _redact_unchecked_texts(fact, context.policy)


def choose_category(addition: Addition, policy: Policy) -> str:
    """Return an addition's category, or `other` if the agent has no such category."""
    return addition.category if addition.category in policy.categories else "other"


def _with_dates(fact: Fact, addition: Addition, quote: Quote, context: LockedContext) -> Fact:
    """Give a fact the proposed dates that follow from the user's words.

    An end that does not follow is the extractor's guess. A lasting fact then falls due on that day instead of lapsing.
    """
    evidence = context.transcript.evidence
    if addition.valid_from and evidence.supports_date(addition.valid_from, quote):
        fact = replace(fact, valid_from=addition.valid_from)
    if not addition.valid_until:
        return fact
    is_passing = addition.durability != "durable" or last_day(addition.valid_until) < fact.created_at.date()
    if is_passing or fact.is_dated_event or evidence.supports_date(addition.valid_until, quote):
        return replace(fact, valid_until=addition.valid_until)
    return replace(fact, valid_days=_days_until(addition.valid_until, fact.created_at))


def _days_until(end: str, said_at: datetime) -> int | None:
    days = (last_day(end) - said_at.date()).days
    return staleness.capped_days(max(days, 1), staleness.MAX_NEW_DAYS)


def _choose_subject(addition: Addition, quote: Quote, context: LockedContext) -> str | None:
    """Return who a fact is about, or None for the user. Where several named people talk, none of them is the user."""
    speaker = quote.turn.name
    subject = shorten(one_line(addition.subject), MAX_SUBJECT_CHARS)
    if subject and not means_the_user(subject):
        return subject
    if not speaker or not context.has_several_speakers:
        return None
    if not subject:
        for turn in context.extraction.turns:
            if turn.role == "user" and turn.name and opens_with_name(addition.content, turn.name):
                return turn.name
    return speaker


def _redact_unchecked_texts(fact: Fact, policy: Policy) -> Fact:
    """Redact each text field that has no secret check of its own. A YAML field loses the whole entry instead."""

    def remove_secret_entries(yaml_text: str) -> str:
        return remove_entries(yaml_text, lambda entry: policy.find_secret(entry) is not None)

    return map_fact_texts(fact, policy.redact, change_yaml=remove_secret_entries, skip=_FIELDS_CHECKED_FOR_SECRETS)


def _mistake_to_avoid(addition: Addition, context: LockedContext) -> str:
    """Return a correction's `avoid` text if it is sound. If it is not, the correction is stored without it."""
    avoid = addition.avoid
    if addition.category != "correction" or not avoid or len(avoid) > _MAX_AVOID_CHARS:
        return ""
    if context.policy.find_secret(avoid) or context.transcript.evidence.check_avoid(avoid):
        return ""
    return avoid
