"""Raising the operating system's errors as our own."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from qcdoc_mem.errors import BackendError

_P = ParamSpec("_P")
_R = TypeVar("_R")


def translate_os_errors(method: Callable[_P, _R]) -> Callable[_P, _R]:
    """Make a method raise BackendError in place of OSError."""

    @wraps(method)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        try:
            return method(*args, **kwargs)
        except OSError as error:
            raise to_backend_error(error) from error

    return call


def to_backend_error(error: OSError) -> BackendError:
    """Return the error that names the cause and the file."""
    where = f" ({error.filename})" if error.filename else ""
    return BackendError(f"cannot use the data directory: {error.strerror or error}{where}")
