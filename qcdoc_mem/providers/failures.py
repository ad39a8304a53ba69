"""Turning a provider's exception into a `ModelError`, which tells the queue what to do next.

Each provider's package raises its own classes. So an exception is judged by its HTTP status, the name of its class and
the words in its message. Where a function takes a `description`, that is the exception's message without any API key.
"""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from qcdoc_mem.concurrency.deadline import Deadline
from qcdoc_mem.providers.endpoint import KEY_VARIABLE
from qcdoc_mem.providers.model import ModelError, Pause

_SETUP_PAUSE_SECONDS = 3_600
_LONGEST_RETRY_AFTER_SECONDS = 3_600
_TOO_LONG_PHRASES = (
    "context length", "context size", "context window", "context_length", "context limit", "prompt is too long",
    "request too large", "too many tokens",
)  # fmt: skip
_NO_CREDIT_PHRASES = ("insufficient_quota", "exceeded your current quota", "insufficient balance", "credit balance")
_FORMAT_PHRASES = ("format", "schema", "json", "tool", "function", "grammar", "structured", "output_config")

_UNAUTHORIZED = 401
_PAYMENT_REQUIRED = 402
_FORBIDDEN = 403
_NOT_FOUND = 404
_CONTENT_TOO_LARGE = 413
_FIRST_SERVER_ERROR = 500
_FORMAT_REFUSAL_STATUSES = (400, 404, 415, 422, 501)


def misconfigured_error(problem: str) -> ModelError:
    """Return the error for a model that cannot be used as it is configured."""
    return _setup_error(f"the model is misconfigured: {problem}")


def timeout_error(detail: str) -> ModelError:
    """Return the error for a call that took too long."""
    message = f"the model call timed out; model.timeout_seconds sets how long it may take ({detail})"
    return ModelError(message, billable=True)


def is_format_refusal(error: Exception, description: str) -> bool:
    """Tell whether the endpoint refused the method of asking for structured output, so that another may work."""
    return (
        _http_status(error) in _FORMAT_REFUSAL_STATUSES
        and _mentions_any(description, _FORMAT_PHRASES)
        and not _is_prompt_too_long(error, description)
    )


def to_model_error(error: Exception, description: str) -> ModelError:
    """Return the error for a call that failed with the provider's exception `error`."""
    status = _http_status(error)
    class_name = type(error).__name__
    if _is_key_refused(error, description):
        return _setup_error(f"the provider refused the API key; check {KEY_VARIABLE} ({description})")
    if _is_out_of_credit(error, description):
        return _setup_error(f"the provider's account is out of credit ({description})")
    if status == _NOT_FOUND:
        return _setup_error(
            f"the provider has no such model or address; check the model's name and base_url ({description})"
        )
    if _is_prompt_too_long(error, description):
        return ModelError(f"the prompt is too long for the model ({description})", prompt_too_long=True)
    if "Timeout" in class_name and status is None:
        return timeout_error(class_name)

    pause = None
    seconds = _retry_after_seconds(error)
    if seconds:
        # The pause delays other users' batches too, and the provider's message may repeat this user's words.
        pause = Pause("rate", Deadline(seconds), f"the provider asked for a pause of {seconds:.0f} seconds")
    return ModelError(f"the model call failed: {description}", billable=_may_be_billed(error), pause=pause)


def _setup_error(message: str) -> ModelError:
    """Return the error for a fault that lasts until someone fixes it, and so pauses all calls for a long time."""
    reason = message.partition(" (")[0]  # The provider's reply, if there was one, is in the brackets.
    return ModelError(message, pause=Pause("setup", Deadline(_SETUP_PAUSE_SECONDS), reason))


def _is_key_refused(error: Exception, description: str) -> bool:
    status = _http_status(error)
    if status == _FORBIDDEN:
        return "moderation" not in description.lower()  # A moderation filter refuses one text, and not the key.
    return status == _UNAUTHORIZED


def _is_out_of_credit(error: Exception, description: str) -> bool:
    if _http_status(error) == _PAYMENT_REQUIRED:
        return True
    # A quota that comes with a time to retry is only a rate limit.
    return _mentions_any(description, _NO_CREDIT_PHRASES) and not _retry_after_seconds(error)


def _is_prompt_too_long(error: Exception, description: str) -> bool:
    return (
        type(error).__name__.endswith("ContextOverflowError")
        or _http_status(error) == _CONTENT_TOO_LARGE
        or _mentions_any(description, _TOO_LONG_PHRASES)
    )


def _may_be_billed(error: Exception) -> bool:
    """Tell whether the provider may have worked on the call. It has not if it refused it, or was never reached."""
    status = _http_status(error)
    if status is None:
        return "Connect" not in type(error).__name__
    return status >= _FIRST_SERVER_ERROR


def _http_status(error: Exception) -> int | None:
    status = getattr(error, "status_code", None)
    return status if isinstance(status, int) and status > 0 else None


def _mentions_any(description: str, phrases: Iterable[str]) -> bool:
    lowered = description.lower()
    return any(phrase in lowered for phrase in phrases)


def _retry_after_seconds(error: Exception) -> float:
    """Return how long the provider asked us to wait, up to an hour, or zero if it did not ask."""
    response = getattr(error, "response", None)
    headers = getattr(response, "headers", None) or {}
    return min(max(0.0, _parse_retry_after(headers)), _LONGEST_RETRY_AFTER_SECONDS)


def _parse_retry_after(headers: Mapping[str, str]) -> float:
    """Return the wait in seconds from the first usable header. It may be in milliseconds, in seconds, or a date."""
    unusable = (KeyError, ValueError, TypeError)
    with suppress(*unusable):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(*unusable):
        return float(headers["retry-after"])
    with suppress(*unusable):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return 0
