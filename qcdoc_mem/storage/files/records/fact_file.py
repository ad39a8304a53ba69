"""The format of a fact's Markdown file: YAML front matter, and then the fact's text.

The keys are DeerFlow's, with a few of our own. A person may write a file by hand with nothing but the text. Keys that
are not ours, and comments that start at the beginning of a line, are kept in the fact's `extra` and written back. Other
comments are lost.

Format 2 added keys, such as `subject`, that a file of format 1 or of DeerFlow may already use for something else. Those
are renamed, to `own_subject` and so on, and stay among the extra keys.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from qcdoc_mem.models.lifecycle import clear_dispute, end_fact
from qcdoc_mem.models.records import CATEGORIES, EVENT_CATEGORY, Fact, Scope, reword_fact, text_hash
from qcdoc_mem.storage.files.records import front_matter
from qcdoc_mem.storage.files.records.front_matter import BrokenFileError, Header
from qcdoc_mem.text.partial_dates import ends_before_start, first_day, parse_partial_date
from qcdoc_mem.text.times import format_local_time, parse_local_time
from qcdoc_mem.text.words import clean_text

_HEADING = re.compile(r"#[ \xa0](.*)\n+(?=.)")  # A line such as `# Title`, with more text after it.
_OUR_FORMAT_KEY = "qcdocFormat"  # Only the files that we wrote have this key.
_OUR_FORMAT = 2
_FORMAT_1_KEYS = front_matter.make_key_table(
    "id", "category", "categoryExtension", "confidence", "createdAt", "updatedAt", "source", "quote", "sourceError",
    "expected_valid_days", "confirmationCount", "lastConfirmedAt", "lastReviewedAt", "replaces", "consolidatedFrom",
    "statedAt", "textHash", "revision", "status", "user_id", "agent_name", "schemaVersion", _OUR_FORMAT_KEY,
)  # fmt: skip
_ADDED_KEYS = front_matter.make_key_table(
    "subject", "speaker", "validFrom", "validUntil", "endedAt", "disputedAt", "disputedBy", "disputeAwaitsReview"
)
_KEYS = _FORMAT_1_KEYS | _ADDED_KEYS
_RENAMED_KEY_PREFIX = "own_"
_TOP_LEVEL_KEY = re.compile(r"""(?m)^(?P<opening>(?:[&!]\S* +)*["']?)(?P<key>\w+)(?=["']?[ \t]*:)""")
_FULL_DATE = re.compile(r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}(?!\d)")
_DEERFLOW_CATEGORIES = set(CATEGORIES) - {"knowledge", EVENT_CATEGORY}
_PARTIAL_DATE_FORMS = "a date such as 2026, 2026-03 or 2026-03-31"


def render(fact: Fact, scope: Scope) -> bytes:
    """Return the content of a fact's file."""
    extra_in_source, other_extra = _split_extra(fact.extra)
    header = (
        front_matter.to_yaml(_leading_values(fact))
        + extra_in_source
        + front_matter.to_yaml(_trailing_values(fact, scope))
        + other_extra
    )
    return f"---\n{header}---\n\n{fact.content}\n".encode()


def parse(data: bytes, fact_id: str, modified_at: datetime, *, is_migrated: bool = True) -> Fact:
    """Parse a fact's file, in which everything but the text is optional. Raises BrokenFileError.

    `is_migrated` is false for a file in a directory of format 1.
    """
    document = front_matter.parse(data, _KEYS)
    has_added_keys = not document.values.keys().isdisjoint(_ADDED_KEYS.values())
    if has_added_keys and not is_migrated and document.values.get(_OUR_FORMAT_KEY) != str(_OUR_FORMAT):
        document = front_matter.parse(data, _FORMAT_1_KEYS)
        document = replace(document, extra=rename_clashing_keys(document.extra))
    header = Header(document.values)
    content = _strip_title(clean_text(document.body), document.values)
    if not content:
        raise BrokenFileError("it has no text")
    source = _source_header(document.values.get("source"))
    category = header.get_text("category").lower() or "context"
    confidence = header.get("confidence", _parse_confidence, "a number from 0 to 1")
    created_at = header.get_local_time("createdAt") or header.get_local_time("updatedAt") or modified_at
    if category == "other":
        category = header.get_text("categoryExtension").lower() or category
    fact = Fact(
        id=fact_id,
        content=content,
        category=category,
        confidence=1.0 if confidence is None else confidence,
        created_at=created_at,
        updated_at=header.get_local_time("updatedAt") or created_at,
        source=source.get_text("type") or "handwritten",
        quote=header.get_text("quote"),
        thread_id=source.get_text("threadId") or None,
        message_id=source.get_text("messageId") or None,
        avoid=header.get_text("sourceError"),
        valid_days=header.get_int("expected_valid_days") or None,
        confirmations=header.get_int("confirmationCount"),
        confirmed_at=header.get_local_time("lastConfirmedAt"),
        reviewed_at=header.get_local_time("lastReviewedAt"),
        replaces=header.get_list("replaces"),
        merged_from=header.get_list("consolidatedFrom"),
        stated_at=header.get_local_time("statedAt"),
        revision=header.get_int("revision") or 1,
        extra=document.extra,
        subject=header.get_text("subject") or None,
        speaker=header.get_text("speaker") or None,
        valid_from=header.get("validFrom", _parse_date, _PARTIAL_DATE_FORMS),
        valid_until=header.get("validUntil", _parse_date, _PARTIAL_DATE_FORMS),
        ended_at=header.get_local_time("endedAt"),
        disputed_at=header.get_local_time("disputedAt"),
        disputed_quote=header.get_text("disputedBy"),
        dispute_awaits_review=header.get_text("disputeAwaitsReview").lower() not in ("", "false", "no"),
    )
    if fact.disputed_quote and not fact.disputed_at:
        fact = replace(fact, disputed_at=modified_at)
    fact = _apply_status(fact, header.get_text("status").lower(), modified_at)
    if ends_before_start(fact.valid_from, fact.valid_until):
        raise BrokenFileError("its validUntil is before its validFrom")
    if header.get_text("textHash") in ("", text_hash(content)):
        return fact
    # A person has changed the text, which is newer than any words that disputed it.
    return replace(clear_dispute(reword_fact(fact, content)), updated_at=modified_at)


def rename_clashing_keys(extra: str) -> str:
    """Return the `extra` of a fact in format 1, with a prefix on each key that format 2 uses."""

    def rename(match: re.Match[str]) -> str:
        if front_matter.normalize_key(match["key"]) in _ADDED_KEYS:
            return match["opening"] + _RENAMED_KEY_PREFIX + match["key"]
        return match[0]

    return _TOP_LEVEL_KEY.sub(rename, extra)


def has_renamed_keys(extra: str) -> bool:
    """Tell whether a fact's `extra` has a key that `rename_clashing_keys` made."""
    for match in _TOP_LEVEL_KEY.finditer(extra):
        if front_matter.normalize_key(match["key"].removeprefix(_RENAMED_KEY_PREFIX)) in _ADDED_KEYS:
            return True
    return False


def has_safe_extra(fact: Fact) -> bool:
    """Tell whether a fact's `extra`, which may come from an import, can be written without changing other fields."""
    try:
        with_extra = _round_trip(fact)
        without_extra = _round_trip(replace(fact, extra=""))
    except BrokenFileError:
        return False
    return replace(with_extra, extra="") == without_extra


def read_owner(path: Path) -> str | None:
    """Return the user id that a fact's file records, or None if it records none or cannot be read."""
    try:
        owner = front_matter.parse(path.read_bytes(), _KEYS).values.get("user_id")
    except (OSError, BrokenFileError):
        return None
    return owner if isinstance(owner, str) else None


def _leading_values(fact: Fact) -> dict[str, Any]:
    """Return the front matter up to and including `source`."""
    values: dict[str, Any] = {"id": fact.id}
    if fact.category in _DEERFLOW_CATEGORIES:
        values["category"] = fact.category
    else:
        values["category"] = "other"
        values["categoryExtension"] = fact.category
    values["confidence"] = fact.confidence
    values["createdAt"] = format_local_time(fact.created_at)
    values["updatedAt"] = format_local_time(fact.updated_at)
    values["source"] = {"type": fact.source, "threadId": fact.thread_id}
    if fact.message_id:
        values["source"]["messageId"] = fact.message_id
    return values


def _trailing_values(fact: Fact, scope: Scope) -> dict[str, Any]:
    """Return the front matter that follows `source`. Optional values are left out if they are empty."""
    optional = {
        "subject": fact.subject,
        "speaker": fact.speaker,
        "validFrom": fact.valid_from,
        "validUntil": fact.valid_until,
        "endedAt": _format_optional_time(fact.ended_at),
        "disputedAt": _format_optional_time(fact.disputed_at),
        "disputedBy": fact.disputed_quote,
        "disputeAwaitsReview": fact.dispute_awaits_review,
        "quote": fact.quote,
        "sourceError": fact.avoid,
        "expected_valid_days": fact.valid_days,
        "confirmationCount": fact.confirmations,
        "lastConfirmedAt": _format_optional_time(fact.confirmed_at),
        "lastReviewedAt": _format_optional_time(fact.reviewed_at),
        "statedAt": _format_optional_time(fact.stated_at),
        "replaces": list(fact.replaces),
        "consolidatedFrom": list(fact.merged_from),
    }
    values = {key: value for key, value in optional.items() if value}
    return values | {
        "textHash": text_hash(fact.content),
        "revision": fact.revision,
        "status": _status(fact),
        "user_id": scope.user_id,
        "agent_name": scope.agent_name,
        "schemaVersion": 2,
        _OUR_FORMAT_KEY: _OUR_FORMAT,
    }


def _status(fact: Fact) -> str:
    if fact.is_answer:
        return "answer"
    return "past" if fact.ended_at else "active"


def _apply_status(fact: Fact, status: str, modified_at: datetime) -> Fact:
    """Return a fact as its `status` leaves it. A person may have changed that key and none of the dates."""
    if status not in ("", "active", "past", "answer"):
        raise BrokenFileError("its status is not `active`, `past` or `answer`")
    if status == "answer":
        return replace(fact, is_answer=True)
    if status == "past" and not fact.ended_at:
        return end_fact(fact, modified_at)
    if status == "active" and fact.ended_at:
        # The end date came with the ending, and would keep the fact past. A later one is the person's own.
        if fact.valid_until and not fact.is_dated_event and first_day(fact.valid_until) <= fact.ended_at.date():
            fact = replace(fact, valid_until=None)
        return replace(fact, ended_at=None)
    return fact


def _parse_date(text: str) -> str:
    """Parse a year, a month or a day. An editor may write a day as `2026/3/14`, or with a time. Raises ValueError."""
    try:
        return parse_partial_date(text)
    except ValueError:
        if not _FULL_DATE.match(text):
            raise
    return parse_local_time(text).date().isoformat()


def _format_optional_time(moment: datetime | None) -> str | None:
    return format_local_time(moment) if moment else None


def _split_extra(extra: str) -> tuple[str, str]:
    """Split `extra` into its leading indented or empty lines, which belong under `source`, and the rest."""
    length = 0
    complete_lines = extra.split("\n")[:-1]
    for line in complete_lines:
        if line and not line.startswith(" "):
            break
        length += len(line) + len("\n")
    return extra[:length], extra[length:]


def _source_header(source: object) -> Header:
    """Return the values under `source`. A plain `source: manual` is short for its `type`."""
    if isinstance(source, Mapping):
        return Header(source)
    return Header({"type": source})


def _parse_confidence(text: str) -> float:
    """Parse a number from 0 to 1, written as `0.8`, `0,8` or `80%`. Raises ValueError."""
    number = text.strip().replace(",", ".")
    confidence = float(number.removesuffix("%"))
    if number.endswith("%"):
        confidence /= 100
    if not 0 <= confidence <= 1:
        raise ValueError(text)
    return confidence


def _strip_title(body: str, values: Mapping[str, Any]) -> str:
    """Remove the title that DeerFlow puts above a fact's text.

    In a file from anywhere else, a heading is part of the text, unless the line after it only repeats it.
    """
    if _OUR_FORMAT_KEY in values:
        return body
    heading = _HEADING.match(body)
    if not heading:
        return body
    rest = body[heading.end() :].strip()
    first_line = rest.partition("\n")[0]
    if "schemaVersion" in values or first_line == heading[1]:
        return rest
    return body


def _round_trip(fact: Fact) -> Fact:
    return parse(render(fact, Scope("")), fact.id, fact.updated_at)
