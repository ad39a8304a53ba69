"""Turning the operating system's errors into the `BackendError` that callers of a store expect."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from qcdoc_mem.errors import BackendError

_P = ParamSpec("_P")
_R = TypeVar("_R")


def translate_os_errors(method: Callable[_P, _R]) -> Callable[_P, _R]:
    """Decorate a method so that it raises BackendError instead of OSError. This has no effect on a generator."""

    @wraps(method)
    def wrapper(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        try:
            return method(*args, **kwargs)
        except OSError as error:
            raise to_backend_error(error) from error

    return wrapper


def to_backend_error(error: OSError) -> BackendError:
    """Return a BackendError that names the cause and the file."""
    return BackendError(f"cannot use the data directory: {describe_os_error(error)}")


def describe_os_error(error: OSError) -> str:
    """Return the cause of an error, followed by the file's name in brackets if that is known."""
    cause = str(error.strerror or error)
    if error.filename:
        return f"{cause} ({error.filename})"
    return cause
