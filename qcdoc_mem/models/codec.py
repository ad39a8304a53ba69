"""Records to and from JSON."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

_T = TypeVar("_T")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def codec_for(kind: type[_T]) -> TypeAdapter[_T]:
    """Return a type's adapter. It is built on first use, since building them all would slow every start."""
    return _adapter(kind)
