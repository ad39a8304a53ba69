"""Redacts stored text when a call returns it.

Stored text can contain secrets: a file that a person wrote was never scanned, and older releases knew fewer kinds of
secret. What is stored is left as it is. Only what a call returns is scanned, so the cost does not grow with the store.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, cast

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.gates.secrets.scanner import REDACTED
from qcdoc_mem.models.fact_texts import FACT_TEXT_FIELDS, map_fact_texts
from qcdoc_mem.models.records import Fact, SearchRecord

Redactor = Callable[[str], str]
"""A function that returns a text with its secrets redacted."""

_Result = TypeVar("_Result")
_Record = TypeVar("_Record", bound=SearchRecord)

# A caller passes ids back to us, so they must stay as they are. Times and our own labels cannot contain a secret.
_EXEMPT_KEYS = frozenset({"id", "at", "kind", "action", "role", "project", "agent_name", "merged_from", "undoes"})
_EXEMPT_KEY_ENDINGS = ("_id", "_at")


def redact_result(result: _Result, redact: Redactor) -> _Result:
    """Return a copy of a result in which every text is redacted, however deeply it is nested."""
    return cast(_Result, _redact_value(result, redact))


def _redact_value(value: Any, redact: Redactor) -> Any:
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, list):
        return [_redact_value(item, redact) for item in value]
    if not isinstance(value, dict):
        return value
    redacted = dict(value)
    for key, item in value.items():
        if item and not _is_exempt(key):
            redacted[key] = _redact_value(item, redact)
    return redacted


def _is_exempt(key: str) -> bool:
    """Tell whether a result's key is left as it is. A fact's text field never is, whatever its name."""
    if key in FACT_TEXT_FIELDS:
        return False
    return key in _EXEMPT_KEYS or key.endswith(_EXEMPT_KEY_ENDINGS)


def redact_record(record: _Record, redact: Redactor) -> _Record:
    """Return a copy of a fact, a kept turn or a note's section with its texts redacted, to be shown in a context.

    A context never shows a fact's quote or front matter, so no time is spent on scanning those.
    """
    if isinstance(record, Fact):
        return cast(_Record, map_fact_texts(record, redact, skip=("quote",)))
    return cast(_Record, replace(record, content=redact(record.content)))


def resolve_redacted_edit(stored_text: str, new_text: str | None, redact: Redactor) -> str | None:
    """Return the text to save for an edit, given that the caller only saw `stored_text` with its secrets redacted.

    A caller who sends back exactly what they saw changes nothing, so the stored text is returned.

    Raises:
        InvalidRequestError: The new text is different but still contains the redaction mark. The caller means to keep
            the hidden part, and saving would destroy it.
    """
    if new_text is None or REDACTED not in new_text:
        return new_text
    shown_text = redact(stored_text)
    if shown_text == stored_text:
        return new_text
    if new_text.split() == shown_text.split():
        return stored_text
    raise InvalidRequestError(
        f"not saved: this fact contains a secret that is shown as {REDACTED}, and saving would overwrite it. "
        f"To drop the secret, leave {REDACTED} out of the new text; to keep it, edit the fact's file"
    )
