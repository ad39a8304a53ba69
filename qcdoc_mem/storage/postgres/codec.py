"""Records as the JSON in a row."""

from typing import Any, TypeVar

from pydantic import ValidationError

from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.codec import codec_for

_T = TypeVar("_T")


def dump(value: object, kind: Any = None) -> str:
    """Return a record's JSON. Every field is written, so that a default may change."""
    return codec_for(kind or type(value)).dump_json(value).decode()


def load(kind: type[_T], data: str) -> _T:
    """Return a record. Raises BackendError, without any of its text."""
    try:
        value: _T = codec_for(kind).validate_json(data)
    except ValidationError:
        raise BackendError("a row in the database is damaged; `qcdoc-mem doctor` names it") from None
    return value
