"""Converting records to and from the JSON in a row's `data` column."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import ValidationError

from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.codec import codec_for

_T = TypeVar("_T")


def dump(value: object, value_type: Any = None) -> str:
    """Return a record as JSON. Give `value_type` where `type(value)` does not say enough, as for a list.

    Fields that have their default value are written too, so that a later version may change a default.
    """
    return codec_for(value_type or type(value)).dump_json(value).decode()


def load(value_type: type[_T], data: str) -> _T:
    """Parse a record from JSON.

    Raises:
        BackendError: The JSON is not such a record. The message contains none of its text.
    """
    try:
        value: _T = codec_for(value_type).validate_json(data)
    except ValidationError:
        raise BackendError("a row in the database is damaged; `qcdoc-mem doctor` names it") from None
    return value


def load_readable(value_type: type[_T], rows: Iterable[str]) -> list[_T]:
    """Parse a record from each row's JSON, and leave out the rows that are damaged."""
    values = []
    for data in rows:
        with suppress(BackendError):
            values.append(load(value_type, data))
    return values
