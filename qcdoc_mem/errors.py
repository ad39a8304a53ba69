"""The errors that callers can catch."""

from typing import Literal

ErrorKind = Literal["invalid_request", "unsupported", "backend_error"]

MAX_SHOWN_NAME_CHARS = 60
"""How much of an unknown name or id an error message repeats."""


class QcdocMemError(Exception):
    """The base class of every error that qcdoc-mem raises.

    Attributes:
        kind: What the caller can do about it. After `invalid_request`, fix the input or the setting. `unsupported`
            means that the backend does not offer the operation. After `backend_error`, the same call may work later.
    """

    kind: ErrorKind = "backend_error"


class InvalidRequestError(QcdocMemError):
    """The input or a setting is wrong, so the same call will fail again."""

    kind: ErrorKind = "invalid_request"


class UnsupportedError(QcdocMemError):
    """The configured backend does not offer this operation."""

    kind: ErrorKind = "unsupported"


class BackendError(QcdocMemError):
    """The store or the model failed. The same call may work later."""
