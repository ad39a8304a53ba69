"""The errors that callers can catch."""

from typing import Literal

ErrorKind = Literal["invalid_request", "unsupported", "backend_error"]


class QcdocMemError(Exception):
    """Base of every error that qcdoc-mem raises. `kind` says what the caller can do about it."""

    kind: ErrorKind = "backend_error"


class InvalidRequestError(QcdocMemError):
    """The input or a setting is wrong; the same call will fail again."""

    kind: ErrorKind = "invalid_request"


class UnsupportedError(QcdocMemError):
    """The configured backend does not offer this operation."""

    kind: ErrorKind = "unsupported"


class BackendError(QcdocMemError):
    """The disk or the model failed; the same call may work later."""
