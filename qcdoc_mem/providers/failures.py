"""Telling from a provider's exception what should happen next. Each provider's package raises its own kinds."""

import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime

from qcdoc_mem.concurrency.deadline import Deadline
from qcdoc_mem.providers.model import ModelError, Pause

KEY_VARIABLE = "QCDOC_MEM_LLM_API_KEY"
_SETUP_PAUSE_SECONDS = 3_600
_LONGEST_RETRY_AFTER_SECONDS = 3_600
_TOO_LONG = (
    "context length", "context size", "context window", "context_length", "context limit", "prompt is too long",
    "request too large", "too many tokens",
)  # fmt: skip
_OUT_OF_CREDIT = ("insufficient_quota", "exceeded your current quota", "insufficient balance", "credit balance")
_ABOUT_THE_FORMAT = ("format", "schema", "json", "tool", "function", "grammar", "structured", "output_config")


def misconfigured(problem: str) -> ModelError:
    """Return the error for a model that cannot be used as it is set up."""
    return _until_mended(f"the model is misconfigured: {problem}")


def timed_out(detail: str) -> ModelError:
    """Return the error for a call that took too long."""
    message = f"the model call timed out; model.timeout_seconds sets how long it may take ({detail})"
    return ModelError(message, billable=True)


def refuses_the_format(error: Exception, message: str) -> bool:
    """Tell whether an endpoint turned down the way in which structured output was asked for."""
    about_it = any(word in message.lower() for word in _ABOUT_THE_FORMAT)
    return _status(error) in (400, 404, 415, 422, 501) and about_it and not _is_too_long(error, message)


def failure(error: Exception, message: str) -> ModelError:
    """Return the error for a failed call. `message` describes `error` without any key."""
    status, kind = _status(error), type(error).__name__
    if status == 401 or (status == 403 and "moderation" not in message.lower()):
        return _until_mended(f"the provider refused the API key; check {KEY_VARIABLE} ({message})")
    if status == 402 or (any(words in message.lower() for words in _OUT_OF_CREDIT) and not _retry_after_seconds(error)):
        return _until_mended(f"the provider's account is out of credit ({message})")
    if status == 404:
        return _until_mended(
            f"the provider has no such model or address; check the model's name and base_url ({message})"
        )
    if _is_too_long(error, message):
        return ModelError(f"the prompt is too long for the model ({message})", prompt_too_long=True)
    if "Timeout" in kind and status is None:
        return timed_out(kind)
    reason, seconds = f"the model call failed: {message}", _retry_after_seconds(error)
    # Other users' batches are held up too, and a provider's message may repeat this one's words.
    pause = seconds and Pause("rate", Deadline(seconds), f"the provider asked for a pause of {seconds:.0f} seconds")
    return ModelError(reason, billable=status >= 500 if status else "Connect" not in kind, pause=pause or None)


def _until_mended(reason: str) -> ModelError:
    return ModelError(reason, pause=Pause("setup", Deadline(_SETUP_PAUSE_SECONDS), reason.partition(" (")[0]))


def _status(error: Exception) -> int | None:
    status = getattr(error, "status_code", None)
    return status if isinstance(status, int) and status > 0 else None


def _is_too_long(error: Exception, message: str) -> bool:
    named = type(error).__name__.endswith("ContextOverflowError")
    return named or _status(error) == 413 or any(words in message.lower() for words in _TOO_LONG)


def _retry_after_seconds(error: Exception) -> float:
    headers = getattr(getattr(error, "response", None), "headers", None) or {}
    readings: tuple[Callable[[], float], ...] = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    )
    for read in readings:
        with suppress(KeyError, ValueError, TypeError):
            return min(max(0.0, read()), _LONGEST_RETRY_AFTER_SECONDS)
    return 0
