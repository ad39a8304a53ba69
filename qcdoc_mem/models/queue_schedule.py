"""When queued work is due: debouncing, batching and back-off."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

MAX_ATTEMPTS = 4
MAX_QUEUED_ENTRIES = 10_000
RESUME_DELAYS_SECONDS = (10, 60, 600, 3_600, 6 * 3_600, 24 * 3_600)
"""How long a parked entry waits before each further try. These tries are made only while the model answers."""
_MAX_WAIT_DEBOUNCES = 10
_FIRST_RETRY_SECONDS = 10
_BACK_OFF = 6
_MAX_DOUBLINGS = 20
_CLOCK_TOLERANCE_SECONDS = 2


@dataclass(frozen=True, slots=True)
class QueueEntry:
    """A piece of conversation in the inbox, without its text. Times are Unix seconds."""

    id: str
    thread_key: str
    """Equal for entries that may share a model call: the same agent and thread."""
    received_at: float
    tokens: int
    for_model: bool
    """It was queued by a process that had a model."""
    attempts: int = 0
    retry_at: float | None = None
    """Set once it has failed, or been split; it then runs alone."""
    expedited: bool = False
    """A flush in another process waits for it."""
    failed_at: float = 0
    resume_count: int = 0
    """How often it was tried again automatically after it was parked. A flush does not count."""
    wait_timed_out: bool = False
    """A read or an exit waited for it in vain, and its call was abandoned. No read waits for it again."""

    @property
    def parked(self) -> bool:
        """Whether it has failed so often that its thread no longer waits for it."""
        return self.attempts >= MAX_ATTEMPTS

    @property
    def given_up(self) -> bool:
        """Whether it kept failing while the model answered, so that only a flush tries it again."""
        return self.parked and self.resume_count >= len(RESUME_DELAYS_SECONDS)


@dataclass(frozen=True, slots=True)
class Batch:
    """The entries of one extraction."""

    entries: tuple[QueueEntry, ...]
    due_at: float

    @property
    def parked(self) -> bool:
        """Whether this is a parked entry, which always runs alone."""
        return self.entries[0].parked

    @property
    def expedited(self) -> bool:
        """Whether a flush in another process waits for it."""
        return any(entry.expedited for entry in self.entries)


def group_into_batches(
    entries: Iterable[QueueEntry], budget_tokens: int, debounce_seconds: float, now: float
) -> list[Batch]:
    """Group one user's entries, the oldest first. A thread is due once it falls quiet or has waited too long.

    It also waits for the retry of its earlier entries, until they are parked, so that it is read in order.
    """
    result = []
    held_until: dict[str, float] = {}
    threads: dict[str, list[QueueEntry]] = {}
    for entry in sorted(entries, key=lambda entry: entry.id):
        if entry.retry_at is None:
            threads.setdefault(entry.thread_key, []).append(entry)
        elif entry.parked:
            result.append(Batch((entry,), _resume_at(entry, now)))
        else:
            retry_at = 0 if _is_in_the_future(entry.failed_at, now) else entry.retry_at
            held_until[entry.thread_key] = max(retry_at, held_until.get(entry.thread_key, 0))
            result.append(Batch((entry,), held_until[entry.thread_key]))
    for group, thread in threads.items():
        due_at = max(_quiet_at(thread, debounce_seconds, now), held_until.get(group, 0))
        start = 0
        used = 0
        for position, entry in enumerate(thread):
            if position > start and used + entry.tokens > budget_tokens:
                result.append(Batch(tuple(thread[start:position]), due_at))
                start = position
                used = 0
            used += entry.tokens
        result.append(Batch(tuple(thread[start:]), due_at))
    result = [Batch(each.entries, 0) if each.expedited else each for each in result]
    return sorted(result, key=lambda batch: batch.entries[0].id)


def retry_delay_seconds(attempts: int) -> float:
    """Return how long to wait after the given number of failures."""
    return float(_FIRST_RETRY_SECONDS * _BACK_OFF ** (min(attempts, MAX_ATTEMPTS) - 1))


def stall_delay_seconds(failures: int) -> float:
    """Return how long to wait after failures that the store could not record, and so could not park.

    Each try pays for a model call, so the wait goes on doubling.
    """
    doublings = min(max(0, failures - MAX_ATTEMPTS), _MAX_DOUBLINGS)
    return retry_delay_seconds(failures) * 2.0**doublings


def _quiet_at(thread: list[QueueEntry], debounce_seconds: float, now: float) -> float:
    if _is_in_the_future(thread[-1].received_at, now):
        return 0
    latest = thread[0].received_at + debounce_seconds * _MAX_WAIT_DEBOUNCES
    return min(thread[-1].received_at + debounce_seconds, latest)


def _resume_at(entry: QueueEntry, now: float) -> float:
    if entry.given_up:
        return math.inf
    if _is_in_the_future(entry.failed_at, now):
        return 0
    return entry.failed_at + RESUME_DELAYS_SECONDS[entry.resume_count]


def _is_in_the_future(event_at: float, now: float) -> bool:
    """Tell whether the clock has stepped back since an event. A wait that counts from that event is then over."""
    return event_at > now + _CLOCK_TOLERANCE_SECONDS
