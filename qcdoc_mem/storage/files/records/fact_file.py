"""One fact as one Markdown file: YAML front matter, then the text."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import Any

from qcdoc_mem.models.records import CATEGORIES, Fact, Scope, reword_fact, text_hash
from qcdoc_mem.storage.files.records import front_matter
from qcdoc_mem.storage.files.records.front_matter import BrokenFileError, Header
from qcdoc_mem.text.times import format_time
from qcdoc_mem.text.words import clean_text

_HEADING = re.compile(r"#[ \xa0](.*)\n+(?=.)")
_OUR_MARK = "qcdocFormat"
_KEYS = front_matter.keys(
    "id", "category", "categoryExtension", "confidence", "createdAt", "updatedAt", "source", "quote", "sourceError",
    "expected_valid_days", "confirmationCount", "lastConfirmedAt", "lastReviewedAt", "replaces", "consolidatedFrom",
    "statedAt", "textHash", "revision", "status", "user_id", "agent_name", "schemaVersion", _OUR_MARK,
)  # fmt: skip
_DEERFLOW_CATEGORIES = set(CATEGORIES) - {"knowledge"}


def render(fact: Fact, scope: Scope) -> bytes:
    """Return the fact's file."""
    extended = fact.category not in _DEERFLOW_CATEGORIES
    optional = {
        "quote": fact.quote,
        "sourceError": fact.avoid,
        "expected_valid_days": fact.valid_days,
        "confirmationCount": fact.confirmations,
        "lastConfirmedAt": fact.confirmed_at and format_time(fact.confirmed_at),
        "lastReviewedAt": fact.reviewed_at and format_time(fact.reviewed_at),
        "statedAt": fact.stated_at and format_time(fact.stated_at),
        "replaces": list(fact.replaces),
        "consolidatedFrom": list(fact.merged_from),
    }
    header = {
        "id": fact.id,
        **({"category": "other", "categoryExtension": fact.category} if extended else {"category": fact.category}),
        "confidence": fact.confidence,
        "createdAt": format_time(fact.created_at),
        "updatedAt": format_time(fact.updated_at),
        "source": {"type": fact.source, "threadId": fact.thread_id}
        | ({"messageId": fact.message_id} if fact.message_id else {}),
    }
    rest = {
        **{key: value for key, value in optional.items() if value},
        "textHash": text_hash(fact.content),
        "revision": fact.revision,
        "status": "active",
        "user_id": scope.user_id,
        "agent_name": scope.agent_name,
        "schemaVersion": 2,
        _OUR_MARK: 1,
    }
    first, second = front_matter.dump(header), front_matter.dump(rest)
    in_source = "".join(takewhile(lambda line: line[0] in " \n", (f"{line}\n" for line in fact.extra.split("\n")[:-1])))
    return f"---\n{first}{in_source}{second}{fact.extra[len(in_source) :]}---\n\n{fact.content}\n".encode()


def parse(data: bytes, fact_id: str, modified_at: datetime) -> Fact:
    """Read a fact's file, in which everything but the text is optional. Raises BrokenFileError."""
    values, extra, body = front_matter.split(data, _KEYS)
    header = Header(values)
    if header.text("status").lower() not in ("", "active"):
        raise BrokenFileError("its status is not `active`")
    if not (content := _content(body, values)):
        raise BrokenFileError("it has no text")
    source = values.get("source")
    origin = Header(source if isinstance(source, Mapping) else {"type": source})
    category = header.text("category").lower() or "context"
    confidence = header.read("confidence", _confidence, "a number from 0 to 1")
    created_at = header.time("createdAt") or header.time("updatedAt") or modified_at
    fact = Fact(
        id=fact_id,
        content=content,
        category=(category == "other" and header.text("categoryExtension").lower()) or category,
        confidence=1.0 if confidence is None else confidence,
        created_at=created_at,
        updated_at=header.time("updatedAt") or created_at,
        source=origin.text("type") or "handwritten",
        quote=header.text("quote"),
        thread_id=origin.text("threadId") or None,
        message_id=origin.text("messageId") or None,
        avoid=header.text("sourceError"),
        valid_days=header.whole("expected_valid_days") or None,
        confirmations=header.whole("confirmationCount"),
        confirmed_at=header.time("lastConfirmedAt"),
        reviewed_at=header.time("lastReviewedAt"),
        replaces=header.ids("replaces"),
        merged_from=header.ids("consolidatedFrom"),
        stated_at=header.time("statedAt"),
        revision=header.whole("revision") or 1,
        extra=extra,
    )
    if header.text("textHash") in ("", text_hash(content)):
        return fact
    return replace(reword_fact(fact, content), updated_at=modified_at)  # A person has changed the text.


def has_safe_extra(fact: Fact) -> bool:
    """Tell whether a fact's `extra`, which may come from an import, leaves the rest of its file as it was."""
    try:
        read = [parse(render(each, Scope("")), fact.id, fact.updated_at) for each in (fact, replace(fact, extra=""))]
    except BrokenFileError:
        return False
    return replace(read[0], extra="") == read[1]


def owner_of(path: Path) -> str | None:
    """Return the user id that a fact's file records, if it can be read and records one."""
    try:
        owner = front_matter.split(path.read_bytes(), _KEYS)[0].get("user_id")
    except (OSError, BrokenFileError):
        return None
    return owner if isinstance(owner, str) else None


def _confidence(text: str) -> float:
    number = text.strip().replace(",", ".")
    value = float(number[:-1]) / 100 if number.endswith("%") else float(number)
    if not 0 <= value <= 1:
        raise ValueError(text)
    return value


def _content(body: str, values: Mapping[str, Any]) -> str:
    """DeerFlow puts a title above the text. In any other file a heading is text, unless what follows repeats it."""
    body = clean_text(body)
    if _OUR_MARK not in values and (heading := _HEADING.match(body)):
        rest = body[heading.end() :].strip()
        if "schemaVersion" in values or rest.partition("\n")[0] == heading[1]:
            return rest
    return body
