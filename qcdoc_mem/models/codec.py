"""Converting records to and from JSON, with one cached pydantic adapter for each type."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

_Record = TypeVar("_Record")
_cached_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def codec_for(record_type: type[_Record]) -> TypeAdapter[_Record]:
    """Return the adapter for a type. It is built on first use, because building them all would slow every start."""
    return _cached_adapter(record_type)
