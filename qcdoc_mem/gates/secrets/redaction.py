"""Redacting stored text on its way out.

A file that a person wrote has passed no guard, and an older guard knew fewer kinds of secret. What is stored is left
as it is. Only what a call returns is scanned, so the cost does not grow with the store.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, cast

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.gates.secrets.scanner import REDACTED
from qcdoc_mem.models.records import Fact, SearchRecord

Redactor = Callable[[str], str]
_Result = TypeVar("_Result")
_Record = TypeVar("_Record", bound=SearchRecord)

# A caller passes ids back, so they stay as they are. Times and our own labels cannot hold a secret.
_PLAIN_KEYS = frozenset({"id", "at", "kind", "action", "role", "project", "agent_name", "merged_from", "undoes"})
_PLAIN_ENDINGS = ("_id", "_at")


def redact_result(result: _Result, redact: Redactor) -> _Result:
    """Return a copy of a result in which every text is redacted, however deep it lies."""
    return cast(_Result, _redact_value(result, redact))


def _redact_value(value: Any, redact: Redactor) -> Any:
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, list):
        return [_redact_value(item, redact) for item in value]
    if not isinstance(value, dict):
        return value
    copy = dict(value)
    for key, item in value.items():
        if item and key not in _PLAIN_KEYS and not key.endswith(_PLAIN_ENDINGS):
            copy[key] = _redact_value(item, redact)
    return copy


def redact_record(record: _Record, redact: Redactor) -> _Record:
    """Return a fact, a kept message or a note's section with the texts that a context shows redacted."""
    if isinstance(record, Fact):
        return cast(_Record, replace(record, content=redact(record.content), avoid=redact(record.avoid)))
    return cast(_Record, replace(record, content=redact(record.content)))


def resolve_redacted_edit(stored: str, given: str | None, redact: Redactor) -> str | None:
    """Return the text that an edit asks for, given that the caller was shown `stored` redacted.

    Handing back what was shown changes nothing. Raises InvalidRequestError for other text that still has the mark,
    since the caller means to keep the hidden part and saving would destroy it.
    """
    if given is None or REDACTED not in given:
        return given
    shown = redact(stored)
    if shown == stored:
        return given
    if given.split() == shown.split():
        return stored
    raise InvalidRequestError(
        f"not saved: this fact contains a secret that is shown as {REDACTED}, and saving would overwrite it. "
        f"To drop the secret, leave {REDACTED} out of the new text; to keep it, edit the fact's file"
    )
